import numpy as np
import pytest
from scipy.optimize import nnls

from earthfault.transforms.band import Band
from earthfault.transforms.fitting import nonnegative_fit
from earthfault.transforms.phasors import cycle_phasors, extend_wave, sequences, tracked_period


def wave(samples, period, phasor, order=1):
    return (phasor * np.exp(2j * np.pi * order * np.arange(samples) / period)).real


@pytest.mark.parametrize("period", [16, 16.667, 81.92, 256])
def test_phasors_are_exact_for_any_period(period):
    assert np.allclose(cycle_phasors(wave(3000, period, 3 - 4j) + 7, period), 3 - 4j)


def test_sequences_of_one_phase_alone_are_equal_thirds():
    assert np.allclose(sequences(np.array([[3], [0], [0]], dtype=complex)), 1)


@pytest.mark.parametrize("hz", [49.2, 49.9, 50.3])
def test_frequency_is_tracked_through_a_jump_in_angle(hz):
    signal = np.append(wave(1000, 6400 / hz, 1), wave(3000, 6400 / hz, 1j)[1000:])
    assert 6400 / tracked_period(cycle_phasors(signal, 128), 128) == pytest.approx(hz, abs=0.05)


def test_a_wave_is_extended_with_its_harmonics():
    signal = 2 + wave(900, 33.3, 1j) + wave(900, 33.3, 0.1, order=5)
    assert np.allclose(extend_wave(np.append(signal[:60], np.zeros(840)), 60, 33.3), signal, atol=1e-4)


def test_the_band_differentiates_and_integrates_at_unit_gain():
    band = Band.for_signal(2000, 100)
    slope, itself, integral = band.signal(band.spectrum(wave(2000, 100, 1)) * band.calculus)[:, 200:400]
    assert np.allclose(slope, -integral, atol=0.01)
    assert np.allclose(np.hypot(slope, itself), 1 / 1.09, atol=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_nonnegative_fit_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    basis, targets = rng.normal(size=(3, 12)), rng.normal(size=(5, 12))
    coefficients, explained = nonnegative_fit(basis @ basis.T, targets @ basis.T)
    for target, ours, energy in zip(targets, coefficients, explained, strict=True):
        theirs, distance = nnls(basis.T, target)
        assert np.allclose(ours, theirs, atol=1e-6)
        assert target @ target - energy == pytest.approx(distance**2)
