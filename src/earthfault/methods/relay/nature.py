"""What an event is: an earth fault, another fault, a disturbance or nothing. Voltages are per unit."""

from dataclasses import dataclass

import numpy as np

from earthfault.core.arrays import Bools, Complexes, Floats, Ints
from earthfault.core.bus import PHASES
from earthfault.core.diagnosis import Verdict
from earthfault.events.window import Window
from earthfault.methods.relay.case import Case
from earthfault.methods.relay.signals import Signals
from earthfault.transforms.phasors import carrier, median, moving_mean

_SHIFT = 0.3
"""No three-pole switching moves the fundamental of u0 this far."""
_STRIKE = 0.1
_RAISED = 0.28
_SUSPECT = 0.2
"""Healthy networks stand at up to 0.13."""
_WEAKEST = 0.0015


@dataclass(frozen=True, slots=True)
class Nature:
    verdict: Verdict
    kind: str | None
    probability: float
    reason: str


def find_nature(case: Case) -> Nature:
    signals = case.signals
    if not len(signals.u0_phasors):
        return _cut_short(signals)
    for test in (_one_phase_lost, _ferroresonance, _energising):
        if nature := test(case):
            return nature
    tests = (
        (_shift, _restrikes, _lasting_drive, _lone_strike)
        if signals.window.event.has_onset
        else (_from_start,)
    )
    for test in tests:
        if nature := test(case):
            return nature
    return _not_earth_fault(signals)


def _earth_fault(probability: float, reason: str) -> Nature:
    return Nature("earth_fault", None, probability, reason)


def _lines_intact(signals: Signals) -> Bools:
    """The cycles in which the line voltages moved too little, next to u0, to involve a second phase."""
    supply = signals.supply
    shift = np.abs(signals.u0_phasors)
    # Unequal sensors leak u0 into the line voltages; and two phases to earth never lift u0 past 0.6.
    share = np.where((shift > 0.65) | (not signals.window.bus.is_calibrated), 0.55, 0.15)
    return (supply.unbalance < np.maximum(0.04, share * shift)) & (supply.level[1:] > 0.8)


def _cut_short(signals: Signals) -> Nature:
    if signals.peak > _SHIFT and signals.window.stop == signals.window.bus.samples:
        return Nature("undetermined", "cut_short", 0.5, "U0 jumps less than a cycle before the record ends.")
    return Nature("no_event", None, 0.8, "A change too brief to judge.")


def _one_phase_lost(case: Case) -> Nature | None:
    """In these networks a fault that pulls one phase down lifts the other two."""
    signals = case.signals
    phase = signals.supply.lone_low_phase()
    if phase is None or not signals.window.event.has_onset:
        return None
    what = f"Phase {PHASES[phase]} falls while the other two stay as they were"
    currents = (
        signals.supply.phasors(signals.window.residuals) if signals.window.bus.feeders else np.zeros((0, 2))
    )
    load = np.abs(signals.supply.currents[:, 0]).max(initial=0)
    noise = signals.window.residual_changes[:, : signals.window.onset].std(axis=1)
    jump = np.abs(currents[:, 1:] - currents[:, :1]).max(axis=1)
    if (jump > np.maximum(np.maximum(3 * np.abs(currents[:, 0]), 8 * noise), 0.2 * load)).any():
        return _earth_fault(0.7, f"{what}, and a residual current flows, as with a solidly earthed neutral.")
    if signals.supply.unbalance[-1] < 0.5 * signals.supply.unbalance.max():
        return Nature(
            "undetermined", "one_phase_dip", 0.5, f"{what}, and recovers; no fault current is recorded."
        )
    return Nature("disturbance", "vt_fuse", 0.9 if len(jump) else 0.75, f"{what}, and no current changes.")


def _ferroresonance(case: Case) -> Nature | None:
    """A lasting swing of u0 below the fundamental or at a harmonic, which no feeder drives."""
    signals, window = case.signals, case.signals.window
    if signals.peak < _SUSPECT or window.cycles < 5:
        return None
    length = round((6 if window.cycles > 7.5 else 4) * window.period)
    tail = window.u0[-length:] - window.u0[-length:].mean()
    is_lasting = tail[length // 2 :].std() > max(0.8 * tail[: length // 2].std(), 0.08)
    fundamental = 2 * abs(tail @ carrier(length, window.period)) ** 2 / length
    ratios = np.array([1 / 3, 1 / 2, 2, 3])
    angles = np.outer(ratios, 2 * np.pi / window.period * np.arange(length))
    tones = 2 * np.abs(np.exp(1j * angles) @ tail) ** 2 / length
    is_off_tone = fundamental < 0.3 * tail @ tail and tones.max() > 0.4 * tail @ tail
    if not (is_lasting and is_off_tone) or case.source is not None or _strikes_earth_a_phase(signals):
        return None
    hertz = ratios[tones.argmax()] * window.bus.nominal_frequency_hz
    return Nature(
        "disturbance", "ferroresonance", 0.85, f"U0 swings at about {hertz:.0f} Hz, and no feeder drives it."
    )


def _strikes_earth_a_phase(signals: Signals) -> bool:
    phases, strikes = signals.window.phases, signals.strikes
    if phases is None or len(strikes) < 2 or len(strikes) > 2.5 * signals.window.cycles:
        return False
    after = np.abs(phases[:, np.minimum(strikes.at + strikes.reach, phases.shape[1] - 1)])
    return bool(np.abs(strikes.steps).mean() > 0.6 and after.mean(axis=1).min() < 0.3)


def _energising(case: Case) -> Nature | None:
    supply = case.signals.supply
    if supply.level[0] > 0.5:
        return None
    if supply.level[-1] < 0.5:
        return Nature("no_event", None, 0.9, "The section is dead.")
    if abs(supply.u0[-1]) > 2 * _SHIFT and supply.unbalance[-1] < 0.1:
        return _earth_fault(
            0.9, f"The section is energised with U0 at {abs(supply.u0[-1]):.0%}: onto a fault."
        )
    return Nature("disturbance", "energising", 0.95, "The section is energised.")


def _shift(case: Case) -> Nature | None:
    signals = case.signals
    intact = _lines_intact(signals)
    shift = np.abs(signals.u0_phasors)[intact].max(initial=0)
    if shift < _SHIFT or not intact[:2].any():
        return None
    if _is_open_in_air(case):
        return None
    lines = "" if signals.window.emfs is None else " while the line voltages hold"
    return _earth_fault(
        0.995 if shift > 0.45 else 0.95, f"U0 shifts by {shift:.0%} of the phase voltage{lines}."
    )


def _is_open_in_air(case: Case) -> bool:
    """A conductor that is open and touches nothing shifts u0 too, but by no resistance to earth."""
    is_resistive = case.drive is not None and case.drive.misfit < 0.3
    return case.signals.supply.open_conductor() is not None and not is_resistive


def _restrikes(case: Case) -> Nature | None:
    """A breaker's three poles are done within a cycle; an arc comes back."""
    signals = case.signals
    at = signals.strikes.at[np.abs(signals.strikes.steps) > _STRIKE]
    if len(at) == 1 and signals.peak > _SUSPECT:
        at = _current_spikes(signals.window)
    is_repeated = (
        len(at) >= 2
        and np.diff(at).max() > 0.3 * signals.window.period
        and np.ptp(at) > 0.7 * signals.window.period
    )
    holds = signals.supply.level.min() > 0.8 and median(signals.supply.unbalance) < 0.15
    if (
        not (is_repeated and holds and signals.peak > 1.2 * _STRIKE)
        or signals.supply.unbalance[0] > 0.5 * signals.peak
    ):
        return None
    reason = f"U0 jumps again and again, by up to {signals.peak:.0%}, as when an arc restrikes."
    return _earth_fault(0.97 if len(signals.strikes) > 2 else 0.9, reason)


def _current_spikes(window: Window) -> Ints:
    """Strikes too small to stand out of a swinging u0 still show in the residual currents."""
    roughness = np.abs(np.diff(window.residual_changes, 2)).max(axis=0, initial=0)
    return np.flatnonzero(roughness > max(0.3 * roughness.max(), 15 * median(roughness)))


def _lasting_drive(case: Case) -> Nature | None:
    """A weak fault starts gently and keeps driving u0. Switching starts with a burst that then dies away."""
    signals, window = case.signals, case.signals.window
    shifts = np.abs(signals.u0_phasors)
    if len(shifts) < 2:
        return None
    shift = float(np.sort(shifts[1:])[-2:][0])
    standing = abs(signals.supply.u0[0])
    # Through the network's own unbalance, any change in the line voltages moves u0 a little.
    sag = np.abs(signals.supply.level - signals.supply.level[0]).max()
    explained = 2 * standing * sag + 0.4 * median(signals.supply.unbalance) + 0.02 * sag
    noise = window.u0_change[: window.onset].std() * 6 / np.sqrt(window.period)
    if shift < max(_WEAKEST, explained, noise) or signals.supply.level.min() < 0.8 or _is_open_in_air(case):
        return None
    odds = np.interp(_burst(window, window.u0_change), [0.6, 0.9, 1.1, 1.4], [3, 1.5, -1, -4])
    odds += np.interp(shifts[1:6][-1] / shifts[:6].max(), [0.5, 0.8, 0.95], [-2, -1, 0.5])
    if case.drive:
        odds += np.interp(case.drive.misfit, [0.05, 0.12, 0.3, 0.5], [5, 1.5, 0, -2])
    if case.source is not None:
        odds += np.interp(_burst(window, window.residual_changes[case.source]), [1.6, 2.5, 6], [2, 0, -6])
    else:
        # Tuning the coil looks just like a weak fault on the bus, but only scales the standing U0.
        odds += np.interp(np.log10(shift), [-2.3, -1.7, -1], [-8, -2.5, 1])
        odds += np.interp(shift / (standing + 1e-9), [1, 4], [-3.5, 0])
    probability = float(np.clip(1 / (1 + np.exp(-odds)), 0.01, 0.99))
    what = f"U0 changes by {shift:.1%} of the phase voltage, with a gentle start, and stays"
    if probability > 0.6:
        fits = case.drive and case.drive.misfit < 0.35
        how = (
            f", as a resistance from phase {PHASES[case.drive.phase]} to earth would make it"
            if fits and case.drive
            else ""
        )
        return _earth_fault(probability, f"{what}{how}.")
    if probability > 0.4:
        return Nature("undetermined", "weak_change", 0.5, f"{what}: a weak fault or a new unbalance.")
    return None


def _burst(window: Window, change: Floats) -> float:
    """The peak of a change's first cycle over that of the later ones."""
    size = np.abs(change[window.onset :])
    return float(size[: round(0.8 * window.period)].max() / (size[round(window.period) :].max() + 1e-30))


def _lone_strike(case: Case) -> Nature | None:
    """One pulse of charge, from one phase of a feeder that stays in service."""
    signals, window = case.signals, case.signals.window
    if signals.peak < _STRIKE or (not _lines_intact(signals).all() and signals.supply.unbalance.max() > 0.07):
        return None
    if signals.supply.level.min() < 0.9:
        return None
    if _conducts_half_cycle(signals):
        return _earth_fault(
            0.9, f"U0 follows one phase's voltage for part of a cycle, up to {signals.peak:.0%}."
        )
    feeder = case.source
    if feeder is None or not len(signals.strikes):
        return None
    first = slice(window.onset, window.onset + round(0.5 * window.period))
    pulse = moving_mean(window.residual_changes[feeder, first], signals.strikes.reach).real
    is_one_way = abs(pulse.sum()) > 0.55 * np.abs(pulse).sum()
    load_change = signals.supply.load_change(feeder)
    if not is_one_way or load_change is None or load_change > 0.15:
        return None
    name = window.bus.feeders[feeder].name
    return _earth_fault(0.85, f"One pulse from {name}, whose load stays on, moves U0 by {signals.peak:.0%}.")


def _conducts_half_cycle(signals: Signals) -> bool:
    """While the poles of a breaker differ, u0 rises; but it does not rise and fall with a phase's voltage."""
    window = signals.window
    if window.phases is None or signals.peak < _SHIFT:
        return False
    first = slice(window.onset, window.onset + round(0.3 * window.period))
    u0, phases = window.u0_change[first], window.phases[:, first]
    terms = np.array([u0, np.cumsum(u0)])
    charges = -np.cumsum(phases, axis=1)
    shares, *_ = np.linalg.lstsq(terms.T, charges.T, rcond=None)
    misfits = np.linalg.norm(charges - shares.T @ terms, axis=1) / np.linalg.norm(charges, axis=1)
    return bool(((misfits < 0.08) & (shares[0] > 0) & (shares[1] > -0.02 * shares[0])).any())


def _from_start(case: Case) -> Nature | None:
    """With no quiet cycle to compare with, only strikes or the level itself can show a fault."""
    signals, bus = case.signals, case.signals.window.bus
    if signals.supply.level[0] < 0.8:
        return None
    u0 = signals.supply.u0[1:]
    level = abs(u0[0])
    if nature := _restrikes(case):
        return nature
    if len(signals.strikes) and np.abs(signals.strikes.steps).max() > 2 * _STRIKE and signals.peak > _RAISED:
        return _earth_fault(
            0.85, f"U0 is still swinging from an earlier strike, up to {signals.peak:.0%}, and jumps again."
        )
    is_steady = np.abs(u0[:4] - u0[0]).max() < 0.12 * level or np.abs(u0).min() > max(
        _SHIFT, 0.75 * np.abs(u0).max()
    )
    if not is_steady and level < 0.7:
        if np.abs(u0).max() < _SUSPECT:
            return None
        return Nature(
            "disturbance", "ring_down", 0.8, "U0 is ringing down from something before the record began."
        )
    what = f"U0 stands at {level:.0%} of the phase voltage with no onset in sight"
    is_trusted = bus.is_calibrated and (bus.is_base_known or bus.is_primary or case.source is not None)
    if is_trusted and level > _RAISED:
        return _earth_fault(0.99 if level > 0.5 else 0.85, f"{what}.")
    if (
        signals.supply.emfs is not None
        and level > 0.7
        and _is_one_phase_at_earth(signals.supply.emfs[:, 1] + u0[0])
    ):
        return _earth_fault(0.85, f"{what}, and one phase is at earth.")
    if level > (_SUSPECT if bus.is_calibrated else 2 * _SHIFT):
        return Nature(
            "undetermined", "standing_u0", 0.5, f"{what}: a fault, a large unbalance or a measuring error."
        )
    return Nature("no_event", "standing_u0", 0.9, f"{what}.")


def _is_one_phase_at_earth(phases: Complexes) -> bool:
    """Whatever the sensors' gains, the other two phases are then 60° apart."""
    low, first, second = phases[np.abs(phases).argsort()]
    return bool(abs(low) < 0.15 * abs(first) and 50 < abs(np.angle(first / second, deg=True)) < 70)


def _not_earth_fault(signals: Signals) -> Nature:
    supply, window = signals.supply, signals.window
    level, unbalance = supply.level, float(supply.unbalance.max())
    if opened := supply.open_conductor():
        where = f"phase {PHASES[opened[1]]} of {window.bus.feeders[opened[0]].name}"
        return Nature(
            "other_fault", "open_conductor", 0.75, f"The load on {where} falls away: a broken conductor."
        )
    is_short_circuit = supply.overcurrent > 2.5
    if level[-1] < 0.3 and not is_short_circuit and unbalance < 0.2:
        return Nature("disturbance", "loss_of_supply", 0.9, "All three voltages die away.")
    if supply.has_inrush and unbalance < 0.1 and level.min() > 0.8:
        return Nature(
            "disturbance",
            "inrush",
            0.95,
            "The change is rich in even harmonics, as a transformer's inrush is.",
        )
    is_lasting = np.sort(supply.unbalance)[-2:][0] > 0.02
    if unbalance > 0.08 or is_lasting or level.min() < 0.78 * level[0]:
        what = f"The line voltages sag to {level.min():.0%}, with {unbalance:.0%} of negative sequence"
        return Nature("other_fault", "multi_phase", 0.95 if unbalance > 0.08 else 0.8, f"{what}.")
    if is_short_circuit and np.abs(supply.currents[:, -1]).max() < 0.3 * np.abs(supply.currents).max():
        return Nature(
            "other_fault", "multi_phase", 0.75, "A large current flows in two phases or more, and stops."
        )
    if not window.event.has_onset:
        return Nature("no_event", None, 0.9, "")
    shifts = np.abs(signals.u0_phasors)
    probability = float(np.interp(signals.peak, [0.05, 0.4], [0.98, 0.65]))
    if shifts[-1] > 0.7 * signals.peak and shifts[-1] > _WEAKEST:
        what = f"U0 changes by {shifts[-1]:.1%} and stays, but not as a resistance to earth would make it."
        return Nature("disturbance", "unbalance_change", min(probability, 0.9), what)
    return Nature(
        "disturbance",
        "switching",
        probability,
        f"A transient moves U0 by {signals.peak:.1%} at most, and dies away.",
    )
