"""Input past a limit is refused with its cause, and before memory is set aside for it."""

import io
import tracemalloc
import zipfile
from contextlib import contextmanager

import openpyxl
import pytest
from lumped import lumped_record

from earthfault import EarthfaultError, read, simulate, write_comtrade
from earthfault.simulation import load_scenario
from earthfault.station.site import load_site

FEEDER = '{ name = "F%d", lines = [%s] },'
NETWORK = f"feeders = [{FEEDER % (1, '{ length_km = 5 }')}]\n"


@contextmanager
def refused(cause):
    tracemalloc.start()
    try:
        with pytest.raises(EarthfaultError, match=cause):
            yield
        assert tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("data_format", ["ascii", "binary"])
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("6400,64", "6400,1000000000000", "samples is past the limit"),
        ("8,8A,0D", "1000000000,1000000000A,0D", "channels is past the limit"),
    ],
)
def test_a_header_that_claims_too_much(tmp_path, data_format, old, new, cause):
    path = write_comtrade(lumped_record(length_s=0.01), tmp_path / "r.cfg", data_format=data_format)
    path.write_text(path.read_text().replace(old, new))
    with refused(cause):
        read(path)


def test_a_workbook_that_repeats_a_long_text(tmp_path):
    openpyxl.Workbook().save(blank := io.BytesIO())
    with zipfile.ZipFile(blank) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["xl/sharedStrings.xml"] = b"<sst><si><t>" + b"a" * 10**6 + b"</t></si></sst>"
    rows = b'<row><c t="s"><v>0</v></c></row>' * 5000
    parts["xl/worksheets/sheet1.xml"] = b"<worksheet><sheetData>" + rows + b"</sheetData></worksheet>"
    with zipfile.ZipFile(tmp_path / "r.xlsx", "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    with refused("bytes of text"):
        read(tmp_path / "r.xlsx")


TOML = {
    "too large": "#" * 6_000_000,
    "over 30 parts": "a." * 200_000 + "a = 1",
    "over 300 digits": "version = 0x" + "f" * 9000,
    "not valid TOML": "a = " + "[" * 100_000,
}


@pytest.mark.parametrize("load", [load_site, load_scenario])
@pytest.mark.parametrize("cause", TOML)
def test_site_and_network_files(tmp_path, load, cause):
    (tmp_path / "s.toml").write_text(TOML[cause])
    with refused(rf"s\.toml: .*{cause}"):
        load(tmp_path / "s.toml")


SCENARIOS = {
    "at most 64": "feeders = [" + "".join(FEEDER % (n, "{ length_km = 5 }") for n in range(65)) + "]",
    "at most 500": "feeders = [%s]" % (FEEDER % (1, "{ length_km = 5 }," * 501)),
    "20,000 sections": "feeders = [%s]" % (FEEDER % (1, '{ length_km = 200, type = "cable" },' * 500)),
    "equal to 600": NETWORK + "duration_s = 1e9",
    "over 2 GB": NETWORK + "duration_s = 600\ninstruments = { rate_hz = 1e6 }",
    "100,000,000 steps": NETWORK + "duration_s = 60\nstep_s = 1e-7",
}


@pytest.mark.parametrize("cause", SCENARIOS)
def test_simulations(tmp_path, cause):
    (tmp_path / "n.toml").write_text(SCENARIOS[cause])
    with refused(cause):
        simulate(tmp_path / "n.toml")
