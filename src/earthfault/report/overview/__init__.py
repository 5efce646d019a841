"""The overview of an archive: a sortable table of its events, each linked to its record's page."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from os import fsencode
from pathlib import Path
from typing import Any
from urllib.parse import quote

from earthfault import __version__
from earthfault.batch.examiner import PAGE_NAME, Pages
from earthfault.batch.journal import Journal
from earthfault.batch.outcome import Row
from earthfault.batch.run import Summary
from earthfault.core import wording
from earthfault.core.diagnosis import GRAVEST_FIRST, Answer
from earthfault.core.files import replacing
from earthfault.report import sentences
from earthfault.report.overview.repeats import repeats_in
from earthfault.report.templates import render_in_parts
from earthfault.report.writing import write_assets, write_report

_LEFTOVER = re.compile(rf"{PAGE_NAME.pattern}|\.{PAGE_NAME.pattern}\.\d+\.part")
_ANSWER_FIELDS = {field.name for field in fields(Answer)} - {"findings"}


@dataclass(frozen=True)
class Overview:
    path: Path

    @property
    def folder(self) -> Path:
        """Named as a browser names a saved page's folder, so Windows moves the two together."""
        return self.path.parent / f"{self.path.stem}_files"

    def begin(self) -> Pages:
        folder = self.folder.absolute()
        write_assets(folder)
        return Pages(folder, partial(write_report, assets=folder))

    def finish(self, journal: Journal, summary: Summary) -> None:
        verdicts = [(name, wording.words(name), summary.verdicts[name]) for name in GRAVEST_FIRST]
        page = render_in_parts(
            "overview.html",
            summary=summary,
            verdicts=verdicts,
            repeats=repeats_in(self._linked(journal.rows())),
            place=_common_folder(row["file"] for row in journal.rows()),
            rows=map(_shown, self._linked(journal.rows())),
            version=__version__,
        )
        with replacing(self.path) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(page)
        # Pages of records that have gone, or were judged anew, would give stale verdicts.
        with suppress(OSError):
            for path in self.folder.iterdir():
                if _LEFTOVER.fullmatch(path.name) and not journal.has_page(path.name):
                    path.unlink()

    def _linked(self, rows: Iterable[Row]) -> Iterator[Row]:
        folder = quote(fsencode(self.folder.name))
        for row in rows:
            anchor = "" if row.get("event") is None else f"#event-{row['event']}"
            yield row | {"link": row["page"] and f"{folder}/{row['page']}{anchor}"}


def _common_folder(files: Iterator[str]) -> str:
    """With its last separator, so that it can be cut from every name."""
    common = next(files, "")
    for file in files:
        while not file.startswith(common):
            common = common[:-1]
    return common[: max(common.rfind("/"), common.rfind("\\")) + 1]


def _shown(row: Row) -> dict[str, Any]:
    """The row, with what it says in words."""
    if "verdict" not in row:
        return row | {"verdict": None, "error": row["error"].removeprefix(f"{row['file']}: ")}
    answer = Answer(**{name: value for name, value in row.items() if name in _ANSWER_FIELDS})
    unplaced = {"elsewhere": "bus or unrecorded", "unknown": "unknown"}.get(answer.location, "")
    return row | {
        "rank": GRAVEST_FIRST.index(answer.verdict),
        "said": wording.words(answer.verdict).capitalize(),
        "kind": wording.kind(answer),
        "place": answer.feeder or unplaced * (answer.verdict == "earth_fault"),
        "duration": sentences.duration(answer).replace("at least ", "≥\u00a0"),
        "resistance": "" if answer.resistance_ohm is None else sentences.ohms(answer.resistance_ohm),
        "sureness": wording.confidence(answer),
        "notes": ", ".join(map(wording.words, row["findings"].split())),
    }
