"""The outcomes of an archive or a watched folder, as the terminal shows them."""

from typing import TYPE_CHECKING

import typer

from earthfault.cli.terminal import complain, say
from earthfault.cli.verdict import show_diagnosis

if TYPE_CHECKING:
    from earthfault.batch.outcome import Outcome
    from earthfault.batch.run import Summary


def show_outcome(outcome: "Outcome", as_json: bool, is_first: bool) -> None:
    if as_json:
        typer.echo(outcome.line)
    else:
        if not is_first:
            say()
        if diagnosis := outcome.diagnosis:
            show_diagnosis(diagnosis)
    # A record's own error is in its JSON line, but that of its page is not.
    if outcome.error and (not as_json or "verdict" in outcome.rows[0]):
        complain(outcome.error)


def summary_line(summary: "Summary") -> str:
    counts = [*summary.verdicts.most_common(), ("error", summary.errors)]
    parts = ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts if count)
    kept = f" ({summary.kept:,} from an earlier run)" if summary.kept else ""
    return f"{summary.records:,} record{'' if summary.records == 1 else 's'}{kept}: {parts}."
