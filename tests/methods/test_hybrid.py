import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import earthfault
from earthfault import simulation as sim
from earthfault.core.errors import EarthfaultError
from earthfault.methods.hybrid.images import Imaging, cut_currents
from earthfault.methods.hybrid.method import HybridCnn
from earthfault.methods.model import SHIPPED, ModelError
from earthfault.training.sources import found_windows

RECORDER = sim.Instruments(rate_hz=6400, noise_v=2, noise_a=0.002)
ARC = sim.EarthFault(on="F2", phase="B", ohms=2000, arc=sim.EmanuelArc(), at_s=0.06)


def record(event=ARC, duration_s=0.25, **instruments):
    return sim.simulate("stitching", event, RECORDER.replace(**instruments), duration_s=duration_s, seed=1)


def diagnose(recording, method="hybrid-cnn"):
    return earthfault.diagnose(recording, method=method)


class Scripted(HybridCnn):
    def __init__(self, *probabilities):
        self.answers = np.array(probabilities)

    def probabilities(self, currents, loudness=1.0):
        return self.answers


@pytest.mark.parametrize("rate_hz", [3200, 4000, 12800, 20000])
@pytest.mark.parametrize("feeder", ["F1", "F3"])
def test_an_arc_is_found_on_its_feeder_at_any_rate(feeder, rate_hz):
    result = diagnose(record(ARC.replace(on=feeder), rate_hz=rate_hz))
    assert (result.verdict, result.feeder, result.phase) == ("earth_fault", f"{feeder} 3I0", "B")
    (evidence,) = result.events[result.main_event].evidence
    assert (evidence.name, evidence.best.feeder) == ("hybrid-cnn", f"{feeder} 3I0")


@pytest.mark.parametrize(
    "event",
    [
        sim.CapacitorSwitching(at_s=0.06, scatter_s=(0.001, 0.002)),
        sim.LineSwitching(on="F3", at_s=0.06, scatter_s=(0.001, 0.002)),
    ],
)
def test_switching_is_a_disturbance(event):
    assert diagnose(record(event)).verdict == "disturbance"


def test_a_bus_fault_names_no_feeder():
    result = diagnose(record(ARC.replace(on="bus")))
    assert (result.verdict, result.location, result.feeder) == ("earth_fault", "unknown", None)


def test_the_relay_principles_withhold_an_answer_and_never_give_one():
    fault, switching = record(), record(sim.LineSwitching(on="F3", at_s=0.06, scatter_s=(0.001, 0.002)))
    assert diagnose(fault, Scripted(0.1, 0.9, 0.1, 0.1)).feeder == "F2 3I0"
    assert diagnose(fault, Scripted(0.1, 0.2, 0.1, 0.1)).verdict == "undetermined"
    assert diagnose(switching, Scripted(0.1, 0.9, 0.1, 0.1)).verdict == "undetermined"
    other = diagnose(fault, Scripted(0.9, 0.1, 0.1, 0.1))
    assert (other.verdict, other.feeder, other.resistance_ohm) == ("earth_fault", None, None)


@pytest.mark.parametrize(
    ("changes", "lack"),
    [
        ({"feeders": ()}, "a residual current"),
        ({"duration_s": 0.11}, "three cycles"),
        ({"event": ARC.replace(at_s=-0.2, ohms=100)}, "the onset"),
    ],
)
def test_a_record_without_what_it_needs_is_undetermined(changes, lack):
    result = diagnose(record(**changes))
    assert result.verdict == "undetermined"
    assert lack in result.reason


def test_the_cut_is_one_cycle_before_and_four_after():
    window = found_windows(record(rate_hz=12800))[0]
    whole = cut_currents(window)
    expected = window.residual_changes[:, window.onset - 256 : window.onset + 1024]
    np.testing.assert_allclose(whole, expected, atol=0.02 * np.abs(expected).max())
    short = cut_currents(replace(window, stop=window.event.onset + 3 * 256))
    np.testing.assert_allclose(short[:, :1000], whole[:, :1000], atol=0.02 * np.abs(expected).max())
    np.testing.assert_array_equal(short[:, -200:], short[:, -456:-256])


def test_images_ignore_units_but_not_a_feeders_share():
    wave = cut_currents(found_windows(record())[0])[1]
    alone = Imaging().draw([wave, 2.0**-40 * wave, 0 * wave])
    for image in alone.values():
        np.testing.assert_array_equal(image[0], image[1])
        assert image[0].max() == 255
        assert not image[2].any()
    assert Imaging().draw([wave, wave / 9], None)["spectrum"].max(axis=(1, 2)).tolist() == [255, 85]
    with pytest.raises(EarthfaultError, match="1280 samples"):
        Imaging().draw(wave[:640])


@pytest.mark.parametrize("change", [{"size": 32}, {"lag": 0}, {"gain_deg": "wide"}, {"colour": 1}])
def test_a_card_that_does_not_fit_is_refused(tmp_path, change):
    card = json.loads((SHIPPED / "hybrid-cnn.json").read_text())
    card["preprocessing"] |= change
    (tmp_path / "model.json").write_text(json.dumps(card))
    shutil.copy(SHIPPED / "hybrid-cnn.onnx", tmp_path / "model.onnx")
    with pytest.raises(ModelError, match="damaged"):
        earthfault.diagnose(record(), model=tmp_path)


def test_the_command_loads_nothing_heavy(tmp_path):
    earthfault.write_comtrade(record(), tmp_path / "arc.cfg")
    arguments = ["-X", "importtime", "-m", "earthfault", "diagnose", "--json", "--method", "hybrid-cnn"]
    done = subprocess.run([sys.executable, *arguments, tmp_path / "arc.cfg"], capture_output=True, text=True)
    assert json.loads(done.stdout)["feeder"] == "F2 3I0"
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in loaded
    assert not loaded & {"torch", "numba", "scipy", "matplotlib"}
    assert (SHIPPED / "hybrid-cnn.onnx").stat().st_size < 10e6
