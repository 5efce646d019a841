import numpy as np
import pytest

from earthfault.studies.stitching.spider_monkey import minimise


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_lowest_of_rastrigins_many_minima(seed):
    def rastrigin(place):
        x = place - [1.5, -2.0]
        return float(np.sum(10 + x**2 - 10 * np.cos(2 * np.pi * x)))

    best = minimise(rastrigin, np.full(2, -5), np.full(2, 5), np.random.default_rng(seed))
    assert best == pytest.approx([1.5, -2.0], abs=1e-3)


def test_it_stays_within_bounds_while_it_stalls_splits_and_scatters():
    tried = []

    def flat(place):
        tried.append(place.copy())
        return 1.0

    minimise(flat, np.zeros(1), np.ones(1), np.random.default_rng(0), monkeys=8, rounds=30)
    assert np.min(tried) >= 0 and np.max(tried) <= 1
