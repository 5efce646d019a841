"""What is written must read back the same, here and in the `comtrade` package."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import comtrade
import numpy as np
import pytest

from earthfault.core.errors import WriteError
from earthfault.core.recording import Channel, Recording
from earthfault.io import read, write_comtrade

ERRORS = {"ascii": 5.1e-6, "binary": 1.6e-5, "binary32": 1e-7, "float32": 1e-7}
TIMES = {
    "even": np.arange(300) / 6400,
    "gap": np.arange(300) / 3200 + 2.5 * (np.arange(300) > 120),
    "uneven": np.cumsum(np.r_[0, np.random.default_rng(1).uniform(1e-5, 1e-3, 299)]),
}


def make(time_s):
    rng = np.random.default_rng(0)
    analog = rng.normal(size=(5, len(time_s))) * [[9e3], [1e-4], [1], [0], [np.nan]] + [
        [0],
        [0],
        [50],
        [0],
        [0],
    ]
    analog[0, 7:9] = np.nan
    first = Channel("Ua шины", "kV", "A", "Bus 1", 10000, 100, True, 25e-6)
    return Recording(
        channels=(first, *(Channel(name, "A") for name in ("small", "offset", "flat", "dead"))),
        analog=analog,
        time_s=time_s,
        status_names=tuple(f"S{n}" for n in range(19)),
        status=rng.random((19, len(time_s))) < 0.5,
        start=datetime(2025, 4, 3, 2, 1, 0, 123456),
        trigger=datetime(2025, 4, 3, 2, 1, 1),
        line_frequency_hz=60,
        station="Yard",
        device="Recorder",
    )


@pytest.mark.parametrize("suffix", [".cfg", ".cff"])
@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize("data_format", ERRORS)
def test_both_readers_get_the_values_back(tmp_path, data_format, times, suffix):
    original = make(TIMES[times])
    path = write_comtrade(original, tmp_path / f"r{suffix}", data_format=data_format)
    ours, theirs = read(path), comtrade.load(str(path), use_double_precision=True)
    peaks = np.nan_to_num(np.fmax.reduce(np.abs(original.analog), axis=1, keepdims=True)) + 1e-300
    for analog, status, time_s in [
        (ours.analog, ours.status, ours.time_s),
        (theirs.analog, theirs.status, theirs.time),
    ]:
        np.testing.assert_allclose(analog / peaks, original.analog / peaks, rtol=0, atol=ERRORS[data_format])
        np.testing.assert_array_equal(status, original.status)
        np.testing.assert_allclose(time_s, original.time_s, rtol=0, atol=1e-9)
    for name in ("channels", "status_names", "start", "trigger", "line_frequency_hz", "station", "device"):
        assert getattr(ours, name) == getattr(original, name)
    assert (theirs.rev_year, theirs.start_timestamp) == ("2013", original.start)
    assert theirs.analog_channel_ids == [channel.name for channel in original.channels]


@pytest.mark.parametrize("data_format", ERRORS)
def test_a_record_of_many_blocks(tmp_path, data_format):
    original = make(np.arange(40_000) / 10_000)
    back = read(write_comtrade(original, tmp_path / "r", data_format=data_format))
    np.testing.assert_allclose(back.analog[0], original.analog[0], atol=5e4 * ERRORS[data_format])
    np.testing.assert_array_equal(back.status, original.status)
    np.testing.assert_array_equal(back.time_s, original.time_s)


@pytest.mark.parametrize("suffix", [".cfg", ".cff"])
def test_names_cannot_break_the_header(tmp_path, suffix):
    channel = Channel("Ia, bay\r\n2", "k,A", "A\n", "--- file type: DAT ASCII ---")
    original = Recording((channel,), np.ones((1, 3)), np.arange(3) / 1e3, station="a,b", device="c\u2028d")
    path = write_comtrade(original, tmp_path / f"r{suffix}")
    assert read(path).channels[0].name == comtrade.load(str(path)).analog_channel_ids[0] == "Ia; bay 2"
    assert read(path).analog.tolist() == [[1, 1, 1]]


@pytest.mark.parametrize(
    ("given", "files"),
    [("r", "r.cfg r.dat"), ("r.CFG", "r.CFG r.DAT"), ("r.dat", "r.cfg r.dat"), ("r.1", "r.1.cfg r.1.dat")],
)
def test_file_names(tmp_path, given, files):
    path = write_comtrade(make(TIMES["even"]), str(tmp_path / "new" / given))
    assert [path.name, path.with_suffix(files[-4:]).name] == files.split()
    assert sorted(file.name for file in path.parent.iterdir()) == files.split()


@pytest.mark.parametrize(
    ("changes", "data_format", "cause"),
    [
        ({}, "hex", "data format"),
        ({"time_s": np.zeros(300)}, "binary", "must rise"),
        ({"analog": np.zeros((300, 5))}, "binary", "shape"),
        ({"time_s": np.r_[np.arange(299) * 1e-9, 1e4]}, "binary", "too fine"),
    ],
)
def test_refusals_write_nothing(tmp_path, changes, data_format, cause):
    with pytest.raises(WriteError, match=cause):
        write_comtrade(replace(make(TIMES["even"]), **changes), tmp_path / "r", data_format=data_format)
    assert not list(tmp_path.iterdir())


def test_a_full_disk_leaves_the_old_record(tmp_path, monkeypatch):
    path = write_comtrade(make(TIMES["even"]), tmp_path / "r")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail)
    with pytest.raises(WriteError, match="No space"):
        write_comtrade(make(TIMES["gap"]), path, data_format="ascii")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
