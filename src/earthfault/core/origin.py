"""What a diagnosis was made from: enough to get the same signals again, and to tell if they are not."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from earthfault.core.recording import Recording

_ALIVE: WeakValueDictionary[int, Recording] = WeakValueDictionary()
"""Diagnosed recordings that their callers still hold, by `id`. These need no second reading."""


@dataclass(frozen=True, slots=True)
class FileStamp:
    path: Path
    size: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path) -> "FileStamp | None":
        try:
            status = path.stat()
        except OSError:
            return None
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)

    @property
    def is_current(self) -> bool:
        return FileStamp.of(self.path) == self


@dataclass(frozen=True, slots=True)
class ModelStamp:
    name: str
    sha256: str
    preprocessing: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class Origin:
    recording: Recording
    """Without its samples where `path` can give them again."""
    path: Path | None
    checksum: int
    identity: int
    files: tuple[FileStamp, ...]
    encoding: str | None
    rates_hz: tuple[float | None, ...]
    """What `read` may have been given as the rate, likeliest first."""
    site: Any
    model: ModelStamp | None

    @classmethod
    def of(
        cls, recording: Recording, files: Iterable[Path], *, is_as_read: bool, **settings: Any
    ) -> "Origin":
        stamps = tuple(filter(None, map(FileStamp.of, files)))
        path, kept = None, recording
        if is_as_read and recording.path and stamps and not recording.sources:
            path = recording.path.absolute()
            kept = replace(
                recording, analog=np.zeros((0, 0)), time_s=np.zeros(0), status=np.zeros((0, 0), np.bool_)
            )
            _ALIVE[id(recording)] = recording
        return cls(
            recording=kept,
            path=path,
            checksum=checksum(recording),
            identity=id(recording),
            files=stamps,
            **settings,
        )

    def in_memory(self) -> Recording | None:
        """The recording, if it is still at hand and unchanged."""
        recording = _ALIVE.get(self.identity) if self.path else self.recording
        return self.with_samples_of(recording) if recording else None

    def with_samples_of(self, other: Recording) -> Recording | None:
        """The recording as it was diagnosed; None unless `other` holds the very same samples."""
        if checksum(other) != self.checksum:
            return None
        return replace(self.recording, analog=other.analog, time_s=other.time_s, status=other.status)


def checksum(recording: Recording) -> int:
    total = 0
    for samples in (recording.analog, recording.time_s, recording.status):
        total = zlib.crc32(np.ravel(samples, order="K").data, total)
    return total
