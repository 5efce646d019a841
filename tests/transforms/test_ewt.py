import numpy as np
import pytest

from earthfault.core.errors import EarthfaultError
from earthfault.transforms.ewt import ewt, ewt_coefficients, ewt_filters, modified_ewt, noise_modes

TIME = np.arange(1280)


def tone(cycles, size=1.0):
    return size * np.sin(2 * np.pi * cycles * TIME / 1280)


def arc():
    drive = tone(5)
    return np.maximum(drive - 0.5, 0) + np.minimum(drive + 0.4, 0)


@pytest.mark.parametrize("seed", range(12))
def test_the_frame_is_tight_and_the_modes_rebuild_the_signal(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(2, rng.integers(40, 700))).cumsum(axis=1) * 10.0 ** rng.integers(-20, 20)
    for transform in (ewt, modified_ewt):
        result = transform(x, int(rng.integers(2, 9)))
        np.testing.assert_allclose(result.modes.sum(axis=1), x, atol=1e-12 * np.abs(x).max())
        np.testing.assert_allclose((ewt_filters(result.boundaries, x.shape[1]) ** 2).sum(axis=1), 1)
        energy = (ewt_coefficients(x, result.boundaries) ** 2).sum(axis=(1, 2))
        np.testing.assert_allclose(energy, (x**2).sum(axis=1))


@pytest.mark.parametrize("bands", [2, 4, 6])
def test_it_matches_pyewt(bands):
    pyewt = pytest.importorskip("pyewt")
    x = arc() + np.random.default_rng(bands).normal(0, 0.1, 1280)
    theirs, filters, boundaries = pyewt.ewt1d(x, pyewt.Default_Params() | {"N": bands, "detect": "locmax"})
    ours = ewt(x, bands)
    np.testing.assert_allclose(ours.boundaries, boundaries)
    np.testing.assert_allclose(ewt_filters(boundaries, 1280), np.array(filters)[:, :641], atol=1e-7)
    np.testing.assert_allclose(ewt_coefficients(x, ours.boundaries), theirs, atol=1e-7)


def test_tones_come_apart():
    tones = [tone(20), tone(60, 0.5), tone(200, 0.2)]
    np.testing.assert_allclose(ewt(sum(tones), 4).modes[1:], tones, atol=1e-3)


@pytest.mark.parametrize("transform", [ewt, modified_ewt])
def test_a_batch_equals_its_signals_even_where_one_is_flat(transform):
    x = np.random.default_rng(0).normal(size=(2, 9, 1280))
    x[1, 3], x[0, 0] = 0, 5
    batch = transform(x).modes
    for index in np.ndindex(2, 9):
        np.testing.assert_allclose(batch[index], transform(x[index]).modes, atol=1e-12)
    np.testing.assert_allclose(batch.sum(axis=2), x, atol=1e-12)


def test_steady_bands_keep_their_boundaries():
    x = tone(20) + tone(60, 0.5) + tone(200, 0.2)
    boundaries = modified_ewt(x, 4).boundaries
    np.testing.assert_allclose(boundaries[1:3], ewt(x, 4).boundaries[1:])


def test_a_band_is_narrowed_until_it_sheds_an_impulse():
    burst = 8 * np.exp(-(((TIME - 600) / 25) ** 2)) * np.sin(2 * np.pi * 180 * TIME / 1280)
    x = tone(100) + tone(300) + burst
    bins = modified_ewt(x, 3).boundaries * 1280 / (2 * np.pi)
    # The burst spans bins 155 to 205. Half of the lower tone's reach sheds it, and the upper band stays.
    assert np.isclose(bins, 150).any()
    assert np.isclose(bins, 200).any()
    assert not np.isclose(bins, 250).any()


def test_the_entropy_rule_drops_noise_and_keeps_an_arc():
    clean = arc()
    assert not modified_ewt(clean).is_noise.any()
    noisy = clean + np.random.default_rng(3).normal(0, 0.3 * clean.std(), 1280)
    result = modified_ewt(noisy)
    assert result.is_noise.any()
    assert np.std(result.denoised - clean) < 0.5 * np.std(noisy - clean)
    np.testing.assert_array_equal(noise_modes(result.modes), result.is_noise)


def test_the_strongest_mode_is_never_noise():
    assert noise_modes(np.random.default_rng(4).normal(size=(3, 500)) * [[1], [5], [1]]).tolist() == [1, 0, 1]


def test_bad_input_is_named():
    with pytest.raises(EarthfaultError, match="2 or more"):
        ewt(tone(5), 1)
    with pytest.raises(EarthfaultError, match="at least 14 samples"):
        modified_ewt(np.ones(9))
    with pytest.raises(EarthfaultError, match="must rise"):
        ewt_filters([1.0, 0.5], 100)
