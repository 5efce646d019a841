"""Progress bars for long commands, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from earthfault.cli.terminal import say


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
