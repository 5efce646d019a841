"""Seven relay principles. Each scores every residual current from -1 (healthy) to 1 (faulty).

Scores are scaled by the largest feeder's, so that a small noisy channel cannot win. A principle that
does not apply to an event returns None.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from earthfault.core.arrays import Complexes, Floats
from earthfault.methods.relay.signals import Signals
from earthfault.transforms.phasors import carrier, cycle_phasors
from earthfault.transforms.rows import centred, energy, slope

Principle = Callable[[Signals, Floats], Floats | None]

_TINY = 1e-30
_HARMONICS = np.array([2, 3, 5, 7, 9])
_FORWARD = np.exp(-1j * np.radians(5))


def charge_voltage(signals: Signals, currents: Floats) -> Floats | None:
    """Over the first cycle a healthy feeder's charge is C u0, with C not negative."""
    if not signals.has_transient:
        return None
    first = _after(signals, 1.0)
    u0, currents = centred(signals.window.u0_change[first]), currents[:, first]
    charge = centred(currents.cumsum(axis=1) - currents / 2)
    capacitance = np.maximum(charge @ u0, 0) / (u0 @ u0 + _TINY)
    size = np.sqrt(energy(charge))
    departure = np.sqrt(energy(charge - capacitance[:, None] * u0))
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
    energies = energy(currents[:, _after(signals, 0.5)])
    return energies * (2 / (energies[:feeders].sum() + _TINY)) - 1


def incremental_conductance(signals: Signals, currents: Floats) -> Floats | None:
    """The network's losses come back through the faulty feeder as a negative conductance."""
    u0 = signals.u0_phasors[1:]
    if not len(u0):
        return None
    window = signals.window
    admittance = cycle_phasors(currents[:, window.onset :], window.period)[:, 1:] @ u0.conj()
    return _scored(-admittance.real, 0.3 * np.abs(admittance).max())


def transient_reactive_power(signals: Signals, currents: Floats) -> Floats | None:
    """In the first half cycle a healthy feeder's current follows du0/dt, and the faulty one's opposes it."""
    if not signals.has_transient:
        return None
    first = _after(signals, 0.5)
    return _opposition(currents[:, first], slope(signals.window.u0_change)[first], full_scale=0.8)


def multi_frequency_admittance(signals: Signals, currents: Floats) -> Floats | None:
    """The running sum of I / -U0, with the harmonics' susceptances, points forward: -85° to +95°."""
    window = signals.window
    size, cycles = round(window.period), len(signals.u0_phasors)
    if not cycles:
        return None
    waves, least = _harmonic_waves(size, int(np.count_nonzero(window.period > 2.5 * _HARMONICS)))
    whole = slice(window.onset, window.onset + cycles * size)
    u0 = (window.u0_change[whole].reshape(cycles, size) @ waves).view(complex)
    spectra = (currents[:, whole].reshape(len(currents), cycles, size) @ waves).view(complex)
    levels = np.abs(u0)
    admittance = (spectra * ((levels > least * levels.max()) / (-_TINY - u0))).sum(axis=1)
    total = admittance[:, 0] + 1j * admittance[:, 1:].imag.sum(axis=1)
    return _scored((total * _FORWARD).real, 0.2 * np.abs(total).max())


@lru_cache(maxsize=16)
def _harmonic_waves(size: int, harmonics: int) -> tuple[Floats, Floats]:
    """A cycle of each order, as pairs of real columns; and the share of U0 from which that order counts."""
    orders = np.append(1, _HARMONICS[:harmonics])
    waves: Complexes = carrier(size, size)[:, None] ** orders
    return waves.view(np.float64), np.where(orders == 1, 0.1, 0.02)


def pulse_counting(signals: Signals, currents: Floats) -> Floats | None:
    """At each strike the faulty feeder's spike opposes the step in u0."""
    strikes = signals.strikes
    if not len(strikes):
        return None
    offsets = np.arange(-3 * strikes.reach, 3 * strikes.reach + 1)
    around = currents.take(strikes.at[:, None] + offsets, axis=1, mode="clip")
    is_spike = np.abs(offsets) <= 1.5 * strikes.reach
    width = np.count_nonzero(is_spike)
    spikes = around @ np.where(is_spike, 1 / width, -1 / (len(offsets) - width))
    size = np.abs(spikes)
    counts = -np.sign(spikes * strikes.steps) * (size > 0.3 * size.max(axis=0))
    return counts.sum(axis=1) / len(strikes)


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
    largest = np.sqrt(energy(currents).max() * (reference @ reference))
    return _scored(-(currents @ reference), full_scale * largest)


def _scored(values: Floats, full_scale: float) -> Floats:
    return np.minimum(np.maximum(values / (full_scale + _TINY), -1), 1)
