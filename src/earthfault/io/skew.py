"""Recorders with one converter sample their channels in turn, and state each one's delay."""

from dataclasses import replace

import numpy as np

from earthfault.core.recording import Recording

_NEGLIGIBLE_S = 1e-6


def without_skew(recording: Recording) -> Recording:
    """Every channel as it was at `time_s`. The recording itself is returned if it states no skew.

    A skew of over one sample is no skew, but a field that the recorder uses for something else.
    """
    skewed = [row for row, channel in enumerate(recording.channels) if abs(channel.skew_s) > _NEGLIGIBLE_S]
    if not skewed or recording.samples < 3:
        return recording
    time_s, analog, channels = recording.time_s, recording.analog.copy(), list(recording.channels)
    steps_s = np.diff(time_s)
    for row in skewed:
        skew_s = channels[row].skew_s
        if abs(skew_s) > 1.001 * steps_s.min():
            continue
        # The parabola through each sample and its neighbours; a straight line would shrink the wave.
        slopes = np.diff(analog[row].astype(np.float64)) / steps_s
        bends = np.pad(np.diff(slopes) / (steps_s[1:] + steps_s[:-1]), 1, mode="edge")
        slopes = np.append(slopes - bends[:-1] * steps_s, slopes[-1] + bends[-1] * steps_s[-1])
        moved = analog[row] + np.nan_to_num(skew_s * (skew_s * bends - slopes))
        analog[row] = moved.clip(-np.finfo(analog.dtype).max, np.finfo(analog.dtype).max)
        channels[row] = replace(channels[row], skew_s=0.0)
    return replace(recording, channels=tuple(channels), analog=analog)
