"""Time every feature, through the command and the library, and print each target beside its measure.

    python benchmarks/run.py [--quick] [PART ...]

Needs Linux or macOS, the `dev` extra and two idle cores; `simulator` also needs dpsim and ngspice.
Exits with 1 if a part fails, or if a full run misses a target.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")

import argparse
import sys
import tempfile
import time
from pathlib import Path

from suite import diagnosing, features, peers
from suite.bench import Bench
from suite.measure import Row

PARTS = {
    part.__name__: part
    for part in (
        diagnosing.start,
        diagnosing.peer,
        diagnosing.sizes,
        diagnosing.growth,
        diagnosing.files,
        features.inspect,
        features.report,
        features.together,
        features.archive,
        features.evaluate,
        features.monitor,
        features.simulate,
        peers.reading,
        peers.simulator,
        peers.transforms,
    )
}


def parse() -> argparse.Namespace:
    listed = "\n".join(f"  {name:12}{part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"parts:\n{listed}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="those to run; all by default")
    parser.add_argument("--quick", action="store_true", help="smaller inputs, on which start-up weighs more")
    parser.add_argument("--method", help="in place of the default method")
    parser.add_argument("--records", type=Path, help="a folder of COMTRADE records, in place of random ones")
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"there is no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    if options.records and not any(options.records.glob("*.cfg")):
        parser.error(f"{options.records} holds no .cfg file")
    return options


def main() -> int:
    options, began_s = parse(), time.perf_counter()
    failed, missed = [], 0
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.quick, options.method, options.records)
        # An installed package has its byte code ready. A checkout may not, and may be told not to keep it.
        if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
            os.environ.setdefault("PYTHONPYCACHEPREFIX", str(bench.scratch / "bytecode"))
        bench.judging("diagnose", bench.file(bench.small))
        print(f"Method: {bench.method.name}\n\n| What | Measured | Target | Met |\n|---|---|---|---|")
        for name in options.parts or PARTS:
            try:
                for row in PARTS[name](bench):
                    missed += row.is_met is False
                    print(row, flush=True)
            except RuntimeError as error:
                failed.append(name)
                print(Row(name, f"failed: {error}".replace("|", "/"), is_met=False), flush=True)
    print(
        f"\n{missed} targets missed and {len(failed)} parts failed, in {time.perf_counter() - began_s:.0f} s"
    )
    return int(bool(failed or (missed and not options.quick)))


if __name__ == "__main__":
    sys.exit(main())
