"""An archive's CSV: a row for each event."""

import codecs
import csv
import re
from collections.abc import Iterable
from pathlib import Path

from earthfault.batch.outcome import ANSWER_COLUMNS, Row
from earthfault.core.files import replacing

_LEADING = ("file", "event", "is_main", "station", "device", "time")
COLUMNS = (*_LEADING, *ANSWER_COLUMNS, "findings", "method", "error")

# Where the list separator is the semicolon, Excel starts a new cell at one even between quotes.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]{0,99}[=+\-@＝＋－＠])""")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


def as_text(text: str) -> str:
    """One line that a spreadsheet does not take for a formula."""
    return _FORMULA.sub(r"\1'", _CONTROL.sub(" ", text).strip())


def write_table(rows: Iterable[Row], path: Path) -> None:
    # The mark tells Excel that the names are UTF-8.
    with replacing(path) as scratch, scratch.open("w", -1, "utf-8-sig", "backslashreplace", "") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows([_cell(row.get(column)) for column in COLUMNS] for row in rows)


def _cell(value: object) -> object:
    return as_text(value) if isinstance(value, str) else int(value) if isinstance(value, bool) else value


def is_our_table(path: Path) -> bool:
    """Also after a spreadsheet has saved it with its own separator."""
    try:
        with path.open("rb") as file:
            head = file.read(100).removeprefix(codecs.BOM_UTF8)
    except OSError:
        return False
    return re.findall(r"\w+", head.decode("latin-1"))[: len(_LEADING)] == list(_LEADING)
