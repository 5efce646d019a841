"""The tests that every method faces, and what the paper reports for each."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from earthfault.core.errors import EarthfaultError
from earthfault.methods.hybrid.images import SAMPLES, Imaging
from earthfault.studies.hybrid.bench import UNUSABLE, Bench, Detector, Entry
from earthfault.studies.hybrid.datasets import (
    AS_PRINTED,
    LASTING_SETS,
    TABLE_6,
    TABLE_7,
    TEST_1,
    with_sensor_noise,
)
from earthfault.studies.results import PROPOSED
from earthfault.training.examples import Progress, counted, held_out
from earthfault.training.hybrid.currents import Currents, found_currents
from earthfault.training.sources import open_source

POOLS: dict[str, Iterable[str]] = {
    "table6": TABLE_6,
    "table7": TABLE_7,
    "test1": TEST_1,
    "lasting": LASTING_SETS,
}
FLOORED = {name.replace("as-printed", "sensor-noise"): name for name in AS_PRINTED}
SIMULATED = (
    "test-split",
    "unseen-lines",
    *TABLE_6,
    *TABLE_7,
    *AS_PRINTED,
    *TEST_1,
    *LASTING_SETS,
    "healthy-feeders",
)
SPLITS = {f"split-{tenths}-{10 - tenths}": 1 - tenths / 10 for tenths in (5, 6, 7, 8, 9)}
"""With the share that is tested on."""
_PUBLISHED = {"train-split": 100.0, "test-split": 100.0, "validation": 100.0, "test1": 98.85} | {
    name: row.published for name, row in (TABLE_6 | TABLE_7).items()
}


def add_variants(bench: Bench) -> None:
    """The sets that are other sets seen in another way."""
    for name, printed in FLOORED.items():
        bench.sets[name] = with_sensor_noise(bench.sets[printed], seed=0)
    shared = bench.sets["healthy-feeders"]
    bench.sets["healthy-feeders-alone"] = replace(shared, loudness=np.ones(len(shared)))


def score(bench: Bench, entry: Entry[Detector], *names: str) -> None:
    """A pool's name stands for its total and for each of its rows."""
    for name in names:
        for experiment in (name, *POOLS.get(name, ())):
            published = _PUBLISHED.get(experiment) if entry.name == PROPOSED else None
            bench.score(entry, experiment, POOLS.get(experiment, ()), published)


def score_everywhere(bench: Bench, entry: Entry[Detector]) -> None:
    score(bench, entry, "test-split", "unseen-lines", *POOLS, *AS_PRINTED, *FLOORED)
    score(bench, entry, "healthy-feeders", "healthy-feeders-alone")


def split(currents: Currents, test_share: float) -> tuple[Currents, Currents]:
    is_held = held_out(currents.is_fault, test_share, seed=5)
    return currents[~is_held], currents[is_held]


def read_field(folder: str | Path, progress: Progress) -> Currents:
    """Each record's loudest feeder at the found onset, or zeros where the method has nothing to look at."""
    source, parts = open_source(folder), []
    for record, example in enumerate(counted(source, "Reading the recordings", len(source), progress)):
        wave, kind = np.zeros(SAMPLES), UNUSABLE
        if found := found_currents(example):
            wave, kind = found[0][np.argmax(Imaging().loudness(found[0]))], "recorded"
        parts.append(Currents.of(wave, example.earth_fault, kind, record=record))
    currents = Currents.joined(parts)
    if (currents.kinds == UNUSABLE).all():
        raise EarthfaultError(
            f"{folder}: no labelled record has a residual current with an onset and three cycles after it, "
            "which the hybrid CNN needs. Leave out --field, or give other recordings."
        )
    return currents
