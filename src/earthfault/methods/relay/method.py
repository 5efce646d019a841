"""The relay method's verdict on one event."""

from dataclasses import replace

import numpy as np

from earthfault.core.bus import PHASES
from earthfault.core.diagnosis import EventDiagnosis
from earthfault.core.finding import Finding
from earthfault.events.window import Window
from earthfault.methods.relay import fault_signs, lookalikes, weak_faults
from earthfault.methods.relay.case import Case
from earthfault.methods.relay.estimates import conduction_end, count_strikes, resistance_and_current
from earthfault.methods.relay.locate import Placement
from earthfault.methods.relay.nature import WEAKEST, Nature
from earthfault.methods.relay.phase import faulted_phase
from earthfault.methods.relay.signals import Signals

_SURE_ENOUGH = 0.7
"""Below this probability no feeder is named."""
_MOST_SURE = 0.995
_MOST_SURE_OF_ONE_BAY = 0.95
"""Its CT may be reversed, and often nothing would show it."""
_SOLID_OHMS = 200.0


class RelayMethod:
    name = "relay"

    def judge(self, window: Window) -> EventDiagnosis:
        answer = self._judge(window)
        could_be_fault = answer.verdict == "earth_fault" or (answer.u0_percent or 0) > 100 * WEAKEST
        if answer.feeder or not (window.bus.set_aside and could_be_fault):
            return answer
        # No feeder carries it, so look among the currents that a name or a guess kept out.
        second = self._judge(window.widened())
        if second.feeder not in dict(window.bus.set_aside) or second.confidence < 0.85:
            return answer
        assert second.feeder is not None
        message = f"{second.feeder} was taken for no feeder of this section, yet it carries the fault."
        finding = Finding("role_doubted", message, (second.feeder,))
        return replace(second, confidence=min(second.confidence, 0.9), findings=(*second.findings, finding))

    def _judge(self, window: Window) -> EventDiagnosis:
        case = Case(Signals(window))
        nature = _nature(case)
        shifts = case.signals.shifts
        answer = EventDiagnosis(
            verdict=nature.verdict,
            kind=nature.kind,
            onset_s=window.time_s(window.onset) if window.event.has_onset else None,
            duration_s=(window.event.end - window.event.onset) / window.bus.rate_hz,
            u0_percent=100 * float(shifts.max() if len(shifts) else case.signals.peak),
            confidence=nature.probability,
            bus=window.bus.name,
            reason=nature.reason,
        )
        if nature.kind == "vt_fuse":
            return replace(
                answer, findings=(Finding("vt_fuse", f"{nature.reason} A VT fuse seems to have blown."),)
            )
        if nature.kind == "standing_u0":
            return replace(answer, findings=(Finding("standing_u0", nature.reason),))
        if nature.verdict != "earth_fault":
            return answer
        if nature.kind == "solidly_earthed":
            low_phase = PHASES[case.signals.supply.lone_low_phase or 0]
            scope = Finding("solidly_earthed", "The methods are not made for a solidly earthed network.")
            return replace(_located(answer, case), kind="solid", phase=low_phase, findings=(scope,))
        return _described(_located(answer, case), case)


def _nature(case: Case) -> Nature:
    """The first test with something to say decides."""
    if not len(case.signals.u0_phasors):
        return lookalikes.cut_short(case.signals)
    tests = [lookalikes.one_phase_lost, lookalikes.ferroresonance, lookalikes.energising, lookalikes.transfer]
    if case.signals.window.event.has_onset:
        tests += [
            lookalikes.two_phases_to_earth,
            lookalikes.open_in_air,
            fault_signs.large_shift,
            fault_signs.restrikes,
            weak_faults.lasting_drive,
            weak_faults.brief_drive,
            fault_signs.lone_strike,
        ]
    else:
        tests += [fault_signs.from_start]
    return next(filter(None, (test(case) for test in tests)), None) or lookalikes.not_earth_fault(
        case.signals
    )


def _located(answer: EventDiagnosis, case: Case) -> EventDiagnosis:
    placement, feeders = case.placement, case.signals.window.bus.feeders
    if placement is None:
        return replace(
            answer,
            reason=f"{answer.reason} With no feeder's residual current, no feeder can be named.",
        )
    probability = float(placement.probabilities.max())
    answer = replace(answer, evidence=placement.evidence)
    if probability < _SURE_ENOUGH:
        names = [*(feeder.name for feeder in feeders), "elsewhere"]
        rivals = " and ".join(names[k] for k in np.argsort(-placement.probabilities)[:2])
        reason = f"{answer.reason} The currents do not decide between {rivals}."
        return replace(answer, reason=reason, confidence=answer.confidence * probability)
    shifts = case.signals.shifts
    if case.is_source_switched_off and shifts[3:].max(initial=0) > 1.2 * shifts[:3].max():
        reason = f"{answer.reason} It grows after a feeder was switched off, which hides where it began."
        return replace(answer, reason=reason, confidence=answer.confidence / 2)
    if len(feeders) == 1 and not feeders[0].is_polarity_known:
        probability = min(probability, _MOST_SURE_OF_ONE_BAY)
    dead = case.signals.window.bus.dead_feeders
    if placement.feeder is None and dead:
        answer = replace(
            answer, reason=f"{answer.reason} It may be on {' or '.join(dead)}, which reads nothing."
        )
        probability *= _SURE_ENOUGH
    return replace(
        answer,
        location="elsewhere" if placement.feeder is None else "feeder",
        feeder=None if placement.feeder is None else feeders[placement.feeder].name,
        confidence=answer.confidence * min(probability, _MOST_SURE),
        findings=tuple(_wiring_findings(placement, case.signals.window)),
    )


def _wiring_findings(placement: Placement, window: Window) -> list[Finding]:
    feeders = window.bus.feeders
    names = tuple(
        feeder.name
        for feeder, sign, odds in zip(feeders, placement.signs, placement.sign_odds, strict=True)
        if sign < 0 and odds > 1
    )
    if len(names) == len(feeders) > 1:
        culprit = (
            "all the residual currents are" if window.bus.is_sign_known else "U0, or all the currents, are"
        )
        return [Finding("reversed_ct", f"It seems that {culprit} reversed. This was allowed for.", names)]
    findings = [
        Finding("reversed_ct", f"The CT of {name} seems reversed. This was allowed for.", (name,))
        for name in names
    ]
    if len(feeders) == 1 and not names and not feeders[0].is_polarity_known:
        message = f"With one bay, polarity is assumed: {feeders[0].name} is positive into the feeder."
        findings.append(Finding("polarity_assumed", message, (feeders[0].name,)))
    return findings


def _described(answer: EventDiagnosis, case: Case) -> EventDiagnosis:
    signals, window = case.signals, case.signals.window
    phase = faulted_phase(case)
    strikes = count_strikes(signals, phase)
    end = conduction_end(case, phase)
    opened = signals.supply.open_conductor
    is_broken = opened is not None or bool(
        case.drive and case.drive.is_beyond_break and case.drive.misfit < 0.15
    )
    ohms = amperes = None
    can_measure = window.bus.is_primary and strikes == 1 and not is_broken
    if can_measure and answer.location == "feeder" and phase is not None and case.placement:
        assert case.placement.feeder is not None
        ohms, amperes = resistance_and_current(case, case.placement.feeder, phase, end) or (None, None)
    findings = answer.findings
    if is_broken:
        findings += (
            Finding("open_conductor", "The faulted conductor seems to be open: a wire may be on the ground."),
        )
    if not window.event.has_onset:
        findings += (Finding("no_onset", "No quiet cycle precedes the fault, so its onset is unknown."),)
    return replace(
        answer,
        kind="broken_conductor" if is_broken else _kind(case, strikes, end, ohms),
        phase=None if phase is None else PHASES[phase],
        strikes=strikes,
        duration_s=((len(window.u0) if end is None else end) - window.onset) / window.bus.rate_hz,
        has_cleared=end is not None,
        resistance_ohm=ohms,
        current_a=amperes,
        findings=findings,
    )


def _kind(case: Case, strikes: int, end: int | None, ohms: float | None) -> str:
    signals, window = case.signals, case.signals.window
    if not window.event.has_onset:
        return "in_progress"
    is_brief = end is not None and end - window.onset < 5 * window.period
    if is_brief and (strikes == 1 or (end or 0) - window.onset < 1.5 * window.period):
        return "self_clearing"
    is_sudden = np.abs(signals.u0_phasors[:2]).max() > 0.7 and abs(signals.u0_phasors[0]) > 0.55
    if strikes > 1:
        is_smooth = case.drive is not None and case.drive.misfit < 0.35 and signals.peak < 0.6
        return "arcing" if is_smooth else "restriking"
    if ohms < _SOLID_OHMS if ohms else is_sudden:
        return "solid"
    return (
        "arcing"
        if case.drive and case.drive.misfit > 0.1 + 1.5 / window.period and not is_sudden
        else "high_impedance"
    )
