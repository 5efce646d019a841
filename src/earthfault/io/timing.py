"""From stored time stamps to a time axis that starts at 0 and only rises."""

import numpy as np

from earthfault.core.arrays import Bools, Floats
from earthfault.core.errors import ReadError
from earthfault.core.finding import Finding


def time_axis(stamps_s: Floats, tick_s: float | Floats) -> tuple[Floats, Bools | None, list[Finding]]:
    """The times, which samples to keep (None for all), and findings.

    `tick_s` is what the stamps were rounded to. A sample with no stamp, or a repeated one, is left out.
    """
    if len(stamps_s) == 1:
        return np.zeros(1), None, []
    is_stamped = np.isfinite(stamps_s)
    if is_stamped.all() and (even := _even_grid(stamps_s, tick_s)) is not None:
        return even, None, []
    known = stamps_s[is_stamped]
    steps = np.diff(known)
    if (steps < 0).any():
        at = int(np.flatnonzero(is_stamped)[np.argmax(steps < 0) + 1]) + 1
        raise ReadError(
            f"time runs backwards at sample {at}. If several records were joined, save each on its own; "
            "if the samples are evenly spaced, give their rate with --rate."
        )
    if 2 * np.count_nonzero(steps) < len(stamps_s):
        raise ReadError(
            "most time stamps are missing or repeat the one before, so the sampling rate is unknown. "
            "Export the time with more digits, or give the rate with --rate."
        )
    keep = is_stamped
    keep[is_stamped] = np.concatenate(([True], steps > 0))
    time_s = _even_stretches(stamps_s[keep], np.broadcast_to(tick_s, keep.shape)[keep])
    if keep.all():
        return time_s, None, []
    dropped = len(keep) - len(time_s)
    message = f"{dropped} of {len(keep)} samples have no time of their own and were left out."
    return time_s, keep, [Finding("untimed_samples", message)]


def gap_finding(time_s: Floats, after: np.ndarray) -> Finding:
    """`after` indexes the last sample before each gap."""
    first = int(after[0])
    gaps = "a gap" if len(after) == 1 else f"{len(after)} gaps, the first"
    length_s = time_s[first + 1] - time_s[first]
    return Finding("time_gap", f"The recording has {gaps} of {length_s:.4g} s at {time_s[first]:.4f} s.")


def find_gaps(time_s: Floats) -> np.ndarray:
    """Lone long steps in an otherwise steady axis. A change of rate or a solver's own steps are none."""
    steps = np.diff(time_s)
    if len(steps) < 3 or steps.max() < 1.5 * steps.min():
        return np.zeros(0, dtype=np.intp)
    padded = np.concatenate((steps[1:2], steps, steps[-2:-1]))
    after = np.flatnonzero(steps > 1.5 * np.maximum(padded[:-2], padded[2:]))
    is_steady = np.mean(np.abs(np.diff(steps)) < 0.1 * steps[1:]) > 0.8
    return after if is_steady else after[:0]


def _even_stretches(stamps_s: Floats, tick_s: Floats) -> Floats:
    """Take the rounding out of each stretch between gaps."""
    time_s = stamps_s - stamps_s[0]
    edges = [0, *(find_gaps(time_s) + 1).tolist(), len(time_s)]
    for first, last in zip(edges, edges[1:], strict=False):
        even = _even_grid(stamps_s[first:last], tick_s[first:last]) if last - first > 2 else None
        if even is not None and (last == len(time_s) or time_s[first] + even[-1] < time_s[last]):
            time_s[first:last] = time_s[first] + even
    return time_s


def _even_grid(stamps_s: Floats, tick_s: float | Floats) -> Floats | None:
    """Evenly spaced times, if rounding alone explains how the stamps stray from them."""
    count = len(stamps_s)
    index = np.arange(count, dtype=np.float64)
    elapsed = stamps_s - stamps_s[0]
    span_s = float(elapsed[-1])
    if not span_s > 0:
        return None
    centred = index - (count - 1) / 2
    step_s = float(np.einsum("i,i", centred, elapsed)) / (count * (count**2 - 1) / 12)
    coarsest_s = float(np.max(tick_s))
    # Stamps that are all multiples of the step are exact, and a step of two there is a lost sample.
    steps = np.diff(elapsed)
    is_exact = steps.min() > 0 and np.mean(steps > 1.5 * steps.min()) < 0.02
    if not step_s > 0 or (is_exact and steps.max() > 1.5 * steps.min()):
        return None
    allowed_s = 0.75 * coarsest_s + 1e-3 * step_s

    def strays_s(step_s: float) -> float:
        return float(np.ptp(elapsed - index * step_s)) / 2

    best_s = strays_s(step_s)
    if best_s > allowed_s or (steps.min() <= 0 and span_s < 10 * coarsest_s):
        return None
    # A round rate that fits as well as the fitted one is the recorder's own.
    for digits in (2, 4, 5):
        rate_hz = float(f"{1 / step_s:.{digits}g}")
        if strays_s(1 / rate_hz) <= 1.05 * best_s + 1e-6 * step_s:
            return index / rate_hz
    return index * step_s
