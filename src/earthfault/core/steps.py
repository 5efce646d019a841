"""Work that pauses between its stages, so that several records can go through each stage together.

A diagnosis runs more code than a processor's cache holds, and so takes a third longer on its own.
"""

from collections.abc import Generator, Sequence
from enum import IntEnum, auto
from typing import TypeAlias, TypeVar

Result = TypeVar("Result")


class Stage(IntEnum):
    READING = auto()
    STATION = auto()
    EVENTS = auto()
    RULES = auto()
    INPUTS = auto()
    NETWORK = auto()
    ANSWER = auto()
    SUMMARY = auto()


Steps: TypeAlias = Generator[Stage, None, Result]
"""It yields the stage that it is about to begin."""


def finished(steps: Steps[Result]) -> Result:
    return in_step([steps])[0]


def in_step(jobs: Sequence[Steps[Result]]) -> list[Result]:
    """Each job's result. Those at the earliest stage go first."""
    waiting, results = {Stage.READING: list(range(len(jobs)))}, {}
    try:
        while waiting:
            for number in waiting.pop(min(waiting)):
                try:
                    waiting.setdefault(next(jobs[number]), []).append(number)
                except StopIteration as end:
                    results[number] = end.value
    finally:
        for job in jobs:
            job.close()
    return [results[number] for number in range(len(jobs))]
