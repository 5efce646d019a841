"""Join a section's events into faults: restrikes, growth and clearing belong to the fault that began them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from earthfault.core.arrays import Complexes, Floats
from earthfault.core.bus import Bus
from earthfault.core.diagnosis import EventDiagnosis
from earthfault.events.window import Window
from earthfault.transforms.phasors import cycle_phasors

_GONE = 0.3
"""The share of its largest shift in U0 below which a fault counts as gone."""
_STEADY_CYCLES = 5
"""A fault that held this long and then went was switched off; what follows is a reclosure, no restrike."""
_PAUSE_CYCLES = 25
"""A strike after a longer pause is a new fault."""


class Timeline:
    """Takes one section's judged events in order."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._events: list[EventDiagnosis] = []
        self._fault: tuple[int, Window] | None = None
        """The latest earth fault's place in the list, and its first window."""

    def add(self, window: Window, event: EventDiagnosis) -> None:
        if self._fault and self._absorb(*self._fault, window, event):
            return
        if event.verdict == "earth_fault":
            self._fault = len(self._events), window
            event = self._followed(window, window, event)
        if event.verdict != "no_event" or event.findings:
            self._events.append(event)

    @property
    def events(self) -> list[EventDiagnosis]:
        return self._events

    def pause_before(self, window: Window) -> float:
        """Cycles from the end of the latest fault to this onset: negative while it lasts."""
        if self._fault is None:
            return np.inf
        index, first = self._fault
        since_s = (window.event.onset - first.event.onset) / self._bus.rate_hz
        return (since_s - (self._events[index].duration_s or 0)) * self._bus.frequency_hz

    def _absorb(self, index: int, first: Window, window: Window, event: EventDiagnosis) -> bool:
        fault = self._events[index]
        since_s = (window.event.onset - first.event.onset) / self._bus.rate_hz
        pause = self.pause_before(window)
        if pause > _PAUSE_CYCLES or event.verdict == "other_fault":
            return False
        before, after = self._shift_around(first, window)
        if pause < 2:
            if after < 0.6 * before and (event.strikes or 1) < 3:
                if fault.has_cleared or after < _GONE * before:
                    self._events[index] = replace(fault, duration_s=since_s, has_cleared=True)
                return True
            if event.verdict != "earth_fault":
                return event.verdict != "disturbance" or event.kind in ("ring_down", "unbalance_change")
        was_steady = (fault.duration_s or 0) * self._bus.frequency_hz > _STEADY_CYCLES * (fault.strikes or 1)
        if pause >= 2 and was_steady and fault.kind != "restriking":
            return False
        if event.verdict != "earth_fault" or _is_another(fault, event, has_grown=after > 2 * before):
            return False
        merged = _merge(fault, event, since_s, is_restrike=pause >= 0 or (event.strikes or 1) > 1)
        self._events[index] = self._followed(first, window, merged)
        return True

    @cached_property
    def _u0(self) -> Complexes | Floats:
        """U0 by cycle, against the supply's angle so that a drifting frequency does not move it."""
        u0 = cycle_phasors(self._bus.u0, self._bus.period) / self._bus.base_v
        if self._bus.emfs is None:
            return np.abs(u0)
        return u0 * np.exp(-1j * np.angle(cycle_phasors(self._bus.emfs[0], self._bus.period)))

    def _cycle(self, sample: int) -> int:
        return min(sample // round(self._bus.period), len(self._u0) - 1)

    def _shifts(self, first: Window, start: int, stop: int | None) -> Floats:
        """How far U0 is from where it stood before the fault, over a range of cycles."""
        has_reference = first.event.has_onset and self._cycle(first.event.onset) > 0
        reference = self._u0[self._cycle(first.event.onset) - 1] if has_reference else 0
        return np.abs(self._u0[start:stop] - reference)

    def _shift_around(self, first: Window, window: Window) -> tuple[float, float]:
        cycle, last = self._cycle(window.event.onset), self._cycle(window.stop - round(window.period))
        before = self._shifts(first, max(0, cycle - 1), max(1, cycle))[0]
        return float(before), float(self._shifts(first, max(cycle, last - 1), max(cycle, last) + 1).max())

    def _followed(self, first: Window, window: Window, fault: EventDiagnosis) -> EventDiagnosis:
        """Carry a fault that outlasts its window on, until U0 falls back or the record ends."""
        if fault.has_cleared or window.stop == self._bus.samples:
            return fault
        cycle = max(self._cycle(window.event.onset), self._cycle(window.stop) - 1)
        shifts = self._shifts(first, cycle, None)
        gone = np.flatnonzero(shifts < _GONE * (fault.u0_percent or 0) / 100)
        end = (cycle + gone[0]) * round(self._bus.period) if len(gone) else self._bus.samples
        return replace(
            fault, duration_s=(end - first.event.onset) / self._bus.rate_hz, has_cleared=bool(len(gone))
        )


def _is_another(fault: EventDiagnosis, event: EventDiagnosis, has_grown: bool) -> bool:
    """A second fault is sure of another feeder, or outgrows the first on another phase."""
    elsewhere = event.location == "feeder" and fault.location != "unknown" and event.feeder != fault.feeder
    other_phase = None not in (fault.phase, event.phase) and fault.phase != event.phase
    return (elsewhere and event.confidence > 0.9) or (other_phase and has_grown and (event.strikes or 1) == 1)


def _merge(fault: EventDiagnosis, event: EventDiagnosis, since_s: float, is_restrike: bool) -> EventDiagnosis:
    # The first event has the cleanest reference, so it speaks for the fault unless it is much the weaker.
    is_better = (event.u0_percent or 0) > 3 * (fault.u0_percent or 0) or (
        fault.location == "unknown" and event.location != "unknown"
    )
    lead = event if is_better else fault
    strikes = (fault.strikes or 1) + ((event.strikes or 1) if is_restrike else 0)
    kind = lead.kind
    if fault.onset_s is None:
        kind = fault.kind
    elif is_restrike and kind in ("solid", "self_clearing"):
        kind = "restriking"
    has_ohms = kind != "restriking"
    return replace(
        lead,
        kind=kind,
        phase=lead.phase or fault.phase or event.phase,
        onset_s=fault.onset_s,
        duration_s=since_s + (event.duration_s or 0),
        has_cleared=event.has_cleared,
        strikes=strikes,
        resistance_ohm=lead.resistance_ohm if has_ohms else None,
        current_a=lead.current_a if has_ohms else None,
        findings=tuple(
            dict.fromkeys(lead.findings + tuple(f for f in fault.findings if f.code == "no_onset"))
        ),
    )
