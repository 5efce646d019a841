"""Phasors, symmetrical components and the system frequency. Amplitudes are peak values."""

import numpy as np

from earthfault.core.arrays import Complexes, Floats

TURN = np.exp(2j * np.pi / 3)
PHASE_AXES = np.array([1, TURN, TURN**2])
"""The weights of phases A, B and C in the positive sequence."""


def carrier(samples: int, period: float) -> Complexes:
    """exp(-j w t), which brings a wave of `period` samples to rest."""
    return np.exp(-2j * np.pi / period * np.arange(samples))


def cycle_phasors(x: Floats, period: float) -> Complexes:
    """The fundamental of each whole cycle, all against the first sample's time.

    A least-squares fit with an offset, so it stays exact where a cycle is no whole number of samples.
    """
    size = round(period)
    cycles = x.shape[-1] // size
    angle = 2 * np.pi / period * np.arange(size)
    basis = np.stack([np.cos(angle), -np.sin(angle), np.ones(size)])
    fit = np.linalg.solve(basis @ basis.T, basis)[:2].T.astype(x.dtype)
    parts = x[..., : cycles * size].reshape(*x.shape[:-1], cycles, size) @ fit
    return (parts[..., 0] + 1j * parts[..., 1]) * carrier(cycles, period / size)


def moving_mean(x: Floats | Complexes, size: int) -> Floats | Complexes:
    """The mean of each run of `size` samples; shorter than `x` by `size - 1`."""
    total = np.cumsum(x, axis=-1, dtype=np.result_type(x, np.float64))
    means = total[..., size - 1 :].copy()
    means[..., 1:] -= total[..., :-size]
    return means / size


def sliding_phasors(x: Floats, period: float) -> Complexes:
    """The fundamental of the cycle that starts at each sample."""
    return 2 * np.asarray(moving_mean(x * carrier(x.shape[-1], period), round(period)), dtype=complex)


def sequences(phasors: Complexes) -> tuple[Complexes, Complexes, Complexes]:
    """Zero, positive and negative sequence of phasors shaped (..., 3, n)."""
    return phasors.mean(axis=-2), PHASE_AXES @ phasors / 3, PHASE_AXES.conj() @ phasors / 3


def tracked_period(phasors: Complexes, period: float) -> float:
    """Correct `period` by how fast the successive `cycle_phasors` taken with it turn.

    The median passes over the jumps in angle that faults and switching make.
    """
    turns = phasors[1:] * phasors[:-1].conj()
    size = np.abs(turns)
    if not size.any():
        return period
    is_live = size > 0.25 * size.max()
    # Motors that run down after a loss of supply hold up a falling voltage at a falling frequency.
    is_steady = is_live & (np.abs(np.diff(np.abs(phasors))) < 0.01 * np.abs(phasors[1:]))
    drift = median(np.angle(turns[is_steady if is_steady.any() else is_live])) / (2 * np.pi * round(period))
    return 1 / (1 / period + drift)


def median(x: Floats) -> float:
    """As `numpy.median` of a vector, at a tenth of its overhead on short ones."""
    ordered = np.sort(x)
    return float(ordered[len(x) // 2] + ordered[(len(x) - 1) // 2]) / 2


def white_noise(x: Floats) -> float:
    """The RMS of the noise on one signal, from a difference of high enough order to drop the wave."""
    return median(np.abs(np.diff(x, 4))) / (0.6745 * np.sqrt(70)) if len(x) > 4 else 0.0


def extend_wave(x: Floats, known: int, period: float, harmonics: int = 7) -> Floats:
    """The steady wave (offset and harmonics) of the first `known` samples, carried through all of `x`."""
    orders = min(harmonics, int(period / 2 - 1))
    turning = np.cumprod(np.broadcast_to(carrier(x.shape[-1], period), (orders, x.shape[-1])), axis=0)
    basis = np.vstack([np.ones(x.shape[-1]), turning.real, turning.imag])
    head = basis[:, :known]
    # The small ridge keeps the fit bounded where slightly less than a cycle is known.
    weights = np.linalg.solve(head @ head.T + 1e-6 * known * np.eye(len(head)), head)
    return (x[..., :known] @ weights.T) @ basis
