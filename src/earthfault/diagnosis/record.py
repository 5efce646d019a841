"""Diagnose one recording: understand the station, find the events, judge each, and pick the main one."""

from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from earthfault.core.bus import Bus
from earthfault.core.diagnosis import Answer, Diagnosis, EventDiagnosis
from earthfault.core.recording import Recording
from earthfault.diagnosis.timeline import Timeline
from earthfault.events.finder import find_events
from earthfault.events.window import CYCLES_AFTER, Window, cut_windows
from earthfault.io import read
from earthfault.methods import Method, Selective, as_method
from earthfault.station.assemble import understand

if TYPE_CHECKING:
    from earthfault.station.site import Site

_GRAVITY = {"earth_fault": 4, "undetermined": 3, "other_fault": 2, "disturbance": 1, "no_event": 0}


def diagnose(
    source: str | Path | Recording,
    *,
    method: str | Method | None = None,
    model: str | Path | None = None,
    site: "str | Path | Site | None" = None,
    encoding: str | None = None,
    rate_hz: float | None = None,
) -> Diagnosis:
    """Say whether a recording holds an earth fault, when, on which phase and on which feeder.

    `source` is a file or a `Recording`; `encoding` and `rate_hz` are passed to `read`.
    `model` is one made by `earthfault train`; it implies its method.
    Raises an `EarthfaultError` where the file cannot be read or its channels cannot be understood.
    """
    judge = as_method(method, model)
    if isinstance(site, str | Path):
        from earthfault.station.site import load_site

        site = load_site(site)
    recording = source if isinstance(source, Recording) else read(source, encoding=encoding, rate_hz=rate_hz)
    station = understand(recording, site)
    station.require_voltages()
    if isinstance(judge, Selective):
        judge.require_fit(station.buses, recording.label)
    events = _without_echoes(_all_events(station.buses, judge))
    main = _main_event(events)
    if main is not None:
        answer: Answer = events[main]
    elif _examined_s(station.buses) > 0.8 * recording.time_s[-1:].sum():
        answer = Answer(
            verdict="no_event", confidence=0.98, reason="Nothing changes beyond the record's own noise."
        )
    else:
        answer = Answer(
            verdict="undetermined",
            kind="unusable",
            confidence=0.0,
            reason="Too little of the record could be examined."
            if station.buses
            else "No live voltage was found.",
        )
    findings = station.findings + tuple(finding for event in events for finding in event.findings)
    common = {field.name: getattr(answer, field.name) for field in fields(Answer)}
    common["findings"] = tuple(dict.fromkeys(findings))
    return Diagnosis(
        **common,
        file=str(recording.path) if recording.path else None,
        method=judge.name,
        events=tuple(events),
        main_event=main,
    )


def _examined_s(buses: tuple[Bus, ...]) -> float:
    return sum({bus.start_s: bus.samples / bus.rate_hz for bus in buses}.values())


def _all_events(buses: tuple[Bus, ...], method: Method) -> list[EventDiagnosis]:
    """In order of time. A fault that runs on through a gap in the record is one fault."""
    timed: list[tuple[float, EventDiagnosis]] = []
    for bus in buses:
        events = _bus_events(bus, method)
        if events and events[0].kind == "in_progress" and timed:
            began, fault = timed[-1]
            if (fault.bus, fault.has_cleared) == (bus.name, False):
                rest = events.pop(0)
                lasting = round(bus.start_s - began + (rest.duration_s or 0), 4)
                timed[-1] = began, replace(fault, duration_s=lasting, has_cleared=rest.has_cleared)
        latest = bus.start_s
        for event in events:
            latest = event.onset_s or latest
            timed.append((latest, event))
    return [event for _, event in sorted(timed, key=lambda pair: pair[0])]


def _bus_events(bus: Bus, method: Method) -> list[EventDiagnosis]:
    timeline = Timeline(bus)
    for window in cut_windows(bus, find_events(bus)):
        # A fault's clearing rings on, and its halves could pass for switching and a new fault.
        halves = window.halves() if timeline.pause_before(window) > CYCLES_AFTER else None
        for part, event in _judged(window, halves, method):
            timeline.add(part, event)
    return [_rounded(event) for event in timeline.events]


def _judged(
    window: Window, halves: tuple[Window, Window] | None, method: Method
) -> list[tuple[Window, EventDiagnosis]]:
    """One event; or two, where switching is followed so closely by a fault that they share a window."""
    if halves:
        head, tail = halves
        first = method.judge(head)
        if first.verdict != "earth_fault":
            second = method.judge(tail)
            if second.verdict == "earth_fault" and (second.u0_percent or 0) > 1.5 * (first.u0_percent or 0):
                return [(head, first), (tail, second)]
    return [(window, method.judge(window))]


def _rounded(event: EventDiagnosis) -> EventDiagnosis:
    """No more digits than the estimates have."""

    def figures(value: float | None) -> float | None:
        return None if value is None else float(f"{value:.3g}")

    return replace(
        event,
        onset_s=None if event.onset_s is None else round(float(event.onset_s), 6),
        duration_s=None if event.duration_s is None else round(float(event.duration_s), 4),
        resistance_ohm=figures(event.resistance_ohm),
        current_a=figures(event.current_a),
        u0_percent=figures(event.u0_percent),
        confidence=round(float(event.confidence), 3),
    )


def _without_echoes(events: list[EventDiagnosis]) -> list[EventDiagnosis]:
    """A fault shows faintly on the other sections, through the transformer's winding capacitance."""
    faults = [event for event in events if event.verdict == "earth_fault"]
    if len({event.bus for event in events}) < 2:
        return events

    def is_echo(event: EventDiagnosis) -> bool:
        return any(
            fault.bus != event.bus
            and event.feeder in (None, fault.feeder)
            and (event.u0_percent or 0) < 0.25 * (fault.u0_percent or 0)
            and -0.05 < (event.onset_s or 0) - (fault.onset_s or 0) < (fault.duration_s or 0) + 0.05
            for fault in faults
        )

    echo = "U0 follows an earth fault on another section, faintly."
    return [
        EventDiagnosis(
            verdict="disturbance",
            kind="coupled",
            onset_s=event.onset_s,
            duration_s=event.duration_s,
            u0_percent=event.u0_percent,
            confidence=0.9,
            bus=event.bus,
            reason=echo,
        )
        if event.verdict in ("earth_fault", "undetermined") and is_echo(event)
        else event
        for event in events
    ]


def _main_event(events: list[EventDiagnosis]) -> int | None:
    """The gravest verdict. Among those of about the largest size, the first that names a feeder."""
    if not events:
        return None
    gravest = max(_GRAVITY[event.verdict] for event in events)
    rivals = [k for k, event in enumerate(events) if _GRAVITY[event.verdict] == gravest]
    largest = max(events[k].u0_percent or 0 for k in rivals)
    large = [k for k in rivals if (events[k].u0_percent or 0) >= 0.25 * largest]
    return next((k for k in large if events[k].location == "feeder"), large[0])
