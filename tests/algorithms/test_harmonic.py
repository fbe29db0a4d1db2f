import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.metrics import rand_score

import kmx
from kmx.rows.dense import DenseRows
from tests import population_reference as reference

IRIS = kmx.load("iris")


def from_species(name, **params):
    return kmx.cluster(IRIS.X, 3, name, init=[1, 51, 101], **{"p": 2.5, "tol": 0, **params})


@pytest.mark.parametrize(
    ("name", "objectives", "sizes", "rand"),
    [
        ("khm", [411.981107, 210.705590, 182.864782], [50, 61, 39], 0.873736),
        ("wkhm", [12.874410, 4.326318, 3.410002], [50, 53, 47], 0.941745),
    ],
)
def test_iris_gives_the_known_figures(name, objectives, sizes, rand):
    fit = from_species(name)
    assert fit.history[[0, 1, 100], 2] == pytest.approx(objectives)
    assert fit.history[-1].tolist() == [100, 101 * 150 * 3, fit.objective]
    assert np.bincount(fit.labels).tolist() == sizes
    assert rand_score(IRIS.y, fit.labels) == pytest.approx(rand, abs=1e-6)


def test_iris_gives_the_known_weights_and_the_known_objective_at_p_3():
    weights = from_species("wkhm").outputs["weights"]
    assert weights == pytest.approx([0.095367, 0.205702, 0.108597, 0.590333], abs=1e-6)
    assert from_species("khm", p=3).objective == pytest.approx(186.697084)


@pytest.mark.parametrize("name", ["khm", "wkhm"])
@pytest.mark.parametrize(
    ("data", "k", "p"),
    [("iris", 3, 2), ("ionosphere", 2, 2.7), ("vehicle", 7, 3.5), ("wine", 4, 3)],
)
def test_a_seeded_run_matches_numpy(name, data, k, p):
    X = kmx.load(data).X
    fit = kmx.cluster(X, k, name, seed=1, p=p, max_iter=25)
    expected = reference.harmonic(DenseRows(X), k, np.random.default_rng(1), p, name == "wkhm", 25)
    assert fit.history[:, 2] == pytest.approx(expected.history)
    assert fit.centers == pytest.approx(expected.centers, abs=1e-6, rel=1e-6)
    assert (fit.labels == expected.labels).all()
    if name == "wkhm":
        assert fit.outputs["weights"] == pytest.approx(expected.weights)


def test_convergence_is_reported():
    assert from_species("khm", tol=1e-8).converged
    assert not from_species("khm", tol=1e-8, max_iter=3).converged


@pytest.mark.parametrize("p", [300, 1000])
def test_an_objective_beyond_float64_is_reported_as_its_root(p):
    X = kmx.load("vehicle").X
    fit = kmx.cluster(X, 4, "khm", p=p, max_iter=3)
    log_terms = np.log(4) - logsumexp(-p * np.log(cdist(X, fit.centers)), axis=1)
    assert fit.objective == pytest.approx(np.exp(logsumexp(log_terms) / p))
