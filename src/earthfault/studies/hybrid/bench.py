"""The study's sets and answers. Whatever is finished is kept on disk, so a second run goes on from there."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from earthfault.batch.workers import ordered_map, usable_cores
from earthfault.core.arrays import Bools
from earthfault.methods.hybrid.images import Images, Imaging
from earthfault.methods.hybrid.method import THRESHOLD, HybridCnn
from earthfault.studies.hybrid.datasets import make_set
from earthfault.studies.hybrid.scores import scored
from earthfault.studies.results import Result
from earthfault.training.examples import Arrays, Progress, cached, counted
from earthfault.training.hybrid.currents import Currents

UNUSABLE = "unusable"
"""The kind of a record with no current to judge. Every method answers "no fault" to it."""


class Detector(Protocol):
    def detect(self, currents: Currents) -> Bools: ...


Built = TypeVar("Built", bound=Detector, covariant=True)


@dataclass(frozen=True)
class Entry(Generic[Built]):
    """A method in the study. It is built, which may mean trained, only if an answer is not on disk."""

    name: str
    key: str
    """Changes when its answers would."""
    build: Callable[[], Built]


@dataclass
class Bench:
    folder: Path
    share: float
    progress: Progress
    sets: dict[str, Currents] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    _images: dict[tuple[Imaging, str], Images] = field(default_factory=dict)

    def simulate(self, names: list[str], workers: int | None) -> None:
        made = ordered_map(partial(_kept_set, self.folder, self.share), names, workers=workers)
        self.sets |= zip(names, counted(made, "Simulating", len(names), self.progress), strict=True)

    def joined(self, names: Iterable[str]) -> Currents:
        return Currents.joined(self.sets[name] for name in names)

    def keep(self, name: str, key: str, make: Callable[[], Mapping[str, Any]]) -> Arrays:
        return {k: np.asarray(x) for k, x in cached(self.folder / f"{name}.npz", key, make).items()}

    def images(self, imaging: Imaging, currents: Currents) -> Images:
        """Drawn once for all the networks."""
        key = imaging, digest(currents)
        if key not in self._images:
            self._images[key] = imaging.draw(currents.waves, currents.loudness)
        return self._images[key]

    def answers(self, entry: Entry[Detector], name: str) -> Bools:
        currents, file = self.sets[name], f"answers/{entry.name} {entry.key[:8]} {name}"
        kept = self.keep(file, entry.key + digest(currents), lambda: {"x": entry.build().detect(currents)})
        return kept["x"] & (currents.kinds != UNUSABLE)

    def score(
        self,
        entry: Entry[Detector],
        name: str,
        parts: Iterable[str] = (),
        published: float | None = None,
        **more: Any,
    ) -> None:
        """Add a result on the set `name`, or under that name on all of `parts` together."""
        parts = list(parts) or [name]
        answers = np.concatenate([self.answers(entry, part) for part in parts])
        truth = np.concatenate([self.sets[part].is_fault for part in parts])
        self.results.append(scored(name, entry.name, truth, answers, published, **more))


@dataclass(frozen=True)
class Exported:
    """A model as `diagnose` runs it, with no torch."""

    method: HybridCnn
    bench: Bench
    workers: int | None = 1

    def detect(self, currents: Currents) -> Bools:
        images = self.bench.images(self.method.imaging, currents)
        threads = min(self.workers or usable_cores(), len(currents))
        parts = [{name: x[k::threads] for name, x in images.items()} for k in range(threads)]
        answers = np.empty(len(currents), dtype=bool)
        # onnxruntime releases the interpreter lock.
        with ThreadPoolExecutor(threads) as pool:
            for k, outputs in enumerate(pool.map(self.method.model.run, parts)):
                answers[k::threads] = outputs["probabilities"] > THRESHOLD
        return answers


def digest(*parts: Currents | str) -> str:
    summed = hashlib.sha256()
    for part in parts:
        arrays = (part.waves, part.loudness, part.is_fault) if isinstance(part, Currents) else ()
        summed.update(b"".join(x.tobytes() for x in arrays) or str(part).encode())
    return summed.hexdigest()


def _kept_set(folder: Path, share: float, name: str) -> Currents:
    return Currents.kept(folder / "sets" / f"{name}.npz", f"{share}", partial(make_set, name, share))
