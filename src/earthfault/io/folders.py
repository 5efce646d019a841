"""Finding recordings in a folder, and the other file of a COMTRADE pair."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from earthfault.core.errors import ReadError
from earthfault.io.text import reading

COMTRADE_SUFFIXES = (".cfg", ".cff", ".dat")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")

# Hidden files, Office's lock files, and what macOS and Windows add to archives and drives.
_SKIPPED_PREFIXES = (".", "~$", "__MACOSX", "$RECYCLE.BIN", "System Volume Information")
_DIGITS = re.compile(r"([0-9]+)")


def find_recordings(folder: str | Path) -> Iterator[Path]:
    """Yield one path for each possible record under `folder`, in natural order (r2 before r10).

    A table is only a candidate: `read` raises `NotARecordingError` if it holds no waveforms.
    A subfolder that cannot be listed is yielded itself, and `read` says why.
    """
    return _walk(Path(folder), frozenset())


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in ancestors:
        return
    try:
        with reading(folder), os.scandir(folder) as entries:
            listing = [(e.name, e.is_dir()) for e in entries if not e.name.startswith(_SKIPPED_PREFIXES)]
    except ReadError:
        if not ancestors:
            raise
        # Reading it gives the cause, and the other records go on.
        yield folder
        return
    for name, is_folder in sorted(listing, key=lambda entry: _natural_key(entry[0])):
        if is_folder:
            yield from _walk(folder / name, ancestors | {real})
        elif name.lower().endswith((".cfg", ".cff", *TABLE_SUFFIXES)):
            yield folder / name


def _natural_key(name: str) -> tuple[list[str | int], str]:
    parts = _DIGITS.split((name.rpartition(".")[0] or name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def find_partner(path: Path, suffix: str) -> Path | None:
    """The file beside `path` with the same stem and this suffix, both in any letter case."""
    for spelling in (suffix.upper(), suffix) if path.suffix.isupper() else (suffix, suffix.upper()):
        if (partner := path.with_suffix(spelling)).is_file():
            return partner
    wanted = (path.stem + suffix).casefold()
    return next((other for other in sorted(path.parent.iterdir()) if other.name.casefold() == wanted), None)
