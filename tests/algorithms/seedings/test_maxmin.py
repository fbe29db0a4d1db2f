import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from kmx.algorithms.seedings import SEEDINGS
from kmx.rows.convert import as_rows


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("seed", range(5))
def test_each_centre_is_the_first_row_farthest_from_those_before(storage, seed):
    X = np.random.default_rng(seed).integers(3, size=(200, 6)) * 1.0
    centers = SEEDINGS["maxmin"].draw(as_rows(storage(X)), 8, np.random.default_rng(seed), None)
    assert cdist(X, centers[:1]).min() == 0
    for j in range(1, 8):
        np.testing.assert_array_equal(centers[j], X[cdist(X, centers[:j]).min(axis=1).argmax()])
