"""Whether a resistance from one phase to earth explains the change in u0.

The current u_phase / R of such a fault returns through the network's capacitance, losses and coil:

    u_phase / R = -(C du0/dt + G u0 + (1/L) ∫u0 dt)

Switching also moves u0, but by a burst followed by a free swing, which no phase's voltage explains.
"""

from dataclasses import dataclass

import numpy as np

from earthfault.core.arrays import Floats
from earthfault.methods.relay.signals import Signals
from earthfault.transforms.fitting import nonnegative_fit

_NETWORK_TERMS = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 2.0]])
"""A capacitor, a resistor, and a capacitor with a coil that overcompensates it twice."""


@dataclass(frozen=True, eq=False)
class Drive:
    misfits: Floats
    """For each row of `Signals.fault_voltages`, the share (RMS) that the best network leaves unexplained."""
    networks: Floats
    """For each row, that network's ωC, G and 1/ωL, each times R."""
    feeder_misfits: Floats
    """For each row, the share of the source feeder's current that it leaves unexplained; else zeros."""

    @property
    def row(self) -> int:
        """The best fit. A fault beyond a break is rare, so it has to fit clearly better."""
        return int((self.misfits + self.feeder_misfits + np.repeat([0, 0.15], 3)).argmin())

    @property
    def phase(self) -> int:
        return self.row % 3

    @property
    def is_beyond_break(self) -> bool:
        return self.row >= 3

    @property
    def misfit(self) -> float:
        return float(self.misfits[self.row])


def fit_drive(signals: Signals, cycles: float, source: Floats | None) -> Drive | None:
    """`source` is the band current of the feeder that the change comes from, if that is known."""
    if signals.fault_voltages is None:
        return None
    span = signals.span(cycles)
    terms, voltages = _NETWORK_TERMS @ signals.u0_terms[:, span], signals.fault_voltages[:, span]
    shares, explained = nonnegative_fit(terms @ terms.T, -voltages @ terms.T)
    energy = (voltages**2).sum(axis=1) + 1e-30
    feeder_misfits: Floats = np.zeros(len(voltages))
    if source is not None:
        pairs = np.stack([voltages, np.broadcast_to(terms[0], voltages.shape)], axis=1)
        _, own = nonnegative_fit(pairs @ pairs.swapaxes(1, 2), (pairs @ source[span])[:, None])
        feeder_misfits = _misfit(own[:, 0], source[span] @ source[span] + 1e-30)
    return Drive(_misfit(explained, energy), shares @ _NETWORK_TERMS, feeder_misfits)


def _misfit(explained: Floats, energy: Floats) -> Floats:
    return np.sqrt(np.maximum(1 - explained / energy, 0))
