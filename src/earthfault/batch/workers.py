"""An ordered parallel map that holds only a few results at a time, here or on a cluster."""

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing.connection import wait
from typing import Any, ParamSpec, TypeVar

from earthfault.core.errors import EarthfaultError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "POLARS_MAX_THREADS",
)
_MOST_WORKERS_ON_WINDOWS = 61
_TASKS_AHEAD = 3
"""For each worker."""
_ENVIRONMENT = threading.Lock()


class WorkerLostError(EarthfaultError):
    """A task's process ended, as when it runs out of memory."""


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
    A task whose worker dies is run once more.
    `function` and the items must pickle, and a script must guard its entry with `if __name__ == "__main__"`.
    """
    workers = usable_cores() if workers is None else workers
    if executor is None and workers <= 1:
        yield from map(function, items)
        return
    with executor_for(workers, executor) as pool:

        def start(item: _Item) -> Future[_Result]:
            return submit(pool, function, item)

        pairs = in_order(start, items, _TASKS_AHEAD * workers, lambda item: result_of(start(item)))
        with closing(pairs):
            yield from (result for _, result in pairs)


def submit(executor: Executor, function: Callable[[_Item], _Result], item: _Item) -> Future[_Result]:
    try:
        # As one object, since Dask takes a task's arguments apart in search of other tasks.
        return executor.submit(partial(function, item))
    except BrokenExecutor as error:
        raise EarthfaultError(f"The executor takes no more work ({error}). Run it again.") from error


def result_of(future: Future[_Result]) -> _Result:
    try:
        return future.result()
    except futures.CancelledError as error:
        raise EarthfaultError(
            "The work was cancelled, or the cluster's scheduler was lost. Run it again to go on."
        ) from error
    except Exception as error:
        # By name, as Dask is an extra.
        if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
            raise WorkerLostError(
                "A worker process ended without an answer. If memory ran out, use fewer workers."
            ) from error
        raise


def in_order(
    start: Callable[[_Item], Future[_Result]],
    items: Iterable[_Item],
    ahead: int,
    rescue: Callable[[_Item], _Result],
) -> Generator[tuple[_Item, _Result], None, None]:
    """Each item and its result, with up to `ahead` started. `rescue` is for one that lost its worker."""
    pending: deque[tuple[_Item, Future[_Result]]] = deque()

    def take() -> tuple[_Item, _Result]:
        item, future = pending.popleft()
        try:
            return item, result_of(future)
        except WorkerLostError:
            # With nothing else running, a second death is this item's own doing.
            futures.wait([other for _, other in pending])
            return item, rescue(item)

    try:
        for item in items:
            pending.append((item, start(item)))
            while pending and (len(pending) >= ahead or pending[0][1].done()):
                yield take()
        while pending:
            yield take()
    finally:
        for _, future in pending:
            future.cancel()


@contextmanager
def executor_for(workers: int, executor: Executor | None = None) -> Iterator[Executor]:
    """The caller's executor, or local processes that start when first needed and end with the block."""
    if executor is not None:
        yield executor
        return
    pool = _Processes(workers)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


class _Processes(ThreadPoolExecutor):
    """Each thread tends one process, so that a death fails one task and the rest go on, as on a cluster.

    One `ProcessPoolExecutor` for all would fail every task, and not say which was the cause.
    """

    def __init__(self, workers: int) -> None:
        super().__init__(workers, "earthfault")
        self._tended: dict[int, tuple[Executor, str]] = {}

    def submit(
        self, fn: Callable[_Arguments, _Result], /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> Future[_Result]:
        return super().submit(self._run, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        with ThreadPoolExecutor(len(self._tended) or 1) as together:
            together.map(self._end, list(self._tended))

    def _run(self, task: Callable[[], _Result]) -> _Result:
        thread = threading.get_ident()
        process = self._tended[thread][0] if thread in self._tended else self._begin(thread)
        try:
            return process.submit(task).result()
        except BrokenExecutor:
            self._end(thread)
            raise

    def _begin(self, thread: int, tries: int = 2) -> Executor:
        """A fresh process, as on Windows. It answers once first, so that no task is blamed for its start."""
        scratch = tempfile.mkdtemp(prefix="earthfault-")
        process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent, (scratch,))
        self._tended[thread] = process, scratch
        if sys.platform != "win32":
            # The process inherits this, so Ctrl+C while it starts prints no traceback.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            with _one_thread_each():
                greeting: Future[Any] = process.submit(int)
            greeting.result()
        except BrokenExecutor as error:
            self._end(thread)
            if tries > 1:
                return self._begin(thread, tries - 1)
            raise EarthfaultError(
                "A worker process cannot start. In a script, put the call under `if __name__ == '__main__':`."
            ) from error
        return process

    def _end(self, thread: int) -> None:
        process, scratch = self._tended.pop(thread)
        process.shutdown()
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """BLAS reads these as it loads, which in a worker can be before any of our code runs."""
    with _ENVIRONMENT:
        before = {name: os.environ.get(name) for name in _THREAD_VARIABLES}
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
        try:
            yield
        finally:
            for name, value in before.items():
                if value is None:
                    del os.environ[name]
                else:
                    os.environ[name] = value


def _follow_parent(scratch: str) -> None:
    """Leave Ctrl+C to the parent, and do not outlive it. Whichever of the two is left clears `scratch`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            wait([parent.sentinel])
            shutil.rmtree(scratch, ignore_errors=True)
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
