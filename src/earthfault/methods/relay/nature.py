"""What an event is, and the levels of u0 that tell. They are per unit of the phase voltage."""

from dataclasses import dataclass

from earthfault.core.diagnosis import Verdict

SHIFT = 0.3
"""Switching a feeder hardly ever moves the fundamental of u0 this far."""
STRIKE = 0.1
"""The smallest step that counts as an arc's strike."""
RAISED = 0.28
"""A steady u0 above this is a fault, even with no onset to go by."""
SUSPECT = 0.2
"""A healthy network with its coil at resonance can stand nearly this high."""
WEAKEST = 0.0008
"""The smallest lasting change that is examined."""


@dataclass(frozen=True, slots=True)
class Nature:
    verdict: Verdict
    kind: str | None
    probability: float
    reason: str


def earth_fault(probability: float, reason: str) -> Nature:
    return Nature("earth_fault", None, probability, reason)
