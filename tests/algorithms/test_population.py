"""What all the evolutionary, harmonic and weighted methods promise."""

import numpy as np
import pytest

import kmx
from kmx.algorithms import population
from kmx.core.errors import InputError
from kmx.rows.dense import DenseRows

HARMONIC = ["khm", "wkhm", "psokhm", "psowkhm"]
NAMES = ["de-kmeans", "ide-kmeans", "wkmeans", *HARMONIC]
IRIS = kmx.load("iris").X


def is_finite(fit):
    return all(np.isfinite(a).all() for a in (fit.centers, fit.history, *fit.outputs.values()))


@pytest.mark.parametrize("name", NAMES)
def test_two_distant_pairs_become_two_clusters(name):
    X = np.array([[9.0, 1, 1], [8, 2, 3], [1, 9, 1], [2, 8, 3]])
    labels = kmx.cluster(X, 2, name, init=[1, 3]).labels
    assert labels[0] == labels[1] != labels[2] == labels[3]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("X", "k"), [([[3.0]], 1), ([[1, 2], [1, 2]], 1), (np.eye(3), 3), ([[0], [0], [5], [5]], 2)]
)
def test_rows_that_sit_on_the_centers_stay_there(name, X, k):
    fit = kmx.cluster(X, k, name, init=np.unique(X, axis=0))
    assert is_finite(fit)
    assert fit.centers[fit.labels] == pytest.approx(np.array(X))


@pytest.mark.parametrize("name", ["wkmeans", "wkhm", "psowkhm"])
def test_a_constant_column_has_no_weight(name):
    fit = kmx.cluster(np.column_stack([np.full(150, 0.1), IRIS]), 3, name)
    assert fit.outputs["weights"][0] == 0
    assert fit.outputs["weights"].sum() == pytest.approx(1)
    assert fit.centers[:, 0] == pytest.approx(0.1)


@pytest.mark.parametrize("name", HARMONIC)
@pytest.mark.parametrize("unit", [1e-120, 1, 1e120])
@pytest.mark.parametrize("p", [2, 50, 1000])
def test_no_exponent_or_unit_overflows(name, unit, p):
    extra = {"early_stop": True} if name.startswith("pso") else {}
    fit = kmx.cluster(IRIS * unit, 3, name, p=p, **extra)
    assert is_finite(fit) and fit.objective > 0


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("unit", "offset"), [(2.0**-200, 0), (2.0**200, 0), (1, 1e8)])
def test_units_and_origin_do_not_change_the_partition(name, unit, offset):
    params = {"epsilon": 0} if name.endswith("wkhm") else {}
    plain, moved = (kmx.cluster(X, 3, name, **params) for X in (IRIS, IRIS * unit + offset))
    assert len(set(zip(plain.labels, moved.labels, strict=True))) == 3


@pytest.mark.parametrize("name", ["wkmeans", "khm", "wkhm"])
def test_a_row_s_weight_counts_like_copies_of_it(name):
    counts, start = np.arange(150) % 3 + 1, IRIS[[0, 50, 100]]
    weighted = kmx.cluster(IRIS, 3, name, init=start, sample_weight=counts.astype(float))
    copied = kmx.cluster(IRIS.repeat(counts, axis=0), 3, name, init=start)
    assert weighted.objective == pytest.approx(copied.objective)
    assert weighted.centers == pytest.approx(copied.centers)


@pytest.mark.parametrize("name", ["de-kmeans", "psowkhm"])
def test_small_batches_give_the_same_run(name, monkeypatch):
    whole = kmx.cluster(IRIS, 3, name)
    monkeypatch.setattr(population, "LONG_WORK", 50_000)
    assert (kmx.cluster(IRIS, 3, name).history == whole.history).all()


def test_one_seed_gives_every_method_the_same_start():
    first = kmx.cluster(IRIS, 3, "kmeans", seed=5, max_iter=1)
    assert kmx.cluster(IRIS, 3, "wkmeans", seed=5, max_iter=1).centers == pytest.approx(
        first.centers
    )
    alone = kmx.cluster(IRIS, 3, "psokhm", seed=5, particles=1)
    assert alone.history[0, 2] == kmx.cluster(IRIS, 3, "khm", seed=5).history[0, 2]
    search = population.PositionSearch(DenseRows(IRIS), 3)
    member = search.draw_starts("random", 9, np.random.default_rng(5))[0]
    assert (kmx.cluster(IRIS, 3, "kmeans", init=member, max_iter=1).centers == first.centers).all()


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("khm", "p", 1.9),
        ("khm", "tol", -1),
        ("wkhm", "epsilon", -1),
        ("wkhm", "init", [1, 2]),
        ("wkmeans", "beta", 1),
        ("psokhm", "particles", 0),
        ("psowkhm", "particles", 10**9),
        ("de-kmeans", "population", 3),
        ("de-kmeans", "population", 10**9),
        ("ide-kmeans", "crossover", 1.5),
    ],
)
def test_parameters_out_of_range_are_refused_by_name(name, key, value):
    with pytest.raises(InputError, match=f"'{key}'"):
        kmx.cluster(IRIS, 3, name, **{key: value})


@pytest.mark.parametrize("p", [0, 2.5])
def test_a_fitness_over_its_limit_is_broken_off_and_the_rest_are_exact(p):
    points = DenseRows(kmx.load("vehicle").X)
    positions = population.PositionSearch(points, 4).draw_starts(
        "random", 3, np.random.default_rng(0)
    )
    exact, search = (
        population.PositionSearch(points, 4, p).fitness(positions),
        population.PositionSearch(points, 4, p),
    )
    found = search.fitness(positions, limits=exact * [1, 0.01, 2])
    assert found[[0, 2]].tolist() == exact[[0, 2]].tolist()
    assert 0.01 * exact[1] < found[1] < exact[1]
    assert search.evaluations == 3 * points.n * 4


@pytest.mark.parametrize(
    ("name", "params"), [("wkmeans", {"beta": 4}), ("wkhm", {}), ("psowkhm", {})]
)
def test_the_distance_scales_give_back_the_labels(name, params):
    fit = kmx.cluster(IRIS, 3, name, **params)
    gaps = (IRIS[:, None] - fit.centers) * fit.outputs["distance_scales"]
    assert (np.linalg.norm(gaps, axis=2).argmin(axis=1) == fit.labels).all()


def test_evaluations_are_those_of_the_plain_form_with_its_seeding():
    """Each generation measures a trial, takes a Lloyd step and measures again, for all five."""
    fit = kmx.cluster(IRIS, 3, "de-kmeans", init="kmeans++", population=5, max_iter=9)
    assert fit.history[-1, 1] == 5 * 150 * (2 + 3 * (1 + 3 * 9))
