"""A whole run over an archive: its outputs, the journal that lets it go on, and what it comes to."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, Unpack

from earthfault.batch.archive import each_outcome
from earthfault.batch.cluster import connected
from earthfault.batch.examiner import Examiner, Pages, Settings
from earthfault.batch.journal import Journal, open_journal
from earthfault.batch.outcome import Outcome
from earthfault.batch.outputs import check_outputs
from earthfault.batch.sources import each_pair_once
from earthfault.batch.table import write_table
from earthfault.core.errors import ReadError


class Overview(Protocol):
    """The report on an archive, which is made in a layer above this one."""

    @property
    def path(self) -> Path: ...

    def begin(self) -> Pages: ...

    def finish(self, journal: Journal, summary: "Summary") -> None: ...


@dataclass
class Summary:
    records: int = 0
    kept: int = 0
    """Of the records, those whose results come from an earlier run."""
    errors: int = 0
    verdicts: Counter[str] = field(default_factory=Counter)
    """Records by their main event's verdict."""

    def count(self, outcome: Outcome) -> None:
        self.records += 1
        self.kept += outcome.is_kept
        self.errors += outcome.error is not None
        self.verdicts.update(row["verdict"] for row in outcome.rows if row.get("is_main"))


class Options(Settings, total=False):
    csv: str | Path | None
    journal: str | Path | None
    workers: int | None
    scheduler: str | None
    executor: Executor | None
    each: Callable[[Outcome], object] | None
    progress: Callable[[int, int], None] | None


def run_archive(
    paths: Iterable[str | Path],
    overview: Overview | None = None,
    *,
    csv: str | Path | None = None,
    journal: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    each: Callable[[Outcome], object] | None = None,
    progress: Callable[[int, int], None] | None = None,
    **settings: Unpack[Settings],
) -> Summary:
    """See `earthfault.diagnose_archive`."""
    inputs, table = each_pair_once([Path(path) for path in paths]), Path(csv) if csv else None
    examiner, summary = Examiner.of(**settings), Summary()
    page = overview.path if overview else None
    outputs = [path for path in (table, page) if path]
    journal = Path(journal) if journal else Path(f"{outputs[0]}.journal") if outputs else None
    check_outputs([*inputs, *examiner.own_files], table=table, page=page, journal=journal)
    # A slip in the path must not replace the last run's outputs with a row that says so.
    if outputs and not any(map(os.path.exists, inputs)):
        raise ReadError(f"{inputs[0] if inputs else 'No path was given'}: there is no such file or folder.")
    with ExitStack() as stack:
        kept = stack.enter_context(open_journal(journal)) if journal else None
        pages = overview.begin() if overview else None
        shared = [*inputs, *filter(None, [examiner.model, pages.folder if pages else None])]
        executor, workers = stack.enter_context(connected(scheduler, executor, workers, shared))
        examiner = examiner.keeping(pages) if kept else examiner
        outcomes = each_outcome(
            inputs, examiner, journal=kept, workers=workers, executor=executor, progress=progress
        )
        for outcome in stack.enter_context(closing(outcomes)):
            summary.count(outcome)
            if each:
                each(outcome)
        if kept and overview:
            overview.finish(kept, summary)
        if kept and table:
            write_table(kept.rows(), table)
    return summary
