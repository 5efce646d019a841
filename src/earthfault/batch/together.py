"""One verdict from several bays' files of one event."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from earthfault.batch.examiner import Examiner
from earthfault.batch.records import no_recording
from earthfault.batch.sources import sources_in
from earthfault.core.diagnosis import Diagnosis
from earthfault.core.errors import NotARecordingError, ReadError, StationError
from earthfault.core.recording import Recording
from earthfault.io.limits import MAX_BAY_FILES
from earthfault.station.merge import merge_bays


def diagnose_together(paths: Sequence[Path], examiner: Examiner) -> tuple[Diagnosis, Recording]:
    """`file` is the first path; the findings name each file, with its offset."""
    recording = merge_bays(_bay_recordings(paths, examiner))
    return replace(examiner.diagnose(recording), file=str(paths[0])), recording


def _bay_recordings(paths: Sequence[Path], examiner: Examiner) -> list[Recording]:
    """One that cannot be read stops all, since it may be the faulty bay's."""
    recordings: list[Recording] = []
    seen: set[object] = set()
    for source in (source for path in paths for source in sources_in(path)):
        # A pattern such as bay* names both files of each pair.
        identity = source.file if source.packed or not source.files else frozenset(source.files)
        if identity in seen:
            continue
        seen.add(identity)
        try:
            with source.opened() as path:
                recordings.append(replace(examiner.read(path), path=Path(source.file)))
        except NotARecordingError:
            if source.is_named:
                raise
        if len(recordings) > MAX_BAY_FILES:
            raise StationError(
                f"{source.file}: is past the limit of {MAX_BAY_FILES} files for one event. "
                "For an archive of many events, leave out --together."
            )
    if not recordings:
        raise ReadError(no_recording(paths[0]))
    return recordings
