"""Stratified cross-validation, in which a classifier is given its training fold alone."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.core.arrays import Array, Labels, Matrix
from kmx.core.errors import InputError
from kmx.core.params import Params


@dataclass(frozen=True)
class Examples:
    """Rows with known classes.

    Attributes:
        columns: One attribute per row of the array. Gaps are NaN, and text is sorted codes.
        is_text: For each attribute, whether its values are codes of text.
    """

    columns: Matrix
    classes: Labels
    is_text: Array
    names: list[str]

    def only(self, rows: Array) -> "Examples":
        return Examples(
            self.columns.compress(rows, axis=1), self.classes[rows], self.is_text, self.names
        )


class Classifier(NamedTuple):
    """A trained model.

    Attributes:
        predict: Gives the classes of rows laid out like `Examples.columns`.
        composites: The groups of attributes that it treats as one.
    """

    predict: Callable[[Matrix], Labels]
    composites: tuple[tuple[int, ...], ...] = ()


class Validation(NamedTuple):
    """Each row's fold and predicted class, and in how many folds each composite was formed."""

    folds: Labels
    predicted: Labels
    composites: Counter[tuple[int, ...]]


class FoldParams(Params):
    folds: int = Field(10, ge=2, description="Folds of the stratified cross-validation.")


def check_folds(examples: Examples, k: None, params: FoldParams) -> None:
    if params.folds > (rows := len(examples.classes)):
        raise InputError(
            f"There are {params.folds} folds but only {rows} rows. Set `folds` to {rows} or less."
        )


def deal_folds(classes: Labels, count: int, order: Array) -> Labels:
    """Each row's fold: take the rows in `order`, sort them by class, and deal them out in turn."""
    folds = np.empty(len(classes), np.int32)
    folds[order[classes[order].argsort(kind="stable")]] = np.arange(len(classes)) % count
    return folds


def shuffled_folds(examples: Examples, rng: Generator, params: FoldParams) -> Labels:
    """A classifier's first draw, so that one seed gives every classifier the same folds."""
    return deal_folds(examples.classes, params.folds, rng.permutation(len(examples.classes)))


def cross_validate(
    examples: Examples, folds: Labels, train: Callable[[Examples], Classifier]
) -> Validation:
    predicted = np.empty_like(examples.classes)
    composites: Counter[tuple[int, ...]] = Counter()
    for fold in range(folds.max() + 1):
        held_out = folds == fold
        classifier = train(examples.only(~held_out))
        predicted[held_out] = classifier.predict(examples.columns.compress(held_out, axis=1))
        composites.update(classifier.composites)
    return Validation(folds, predicted, composites)
