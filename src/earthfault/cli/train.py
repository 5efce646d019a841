"""The `train` commands, one for each learned method."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from earthfault.cli.terminal import say, say_table

if TYPE_CHECKING:
    from earthfault.methods.model import Model

app = typer.Typer(no_args_is_help=True, help="Train a model for your own substation.")

Out = Annotated[Path, typer.Option("--out", help="The folder for the model, or an .onnx file.")]
NetworkFile = Annotated[
    str | None, typer.Option("--network", help="A network file or a preset's name, to simulate faults on.")
]
Data = Annotated[Path | None, typer.Option("--data", help="A data set, or a folder with a truth.csv.")]
Seed = Annotated[
    int, typer.Option("--seed", min=0, max=2**32 - 1, help="The same seed gives the same model.")
]
Iterations = Annotated[int, typer.Option("--iterations", min=1, help="Batches to train on.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a model that is at --out already.")]


def say_trained(model: "Model") -> None:
    """Each entry of the card's scores is a mapping with `right`, `total` and any further counts."""
    rows = []
    for name, score in model.card.scores.items():
        more = (f"{key.replace('_', ' ')} {n}" for key, n in score.items() if key not in ("right", "total"))
        share = f"{score['right']}/{score['total']} right"
        rows.append((name.replace("_", " ").capitalize(), share, ", ".join(more)))
    say(f"Saved {model.path}.")
    say_table(rows)
    say(f'Use it with: earthfault diagnose record.cfg --model "{model.path}"')
