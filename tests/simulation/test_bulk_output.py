import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from earthfault import simulation as s
from earthfault.batch import generate as bulk
from earthfault.batch.generate import RandomJob, generate
from earthfault.batch.truth import read_labels
from earthfault.batch.workers import ordered_map
from earthfault.cli.simulate import simulate
from earthfault.core.errors import EarthfaultError, ReadError, WriteError
from earthfault.io import read
from earthfault.io.dataset import Dataset

MIX = s.Mix(feeders=(2, 3), rates_hz=(1600,), events_per_network=3)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def command(*arguments):
    app = typer.Typer()
    app.command()(simulate)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(bulk, "_RECORDS_IN_A_PART", 4)


def test_the_map_keeps_order_and_draws_few_items_ahead():
    drawn = []
    with ThreadPoolExecutor(2) as pool:
        results = ordered_map(abs, (drawn.append(n) or -n for n in range(1000)), workers=2, executor=pool)
        assert next(results) == 0 and len(drawn) < 10
        assert list(results) == list(range(1, 1000))


def test_workers_have_one_blas_thread_and_their_death_is_explained(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    assert list(ordered_map(os.getenv, ["OPENBLAS_NUM_THREADS"], workers=2)) == ["1"]
    assert os.environ["OPENBLAS_NUM_THREADS"] == "8"
    with pytest.raises(EarthfaultError, match="worker"):
        list(ordered_map(os._exit, [1], workers=2))


def test_files_and_truth_are_the_records(tmp_path):
    generate(RandomJob(12, 4, MIX), tmp_path)
    labels = read_labels(tmp_path / "truth.csv")
    for label, made in zip(labels, s.draw_records(4, range(12), MIX), strict=True):
        recording = read(label.path)
        assert recording.channels == made.recording.channels
        assert np.allclose(recording.analog, made.recording.analog, rtol=1e-6)
        assert (label.earth_fault, label.feeder) == (made.truth.earth_fault, made.truth.feeder)


def test_a_killed_run_on_two_workers_resumes_to_the_same_bytes_as_one_worker(tmp_path):
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    generate(RandomJob(200, 4), whole, workers=1)
    code = f"from earthfault.batch.generate import *; generate(RandomJob(200, 4), {str(killed)!r}, workers=2)"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as process:
        while not (killed / "r000070.cfg").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
        # The pipe closes only when the workers have gone too.
        process.communicate(timeout=60)
    assert (killed / "r000070.cfg").exists()
    assert generate(RandomJob(200, 4), killed).made > 0
    assert contents(killed) == contents(whole)


def test_resuming_mends_half_a_row_and_a_lost_file_and_can_go_further(tmp_path):
    generate(RandomJob(8, 0, MIX), tmp_path / "whole")
    generate(RandomJob(5, 0, MIX), folder := tmp_path / "grown")
    (folder / "truth.csv").write_bytes((folder / "truth.csv").read_bytes()[:-9])
    (folder / "r000001.dat").unlink()
    assert generate(RandomJob(8, 0, MIX), folder) == (5, 3)
    assert contents(folder) == contents(tmp_path / "whole")


@pytest.mark.parametrize("name", ["truth.csv", "r000001.dat", "R000002.CFG", "simulation.json"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(WriteError, match=name):
        generate(RandomJob(3, 0, MIX), tmp_path)
    assert contents(tmp_path) == {name: b"mine"}


def test_another_runs_folder_or_an_edited_truth_is_refused(tmp_path):
    generate(RandomJob(3, 0, MIX), tmp_path)
    (tmp_path / "r000004.cfg").write_text("mine")
    (tmp_path / "truth.csv").write_text("file;my notes\n")
    before = contents(tmp_path)
    for job, message in (
        (RandomJob(3, 1, MIX), r"other settings \(seed\)"),
        (RandomJob(2, 0, MIX), "3 records"),
        (RandomJob(5, 0, MIX), "did not make it"),
        (RandomJob(3, 0, MIX), "edited"),
    ):
        with pytest.raises(WriteError, match=message):
            generate(job, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["parts", "one.h5"])
def test_a_data_set_holds_the_records_after_an_interruption(tmp_path, small_parts, name):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    job, out = RandomJob(10, 4, MIX), tmp_path / name
    with pytest.raises(KeyboardInterrupt):
        generate(job, out, data_format="hdf5", progress=interrupt)
    assert generate(job, out, data_format="hdf5") == (6, 4)
    assert generate(job, out, data_format="hdf5") == (0, 10)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    dataset, expected = Dataset(out), list(s.draw_records(4, range(10), MIX))
    for (recording, labels), made in zip(dataset, expected, strict=True):
        assert np.array_equal(recording.analog, made.recording.analog.astype("f4"))
        assert np.array_equal(recording.time_s, made.recording.time_s)
        assert (recording.channels, labels) == (made.recording.channels, made.truth.row())
    assert dataset[-3].labels == list(dataset.labels())[7] == expected[7].truth.row()
    assert json.loads(dataset.settings)["seed"] == 4
    with pytest.raises(WriteError, match="other settings"):
        generate(RandomJob(10, 5, MIX), out, data_format="hdf5")


def test_a_foreign_newer_or_damaged_data_set_gets_a_message(tmp_path):
    path = tmp_path / "set.h5"
    generate(RandomJob(2, 0, MIX), path)
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 2
    with pytest.raises(ReadError, match="Upgrade"):
        Dataset(path)
    for data in (path.read_bytes()[:3000], b"mine"):
        path.write_bytes(data)
        with pytest.raises(ReadError, match=r"set\.h5"):
            Dataset(path)
    with pytest.raises(WriteError, match="left alone"):
        generate(RandomJob(2, 0, MIX), path)
    assert path.read_bytes() == b"mine"


def test_the_command_writes_one_event_its_netlist_and_its_network(tmp_path):
    event = "earth_fault on=F2 phase=b ohms=500 arc.kind=dynamic"
    arguments = ["stitching", "--event", event, "--set", "rate_hz=4000", "--out", tmp_path / "f.cfg"]
    said = command(*arguments, "--netlist", tmp_path / "f.cir", "--write-network", tmp_path / "f.toml")
    assert "phase B of F2" in said and ".tran" in (tmp_path / "f.cir").read_text()
    assert np.allclose(read(tmp_path / "f.cfg").analog, s.simulate(tmp_path / "f.toml").analog, rtol=1e-6)
    with pytest.raises(WriteError, match="--force"):
        command(*arguments)
    assert "Wrote" in command(*arguments, "--force")


def test_the_command_sweeps_and_draws(tmp_path):
    sweeps = ["--sweep", "on=F1,F3", "--sweep", "ohms=10,1e3"]
    command("stitching", "--event", "earth_fault", *sweeps, "--format", "binary", "--out", tmp_path / "a")
    labels = read_labels(tmp_path / "a" / "truth.csv")
    assert [(one.feeder[:2], one.columns["ohms"]) for one in labels] == [
        (feeder, ohms) for feeder in ("F1", "F3") for ohms in ("10", "1000")
    ]
    command(
        "--random", 4, "--events-per-network", 2, "--kinds", "arc", "--flaws", "none", "--out", tmp_path / "b"
    )
    rows = [label.columns for label in read_labels(tmp_path / "b" / "truth.csv")]
    assert [(row["event"], row["flaws"], row["substation"]) for row in rows] == [
        ("arc", "", n) for n in "0011"
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Say what"),
        (["--random", 3, "--event", "surge"], "--event cannot"),
        (["--random", 3, "--kinds", "arcs"], "not known"),
        (["stitching", "--random", 3, "--kinds", "ferroresonance"], "can happen"),
        (["stitching", "--kinds", "arc"], "without --random"),
        (["stitching", "--event", "earth_fault ohms"], "field=value"),
        (["stitching", "--event", ""], "write a kind"),
        (["stitching", "--set", "ohms=5"], "event missing"),
        (["stitching", "--event", "surge", "--sweep", "peak=1,2"], "no such field"),
    ],
)
def test_the_command_explains_a_mistake_and_writes_nothing(tmp_path, arguments, message):
    with pytest.raises(EarthfaultError, match=message):
        command(*arguments, "--out", tmp_path / "out")
    assert not contents(tmp_path)
