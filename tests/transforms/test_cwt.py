import numpy as np
import pytest

from earthfault.core.errors import EarthfaultError
from earthfault.transforms.cwt import Fbsp, cwt, time_frequency_image

TIME = np.arange(1280)
WAVE = np.sin(2 * np.pi * TIME / 256 + 0.7)


def defining_sum(x, scale, m, fb, fc):
    lags = (np.arange(len(x)) - np.arange(len(x))[:, None]) / scale
    psi = np.sqrt(fb) * np.sinc(fb * lags / m) ** m * np.exp(2j * np.pi * fc * lags)
    return psi.conj() @ x / np.sqrt(scale)


def error(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize("shape", [(2, 1, 1), (2, 0.5, 1), (2, 1, 0.5), (3, 1.5, 1), (4, 1, 2), (2, 3, 1)])
@pytest.mark.parametrize("samples", [640, 333])
def test_every_scale_matches_the_defining_integral(shape, samples):
    x = np.random.default_rng(samples).normal(size=samples)
    scales = np.geomspace(5.1, 150, 17)
    for row, scale in zip(cwt(x, scales, Fbsp(*shape)), scales, strict=True):
        assert error(row, defining_sum(x, scale, *shape)) < 3e-3


@pytest.mark.parametrize("samples", [1, 40, 900])
def test_a_narrow_wavelet_matches_the_defining_integral(samples):
    x, scales = np.random.default_rng(samples).normal(size=samples), np.geomspace(6.3, 300, 9)
    for row, scale in zip(cwt(x, scales, Fbsp(2, 0.1, 3)), scales, strict=True):
        assert error(row, defining_sum(x, scale, 2, 0.1, 3)) < 3e-3


def test_the_image_is_the_transforms_mean_magnitude():
    # With silent ends there is no fundamental to carry on.
    x = np.pad(np.random.default_rng(3).normal(size=600), 200)
    sizes = np.abs(cwt(x, 256 / np.geomspace(60, 2.5, 40)))
    assert error(time_frequency_image(x, 256, 40), sizes.reshape(40, 40, 25).mean(axis=2)) < 2e-3


def test_the_spectrum_is_the_wavelets_fourier_transform():
    x = np.arange(-4000, 4000) / 10
    for wavelet in (Fbsp(), Fbsp(3, 1.5, 1), Fbsp(4, 1, 2)):
        frequencies = np.linspace(0, 3, 31)
        integral = np.exp(-2j * np.pi * frequencies[:, None] * x) @ wavelet(x) / 10
        np.testing.assert_allclose(wavelet.spectrum(frequencies), integral, atol=3e-3)


def test_it_matches_pywavelets():
    pywt = pytest.importorskip("pywt")
    x = np.random.default_rng(1).normal(size=1280)
    scales = np.array([8, 16, 24, 40, 64, 128.0])
    theirs = pywt.cwt(x, scales, "fbsp2-1-1", method="fft", precision=16)[0]
    # PyWavelets integrates the wavelet over each sample, and so is half a sample late.
    ours = cwt(x, scales)
    for row, other in zip((ours[:, 1:] + ours[:, :-1]) / 2, theirs[:, 1:], strict=True):
        assert error(row, other) < 0.07


def test_a_batch_and_any_order_of_scales_give_the_same_rows():
    rng = np.random.default_rng(2)
    x, scales = rng.normal(size=(3, 7, 500)), np.geomspace(3, 90, 12)
    order = rng.permutation(12)
    batch = cwt(x, scales[order])
    assert batch.shape == (3, 7, 12, 500)
    assert error(batch[2, 6], cwt(x[2, 6], scales)[order]) < 3e-3


def test_the_image_leaves_out_the_fundamental_and_the_high_band():
    third = time_frequency_image(np.sin(2 * np.pi * 3 * TIME / 256), 256)
    assert time_frequency_image(WAVE, 256).max() < 0.04 * third.max()
    assert time_frequency_image(np.sin(2 * np.pi * 110 * TIME / 256), 256)[:, 2:-2].max() < 0.01 * third.max()


def test_the_image_puts_a_burst_at_its_time_and_frequency():
    burst = np.exp(-(((TIME - 810) / 25) ** 2)) * np.sin(2 * np.pi * 20 * TIME / 256)
    image = time_frequency_image(WAVE + burst, 256)
    row, column = np.unravel_index(image.argmax(), image.shape)
    assert column == 810 // 20
    assert np.geomspace(60, 2.5, 64)[row] == pytest.approx(20, rel=0.06)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cwt([1.0, np.nan], [4]), "NaN"),
        (lambda: cwt(WAVE + 0j, [4]), "real numbers"),
        (lambda: cwt(WAVE, [0]), "above 0"),
        (lambda: cwt(WAVE, [1e9]), "too large"),
        (lambda: Fbsp(order=0), "order"),
        (lambda: time_frequency_image(WAVE, 32), "half the rate"),
        (lambda: time_frequency_image(WAVE[:100], 256), "at least 257"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(EarthfaultError, match=cause):
        call()
