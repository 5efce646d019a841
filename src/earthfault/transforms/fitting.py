"""Many small least-squares fits at once, on two or three terms, with no negative coefficient.

Each term in turn is fitted alone, and the next one is added if that helps. The best fit is one of those
pairs, or all three terms. Gaussian elimination gives them all in a few array operations.
"""

import numpy as np

from earthfault.core.arrays import Floats, Ints

_NEXT = {2: np.array([1, 0]), 3: np.array([1, 2, 0])}
_PREVIOUS = {2: np.array([1, 0]), 3: np.array([2, 0, 1])}
_BESIDE = {2: np.array([1, 2]), 3: np.array([1, 5, 6])}
"""In a flattened Gram matrix, each term's product with the next."""
_ONE_OF = {2: np.eye(2), 3: np.eye(4)}


class Terms:
    """For a basis B, `gram` is B Bᵀ, shaped (terms, terms, fits), or (terms, terms, 1) if all share it."""

    def __init__(self, gram: Floats) -> None:
        self.count = count = len(gram)
        flat = gram.reshape(count * count, -1)
        diagonal, shared = flat[:: count + 1], flat.take(_BESIDE[count], axis=0)
        self.sizes = sizes = diagonal + (1e-9 * diagonal.sum(axis=0) + 1e-30)
        self.overlap = shared / sizes
        self.next_sizes = sizes.take(_NEXT[count], axis=0) - self.overlap * shared
        if count == 3:
            # What the first term leaves of the third, against what it leaves of the second.
            with_first = shared.take(_PREVIOUS[3], axis=0)
            with_next = shared.take(_NEXT[3], axis=0) - self.overlap * with_first
            self.on_first, self.on_next = with_first / sizes, with_next / self.next_sizes
            taken = self.on_first * with_first + self.on_next * with_next
            self.last_sizes = sizes.take(_PREVIOUS[3], axis=0) - taken


class NonnegativeFit:
    """For targets y, `cross` is B y, shaped (terms, fits)."""

    def __init__(self, terms: Terms, cross: Floats) -> None:
        self._terms, self._cross = terms, cross
        alone = cross / terms.sizes
        rest = cross.take(_NEXT[terms.count], axis=0) - terms.overlap * cross
        self._second = np.maximum(rest / terms.next_sizes, 0.0)
        self._first = alone - terms.overlap * self._second
        of_one = alone * cross
        # A fit with a negative coefficient gets a negative energy, so it is never the best.
        energies = np.copysign(of_one + self._second * rest, self._first)
        if terms.count == 3:
            last = cross.take(_PREVIOUS[3], axis=0) - terms.on_first * cross - terms.on_next * rest
            self._third = last / terms.last_sizes
            of_all = of_one[0] + rest[0] ** 2 / terms.next_sizes[0] + self._third[0] * last[0]
            energies = np.concatenate([energies, np.copysign(of_all, self._third.min(axis=0))[None]])
        self._energies = energies
        self.explained: Floats = energies.max(axis=0, initial=0.0)
        """The energy of each target that the fit explains."""

    @property
    def explained_without_first(self) -> Floats:
        """The same for a fit of three terms, were the first left out."""
        return np.maximum(self._energies[1], np.maximum(self._cross[2], 0.0) ** 2 / self._terms.sizes[2])

    def coefficients(self, fits: Ints | None = None) -> Floats:
        """Shaped (terms, fits): those of all fits, or of some."""
        count = self._terms.count

        def wanted(x: Floats) -> Floats:
            return x if fits is None else x.take(fits, axis=1)

        energies = wanted(self._energies)
        is_best = _ONE_OF[count].take(energies.argmax(axis=0), axis=1) * (energies > 0)
        chosen = wanted(self._first) * is_best[:count]
        chosen += (wanted(self._second) * is_best[:count]).take(_PREVIOUS[count], axis=0)
        if count == 3:
            chosen += wanted(self._third).take(_NEXT[3], axis=0) * is_best[3]
        return chosen
