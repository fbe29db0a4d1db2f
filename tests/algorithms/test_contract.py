"""What each of kmx's own algorithms promises, on the inputs that break other programs."""

import numpy as np
import pytest

import kmx
from kmx.algorithms import ALGORITHMS
from kmx.core.errors import InputError, Refused

OURS = [name for name in ALGORITHMS if not ALGORITHMS[name].fit.__module__.endswith("scikit_learn")]
pytestmark = pytest.mark.parametrize("name", OURS)

# Three overlapping groups of even numbers under 256, which every type and offset holds exactly.
_RNG = np.random.default_rng(0)
BYTES = 2 * (_RNG.integers(70, size=(90, 3)) + 50 * np.eye(3)[np.arange(90) % 3])
WEIGHTS = _RNG.integers(1, 9, 90).astype(float)


def fit(name, X, k, **options):
    """A result that is checked for what holds on any input."""
    if name == "pkmeans":
        options["parts"] = 2 if len(X) > 20 * k else 1
    if name == "trimmed":
        options["trim"] = 0
    given = X.copy()
    result = kmx.cluster(X, k, name, **options)
    assert np.array_equal(X, given)
    assert result.labels.shape == (len(X),) and set(result.labels) <= set(range(k))
    assert result.centers.shape == (k, X.shape[1])
    assert np.isfinite([result.objective, *result.centers.flat]).all()
    rows, weights = X.astype(float) - X[0], options.get("sample_weight", np.ones(len(X)))
    sse = 0
    for members in (result.labels == j for j in set(result.labels)):
        gaps = rows[members] - np.average(rows[members], axis=0, weights=weights[members])
        sse += weights[members] @ np.square(gaps).sum(axis=1)
    assert result.sse == pytest.approx(sse, rel=1e-8, abs=1e-25 * np.square(X, dtype=float).sum())
    return result


def groups(labels):
    """The labels, numbered in the order of their first rows."""
    numbers = {}
    return [numbers.setdefault(label, len(numbers)) for label in labels.tolist()]


@pytest.mark.parametrize(
    "X",
    [
        pytest.param(BYTES.astype(np.uint8), id="uint8"),
        pytest.param(BYTES.astype(np.int64), id="int64"),
        pytest.param(BYTES.astype(np.float32), id="float32"),
        pytest.param(BYTES.astype(">f8"), id="big-endian"),
        pytest.param(np.asfortranarray(BYTES), id="Fortran"),
        pytest.param(BYTES.repeat(2, axis=1)[:, ::2], id="strided"),
        pytest.param(BYTES + 1.7e9, id="offset"),
        pytest.param((BYTES + 1.6e7).astype(np.float32), id="float32 offset"),
        pytest.param(BYTES * 1e-30, id="tiny"),
        pytest.param(BYTES * 1e30, id="huge"),
    ],
)
def test_type_layout_origin_and_unit_do_not_change_the_partition(name, X):
    # As published, the epsilon of wkhm and psowkhm is in the data's units.
    options = {"epsilon": 0} if "epsilon" in ALGORITHMS[name].params.model_fields else {}
    assert groups(fit(name, X, 3, **options).labels) == groups(
        fit(name, BYTES, 3, **options).labels
    )


@pytest.mark.parametrize("constant", [0, 0.1, 1.7e9])
def test_constant_columns_do_not_hide_the_groups(name, constant):
    classes = np.arange(90) % 2
    X = np.column_stack([np.full(90, constant), BYTES / 1e4 + classes[:, None]])
    result = fit(name, X, 2)
    assert groups(result.labels) == groups(classes)
    assert result.centers[:, 0] == pytest.approx(constant)


def test_one_column_splits_at_its_gap(name):
    X = np.array([[0.0], [1], [3], [100], [101], [103]])
    assert groups(fit(name, X, 2).labels) == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("X", [BYTES, np.ones((1, 1)), np.full((30, 2), 0.1)])
def test_one_cluster_holds_every_row(name, X):
    assert not fit(name, X, 1).labels.any()


@pytest.mark.parametrize("copies", [1, 4])
@pytest.mark.parametrize("k", [2, 7])
@pytest.mark.parametrize("seed", range(3))
def test_as_many_clusters_as_distinct_rows_give_each_its_own(name, k, copies, seed):
    result = fit(name, np.tile(BYTES[:k], (copies, 1)), k, seed=seed)
    assert groups(result.labels) == list(range(k)) * copies


def test_more_clusters_than_distinct_rows_are_refused_with_both_numbers(name):
    with pytest.raises(InputError, match=r"k = 3 .* only 2 distinct"):
        fit(name, np.array([[0.0, 1], [-0.0, 1], [2, 1]] * 5), 3)


def test_copies_of_a_row_stay_together(name):
    labels = fit(name, np.tile(BYTES, (2, 1)), 3).labels
    assert (labels[:90] == labels[90:]).all()


def test_a_row_on_its_center_does_no_harm(name):
    cross = np.array([[0.0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
    takes_rows = "init" in ALGORITHMS[name].params.model_fields and name != "bisecting"
    start = {"init": [1, 6]} if takes_rows else {}
    result = fit(name, np.vstack([cross, cross + 1000]), 2, **start)
    assert groups(result.labels) == [0] * 5 + [1] * 5
    assert result.sse == pytest.approx(8)


def test_weights_count_or_are_refused(name):
    X, weights = np.array([[0.0], [1], [2], [10]]), np.array([1, 1, 1, 1e6])
    try:
        result = fit(name, X, 1, sample_weight=weights)
    except Refused as refusal:
        assert "sample weights" in str(refusal)
        return
    assert result.centers.item() == pytest.approx(10, abs=0.05)
    plain = fit(name, BYTES, 3, sample_weight=WEIGHTS)
    for unit in (2.0**-60, 2.0**60):
        assert groups(fit(name, BYTES, 3, sample_weight=WEIGHTS * unit).labels) == groups(
            plain.labels
        )


def test_a_seed_gives_one_result_on_any_number_of_threads(name):
    one, two = (fit(name, BYTES, 3, seed=4, threads=threads) for threads in (1, 2))
    assert np.array_equal(one.labels, two.labels) and np.array_equal(one.centers, two.centers)


def test_the_history_counts_up_to_the_objective(name):
    result = fit(name, BYTES, 3)
    iterations, evaluations, objectives = result.history.T
    assert (np.diff(iterations) >= 0).all() and (np.diff(evaluations) >= 0).all()
    assert evaluations[-1] >= 90 * 3
    if result.converged is False:  # The rows go to the last centres after the last step.
        assert result.objective <= objectives[-1] * (1 + 1e-12)
    else:
        assert objectives[-1] == pytest.approx(result.objective)
