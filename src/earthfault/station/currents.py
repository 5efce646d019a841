"""Settle a section's currents: one residual for each feeder, and the channels not to lean on."""

from dataclasses import dataclass, field

import numpy as np

from earthfault.core.arrays import Complexes, Floats
from earthfault.core.bus import Feeder
from earthfault.core.finding import Finding
from earthfault.core.recording import Channel
from earthfault.station.clipping import is_clipped
from earthfault.station.layout import BayLayout, present
from earthfault.station.timebase import Stretch
from earthfault.transforms.phasors import median


@dataclass
class CurrentAudit:
    """Works on one section over one stretch, and collects what it had to correct or leave out."""

    bays: tuple[BayLayout, ...]
    stretch: Stretch
    channels: tuple[Channel, ...]
    findings: list[Finding] = field(default_factory=list)
    dead_feeders: list[str] = field(default_factory=list)

    def as_recorded(self, bay: BayLayout) -> tuple[str, Floats]:
        """A bay's name and residual current, unchecked."""
        signals = self.stretch.signals
        return self._name(bay), signals[present(bay.phases)].sum(axis=0) if bay.residual is None else signals[
            bay.residual
        ]

    def _name(self, bay: BayLayout) -> str:
        return bay.name if bay.residual is None else self.channels[bay.residual].name

    def settle(self) -> tuple[tuple[Feeder, ...], Floats, Floats]:
        """The feeders, their residual currents, and all phase currents."""
        signals = self.stretch.signals
        phase_rows = [row for bay in self.bays for row in present(bay.phases)]
        rows = phase_rows + [bay.residual for bay in self.bays if bay.residual is not None]
        flat = {row for row in rows if signals[row].min() == signals[row].max()}
        clipped = {
            row
            for row, is_so in zip(rows, is_clipped(signals[rows], self.stretch.period), strict=True)
            if is_so
        }
        feeders, residuals = [], []
        for bay in self.bays:
            phases = present(bay.phases)
            can_sum = len(phases) == 3 and not flat & set(phases)
            is_measured = bay.residual is not None and bay.residual not in flat
            if bay.is_feeder and bay.has_residual and not (can_sum or is_measured):
                self.dead_feeders.append(self._name(bay))
            if not bay.is_feeder or not (can_sum or is_measured):
                continue
            sign = -1 if bay.polarity == "reversed" else 1
            if bay.residual is not None and is_measured:
                used, residual = [bay.residual], signals[bay.residual]
                if can_sum and bay.polarity == "auto":
                    sign = self._sign_by_phases(bay.residual, phases)
            else:
                used, residual = phases, self._phase_signs(phases).astype(signals.dtype) @ signals[phases]
            residuals.append(sign * residual)
            feeders.append(
                Feeder(
                    name=self._name(bay),
                    is_summed=not is_measured,
                    is_clipped=bool(clipped & set(used)),
                    is_polarity_known=bay.polarity != "auto",
                    phase_rows=tuple(map(phase_rows.index, phases)) if can_sum else (),
                )
            )
        self._note("dead_channel", sorted(flat), "{}: flat throughout, and left out.")
        self._note("clipped_channel", sorted(clipped), "{}: clipped at the input's limit, and trusted less.")
        stacked = np.array(residuals).reshape(len(feeders), signals.shape[1])
        return tuple(feeders), stacked, signals[phase_rows]

    def _note(self, code: str, rows: list[int], message: str) -> None:
        names = tuple(self.channels[row].name for row in rows)
        if names:
            self.findings.append(Finding(code, message.format(", ".join(names)), names))

    def _phase_signs(self, rows: list[int]) -> Floats:
        """-1 for a phase CT wired backwards, which would put twice the load into the sum."""
        phasors = self.stretch.phasors[rows]
        size = np.abs(phasors).mean(axis=0) + 1e-30
        if median(np.abs(phasors.sum(axis=0)) / size) > 1.3:
            for row, signs in zip(rows, 1 - 2 * np.eye(3), strict=True):
                if median(np.abs(signs @ phasors) / size) < 0.4 and _is_load(phasors):
                    self._note(
                        "reversed_ct", [row], "The phase CT of {} is wired backwards; it was turned round."
                    )
                    return signs
        return np.ones(3)

    def _sign_by_phases(self, row: int, phases: list[int]) -> int:
        """Some relays store the current that returns through the CTs' star point, minus the sum."""
        total = np.diff(self.stretch.phasors[phases].sum(axis=0))
        own = np.diff(self.stretch.phasors[row])
        if len(own) < 4 or np.vdot(total, own).real >= -0.95 * np.linalg.norm(total) * np.linalg.norm(own):
            return 1
        self._note(
            "reversed_ct", [row], "{} is opposite to the sum of its bay's phases; it was turned round."
        )
        return -1


def _is_load(phasors: Complexes) -> bool:
    first = np.abs(phasors[:, 0])
    return bool(first.min() > 0.7 * first.max() and abs(phasors[:, 0].sum()) > 1.3 * first.mean())
