import math

import numpy as np
import pytest

from earthfault.core.errors import EarthfaultError
from earthfault.transforms.sdp import dot_pattern, strongest_modes


def drawn_dot_by_dot(modes, size, lag, gain_deg):
    image = np.zeros((size, size))
    for k, mode in enumerate(modes):
        level = (mode - mode.min()) / (mode.max() - mode.min())
        for i in range(len(mode) - lag):
            for side in (1, -1):
                angle = math.radians(360 / len(modes) * k + side * gain_deg * level[i + lag])
                x, y = level[i] * math.cos(angle), level[i] * math.sin(angle)
                image[min(size - 1, int((1 - y) * size / 2)), min(size - 1, int((1 + x) * size / 2))] += 1
    return image


@pytest.mark.parametrize(("size", "lag", "gain_deg"), [(64, 3, 30), (33, 1, 20), (224, 7, 45)])
def test_the_image_follows_the_equations(size, lag, gain_deg):
    modes = np.random.default_rng(size).normal(size=(6, 400)).cumsum(axis=1)
    ours, theirs = dot_pattern(modes, size, lag, gain_deg), drawn_dot_by_dot(modes, size, lag, gain_deg)
    assert ours.sum() == 6 * 2 * (400 - lag)
    # A dot on the edge between two pixels may round either way.
    assert np.abs(ours - theirs).sum() <= 12


def test_a_flat_mode_leaves_its_sector_blank():
    modes = np.zeros((6, 300))
    modes[0], modes[3] = np.sin(np.arange(300) / 9), 7.0
    image = dot_pattern(modes)
    assert image[:, :31].sum() == 0
    assert image.sum() == 2 * 297
    assert dot_pattern(np.zeros((6, 300))).sum() == 0


def test_a_batch_equals_its_signals():
    modes = np.random.default_rng(0).normal(size=(3, 5, 6, 1280))
    np.testing.assert_array_equal(dot_pattern(modes)[2, 4], dot_pattern(modes[2, 4]))


def test_the_strongest_modes_keep_their_order_and_blanks_come_last():
    sizes = np.array([[1, 0, 9, 2, 8], [0, 3, 0, 0, 1.0]])
    assert strongest_modes(sizes[..., None], 3)[..., 0].tolist() == [[9, 2, 8], [3, 1, 0]]
    assert strongest_modes(sizes[0, :, None], 6)[:, 0].tolist() == [1, 9, 2, 8, 0, 0]


def test_bad_input_is_named():
    with pytest.raises(EarthfaultError, match="modes, samples"):
        dot_pattern(np.ones(50))
    with pytest.raises(EarthfaultError, match="lag"):
        dot_pattern(np.ones((6, 50)), lag=0)
