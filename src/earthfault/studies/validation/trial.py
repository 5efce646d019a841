"""One method's answer on one record, held against the label."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from earthfault.batch.records import attempt
from earthfault.batch.scoring import Outcome, score
from earthfault.batch.truth import Label
from earthfault.core.diagnosis import Diagnosis
from earthfault.core.recording import Recording
from earthfault.diagnosis.record import diagnose
from earthfault.methods import Method, get_method
from earthfault.studies.validation.sets import Part

GENERAL, RELAY = "general", "relay"
METHODS = (GENERAL, RELAY, "stitch-cnn", "hybrid-cnn")

_KEPT = ("test", "event", "nature", "earthing", "capacitive_amps", "ohms", "rate", "hz", "flaws")
_RESISTIVE_EVENTS = ("low", "high", "extreme")


@dataclass(frozen=True, slots=True)
class Trial:
    set: str
    method: str
    file: str
    is_fault: bool
    outcome: Outcome
    answer: str
    facts: dict[str, str]
    """Some of the label's columns."""
    is_found: bool = False
    confidence: float = 0.0
    is_phase_right: bool | None = None
    is_onset_right: bool | None = None
    is_resistance_right: bool | None = None
    """These three are None where they are not scored."""

    def number(self, column: str) -> float:
        return _number(self.facts.get(column))


def tried(part: Part, model: Path | None) -> list[Trial]:
    """`model` stands in for the shipped general one."""
    trials = []
    for number, (source, label) in enumerate(part.records()):
        for name in METHODS if number % part.thinning == 0 else (GENERAL, RELAY):
            method = _method(name, model if name == GENERAL else None)
            trials.append(_trial(part.set, method, source, label))
    return trials


@cache
def _method(name: str, model: Path | None) -> Method:
    return get_method(name, model)


def _diagnosed(source: Recording | Path, method: Method, _path: Path) -> Diagnosis:
    return diagnose(source, method=method)


def _trial(name: str, method: Method, source: Recording | Path, label: Label) -> Trial:
    result = attempt(partial(_diagnosed, source, method), label.path)
    scored, columns = score(label, result), label.columns
    facts = {column: columns[column] for column in _KEPT if column in columns}
    known = (
        name,
        method.name,
        label.path.name,
        bool(label.earth_fault),
        scored.outcome,
        scored.answer,
        facts,
    )
    if not isinstance(result, Diagnosis):
        return Trial(*known)
    ohms, onset_s, hz = (_number(columns.get(column)) for column in ("ohms", "onset_s", "hz"))
    is_resistive = columns.get("event") in _RESISTIVE_EVENTS
    has_phases = "no_phases" not in columns.get("flaws", "")
    onset_cycles = abs(_number(result.onset_s) - onset_s) * hz
    ohms_error = abs(_number(result.resistance_ohm) / ohms - 1) if ohms > 100 else 0
    return Trial(
        *known,
        scored.is_found,
        result.confidence,
        result.phase == label.phase if label.phase and has_phases else None,
        onset_cycles <= 0.25 if is_resistive and onset_s > 0 else None,
        ohms_error <= 0.2 if is_resistive and has_phases and ohms > 100 and label.feeder != "bus" else None,
    )


def _number(value: str | float | None) -> float:
    try:
        return float(value if value is not None else "nan")
    except ValueError:
        return float("nan")
