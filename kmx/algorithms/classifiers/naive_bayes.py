"""Naive Bayes on nominal and binned attributes, plain and prepared by k-means."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.algorithms.classifiers.attributes import Attributes, Coded
from kmx.algorithms.classifiers.composites import combined, dependent_groups
from kmx.algorithms.classifiers.cross_validation import (
    Classifier,
    Examples,
    FoldParams,
    Validation,
    check_folds,
    cross_validate,
    shuffled_folds,
)
from kmx.algorithms.classifiers.imputation import ClusterFills
from kmx.core.algorithm import algorithm
from kmx.core.arrays import Labels, Matrix
from kmx.core.errors import Refused

MAX_LEVELS = 1000  # kmbc makes a feature of each level, or a table of each pair of levels.
_TIE = 1e-10  # Equal products of probabilities give log sums that differ by rounding.


class NbcParams(FoldParams):
    bins: int = Field(
        10,
        ge=2,
        le=MAX_LEVELS,
        description="Equal-width bins per numeric column; one with no more values is nominal.",
    )


class KmbcParams(NbcParams):
    mode: Literal["merge", "impute"] = Field(
        "merge", description="What k-means does: group dependent attributes, or fill the gaps."
    )
    threshold: float = Field(
        0.5, ge=0, le=1, description="merge: least Cramér's V at which two attributes are joined."
    )
    max_levels: int = Field(
        100, ge=1, le=100_000, description="merge: most levels that a composite attribute may have."
    )


def check_kmbc(examples: Examples, k: None, params: KmbcParams) -> None:
    check_folds(examples, k, params)
    for q in np.flatnonzero(examples.is_text):
        if (examples.columns[q] >= MAX_LEVELS).any():
            raise Refused(
                f"Column {examples.names[q]!r} has more than {MAX_LEVELS:,} different texts, which "
                "is kmbc's limit. Leave the column out with `drop`, or use nbc."
            )


@algorithm(takes_k=False, check=check_folds)
def nbc(examples: Examples, k: None, rng: Generator, params: NbcParams) -> Validation:
    """Naive Bayes with Laplace smoothing, gaps filled by mode or mean, and numbers in bins."""
    folds = shuffled_folds(examples, rng, params)
    return cross_validate(examples, folds, partial(train_nbc, params=params))


@algorithm(takes_k=False, check=check_kmbc)
def kmbc(examples: Examples, k: None, rng: Generator, params: KmbcParams) -> Validation:
    """Naive Bayes after k-means, by default to group dependent attributes; or to fill gaps."""
    folds = shuffled_folds(examples, rng, params)
    return cross_validate(examples, folds, partial(train_kmbc, params=params))


def train_nbc(training: Examples, params: NbcParams) -> Classifier:
    return naive_bayes(training, Attributes(training.columns, training.is_text, params.bins).coded)


def train_kmbc(training: Examples, params: KmbcParams) -> Classifier:
    attributes = Attributes(training.columns, training.is_text, params.bins)
    if params.mode == "impute":
        fills = ClusterFills(training.columns, attributes, k=len(np.unique(training.classes)))
        return naive_bayes(training, lambda columns: attributes.coded(fills.filled(columns)))
    coded = attributes.coded(training.columns)
    groups = dependent_groups(coded, params.threshold, params.max_levels)
    model = naive_bayes(training, lambda columns: combined(attributes.coded(columns), groups))
    return model._replace(composites=tuple(group for group in groups if len(group) > 1))


def naive_bayes(examples: Examples, code: Callable[[Matrix], Coded]) -> Classifier:
    """On the levels that `code` makes. It never names a class that is absent from training."""
    training, classes = code(examples.columns), examples.classes
    class_sizes = np.bincount(classes)
    slots = training.sizes + 1  # The last of each attribute's is for levels not seen in training.
    starts, width = (slots.cumsum() - slots)[:, None], len(class_sizes)
    cells = (starts + training.codes) * width + classes
    counts = np.bincount(cells.ravel(), minlength=slots.sum() * width).reshape(-1, width)
    log_likelihoods: Matrix = np.log(
        (counts + 1) / (training.sizes.repeat(slots)[:, None] + class_sizes)
    )
    log_priors = np.where(class_sizes > 0, np.log(class_sizes + 1), -np.inf)

    def predict(columns: Matrix) -> Labels:
        places = starts + code(columns).codes
        scores = sum((log_likelihoods[levels] for levels in places), log_priors)
        is_best = scores >= scores.max(axis=1, keepdims=True) - _TIE
        return is_best.argmax(axis=1).astype(np.int32)

    return Classifier(predict)
