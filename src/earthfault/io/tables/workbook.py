"""An xlsx workbook's sheets as tab-separated text."""

import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from earthfault.core.errors import ReadError
from earthfault.io.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, check_limit

_BLOCK_CELLS = 2**17
_SHORT_TEXT_BYTES = 256
_TEXT_END = re.compile(rb"</(?:\w{1,9}:)?si>")
_TEXT_CELL = re.compile(rb"""t=["']s["']""")
# Cells that only carry a format end in "/>", and take no memory.
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,9})(\d{1,18})["'][^>/]{0,200}>""")
# Without a cell past column Z or row 999,999 a sheet is within the limit, and this is quick to see.
_FAR_CELL = re.compile(rb"""r=["'](?:[A-Za-z]{2}|[A-Za-z]\d{7})""")


def workbook_sheets(path: Path) -> Iterator[tuple[str, Callable[[], Iterator[str]], bool]]:
    """Each sheet's name, its blocks of lines, and whether it has just one column."""
    with path.open("rb") as file, _damage_reported():
        with zipfile.ZipFile(file) as archive:
            _check_size(archive)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
    for index, about in enumerate(workbook.sheets_metadata):
        if about.typ == SheetTypeEnum.WorkSheet:
            with _damage_reported():
                sheet = workbook.get_sheet_by_index(index, load_merged_cells=False)
            if sheet.height:
                yield about.name, partial(_blocks, sheet), sheet.width == 1


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (ReadError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    # The zip and workbook libraries raise many kinds, and a panic of Rust code is no Exception.
    except BaseException as error:
        raise ReadError(
            f"is damaged, protected by a password or no xlsx workbook ({error}). Save it again."
        ) from error


def _check_size(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can ask for any amount of memory."""
    check_limit(sum(part.file_size for part in archive.infolist()), MAX_WORKBOOK_BYTES, "unzipped bytes")
    _check_shared_text(archive)
    for part in archive.infolist():
        if not any(map(_FAR_CELL.search, _chunks(archive, part))):
            continue
        columns = rows = 0
        for cells in filter(None, map(_FILLED_CELL.findall, _chunks(archive, part))):
            letters, numbers = zip(*cells, strict=True)
            columns = max(columns, *map(_column_number, set(letters)))
            rows = max(rows, *map(int, set(numbers)))
            check_limit(columns * rows, MAX_WORKBOOK_CELLS, "cells up to a sheet's last one")


def _check_shared_text(archive: zipfile.ZipFile) -> None:
    """A text is stored once, but loaded anew for every cell that shows it."""
    longest = 0
    for part in archive.infolist():
        if part.filename.lower().endswith("sharedstrings.xml"):
            length = 0
            for chunk in _chunks(archive, part):
                first, *others = map(len, _TEXT_END.split(chunk))
                longest = max(longest, length + first, *others)
                length = others[-1] if others else length + first
    if longest > _SHORT_TEXT_BYTES:
        chunks = (chunk for part in archive.infolist() for chunk in _chunks(archive, part))
        cells = sum(len(_TEXT_CELL.findall(chunk)) for chunk in chunks)
        check_limit(cells * longest, 4 * MAX_WORKBOOK_BYTES, "bytes of text, if every text were its longest,")


def _chunks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """They overlap, so that no cell's tag is seen only in halves."""
    chunk = b""
    with archive.open(part) as file:
        while data := file.read(2**22):
            yield (chunk := chunk[-256:] + data)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _blocks(sheet: CalamineSheet) -> Iterator[str]:
    with _damage_reported():
        rows = sheet.iter_rows()
        while block := list(islice(rows, max(_BLOCK_CELLS // sheet.width, 500))):
            yield "".join(map(_line, block))


def _line(row: Sequence[object]) -> str:
    if set(map(type, row)) == {float}:
        return ("\t".join(map(repr, row)) + "\n").replace(".0\t", "\t").replace(".0\n", "\n")
    return "\t".join(map(_cell_text, row)) + "\n"


def _cell_text(cell: object) -> str:
    if type(cell) is float:
        return repr(cell).removesuffix(".0")
    text = " ".join(str(cell).split())
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
