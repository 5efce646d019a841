"""Labelled residual currents, cut as the hybrid CNN takes them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from earthfault.batch.truth import ELSEWHERE
from earthfault.core.arrays import Bools, Floats, Ints
from earthfault.core.errors import EarthfaultError, StationError
from earthfault.methods.hybrid.images import SAMPLES, Imaging, cut_currents
from earthfault.training.examples import cached
from earthfault.training.sources import Labelled, labelled_window

if TYPE_CHECKING:
    from earthfault.station.site import Site

FAULTED, HEALTHY, DISTURBED = "faulted", "healthy", "disturbed"
_NOISY_SHARE = 0.6
_SNR_DB = (-2.0, 35.0)
_TOO_ALIKE = 0.75
"""A healthy feeder this loud is the faulted one's mirror image, and cannot be learned as anything else."""


@dataclass(frozen=True, eq=False)
class Currents:
    """The first axis of every array counts the currents."""

    waves: Floats
    is_fault: Bools
    kinds: NDArray[np.str_]
    loudness: Floats
    """As `Imaging.draw` takes it: 1 for a current that stands alone or is its bus's loudest."""
    records: Ints
    """Currents with the same number come from one recording."""

    @classmethod
    def of(
        cls, waves: Floats, is_fault: bool, kind: str, loudness: Floats | float = 1.0, record: int = 0
    ) -> "Currents":
        waves = np.asarray(waves, dtype=np.float32).reshape(-1, SAMPLES)
        return cls(waves, *(np.full(len(waves), value) for value in (is_fault, kind, loudness, record)))

    @classmethod
    def joined(cls, parts: Iterable["Currents"]) -> "Currents":
        parts = [cls.of(np.zeros((0, SAMPLES)), False, ""), *parts]
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def kept(cls, path: Path, key: str, make: Callable[[], "Currents"]) -> "Currents":
        """What `make` returns, from `path` if a run with the same `key` left it there."""
        return cls(**cached(path, key, lambda: vars(make())))

    def __len__(self) -> int:
        return len(self.waves)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Currents":
        return Currents(**{name: x[rows] for name, x in vars(self).items()})

    def noisy(self, snr_db: Floats | float, seed: int) -> "Currents":
        return replace(self, waves=with_noise(self.waves, snr_db, np.random.default_rng([7, seed])))

    def roughened(self, seed: int) -> "Currents":
        return replace(self, waves=roughen(self.waves, np.random.default_rng([9, seed])))


def roughen(waves: Floats, rng: np.random.Generator) -> Floats:
    """As for training: a random sign for each current, and noise for most."""
    count = len(waves)
    # Squared, the draw favours the low ratios, where the classes are hardest to tell apart.
    snr_db = _SNR_DB[0] + (_SNR_DB[1] - _SNR_DB[0]) * rng.random(count) ** 2
    snr_db[rng.random(count) > _NOISY_SHARE] = np.inf
    return with_noise(waves, snr_db, rng) * rng.choice([-1, 1], (count, 1))


def with_noise(waves: Floats, snr_db: Floats | float, rng: np.random.Generator) -> Floats:
    """White noise, against each current's own mean power over the five cycles."""
    sigma = np.sqrt(np.mean(waves**2, axis=1) * 10 ** (-np.asarray(snr_db) / 10))
    return (waves + sigma[:, None] * rng.standard_normal(waves.shape, dtype=np.float32)).astype(np.float32)


def found_currents(example: Labelled, record: int, site: "Site | None" = None) -> Currents:
    """A recording's currents as `diagnose` would cut them: the one that matters, and one of the others.

    It gives none where the channels or the event are not found, or the label leaves no feeder at fault.
    """
    try:
        window = None if example.feeder == ELSEWHERE else labelled_window(example, site)
    except StationError:
        window = None
    waves = cut_currents(window) if window else None
    if window is None or waves is None:
        return Currents.joined([])
    loudness = Imaging().loudness(waves)
    names, main = [feeder.name for feeder in window.bus.feeders], int(np.argmax(loudness))
    if example.earth_fault and example.feeder:
        if example.feeder not in names:
            return Currents.joined([])
        main = names.index(example.feeder)
    others = [k for k in range(len(names)) if k != main and loudness[k] > 0]
    if example.earth_fault:
        first = Currents.of(waves[main], True, FAULTED, loudness[main], record)
        others = [k for k in others if loudness[k] < _TOO_ALIKE]
    else:
        first = Currents.of(waves[main], False, DISTURBED, 1.0, record)
    if not others:
        return first
    # The loud ones are the hard ones. A disturbed feeder may also be the only one recorded.
    other = np.random.default_rng(record).choice(others, p=loudness[others] / loudness[others].sum())
    kind, level = (HEALTHY, loudness[other]) if example.earth_fault else (DISTURBED, 1.0)
    return Currents.joined([first, Currents.of(waves[other], False, kind, level, record)])


def require_both_classes(currents: Currents, source: object) -> None:
    faults, others = (len(set(currents.records[currents.kinds == kind])) for kind in (FAULTED, DISTURBED))
    if not (faults and others):
        raise EarthfaultError(
            f"{source}: gives {faults} usable faults and {others} usable disturbances, and training needs "
            "both. A record is usable if it has a residual current, an onset with three cycles after it and, "
            "for a fault, a `feeder` that is blank or names a recorded one."
        )
