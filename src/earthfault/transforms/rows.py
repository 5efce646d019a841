"""Statistics along the last axis. On an event's short signals numpy's own cost mostly overhead."""

from typing import TypeVar

import numpy as np

from earthfault.core.arrays import Complexes, Floats

Values = TypeVar("Values", Floats, Complexes)


def energy(x: Floats) -> Floats:
    """The sum of squares."""
    return np.vecdot(x, x)


def centred(x: Values) -> Values:
    """`x` less its mean."""
    return x - x.sum(axis=-1, keepdims=True) / x.shape[-1]


def variance(x: Floats) -> Floats:
    return energy(centred(x)) / x.shape[-1]


def difference(x: Values, order: int = 1) -> Values:
    """As `numpy.diff`."""
    for _ in range(order):
        x = x[..., 1:] - x[..., :-1]
    return x


def slope(x: Floats) -> Floats:
    """As `numpy.gradient` of a vector."""
    slopes = np.empty_like(x)
    slopes[1:-1] = (x[2:] - x[:-2]) / 2
    slopes[0], slopes[-1] = x[1] - x[0], x[-1] - x[-2]
    return slopes
