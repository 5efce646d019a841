import logging
import sys
from pathlib import Path

import pytest
from archives import DEADLY_AMPS, Deadly, DyingJob, contents, run, write

from earthfault.batch import archive, cluster
from earthfault.batch import generate as bulk
from earthfault.batch.generate import RandomJob, generate
from earthfault.core.errors import EarthfaultError
from earthfault.simulation import Mix

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    # A task is given up at its first death, not its fourth, which saves starting workers.
    settings = {
        "distributed.scheduler.allowed-failures": 0,
        "temporary-directory": str(tmp_path_factory.mktemp("dask")),
    }
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as local,
    ):
        yield local.scheduler_address


def test_an_archive_gives_the_same_table_though_a_worker_dies(address, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_RECORDS_IN_A_TASK", 2)
    monkeypatch.chdir(tmp_path)
    for number in range(9):
        write(Path("in", f"r{number}.cfg"), feeder=number % 3, **{"amps": DEADLY_AMPS} if number == 4 else {})
    Path("in", "bad.cfg").write_text("not a header")
    run("in", csv="local.csv", workers=1)
    summary, _ = run("in", csv="cluster.csv", scheduler=address, method=Deadly(str(tmp_path / "died")))
    assert Path("died").exists() and (summary.records, summary.errors) == (10, 1)
    assert Path("cluster.csv").read_bytes() == Path("local.csv").read_bytes()


def test_simulating_gives_the_same_bytes_though_a_worker_dies(address, tmp_path, monkeypatch):
    monkeypatch.setattr(bulk, "_RECORDS_IN_A_TASK", 3)
    monkeypatch.chdir(tmp_path)
    mix = Mix(feeders=(2, 3), rates_hz=(1600,), events_per_network=3)
    generate(RandomJob(12, 4, mix), "local")
    assert generate(
        DyingJob(RandomJob(12, 4, mix), str(tmp_path / "died")), "cluster", scheduler=address
    ) == (12, 0)
    assert Path("died").exists()
    assert contents(Path("cluster")) == contents(Path("local"))


def test_workers_of_another_release_or_without_the_files_are_refused(address, tmp_path, monkeypatch):
    with cluster._client(address) as client:
        with pytest.raises(EarthfaultError, match="cannot see it"):
            cluster._check_workers(client, address, [str(tmp_path / "elsewhere")])
        monkeypatch.setattr(cluster, "__version__", "99")
        with pytest.raises(EarthfaultError, match="does not run earthfault 99"):
            cluster._check_workers(client, address, [])
    with pytest.raises(EarthfaultError, match="cannot see it"):
        bulk._write_comtrade(RandomJob(1), tmp_path / "elsewhere", "binary", range(1))


def test_a_wrong_address_or_a_missing_extra_gets_a_message(tmp_path, monkeypatch):
    with pytest.raises(EarthfaultError, match="no Dask scheduler"):
        run(tmp_path, scheduler="no-such-scheme://")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(EarthfaultError, match=r"earthfault\[cluster\]"):
        run(tmp_path, scheduler="no-such-scheme://")
