"""The signals and files behind a diagnosis, as they were when it was made."""

import hashlib
from dataclasses import dataclass

from earthfault.core.diagnosis import Diagnosis
from earthfault.core.errors import EarthfaultError, ReadError
from earthfault.core.origin import FileStamp, Origin
from earthfault.core.recording import Recording
from earthfault.io import read


@dataclass(frozen=True, slots=True)
class FileHash:
    name: str
    size: int
    sha256: str | None
    """None where the file is no longer the one that was read."""


@dataclass(frozen=True, eq=False)
class Source:
    origin: Origin
    recording: Recording
    was_read_again: bool

    def hashes(self) -> list[FileHash]:
        return [
            FileHash(file.path.name, file.size, _sha256(file) if self._vouches_for(file) else None)
            for file in self.origin.files
        ]

    def _vouches_for(self, file: FileStamp) -> bool:
        return self.was_read_again or file.is_current


def origin_of(diagnosis: Diagnosis) -> Origin | None:
    return vars(diagnosis).get("origin")


def source_of(diagnosis: Diagnosis) -> Source:
    """Raises rather than give other signals than those that were judged."""
    origin, label = origin_of(diagnosis), diagnosis.file or "the recording"
    if origin is None:
        raise EarthfaultError(f"{label}: this diagnosis has no signals to plot. Make it with `diagnose`.")
    if recording := origin.in_memory():
        return Source(origin, recording, was_read_again=False)
    if recording := _read_again(origin):
        return Source(origin, recording, was_read_again=True)
    raise EarthfaultError(
        f"{label}: has changed since it was diagnosed, so the verdict may not fit it. Diagnose it again."
    )


def _read_again(origin: Origin) -> Recording | None:
    if origin.path is None:
        return None
    errors = []
    for rate_hz in origin.rates_hz:
        try:
            fresh = read(origin.path, encoding=origin.encoding, rate_hz=rate_hz)
        except ReadError as error:
            errors.append(error)
            continue
        # A caller may have renamed channels, so headers are compared only where a file was touched.
        is_untouched = all(file.is_current for file in origin.files)
        if (is_untouched or _header(fresh) == _header(origin.recording)) and (
            recording := origin.with_samples_of(fresh)
        ):
            return recording
    if len(errors) == len(origin.rates_hz):
        raise ReadError(f"{errors[0]} The plots need the file as it was diagnosed.") from errors[0]
    return None


def _header(recording: Recording) -> tuple[object, ...]:
    stated = recording.start, recording.trigger, recording.station, recording.device
    return recording.channels, recording.status_names, recording.line_frequency_hz, *stated


def _sha256(file: FileStamp) -> str | None:
    try:
        with file.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None
