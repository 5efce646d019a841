import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from earthfault import simulation as s
from earthfault.core.errors import NetworkError

GOOD = """
version = 1
[[feeders]]
name = "Süd"
lines = [{ length_km = 5 }]
[[events]]
kind = "earth_fault"
on = "Süd"
phase = "b"
"""
BAD = """
voltage_kv = -10
colour = "red"
[earthing]
kind = "petersen"
[[feeders]]
name = "F1"
lines = [{ length_km = 0 }, { length_km = 2, type = "wire", after = "F9" }]
[[feeders]]
name = "F1"
lines = [{ name = "x", length_km = "long", load = { power_factor = 2 } }]
[[events]]
kind = "earth_fault"
on = "nowhere"
ohms = nan
arc = { kind = "emanuel", row = 9 }
[[events]]
kind = "meteor"
[instruments]
reversed_cts = ["F7"]
errors = { "F1.Ix" = { gain = 2 } }
"""


def test_every_problem_is_given_at_once_with_its_field(tmp_path):
    (tmp_path / "bad.toml").write_text(BAD)
    with pytest.raises(NetworkError, match=r"bad\.toml: 16 problems") as caught:
        s.load_scenario(tmp_path / "bad.toml")
    assert {line.split(":")[0].strip() for line in str(caught.value).splitlines()[1:]} == {
        *("voltage_kv", "colour", "earthing.kind", "feeders[2].name", "feeders[1].lines[1].length_km"),
        *("feeders[1].lines[2].type", "feeders[1].lines[2].after", "feeders[2].lines[1].length_km"),
        *("feeders[2].lines[1].load.mw", "feeders[2].lines[1].load.power_factor"),
        *("events[1].on", "events[1].ohms", "events[1].arc.row", "events[2]"),
        *("instruments.reversed_cts[1]", "instruments.errors.F1.Ix"),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "feeders: Field required"),
        ("feeders = 3\nevents = 4\ninstruments = 5\nline_types = [[1]]", "4 problems"),
        ("feeders = [1, {name = [], lines = {a = 1}}]\nevents = [{on = {}}]", r"feeders\[2\].lines"),
        ("[[feeders", "not valid TOML"),
        ("version = 2", "Upgrade"),
        ("#" * 5_000_001, "too large"),
    ],
    ids=range(6),
)
def test_a_bad_file_gets_a_message(tmp_path, text, message):
    (tmp_path / "x.toml").write_text(text)
    with pytest.raises(NetworkError, match=message):
        s.load_network(tmp_path / "x.toml")


def test_a_missing_file_lists_the_presets():
    with pytest.raises(NetworkError, match="hybrid, hybrid-test-site, stitching"):
        s.load_network("stiching")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "x.toml").write_bytes(GOOD.replace("\n", "\r\n").encode(encoding))
    truth = s.run(s.load_scenario(tmp_path / "x.toml")).truth
    assert (truth.feeder, truth.phase) == ("Süd 3I0", "B")


def test_descriptions_made_in_python_raise_the_same_error(lumped):
    with pytest.raises(NetworkError, match=r"(?s)2 problems.*position.*ohms|(?:ohms.*position)"):
        s.EarthFault(ohms=-1, position=2)
    with pytest.raises(NetworkError, match="no coil"):
        s.simulate(lumped, s.CoilTuning(detuning=0.1))


def test_work_past_the_limits_is_refused(lumped):
    with pytest.raises(NetworkError, match="2 GB"):
        s.simulate(lumped, instruments=s.Instruments(rate_hz=1e6), duration_s=600)
    with pytest.raises(NetworkError, match="sections"):
        s.simulate(s.Network(feeders=[{"name": "F", "lines": [{"type": "cable", "length_km": 200}] * 500}]))
    with pytest.raises(NetworkError, match="too many"):
        lines = [{"length_km": 0.1, "generator": {"kind": "pv", "mw": 0.01}}] * 100
        s.simulate(s.Network(feeders=[{"name": "F", "lines": lines}]), s.SupplyLoss())
    with pytest.raises(NetworkError, match="cannot carry"):
        line = {"length_km": 100, "generator": {"kind": "wind", "mw": 50}}
        s.simulate(s.Network(feeders=[{"name": "F", "lines": [line]}]))


def test_a_saved_scenario_gives_the_same_record(tmp_path):
    for index in range(25):
        drawn = s.draw_record(3, index)
        s.save_scenario(drawn.scenario, tmp_path / "x.toml")
        assert np.array_equal(s.simulate(tmp_path / "x.toml").analog, drawn.recording.analog)


def test_the_presets_have_the_papers_figures():
    stitching, hybrid = s.load_network("stitching"), s.load_network("hybrid")
    assert (stitching.capacitive_amps, hybrid.capacitive_amps) == approx((27, 26), abs=0.3)
    middles = {name: span.end_km - span.line.length_km / 2 for name, span in hybrid.spans().items()}
    stated = {
        "l1": 1.5,
        "l2": 4,
        "l4": 11.5,
        "l7": 16.5,
        "l8": 17,
        "l9": 2,
        "l11": 14.5,
        "l15": 5.5,
        "l17": 13,
    }
    assert {name: middles[name] for name in stated} == stated and middles["l21"] == 21


def test_a_sweep_takes_every_combination(lumped):
    base = s.Scenario(network=lumped, events=[s.EarthFault(on="F1")], duration_s=0.12)
    sweep = s.Sweep(
        base, {"earthing.kind": ["isolated", "coil"], "ohms": np.array([10, 20]), "rate_hz": [1000]}
    )
    made = [(one.truth.earthing, one.truth.ohms, one.truth.rate) for one in sweep]
    assert made == [(kind, ohms, 1000) for kind in ("isolated", "coil") for ohms in (10, 20)]
    with pytest.raises(NetworkError, match=r"(?s)ohms.*-1.*F9"):
        s.Sweep(base, {"ohms": [1, -1], "events[1].on": ["F1", "F9"]})


def test_the_manuals_example_runs_and_every_field_is_listed(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "network-files.md").read_text(encoding="utf-8")
    (tmp_path / "x.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    assert [made.truth.earth_fault for made in s.Sweep.load(tmp_path / "x.toml")] == [True] * 6
    schema = s.Scenario.model_json_schema()
    fields = {name for part in (schema, *schema["$defs"].values()) for name in part["properties"]}
    assert {name for name in fields - {"network"} if f"`{name}`" not in page} == set()
