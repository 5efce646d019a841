"""Counting right answers, with faults and disturbances apart."""

from typing import Any

from earthfault.core.arrays import Bools
from earthfault.studies.results import Result


def balanced_accuracy(is_fault: Bools, answers: Bools) -> float:
    """The mean of each class's share of right answers, so that the commoner class cannot carry it."""
    is_right = answers == is_fault
    shares = [float(is_right[rows].mean()) for rows in (is_fault, ~is_fault) if rows.any()]
    return sum(shares) / len(shares)


def scored(
    experiment: str, method: str, is_fault: Bools, answers: Bools, published: float | None = None, **more: Any
) -> Result:
    faults, found = int(is_fault.sum()), int((is_fault & answers).sum())
    false_alarms = int((~is_fault & answers).sum())
    counts = {
        "faults": faults,
        "missed": faults - found,
        "false_alarms": false_alarms,
        "balanced_accuracy": round(100 * balanced_accuracy(is_fault, answers), 2),
        "precision": _percent(found, found + false_alarms),
        "recall": _percent(found, faults),
        "f1": _percent(2 * found, faults + found + false_alarms),
    }
    return Result(
        experiment, method, int((answers == is_fault).sum()), len(answers), published, counts | more
    )


def _percent(count: int, total: int) -> float | None:
    return round(100 * count / total, 2) if total else None
