"""A Dask cluster as an executor, so that it takes the same tasks as local workers do."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from earthfault import __version__
from earthfault.core.errors import EarthfaultError

_CONNECT_S, _FIRST_WORKER_S = 10, 60


@contextmanager
def connected(
    scheduler: str | None, executor: Executor | None, workers: int | None, shared: Sequence[Path] = ()
) -> Iterator[tuple[Executor | None, int | None]]:
    """The cluster's executor and its number of workers; with no `scheduler`, the two that were given.

    Every worker must see the `shared` paths.
    """
    if scheduler is None:
        yield executor, workers
        return
    if executor is not None:
        raise EarthfaultError("Give a scheduler or an executor, not both.")
    with _client(scheduler) as client:
        _check_workers(client, scheduler, [str(path.absolute()) for path in shared if path.exists()])
        # Not pure: a task that is run again must not get an earlier answer.
        yield client.get_executor(pure=False), workers or max(1, sum(client.nthreads().values()))


def _client(scheduler: str) -> Any:
    try:
        import distributed
    except ImportError as error:
        raise EarthfaultError(
            '--scheduler needs Dask. Install it with: pip install "earthfault[cluster]"'
        ) from error
    connect: Any = distributed.Client
    try:
        return connect(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EarthfaultError(
            f"{scheduler}: no Dask scheduler answers there ({error}). "
            "Give the address that `dask scheduler` prints, as in tcp://HOST:8786."
        ) from error


def _check_workers(client: Any, scheduler: str, paths: list[str]) -> None:
    try:
        client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
    except TimeoutError as error:
        raise EarthfaultError(
            f"{scheduler}: has no workers. Start some with `dask worker {scheduler} --nthreads 1`."
        ) from error
    for worker, answer in client.run(_describe, paths, on_error="return").items():
        if isinstance(answer, OSError):
            continue  # It has just left.
        if isinstance(answer, BaseException) or answer["version"] != __version__:
            raise EarthfaultError(
                f"{worker}: this worker does not run earthfault {__version__}. Install that release on it."
            )
        if answer["missing"]:
            raise EarthfaultError(
                f"{answer['missing'][0]}: the worker {worker} cannot see it. "
                "Use a shared drive that has the same path on every machine."
            )


def _describe(paths: list[str]) -> dict[str, Any]:
    return {"version": __version__, "missing": [path for path in paths if not Path(path).exists()]}
