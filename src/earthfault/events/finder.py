"""The event finder. It compares each cycle with the one before, and each change with the recent noise."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earthfault.core.arrays import Bools, Floats
from earthfault.core.bus import Bus
from earthfault.transforms.phasors import carrier, white_noise

# Levels are RMS, per unit of the phase peak. Time goes in blocks of a quarter cycle.
_U0_FLOOR = 0.0007
_LINE_FLOOR = 0.008
_CURRENT_FLOOR = 0.08
"""Of the channel's own recent RMS."""
_JUMP = 16.0
"""A block's energy over the recent level that starts an event."""
_HINT = 5.0
_MEMORY = 8
_HISTORY = _MEMORY + 6
_ESCALATION = 3.0
_SIGNIFICANT_U0 = 0.03
_SIGNIFICANT_LINE = 0.06
_SAG = 0.02
_COLLAPSE = 0.3
_RAISED_U0 = 0.1
_DRIFT = 0.05
_QUIET_BLOCKS = 24
_SAME_EVENT_CYCLES = 12
_CHUNK = 1 << 15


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


@dataclass
class _Open:
    onset: int
    has_onset: bool
    last_active: int
    u0_noise: float = 0.0
    line_noise: float = 0.0
    u0_peak: float = 0.0
    line_peak: float = 0.0
    last_u0_trigger: int = -_HISTORY
    second_onset: int | None = None
    second_jump: float = 0.0
    sag_onset: int | None = None
    sag_blocks: int = 0
    """How long the line voltages have been changing without a break, since `sag_onset`."""
    has_sagged: bool = False
    lagging: tuple[float, float] = (0.0, 0.0)
    """The last block's levels. They join the peaks late, or a jump would be held against its own start."""


class EventFinder:
    """Feed it chunks of any size; the events do not depend on where the chunks were cut.

    Rows of a chunk: u0 per unit; then the three line-side voltages per unit, if `has_emfs`; then currents.
    """

    def __init__(self, period: float, rows: int, has_emfs: bool) -> None:
        self._period = period
        self._block = max(4, round(period / 4))
        self._voltage_rows = 4 if has_emfs else 1
        self._hint_rows = [0, *range(self._voltage_rows, rows)]
        self._lag = int(period) + 2
        self._taps = _cubic_taps(self._lag - period)
        self._samples: Floats = np.zeros((rows, 0), dtype=np.float32)
        self._differences: Floats = np.zeros((rows, 0), dtype=np.float32)
        self._energies: Floats = np.zeros((rows + 1, 0))
        self._turning = np.zeros((2, 3), dtype=complex)
        self._blocks_done = 0
        self._settled_u0: float | None = None
        self._open: _Open | None = None

    @property
    def open_event(self) -> Event | None:
        """The event that has begun and not yet ended."""
        return self._as_event(self._open, self._position(self._blocks_done)) if self._open else None

    def feed(self, chunk: Floats) -> list[Event]:
        """Take more samples, and return the events that they ended."""
        self._samples = np.concatenate([self._samples, chunk], axis=1, dtype=np.float32)
        blocks = (self._samples.shape[1] - self._lag) // self._block
        if blocks < (1 if self._blocks_done else 2):
            return []
        size = blocks * self._block
        now = self._samples[:, self._lag : self._lag + size]
        change = now - sum(tap * self._samples[:, k : k + size] for k, tap in enumerate(self._taps))
        self._differences = np.concatenate([self._differences, change], axis=1)
        if not self._blocks_done:
            self._look_at_start()
        events = self._follow(*self._measure(now, change))
        self._blocks_done += blocks
        self._samples = self._samples[:, size:].copy()
        self._differences = self._differences[:, -_HISTORY * self._block :].copy()
        return events

    def close(self) -> list[Event]:
        """The stream has ended."""
        event, self._open = self.open_event, None
        return [event] if event else []

    def _position(self, block: int) -> int:
        return self._lag + block * self._block

    def _look_at_start(self) -> None:
        """The first cycle has none before it, so it is judged by its level."""
        u0 = self._samples[0, : self._position(2)].astype(float)
        first = u0[: round(self._period)]
        self._settled_u0 = float(2 * abs(first @ carrier(len(first), self._period)) / len(first))
        hiss = white_noise(u0) ** 2
        unsteadiness = np.sqrt(
            max(0, np.mean(self._differences[0, : self._block] ** 2) - (5 + 60 / self._block) * hiss)
        )
        lead = u0[: self._block]
        noise = np.mean((lead - np.median(first[:3])) ** 2) + _U0_FLOOR**2
        if unsteadiness**2 > _JUMP * noise and noise < 0.01**2:
            onset = _change_point((u0 - lead.mean()) ** 2 / noise)
            self._open = _Open(onset, onset >= self._block, last_active=1, last_u0_trigger=1)
        elif self._settled_u0 > _RAISED_U0 + np.sqrt(hiss) or unsteadiness > _SIGNIFICANT_U0:
            self._open = _Open(0, has_onset=False, last_active=1)

    def _measure(self, now: Floats, change: Floats) -> tuple[Bools, Floats, Floats, Floats]:
        """For each block: which rows fire, their energy, their noise, and the fundamental of u0."""
        rows, blocks = len(now), now.shape[1] // self._block
        shape = (rows, blocks, self._block)
        # Filtered to the fundamental, a change in u0 stands out of noise that hides it sample by sample.
        turn = np.exp(-2j * np.pi / self._period * self._block * (self._blocks_done + np.arange(blocks)))
        pair = np.stack([change[0], now[0]]).reshape(2, blocks, -1)
        parts = (pair * carrier(self._block, self._period)).mean(axis=2) * turn
        parts = np.concatenate([self._turning, parts], axis=1)
        self._turning = parts[:, -3:]
        slow_change, level = np.abs(sum(parts[:, k : k + blocks] for k in range(4))) / 2
        energy = np.vstack([(change**2).reshape(shape).mean(axis=2), slow_change**2 / 2])

        known = self._energies.shape[1]
        history = np.concatenate([np.zeros((rows + 1, _HISTORY - known)), self._energies, energy], axis=1)
        self._energies = history[:, -min(_HISTORY, known + blocks) :]
        sums = sliding_window_view(history, _MEMORY, axis=1).sum(axis=2)
        seen = self._blocks_done + np.arange(blocks)
        # The newest blocks are left out of the noise, or a change that grows slowly would hide itself.
        noise = sums[:, 5 : 5 + blocks] / np.clip(seen - 1, 1, _MEMORY)
        older = sums[:, :blocks] / np.clip(seen - 6, 1, _MEMORY)
        noise[-1] = older[-1] + older[0] * 2 / self._period

        floor = np.empty_like(energy)
        floor[[0, -1]] = _U0_FLOOR**2
        floor[1 : self._voltage_rows] = _LINE_FLOOR**2
        currents = slice(self._voltage_rows, rows)
        floor[currents] = (
            _CURRENT_FLOOR**2 * 4 * (now[currents] ** 2).reshape(-1, blocks, self._block).mean(axis=2)
        )
        fired = energy > _JUMP * noise + floor
        fired[currents] &= (energy[currents] > 4 * _JUMP * noise[currents]) & (seen >= 4)
        lines = slice(1, self._voltage_rows)
        fired[lines] |= energy[lines] > np.maximum(4 * noise[lines], _COLLAPSE**2)
        fired &= seen >= 2
        fired[-1] &= seen >= 8
        return fired, energy, noise + floor / _JUMP, np.where(seen >= 3, level, np.nan)

    def _follow(self, fired: Bools, energy: Floats, noise: Floats, level: Floats) -> list[Event]:
        events = []
        lines = slice(1, self._voltage_rows)
        u0_rms = np.sqrt(energy[0]).tolist()
        line_rms = np.sqrt(energy[lines].max(axis=0, initial=0)).tolist()
        jumps = (energy / (noise + 1e-30))[self._hint_rows].max(axis=0).tolist()
        triggers = set(np.flatnonzero(fired.any(axis=0)).tolist())
        for k, u0_level in enumerate(level.tolist()):
            block, current, has_fired = self._blocks_done + k, self._open, k in triggers
            if has_fired:
                onset = self._onset(fired[:, k], energy[:, k], noise[:, k], after=len(level) - k - 1)
                onset += self._position(block + 1)
                if current is None or self._is_new(
                    current, block, onset, fired[:, k], u0_rms[k], line_rms[k]
                ):
                    if current:
                        events.append(self._as_event(current, onset))
                    line_noise = float(np.sqrt(noise[lines, k].max(initial=0)))
                    current = _Open(onset, True, block, float(np.sqrt(noise[0, k])), line_noise)
                if not current.sag_blocks and fired[lines, k].any():
                    current.sag_onset = onset
                if fired[0, k] or fired[-1, k]:
                    current.last_u0_trigger = block
            elif current is None:
                assert self._settled_u0 is not None
                if u0_level > self._settled_u0 + _DRIFT:
                    current = _Open(self._position(block - 3), has_onset=False, last_active=block)
                elif u0_level < self._settled_u0:
                    self._settled_u0 = u0_level
            if current and (stage := self._next_stage(current, block, line_rms[k])):
                events.append(self._as_event(current, stage.onset))
                current = stage
            if current:
                if jumps[k] > _HINT:
                    self._note_hint(current, block, energy[:, k], noise[:, k], len(level) - k - 1)
                current.u0_peak = max(current.u0_peak, current.lagging[0])
                current.line_peak = max(current.line_peak, current.lagging[1])
                current.lagging = u0_rms[k], line_rms[k]
                u0_limit = max(
                    3 * current.u0_noise, 0.05 * current.u0_peak, _U0_FLOOR if current.has_onset else 0.02
                )
                line_limit = max(3 * current.line_noise, 0.1 * current.line_peak, 2 * _LINE_FLOOR)
                if has_fired or u0_rms[k] > u0_limit or line_rms[k] > line_limit:
                    current.last_active = block
                elif block - current.last_active >= _QUIET_BLOCKS:
                    events.append(self._as_event(current, self._position(block)))
                    current, self._settled_u0 = None, u0_level
            self._open = current
        return events

    def _onset(self, fired: Bools, energy: Floats, noise: Floats, after: int) -> int:
        """Where the change began, counted back from the end of the block that fired."""
        rows = [0] if fired[0] or fired[-1] else np.flatnonzero(fired[:-1]).tolist()
        stop = self._differences.shape[1] - after * self._block
        blocks = 8 if fired[-1] and not fired[0] else 3
        recent = self._differences[rows, max(0, stop - blocks * self._block) : stop]
        scale = np.maximum(noise[rows], 1e-4 * energy[rows]) * (0.4 if blocks == 8 else 1)
        return _change_point((recent**2 / scale[:, None]).mean(axis=0)) - recent.shape[1]

    def _is_new(
        self, current: _Open, block: int, onset: int, fired: Bools, u0_rms: float, line_rms: float
    ) -> bool:
        """Whether a trigger is another event, not a later pole, a restrike or the same fault growing."""
        cycles = (onset - current.onset) / self._period
        u0_fired, line_fired = bool(fired[0] or fired[-1]), bool(fired[1 : self._voltage_rows].any())
        if cycles < 0.75:
            return False
        if u0_fired and u0_rms > _ESCALATION * current.u0_peak:
            return True
        if line_fired and line_rms > max(_ESCALATION * current.line_peak, _SIGNIFICANT_LINE):
            return True
        if line_rms > _COLLAPSE > current.line_peak:
            return True
        if current.u0_peak < _SIGNIFICANT_U0 and u0_fired and block - current.last_u0_trigger > 6:
            return True
        return cycles > _SAME_EVENT_CYCLES

    def _note_hint(self, current: _Open, block: int, energy: Floats, noise: Floats, after: int) -> None:
        """Keep the strongest later jump. Under an earlier event's swing it may be too weak to trigger."""
        jumps = np.zeros(len(energy))
        jumps[self._hint_rows] = (energy / (noise + 1e-30))[self._hint_rows]
        is_apart = self._position(block) - (current.second_onset or current.onset) > 1.5 * self._period
        if is_apart and jumps.max() > current.second_jump:
            back = self._onset(jumps == jumps.max(), energy, noise, after)
            current.second_onset = self._position(block + 1) + back
        if current.second_onset:
            current.second_jump = max(current.second_jump, float(jumps.max()))

    def _next_stage(self, current: _Open, block: int, line_rms: float) -> _Open | None:
        """A strike disturbs the line voltages for a moment. If it lasts, a second phase has joined."""
        if line_rms < _SAG:
            current.sag_onset, current.sag_blocks = None, 0
            return None
        current.sag_blocks += 1
        if current.sag_blocks < 4 or current.has_sagged:
            return None
        current.has_sagged = True
        onset = current.sag_onset
        if onset is None or onset - current.onset < 0.75 * self._period or not current.has_onset:
            return None
        return replace(
            current, onset=onset, last_active=block, last_u0_trigger=block, second_onset=None, second_jump=0
        )

    def _as_event(self, current: _Open, limit: int) -> Event:
        # A change shows in the differences for one cycle after it has ended.
        end = max(self._position(current.last_active - 3), current.onset + self._block)
        return Event(current.onset, min(end, limit), current.has_onset, current.second_onset)


def _change_point(excess: Floats) -> int:
    """The start of the last run in which energy, in units of the noise, stays well above it."""
    return int(np.append(0, np.cumsum(np.minimum(excess, 60) - 4))[:-1].argmin())


def _cubic_taps(position: float) -> list[float]:
    """Lagrange weights that read a value at `position` from the samples 0 to 3."""
    return [float(np.prod([(position - j) / (k - j) for j in range(4) if j != k])) for k in range(4)]


def find_events(bus: Bus) -> list[Event]:
    voltages = [bus.u0[None]] + ([] if bus.emfs is None else [bus.emfs])
    currents = [rows for rows in (bus.residuals, bus.phase_currents) if len(rows)]
    finder = EventFinder(bus.period, sum(map(len, voltages + currents)), bus.emfs is not None)
    events = []
    for start in range(0, bus.samples, _CHUNK):
        part = slice(start, start + _CHUNK)
        events += finder.feed(
            np.vstack([x[:, part] / bus.base_v for x in voltages] + [x[:, part] for x in currents])
        )
    return events + finder.close()
