"""An ordered parallel map that holds only a few results at a time."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import wait
from typing import TypeVar

from earthfault.core.errors import EarthfaultError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_MOST_WORKERS_ON_WINDOWS = 61
_TASKS_AHEAD = 3
"""For each worker."""


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else min(os.cpu_count() or 1, _MOST_WORKERS_ON_WINDOWS)


def ordered_map(
    function: Callable[[_Item], _Result],
    items: Iterable[_Item],
    *,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Generator[_Result, None, None]:
    """`map(function, items)` on `workers` processes, by default one a core; 1 stays in this process.

    With `executor`, a cluster's for one, the work goes there and `workers` says how many it has.
    `function` and the items must pickle, and a script must guard its entry with `if __name__ == "__main__"`.
    """
    workers = usable_cores() if workers is None else workers
    if executor is not None:
        yield from _map_on(executor, function, items, workers)
    elif workers <= 1:
        yield from map(function, items)
    else:
        with process_pool(workers) as pool:
            yield from _map_on(pool, function, items, workers)


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
    """Fresh processes, as on Windows, each with one BLAS thread. They end when this one does."""
    # BLAS reads these as it loads, which in a worker is before any of our code runs.
    before = {name: os.environ.get(name) for name in _THREAD_VARIABLES}
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=_follow_parent)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _follow_parent() -> None:
    """Leave Ctrl+C to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            wait([parent.sentinel])
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _map_on(
    executor: Executor, function: Callable[[_Item], _Result], items: Iterable[_Item], workers: int
) -> Iterator[_Result]:
    pending: deque[Future[_Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) >= _TASKS_AHEAD * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise EarthfaultError(
            "A worker process ended without an answer. If memory ran out, use fewer workers. "
            "In a script, put the call under `if __name__ == '__main__':`."
        ) from error
    finally:
        for future in pending:
            future.cancel()
