import numpy as np
import pytest
from pytest import approx

from earthfault import simulation as s

BOTH = s.Instruments(residual_voltage="U0", currents="both")


def run(network, *events, instruments=BOTH, duration_s=0.3):
    return s.run(s.Scenario(network=network, events=events, instruments=instruments, duration_s=duration_s))


@pytest.mark.parametrize(("phase", "angle"), [("A", 0), ("B", 90), ("C", 225)])
def test_the_angle_is_the_faulted_phases(lumped, phase, angle):
    network = lumped.replace(source=lumped.source.replace(angle_deg=40))
    truth = run(network, s.EarthFault(on="F1", phase=phase, at_s=0.05, angle_deg=angle)).truth
    assert 0.05 <= truth.onset_s < 0.07
    reached = 40 - 120 * "ABC".index(phase) + 18_000 * truth.onset_s
    assert (reached - angle + 180) % 360 == approx(180, abs=0.1)


def test_a_place_on_a_feeder_lies_on_its_longest_path(mixed):
    places = (("F3", 0.25), ("F3", 0.75), ("F3.3", 1), ("F1", 0))
    distances = [run(mixed, s.EarthFault(on=on, position=at)).truth.distance_km for on, at in places]
    assert distances == approx([1.5, 4.5, 5, 0], abs=1e-3)


@pytest.mark.parametrize(
    "events",
    [
        [s.EarthFault(on="F1", arc=s.EmanuelArc(positive_kv=(9, 10), negative_kv=(9, 10)))],
        [s.EarthFault(on="F1", restrike=s.Restrike(strike_pu=1.5))],
        [s.EarthFault(on="F1", at_s=0.31)],
        [s.EarthFault(on="F1", at_s=-0.1, duration_s=0.02)],
        [s.EarthFault(on="F1"), s.LineSwitching(on="F1", at_s=5)],
        [s.BrokenConductor(on="F1")],
        [s.PhaseFault(on="F1", earthed=True)],
    ],
)
def test_no_current_from_one_phase_to_earth_is_no_earth_fault(lumped, events):
    truth = run(lumped, *events).truth
    assert (truth.earth_fault, truth.feeder, truth.phase, truth.faults) == (False, "", "", ())


def test_a_gap_waits_for_its_voltage(lumped):
    gap = s.Restrike(strike_pu=0.5, spread=0)
    assert run(lumped, s.EarthFault(on="F1", restrike=gap)).truth.onset_s == approx(
        0.1 + 30 / 18_000, abs=5e-6
    )


def test_restrikes_are_separate_spikes(mixed, channel):
    made = run(
        mixed.replace(earthing={"kind": "coil"}), s.EarthFault(on="F2", ohms=10, restrike={}), duration_s=1
    )
    is_spike = np.abs(channel(made.recording, "F2 3I0")) > 30
    assert np.sum(np.diff(np.flatnonzero(is_spike)) > 64) >= 3
    assert is_spike.mean() < 0.05
    assert made.truth.nature == "restriking"


def test_a_record_that_starts_during_the_fault_has_no_onset(lumped, phasor):
    made = run(lumped, s.EarthFault(on="F2", ohms=10, at_s=-0.1))
    assert (made.truth.earth_fault, made.truth.onset_s) == (True, None)
    assert abs(phasor(made.recording, "U0", from_s=0)) > 5700


@pytest.mark.parametrize(
    ("changes", "label"),
    [
        ({}, "F2 3I0"),
        ({"currents": "phases"}, "F2"),
        ({"naming": "ansi"}, "FDR2_IN"),
        ({"feeders": ["F1"]}, "bus"),
    ],
)
def test_the_feeder_is_named_as_the_record_names_it(lumped, changes, label):
    truth = run(lumped, s.EarthFault(on="F2"), instruments=BOTH.replace(**changes)).truth
    assert (truth.feeder, truth.faults[0].place) == (label, "F2")


def test_two_faults_are_told_in_order(lumped):
    row = run(
        lumped, s.EarthFault(on="F1", phase="B", at_s=0.2), s.EarthFault(on="F3", at_s=0.105)
    ).truth.row()
    assert (row["feeder"], row["phase"], row["second_feeder"], row["second_phase"]) == (
        "F3 3I0",
        "A",
        "F1 3I0",
        "B",
    )


def test_a_breaker_opens_at_a_current_zero(mixed, channel):
    fast = BOTH.replace(rate_hz=25_600)
    recording = run(mixed, s.LineSwitching(on="F2", action="off", at_s=0.103), instruments=fast).recording
    for phase in "abc":
        amps = channel(recording, f"F2 I{phase}")
        assert np.abs(amps[recording.time_s > 0.125]).max() < 1e-3
        # A chopped current would fall by far more than a sine does in one sample.
        assert np.abs(np.diff(amps)).max() < 0.06 * np.abs(amps).max()


def test_a_trip_clears_the_fault_and_stops_the_generator(mixed, phasor):
    made = run(mixed.replace(earthing={"kind": "high_resistance"}), s.EarthFault(on="F3", trip_after_s=0.05))
    assert 0.15 < made.truth.end_s < 0.28
    assert abs(phasor(made.recording, "F3 Ib")) < 1e-3
    assert abs(phasor(made.recording, "Ua")) == approx(5773, rel=0.03)


def test_build_up_and_dropouts_shape_the_current(lumped, phasor):
    fault = s.EarthFault(on="F1", ohms=1e4, build_up={"start_ratio": 10}, dropouts=[(0.4, 0.1)])
    recording = run(lumped.replace(earthing={"kind": "low_resistance"}), fault, duration_s=0.7).recording
    early, built, dropped, back = (
        abs(phasor(recording, "F1 3I0", from_s=t)) for t in (0.1, 0.44, 0.54, 0.64)
    )
    assert built == approx(0.577, rel=0.02) and back == approx(built, rel=0.01)
    assert early < 0.2 * built and dropped < 1e-3


def test_a_broken_conductor_drops_its_load(lumped, phasor):
    recording = run(lumped, s.BrokenConductor(on="F1", position=0, phase="C")).recording
    assert abs(phasor(recording, "F1 Ic")) < 1e-3 < 20 < abs(phasor(recording, "F1 Ia"))


def test_a_motor_starts_hard_and_settles(lumped, phasor):
    network = lumped.replace(feeders=[{"name": "M", "lines": [{"length_km": 0.01}]}])
    recording = run(network, s.MotorStart(on="M", mw=1, run_up_s=0.8), duration_s=1).recording
    assert abs(phasor(recording, "M Ia", from_s=0.2)) == approx(6 * 57.7, rel=0.05)
    assert abs(phasor(recording, "M Ia")) == approx(57.7, rel=0.05)


def test_ferroresonance_lasts_at_half_the_frequency(phasor):
    network = s.Network(feeders=[{"name": "F", "lines": [{"length_km": 80}]}])
    recording = run(network, s.Ferroresonance(), duration_s=2).recording
    strongest = max((abs(phasor(recording, "U0", hz, length_s=0.2)), hz) for hz in np.arange(10, 60, 0.5))
    assert strongest[0] > 1500 and 22 < strongest[1] < 25.5


def test_the_seed_decides_the_arc(lumped):
    fault = s.EarthFault(on="F1", arc=s.EmanuelArc())
    first, again, other = (s.simulate(lumped, fault, seed=seed).analog for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
