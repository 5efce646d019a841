import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from archives import table_text, write

from earthfault import watch
from earthfault.batch import watching
from earthfault.core.errors import ReadError


@pytest.fixture
def after(monkeypatch):
    """What a watcher tells within so many seconds of a clock that the test moves."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(watching, "time", clock)
    monkeypatch.setattr(watching, "executor_for", ThreadPoolExecutor)

    def after(watcher, seconds=5):
        told = list(watcher.poll())
        for _ in range(3):
            clock.now += seconds / 3
            told += watcher.poll()
        return [outcome.error or outcome.diagnosis.feeder for outcome in told]

    return after


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox" / "sub").mkdir(parents=True)
    return tmp_path / "inbox"


def pair(tmp_path, **case):
    path = write(tmp_path / "r.cfg", **case)
    return {".cfg": path.read_bytes(), ".dat": path.with_suffix(".dat").read_bytes()}


@pytest.mark.parametrize("data_format", ["binary", "ascii"])
@pytest.mark.parametrize("order", [(".cfg", ".dat"), (".dat", ".cfg")])
def test_a_slow_copy_is_diagnosed_once_it_is_whole(tmp_path, inbox, after, order, data_format):
    files = pair(tmp_path, data_format=data_format)
    with watch(inbox, method="relay") as watcher:
        for suffix in order:
            for share in (0, 0.3, 0.7, 1):
                assert after(watcher, 30) == []
                data = files[suffix]
                (inbox / "sub" / f"R{suffix.upper()}").write_bytes(data[: int(share * len(data))])
        assert after(watcher, 0.5) == []
        assert after(watcher) == ["L2 3I0"]
        os.utime(inbox / "sub" / "R.CFG", (0, 0))
        assert after(watcher, 1000) == []


def test_a_copy_that_sets_its_whole_length_aside_is_waited_for(tmp_path, inbox, after):
    files = pair(tmp_path, data_format="binary")
    with watch(inbox, method="relay") as watcher:
        (inbox / "r.cfg").write_bytes(files[".cfg"])
        for size in (0, 5000, len(files[".dat"])):
            assert after(watcher) == []
            (inbox / "r.dat").write_bytes(files[".dat"][:size].ljust(len(files[".dat"]), b"\0"))
            os.utime(inbox / "r.dat", (size, size))
        assert after(watcher) == ["L2 3I0"]


def test_a_table_is_not_taken_in_the_middle_of_a_line(inbox, after):
    with watch(inbox, method="relay") as watcher:
        (inbox / "t.csv").write_text(table_text()[:30000].rstrip()[:-1])
        (inbox / "list.csv").write_text("a,b\nc,d\n")
        assert after(watcher, 60) == []
        (inbox / "t.csv").write_text(table_text())
        assert after(watcher) == ["L2 3I0"]
        assert after(watcher, 1000) == []


def test_what_never_becomes_whole_is_told_once_in_the_end(tmp_path, inbox, after):
    files = pair(tmp_path)
    with watch(inbox, method="relay") as watcher:
        (inbox / "r.cfg").write_bytes(files[".cfg"])
        (error,) = after(watcher, 1000)
        assert "r.dat is missing" in error
        (inbox / "r.dat").write_bytes(files[".dat"])
        assert after(watcher) == ["L2 3I0"]


def test_a_name_that_is_used_again_waits_for_both_files(tmp_path, inbox, after):
    write(inbox / "r.cfg", data_format="binary")
    with watch(inbox, method="relay", existing=True) as watcher:
        assert after(watcher) == ["L2 3I0"]
        told = []
        for suffix, data in pair(tmp_path, feeder=3, data_format="binary").items():
            (path := inbox / f"r{suffix}").write_bytes(data)
            os.utime(path, (9, 9))
            told.append(after(watcher))
        assert told == [[], ["L4 3I0"]]


def test_a_restart_with_a_journal_misses_nothing_and_repeats_nothing(tmp_path, inbox, after, monkeypatch):
    write(inbox / "old.cfg", feeder=0)
    with watch(inbox, method="relay", journal=tmp_path / "kept") as watcher:
        write(inbox / "new.cfg")
        assert after(watcher) == ["L2 3I0"]
    write(inbox / "meanwhile.cfg", feeder=2)
    monkeypatch.chdir(inbox)
    with watch(".", method="relay", journal=tmp_path / "kept") as watcher:
        assert after(watcher) == ["L3 3I0"]


def test_a_folder_may_be_away_for_a_while_but_not_at_the_start(tmp_path, inbox, after):
    write(inbox / "old.cfg")
    with watch(inbox, method="relay") as watcher:
        inbox.rename(tmp_path / "away")
        assert after(watcher) == []
        with pytest.raises(ReadError, match="no folder"), watch(inbox):
            pass
        (tmp_path / "away").rename(inbox)
        write(inbox / "new.cfg", feeder=2)
        assert after(watcher) == ["L3 3I0"]
