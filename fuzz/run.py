"""Fuzz one parser: python fuzz/run.py {comtrade,table,site,network} FOLDER [--seconds 600]

Needs `pip install atheris` (Linux or macOS). FOLDER keeps the corpus, for the next run to go on from, and
one input for each kind of failure. The run goes on past failures, and exits with 1 if there were any.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

_SLOW_CPU_S = 1.0


def fuzz(name: str, folder: Path, end: float) -> None:
    import atheris

    with atheris.instrument_imports(include=["earthfault", "tomllib"]):
        from targets import TARGETS

    target = TARGETS[name]
    scratch = Path(tempfile.mkdtemp())
    for number, seed in enumerate(target.seeds(scratch)):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
        target.check(seed, scratch)
    words = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.words.split())
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words), encoding="utf-8")
    warnings.simplefilter("error", RuntimeWarning)

    def try_one(data: bytes) -> None:
        start_s = time.process_time()
        try:
            target.check(data, scratch)
            assert time.process_time() - start_s < _SLOW_CPU_S, "slow"
        except BaseException as error:  # A panic of Rust code is no Exception.
            frames = traceback.extract_tb(error.__traceback__)
            own = next((frame for frame in frames[::-1] if "earthfault" in frame.filename), frames[-1])
            kept = folder / f"failure-{type(error).__name__}-{Path(own.filename).stem}-{own.lineno}"
            if not kept.exists():
                kept.write_bytes(data)
                kept.with_suffix(".txt").write_text(
                    traceback.format_exc(), encoding="utf-8", errors="replace"
                )

    flags = [
        f"-max_total_time={max(1, round(end - time.time()))}",
        f"-dict={folder / 'words'}",
        f"-artifact_prefix={folder}/failure-",
        *("-max_len=8192", "-timeout=120", "-rss_limit_mb=2048", "-print_final_stats=1"),
    ]
    atheris.Setup([sys.argv[0], str(folder / "corpus"), *flags], try_one)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["comtrade", "table", "site", "network"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--until", type=float, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.until:
        fuzz(args.target, args.folder, args.until)
    (args.folder / "corpus").mkdir(parents=True, exist_ok=True)
    end, log = time.time() + args.seconds, args.folder / "log"
    with log.open("wb") as file, tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"TMPDIR": scratch, "POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        # A hang or a want of memory ends the process, so another takes over.
        while time.time() < end:
            command = [sys.executable, __file__, args.target, str(args.folder), f"--until={end}"]
            if subprocess.run(command, stdout=file, stderr=file, env=environment).returncode == 1:
                sys.exit(f"The harness itself failed: see {log}")
    lines = log.read_text(errors="replace").splitlines()
    executions = sum(int(line.split()[-1]) for line in lines if "number_of_executed_units" in line)
    failures = sorted(path.name for path in args.folder.glob("failure-*") if not path.suffix)
    cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    print(f"{args.target}: {executions:,} executions in {cpu_s:.0f} s of CPU; failures: {failures or 'none'}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
