import numpy as np
import pytest

import kmx
from kmx.algorithms.operators import chaotic_candidates, crossed_mutants
from kmx.algorithms.population import PositionSearch
from kmx.kernels.population.lloyd import lloyd_steps
from kmx.rows.dense import DenseRows
from tests import population_reference as reference


def test_the_operators_give_the_known_figures_on_iris():
    points = DenseRows(kmx.load("iris").X)
    search = PositionSearch(points, 3)
    space, population = search.space, points.X[np.add.outer(range(4), [0, 50, 100])]
    uniforms = np.tile([0.0] * 4 + [0, 1, 1, 1] * 3, (4, 1))
    trials = crossed_mutants(population, uniforms, np.full(4, 0.5), 0.1, space.low, space.high)
    assert trials[0, :, 0] == pytest.approx([4.95, 7.1, 6.2])
    z = np.full((1, 3, 4), 0.1)  # Its next iterate is 0.36.
    chaotic = chaotic_candidates(population[:1], z, 0.3, 1, 0.1, space.low, space.high)
    found = search.fitness(np.array([population[0], trials[0], chaotic[0]]))
    assert found == pytest.approx([143.056517, 149.247874, 131.967350])
    lloyd_steps(space.X, space.blocks, space.mass, population, np.ones(4, bool))
    assert search.fitness(population)[0] == pytest.approx(98.174466)


def test_donors_differ_from_each_other_and_from_the_target():
    population, edge = 10.0 ** np.arange(5).reshape(5, 1, 1), np.array([np.inf])
    rng, seen = np.random.default_rng(0), set()
    for _ in range(400):
        trials = crossed_mutants(population, rng.random((5, 5)), np.full(5, 2.0), 0.0, -edge, edge)
        seen.add(trials[2].item())
    others = [1, 10, 1000, 10000]
    assert seen == {
        a + 2 * (b - c) for a in others for b in others for c in others if len({a, b, c}) == 3
    }


def test_the_chaotic_map_never_sticks():
    z = np.array([[[0.0, 0.25, 0.5, 0.75]]])
    found = chaotic_candidates(np.zeros((1, 1, 4)), z, 0.1, 2, 1.0, np.zeros(4), np.ones(4))
    assert found[:, 0] == pytest.approx(np.repeat([[0.1], [0.36]], 4, axis=1))


@pytest.mark.parametrize("name", ["de-kmeans", "ide-kmeans"])
@pytest.mark.parametrize(("data", "k"), [("wine", 3), ("wdbc", 7)])
def test_a_seeded_run_matches_numpy(data, k, name):
    X = kmx.load(data).X
    fit = kmx.cluster(X, k, name, seed=4, population=12, max_iter=20)
    expected = reference.evolve(
        DenseRows(X), k, np.random.default_rng(4), name != "de-kmeans", 12, 20
    )
    assert fit.history[:, 2] == pytest.approx(expected.history, rel=1e-7)
    assert fit.centers == pytest.approx(expected.centers)
    assert (fit.labels == expected.labels).all()


def test_convergence_is_the_first_generation_near_the_final_value():
    fit = kmx.cluster(kmx.load("iris").X, 3, "ide-kmeans")
    generation = fit.scores["generations_to_converge"]
    assert fit.history[generation, 2] <= 1.001 * fit.objective < fit.history[generation - 1, 2]
    assert fit.scores["evaluations_to_converge"] == fit.history[generation, 1]
    assert fit.history[0, 1] == 40 * 150 * 3


def test_the_default_population_stays_within_reach_on_wide_data():
    X = np.random.default_rng(0).normal(size=(12, 2000))
    fit = kmx.cluster(X, 2, "de-kmeans", max_iter=1)
    assert fit.history[0, 1] == 500 * 12 * 2


def test_the_default_population_shrinks_to_the_limit_on_coordinates(monkeypatch):
    for module in ("evolution", "population"):
        monkeypatch.setattr(f"kmx.algorithms.{module}.MOST_COORDINATES", 1000)
    fit = kmx.cluster(kmx.load("iris").X, 3, "ide-kmeans", max_iter=1)
    assert fit.history[0, 1] == 8 * 150 * 3  # 8 individuals × 10 candidates × 12 coordinates.
