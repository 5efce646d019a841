"""The `reproduce` commands, one for each paper."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from earthfault.cli.terminal import say, say_table

if TYPE_CHECKING:
    from earthfault.studies.results import Result

app = typer.Typer(no_args_is_help=True, help="Run a paper's experiments again.")

Out = Annotated[Path, typer.Option("--out", help="The folder for index.html and results.json.")]
Pretrained = Annotated[
    bool, typer.Option("--pretrained", help="Score only the shipped model. It needs no torch.")
]


def say_reproduced(results: Sequence["Result"], out: Path) -> None:
    from earthfault.studies.results import PROPOSED

    rows = [("Experiment", "Right", "Ours", "Published")]
    for result in results:
        if result.method == PROPOSED:
            published = "" if result.published is None else f"{result.published:g}%"
            rows.append(
                (result.experiment, f"{result.right}/{result.total}", f"{result.percent:.2f}%", published)
            )
    say_table(rows, numeric_from=1)
    say(f"\nSaved {out / 'index.html'} and {out / 'results.json'}.")
