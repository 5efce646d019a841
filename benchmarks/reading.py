"""Time reading and writing beside the peers: python benchmarks/reading.py

Needs the `dev` extra. Every figure is the best CPU time of several runs on one thread, with the
files in the system's cache. Each peer is tried with all of its settings, and its best one counts.
"""

import os

os.environ["POLARS_MAX_THREADS"] = "1"

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle, product
from pathlib import Path

import comtrade
import numpy as np
import openpyxl

from earthfault.core.recording import Channel, Recording
from earthfault.io import DataFormat, read, write_comtrade

Job = Callable[[], object]

# Label, data format, analog channels, status channels, samples.
RECORDS: list[tuple[str, DataFormat, int, int, int]] = [
    ("BINARY", "binary", 32, 32, 660_000),
    ("BINARY, no status", "binary", 32, 0, 700_000),
    ("FLOAT32", "float32", 32, 32, 360_000),
    ("ASCII", "ascii", 16, 16, 100_000),
    ("BINARY, small", "binary", 14, 0, 1056),
    ("ASCII, small", "ascii", 14, 0, 1056),
]


def make_recording(analog_count: int, status_count: int, samples: int) -> Recording:
    rng = np.random.default_rng(0)
    time_s = np.arange(samples) / 6400
    analog = 8000 * np.sin(100 * np.pi * time_s + rng.uniform(0, 6, (analog_count, 1)))
    return Recording(
        channels=tuple(Channel(f"U{number}", "V") for number in range(analog_count)),
        analog=(analog + rng.normal(0, 20, analog.shape)).astype(np.float32),
        time_s=time_s,
        status_names=tuple(f"S{number}" for number in range(status_count)),
        status=time_s > rng.uniform(0, time_s[-1], (status_count, 1)),
    )


def best_s(job: Job, budget_s: float = 0.7) -> float:
    """Runs come in batches, since the CPU clock of Windows ticks only every 16 ms."""
    times: list[float] = []
    end = time.process_time() + budget_s
    while len(times) < 2 or time.process_time() < end:
        start, runs = time.process_time(), 0
        while time.process_time() - start < 0.05:
            job()
            runs += 1
        times.append((time.process_time() - start) / runs)
    return min(times)


def report(
    label: str, path: Path, peer: str, peer_jobs: list[Job], size: int, job: Job | None = None
) -> None:
    ours_s = best_s(job or partial(read, path))
    peer_s = min(map(best_s, peer_jobs))
    tracemalloc.start()
    recording = read(path)
    memory = tracemalloc.get_traced_memory()[1] / (4 * recording.analog.size)
    tracemalloc.stop()
    print(
        f"| {label} | {size / 1e6:.3g} MB | {ours_s * 1e3:.3g} ms | {peer} {peer_s * 1e3:.4g} ms "
        f"| {peer_s / ours_s:.1f} | {memory:.1f} |"
    )


def time_comtrade(folder: Path) -> list[str]:
    writes = []
    for label, data_format, *shape in RECORDS:
        write = partial(write_comtrade, make_recording(*shape), folder / "r.cfg", data_format=data_format)
        writes.append(f"{label}: {best_s(write) * 1e3:.3g} ms")
        path = folder / "r.cfg"
        loads: list[Job] = [
            partial(comtrade.load, str(path), use_numpy_arrays=numpy, use_double_precision=double)
            for numpy, double in product((True, False), repeat=2)
        ]
        report(label, path, "`comtrade`", loads, path.with_suffix(".dat").stat().st_size)
    return writes


def time_many_recorders(folder: Path) -> None:
    """No two files share a channel's name, so nothing that `read` remembers can help it."""
    recording, paths = make_recording(14, 0, 1056), []
    for number in range(100):
        channels = tuple(replace(channel, name=f"{channel.name} {number}") for channel in recording.channels)
        named = replace(recording, channels=channels)
        paths.append(write_comtrade(named, folder / f"{number}.cfg", data_format="binary"))
    turns = cycle(paths)
    loads: list[Job] = [lambda: comtrade.load(str(next(turns)), use_numpy_arrays=True)]
    size = paths[0].with_suffix(".dat").stat().st_size
    report("BINARY, small, all unlike", paths[0], "`comtrade`", loads, size, lambda: read(next(turns)))


def time_tables(folder: Path) -> None:
    for label, samples in (("CSV", 300_000), ("CSV, small", 1312), ("xlsx", 10_000)):
        recording = make_recording(14, 0, samples)
        names = ["time", *(channel.name for channel in recording.channels)]
        table = np.vstack((recording.time_s, recording.analog)).T.round(7)
        if label == "xlsx":
            path, book = folder / "r.xlsx", openpyxl.Workbook()
            for row in [names, *table.tolist()]:
                book.active.append(row)
            book.save(path)
            peer, job = "`openpyxl`", partial(load_workbook, path)
        else:
            path = folder / "r.csv"
            np.savetxt(path, table, ["%.7f"] + ["%.3f"] * 14, ",", header=",".join(names), comments="")
            peer, job = "`numpy.loadtxt`", partial(np.loadtxt, path, delimiter=",", skiprows=1)
        report(label, path, peer, [job], path.stat().st_size)


def load_workbook(path: Path) -> object:
    book = openpyxl.load_workbook(path, read_only=True)
    rows = list(book.active.values)
    book.close()
    return rows


def main() -> None:
    print("| File | Size | `read` | Peer | Times as fast | Memory |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        writes = time_comtrade(Path(folder))
        time_many_recorders(Path(folder))
        time_tables(Path(folder))
    print("\nWriting:", "; ".join(writes))


if __name__ == "__main__":
    main()
