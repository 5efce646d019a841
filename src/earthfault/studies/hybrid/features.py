"""The features of the four comparison methods. Each takes currents of unit RMS, shaped (count, 1280)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earthfault.core.arrays import Complexes, Floats, Ints
from earthfault.methods.hybrid.images import CYCLES_AFTER, PERIOD
from earthfault.transforms.batches import pieces

_CYCLES = 1 + CYCLES_AFTER
_VMD_ROUNDS = 40
_ORDERS = np.array([1, 2, 3, 4, 5, 6, 7, 9, 11, 14, 18, 24, 32, 42, 56])
"""Multiples of the fundamental, over the band that the hybrid CNN sees."""


def vmd(x: Floats, count: int, alpha: float) -> Floats:
    """Variational mode decomposition (Dragomiretskiy and Zosso), shaped (signals, count, samples).

    The ends are mirrored, which makes the spectrum a cosine transform. There is no dual ascent, as its
    authors advise for noisy signals.
    """
    from scipy.fft import dct, idct

    spectrum = dct(x.astype(np.float32))
    frequency = np.arange(x.shape[1], dtype=np.float32) / (2 * x.shape[1])
    modes = np.zeros((count, *x.shape), dtype=np.float32)
    for piece in pieces(len(x), x.shape[1]):
        rest = spectrum[piece]
        centres = np.geomspace(1 / PERIOD, 0.2, count, dtype=np.float32)[:, None] * np.ones_like(rest[:, 0])
        for _ in range(_VMD_ROUNDS):
            for mode, centre in zip(modes[:, piece], centres, strict=True):
                rest += mode
                mode[:] = rest / (1 + 2 * alpha * (frequency - centre[:, None]) ** 2)
                rest -= mode
                power = mode * mode
                centre[:] = power @ frequency / (power.sum(axis=1) + 1e-20)
    return idct(modes).swapaxes(0, 1)


def vmd_svd(x: Floats, count: int, alpha: float) -> Floats:
    """The singular values of the matrix of modes, and of each mode laid out with a cycle to a row."""
    modes = vmd(x, count, alpha).astype(float)
    by_cycle = modes.reshape(len(x), count, _CYCLES, PERIOD)
    squares = [np.linalg.eigvalsh(m @ m.swapaxes(-1, -2)) / PERIOD for m in (modes, by_cycle)]
    return _levels(*(np.sqrt(np.abs(square)) for square in squares))


def s_transform(x: Floats, bins: Ints, width: float = 1.0) -> Complexes:
    """Stockwell's transform at these bins of the DFT, shaped (signals, bins, samples)."""
    samples = x.shape[1]
    offsets = np.fft.fftfreq(samples, 1 / samples).astype(int)
    gaussians = np.exp(-2 * (np.pi * width * offsets / bins[:, None]) ** 2).astype(np.float32)
    return np.fft.ifft(np.fft.fft(x).astype(np.complex64)[:, (bins[:, None] + offsets) % samples] * gaussians)


def s_features(x: Floats, width: float) -> Floats:
    """For each frequency: the mean in each cycle, the peak, and the ripple after the first cycle."""
    rows = []
    for piece in pieces(len(x), x.shape[1]):
        size = np.abs(s_transform(x[piece], _CYCLES * _ORDERS, width))
        means = size.reshape(*size.shape[:2], _CYCLES, PERIOD).mean(axis=3)
        rows.append(_levels(means, size.max(axis=2), size[..., 2 * PERIOD :].std(axis=2)))
    return np.concatenate(rows)


def wavelet_features(x: Floats, wavelet: str) -> Floats:
    """For each band of a seven-level discrete transform: the RMS in each cycle, and the peak."""
    import pywt

    bands = [*pywt.wavedec(x, wavelet, mode="periodization", level=6)]
    bands[:1] = pywt.dwt(bands[0], wavelet, mode="periodization")
    sizes = [np.sqrt((band.reshape(len(x), _CYCLES, -1) ** 2).mean(axis=2)) for band in bands]
    return _levels(*sizes, *(np.abs(band).max(axis=1) for band in bands))


def stft_features(x: Floats, cycles: int) -> Floats:
    """Each harmonic's size in frames half a cycle apart, and the third's angle to the fundamental."""
    length = cycles * PERIOD
    taper = np.hanning(length + 1)[:-1] if cycles > 1 else 1.0
    frames = sliding_window_view(x, length, axis=1)[:, :: PERIOD // 2]
    harmonics = frames @ (np.exp(-2j * np.pi * _ORDERS[:, None] * np.arange(length) / PERIOD) * taper).T
    angle = np.angle(harmonics[:, -3:, 2]) - 3 * np.angle(harmonics[:, -3:, 0])
    return np.hstack([_levels(np.abs(harmonics) / length), np.cos(angle), np.sin(angle)])


def _levels(*sizes: Floats) -> Floats:
    """Side by side on a log scale, with a floor 60 dB below the signal."""
    return np.log(np.hstack([size.reshape(len(size), -1) for size in sizes]) + 1e-3)
