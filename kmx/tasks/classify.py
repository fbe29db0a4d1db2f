"""A trial is one stratified cross-validation of a classifier."""

from functools import partial
from typing import NamedTuple

import numpy as np

from kmx.algorithms.classifiers.cross_validation import Examples, Validation
from kmx.core.algorithm import Algorithm
from kmx.core.arrays import Labels
from kmx.core.errors import InputError
from kmx.core.metric import Metric
from kmx.core.registry import Registry
from kmx.data.dataset import Dataset
from kmx.data.load import load
from kmx.data.spec import DataSpec
from kmx.tasks.base import SECONDS, SECONDS_CPU, Outcome, Task, timed_fitter

CLASSIFIERS: Registry[Algorithm] = Registry(
    "classifier",
    {
        "nbc": "kmx.algorithms.classifiers.naive_bayes:nbc",
        "kmbc": "kmx.algorithms.classifiers.naive_bayes:kmbc",
    },
)


class Predictions(NamedTuple):
    """Each row's true class, and the class predicted while its fold was held out."""

    classes: Labels
    predicted: Labels


def _balanced_accuracy(rows: Predictions) -> float:
    correct = np.bincount(rows.classes, rows.predicted == rows.classes)
    return float(np.mean(correct / np.bincount(rows.classes)))


METRICS = {
    "accuracy": Metric(
        "Share of the rows predicted correctly while held out.",
        True,
        lambda rows: float(np.mean(rows.predicted == rows.classes)),
    ),
    "balanced_accuracy": Metric("Mean of the classes' own accuracies.", True, _balanced_accuracy),
    "seconds": SECONDS,
    "seconds_cpu": SECONDS_CPU,
}


def load_examples(spec: DataSpec) -> Dataset:
    """The data with their gaps and units intact: whatever fits them belongs inside each fold."""
    for key, allowed in (("missing", ("error", "drop")), ("scale", ("none",))):
        if getattr(spec, key) not in allowed:
            raise InputError(
                f"'{key}: {getattr(spec, key)}' would learn from the test rows too. Leave it out: "
                "classifiers fill gaps and cut bins within each training fold.",
                (key,),
            )
    if spec.noise:
        raise InputError("A classifier predicts every class. Remove `noise`.", ("noise",))
    data = load(spec, nominal=True)
    usual = [name for name in data.columns if name.casefold() == "class"]  # As in Weka's files.
    if data.y is None and usual:
        data = load(spec.model_copy(update={"label": usual[0]}), nominal=True)
    if len(data.class_names) < 2:
        raise InputError(
            f"{data.name} has {'one class only' if data.y is not None else 'no classes'}, so "
            "there is nothing to predict. Name the column of classes with `label`."
        )
    return data


def prepare(data: Dataset) -> Examples:
    assert data.classes is not None
    is_text = np.array([name in data.levels for name in data.columns])
    return Examples(np.array(data.X.T, np.float64, order="C"), data.classes, is_text, data.columns)


def finish(examples: Examples, validation: Validation) -> Outcome:
    sizes = np.bincount(validation.folds)
    correct = np.bincount(validation.folds, validation.predicted == examples.classes)
    folds = {"n_train": sizes.sum() - sizes, "n_test": sizes, "accuracy": correct / sizes}
    outcome = Outcome(validation.predicted, outputs={"folds": folds})
    if common := validation.composites.most_common():
        outcome.outputs["composites"] = {
            "attributes": [" + ".join(examples.names[q] for q in group) for group, _ in common],
            "folds": [count for _, count in common],
        }
    return outcome


TASK = Task(
    algorithms=CLASSIFIERS,
    metrics=METRICS,
    default_metrics=("accuracy", "seconds"),
    load=load_examples,
    prepare=prepare,
    default_k=lambda data: None,
    fitter=partial(timed_fitter, finish=finish),
    subject=lambda data, examples, k, outcome: Predictions(examples.classes, outcome.labels),
)
