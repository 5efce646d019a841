"""Many small least-squares fits at once."""

from functools import cache
from itertools import product

import numpy as np

from earthfault.core.arrays import Floats


@cache
def _subsets(terms: int) -> Floats:
    return np.array(list(product((0.0, 1.0), repeat=terms)))


def nonnegative_fit(gram: Floats, cross: Floats) -> tuple[Floats, Floats]:
    """Least squares with no negative coefficient, by trying every subset of a few terms.

    For a basis B and targets y, `gram` is B Bᵀ, shaped (..., terms, terms), and `cross` is y Bᵀ, shaped
    (..., targets, terms). Returns the coefficients and the energy of each target that they explain.
    """
    terms = gram.shape[-1]
    subsets = _subsets(terms)
    mask = subsets[:, :, None] * subsets[:, None, :]
    ridge = 1e-9 * np.trace(gram, axis1=-2, axis2=-1)[..., None, None, None] + 1e-30
    inverses = np.linalg.inv(gram[..., None, :, :] * mask + ridge * np.eye(terms)) * mask
    trials = cross[..., None, :, :] @ inverses
    explained = np.where(trials.min(axis=-1) >= 0, (trials * cross[..., None, :, :]).sum(axis=-1), 0)
    best = explained.argmax(axis=-2)[..., None, :]
    coefficients = np.take_along_axis(trials, best[..., None], axis=-3)[..., 0, :, :]
    return coefficients, explained.max(axis=-2)
