"""Ten-fold cross-validation of naive Bayes, beside scikit-learn's CategoricalNB."""

from argparse import Namespace

import numpy as np
from sklearn.naive_bayes import CategoricalNB
from threadpoolctl import threadpool_limits

from benchmarks.timing import least_seconds, print_header, print_row
from kmx.algorithms.classifiers.attributes import Attributes
from kmx.algorithms.classifiers.cross_validation import shuffled_folds
from kmx.algorithms.classifiers.naive_bayes import KmbcParams, NbcParams, kmbc, nbc
from kmx.data.spec import DataSpec
from kmx.tasks.classify import TASK

NAMES = ("iris", "vote", "soybean", "credit_g", "ionosphere", "satellite", "letter")
BUDGET = 0.15


def main(options: Namespace) -> None:
    print_header(
        "Naive Bayes, 10 folds, one thread. kmx fills and bins in every fold; scikit-learn is "
        "handed finished codes, untimed",
        ["data", "rows", "columns", "nbc ms", "scikit-learn ms", "speed-up", "target",
         "same predictions", "kmbc merge ms", "kmbc impute ms"],
    )  # fmt: skip
    with threadpool_limits(1):
        for name in NAMES:
            if options.only in name:
                race(name)


def race(name: str) -> None:
    examples = TASK.prepare(TASK.load(DataSpec(name=name)))
    params = NbcParams()
    folds = shuffled_folds(examples, np.random.default_rng(0), params)
    prepared = []
    for held_out in folds == np.arange(params.folds)[:, None]:
        training = examples.only(~held_out)
        attributes = Attributes(training.columns, training.is_text, params.bins)
        codes, sizes = attributes.coded(examples.columns)
        # CategoricalNB has no place for a level that training did not hold.
        codes = np.minimum(codes.T, sizes - 1)
        prepared.append((held_out, codes[~held_out], training.classes, codes[held_out], sizes))

    def peer() -> np.ndarray:
        predicted = np.empty_like(examples.classes)
        for held_out, X, y, test, sizes in prepared:
            predicted[held_out] = CategoricalNB(min_categories=sizes).fit(X, y).predict(test)
        return predicted

    def milliseconds(method, settings) -> float:
        return 1e3 * least_seconds(
            lambda: method.fit(examples, None, np.random.default_rng(0), settings), BUDGET
        )

    same = np.mean(nbc.fit(examples, None, np.random.default_rng(0), params).predicted == peer())
    ours, theirs = milliseconds(nbc, params), 1e3 * least_seconds(peer, BUDGET)
    modes = [milliseconds(kmbc, KmbcParams(mode=mode)) for mode in ("merge", "impute")]
    d, n = examples.columns.shape
    print_row(name, n, d, ours, theirs, theirs / ours, 2, f"{same:.1%}", *modes)
