"""The status channels that changed, to hold the relay's action against the verdict."""

from dataclasses import dataclass

import numpy as np

from earthfault.core.arrays import Floats
from earthfault.core.recording import Recording
from earthfault.report.scenes import Scene

_MOST_BARS = 1000
_LISTED_OF_ONE, _LISTED = 4, 40


@dataclass(frozen=True, eq=False)
class Contact:
    name: str
    starts_on: bool
    changes_s: Floats

    def on_spans(self, end_s: float) -> Floats:
        """Shape (spans, 2). The shortest pauses of a chattering contact are closed."""
        edges = np.append([0.0] * self.starts_on, self.changes_s)
        spans = np.append(edges, [end_s] * (len(edges) % 2)).reshape(-1, 2)
        pauses = np.sort(np.argsort(spans[:-1, 1] - spans[1:, 0])[: _MOST_BARS - 1])
        return np.column_stack([spans[np.append(0, pauses + 1), 0], spans[np.append(pauses, -1), 1]])


@dataclass(frozen=True, slots=True)
class Change:
    time_s: float
    name: str
    is_on: bool
    event: int | None
    """The latest earth fault that had begun, or failing that the latest event."""
    delay_s: float


def changed_contacts(recording: Recording) -> list[Contact]:
    """In the order of their first change."""
    contacts = [
        Contact(name, bool(states[0]), recording.time_s[np.flatnonzero(states[1:] != states[:-1]) + 1])
        for name, states in zip(recording.status_names, recording.status, strict=False)
        if states.any() and not states.all()
    ]
    return sorted(contacts, key=lambda contact: contact.changes_s[0])


def listed_changes(contacts: list[Contact], scenes: list[Scene]) -> list[Change]:
    """Each contact's first few, counted from shortly before the main event if it has more."""
    timed = [scene for scene in scenes if scene.event.onset_s is not None]
    since_s = scenes[0].around(1, 0)[0] if scenes else 0.0
    changes = []
    for contact in contacts:
        first = int(np.searchsorted(contact.changes_s, since_s))
        first = max(0, min(first, len(contact.changes_s) - _LISTED_OF_ONE))
        for count, time_s in enumerate(contact.changes_s[first : first + _LISTED_OF_ONE].tolist(), first):
            begun = [scene for scene in timed if scene.start_s <= time_s]
            cause = max(begun, key=lambda s: (s.event.verdict == "earth_fault", s.start_s), default=None)
            is_on = contact.starts_on == bool(count % 2)
            delay_s = time_s - cause.start_s if cause else 0.0
            changes.append(Change(time_s, contact.name, is_on, cause.index if cause else None, delay_s))
    nearest = sorted(changes, key=lambda change: abs(change.time_s - since_s))[:_LISTED]
    return sorted(nearest, key=lambda change: change.time_s)
