"""The waveforms that the network sees: a fast view of the first cycle, then a slow view of eight.

Time is in cycles and sizes are ratios, so neither the rate nor the units show.
"""

import numpy as np

from earthfault.core.arrays import Floats
from earthfault.methods.relay.signals import Signals

FAST, SLOW = 96, 128
BUS_ROWS, PHASE_ROWS, FEEDER_ROWS = 8, 3, 2
LIMIT = 4.0
"""No value is larger."""
TINY = 1e-30

STEPS = 64
"""To a cycle, in the fast view. The slow view takes four as one."""
_BEFORE = 72
_FAST_FROM = 56
_EDGES = (np.arange(4 * SLOW + 1) - _BEFORE) / STEPS
_VIEWS = [0, FAST]
_LEAST_U0 = 2e-4


def waves(signals: Signals, currents: Floats, lead: int, phase: int) -> tuple[Floats, Floats, Floats]:
    """Of the bus, of each phase and of each of `currents`.

    `lead` is the row of `currents`, and `phase` the phase, that the fault is likeliest to be on.
    """
    window = signals.window
    edges = signals.first_strike + window.period * _EDGES
    length = min(len(window.u0), int(edges[-1]) + 2)
    rows = np.zeros((10 + len(currents) + len(window.phase_currents), length))
    rows[0], rows[1], rows[2] = 1, window.u0_change[:length], window.u0[:length]
    rows[3, 1:-1] = np.diff(rows[1], 2) ** 2
    if window.phases is not None:
        rows[4:7] = window.phases[:, :length]
    rows[7 : 7 + len(currents)] = currents[:, :length]
    steady = 7 + len(currents)
    if window.emfs is not None:
        rows[steady : steady + 3] = window.emfs[:, :length]
    if len(window.phase_currents):
        rows[steady + 3 :] = window.phase_currents[:, :length]
    means = _means_between(rows, edges)
    is_whole = means[0] > 0.999
    first = int(is_whole.argmax())
    load = np.abs(means[steady + 3 :, first : first + STEPS]).max(initial=0)
    means[steady:] -= means[steady:, first + (np.arange(4 * SLOW) - first) % STEPS]
    # The network is the same with every sign turned round, so one way round is enough to learn.
    sign = 1.0 if means[1, _BEFORE : _BEFORE + STEPS // 3].sum() >= 0 else -1.0
    means *= sign * is_whole
    slow = means.reshape(len(means), SLOW, 4) @ np.full(4, 0.25)
    views = np.concatenate([means[:, _FAST_FROM : _FAST_FROM + FAST], slow], axis=1)
    present, amps, lines, loads = (
        sign * views[0],
        views[7:steady],
        views[steady : steady + 3],
        views[steady + 3 :],
    )

    least_amps = 1e-4 * np.abs(amps).max() + TINY
    feeders = np.stack([_unit(amps, least_amps), _unit(_charge(amps, present), least_amps)], axis=1)
    phases = np.zeros((3, PHASE_ROWS, FAST + SLOW))
    phases[:, 0], phases[:, 1] = views[4:7] / 0.4, lines / 0.03
    if lead < len(window.bus.feeders) and (own := window.bus.feeders[lead].phase_rows):
        phases[:, 2] = loads[list(own)] / (np.abs(loads[list(own)]).max() / 5 + 1e-3 * load + TINY)
    u0 = _unit(np.array([views[1], np.sqrt(np.abs(views[3]))]), _LEAST_U0)
    spread = np.abs(loads).max(axis=0, initial=0) / (0.1 * load + TINY)
    largest_line = np.abs(phases[:, 1]).max(axis=0)
    bus = np.array(
        [present, u0[0], phases[phase, 0], feeders[lead, 0], views[2] / 0.2, u0[1], largest_line, spread]
    )
    return _squeezed(bus), _squeezed(phases), _squeezed(feeders)


def _means_between(rows: Floats, edges: Floats) -> Floats:
    """Each sample holds for its own interval, so a spike keeps its charge. Beyond the ends all is zero."""
    length = rows.shape[1]
    positions = np.minimum(np.maximum(edges + 0.5, 0), length - 1e-9)
    index = positions.astype(int)
    totals = np.cumsum(rows, axis=1)[:, index] - rows[:, index] * (index + 1 - positions)
    return (totals[:, 1:] - totals[:, :-1]) / (edges[1] - edges[0])


def _by_view(values: Floats) -> Floats:
    """Each view's mean, at each of its samples."""
    return np.repeat(np.add.reduceat(values, _VIEWS, axis=-1) / (FAST, SLOW), (FAST, SLOW), axis=-1)


def _unit(values: Floats, least: float) -> Floats:
    return values / (np.sqrt(_by_view(values**2)) + least)


def _charge(amps: Floats, present: Floats) -> Floats:
    charge = (np.cumsum(amps, axis=1) - amps / 2) * present
    return (charge - _by_view(charge) / (_by_view(present) + TINY)) * present


def _squeezed(values: Floats) -> Floats:
    return np.minimum(np.maximum(np.arcsinh(values, dtype=np.float32), -LIMIT), LIMIT)
