"""The continuous wavelet transform with the frequency B-spline (fbsp) wavelet, and its image.

The wavelet's spectrum is zero outside one band. So each octave of scales is filtered at the low rate
that its band allows, and one small matrix product brings it back to every sample.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import ceil, comb, factorial

import numpy as np
from numpy.typing import ArrayLike

from earthfault.core.arrays import Complexes, Floats, Ints
from earthfault.core.errors import EarthfaultError
from earthfault.transforms.band import fast_size
from earthfault.transforms.batches import as_signals, pieces

BAND = (2.5, 60.0)
"""What an image shows unless told otherwise, in multiples of the fundamental: 125 to 3000 Hz at 50 Hz."""

_TAIL = 1e-3
"""Signals are padded until the wavelet's envelope has fallen this far."""
_BLOCK = 32
"""Samples that one row of the interpolation makes."""
_TAPS = 10
_MOST_FILLED = 0.7
"""The share of the lowered rate that an octave's band may take."""
_LONGEST_REACH = 1 << 24


@dataclass(frozen=True, slots=True)
class Fbsp:
    """psi(x) = sqrt(fb) sinc(fb x / m)^m exp(2j pi fc x). The default is PyWavelets' `fbsp2-1-1`."""

    order: int = 2
    bandwidth: float = 1.0
    centre: float = 1.0

    def __post_init__(self) -> None:
        if self.order not in range(1, 13) or not (self.bandwidth > 0 and self.centre > 0):
            raise EarthfaultError(f"{self}: give an order of 1 to 12, and a bandwidth and centre above 0.")

    def __call__(self, x: Floats) -> Complexes:
        envelope = np.sqrt(self.bandwidth) * np.sinc(self.bandwidth * x / self.order) ** self.order
        return envelope * np.exp(2j * np.pi * self.centre * x)

    def spectrum(self, frequency: Floats) -> Floats:
        """The Fourier transform: a B-spline as wide as `bandwidth`."""
        m = int(self.order)
        inside = m * (0.5 - np.abs(frequency - self.centre) / self.bandwidth)
        spline = sum(
            (-1) ** k * comb(m, k) * np.maximum(inside - k, 0) ** (m - 1) * np.heaviside(inside - k, 0.5)
            for k in range(m // 2 + 1)
        )
        return np.asarray(spline) * m / np.sqrt(self.bandwidth) / factorial(m - 1)

    def scales(self, frequencies_hz: ArrayLike, rate_hz: float) -> Floats:
        """The scales, in samples, that are centred on these frequencies."""
        return self.centre * rate_hz / np.asarray(frequencies_hz, dtype=float)


DEFAULT_WAVELET = Fbsp()


def cwt(x: ArrayLike, scales: ArrayLike, wavelet: Fbsp = DEFAULT_WAVELET) -> Complexes:
    """W(s, u) = integral of x(t) conj(psi((t - u) / s)) / sqrt(s) dt, with time and scales in samples.

    Takes (..., samples) and returns complex64 (..., scales, samples). The signal is zero beyond its ends.
    """
    signals = as_signals(x, 1)
    widths = np.atleast_1d(np.asarray(scales, dtype=float))
    if widths.ndim != 1 or not len(widths) or not (np.isfinite(widths) & (widths > 0)).all():
        raise EarthfaultError("Scales must be a list of numbers above 0, in samples.")
    samples = signals.shape[-1]
    flat = signals.reshape(-1, samples)
    padded, octaves = _plan(samples, tuple(widths.tolist()), wavelet)
    out = np.empty((len(flat), len(widths), ceil(samples / _BLOCK) * _BLOCK), dtype=np.complex64)
    for piece in pieces(len(flat), 2 * samples):
        # numpy stays in single precision only where it has a factor to apply.
        half = np.fft.rfft(flat[piece].astype(np.float32), padded, norm="forward")
        spectrum = np.concatenate([half, half[:, -2:0:-1].conj()], axis=1)
        for octave in octaves:
            octave.fill(out[piece, octave.rows], spectrum)
    return out[..., :samples].reshape(*signals.shape[:-1], len(widths), samples)


@dataclass(frozen=True, eq=False)
class _Octave:
    rows: slice
    bins: Ints
    """Which bin of the padded spectrum lands on each bin of the lowered rate."""
    bank: Complexes
    stride: int
    """Lowered samples to a block."""
    interpolation: Floats | None
    """A complex matrix, written out for real and imaginary parts side by side: that product is faster."""

    def fill(self, out: Complexes, spectrum: Complexes) -> None:
        low = spectrum.take(self.bins, axis=1)[:, None] * self.bank
        np.fft.ifft(low, out=low)
        if self.interpolation is None:
            out[:] = low[..., : out.shape[-1]]
            return
        shape = (*low.shape[:2], out.shape[-1] // _BLOCK, len(self.interpolation))
        strides = (*low.strides[:2], self.stride * low.itemsize, low.itemsize // 2)
        windows = np.ndarray(shape, np.float32, low, strides=strides).copy()
        np.matmul(windows, self.interpolation, out=out.view(np.float32).reshape(*shape[:3], -1))


@lru_cache(maxsize=8)
def _plan(samples: int, scales: tuple[float, ...], wavelet: Fbsp) -> tuple[int, tuple[_Octave, ...]]:
    """The padded length, and the runs of neighbouring scales that lie in one octave."""
    widths = np.array(scales)
    reaches = widths * wavelet.order / (np.pi * wavelet.bandwidth) * _TAIL ** (-1 / wavelet.order)
    if reaches.max() > _LONGEST_REACH:
        raise EarthfaultError(f"A scale of {widths.max():g} samples is too large. Lower the signal's rate.")
    low, high = _band(1, 2, wavelet)
    # Octaves are laid so that each one's band just fits a rate lowered by a power of two.
    powers = np.floor(np.log2(widths * _MOST_FILLED / (high - low))).astype(int)
    steps = np.minimum(_BLOCK, 2.0**powers).astype(int)
    # Halving the rate would cost more than it saves.
    steps[(steps < 4) | (widths < 2 * high)] = 1
    needs = samples + np.maximum(reaches, _BLOCK + _TAPS * steps)
    padded = 12 * _BLOCK * fast_size(ceil(needs.max() / (12 * _BLOCK)))
    octaves = []
    cuts = np.flatnonzero(np.diff(powers) | np.diff(steps)) + 1
    for start, stop in pairwise([0, *cuts.tolist(), len(scales)]):
        rows = slice(start, stop)
        # A short wavelet needs less padding, which is the same as every second or third bin.
        skip = next(skip for skip in (12, 6, 4, 3, 2, 1) if padded >= skip * needs[rows].max())
        octaves.append(_octave(rows, widths[rows], wavelet, padded, skip, int(steps[start])))
    return padded, tuple(octaves)


def _band(smallest: float, largest: float, wavelet: Fbsp) -> tuple[float, float]:
    """What a range of scales passes, in cycles a sample."""
    low, high = wavelet.centre - wavelet.bandwidth / 2, wavelet.centre + wavelet.bandwidth / 2
    return min(low / smallest, low / largest), high / smallest


def _octave(rows: slice, scales: Floats, wavelet: Fbsp, padded: int, skip: int, step: int) -> _Octave:
    size = padded // (skip * step)
    low, high = _band(scales.min(), scales.max(), wavelet) if step > 1 else (-0.5, 0.5)
    first = round((low + high) / 2 * size * step) - size // 2
    bins = skip * np.roll(first + np.arange(size), first)
    frequency = bins / padded
    lead = (_TAPS // 2 - 1) * step if step > 1 else 0
    bank = np.sqrt(scales[:, None]) * wavelet.spectrum(scales[:, None] * frequency) * size * skip
    bank = bank * np.exp(-2j * np.pi * frequency * lead)
    interpolation = None
    if step > 1:
        tones = 2j * np.pi * np.linspace(low, high, 128)[:, None]
        weights = np.sin(np.linspace(0.02, np.pi - 0.02, 128))[:, None]
        known = np.exp(tones * (step * np.arange(_BLOCK // step + _TAPS - 1) - lead))
        fit = np.linalg.lstsq(weights * known, weights * np.exp(tones * np.arange(_BLOCK)), rcond=1e-6)
        interpolation = np.kron(fit[0].real, np.eye(2)) + np.kron(fit[0].imag, [[0, 1], [-1, 0]])
        interpolation = interpolation.astype(np.float32)
    return _Octave(rows, bins % padded, bank.astype(np.complex64), _BLOCK // step, interpolation)


def time_frequency_image(
    x: ArrayLike,
    period: float,
    size: int = 64,
    band: tuple[float, float] = BAND,
    wavelet: Fbsp = DEFAULT_WAVELET,
) -> Floats:
    """The mean magnitude of `cwt` in each of `size` by `size` cells, as float32 (..., size, size).

    `period` is the samples in a cycle of the fundamental. Rows fall from `band[1]` to `band[0]` times the
    fundamental on a log scale. The default wavelet passes nothing below half a row's frequency, so the
    default band leaves the fundamental out.
    """
    if not (period >= 2 and size >= 1 and 0 < band[0] < band[1] <= period / 2):
        raise EarthfaultError(
            f"An image of size {size} with {period:g} samples a cycle cannot show {band[0]:g} to {band[1]:g} "
            "times the fundamental. Give a size above 0, and a rising band that ends below half the rate."
        )
    cycle = round(period)
    signals = as_signals(x, max(size, cycle + 1))
    samples = signals.shape[-1]
    flat = signals.reshape(-1, samples)
    scales = wavelet.scales(band[1] * (band[0] / band[1]) ** (np.arange(size) / max(1, size - 1)), period)
    edges = np.arange(size + 1) * samples // size
    image = np.empty((len(flat), size, size), dtype=np.float32)
    for piece in pieces(len(flat), 4 * samples):
        coefficients = cwt(_carried_on(flat[piece], period), scales, wavelet)
        image[piece] = np.add.reduceat(np.abs(coefficients[..., cycle : cycle + samples]), edges[:-1], -1)
    image /= np.diff(edges).astype(np.float32)
    return image.reshape(*signals.shape[:-1], size, size)


def _carried_on(x: Floats, period: float) -> Floats:
    """One more cycle of the fundamental at each end, fading out. Cut off, it would light every row."""
    ahead = _predictor(period)
    known = len(ahead)
    return np.concatenate([(x[:, known - 1 :: -1] @ ahead)[:, ::-1], x, x[:, -known:] @ ahead], axis=1)


@lru_cache(maxsize=8)
def _predictor(period: float) -> Floats:
    """From three quarters of a cycle to the fading cycle after it. An onset may lie in the fourth quarter."""
    cycle, known = round(period), ceil(0.75 * period)
    angle = 2 * np.pi / period * np.arange(-known, cycle)
    basis = np.stack([np.ones_like(angle), np.cos(angle), np.sin(angle)])
    fade = 0.5 + 0.5 * np.cos(np.pi * np.arange(cycle) / cycle)
    return (np.linalg.pinv(basis[:, :known]) @ basis[:, known:] * fade).astype(np.float32)
