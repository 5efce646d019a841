"""Progress bars for long commands, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from earthfault.cli.terminal import say

if TYPE_CHECKING:
    from rich.progress import Progress


@contextmanager
def showing_stages() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function of a stage's name, how much is done and how much there is."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task, current = bar.add_task("", total=None), ""

        def show(stage: str, done: int, total: int) -> None:
            nonlocal current
            if stage != current:
                current = stage
                bar.reset(task, description=stage)
                if not console.is_terminal:
                    say(stage, err=True)
            bar.update(task, completed=done, total=total)

        yield show


class RecordBar:
    """Counts records. It appears with the first count, and steps aside for anything printed."""

    def __init__(self) -> None:
        self._bar: Progress | None = None

    def show(self, done: int, total: int) -> None:
        if total < 2:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            # Rich would send standard output through the bar's own stream, and so out of a pipe or file.
            self._bar = Progress(
                *Progress.get_default_columns(),
                MofNCompleteColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task("Diagnosing")
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        self._bar.start()

    def hide(self) -> None:
        if self._bar is not None and self._bar.live.is_started:
            self._bar.stop()
