"""Checking a batch of signals, and working through it in pieces that stay in the processor's cache."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from earthfault.core.arrays import Floats
from earthfault.core.errors import EarthfaultError

_SAMPLES_AT_ONCE = 1 << 14


def as_signals(x: ArrayLike, least: int) -> Floats:
    """`x` as float32 if it is that, else as float64. It must be real, finite and `least` samples long."""
    signals = np.asarray(x)
    if signals.dtype.kind not in "biuf":
        raise EarthfaultError(f"A signal must be an array of real numbers, not of {signals.dtype}.")
    if signals.ndim == 0 or signals.shape[-1] < least:
        raise EarthfaultError(
            f"A signal needs at least {least} samples on its last axis. The shape is {signals.shape}."
        )
    if not np.isfinite(signals).all():
        raise EarthfaultError("A signal holds NaN or infinity. Fill or cut out its gaps first.")
    return signals if signals.dtype == np.float32 else signals.astype(np.float64, copy=False)


def pieces(count: int, samples: int) -> Iterator[slice]:
    """Slices that cover `count` signals of `samples` each."""
    step = max(1, _SAMPLES_AT_ONCE // samples)
    return (slice(start, start + step) for start in range(0, count, step))
