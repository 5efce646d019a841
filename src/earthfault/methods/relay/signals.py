"""The views of an event's signals that several of the method's parts need, each worked out once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earthfault.core.arrays import Bools, Complexes, Floats
from earthfault.events.window import Window
from earthfault.methods.relay.strikes import Strikes, find_strikes
from earthfault.methods.relay.supply import Supply
from earthfault.transforms.band import Band
from earthfault.transforms.phasors import cycle_phasors, white_noise


@dataclass(frozen=True, eq=False)
class Signals:
    window: Window

    @cached_property
    def strikes(self) -> Strikes:
        return find_strikes(self.window.u0_change, self.window.period, self.u0_noise)

    @cached_property
    def supply(self) -> Supply:
        return Supply(self.window)

    @cached_property
    def u0_phasors(self) -> Complexes:
        """The change in u0 in each cycle after the onset."""
        return cycle_phasors(self.window.u0_change[self.window.onset :], self.window.period)

    @cached_property
    def shifts(self) -> Floats:
        """The size of that change."""
        return np.abs(self.u0_phasors)

    @cached_property
    def peak(self) -> float:
        """The largest change in u0, less what noise adds to it."""
        return max(0.0, float(np.abs(self.window.u0_change).max()) - 3 * self.u0_noise)

    @cached_property
    def u0_noise(self) -> float:
        return white_noise(self.window.u0_change)

    @property
    def has_transient(self) -> bool:
        """False for a fault that was already steady when the record began."""
        return self.window.event.has_onset or len(self.strikes) > 0

    @cached_property
    def first_strike(self) -> int:
        """Where the transient worth looking at begins: the onset, or failing that the largest strike."""
        if self.window.event.has_onset or not len(self.strikes):
            return self.window.onset
        return max(0, int(self.strikes.at[np.abs(self.strikes.steps).argmax()]) - 2 * self.strikes.reach)

    @cached_property
    def band(self) -> Band:
        return Band.for_signal(len(self.window.u0), self.window.period, self.window.event.has_onset)

    @cached_property
    def u0_spectra(self) -> Complexes:
        """Of the derivative of the change in u0, of the change itself and of its integral."""
        return self.band.spectrum(self.window.u0_change) * self.band.calculus

    @cached_property
    def u0_terms(self) -> Floats:
        """The currents that a unit capacitor, resistor and coil would draw from the change in u0."""
        return self.band.signal(self.u0_spectra)

    @cached_property
    def currents(self) -> Floats:
        """The feeders' changes, in the band."""
        return self.band.signal(self.band.spectrum(self.window.residual_changes))

    @cached_property
    def stand_out(self) -> Bools:
        """The feeders whose change is well above their noise."""
        after = self.currents[:, self.span(4)].std(axis=1)
        if not self.window.event.has_onset:
            return after > 0
        before = self.currents[:, : max(1, self.span(1).start)].std(axis=1)
        # The wave was fitted to those very samples, so they understate the noise; its hiss does not.
        hiss = (
            np.diff(self.window.residual_changes[:, : self.window.onset], 2).std(axis=1)
            if self.window.onset > 3
            else 0
        )
        return after > 3 * np.maximum(before, hiss * np.sqrt(1.2 / self.window.period))

    @cached_property
    def causes(self) -> Floats | None:
        """The currents to earth that could drive u0 from the onset on, in the band, for phases A, B and C.

        Rows 0-2: through a resistance. Rows 3-5: through a resistance beyond a break, which the load
        feeds with u0 - e / 2. Rows 6-8: the charging current that is lost with an open conductor.
        """
        window, band = self.window, self.band
        if window.phases is None:
            return None
        phases = band.spectrum(window.phases * (np.arange(len(window.u0)) >= window.onset))
        u0 = phases.mean(axis=0)
        return band.signal(np.vstack([phases, 1.5 * u0 - phases / 2, (u0 - phases) * band.s]))

    def span(self, cycles: float, start: int | None = None) -> slice:
        """The band's samples for so many cycles from the onset, or from `start`."""
        window = self.window
        first = window.onset if start is None else start
        stop = first + cycles * window.period
        if not window.event.has_onset:
            stop = max(stop, (cycles + 0.75) * window.period)
        begin = min(max(0, int(first / self.band.step) - 2), self.band.length - 1)
        return slice(begin, max(begin + 1, min(self.band.length, round(stop / self.band.step))))
