import numpy as np
import pytest

import kmx
from kmx.rows.dense import DenseRows
from tests import population_reference as reference


@pytest.mark.parametrize("early_stop", [False, True])
@pytest.mark.parametrize("name", ["psokhm", "psowkhm"])
@pytest.mark.parametrize(("data", "k"), [("iris", 3), ("ionosphere", 2)])
def test_a_seeded_run_matches_numpy(data, k, name, early_stop):
    X, rng = kmx.load(data).X, np.random.default_rng(2)
    fit = kmx.cluster(X, k, name, seed=2, p=2.5, early_stop=early_stop)
    expected = reference.swarm(DenseRows(X), k, rng, 2.5, name == "psowkhm", early_stop)
    assert fit.history[:, 2] == pytest.approx(expected.history)
    assert (fit.labels == expected.labels).all()
    if name == "psowkhm":
        assert fit.outputs["weights"] == pytest.approx(expected.weights, rel=1e-5)


def test_effort_counts_every_particle_and_every_update():
    fit = kmx.cluster(kmx.load("iris").X, 3, "psokhm", tol=0)
    assert fit.iterations == 5 * (8 + 10)
    assert fit.history[-1, 1] == (18 + 5 * (8 * 18 + 11)) * 150 * 3
