"""Which feeder: the principles' vote and the circuit fit, weighed over every way the CTs could be wired."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earthfault.core.arrays import Floats
from earthfault.core.diagnosis import Evidence
from earthfault.methods.relay.circuit import CircuitFit, fit_circuits
from earthfault.methods.relay.drive import Drive, feeder_misfits
from earthfault.methods.relay.principles import PRINCIPLES
from earthfault.methods.relay.signals import Signals
from earthfault.transforms.rows import variance

# Prior costs, as log odds against.
_REVERSED_CT = 3.4
_ALL_REVERSED = 3.8
_ALL_REVERSED_UNCHECKED = 3.0
_LONE_REVERSED = 4.5
_OWN_EARTHING = 5.5
_NEUTRAL_UNNAMED = 6.0
_DOUBTFUL_FEEDER = 1.5
_IMPOSSIBLE = 50.0

_IS_ODD_ONE = np.array([[0.0, 1.0], [1.0, 0.0]])[..., None]
"""A CT is, where it is reversed and the others are not, or the other way round."""


@dataclass(frozen=True, eq=False)
class Placement:
    probabilities: Floats
    """Of each feeder, and last of "elsewhere"."""
    signs: Floats
    """-1 for each CT that is reversed, under the likeliest answer."""
    sign_odds: Floats
    """Log odds that each of those signs is right."""
    fit: CircuitFit
    names: list[str]
    scores: dict[str, Floats]
    """Each feeder's, with those signs, by every principle that applies and by the circuit fit."""

    @cached_property
    def evidence(self) -> tuple[Evidence, ...]:
        return tuple(
            Evidence.from_scores(name, self.names, score.tolist()) for name, score in self.scores.items()
        )

    @cached_property
    def feeder(self) -> int | None:
        """The likeliest answer; None for elsewhere."""
        best = int(self.probabilities.argmax())
        return best if best < len(self.signs) else None


def locate(signals: Signals, drive: Drive | None) -> Placement:
    bus = signals.window.bus
    count = len(bus.feeders)
    fit = fit_circuits(signals)
    changes = signals.window.residual_changes
    both_ways = np.concatenate([changes, -changes])
    scores = {
        name: score.reshape(2, count)
        for name, (principle, _) in PRINCIPLES.items()
        if (score := principle(signals, both_ways)) is not None
    }
    vote = sum((PRINCIPLES[name][1] * score for name, score in scores.items()), np.zeros((2, count)))

    # Axes from here on: usual wiring or all reversed, this CT as recorded or reversed, feeder.
    is_known = [feeder.is_polarity_known for feeder in bus.feeders]
    wiring = _IS_ODD_ONE * np.where(is_known, _IMPOSSIBLE, _REVERSED_CT if count > 1 else _LONE_REVERSED)
    all_reversed = _ALL_REVERSED if bus.is_sign_known else _ALL_REVERSED_UNCHECKED
    if (any(is_known) and bus.is_sign_known) or count == 1:
        all_reversed = _IMPOSSIBLE
    healthy = np.minimum(fit.healthy, fit.passive + _OWN_EARTHING) + vote / 2 + wiring
    faulty = fit.faulty + _unexplained_cost(signals, drive) - vote / 2 - _sum_rule_odds(signals, fit) + wiring
    is_doubtful = np.array([feeder.is_doubtful for feeder in bus.feeders])
    faulty += _DOUBTFUL_FEEDER * is_doubtful
    healthy = np.minimum(healthy, fit.neutral + _NEUTRAL_UNNAMED * ~is_doubtful - vote.max(axis=0) / 2)
    as_healthy, as_faulty = _either_way(healthy), _either_way(faulty)
    all_healthy = as_healthy.sum(axis=1, keepdims=True)
    all_healthy[1] += all_reversed
    elsewhere = max(0.12, 0.5 / count)
    on_feeder = all_healthy - as_healthy + as_faulty - math.log((1 - elsewhere) / count)
    costs = np.concatenate([on_feeder, all_healthy - math.log(elsewhere)], axis=1)
    probabilities = np.exp(costs.min() - costs).sum(axis=0)

    answer = int(probabilities.argmax())
    convention = int(costs[:, answer].argmin())
    chosen = np.where(np.arange(count) == answer, faulty[convention], healthy[convention])
    way = chosen.argmin(axis=0)
    scores["circuit_fit"] = np.tanh((fit.healthy - fit.faulty) / 6)
    settled = np.array(list(scores.values()))[:, way, np.arange(count)]
    return Placement(
        probabilities=probabilities / probabilities.sum(),
        signs=1.0 - 2 * way,
        sign_odds=np.abs(chosen[0] - chosen[1]),
        fit=fit,
        names=[feeder.name for feeder in bus.feeders],
        scores=dict(zip(scores, settled, strict=True)),
    )


def _either_way(costs: Floats) -> Floats:
    return -np.logaddexp(-costs[:, 0], -costs[:, 1])


def _unexplained_cost(signals: Signals, drive: Drive | None) -> Floats | float:
    """Where one resistance explains u0, the faulty feeder has to carry that resistance's current.

    A healthy feeder with a reversed CT does not, unless the neutral is isolated.
    """
    span = signals.span(4)
    if drive is None or signals.causes is None or not signals.window.event.has_onset or drive.misfit > 0.3:
        return 0.0
    # Near a solid fault the phase's voltage is mostly the drop along the line, not across the resistance.
    if variance(signals.causes[drive.row, span]) < 0.2**2:
        return 0.0
    misfits = feeder_misfits(signals, span, np.concatenate([signals.currents, -signals.currents]))
    misfit = misfits[:6][drive.misfits[:6] < drive.misfit + 0.1].min(axis=0).reshape(2, -1)
    is_whole = [not feeder.is_clipped for feeder in signals.window.bus.feeders]
    return np.interp(misfit, [0.45, 0.7], [0, 7]) * (signals.stand_out & is_whole)


def _sum_rule_odds(signals: Signals, fit: CircuitFit) -> Floats:
    """How much it says that a feeder carries just what all the others do together.

    This alone shows a faulty feeder whose CT is reversed in an isolated network. Capacitances can add up
    by chance, so the waveforms have to cancel as well, with all their ringing.
    """
    capacitance = fit.capacitance.max(axis=0)
    count = len(capacitance)
    if count == 1:
        return np.zeros((2, 1))
    window = signals.window
    stop = signals.first_strike + round(2 * window.period)
    signs = np.where(fit.healthy[0] <= fit.healthy[1], 1.0, -1.0)
    first = window.residual_changes[:, signals.first_strike : stop] * signs[:, None]
    noise = variance(window.residual_changes[:, : window.onset]).sum() if window.onset else 0
    left_over = np.maximum(variance(first.sum(axis=0) - 2 * first) - 2 * noise, 0) / (variance(first) + 1e-30)
    cancels = 0.03 + np.exp(-0.5 * left_over / 0.1**2)
    ratio = np.log((fit.backfeed + 1e-30) / (capacitance.sum() - capacitance + 1e-30)).clip(-0.3, 1.5)
    all_recorded = cancels * (0.6 * _normal(ratio, 0.01, 0.022) + 0.12 * _normal(ratio, 0.08, 0.08))
    some_unrecorded = 0.2 * np.exp(-np.abs(ratio) / 1.3)
    by_chance = _normal(ratio, -math.log(count - 1) - 0.3, 1.6)
    odds = np.log(all_recorded + np.minimum(some_unrecorded, by_chance)) - np.log(by_chance)
    # On a steady wave a coil and a capacitor cannot be told apart, so a mismatch says nothing.
    return odds if signals.has_transient else np.maximum(odds, 0)


def _normal(x: Floats, mean: float, spread: float) -> Floats:
    return np.exp((x - mean) ** 2 * (-0.5 / spread**2)) / (spread * math.sqrt(2 * math.pi))
