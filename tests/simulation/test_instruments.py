import numpy as np
import pytest
from pytest import approx

from earthfault import simulation as s

FAULT = s.EarthFault(on="F1", ohms=200, at_s=0.105)


@pytest.fixture
def record(lumped):
    return lambda events=FAULT, **fields: s.simulate(lumped, events, s.Instruments(**fields))


@pytest.mark.parametrize("order", [2, 4, 6])
def test_the_filter_is_a_butterworth(lumped, phasor, order):
    network = lumped.replace(source=lumped.source.replace(harmonics=[{"order": 11, "percent": 10}]))
    recording = s.simulate(
        network, instruments=s.Instruments(rate_hz=1600, filter_order=order, filter_cutoff=0.25)
    )
    passed = abs(phasor(recording, "Ua", 550, from_s=0)) / 577.35
    assert passed == approx((1 + (550 / 400) ** (2 * order)) ** -0.5, rel=0.01)


@pytest.mark.parametrize("rate_hz", [800, 4096, 9999.5, 200_000])
def test_any_rate(record, channel, rate_hz):
    recording = record([], rate_hz=rate_hz, filter_cutoff=10)
    assert recording.samples == round(0.3 * rate_hz)
    assert channel(recording, "Ua") == approx(8165 * np.sin(100 * np.pi * recording.time_s), abs=70)


def test_gain_angle_offset_and_delay(record, channel, phasor):
    errors = {"F2": {"gain": 1.1, "angle_deg": 3}, "F3.I0": {"delay_s": 1.25e-3}, "bus.Ub": {"offset": 40}}
    exact, flawed = record(), record(errors=errors)
    assert phasor(flawed, "F2 3I0") / phasor(exact, "F2 3I0") == approx(
        1.1 * np.exp(3j * np.pi / 180), rel=1e-4
    )
    assert channel(flawed, "F3 3I0")[8:] == approx(channel(exact, "F3 3I0")[:-8], abs=1e-6)
    assert channel(flawed, "Ub") - channel(exact, "Ub") == approx(40, abs=0.01)


def test_noise_as_a_floor_and_as_a_ratio(record):
    exact = record().analog
    assert (record(noise_v=5, noise_a=0.1).analog - exact).std(axis=1) == approx(
        [5] * 4 + [0.1] * 3, rel=0.06
    )
    during = np.sqrt(np.mean(exact[:, 672:] ** 2, axis=1))
    assert (record(snr_db=20).analog - exact).std(axis=1) == approx(during / 10, rel=0.06)


def test_quantising_and_clipping(record, channel):
    exact, coarse = channel(record(), "F1 3I0"), channel(record(bits=8, full_scale_residual_a=12.7), "F1 3I0")
    assert np.abs(exact).max() > 20
    assert coarse == approx(np.clip(exact, -12.7, 12.7).round(1))
    assert np.abs(channel(record(errors={"F1": {"clip": 0.5}}), "F1 3I0")).max() == approx(
        np.abs(exact).max() / 2
    )


def test_a_summed_residual_follows_load(record, channel):
    errors = {"F2.Ia": {"gain": 1.02}}
    summed = record([], currents="both", summed_residuals=True, errors=errors)
    assert channel(summed, "F2 3I0") == approx(channel(summed, "F2 Ia") * 0.02 / 1.02, abs=1e-6)
    assert np.abs(channel(record([], currents="both", errors=errors), "F2 3I0")).max() < 1e-6


@pytest.mark.parametrize("is_summed", [False, True])
@pytest.mark.parametrize("changes", [{"reversed_cts": ["F2"]}, {"errors": {"F2.I0": {"gain": -1}}}])
def test_a_reversed_ct_is_in_the_record_and_the_truth(lumped, record, channel, changes, is_summed):
    instruments = s.Instruments(summed_residuals=is_summed, **changes)
    made = s.run(s.Scenario(network=lumped, events=[FAULT], instruments=instruments))
    assert channel(made.recording, "F2 3I0") == approx(-channel(record(), "F2 3I0"), abs=1e-6)
    assert made.truth.row()["reversed_ct"] == "F2 3I0"


@pytest.mark.parametrize(("kind", "factor"), [("U0", 1), ("3U0", 3), ("open_delta", 3**0.5)])
def test_the_residual_voltages_scale(record, kind, factor):
    analog = record(residual_voltage=kind).analog
    assert analog[3] == approx(factor * analog[:3].mean(axis=0), abs=1e-6)


@pytest.mark.parametrize(("side", "residual_v"), [("secondary", 0), ("primary", 0.8 * 5773.5)])
def test_a_blown_fuse_changes_one_voltage_and_no_current(record, phasor, side, residual_v):
    recording = record([], blown_fuse={"phase": "B", "remaining": 0.2, "side": side})
    sizes = [abs(phasor(recording, name)) for name in ("Ua", "Ub", "3U0")]
    assert sizes == approx([5773.5, 1154.7, residual_v], abs=3)
    assert np.abs(recording.analog[4:]).max() < 1e-6


def test_secondary_values_and_counts(record):
    exact, secondary, counts = record(), record(values="secondary"), record(values="counts", bits=12)
    ratios = np.array([[channel.to_primary] for channel in secondary.channels])
    assert secondary.analog * ratios == approx(exact.analog) and ratios.min() > 1
    assert np.array_equal(counts.analog, counts.analog.round()) and 1000 < np.abs(counts.analog).max() < 2048


def test_line_sensors_are_uncalibrated_and_keep_an_offset_after_a_spike(record, channel):
    spike = s.EarthFault(on="F1", ohms=5, at_s=0.105, duration_s=1e-4)
    plain = record(spike, line_sensors={}, currents="both")
    saturated = record(spike, line_sensors={"slew_a_per_ms": 300}, currents="both")
    sizes = plain.analog[:3, :640].std(axis=1)
    assert sizes.max() > 1.05 * sizes.min() and plain.channels[0].unit == ""
    assert abs(channel(plain, "F1 Ia")[:128].mean()) < 0.05
    early, late = (abs((channel(saturated, "F1 Ia") - channel(plain, "F1 Ia"))[n]) for n in (800, 1440))
    assert early > 5 and late == approx(early * np.exp(-2 * np.pi * 0.1), rel=0.01)


def test_a_feeders_name_stays_text(lumped):
    network = lumped.replace(feeders=[lumped.feeders[0].replace(name="=K01,\nNorth")])
    assert (
        s.run(s.Scenario(network=network, events=[s.EarthFault(on="=K01,\nNorth")])).truth.feeder
        == "K01 North 3I0"
    )
