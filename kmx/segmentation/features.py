"""Each cluster's figure for each column, level or term, and how far that sets it apart."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kmx.core.arrays import Array, Labels, Vector
from kmx.segmentation.result import Result

RANKED_ROWS, RANKED_PER_CLUSTER = 20_000, 200
LONG_TAIL = 1.0  # The skewness above which a mean no longer stands for the usual row.
FEW_VALUES = 12
MOST_LEVELS = 30
TERMS_PER_CLUSTER = 8


@dataclass(frozen=True)
class Feature:
    """A numeric column, one level of a category, or a term. Weights count in all figures.

    Attributes:
        figures, means: One for each cluster, then that of all rows. They leave out gaps.
        contrast: For each cluster, the chance that one of its rows is above a row of the rest, less
            the chance that it is below (Cliff's delta). It is 0 where chance could explain it.
        centrality: How closely each cluster keeps to the column's middle, up to 1.
    """

    column: str
    level: str | None
    statistic: Literal["mean", "median", "share"]
    figures: Vector
    means: Vector
    contrast: Vector
    centrality: Vector
    decimals: int = 0
    took_part: bool = True

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column} = {self.level}"

    @property
    def heading(self) -> str:
        return f"{self.name} (median)" if self.statistic == "median" else self.name

    @property
    def comma(self) -> str:
        """The thousands separator. Years have none."""
        return "" if np.all((self.figures > 1800) & (self.figures < 2100)) else ","

    def text(self, value: float) -> str:
        """In the user's units."""
        if np.isnan(value):
            return ""
        if self.statistic == "share":
            return percent(value)
        if self.decimals > 8 or abs(value) >= 1e12:
            return f"{value:.4g}"
        return f"{value:z{self.comma}.{self.decimals}f}"


def percent(share: float) -> str:
    """Only none and all read 0% and 100%."""
    if 0 < share < 0.005 or 0.995 <= share < 1 - 1e-9:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def sample_by_cluster(labels: Labels, most: int, each: int) -> tuple[Array, Vector]:
    """About `most` rows, with `each` even of a small cluster; and how many each stands for."""
    chance = np.minimum(1, np.maximum(most / len(labels), each / np.bincount(labels).clip(1)))[
        labels
    ]
    rows = np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chance)
    return rows, 1 / chance[rows]


def column_sums(column: pd.Series, labels: Labels, weights: Vector, k: int) -> Array:
    """Across the clusters: the weight of each level, or the sum of the numbers and their weight."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, count = column.cat.codes.to_numpy(np.int64) + 1, len(column.cat.categories) + 1
        return np.bincount(codes * k + labels, weights, count * k).reshape(-1, k)[1:]  # 0 is a gap.
    values = column.to_numpy(float)
    weights = np.where(np.isnan(values), 0, weights)
    return np.array([np.bincount(labels, x, k) for x in (np.nan_to_num(values) * weights, weights)])


def sums_of(result: Result, name: str) -> Array:
    """The `column_sums` of all the rows."""
    if result.totals:
        return result.totals.sums[name]
    labels = result.grouping.labels
    weights = np.ones(len(labels)) if result.weights is None else result.weights
    return column_sums(result.table[name], labels, weights, result.grouping.k)


class Measurer:
    """Makes the features of a result. Figures are from all rows, and contrasts from a sample."""

    def __init__(self, result: Result) -> None:
        self.result, self.labels, self.k = result, result.grouping.labels, result.grouping.k
        self.weights = np.ones(len(self.labels)) if result.weights is None else result.weights
        self.wild = set(result.wild["column"])
        masses = (
            result.totals.masses
            if result.totals
            else np.bincount(self.labels, self.weights, self.k)
        )
        self.totals = np.append(masses, masses.sum())
        self.members = np.split(self.labels.argsort(kind="stable"), result.grouping.sizes.cumsum())
        self.sampled, stands_for = sample_by_cluster(self.labels, RANKED_ROWS, RANKED_PER_CLUSTER)
        self.sample_weights = stands_for * self.weights[self.sampled]

    def columns(self) -> Iterator[Feature]:
        """Of the table's columns that vary, whether or not they took part."""
        used, sizes = set(self.result.used), self.result.grouping.sizes
        # Three standard errors of Cliff's delta, for a column that has nothing to do with them.
        noise = 3 * np.sqrt((1 / sizes.clip(1) + 1 / (len(self.labels) - sizes).clip(1)) / 3)
        for name, column in self.result.table.items():
            if isinstance(column.dtype, pd.CategoricalDtype) and name != self.result.text:
                # Levels so many or so rare could be the names of people.
                may_describe = len(column.cat.categories) <= min(MOST_LEVELS, len(column) / 3)
                found = self._levels(name, column) if name in used or may_describe else []
            elif pd.api.types.is_numeric_dtype(column):
                values = column.to_numpy(float)
                varies = np.fmin.reduce(values) < np.fmax.reduce(values)
                found = [self._numbers(name, values)] if varies else []
            else:
                continue
            for each in found:
                if name not in used:
                    contrast = np.where(np.abs(each.contrast) > noise, each.contrast, 0)
                    each = replace(each, contrast=contrast, centrality=0 * noise, took_part=False)
                yield each

    def terms(self) -> list[list[Feature]]:
        """Each cluster's terms, by how much more weight they have in it than in the rest."""
        data, rows = self.result.grouping.data, np.arange(len(self.labels))
        membership = csr_array((self.weights, (self.labels, rows)), shape=(self.k, len(rows)))
        sums, counts = membership @ data.values, (membership @ (data.values != 0)).tocsc()
        overall, chosen, totals = sums.sum(axis=0), [], self._sums(self.labels, self.weights)
        for j, total in enumerate(totals[:-1]):
            own = sums[[j]]
            rest = (overall[own.indices] - own.data) / ((totals[-1] - total) or 1)
            lead = own.data / total - rest
            order = np.argsort(-lead, kind="stable")[:TERMS_PER_CLUSTER]
            chosen.append(own.indices[order[lead[order] > 0]].tolist())
        found = {
            at: self._share(data.columns[at], None, counts[:, [at]].toarray()[:, 0], totals)
            for at in set().union(*chosen)
        }
        return [[found[at] for at in terms] for terms in chosen]

    def _levels(self, name: str, column: pd.Series) -> list[Feature]:
        """The common levels, and any that most of a cluster has."""
        levels, counts = column.cat.categories, sums_of(self.result, name)
        overall, known = counts.sum(axis=1), np.r_[counts.sum(axis=0), counts.sum()]
        is_kept = (counts > known[:-1] / 2).any(axis=1)
        is_kept[np.argsort(-overall, kind="stable")[:FEW_VALUES]] = True
        kept = np.flatnonzero((is_kept & (overall > 0) & (overall < known[-1]))[: len(levels)])
        return [self._share(name, str(levels[at]), counts[at], known) for at in kept]

    def _share(self, name: str, level: str | None, counts: Vector, known: Vector) -> Feature:
        shares = _ratio(np.r_[counts, counts.sum()], known)
        rest = _ratio(counts.sum() - counts, known[-1] - known[:-1])
        contrast = np.nan_to_num(shares[:-1] - rest)
        return Feature(name, level, "share", shares, shares, contrast, np.zeros(self.k))

    def _numbers(self, name: str, values: Vector) -> Feature:
        is_known, sums = ~np.isnan(values), sums_of(self.result, name)
        means = _ratio(*np.c_[sums, sums.sum(axis=1)])
        in_sample = is_known[self.sampled]
        labels, weights = self.labels[self.sampled][in_sample], self.sample_weights[in_sample]
        sample = values[self.sampled][in_sample]
        distinct, codes = np.unique(sample, return_inverse=True)
        mass = np.bincount(codes, weights) / (weights.sum() or 1)
        ranks = (2 * mass.cumsum() - mass - 1)[codes]  # From -1 to 1, with ties in the middle.
        known = self._sums(labels, weights)
        rest = _ratio(known[-1] - known[:-1], known[-1:])
        contrast = np.nan_to_num(_ratio(self._means(labels, ranks, weights)[:-1], rest))
        reach = self._means(labels, np.abs(ranks), weights)
        centrality = np.nan_to_num(1 - _ratio(reach[:-1], reach[-1:]))
        gaps = distinct - mass @ distinct
        spread = math.sqrt(mass @ gaps**2)
        # The medians of a few values, or of a column that is mostly one value, hide differences.
        is_varied = len(distinct) > FEW_VALUES and mass.max() < 0.5
        if is_varied and (name in self.wild or abs(mass @ (gaps / spread) ** 3) > LONG_TAIL):
            groups = [rows[is_known[rows]] for rows in self.members[: self.k]]
            figures = np.array([self._median(values, rows) for rows in (*groups, is_known)])
            decimals = _decimals(float(np.median(np.abs(sample - figures[-1]))) or spread, figures)
            return Feature(name, None, "median", figures, means, contrast, centrality, decimals)
        decimals = _decimals(spread or abs(means[-1]), means)
        return Feature(name, None, "mean", means, means, contrast, centrality, decimals)

    def _median(self, values: Vector, rows: Array) -> float:
        values, weights = values[rows], self.weights[rows]
        if not weights.any():
            return math.nan
        if self.result.weights is None:
            return float(np.median(values))
        # The mean of the lower and the upper one, as if each row were repeated by its weight.
        low, high = (
            np.quantile(x, 0.5, weights=weights, method="inverted_cdf") for x in (values, -values)
        )
        return float(low - high) / 2

    def _sums(self, labels: Labels, values: Vector) -> Vector:
        sums = np.bincount(labels, values, self.k)
        return np.append(sums, sums.sum())

    def _means(self, labels: Labels, values: Vector, weights: Vector) -> Vector:
        return _ratio(self._sums(labels, values * weights), self._sums(labels, weights))


def _ratio(top: Vector, bottom: Vector) -> Vector:
    return top / np.where(bottom > 0, bottom, np.nan)


def _decimals(spread: float, figures: Vector) -> int:
    """Enough for two digits of the spread, but no place where all figures have a 0."""
    most = max(0, 1 - math.floor(math.log10(spread))) if 0 < spread < math.inf else 0
    are_exact = (n for n in range(most) if np.array_equal(figures.round(n), figures, True))
    return next(are_exact, most)
