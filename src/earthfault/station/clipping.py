"""Recognise a channel that ran into its input's limit."""

import numpy as np

from earthfault.core.arrays import Bools, Floats


def is_clipped(signals: Floats, period: float) -> Bools:
    """Which rows are flat-topped for longer than a rounded sine wave would be."""
    size = np.abs(signals)
    peak = size.max(axis=1, keepdims=True)
    at_peak = (signals >= signals.max(axis=1, keepdims=True)) | (
        signals <= signals.min(axis=1, keepdims=True)
    )
    at_peak &= size > 0.7 * peak
    clipped = (at_peak[:, 1:] & at_peak[:, :-1]).any(axis=1)
    for row in np.flatnonzero(clipped):
        steps = np.abs(np.diff(signals[row]))
        step = steps[steps > 0].min(initial=np.inf) / max(peak[row, 0], 1e-30)
        edges = np.flatnonzero(np.diff(at_peak[row], prepend=False, append=False)).reshape(-1, 2)
        start, stop = edges[np.diff(edges).argmax()]
        fall = steps[max(start - 1, 0) : stop].max() / max(peak[row, 0], 1e-30)
        is_long = stop - start > 2 + 1.5 * period / np.pi * np.sqrt(2 * step)
        is_sharp = len(edges) > 2 and fall > 3 * step + 3 * (2 * np.pi / period) ** 2
        clipped[row] = step < 0.05 and (is_long or is_sharp)
    return clipped
