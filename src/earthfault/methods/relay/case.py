"""One event under examination: its signals, and the costlier tests, each run only when asked for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earthfault.methods.relay.drive import Drive, feeder_misfits, fit_drive
from earthfault.methods.relay.locate import Placement, locate
from earthfault.methods.relay.signals import Signals


@dataclass(frozen=True, eq=False)
class Case:
    signals: Signals

    @cached_property
    def placement(self) -> Placement | None:
        return locate(self.signals, self._network_drive) if self.signals.window.bus.feeders else None

    @cached_property
    def _network_drive(self) -> Drive | None:
        return fit_drive(self.signals, self.signals.span(4))

    @cached_property
    def drive(self) -> Drive | None:
        """With the source feeder's own misfits, where there is one."""
        drive, signals = self._network_drive, self.signals
        if drive is None or self.placement is None or self.source is None:
            return drive
        current = self.placement.signs[self.source] * signals.currents[self.source]
        return replace(drive, feeder_misfits=feeder_misfits(signals, signals.span(4), current[None])[:, 0])

    @property
    def is_open_in_air(self) -> bool:
        """The phase currents show an open conductor, and no resistance to earth explains u0."""
        is_open = self.signals.supply.open_conductor is not None
        return is_open and not (self.drive is not None and self.drive.misfit < 0.3)

    @cached_property
    def source(self) -> int | None:
        """The feeder from which the change in u0 clearly comes, with its CT as wired or clearly reversed."""
        placement = self.placement
        if placement is None or placement.feeder is None or placement.probabilities[placement.feeder] < 0.85:
            return None
        return placement.feeder if self.signals.stand_out[placement.feeder] else None

    @cached_property
    def is_source_switched_off(self) -> bool:
        """Two cycles on, the source feeder carries nothing, not even its share of the swing."""
        if self.source is None or len(self.signals.shifts) < 3 or not self.signals.window.event.has_onset:
            return False
        current = np.abs(self.signals.supply.residuals)
        others = np.delete(current[:, 3], self.source).max(initial=0)
        return bool(current[self.source, 3] < max(0.3 * current[self.source, 0], 0.005 * others))
