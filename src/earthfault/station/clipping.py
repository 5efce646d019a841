"""Samples that cannot be true: those at an input's limit, and single wild ones."""

import numpy as np

from earthfault.core.arrays import Bools, Floats
from earthfault.transforms.phasors import white_noise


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


def mend_glitches(signal: Floats) -> bool:
    """Replace, in place, each sample that alone leaves a smooth wave; a transient moves its neighbours."""
    rough = np.diff(signal, 4)
    if len(rough) < 16:
        return False
    size = np.abs(rough[3:-3])
    wild = np.flatnonzero(size > max(200 * white_noise(signal[:4096]), 1e-3 * np.ptp(signal))) + 3
    shapes = rough[wild[:, None] + np.arange(-3, 4)] / rough[wild, None]
    alone = wild[np.abs(shapes - np.array([0, 1, -4, 6, -4, 1, 0]) / 6).max(axis=1) < 0.03]
    signal[alone + 2] -= rough[alone] / 6
    return bool(len(alone))
