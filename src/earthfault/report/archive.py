"""The library's call for an archive. It stands here because it can write the reports too."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from earthfault.batch.run import Options, Summary, run_archive
from earthfault.report.overview import Overview


def diagnose_archive(
    paths: str | Path | Iterable[str | Path], *, report: str | Path | None = None, **options: Unpack[Options]
) -> Summary:
    """Diagnose every record of folders, zip files and single files. A bad one never stops the rest.

    `csv` gets a row for each event, and `report` an overview with a page for each record. With either, or
    with a `journal`, a later call keeps every result whose file and settings are unchanged.
    `each` is called with every record's `Outcome`, in order, and `progress` with (done, total).
    `method`, `model`, `site`, `encoding` and `rate_hz` are those of `diagnose`.

    The work goes to `workers` processes (by default one a core, if the job is worth it), to the Dask cluster
    at `scheduler`, or to `executor`. A script must guard its entry with `if __name__ == "__main__"`.
    """
    paths = [paths] if isinstance(paths, str | Path) else paths
    return run_archive(paths, Overview(Path(report)) if report else None, **options)
