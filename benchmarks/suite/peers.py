"""The ratios to other libraries, read from what the benchmarks beside this folder print."""

import re
from collections.abc import Iterator
from pathlib import Path

from suite.bench import Bench
from suite.measure import Row, at_least, python

_BENCHMARKS = Path(__file__).resolve().parents[1]


def reading(bench: Bench) -> Iterator[Row]:
    """Binary COMTRADE beside `comtrade` at its fastest."""
    samples = 66_000 if bench.is_quick else 660_000
    code = f"RECORDS[:] = [(*RECORDS[0][:-1], {samples})]; time_comtrade(Path())"
    for size, ratio in _found(
        r"\| BINARY \| (.+?) \|.*\| ([\d.]+) \| [\d.]+ \|", _printed(bench, "reading", code)
    ):
        yield at_least(f"Reading {size} of binary COMTRADE, against `comtrade`", float(ratio), 4)


def simulator(bench: Bench) -> Iterator[Row]:
    """The simulator beside DPsim and ngspice."""
    rounds, ours, theirs = (1, 100, 2) if bench.is_quick else (2, 600, 15)
    settings = f"ROUNDS, RANDOM_RECORDS, NGSPICE_RECORDS = {rounds}, {ours}, {theirs}"
    printed = _printed(bench, "simulation", f"{settings}; against_ngspice()")
    for ratio in _found(r"ngspice on .* (\d+) times", printed):
        yield at_least("`simulate --random`, whole process, against ngspice", float(ratio), 50)
    printed = _printed(bench, "simulation", f"{settings}; against_dpsim()")
    presets = _found(r"(\w+), \d+ nodes", printed)
    for label, least in (("one network", 300), ("a new network each time", 20)):
        for preset, ratio in zip(presets, _found(rf"  {label} .* ms +(\d+) times", printed), strict=True):
            yield at_least(f"A sweep of `{preset}`, {label}, against DPsim", float(ratio), least)


def transforms(bench: Bench) -> Iterator[Row]:
    """The wavelet transforms and the hybrid CNN beside the libraries."""
    printed = _printed(bench, "transforms", f"ROUNDS = {2 if bench.is_quick else 4}; main()")
    for job, least in (("CWT, float\\d+", 15), ("EWT", 5), ("Waveform to probability", 10)):
        for name, batch, peer, ratio in _found(
            rf"\| ({job}) \| (\d+) \|.*?\| (.+?) \|.*\| ([\d.]+) \|", printed
        ):
            if "plain" not in peer:
                yield at_least(f"{name}, batch of {batch}, against {peer}", float(ratio), least)


def _printed(bench: Bench, benchmark: str, code: str) -> str:
    """`code` runs among the benchmark's own names, in a process of its own."""
    setup = f"import sys; sys.path.insert(0, {str(_BENCHMARKS)!r}); import {benchmark}"
    return python("-c", f"{setup}; exec({code!r}, vars({benchmark}))", cwd=bench.scratch).output


def _found(pattern: str, printed: str) -> list:
    if not (matches := re.findall(pattern, printed)):
        raise RuntimeError(f"Nothing like {pattern} was printed.")
    return matches
