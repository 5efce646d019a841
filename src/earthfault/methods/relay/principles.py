"""Seven relay principles. Each scores every residual current from -1 (healthy) to 1 (faulty).

Scores are scaled by the largest feeder's, so that a small noisy channel cannot win. A principle that
does not apply to an event returns None.
"""

from collections.abc import Callable

import numpy as np

from earthfault.core.arrays import Floats
from earthfault.methods.relay.signals import Signals
from earthfault.transforms.phasors import carrier, cycle_phasors

Principle = Callable[[Signals, Floats], Floats | None]

_TINY = 1e-30
_HARMONICS = np.array([2, 3, 5, 7, 9])


def charge_voltage(signals: Signals, currents: Floats) -> Floats | None:
    """Over the first cycle a healthy feeder's charge is C u0, with C not negative."""
    if not signals.has_transient:
        return None
    first = _after(signals, 1.0)
    u0 = signals.window.u0_change[first]
    u0 = u0 - u0.mean()
    charge = np.cumsum(currents[:, first], axis=1) - currents[:, first] / 2
    charge -= charge.mean(axis=1, keepdims=True)
    capacitance = np.maximum(charge @ u0, 0) / (u0 @ u0 + _TINY)
    size = np.linalg.norm(charge, axis=1)
    departure = np.linalg.norm(charge - np.outer(capacitance, u0), axis=1)
    allowed = 0.35  # A delay of 1 ms makes a healthy feeder depart by this much.
    excess = departure - allowed * size
    return excess / np.where(excess > 0, 1 - allowed, allowed) / (size.max() + _TINY)


def active_energy(signals: Signals, currents: Floats) -> Floats:
    """The fault is the source of the zero-sequence energy, which flows out of its feeder into the bus."""
    after = slice(signals.window.onset, None)
    return _opposition(currents[:, after], signals.window.u0_change[after], full_scale=0.3)


def largest_transient(signals: Signals, currents: Floats) -> Floats | None:
    """The faulty feeder carries all the others' charging currents. Polarity plays no part."""
    feeders = len(signals.window.bus.feeders)
    if feeders < 3 or not signals.has_transient:
        return None
    energy = (currents[:, _after(signals, 0.5)] ** 2).sum(axis=1)
    return 2 * energy / (energy[:feeders].sum() + _TINY) - 1


def incremental_conductance(signals: Signals, currents: Floats) -> Floats | None:
    """The network's losses come back through the faulty feeder as a negative conductance."""
    u0 = signals.u0_phasors[1:]
    if not len(u0):
        return None
    window = signals.window
    admittance = cycle_phasors(currents[:, window.onset :], window.period)[:, 1:] @ u0.conj()
    return np.clip(-admittance.real / (0.3 * np.abs(admittance).max() + _TINY), -1, 1)


def transient_reactive_power(signals: Signals, currents: Floats) -> Floats | None:
    """In the first half cycle a healthy feeder's current follows du0/dt, and the faulty one's opposes it."""
    if not signals.has_transient:
        return None
    first = _after(signals, 0.5)
    return _opposition(currents[:, first], np.gradient(signals.window.u0_change)[first], full_scale=0.8)


def multi_frequency_admittance(signals: Signals, currents: Floats) -> Floats | None:
    """The running sum of I / -U0, with the harmonics' susceptances, points forward: -85° to +95°."""
    window = signals.window
    size, cycles = round(window.period), len(signals.u0_phasors)
    if not cycles:
        return None
    orders = np.append(1, _HARMONICS[window.period > 2.5 * _HARMONICS])
    waves = np.vstack([window.u0_change, currents])[:, window.onset : window.onset + cycles * size]
    spectra = waves.reshape(len(waves), cycles, size) @ (carrier(size, size)[:, None] ** orders)
    u0 = spectra[0]
    is_measurable = np.abs(u0) > np.where(orders == 1, 0.1, 0.02) * np.abs(u0).max()
    admittance = spectra[1:] * np.where(is_measurable, -1 / (u0 + _TINY), 0)
    total = (admittance[..., 0] + 1j * admittance[..., 1:].imag.sum(axis=2)).sum(axis=1)
    forward = (total * np.exp(-1j * np.radians(5))).real
    return np.clip(forward / (0.2 * np.abs(total).max() + _TINY), -1, 1)


def pulse_counting(signals: Signals, currents: Floats) -> Floats | None:
    """At each strike the faulty feeder's spike opposes the step in u0."""
    strikes = signals.strikes
    if not len(strikes):
        return None
    offsets = np.arange(-3 * strikes.reach, 3 * strikes.reach + 1)
    around = currents[:, np.clip(strikes.at[:, None] + offsets, 0, currents.shape[1] - 1)]
    is_spike = np.abs(offsets) <= 1.5 * strikes.reach
    spikes = around[..., is_spike].mean(axis=2) - around[..., ~is_spike].mean(axis=2)
    counts = -np.sign(spikes * strikes.steps) * (np.abs(spikes) > 0.3 * np.abs(spikes).max(axis=0))
    return counts.mean(axis=1)


PRINCIPLES: dict[str, tuple[Principle, float]] = {
    "charge_voltage": (charge_voltage, 1.0),
    "active_energy": (active_energy, 0.6),
    "largest_transient": (largest_transient, 0.3),
    "incremental_conductance": (incremental_conductance, 0.4),
    "transient_reactive_power": (transient_reactive_power, 0.5),
    "multi_frequency_admittance": (multi_frequency_admittance, 0.4),
    "pulse_counting": (pulse_counting, 0.8),
}
"""Each with its weight in the vote, as log odds at a full score."""


def _after(signals: Signals, cycles: float) -> slice:
    return slice(
        max(0, signals.first_strike - 1), signals.first_strike + round(cycles * signals.window.period)
    )


def _opposition(currents: Floats, reference: Floats, full_scale: float) -> Floats:
    scale = full_scale * np.linalg.norm(currents, axis=1).max() * np.linalg.norm(reference)
    return np.clip(-(currents @ reference) / (scale + _TINY), -1, 1)
