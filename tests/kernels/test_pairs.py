import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from kmx.kernels.pairs import pair_distances
from kmx.rows.dense import DenseRows


@given(st.integers(1, 150), st.integers(1, 40), st.booleans())
def test_distances_are_scipys_even_far_from_the_origin(n, d, squared):
    X = DenseRows(np.random.default_rng(n).normal(1e9, size=(n, d))).X
    expected = pdist(X, "sqeuclidean" if squared else "euclidean")
    np.testing.assert_allclose(pair_distances(X, squared), expected, rtol=1e-14)
