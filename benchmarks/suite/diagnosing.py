"""Diagnosis beside its peer, and how its time and memory grow."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import comtrade

from earthfault import diagnose, diagnose_archive
from suite.bench import Bench, require_faulty
from suite.inputs import Size
from suite.measure import Row, Usage, at_least, at_most, best_s, duration, megabytes, python, traced_bytes

_FLOOR = "import numpy, scipy.fft, onnxruntime"
_LOAD_ALL = (
    "import comtrade, pathlib, sys\nfor p in pathlib.Path(sys.argv[1]).glob('*.cfg'): comtrade.load(str(p))"
)
_LEAST_JUDGED_BYTES = 2e7
"""With fewer samples than this, the constant part of the memory hides the part that grows."""


def start(bench: Bench) -> Iterator[Row]:
    """One record through the command, whole process."""
    pairs = [
        (bench.judging("diagnose", bench.ordinary[0]), python("-c", _FLOOR)) for _ in range(2 * bench.rounds)
    ]
    ours, floor = (min(usage.cpu_s for usage in column) for column in zip(*pairs, strict=True))
    yield at_most(
        f"One record, command, against `{_FLOOR}`",
        ours / floor,
        1.5,
        f"{duration(ours)} to {duration(floor)}",
    )


def peer(bench: Bench) -> Iterator[Row]:
    """Reading and diagnosing ordinary records, against only loading them with `comtrade`."""
    paths = bench.ordinary
    together, singly, theirs = best_s(
        lambda: diagnose_archive(paths, method=bench.method, workers=1),
        lambda: [diagnose(path, method=bench.method).verdict for path in paths],
        lambda: [comtrade.load(str(path)).total_samples for path in paths],
        rounds=bench.rounds,
    )
    for call, ours in (("`diagnose_archive`", together), ("`diagnose` on each", singly)):
        detail = f"{duration(ours / len(paths))} to {duration(theirs / len(paths))} a record"
        yield at_most(f"{len(paths)} records, {call}, against `comtrade.load`", ours / theirs, 2, detail)
    count = 100 if bench.is_quick else 1000
    folder = bench.folder(count)
    ours = bench.judging("diagnose", folder, "--json", "--workers", 1).cpu_s
    theirs = python("-c", _LOAD_ALL, folder).cpu_s
    detail = f"{duration(ours)} to {duration(theirs)}"
    yield at_most(f"{count} records, command, against a script that loads them", ours / theirs, 2, detail)


def sizes(bench: Bench) -> Iterator[Row]:
    """Few and many feeders, short and long, slow and fast, in each format."""
    corners = [Size(*corner) for corner in product((2, 32), (0.3, bench.long_s), (1000, 25_000))]
    in_text = [bench.small, Size(2, bench.long_s, 25_000), Size(32, bench.long_s / 10, 25_000)]
    if bench.is_quick:
        corners, in_text = [bench.small, bench.large], in_text[:2]
    for form, listed in (("binary", corners), ("ascii", in_text), ("csv", in_text)):
        constant = None
        for size in listed:
            path = bench.file(size, form)
            usage = bench.judging("diagnose", path, "--json")
            require_faulty(json.loads(usage.output)["feeder"])
            constant = constant or usage.peak_bytes
            (library_s,) = best_s(partial(bench.diagnose, path), rounds=2)
            samples_bytes = 4 * (size.feeders + 4) * size.seconds * size.rate_hz
            what, detail = f"{size}, {form}", f"library {duration(library_s)}; command {usage}"
            if samples_bytes < _LEAST_JUDGED_BYTES:
                yield Row(what, detail)
            else:
                ratio = (usage.peak_bytes - constant) / samples_bytes
                yield at_most(f"{what}: memory over its samples", ratio, 4, detail)


def growth(bench: Bench) -> Iterator[Row]:
    """Ten times the length or the feeders, through the library."""
    long_s = bench.long_s
    pairs = [(Size(n, long_s / 10, rate), Size(n, long_s, rate)) for n, rate in ((2, 25_000), (32, 1000))]
    pairs += [(Size(3, seconds, 25_000), Size(30, seconds, 25_000)) for seconds in (0.3, long_s / 10)]
    if not bench.is_quick:
        pairs.append((Size(32, long_s / 10, 25_000), bench.large))
    for less, more in pairs:
        jobs = (partial(bench.diagnose, bench.file(size)) for size in (less, more))
        less_s, more_s = best_s(*jobs, rounds=bench.rounds)
        change = f"{more.seconds:g} s" if more.feeders == less.feeders else f"{more.feeders} feeders"
        yield at_most(
            f"From {less} to {change}", more_s / less_s, 12, f"{duration(more_s)} to {duration(less_s)}"
        )
    held = traced_bytes(partial(bench.diagnose, bench.file(bench.large)))
    samples_bytes = 4 * (bench.large.feeders + 4) * long_s * bench.large.rate_hz
    yield at_most(
        f"{bench.large}, library: memory over its samples", held / samples_bytes, 4, megabytes(held)
    )


def files(bench: Bench) -> Iterator[Row]:
    """An archive of 1 to 10,000 files through the command, on one worker and on two."""
    most = 300 if bench.is_quick else 10_000

    def run(count: int, workers: int, tag: str = "") -> Usage:
        table = bench.scratch / f"events{count}-{workers}{tag}.csv"
        usage = bench.judging("diagnose", bench.folder(count), "--csv", table, "--workers", workers)
        if len(table.read_bytes().splitlines()) <= count:
            raise RuntimeError(f"{table.name} has fewer rows than there are records.")
        return usage

    one, tenth, whole = (run(count, 1) for count in (1, most // 10, most))
    yield Row("An archive of 1 file, command", str(one))
    span = f"From {most // 10:,} files to {most:,}"
    yield at_most(span, whole.cpu_s / tenth.cpu_s, 12, f"{duration(whole.cpu_s)} to {duration(tenth.cpu_s)}")
    detail = f"{megabytes(whole.peak_bytes)} to {megabytes(tenth.peak_bytes)}"
    yield at_most(f"{span}: memory", whole.peak_bytes / tenth.peak_bytes, 1.1, detail)
    shared = run(most, 2)
    detail = f"{duration(shared.wall_s)} to {duration(whole.wall_s)} by the clock"
    yield at_least(f"{most:,} files, two workers against one", whole.wall_s / shared.wall_s, 1.7, detail)
    # Two virtual cores may be halves of one, and then no program gains that much.
    bench.folder(most // 2)
    with ThreadPoolExecutor(2) as pool:
        apart_s = max(usage.wall_s for usage in pool.map(run, [most // 2] * 2, [1, 1], "ab"))
    detail = f"{whole.wall_s / apart_s:.2f} times: {duration(apart_s)} by the clock"
    yield Row("The same as two separate commands, which is the most that the machine gives", detail)
