import numpy as np
import pytest

import kmx
from tests import reference

VEHICLE = kmx.load("vehicle", scale="zscore").X[:601, :5]


def memberships(X, centers, m):
    """Bezdek's formula."""
    squares = reference.squared_distances(X, centers)
    return 1 / ((squares[:, :, None] / squares[:, None, :]) ** (1 / (m - 1))).sum(axis=2)


@pytest.mark.parametrize("m", [1.1, 1.5, 2, 2.5, 3, 5])
@pytest.mark.parametrize("k", [2, 5])
@pytest.mark.parametrize("weights", [np.ones(601), np.arange(601) % 3 + 0.5])
def test_each_step_is_bezdeks(m, k, weights):
    centers = start = VEHICLE[:k] + 0.01
    for _ in range(6):
        shares = memberships(VEHICLE, centers, m) ** m * weights[:, None]
        centers = shares.T @ VEHICLE / shares.sum(axis=0)[:, None]
    options = {"m": m, "max_iter": 6, "tol": 0, "memberships": True, "sample_weight": weights}
    fit = kmx.cluster(VEHICLE, k, "fuzzy", init=start, **options)
    wanted = memberships(VEHICLE, centers, m)
    np.testing.assert_allclose(fit.centers, centers, atol=1e-10)
    np.testing.assert_allclose(fit.outputs["memberships"], wanted, atol=1e-9)
    np.testing.assert_array_equal(fit.labels, wanted.argmax(axis=1))
    costs = wanted**m * reference.squared_distances(VEHICLE, centers)
    assert fit.objective == pytest.approx(weights @ costs.sum(axis=1))


def test_it_settles_where_a_step_changes_nothing():
    X = kmx.load("iris").X
    fit = kmx.cluster(X, 3, "fuzzy", tol=1e-14)
    shares = memberships(X, fit.centers, 2) ** 2
    assert fit.converged
    np.testing.assert_allclose(fit.centers, shares.T @ X / shares.sum(axis=0)[:, None], atol=1e-5)


def test_rows_of_no_weight_have_memberships_too():
    fit = kmx.cluster(VEHICLE, 3, "fuzzy", memberships=True, sample_weight=np.arange(601) % 3)
    np.testing.assert_allclose(fit.outputs["memberships"], memberships(VEHICLE, fit.centers, 2))


def test_a_row_on_a_centre_belongs_to_it_alone():
    fit = kmx.cluster([[0], [0], [5]], 2, "fuzzy", init=[1, 3], memberships=True)
    np.testing.assert_allclose(fit.outputs["memberships"], np.eye(2)[[0, 0, 1]], atol=1e-12)
