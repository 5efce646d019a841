"""Judge every event of a station's sections."""

from dataclasses import replace

from earthfault.core.bus import Bus
from earthfault.core.diagnosis import EventDiagnosis
from earthfault.core.steps import Stage, Steps
from earthfault.diagnosis.section import SectionJudge
from earthfault.methods import Method


def judge_events(buses: tuple[Bus, ...], method: Method) -> Steps[list[EventDiagnosis]]:
    return without_echoes((yield from _in_order(buses, method)))


def _in_order(buses: tuple[Bus, ...], method: Method) -> Steps[list[EventDiagnosis]]:
    """In order of time. A fault that runs on through a gap in the record is one fault."""
    timed: list[tuple[float, EventDiagnosis]] = []
    for bus in buses:
        events = yield from _bus_events(bus, method)
        if events and events[0].kind == "in_progress" and timed:
            began, fault = timed[-1]
            if (fault.bus, fault.has_cleared) == (bus.name, False):
                timed[-1] = began, carried_on(fault, events.pop(0), bus.start_s - began)
        latest = bus.start_s
        for event in events:
            latest = event.onset_s or latest
            timed.append((latest, event))
    return [event for _, event in sorted(timed, key=lambda pair: pair[0])]


def carried_on(fault: EventDiagnosis, rest: EventDiagnosis, since_s: float) -> EventDiagnosis:
    """A fault and its `rest`, which was in progress when the signals came back `since_s` after its onset."""
    lasting = round(since_s + (rest.duration_s or 0), 4)
    return replace(fault, duration_s=lasting, has_cleared=rest.has_cleared)


def _bus_events(bus: Bus, method: Method) -> Steps[list[EventDiagnosis]]:
    yield Stage.EVENTS
    judge = SectionJudge(bus, method)
    judge.scan(bus)
    timeline = yield from judge.as_if_ended(bus, 0)
    return [rounded(entry.event) for entry in timeline.entries]


def rounded(event: EventDiagnosis) -> EventDiagnosis:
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


def without_echoes(events: list[EventDiagnosis]) -> list[EventDiagnosis]:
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
        event.recast("disturbance", "coupled", 0.9, echo)
        if event.verdict in ("earth_fault", "undetermined") and is_echo(event)
        else event
        for event in events
    ]
