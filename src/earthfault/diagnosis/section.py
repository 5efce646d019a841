"""Find, judge and join the events of one section, whether its signals come whole or in parts."""

import math

from earthfault.core.bus import Bus
from earthfault.core.diagnosis import EventDiagnosis
from earthfault.core.steps import Steps, finished
from earthfault.diagnosis.timeline import Entry, Timeline
from earthfault.events.finder import Event, EventFinder
from earthfault.events.window import CYCLES_AFTER, Window, cut_window
from earthfault.methods import Method, judging

_HINDSIGHT_CYCLES = 3
"""An onset is traced back by less than this, and a window's lead is shorter."""


class SectionJudge:
    """`scan` takes every sample once. Judging takes the recent signals again, from `needed_from` on."""

    def __init__(self, bus: Bus, method: Method) -> None:
        self.finder = EventFinder.for_bus(bus)
        self.timeline = Timeline(bus)
        self._method, self._period = method, bus.period
        self._ended: list[Event] = []
        self._last_judged = -math.inf
        self.samples = 0

    def scan(self, bus: Bus) -> None:
        self._ended += self.finder.feed_bus(bus)
        self.samples += bus.samples

    @property
    def waiting(self) -> list[Event]:
        """The events that are not in the timeline yet."""
        events = (*self._ended, self.finder.open_event)
        return [event for event in events if event and event.onset > self._last_judged]

    @property
    def is_idle(self) -> bool:
        return not (self._ended or self.timeline.entries or self.finder.open_event)

    @property
    def needed_from(self) -> int:
        """A whole number of the timeline's cycles."""
        first, followed, cycle = self._next_onset, self.timeline.needed_from, self.timeline.cycle
        first -= _HINDSIGHT_CYCLES * cycle
        return max(0, first if followed is None else min(first, followed)) // cycle * cycle

    @property
    def _next_onset(self) -> int:
        """No event that is still to be judged begins before this."""
        unseen = self.samples - round(_HINDSIGHT_CYCLES * self._period)
        return min([unseen, *(event.onset for event in self.waiting)])

    def is_ripe(self, event: Event) -> bool:
        """Its window is complete, and no later event can still cut it short."""
        return self.samples - event.onset >= (CYCLES_AFTER + _HINDSIGHT_CYCLES) * self._period

    def settle(self, bus: Bus, start: int) -> None:
        """Put the events whose windows are complete into the timeline. `bus` begins at sample `start`."""
        waiting = self.waiting
        count = len(waiting) - (bool(waiting) and not self.is_ripe(waiting[-1]))
        finished(self._adding(self.timeline, count, bus, start))
        if count:
            self._last_judged = waiting[count - 1].onset
        self._ended = [event for event in self._ended if event.onset > self._last_judged]

    def take_closed(self) -> list[Entry]:
        """Remove what nothing can change any more from the timeline."""
        return self.timeline.take_closed(self._next_onset)

    def as_if_ended(self, bus: Bus, start: int) -> Steps[Timeline]:
        """The timeline of a record that ends here. The judge is left as it was."""
        timeline = self.timeline.copy()
        yield from self._adding(timeline, len(self.waiting), bus, start)
        return timeline

    def _adding(self, timeline: Timeline, count: int, bus: Bus, start: int) -> Steps[None]:
        timeline.move_to(bus, start)
        events = [event.counted_from(start) for event in self.waiting]
        stops = [*(event.onset for event in events[1:]), bus.samples]
        previous = self._last_judged - start
        for event, following in zip(events[:count], stops, strict=False):
            window = cut_window(bus, event, previous, following)
            # A fault's clearing rings on, and its halves could pass for switching and a new fault.
            halves = window.halves() if timeline.pause_before(window) > CYCLES_AFTER else None
            for part, judged in (yield from _judged(window, halves, self._method)):
                timeline.add(part, judged)
            previous = event.onset


def _judged(
    window: Window, halves: tuple[Window, Window] | None, method: Method
) -> Steps[list[tuple[Window, EventDiagnosis]]]:
    """One event; or two, where switching is followed so closely by a fault that they share a window."""
    if halves and (halves[1].shift or 0) > 1.5 * (halves[0].shift or 0):
        head, tail = halves
        first = yield from judging(method, head)
        if first.verdict != "earth_fault":
            second = yield from judging(method, tail)
            if second.verdict == "earth_fault":
                return [(head, first), (tail, second)]
    return [(window, (yield from judging(method, window)))]
