"""Time and memory of a call or of a whole process, and the rows that report them."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

Job = Callable[[], object]

# A child's peak memory counts its parent's at the fork, so a small process starts the one that is measured.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print("\\n", time.perf_counter() - start, used.ru_utime + used.ru_stime, peak, file=sys.stderr)
sys.exit(status != 0)
"""


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    is_met: bool | None = None

    def __str__(self) -> str:
        met = {None: "", True: "yes", False: "**no**"}[self.is_met]
        return f"| {self.what} | {self.measured} | {self.target} | {met} |"


def at_most(what: str, ratio: float, limit: float, detail: str) -> Row:
    return Row(what, f"{ratio:.2f} times: {detail}", f"at most {limit:g}", bool(ratio <= limit))


def at_least(what: str, ratio: float, limit: float, detail: str = "") -> Row:
    measured = f"{ratio:.{2 if ratio < 10 else 0}f} times" + (f": {detail}" if detail else "")
    return Row(what, measured, f"at least {limit:g}", bool(ratio >= limit))


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1e3 * seconds:.3g} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:.{0 if size >= 1e7 else 1}f} MB"


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    """With that of its workers."""
    peak_bytes: float
    """Resident, in the largest of its processes."""
    output: str

    def __str__(self) -> str:
        return f"{duration(self.cpu_s)}, {megabytes(self.peak_bytes)}"


def python(*arguments: object, cwd: Path | None = None) -> Usage:
    """Run Python in a process of its own, which has to succeed."""
    line = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", errors="replace", cwd=cwd, check=False)
    *complaint, figures = done.stderr.strip().split("\n")
    if done.returncode:
        raise RuntimeError(f"{' '.join(line[5:8])} ...: {' '.join(' '.join(complaint).split())[-300:]}")
    wall_s, cpu_s, peak_bytes = map(float, figures.split())
    return Usage(wall_s, cpu_s, peak_bytes, done.stdout)


def command(*arguments: object) -> Usage:
    return python("-m", "earthfault", *arguments)


def best_s(*jobs: Job, rounds: int = 3) -> list[float]:
    """Each job's least CPU time. They take turns, so that all meet the same load on the machine."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for number, job in enumerate(jobs):
            start = time.process_time()
            job()
            best[number] = min(best[number], time.process_time() - start)
    return best


def traced_bytes(job: Job) -> int:
    """The most that Python and numpy hold at once during the job."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
