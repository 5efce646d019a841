"""Small archives, and a method that can end the worker that it runs in."""

import csv
import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from lumped import lumped_record

from earthfault import diagnose_archive, write_comtrade
from earthfault.methods import get_method

DEADLY_AMPS = (4.0, 9.0, 6.0)
"""`Deadly` knows its record by the number of feeders."""


@cache
def _record(**case):
    return lumped_record(**{"rate_hz": 1600, "length_s": 0.3, **case})


def write(path, start=None, station="", data_format="float32", names=None, **case):
    recording = replace(_record(**case), start=start, station=station)
    channels = [replace(one, name=(names or {}).get(one.name, one.name)) for one in recording.channels]
    return write_comtrade(replace(recording, channels=tuple(channels)), path, data_format=data_format)


def table_text(**case):
    recording = _record(**case)
    rows = [["time_s", *(channel.name for channel in recording.channels)]]
    rows += [
        [f"{value:.7g}" for value in row] for row in zip(recording.time_s, *recording.analog, strict=True)
    ]
    return "".join(",".join(row) + "\n" for row in rows)


def run(paths, **options):
    """The summary and the outcomes."""
    outcomes = []
    return diagnose_archive(paths, each=outcomes.append, **{"method": "relay", **options}), outcomes


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def die_once(mark):
    try:
        Path(mark).touch(exist_ok=False)
    except FileExistsError:
        return
    os._exit(9)


@dataclass(frozen=True)
class Deadly:
    """Ends its process on a record with three feeders: always, or once if it has a `mark` file to leave."""

    mark: str | None = None
    name = "relay"

    def judge(self, window):
        if len(window.bus.feeders) == len(DEADLY_AMPS):
            die_once(self.mark) if self.mark else os._exit(9)
        return get_method("relay").judge(window)


class DyingJob:
    """A simulation whose worker ends once, with a task half done."""

    def __init__(self, job, mark):
        self.job, self.mark, self.count, self.settings = job, mark, job.count, job.settings

    def make(self, indices):
        for index, made in zip(indices, self.job.make(indices), strict=True):
            if index == 7:
                die_once(self.mark)
            yield made
