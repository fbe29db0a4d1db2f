import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from kmx.algorithms.classifiers.cross_validation import deal_folds
from kmx.core.errors import InputError
from kmx.experiment.run import run_in_memory


def classify(**keys):
    config = {"task": "classify", "datasets": ["vote"], "algorithms": ["nbc"], "repeats": 2}
    return run_in_memory(config | keys)


@given(st.lists(st.integers(0, 4), min_size=7, max_size=60), st.integers(2, 7))
def test_folds_are_even_in_size_and_in_every_class(classes, count):
    classes = np.array(classes)
    folds = deal_folds(classes, count, np.random.default_rng(0).permutation(len(classes)))
    for rows in [folds, *(folds[classes == u] for u in range(5))]:
        assert np.ptp(np.bincount(rows, minlength=count)) <= 1


def test_a_trial_keeps_its_predictions_and_its_folds_scores():
    results = classify(algorithms=["kmbc"], metrics=["accuracy", "balanced_accuracy"])
    [cell] = results.study.cells
    classes, predicted = results.data(cell).classes, results.labels(cell, 1)
    outputs, trials = results.outputs(cell, 1), results.trials(cell)
    folds = outputs["folds"]
    assert cell.k is None
    assert trials.values("accuracy")[1] == pytest.approx(np.mean(classes == predicted))
    assert trials.values("balanced_accuracy")[1] == pytest.approx(
        balanced_accuracy_score(classes, predicted)
    )
    assert (folds["n_train"] + folds["n_test"]).tolist() == [435] * 10
    assert folds["accuracy"] @ folds["n_test"] == pytest.approx(np.sum(classes == predicted))
    assert any("el-salvador-aid + " in names for names in outputs["composites"]["attributes"])


def test_a_seed_gives_every_classifier_the_same_folds():
    # Without gaps the two are one model, so only the folds could make them differ.
    results = classify(
        datasets=["ionosphere"], algorithms=["nbc", {"name": "kmbc", "mode": "impute"}]
    )
    plain, imputing = (
        [results.outputs(cell, seed)["folds"]["accuracy"].tolist() for seed in (0, 1)]
        for cell in results.study.cells
    )
    assert plain == imputing
    assert plain[0] != plain[1]


def test_a_weka_file_needs_no_options(cases):
    results = classify(datasets=[{"path": str(cases / "19_weka.arff")}])
    [cell] = results.study.cells
    assert results.data(cell).class_names.tolist() == [1, 2, 3]
    assert "class" not in results.data(cell).columns
    assert results.trials(cell).values("accuracy").min() > 0.9


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"datasets": [{"name": "labor", "missing": "mean"}]}, "learn from the test rows"),
        ({"datasets": [{"name": "iris", "scale": "zscore"}]}, "learn from the test rows"),
        ({"datasets": ["exam_marks"]}, "no classes.*`label`"),
        ({"datasets": [{"name": "iris", "rows": 50}]}, "one class only"),
        ({"algorithms": [{"name": "nbc", "folds": 500}]}, "500 folds but only 435 rows"),
        ({"algorithms": ["kmeans"]}, "kmeans"),
    ],
)
def test_bad_input_is_refused_before_any_trial(keys, message):
    with pytest.raises(InputError, match=message):
        classify(**keys)
