"""Many small least-squares fits at once."""

from typing import Any

import numpy as np

from earthfault.core.arrays import Floats

_ROTATIONS = {terms: (np.arange(3)[:, None] + np.arange(terms)) % terms for terms in (2, 3)}
"""Each term, the one after it and the one after that, going round."""


class NonnegativeFit:
    """Least squares on two or three terms with no negative coefficient, by trying every subset of them.

    For a basis B and a target y, `gram` is B Bᵀ, shaped (terms, terms, ...), and `cross` is B y, shaped
    (terms, ...). Their other axes are as many, and broadcast. Starting from each term in turn, the next
    ones are added by Gaussian elimination, which passes through every subset in a few array operations.
    """

    def __init__(self, gram: Floats, cross: Floats) -> None:
        self._order = one, two, three = _ROTATIONS[len(cross)]
        sizes, shared = gram[one, one], gram[one, two]
        sizes += 1e-9 * sizes.sum(axis=0) + 1e-30
        alone = cross / sizes
        of_one = alone * cross

        overlap = shared / sizes
        size, rest = sizes.take(two, axis=0) - overlap * shared, cross.take(two, axis=0) - overlap * cross
        second = rest / size
        first = alone - overlap * second
        of_two = of_one + second * rest
        energies = [of_one * (alone >= 0), of_two * (np.minimum(first, second) >= 0)]
        self._alone, self._first, self._second = alone, first, second

        if len(cross) == 3:
            # What the first term leaves of the third, against what it leaves of the second.
            with_first = shared.take(three, axis=0)
            on_first, with_second = with_first / sizes, shared.take(two, axis=0) - overlap * with_first
            on_second = with_second / size
            rest = cross.take(three, axis=0) - on_first * cross - on_second * rest
            self._third = rest / (sizes.take(three, axis=0) - on_first * with_first - on_second * with_second)
            energies.append((of_two[:1] + self._third[:1] * rest[:1]) * (self._third.min(axis=0) >= 0))
        self._energies = np.concatenate(energies)
        self.explained: Floats = self._energies.max(axis=0)
        """The energy of each target that the fit explains."""

    @property
    def explained_without_first(self) -> Floats:
        """The same for a fit of three terms, were the first left out."""
        return np.maximum(np.maximum(self._energies[1], self._energies[2]), self._energies[4])

    def coefficients(self, *index: Any) -> Floats:
        """Shaped (terms, ...): those of all targets, or of the ones at `index`."""
        terms, two = len(self._alone), self._order[1]
        at = (slice(None), *index)
        is_best = np.equal.outer(np.arange(len(self._energies)), self._energies[at].argmax(axis=0))
        is_pair = is_best[terms : 2 * terms]
        chosen = np.maximum(self._alone[at], 0) * is_best[:terms] + self._first[at] * is_pair
        chosen[two] += self._second[at] * is_pair
        if terms == 3:
            chosen += self._third[at].take(two, axis=0) * is_best[-1]
        return chosen
