"""What the finder finds."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Event:
    """Sample numbers in the stream that was fed."""

    onset: int
    end: int
    """Where the waveforms became steady again, or the next event began. A fault may outlast it."""
    has_onset: bool = True
    """False where U0 was raised from the start or crept up, so that no quiet cycle lies just before."""
    second_onset: int | None = None
    """The strongest later jump in u0 or a current: a restrike, or a fault that follows switching."""

    def counted_from(self, sample: int) -> "Event":
        second = None if self.second_onset is None else self.second_onset - sample
        return Event(self.onset - sample, self.end - sample, self.has_onset, second)
