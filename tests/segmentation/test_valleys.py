import numpy as np
import pytest
from scipy.stats import binomtest, norm

from kmx.segmentation.valleys import Valleys, find_valleys, steps


def valleys_of(values, labels, blur=0.0):
    X, labels = np.asarray(values, float)[:, None], np.asarray(labels, int)
    centers = np.array([X[labels == label].mean(axis=0) for label in (0, 1)])
    return find_valleys(X, labels, centers, np.full(X.shape, blur))


def test_the_p_values_are_those_of_the_sign_test():
    found = Valleys(np.array([2, 7]), np.array([11, 9]))
    assert found.density == 9 / 20
    assert found.p == pytest.approx(binomtest(9, 29, alternative="less").pvalue)
    assert found.worst_p == pytest.approx(binomtest(7, 16, alternative="less").pvalue)


def test_the_density_between_two_normal_groups_is_what_the_normal_law_gives():
    one, both = norm.ppf((np.arange(5000) + 0.5) / 5000), norm([0, 4])
    mass = [(both.cdf(at + 4 / 6) - both.cdf(at - 4 / 6)).sum() for at in (2, 0)]
    found = valleys_of([*one, *(one + 4)], np.arange(10_000) // 5000)
    assert found.density == pytest.approx(mass[0] / mass[1], abs=0.005)


def test_the_halves_of_an_even_spread_have_no_valley():
    assert valleys_of(range(600), np.arange(600) // 300).density == pytest.approx(1, abs=0.02)


def test_the_space_between_two_ratings_is_no_valley():
    ratings = np.repeat([3.0, 4.0], 500)
    assert (steps(ratings[:, None]) == 1).all()
    assert valleys_of(ratings, ratings == 4).density == 0
    assert valleys_of(ratings, ratings == 4, blur=0.5).density > 1
