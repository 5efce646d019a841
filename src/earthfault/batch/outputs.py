"""The check that no output takes the place of an input, or becomes one."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from earthfault.batch.sources import SEARCHED_SUFFIXES, TRUTH
from earthfault.batch.table import is_our_table
from earthfault.core.errors import NotARecordingError, ReadError, WriteError
from earthfault.core.files import is_same_file
from earthfault.io import read
from earthfault.io.folders import COMTRADE_SUFFIXES, TABLE_SUFFIXES, find_recordings, record_files

_RESERVED_SUFFIXES = (*COMTRADE_SUFFIXES, ".hdr", ".inf", ".zip", ".xlsx", ".toml", ".onnx")
"""Of what is read, or goes with it. No output of ours is such a file."""


def check_outputs(outputs: Iterable[Path | None], inputs: Sequence[Path]) -> None:
    """`inputs` are the files and folders that were named, the site file and the model."""
    places: set[str] = set()
    for output in filter(None, outputs):
        place = os.path.realpath(output).casefold()
        problem = "is named for two outputs" if place in places else _problem(output, inputs)
        if problem:
            raise WriteError(f"{output}: {problem}. Nothing was written. Choose another name.")
        places.add(place)


def _problem(output: Path, inputs: Sequence[Path]) -> str | None:
    suffix = output.suffix.lower()
    if output.is_dir():
        return "is a folder"
    if output.name.lower() == TRUTH:
        return "is the name of a folder's labels, which are an input"
    if output.exists() and not output.is_file():
        return "is not a plain file"
    is_ours = is_our_table(output)
    if output.exists() and any(is_same_file(output, other) for other in _files(inputs, search=not is_ours)):
        return "is an input, or lies where the inputs are searched for"
    if suffix in _RESERVED_SUFFIXES:
        return f"a {suffix} file would be taken for an input"
    # A slip such as `--csv *.csv` makes an output of a recording that is no input of this run.
    if suffix in TABLE_SUFFIXES and output.exists() and not is_ours and _may_be_recording(output):
        return "may be a recording"
    return None


def _files(inputs: Sequence[Path], search: bool) -> Iterator[Path]:
    for path in inputs:
        if not path.is_dir():
            yield from record_files(path)
        elif search:
            with suppress(ReadError):
                yield from find_recordings(path, (*SEARCHED_SUFFIXES, ".dat"))


def _may_be_recording(path: Path) -> bool:
    try:
        return bool(path.stat().st_size and read(path))
    except ReadError as error:
        return not isinstance(error, NotARecordingError)
