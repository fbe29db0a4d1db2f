from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.stats.contingency import association, crosstab
from sklearn.naive_bayes import CategoricalNB

from kmx.algorithms.classifiers.attributes import Attributes
from kmx.algorithms.classifiers.composites import associations
from kmx.algorithms.classifiers.cross_validation import Examples, cross_validate, deal_folds
from kmx.algorithms.classifiers.imputation import ClusterFills
from kmx.algorithms.classifiers.naive_bayes import (
    KmbcParams,
    NbcParams,
    check_kmbc,
    train_kmbc,
    train_nbc,
)
from kmx.core.errors import Refused
from kmx.data.spec import DataSpec
from kmx.tasks.classify import TASK

TRAINERS = {
    "nbc": partial(train_nbc, params=NbcParams()),
    "merge": partial(train_kmbc, params=KmbcParams()),
    "impute": partial(train_kmbc, params=KmbcParams(mode="impute")),
}
NAN = np.nan


def bundled(name):
    return TASK.prepare(TASK.load(DataSpec(name=name)))


def made_of(columns, classes, is_text=False):
    columns = np.array(columns, float)
    names = [f"x{q + 1}" for q in range(len(columns))]
    return Examples(columns, np.array(classes, np.int32), np.full(len(columns), is_text), names)


def unshuffled(examples):
    return deal_folds(examples.classes, 10, np.arange(len(examples.classes)))


@pytest.mark.parametrize(
    ("name", "correct"), [("vote", [393, 396, 392]), ("dermatology", [357, 355, 357])]
)
def test_worked_examples(name, correct):
    examples = bundled(name)
    runs = [cross_validate(examples, unshuffled(examples), train) for train in TRAINERS.values()]
    assert [(run.predicted == examples.classes).sum() for run in runs] == correct


def test_composites_of_the_voting_records():
    composites = TRAINERS["merge"](bundled("vote")).composites
    assert [[q + 1 for q in group] for group in composites] == [
        [3, 4, 5, 7, 8, 9],
        [6, 13],
        [12, 14],
    ]


@pytest.mark.parametrize("name", ["credit_a", "soybean", "ionosphere"])
def test_nbc_is_scikit_learns_on_columns_prepared_in_plain_numpy(name):
    examples = bundled(name)
    codes, sizes = [], []
    for values, is_text in zip(examples.columns, examples.is_text, strict=True):
        gaps = np.isnan(values)
        levels, counts = np.unique(values[~gaps], return_counts=True)
        if is_text or len(levels) <= 10:
            codes.append(levels.searchsorted(np.where(gaps, levels[counts.argmax()], values)))
            sizes.append(len(levels))
        else:
            filled = np.where(gaps, np.nanmean(values), values)
            codes.append(np.minimum(10 * (filled - levels[0]) / np.ptp(levels), 9).astype(int))
            sizes.append(10)
    counts = np.bincount(examples.classes) + 1
    oracle = CategoricalNB(min_categories=sizes, class_prior=counts / counts.sum())
    expected = oracle.fit(np.transpose(codes), examples.classes).predict(np.transpose(codes))
    assert (TRAINERS["nbc"](examples).predict(examples.columns) == expected).all()


def test_cramers_v_is_scipys():
    examples = bundled("heart_cleveland")
    coded = Attributes(examples.columns, examples.is_text, 10).coded(examples.columns)
    expected = [[association(crosstab(a, b).count) for a in coded.codes] for b in coded.codes]
    np.testing.assert_allclose(associations(coded), expected, atol=1e-11)


@pytest.mark.parametrize("name", ["labor", "heart_cleveland"])
@pytest.mark.parametrize("method", TRAINERS)
def test_nothing_from_a_test_fold_reaches_the_model_or_its_preparation(name, method):
    """Ruin the fold but for one row, and that row's class too: its prediction may not change."""
    examples, train = bundled(name), TRAINERS[method]
    folds, rng = unshuffled(examples), np.random.default_rng(0)
    held_out = folds == 0
    given = []

    def run(examples):
        def recording(training):
            given.append(training)
            return train(training)

        return cross_validate(examples, np.where(held_out, 0, 1), recording).predicted

    expected = run(examples)
    for kept in np.flatnonzero(held_out)[:6]:
        # New classes, new levels, far outliers, gaps, and many values in few-valued columns.
        noise = rng.choice([NAN, *rng.normal(0, 1e6, 40)], examples.columns.shape)
        noise[:, kept] = examples.columns[:, kept]
        ruined = replace(
            examples,
            columns=np.where(held_out, noise, examples.columns),
            classes=np.where(held_out, rng.integers(1, 9, len(folds), np.int32), examples.classes),
        )
        assert run(ruined)[kept] == expected[kept]
        np.testing.assert_array_equal(given[-2].columns, examples.columns[:, ~held_out])
        np.testing.assert_array_equal(given[-2].classes, examples.classes[~held_out])


def test_impute_equals_nbc_without_gaps():
    examples = bundled("wine")
    runs = [cross_validate(examples, unshuffled(examples), TRAINERS[m]) for m in ("nbc", "impute")]
    assert (runs[0].predicted == runs[1].predicted).all()


def test_gaps_are_filled_from_the_values_seen_in_the_nearest_cluster():
    side = [0] * 8 + [1] * 5
    number = [*range(8), 20, 21, 22, 27, NAN]
    level = [0] * 8 + [2, 2, 1, NAN, 2]
    left_only = [1] * 5 + [0] * 3 + [NAN] * 5
    columns = np.array([side, side, side, number, level, left_only])
    fills = ClusterFills(columns, Attributes(columns, np.zeros(6, bool), 10), k=2)
    rows = np.array([[0, 1]] * 3 + [[NAN, NAN]] * 3)
    np.testing.assert_array_equal(fills.filled(rows)[3:].T, [[3.5, 0, 1], [22.5, 2, NAN]])


@pytest.mark.parametrize("method", TRAINERS)
def test_empty_and_constant_columns_and_unseen_levels_carry_no_evidence(method):
    signal = [0, 0, 0, 1, 1, 1]
    examples = made_of([signal, [NAN] * 6, [5] * 6, [0, 1, 2] * 2], signal)
    rows = np.array([[0, 1], [3, NAN], [5, 8], [7, -7]])
    assert TRAINERS[method](examples).predict(rows).tolist() == [0, 1]


def test_a_tie_goes_to_the_first_class_that_training_holds():
    examples = made_of([[0, 1, 0, 1]], [1, 1, 2, 2])
    assert TRAINERS["nbc"](examples).predict(np.array([[0.0, 1, 9]])).tolist() == [1, 1, 1]


def test_kmbc_refuses_a_column_of_names():
    examples = made_of([range(1001)], [0, 1] * 500 + [0], is_text=True)
    with pytest.raises(Refused, match=r"'x1' has more than 1,000 different texts.*`drop`"):
        check_kmbc(examples, None, KmbcParams())
