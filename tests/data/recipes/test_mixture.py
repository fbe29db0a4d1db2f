from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm

import kmx
from kmx.core.errors import InputError
from kmx.data.load import load
from kmx.data.recipes.mixture import Mixture
from kmx.data.spec import parse_spec


def mixture(**keys):
    return load(parse_spec({"recipe": "mixture", **keys}, Path()))


@pytest.mark.parametrize("overlap", [0.0, 0.01, 0.1, 0.4])
@pytest.mark.parametrize(("d", "k", "imbalance"), [(1, 2, 1), (2, 15, 1), (50, 7, 20)])
def test_overlap_is_the_share_of_rows_nearer_to_another_true_centre(overlap, d, k, imbalance):
    recipe = Mixture(n=1000, d=d, k=k, overlap=overlap, imbalance=imbalance)
    centers = recipe.parts(np.random.default_rng(d))[0]
    data = recipe.draw(None, np.random.default_rng(d))
    assert (cdist(data.X, centers).argmin(axis=1) + 1 != data.y).sum() == round(1000 * overlap)


def test_two_classes_lie_as_far_apart_as_the_normal_distribution_says():
    data = mixture(n=50_000, d=3, k=2, overlap=0.1).for_seed(1)
    first, second = data.X[data.y == 1], data.X[data.y == 2]
    apart = np.linalg.norm(first.mean(axis=0) - second.mean(axis=0))
    assert apart == pytest.approx(2 * norm.isf(0.1), rel=0.02)
    assert np.cov(first.T) == pytest.approx(np.eye(3), abs=0.03)


def test_sizes_fall_in_equal_ratios_and_a_seed_fixes_the_draw():
    data = mixture(n=700, k=3, imbalance=4)
    assert (data.k, data.caveat) == (3, "simulated")
    assert np.bincount(data.for_seed(5).y).tolist() == [0, 400, 200, 100]
    assert data.for_seed(5).digest == data.for_seed(5).digest != data.for_seed(6).digest


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"n": 20, "k": 5, "imbalance": 100}, "without one. Give at least 146"),
        ({"overlap": 0.9}, "'overlap' should be less than or equal to 0.4"),
        ({"scale": "zscore"}, "makes its own data. Remove `scale`"),
        ({"name": "iris"}, "makes its own data. Remove `name`"),
        ({"n": 10**13}, "A mixture of"),
    ],
)
def test_what_cannot_be_drawn_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        mixture(**keys)


def test_outliers_follow_the_rows_fill_the_wider_box_and_are_noise():
    plain, data = kmx.load("iris"), kmx.load("iris", recipe="outliers", share=1.0, reach=3)
    drawn = data.for_seed(0)
    assert (data.k, data.caveat, drawn.class_count) == (3, "simulated", 3)
    assert np.array_equal(drawn.X[:150], plain.X)
    assert drawn.has_class.tolist() == [True] * 150 + [False] * 150
    places = (drawn.X[150:] - plain.X.min(axis=0)) / np.ptp(plain.X, axis=0)
    assert places.min(axis=0) == pytest.approx(-0.9, abs=0.1)
    assert places.max(axis=0) == pytest.approx(1.9, abs=0.1)


def test_a_mixture_takes_outliers():
    data = mixture(n=200, k=4, outliers=0.1)
    assert (data.k, len(data.X), data.for_seed(2).has_class.sum()) == (4, 220, 200)
