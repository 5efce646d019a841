"""Fit each feeder's current to the two circuits that it can be.

    healthy:  i = C du0/dt + G u0, with G small
    faulty:   i = -(C' du0/dt + G' u0 + (1/L) ∫u0 dt), with C' at least the other feeders' C together

Each is tried with the CT either way round and with a range of delays. Costs are in units of log odds.
"""

from dataclasses import dataclass

import numpy as np

from earthfault.core.arrays import Floats
from earthfault.methods.relay.signals import Signals
from earthfault.transforms.fitting import NonnegativeFit
from earthfault.transforms.rows import energy

_DELAYS = np.radians([0, -3, 3, -6, 6, -10, 10, -14, 14, -19, 18, -24, 22, 26])
_DELAY_COSTS = np.where(np.abs(_DELAYS) < np.radians(4), 0.0, np.where(_DELAYS > 0, 1.2, 2.2))
_HEALTHY_TERMS = np.array([[1, -0.02, 0], [1, 0.08, 0]])
_HEALTHY_GRAM = np.kron(_HEALTHY_TERMS, _HEALTHY_TERMS)
_WAYS = np.array([1.0, -1.0])[:, None, None, None]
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
    gram, cross, total = _products(signals)
    # Axes from here on: terms, the CT as recorded or reversed, feeder, span, delay.
    healthy_gram, healthy_cross = _HEALTHY_GRAM @ gram.reshape(9, -1), _HEALTHY_TERMS @ cross.reshape(3, -1)
    as_healthy = NonnegativeFit(
        healthy_gram.reshape(2, 2, *gram.shape[2:]), healthy_cross.reshape(2, *cross.shape[1:])
    )
    as_faulty = NonnegativeFit(gram, -cross)
    best = np.maximum(as_healthy.explained, as_faulty.explained).max(axis=0).max(axis=2, keepdims=True)
    usual = _MISMATCH if signals.has_transient else _STEADY_MISMATCH
    mismatch = np.array([_CLIPPED_MISMATCH if feeder.is_clipped else usual for feeder in feeders])
    slack = mismatch[:, None, None] ** 2 * total + 0.15 * (total - best)
    slack += _CROSSTALK**2 * total.max(axis=0) + 1e-30

    def costs(explained: Floats) -> Floats:
        by_span = np.log1p(np.maximum(best - explained, 0) / slack)
        return _WEIGHT / len(_SPANS_CYCLES) * by_span.sum(axis=-2) + _DELAY_COSTS

    # The star point's current is a faulty feeder's, turned round and with no capacitance.
    healthy, free, neutral = costs(
        np.array([as_healthy.explained, as_faulty.explained, as_faulty.explained_without_first])
    )
    middle_span = np.arange(2)[:, None], np.arange(len(feeders)), 1
    capacitance = as_healthy.coefficients(*middle_span, healthy.argmin(axis=2)).sum(axis=0)
    either_way = capacitance.max(axis=0)
    others = _SUM_TOLERANCE * (either_way.sum() - either_way)[:, None, None]
    # The same fit, with the other feeders' share of the current taken out first.
    beyond = -cross - others * gram[0]
    as_source = NonnegativeFit(gram, beyond).explained + others * (beyond[0] - cross[0])
    return CircuitFit(
        neutral=neutral.min(axis=(0, 2)),
        healthy=healthy.min(axis=2),
        faulty=np.minimum(costs(as_source), free + _BROKEN_SUM_COST).min(axis=2),
        passive=free.min(axis=2)[::-1],
        capacitance=capacitance,
        backfeed=as_faulty.coefficients(*middle_span, free.argmin(axis=2))[0],
    )


def _products(signals: Signals) -> tuple[Floats, Floats, Floats]:
    """Over each span: u0's delayed terms with each other and with the currents, and the currents' energy."""
    band, currents = signals.band, signals.currents
    terms = band.signal(signals.u0_spectra[:, None] * band.delays(_DELAYS))
    spans = [signals.span(cycles, signals.first_strike) for cycles in _SPANS_CYCLES[:-1]]
    spans.append(signals.span(_SPANS_CYCLES[-1]))
    gram = np.empty((3, 3, 1, 1, len(spans), len(_DELAYS)))
    cross = np.empty((3, 1, len(currents), len(spans), len(_DELAYS)))
    total = np.empty((len(currents), len(spans), 1))
    for number, span in enumerate(spans):
        part, flowing = terms[..., span], currents[:, span]
        gram[:, :, 0, 0, number] = np.vecdot(part[:, None], part)
        cross[:, 0, :, number] = flowing @ part.mT
        total[:, number, 0] = energy(flowing)
    return gram, cross * _WAYS, total
