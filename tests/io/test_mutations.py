"""Whatever is done to a file, reading gives a sound recording or a ReadError."""

import os
import random
import re
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest

from earthfault.core.errors import ReadError
from earthfault.core.recording import Channel, Recording
from earthfault.io import read, read_rows, write_comtrade

ROUNDS = int(os.environ.get("EARTHFAULT_MUTATIONS", "150"))
TOKENS = [
    *(
        b"",
        b"0",
        b"-1",
        b"1e308",
        b"-1e308",
        b"1e-320",
        b"nan",
        b"inf",
        b"9" * 30,
        b"4294967295",
        b"0.5",
        b"1,5",
    ),
    *(
        b",",
        b";",
        b"\t",
        b" ",
        b"\n",
        b"\r",
        b'"',
        b"\0",
        b"\x1a",
        b"\xff\xfe",
        b"#",
        b"time",
        b"(ms)",
        b"10:20:30",
    ),
    *(
        b"31/12/9999",
        b"1 Sept 24",
        "²".encode(),
        "٣".encode(),
        "ſ".encode(),
        b"BINARY",
        b"ASCII",
        b"Sample rate,",
    ),
]
TIME_S = np.arange(24) / 400
WAVE = np.sin(100 * np.pi * TIME_S).round(3)


def mutate(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = int(len(data) * rng.random() ** 2)
        lines = data.split(b"\n")
        line = rng.randrange(len(lines))
        field = re.compile(rb"[^,;\s<>\"]+").search(data, at)
        start, end = field.span() if field else (at, at)
        data = rng.choice(
            [
                data[:at],
                data[:at] + rng.randbytes(2) + data[at + 2 :],
                data[:at] + data[at + rng.randrange(20) :],
                data[:at] + rng.choice(TOKENS) + data[at:],
                *[data[:start] + rng.choice(TOKENS) + data[end:]] * 3,
                data.replace(rng.choice([b",", b".", b"0", b"\n"]), rng.choice(TOKENS)),
                b"\n".join(lines[:line] + lines[line + 1 :]),
                b"\n".join([*lines[:line], rng.choice(lines), *lines[line:]]),
            ]
        )
    return data


def check(path, rng):
    """Whether the file could be read."""
    try:
        recording = read(path, rate_hz=rng.choice([None, 400]))
    except ReadError as error:
        assert str(error).startswith(str(path))
        return False
    assert recording.analog.shape == (len(recording.channels), recording.samples)
    assert recording.status.shape == (len(recording.status_names), recording.samples)
    assert recording.analog.flags.c_contiguous
    assert not np.isinf(recording.analog).any()
    assert recording.time_s[0] == 0
    assert np.isfinite(recording.time_s).all()
    assert (np.diff(recording.time_s) > 0).all()
    return True


def run(path, files, seed):
    rng = random.Random(seed)
    originals = {file: file.read_bytes() for file in files}
    outcomes = set()
    for _ in range(ROUNDS):
        file = rng.choice(files)
        file.write_bytes(mutate(originals[file], rng))
        outcomes.add(check(path, rng))
        if path.suffix == ".csv":
            with suppress(ReadError):
                read_rows(path, ["Ua"])
        file.write_bytes(originals[file])
    assert outcomes == {True, False}


@pytest.mark.parametrize(("name", "is_even"), [("r.cfg", True), ("r.cfg", False), ("r.cff", True)])
@pytest.mark.parametrize("data_format", ["ascii", "binary", "binary32", "float32"])
def test_comtrade(tmp_path, data_format, name, is_even):
    time_s = TIME_S if is_even else TIME_S**1.1
    recording = Recording(
        (Channel("Ua"), Channel("Ia")), np.array([WAVE, -WAVE]), time_s, ("Trip",), WAVE[None] > 0
    )
    path = write_comtrade(recording, tmp_path / name, data_format=data_format)
    run(path, sorted(tmp_path.iterdir()), f"{data_format} {name} {is_even}")


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("time,Ua,Ia", "{t:.4f},{u},{u}"),
        ("Title\nt;Ua;Ia\ns;kV;A", '{t:.4f};"{u}";0,5'),
        ("date\ttime\tUa", "13.02.2024\t10:20:0{t:.4f}\t{u}"),
        ("X,Ua,Start,Increment,\nSequence,Volt,0,2.5e-3", "{n},{u},"),
        ("", " {t:e} {u:e} {t:e} {u:e}"),
    ],
)
def test_tables(tmp_path, heading, row):
    rows = [row.format(n=n, t=t, u=u) for n, (t, u) in enumerate(zip(TIME_S, WAVE, strict=True))]
    (tmp_path / "r.csv").write_text("\n".join([heading, *rows]))
    run(tmp_path / "r.csv", [tmp_path / "r.csv"], heading)


def test_workbook(tmp_path):
    path, book, rng = tmp_path / "r.xlsx", openpyxl.Workbook(), random.Random(0)
    for row in [("t", "Ua"), *zip(TIME_S.tolist(), WAVE.tolist(), strict=True)]:
        book.active.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    run(path, [path], 0)
    for _ in range(ROUNDS):
        victim = rng.choice(["xl/worksheets/sheet1.xml", rng.choice(list(parts))])
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in parts.items():
                archive.writestr(name, mutate(data, rng) if name == victim else data)
        check(path, rng)
