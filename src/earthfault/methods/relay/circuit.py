"""Fit each feeder's current to the two circuits that it can be.

    healthy:  i = C du0/dt + G u0, with G small
    faulty:   i = -(C' du0/dt + G' u0 + (1/L) ∫u0 dt), with C' at least the other feeders' C together

Each is tried with the CT either way round and with a range of delays. Costs are in units of log odds.
"""

from dataclasses import dataclass

import numpy as np

from earthfault.core.arrays import Floats
from earthfault.methods.relay.signals import Signals
from earthfault.transforms.fitting import nonnegative_fit

_DELAYS = np.radians([0, -3, 3, -6, 6, -10, 10, -14, 14, -19, 18, -24, 22, 26])
_DELAY_COSTS = np.where(np.abs(_DELAYS) < np.radians(4), 0.0, np.where(_DELAYS > 0, 1.2, 2.2))
_HEALTHY_TERMS = np.array([[1, -0.02, 0], [1, 0.08, 0]])
_SPANS_CYCLES = (1.25, 3.5, 16)
"""The first cycle holds the contrast, and the later ones beat the noise."""
_MISMATCH, _STEADY_MISMATCH, _CLIPPED_MISMATCH = 0.04, 0.02, 0.2
_CROSSTALK = 0.01
_WEIGHT = 3.0
_SUM_TOLERANCE = 0.75
_BROKEN_SUM_COST = 4.0
"""CT ratios may be unset or wrong, so a breach of the sum rule is unlikely but possible."""


@dataclass(frozen=True, eq=False)
class CircuitFit:
    """Arrays are shaped (2, feeders): as recorded, and with the CT reversed."""

    healthy: Floats
    faulty: Floats
    passive: Floats
    """The cost as a feeder with a coil or resistor of its own to earth."""
    neutral: Floats
    """The cost, either way round, as the star point's current, with no capacitance. Shaped (feeders,)."""
    capacitance: Floats
    """ωC as a healthy feeder, in amperes per unit of u0."""
    backfeed: Floats
    """ωC' as the faulty feeder."""


def fit_circuits(signals: Signals) -> CircuitFit:
    feeders = signals.window.bus.feeders
    count = len(feeders)
    band = signals.band
    terms = band.signal(np.exp(-band.s * _DELAYS[:, None, None]) * signals.u0_spectra)
    currents = np.vstack([signals.currents, -signals.currents])
    spans = [signals.span(cycles, signals.first_strike) for cycles in _SPANS_CYCLES[:-1]]
    spans.append(signals.span(_SPANS_CYCLES[-1]))
    # Axes from here on: span, delay, current, term.
    gram = np.array([terms[..., span] @ terms[..., span].swapaxes(1, 2) for span in spans])
    cross = np.array([currents[:, span] @ terms[..., span].swapaxes(1, 2) for span in spans])
    energy = np.array([(currents[:, span] ** 2).sum(axis=1) for span in spans])[:, None]

    shares, as_healthy = nonnegative_fit(_HEALTHY_TERMS @ gram @ _HEALTHY_TERMS.T, cross @ _HEALTHY_TERMS.T)
    network, as_faulty = nonnegative_fit(gram, -cross)
    best = np.maximum(as_healthy, as_faulty).reshape(len(spans), -1, count).max(axis=1)
    best = np.tile(best, 2)[:, None]
    usual = _MISMATCH if signals.has_transient else _STEADY_MISMATCH
    mismatch = np.tile([_CLIPPED_MISMATCH if feeder.is_clipped else usual for feeder in feeders], 2)
    slack = (
        mismatch**2 * energy
        + 0.15 * (energy - best)
        + _CROSSTALK**2 * energy.max(axis=2, keepdims=True)
        + 1e-30
    )

    def costs(explained: Floats) -> Floats:
        return (
            _WEIGHT * np.log1p(np.maximum(best - explained, 0) / slack).mean(axis=0) + _DELAY_COSTS[:, None]
        )

    healthy, free = costs(as_healthy), costs(as_faulty)
    every = np.arange(2 * count)
    capacitance = shares[1].sum(axis=2)[healthy.argmin(axis=0), every].reshape(2, count)
    either_way = capacitance.max(axis=0)
    others = _SUM_TOLERANCE * np.tile(either_way.sum() - either_way, 2)
    # The same fit, with the other feeders' share of the current taken out first.
    _, beyond = nonnegative_fit(gram, -cross - others[:, None] * gram[:, :, None, 0])
    as_source = beyond - 2 * others * cross[..., 0] - others**2 * gram[:, :, None, 0, 0]
    faulty = np.minimum(costs(as_source), free + _BROKEN_SUM_COST)
    _, as_neutral = nonnegative_fit(gram[..., 1:, 1:], cross[..., 1:])
    return CircuitFit(
        neutral=costs(as_neutral).reshape(-1, count).min(axis=0),
        healthy=healthy.min(axis=0).reshape(2, count),
        faulty=faulty.min(axis=0).reshape(2, count),
        passive=free.min(axis=0).reshape(2, count)[::-1],
        capacitance=capacitance,
        backfeed=network[1, free.argmin(axis=0), every, 0].reshape(2, count),
    )
