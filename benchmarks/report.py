"""Time and size of a report, beside plotly's own page of the same record's bare waveforms."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
from plotly.subplots import make_subplots

import earthfault

DEMO = Path(str(files("earthfault") / "samples" / "demo.cfg"))


def best_s(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def long_record(seconds: int = 60, feeders: int = 24) -> earthfault.Recording:
    """The demo's fault, after a minute of its first cycle, with copies of a healthy feeder."""
    demo = earthfault.read(DEMO)
    step_s = float(demo.time_s[1])
    rows = [*range(8), *[4] * (feeders - 4)]
    quiet = np.tile(demo.analog[rows, : round(0.02 / step_s)], 50 * seconds)
    analog = np.hstack([quiet, demo.analog[rows]])
    copies = (replace(demo.channels[4], name=f"F{n} 3I0", circuit=f"F{n}") for n in range(5, feeders + 1))
    return earthfault.Recording((*demo.channels, *copies), analog, step_s * np.arange(analog.shape[1]))


def with_plotly(record: Path, page: Path) -> None:
    recording = earthfault.read(record)
    figure = make_subplots(len(recording.channels), shared_xaxes=True, vertical_spacing=0.005)
    for row, signal in enumerate(recording.analog, start=1):
        figure.add_scatter(y=signal, dx=recording.time_s[1], row=row, col=1)
    figure.write_html(page, include_plotlyjs="directory")


def compare(name: str, record: Path, folder: Path, repeats: int) -> None:
    diagnosis, ours, theirs = earthfault.diagnose(record), folder / "ours.html", folder / "theirs.html"
    our_s = best_s(lambda: earthfault.write_report(diagnosis, ours, assets=folder), repeats)
    their_s = best_s(lambda: with_plotly(record, theirs), repeats)
    print(
        f"{name}: report {1000 * our_s:.0f} ms, {ours.stat().st_size / 1000:.0f} kB; "
        f"plotly {1000 * their_s:.0f} ms, {theirs.stat().st_size / 1000:.0f} kB; {their_s / our_s:.1f} times"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        earthfault.write_comtrade(long_record(), folder / "long.cfg")
        compare("0.3 s, 4 feeders", DEMO, folder, 7)
        compare("60 s, 24 feeders", folder / "long.cfg", folder, 3)


if __name__ == "__main__":
    main()
