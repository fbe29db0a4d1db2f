"""A user's function, class or metric, put in the form that the built-in ones have."""

import inspect
import random
import re
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from kmx.algorithms.init import Init, draw_start, is_own
from kmx.core.algorithm import Algorithm
from kmx.core.arrays import Array, Labels
from kmx.core.clustering import HISTORY_COLUMNS, Clustering
from kmx.core.errors import InputError, unknown
from kmx.core.params import Params
from kmx.core.sampling import whole_seed
from kmx.metrics import METRICS
from kmx.metrics.partition import Partition
from kmx.rows.base import Rows

K_NAMES = ("n_clusters", "n_components", "k")
K_SPELLINGS = re.compile(
    r"(n|nb|no|num|number|amount)_?(of_?)?(clusters?|centers|centres|centroids|medoids|groups)"
    r"|clusters?_?(count|num|number)|k_?clusters|clusters",
    re.IGNORECASE,
)
SHARED_STARTS = ("random", "kmeans++", "first")  # Any other `init` is the class's own word.
SEED_NAMES = ("random_state", "seed", "random_seed")
# Never taken on trust, so that all are scored in the same way.
OUR_SCORES = {"sse", "clusters", "noise", "restarts", *METRICS}
METRIC_ARGUMENTS: dict[str, Callable[[Partition], Any]] = {
    "X": lambda partition: _sealed(partition.rows.X),
    "labels": lambda partition: partition.labels.copy(),
    "labels_pred": lambda partition: partition.labels.copy(),
    "centers": lambda partition: _centers_of(partition).copy(),
    "y": lambda partition: _sealed(partition.classes),
    "labels_true": lambda partition: _sealed(partition.classes),
}


class Start(Params):
    init: Init = "random"


class OwnAlgorithm:
    """`f(X, k, rng, **params)`, or a class with scikit-learn's `fit_predict`."""

    def __init__(self, target: Any) -> None:
        self.target = target
        self.is_class = inspect.isclass(target)
        if not callable(target) or (self.is_class and not hasattr(target, "fit")):
            raise InputError("Expected a function f(X, k, rng), or a class with a `fit` method.")
        declared = list(inspect.signature(target).parameters.values())
        self.takes_anything = any(each.kind is each.VAR_KEYWORD for each in declared)
        named = [
            each for each in declared if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        ]
        if not self.is_class and len(named) < 3 and len(named) == len(declared):
            raise InputError("The function must start with three arguments: f(X, k, rng, ...).")
        self.declared = {each.name: each for each in named[0 if self.is_class else 3 :]}
        self.wants_start = not self.is_class and "start" in self.declared
        self.k_names: list[str] = []
        self.seed_names: list[str] = []
        if self.is_class:
            self._find_names()

    def _find_names(self) -> None:
        """The names under which the class may take k and the seed, the likeliest first."""
        known, is_open = _constructor_names(self.target)
        method = getattr(self.target, "fit_predict", self.target.fit)
        of_fit = [*inspect.signature(method).parameters.values()]
        if any(each.kind is each.VAR_KEYWORD for each in of_fit):  # They go on to `fit`.
            of_fit += inspect.signature(self.target.fit).parameters.values()
        self.k_of_fit = _k_names([each.name for each in of_fit])[:1]
        self.k_names = _k_names(known)[:1] or self.k_of_fit or [*K_NAMES] * is_open
        seed_names = [name for name in SEED_NAMES if name in known]
        self.seed_names = seed_names[:1] or [*SEED_NAMES[:1]] * is_open
        self.guessed = {*self.k_names, *self.seed_names} - {*self.declared, *self.k_of_fit}

    @property
    def _supplied(self) -> set[str]:
        return {*self.k_names, *self.seed_names} if self.is_class else {"start"}

    def takes_k(self, params: dict[str, Any]) -> bool:
        return not self.is_class or bool(self.k_names and params.keys().isdisjoint(self.k_names))

    def defaults(self) -> dict[str, Any]:
        """The parameters' defaults as plain values, but for those that kmx supplies."""
        found = {
            name: _plain_default(each.default)
            for name, each in self.declared.items()
            if each.default is not each.empty and name not in self._supplied
        }
        return found | {"init": "random"} if self.wants_start else found

    def check(self, params: dict[str, Any]) -> None:
        valid = [name for name in self.declared if name != "start"] + ["init"] * self.wants_start
        for name in params:
            if name not in valid and not self.takes_anything:
                raise unknown("parameter", name, valid, (name,))
        for name, parameter in self.declared.items():
            if parameter.default is parameter.empty and name not in {*params, *self._supplied}:
                raise InputError(f"The parameter {name!r} has no default. Give it a value.")
        for name in {*self.k_names} & {*K_NAMES} & {*self.declared}:
            if params.get(name) is not None:
                raise InputError(f"Write `k` for {name!r}, so that tables show it.", (name,))
        self._init(params)
        if self.is_class and self.guessed:
            with suppress(Exception):  # A fault of its own is for its trials to report.
                self._accepted(lambda given: self.target(**given), 2, 0, params)

    def as_built_in(self, params: dict[str, Any]) -> Algorithm:
        """One that checks its own parameters and takes any rows."""
        return Algorithm(
            lambda rows, k, rng, _: self.fit(rows, k, rng, params), Params, takes_sparse=True
        )

    def fit(self, rows: Rows, k: Any, rng: Generator, params: dict[str, Any]) -> Clustering:
        X, params, init = _sealed(rows.X), deepcopy(params), self._init(params)
        seed = whole_seed(deepcopy(rng)) if self.is_class else 0  # The start needs `rng` unused.
        start = None if init is None else draw_start(init, rows, k, rng)
        if self.is_class:
            params = params if start is None else params | {"init": start}
            return self._accepted(lambda given: self._fit_class(X, given), k, seed, params)
        if self.wants_start:
            params["start"] = start
            if "init" not in self.declared:
                params.pop("init", None)
        return _checked(self.target(X, k, rng, **params), X.shape, k)

    def _init(self, params: dict[str, Any]) -> Any:
        """The kind of shared start to draw, if any."""
        init = params.get("init", "random" if self.wants_start else None)
        if self.wants_start and is_own(init):
            raise InputError(
                "Only a built-in algorithm takes your seeding as 'init'. Call it in your function.",
                ("init",),
            )
        is_shared = isinstance(init, list) or (isinstance(init, str) and init in SHARED_STARTS)
        is_ours = self.is_class and self.takes_k(params) and is_shared
        return Start.parse({"init": init}).init if self.wants_start or is_ours else None

    def _accepted(
        self, call: Callable[[dict[str, Any]], Any], k: int | None, seed: int, given: dict[str, Any]
    ) -> Any:
        """`call` with k and the seed added. Only a try shows which names `**kwargs` take."""
        while True:
            supplied: dict[str, Any] = dict.fromkeys(self.seed_names, seed)
            if k is not None and self.takes_k(given):
                supplied[self.k_names[0]] = k
            try:
                return call(supplied | given)
            except (TypeError, ValueError) as error:
                # scikit-learn's `set_params` raises the second for a name that it does not know.
                before = "" if isinstance(error, TypeError) else "Invalid parameter "
                refused = {n for n in self.guessed & {*supplied} if before + repr(n) in str(error)}
                if not refused:
                    raise
                self.k_names = [name for name in self.k_names if name not in refused]
                self.seed_names = [name for name in self.seed_names if name not in refused]

    def _fit_class(self, X: Array, params: dict[str, Any]) -> Clustering:
        of_fit = {n: params.pop(n) for n in self.k_of_fit if n in params and n not in self.declared}
        model = self.target(**params)
        if hasattr(model, "fit_predict"):
            labels = model.fit_predict(X, **of_fit)
        else:
            model.fit(X, **of_fit)
            labels = model.labels_ if hasattr(model, "labels_") else model.predict(X)
        passes = getattr(model, "n_iter_", None)
        iterations = int(passes) if isinstance(passes, int | np.integer) else None
        return _checked(Clustering(labels, iterations=iterations), X.shape, None)


def _constructor_names(target: type) -> tuple[list[str], bool]:
    """Its parameters and those of the bases that `**kwargs` reach, and whether any name may do."""
    names: list[str] = []
    for base in target.__mro__[:-1]:
        if "__init__" in vars(base):
            declared = inspect.signature(vars(base)["__init__"]).parameters.values()
            names += [each.name for each in declared]
            if all(each.kind is not each.VAR_KEYWORD for each in declared):
                return names, False
    return names or [*inspect.signature(target).parameters], bool(names)


def _k_names(names: list[str]) -> list[str]:
    """Those that mean k. Beside a name such as `num_clusters`, the vaguer ones mean another."""
    spelt_out = [name for name in names if K_SPELLINGS.fullmatch(name)]
    return [name for name in ("n_clusters", *spelt_out, *K_NAMES, "K") if name in names]


def own_seeding(target: Any) -> Any:
    """`f(X, k, rng)`, which returns k centres, as a built-in takes it for `init`."""
    try:
        inspect.signature(target).bind("X", "k", "rng")
    except TypeError:
        raise InputError("A seeding must be a function of three arguments: f(X, k, rng).") from None
    return wraps(target)(lambda X, k, rng: target(_sealed(X), k, rng))


def seed_global_generators(seed: int) -> None:
    """So that code which ignores `rng` still depends on the trial's seed alone."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


class OwnMetric:
    """A function of any of `X`, `labels`, `centers` and `y` that returns a number."""

    def __init__(self, target: Any) -> None:
        if not callable(target):
            raise InputError("Expected a function of any of X, labels, centers and y.")
        declared = inspect.signature(target).parameters.values()
        for each in declared:
            is_required = each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD
            if is_required and each.name not in METRIC_ARGUMENTS:
                raise unknown("argument of a metric", each.name, METRIC_ARGUMENTS)
        self.target = target
        self.arguments = [each.name for each in declared if each.name in METRIC_ARGUMENTS]
        self.needs_classes = bool({"y", "labels_true"} & set(self.arguments))

    def __call__(self, partition: Partition) -> float | None:
        if self.needs_classes and partition.classes is None:
            return None
        partition = partition.classified if self.needs_classes else partition
        value = self.target(**{name: METRIC_ARGUMENTS[name](partition) for name in self.arguments})
        if value is not None and not isinstance(value, int | float | np.number | np.bool_):
            raise InputError(f"A metric must return one number, not {type(value).__name__}.")
        return None if value is None else float(value)


def _centers_of(partition: Partition) -> Array:
    """One row for each label: the algorithm's own centres if it stored any, else the means."""
    if partition.centers is not None and len(partition.centers) > partition.labels.max():
        return partition.centers
    return partition.rows.means(partition.labels, int(partition.labels.max()) + 1)


def _plain_default(value: Any) -> Any:
    """An object goes by its name, since its repr may differ from run to run."""
    if isinstance(value, list | tuple):
        return [*map(_plain_default, value)]
    if isinstance(value, float | np.number):
        return np.array(value).item() if np.isfinite(value) else str(value)
    if type(value) in (str, int, bool, type(None)):
        return value
    return getattr(value, "__name__", type(value).__name__)


def _sealed(array: Any) -> Array:
    """A view that cannot be made writable again, so that no trial can spoil the next one's data."""
    if isinstance(array, csr_array):
        parts = array.data, array.indices, array.indptr
        return csr_array(tuple(map(_sealed, parts)), array.shape)
    return np.frombuffer(array.data.toreadonly(), array.dtype).reshape(array.shape)


def _checked(returned: Any, shape: tuple[int, ...], k: int | None) -> Clustering:
    fit = returned if isinstance(returned, Clustering) else Clustering(returned)
    labels = _checked_labels(fit.labels, shape[0])
    used = np.unique(labels[labels >= 0])
    if k is not None and len(used) > k:
        raise InputError(f"The labels name {len(used)} clusters, but k is {k}.")
    centers = None if fit.centers is None else np.array(fit.centers, dtype=float)
    if centers is not None:
        if (
            centers.shape[1:] != shape[1:]
            or len(centers) <= labels.max()
            or not np.isfinite(centers).all()
        ):
            raise InputError(
                f"`centers` must hold {shape[1]} finite values for each label from 0 to "
                f"{labels.max()}, but its shape is {centers.shape}."
            )
        centers = centers[used]
    history = None if fit.history is None else np.array(fit.history, dtype=float)
    if history is not None and history.shape[1:] != (len(HISTORY_COLUMNS),):
        raise InputError(f"Each row of `history` must be: {', '.join(HISTORY_COLUMNS)}.")
    scores = {name: float(value) for name, value in fit.scores.items() if name not in OUR_SCORES}
    return replace(
        fit,
        labels=np.where(labels < 0, -1, used.searchsorted(labels)).astype(np.int32),
        centers=centers,
        sse=None,
        history=history,
        scores=scores,
    )


def _checked_labels(returned: Any, n: int) -> Labels:
    wanted = f"Return one cluster number per row ({n:,}), or a kmx.Clustering"
    if returned is None or isinstance(returned, tuple | dict | str):
        raise InputError(f"{wanted}; got {type(returned).__name__}.")
    labels = np.asarray(returned)
    if labels.shape != (n,):
        raise InputError(f"{wanted}; got the shape {labels.shape}.")
    if labels.dtype.kind not in "biuf":
        raise InputError(f"{wanted}; got values such as {labels[0]!r}.")
    if (bad := ~np.isfinite(labels) | (labels < -1) | (labels != np.floor(labels))).any():
        row = bad.argmax()
        raise InputError(
            f"Labels are whole numbers from 0, or -1 for noise, but row {row + 1} has "
            f"{labels[row]}."
        )
    return labels.astype(np.int64)
