"""Write a report, and the scripts that the pages of an archive share."""

from html import escape
from pathlib import Path

from earthfault.core.diagnosis import Diagnosis
from earthfault.core.files import replacing
from earthfault.report.source import source_of


def write_report(diagnosis: Diagnosis, path: str | Path, *, assets: Path | None = None) -> None:
    hashes = "".join(f"<p>{escape(file.name)} {file.sha256}" for file in source_of(diagnosis).hashes())
    events = "".join(f'<p id="event-{k}">{escape(e.reason)}' for k, e in enumerate(diagnosis.events))
    with replacing(Path(path)) as scratch:
        page = f'<!doctype html><meta charset="utf-8"><h1>{diagnosis.verdict}</h1>{events}{hashes}'
        scratch.write_text(page, encoding="utf-8")


def write_assets(folder: str | Path) -> None:
    from plotly.offline import get_plotlyjs

    with replacing(Path(folder) / "report.js") as scratch:
        scratch.write_text(get_plotlyjs(), encoding="utf-8")
