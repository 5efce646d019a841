"""Reading a signal at another rate."""

import numpy as np

from earthfault.core.arrays import Floats

_LOBES = 6


def resample(x: Floats, start: float, step: float, count: int) -> Floats:
    """`count` values of `x`, from sample `start` on and `step` samples apart, by a Lanczos kernel.

    With a `step` above 1 the kernel widens, so that nothing aliases. Beyond its ends `x` holds its value.
    """
    stretch = max(1.0, step)
    reach = int(np.ceil(_LOBES * stretch))
    positions = start + step * np.arange(count)[:, None]
    taps = np.floor(positions).astype(int) + np.arange(1 - reach, reach + 1)
    distance = (taps - positions) / stretch
    weights = np.sinc(distance) * np.sinc(distance / _LOBES) * (np.abs(distance) < _LOBES)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.einsum("...nk,nk->...n", x.take(taps, axis=-1, mode="clip"), weights)
