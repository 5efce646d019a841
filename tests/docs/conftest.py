"""The files that the manual's examples name, made from the demo sample and the simulator."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import earthfault
from earthfault.batch.generate import RandomJob, generate
from earthfault.methods.model import SHIPPED
from earthfault.simulation import EarthFault, Mix, load_scenario, save_scenario

VOLTAGES = [0, 1, 2, 3]


@pytest.fixture(scope="session")
def demo():
    return earthfault.read(Path(earthfault.__file__).parent / "samples" / "demo.cfg")


@pytest.fixture(scope="session")
def stock(tmp_path_factory, demo):
    folder = tmp_path_factory.mktemp("stock")
    earthfault.write_comtrade(demo, folder / "record.cfg")
    for number in (1, 2, 3):
        rows = [*VOLTAGES, len(VOLTAGES) + number - 1]
        bay = replace(demo, channels=tuple(demo.channels[row] for row in rows), analog=demo.analog[rows])
        for name in (f"J0{number}.cfg", f"bay{number}.cfg", f"event/J0{number}.cfg"):
            earthfault.write_comtrade(bay, folder / name)

    job = RandomJob(count=3, seed=1, mix=Mix(kinds=["low", "capacitor"], flaws=[]))
    generate(job, folder / "records", workers=1)
    for name in ("labelled-records", "inbox"):
        shutil.copytree(folder / "records", folder / name)
    shutil.make_archive(str(folder / "2024"), "zip", folder / "records")

    for name in ("north.toml", "site-network.toml"):
        save_scenario(load_scenario("stitching").replace(events=[EarthFault(on="F2")]), folder / name)
    (folder / "my-model").mkdir()
    for suffix in ("onnx", "json"):
        shutil.copy(SHIPPED / f"general.{suffix}", folder / "my-model" / f"model.{suffix}")
    return folder


@pytest.fixture
def furnish(stock, tmp_path, monkeypatch):
    """Work in an empty folder. The function brings in what an example names, unless it writes that itself."""
    monkeypatch.chdir(tmp_path)

    def furnish(example):
        inputs = re.sub(r"--out \S+", "", example)
        for word in set(re.findall(r"\w[\w.*-]*", inputs)):
            for found in stock.glob(re.sub(r"\*+", "*", word.replace(".cfg", ".*"))):
                if not Path(found.name).exists():
                    (shutil.copytree if found.is_dir() else shutil.copy)(found, found.name)

    return furnish
