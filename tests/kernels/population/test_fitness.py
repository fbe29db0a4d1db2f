import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from kmx.algorithms.population import PositionSearch
from kmx.rows.dense import DenseRows


@given(
    n=st.sampled_from([1, 15, 16, 17, 256, 257, 600]),
    d=st.integers(1, 9),
    k=st.integers(1, 14),
    p=st.sampled_from([0, 2, 2.5, 3.3, 9]),
    is_weighted=st.booleans(),
)
def test_fitness_and_labels_follow_their_definitions(n, d, k, p, is_weighted):
    rng = np.random.default_rng([n, d, k])
    X, positions = rng.normal(size=(n, d)), rng.random((2, k + is_weighted, d))
    search = PositionSearch(DenseRows(X), k, p)
    for position, found in zip(positions, search.fitness(positions), strict=True):
        scales = position[k] if is_weighted else 1
        distances = cdist(X * scales, position[:k] * scales)
        if p:
            assert found**p == pytest.approx(np.sum(k / np.sum(distances**-p, axis=1)), rel=1e-11)
        else:
            assert found == pytest.approx(distances.min(axis=1).sum(), rel=1e-12)
        assert (search.labels(position) == distances.argmin(axis=1)).all()
