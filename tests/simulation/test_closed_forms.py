import numpy as np
import pytest
from pytest import approx

from earthfault import simulation as s

OMEGA, PHASE_V = 100 * np.pi, 1e4 / np.sqrt(3)
FARADS = 18e-6
"""Of the lumped network's three phases together."""
B = OMEGA * FARADS
FAST = s.Instruments(rate_hz=25_600, filter_cutoff=2, residual_voltage="U0")
SLOW = s.Instruments(residual_voltage="U0", currents="both")
NEUTRALS = [
    ({"kind": "isolated"}, 0),
    ({"kind": "coil", "detuning": 0.1, "damping": 0.2}, B * (0.2 - 1.1j)),
    ({"kind": "high_resistance"}, B),
    ({"kind": "low_resistance", "ohms": 20}, 1 / 20),
]


@pytest.mark.parametrize("ohms", [10, 1000, 100_000])
@pytest.mark.parametrize(("earthing", "neutral"), NEUTRALS)
def test_settled_fault(lumped, phasor, earthing, neutral, ohms):
    fault = s.EarthFault(on="F1", phase="B", ohms=ohms, at_s=0.02)
    recording = s.simulate(lumped.replace(earthing=earthing), fault, SLOW, duration_s=6)
    own = B * (0.01 + 1j)
    # The filter's lag is the same in every channel.
    emf, u0 = phasor(recording, "Ub", from_s=0, length_s=0.02), phasor(recording, "U0")
    assert u0 == approx(-emf / (1 + ohms * (own + neutral)), rel=3e-3)
    assert phasor(recording, "F3 3I0") == approx(u0 * own / 2, rel=3e-3)
    assert phasor(recording, "F1 3I0") == approx(-u0 * (own * 5 / 6 + neutral), rel=3e-3)


def test_an_isolated_network_charges_through_the_fault(lumped, channel):
    ohms, at_s = 300, 0.025
    recording = s.simulate(lumped, s.EarthFault(on="F2", ohms=ohms, at_s=at_s), FAST, duration_s=0.08)
    time_s, leak = recording.time_s, 1 + ohms * 0.01 * B
    settled = -np.sqrt(2) * PHASE_V * np.exp(1j * OMEGA * time_s) / (leak + 1j * ohms * B)
    start = settled[round(at_s * FAST.rate_hz)].imag
    expected = (settled.imag - start * np.exp(-(time_s - at_s) * leak / (ohms * FARADS))) * (time_s >= at_s)
    assert np.abs(channel(recording, "U0") - expected).max() < 3e-3 * np.abs(expected).max()


def test_ring_down_has_the_coils_frequency_and_damping(lumped, channel):
    network = lumped.replace(earthing={"kind": "coil", "detuning": 0.21, "damping": 0.03})
    fault = s.EarthFault(on="F1", ohms=20, at_s=0.02, angle_deg=90, duration_s=0.03)
    made = s.run(s.Scenario(network=network, events=[fault], instruments=SLOW, duration_s=0.5))
    assert 0.055 <= made.truth.end_s < 0.076
    u0, lag = channel(made.recording, "U0")[640:], 20
    first, second = np.linalg.lstsq(np.column_stack([u0[lag:-lag], u0[: -2 * lag]]), u0[2 * lag :])[0]
    pole = np.log(np.roots([1, -first, -second])[0]) * SLOW.rate_hz / lag
    assert abs(pole.imag) == approx(OMEGA * 1.1, rel=2e-3)
    # Leakage and two thirds of the losses lie across the coil, and one third in its winding.
    assert -pole.real == approx(OMEGA * (0.01 + 0.02 + 0.01 / 1.21) / 2, rel=0.01)


def test_a_long_line_matches_the_telegraph_equations(phasor):
    network = s.Network(feeders=[{"name": "F", "lines": [{"type": "cable", "length_km": 20}]}])
    network = network.replace(
        earthing={"kind": "low_resistance"}, source={"harmonics": [{"order": 9, "percent": 5}]}
    )
    recording, kind = s.simulate(network, instruments=FAST), network.spans()["F.1"].type
    omega = 9 * OMEGA
    series = 1 / (kind.r0_ohm_per_km + 1j * omega * kind.l0_mh_per_km * 1e-3)
    series += kind.damping_us * 1e-3 / kind.l1_mh_per_km
    shunt = kind.c0_uf_per_km * 1e-6 * (1j * omega + kind.leakage * OMEGA)
    expected = 3 * np.sqrt(shunt * series) * np.tanh(20 * np.sqrt(shunt / series))
    assert phasor(recording, "F 3I0", 450) / phasor(recording, "U0", 450) == approx(expected, rel=2e-3)


def test_unbalance_gives_the_standing_u0_and_tuning_moves_it(lumped, phasor):
    feeders = [
        f.replace(lines=[f.lines[0].replace(unbalance=(0.006, -0.003, -0.003))]) for f in lumped.feeders
    ]
    network = lumped.replace(feeders=feeders, earthing={"kind": "coil", "detuning": 0.2, "damping": 0.05})
    recording = s.simulate(network, s.CoilTuning(detuning=0.05), SLOW, duration_s=1.5)
    for from_s, detuning in ((0, 0.2), (None, 0.05)):
        expected = 0.003 * PHASE_V / abs(0.06 - 1j * detuning)
        assert abs(phasor(recording, "U0", from_s=from_s)) == approx(expected, rel=0.04)


@pytest.mark.parametrize("hz", [50, 60])
@pytest.mark.parametrize(("earthing", "_"), NEUTRALS)
def test_stepping_holds_the_steady_state(mixed, earthing, _, hz):
    network = mixed.replace(earthing=earthing, frequency_hz=hz)
    nothing = s.Surge(on="F1", peak_a=0, at_s=0.001)
    phasors, stepped = (s.simulate(network, events, SLOW).analog for events in ([], [nothing]))
    assert (np.abs(stepped - phasors).max(axis=1) < 3e-3 * np.abs(phasors).max(axis=1)).all()


def test_residual_currents_sum_to_the_neutrals(mixed, channel):
    network = mixed.replace(earthing={"kind": "high_resistance", "ohms": 500}, bus_capacitance_uf=0)
    network = network.replace(source={"short_circuit_mva": 1e5})
    events = [s.EarthFault(on="F3", ohms=50, arc=s.DynamicArc()), s.LineSwitching(on="F2", at_s=0.2)]
    recording = s.simulate(network, events, SLOW.replace(neutral_current=True))
    neutral = channel(recording, "Neutral coil 3I0")
    assert np.abs(neutral).max() > 10
    assert sum(channel(recording, f"F{n} 3I0") for n in (1, 2, 3)) == approx(-neutral, abs=1e-6)
    assert neutral == approx(channel(recording, "U0") / 500, abs=0.02)


def test_loads_and_generators_have_their_power(lumped, phasor):
    line = lumped.feeders[1].lines[0]
    generators = [
        {"name": kind, "lines": [line.replace(load=None, generator={"kind": kind, "mw": 2})]}
        for kind in ("wind", "pv")
    ]
    recording = s.simulate(lumped.replace(feeders=[lumped.feeders[0], *generators]), instruments=SLOW)
    for name, mw in (("F1", 0.5), ("wind", -2), ("pv", -2)):
        watts = 3 * phasor(recording, "Ua") * phasor(recording, f"{name} Ia").conjugate()
        assert watts.real == approx(mw * 1e6, rel=3e-3)


def test_a_phase_fault_draws_the_short_circuit_current(lumped, phasor):
    network = lumped.replace(source={"short_circuit_mva": 100, "x_over_r": 3})
    recording = s.simulate(network, s.PhaseFault(on="F1", phases="BC", ohms=0.01, position=0), SLOW)
    assert abs(phasor(recording, "F1 Ib")) == approx(1e4 / 2, rel=0.01)
    assert abs(phasor(recording, "U0")) < 1


def test_the_emanuel_arc_conducts_only_beyond_its_sources(lumped, channel):
    arc = s.EmanuelArc(ohms=(300, 300), positive_kv=(4, 4), negative_kv=(3, 3))
    network = lumped.replace(earthing={"kind": "low_resistance", "ohms": 0.1})
    recording = s.simulate(network, s.EarthFault(on="F1", ohms=200, arc=arc, at_s=0), FAST, duration_s=0.06)
    volts = channel(recording, "Ua")
    expected = (np.maximum(volts - 4000, 0) + np.minimum(volts + 3000, 0)) / 500
    assert channel(recording, "F1 3I0") == approx(expected, abs=0.03)


def test_inrush_reaches_the_textbook_peak(lumped, channel):
    # The voltage from A to B rises through zero with A at -30 degrees. The other limbs start without offset.
    event = s.Inrush(on="F1", angle_deg=330, residual_flux_pu=(0.6, 0.5, 0.5), saturated_pu=1)
    recording = s.simulate(lumped, event, FAST.replace(currents="both"), duration_s=0.14)
    extra = channel(recording, "F1 Ia") - np.tile(channel(recording, "F1 Ia")[:512], 7)
    winding_peak_a = np.sqrt(2) * 1e6 / 3e4
    assert extra.max() == approx(winding_peak_a * (2 + 0.6 - 1.2), rel=0.04)


@pytest.mark.parametrize(("shape", "coulombs_per_amp"), [("8/20", 17e-6), ("5/320", 452e-6)])
def test_a_surge_leaves_its_charge(lumped, channel, shape, coulombs_per_amp):
    recording = s.simulate(lumped, s.Surge(on="F2", shape=shape, peak_a=50), SLOW, duration_s=0.106)
    assert channel(recording, "U0")[-1] == approx(50 * coulombs_per_amp / FARADS, rel=0.03)


def test_a_fixed_step_gives_the_same_record(mixed):
    fault = s.EarthFault(on="F1", ohms=5, at_s=0.0125)
    growing, fixed = (
        s.simulate(mixed, fault, duration_s=0.1, step_s=step).analog for step in (None, 1 / 819_200)
    )
    assert (np.linalg.norm(growing - fixed, axis=1) < 2e-3 * np.linalg.norm(fixed, axis=1)).all()
