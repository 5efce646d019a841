import math

import numpy as np
import pytest

from earthfault import EarthfaultError
from earthfault.transforms.resampling import resample
from earthfault.transforms.stitching import grey_image, stitch, stitched_image


def test_the_image_is_the_papers_equation_pixel_by_pixel():
    currents = np.random.default_rng(0).normal(size=(3, 4, 64))
    for event, image in zip(currents, stitched_image(currents), strict=True):
        x = [value for feeder in event for value in feeder]
        for m, n in np.ndindex(16, 16):
            assert image[m, n] == math.floor((x[m * 16 + n] - min(x)) / (max(x) - min(x)) * 255 + 0.5)


def test_halves_round_up_and_flat_input_is_black():
    assert grey_image([0, 1, 5, 510], 2).tolist() == [[0, 1], [3, 255]]
    assert not stitched_image(np.full((4, 64), 7.0)).any()


@pytest.mark.parametrize("feeders", [1, 3, 64])
def test_each_feeder_has_four_rows_of_its_own(feeders):
    currents = np.zeros((feeders, 64))
    currents[feeders // 2, 1:] = 1
    rows = np.flatnonzero(stitched_image(currents).any(axis=1))
    assert rows.tolist() == [4 * (feeders // 2) + k for k in range(4)]


@pytest.mark.parametrize(
    "call", [lambda: stitch(np.ones(64)), lambda: grey_image(np.ones(65)), lambda: stitch([[np.nan]])]
)
def test_bad_input_is_refused(call):
    with pytest.raises(EarthfaultError):
        call()


@pytest.mark.parametrize("step", [0.13, 1.0, 1.5625, 8.0])
def test_resampling_follows_a_sine(step):
    def wave(at):
        return np.sin(at * 0.3 / max(1, step) + 0.4)

    got = resample(wave(np.arange(2000.0)), 100.25, step, 64)
    assert got == pytest.approx(wave(100.25 + step * np.arange(64)), abs=5e-3)


def test_resampling_drops_what_would_alias_and_keeps_samples_at_the_same_rate():
    x = np.sin(2 * np.pi * 0.22 * np.arange(2000))
    assert np.abs(resample(x, 100, 4.0, 64)).max() < 0.01
    assert resample(x, 100, 1.0, 64) == pytest.approx(x[100:164])
