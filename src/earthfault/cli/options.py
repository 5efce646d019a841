"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Paths = Annotated[list[Path], typer.Argument(help="Recordings, or folders of them.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one line for each record.")]
MethodName = Annotated[
    str | None,
    typer.Option("--method", help="What judges each event: general, relay, stitch-cnn or hybrid-cnn."),
]
ModelPath = Annotated[
    Path | None, typer.Option("--model", help="A model made by `train`, in place of the shipped one.")
]
SiteFile = Annotated[
    Path | None, typer.Option("--site", help="A site file, as `inspect --write-site` saves it.")
]
Encoding = Annotated[
    str | None, typer.Option("--encoding", help="The text's encoding, such as gbk or cp1251.")
]
Rate = Annotated[
    float | None, typer.Option("--rate", help="Samples a second, for a table with no time column.")
]
Workers = Annotated[
    int | None, typer.Option("--workers", min=1, max=61, help="Processes; by default one a core.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which must see the files."
    ),
]
