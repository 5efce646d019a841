import numpy as np
import pytest

from earthfault import Channel, Recording
from earthfault.io.skew import without_skew


@pytest.mark.parametrize("time_s", [np.arange(200) / 1600, (np.arange(200) / 1600) ** 0.98])
def test_channels_sampled_in_turn_come_together(time_s):
    skews_s = np.array([0, 1e-4, 3e-4, -2e-4])
    channels = tuple(Channel("U", skew_s=skew_s) for skew_s in skews_s)
    recording = Recording(channels, np.cos(100 * np.pi * (time_s + skews_s[:, None])), time_s)
    mended = without_skew(recording)
    assert np.abs(recording.analog - recording.analog[0]).max() > 0.09
    assert np.abs(mended.analog - recording.analog[0])[:, 1:-1].max() < 1e-3
    assert without_skew(mended) is mended


def test_a_skew_of_over_one_sample_is_not_believed():
    recording = Recording((Channel("U", skew_s=1.0),), np.arange(5.0)[None], np.arange(5) / 1000)
    assert without_skew(recording).analog.tolist() == recording.analog.tolist()
