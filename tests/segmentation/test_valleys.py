import numpy as np
import pytest
from scipy.stats import binom

from kmx.segmentation.valleys import is_skewed, valleys


def test_an_empty_valley_has_the_binomial_chance():
    X = np.repeat([[0.0], [10.0], [20.0]], 5, axis=0)
    # A width of 0.1 is near a centre and 0.9 between two. The outer two are no neighbours.
    expected = binom.cdf(0, 4, 0.9)
    assert list(valleys(X, np.repeat([0, 1, 2], 5))) == pytest.approx([expected] * 2)


def test_the_halves_of_one_cloud_have_no_valley():
    X = np.random.default_rng(0).normal(size=(500, 2))
    assert min(valleys(X, (X[:, 0] > 0).astype(np.int32))) > 0.5


@pytest.mark.parametrize("unit", [1e-120, 1, 1e120])
def test_skewness_does_not_depend_on_the_unit(unit):
    X = np.random.default_rng(0).normal(size=(500, 2))
    assert is_skewed(np.exp(X) * unit)
    assert not is_skewed(X * unit)
