"""The numbers that the network sees: phasors by cycle, circuit fits, and what the relay method concludes.

All are ratios, and none depends on the order of the feeders or on which phase is called A.
"""

from functools import cache
from math import log2, log10

import numpy as np

from earthfault.core.arrays import Complexes, Floats
from earthfault.methods.general.waves import TINY
from earthfault.methods.relay.case import Case
from earthfault.methods.relay.drive import feeder_misfits
from earthfault.methods.relay.nature import Nature
from earthfault.methods.relay.principles import PRINCIPLES
from earthfault.transforms.phasors import cycle_phasors
from earthfault.transforms.rows import difference, energy, variance

BUS_FACTS, PHASE_FACTS, FEEDER_FACTS = 118, 85, 112

_SPANS = ((0, 1), (1, 2), (2, 3), (3, 4), (4, 6), (6, 9), (9, None), (-1, None))
"""Of cycles after the onset. Each gives its mean."""
_VERDICTS = ("earth_fault", "undetermined", "other_fault", "disturbance", "no_event")
_NOTED_KINDS = ("vt_fuse", "ferroresonance", "open_conductor", "unbalance_change", "inrush", "ring_down")
_FITTED_CYCLES = (1.25, 4, 16)
_PRINCIPLE_ROWS = {name: row for row, name in enumerate([*PRINCIPLES, "circuit_fit"])}


def bus_facts(case: Case, nature: Nature) -> Floats:
    signals, window = case.signals, case.signals.window
    bus, supply, change, shifts = window.bus, signals.supply, signals.u0_phasors, signals.shifts
    cycles = _by_cycle(window.u0_change, window.onset, window.period, len(change))
    rest = np.sqrt(np.maximum(2 * variance(cycles) - shifts**2, 0))
    load = np.abs(supply.currents[:, 0]).max(initial=0) + TINY
    moved = np.abs(supply.currents[:, 1:] - supply.currents[:, :1]).max(axis=0, initial=0)
    peak = signals.peak + 1e-5
    logs = _log(np.array([shifts, supply.unbalance, rest / (shifts + 1e-5) / 10, moved / load / 10]), 1e-4)
    by_cycle = [
        np.ones(len(change)),
        *logs,
        shifts / (shifts.max() + TINY),
        np.abs(supply.u0[1:]),
        np.append(0, _soft(np.angle(change[1:] * change[:-1].conj()), 0.05)),
        np.abs(cycles.sum(axis=1)) / (cycles.shape[1] * peak),
        _soft(supply.level[1:] - supply.level[0], 0.005),
    ]
    steps = np.abs(signals.strikes.steps)
    sizes = [
        peak,
        signals.u0_noise,
        abs(supply.u0[0]),
        supply.standing_unbalance,
        supply.swing,
        supply.load_step,
    ]
    single = [
        1,
        window.event.has_onset,
        window.emfs is not None,
        window.phases is not None,
        bus.is_base_known,
        bus.is_calibrated,
        len(window.phase_currents) > 0,
        len(bus.dead_feeders) > 0,
        len(bus.feeders) == 1,
        log2(1 + len(bus.feeders)) / 2,
        log2(min(window.period, 256) / 64) / 2,
        log2(window.cycles / 6),
        min(window.onset / window.period, 2.2),
        *(nature.verdict == verdict for verdict in _VERDICTS),
        *(nature.kind == kind for kind in _NOTED_KINDS),
        log10(1.001 - nature.probability) * (-1 if nature.verdict == "earth_fault" else 1),
        log2(1 + len(steps)) / 2,
        steps.max(initial=0) / (peak + 0.01),
        peak,
        supply.level[0],
        log2(1 + max(0, supply.overcurrent)) / 2,
        supply.lone_low_phase is not None,
        case.is_source_switched_off,
    ]
    return np.concatenate(
        [single, _log(np.array(sizes), 1e-4), (by_cycle @ _span_means(len(change))).ravel()]
    )


def phase_facts(case: Case, lead: int, likeliest: int | None) -> Floats:
    """Phasors are held against each phase's own voltage."""
    signals, drive, feeders = case.signals, case.drive, case.signals.window.bus.feeders
    supply, change = signals.supply, signals.u0_phasors
    facts = np.zeros((3, PHASE_FACTS))
    facts[:, 0] = 1
    if likeliest is not None:
        facts[likeliest, 1] = 1
    if opened := supply.open_conductor:
        facts[opened[1], 2] = 1
    if supply.emfs is None or drive is None:
        return facts
    emfs, means = supply.emfs, _span_means(len(change))
    turn = _direction(emfs).conj()
    amps = np.zeros((3, len(change)), dtype=complex)
    if lead < len(feeders) and (rows := list(feeders[lead].phase_rows)):
        loads = supply.currents[rows]
        amps = loads[:, 1:] - loads[:, :1]
        amps = amps / (np.abs(amps).max() + 1e-3 * np.abs(loads).max() + TINY)
    phasors = np.array([
        change / (signals.shifts.max() + 1e-5) * turn[:, 1:],
        1 + supply.u0[1:] * turn[:, 1:] / (np.abs(emfs[:, 1:]) + 0.01),
        (emfs[:, 1:] - emfs[:, :1]) * turn[:, :1],
        amps * turn[:, 1:],
    ]) @ means  # fmt: skip
    parts = np.concatenate([phasors.real, phasors.imag], axis=2)
    parts[1], parts[2] = 2 * _soft(parts[1], 0.1), _soft(parts[2], 0.005)
    standing = _direction(supply.u0[:1]) * turn[:, 0]
    misfits = np.concatenate([drive.misfits, drive.feeder_misfits]).reshape(6, 3)
    network = drive.networks[:3].T
    facts[:, 3:21] = np.vstack([
        _log(misfits, 0.01) + (misfits == 0),
        2 * (misfits[:3] - misfits[:3].min()),
        network / (network.sum(axis=0) + TINY),
        _log(network.sum(axis=0) / 1e3, 1e-5),
        standing.real,
        standing.imag,
        _soft(np.abs(emfs[:, 0]) - supply.level[0], 0.02),
        np.arange(3) == drive.phase,
        np.ones(3),
    ]).T  # fmt: skip
    facts[:, 21:] = parts.transpose(1, 0, 2).reshape(3, -1)
    return facts


def feeder_facts(case: Case, currents: Floats, sizes: Floats, lead: int) -> Floats:
    """`currents` are the feeders' changes, then what they leave over; `sizes` are their RMS."""
    signals, window = case.signals, case.signals.window
    facts = np.zeros((len(currents), FEEDER_FACTS))
    facts[:, 0], facts[-1, 1] = 1, 1
    if case.placement is None:
        return facts
    signs, change = case.placement.signs, signals.u0_phasors
    scaled = currents / sizes[:, None]
    means = _span_means(len(change))
    phasors = cycle_phasors(scaled[:, window.onset :], window.period)[:, : len(change)]
    against_u0 = (phasors * _direction(change).conj()) @ means
    power = energy(_by_cycle(scaled, window.onset, window.period, len(change))) @ means / round(window.period)
    first = scaled[:, signals.first_strike : signals.first_strike + round(2 * window.period)]
    wired = first * (np.append(signs, 0) * sizes)[:, None]
    hiss = np.sqrt(variance(difference(scaled[:, : window.onset if window.onset > 8 else None], 2))) / 2.45
    early = np.sqrt(energy(first) / first.shape[1])
    loudness = [sizes / sizes[:-1].max(), early * sizes / (early * sizes)[:-1].max().clip(TINY), hiss, early]
    banded = np.vstack([signals.currents, -signs @ signals.currents])
    spans = np.zeros((len(_FITTED_CYCLES), 1, banded.shape[1]))
    for span, cycles in zip(spans, _FITTED_CYCLES, strict=True):
        span[0, signals.span(cycles, signals.first_strike)] = 1
    facts[:, 2:63] = np.vstack([
        *_fit(signals.u0_terms * spans, banded * spans),
        _log(np.array(loudness), 1e-3),
        loudness[0].clip(max=3),
        _likeness(first, wired.sum(axis=0) - wired),
        _likeness(first, first[lead]),
        np.arange(len(currents)) == lead,
        against_u0.real.T,
        against_u0.imag.T,
        _soft(_direction(against_u0).real, 0.05).T,
        _log(power, 1e-3).T,
    ]).T  # fmt: skip
    probabilities = case.placement.probabilities
    facts[:, 63], facts[:, 64] = (
        2 * probabilities,
        _soft(_log(probabilities / (1 + 1e-6 - probabilities), 1e-6) - 1, 0.3),
    )
    if (drive := case.drive) and signals.causes is not None:
        span = signals.span(4)
        terms = np.array([signals.causes[drive.row, span], signals.u0_terms[0, span]])
        facts[:, 65:70] = _fit(terms, banded[:, span]).T
        both_ways = feeder_misfits(signals, span, np.vstack([signals.currents, -signals.currents]))
        misfits = np.vstack([both_ways.reshape(3, 3, -1).min(axis=1), both_ways[drive.row]])
        facts[:-1, 70:78] = _log(misfits.reshape(8, -1), 0.01).T
    facts[:-1, 78:] = _recorded_facts(case, sizes[:-1]).T
    return facts


def _recorded_facts(case: Case, sizes: Floats) -> Floats:
    """Those that only a real feeder has, a row for each fact."""
    signals, placement, feeders = case.signals, case.placement, case.signals.window.bus.feeders
    assert placement is not None
    fit, supply = placement.fit, signals.supply
    scores = np.zeros((len(_PRINCIPLE_ROWS), len(feeders)))
    scores[[_PRINCIPLE_ROWS[name] for name in placement.scores]] = list(placement.scores.values())
    capacitance = fit.capacitance.max(axis=0)
    others = capacitance.sum() - capacitance
    least = 1e-3 * max(capacitance.max(), fit.backfeed.max()) + TINY
    ends = [0, -1]
    steady = supply.residuals[:, ends]
    steady_angles = _direction(steady * supply.u0[ends].conj()).T
    opened = supply.open_conductor
    notes = [
        (feeder.is_summed, feeder.is_clipped, feeder.is_polarity_known, bool(opened and opened[0] == number))
        + ((0, 0) if (load := supply.load_change(number)) is None else (1, 2 * load))
        for number, feeder in enumerate(feeders)
    ]
    return np.vstack([
        np.transpose(notes),
        scores.round(3) * placement.signs,
        placement.signs,
        np.minimum(placement.sign_odds, 12) / 4,
        signals.stand_out,
        np.minimum(np.vstack([fit.healthy, fit.faulty, fit.passive, fit.neutral]), 18) / 6,
        _soft(np.log((fit.backfeed + least) / (others + least)), 0.05),
        _soft(np.log((capacitance + least) / (others + least)), 0.05),
        capacitance / (capacitance.sum() + least),
        _log(np.abs(steady).T / sizes / 10, 1e-3),
        steady_angles.real,
        steady_angles.imag,
    ])  # fmt: skip


def _fit(terms: Floats, currents: Floats) -> Floats:
    """Each term's correlation with each current, its share in a joint fit, and what that leaves over."""
    terms, currents = (x / (np.sqrt(energy(x))[..., None] + TINY) for x in (terms, currents))
    cross = terms @ currents.mT
    shares = np.linalg.solve(terms @ terms.mT + 1e-4 * np.eye(terms.shape[-2]), cross)
    left = 1 - (shares * cross).sum(axis=-2, keepdims=True)
    return np.concatenate([cross, _soft(shares, 0.05), _log(left, 1e-4)], axis=-2)


def _likeness(first: Floats, second: Floats) -> Floats:
    """Their correlation, stretched near 1 and -1."""
    sizes = np.sqrt(energy(first) * energy(second))
    return np.arctanh(0.9995 * np.vecdot(first, second) / (sizes + TINY)) / 2


def _by_cycle(x: Floats, start: int, period: float, count: int) -> Floats:
    return x[..., start : start + count * round(period)].reshape(*x.shape[:-1], count, -1)


@cache
def _span_means(cycles: int) -> Floats:
    """Multiplied by this, a value for each cycle becomes one for each span; 0 past the window's end."""
    weights = np.zeros((cycles, len(_SPANS)))
    for column, span in enumerate(_SPANS):
        weights[slice(*span), column] = 1
    return weights / np.maximum(weights.sum(axis=0), 1)


def _direction(phasors: Complexes) -> Complexes:
    return phasors / (np.abs(phasors) + TINY)


def _log(x: Floats, least: float) -> Floats:
    """1 for 1, and -1 for `least` or less."""
    return 1 + np.log10(np.maximum(x, least)) * (-2 / log10(least))


def _soft(x: Floats, unit: float) -> Floats:
    """In proportion up to `unit`, and a logarithm beyond."""
    return np.arcsinh(x / unit) / 3
