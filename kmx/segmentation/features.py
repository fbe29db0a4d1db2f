"""Each cluster's figure for each column, level or term, and how far that sets it apart."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from kmx.core.arrays import Array, Labels, Vector
from kmx.data.preparation.dates import as_date
from kmx.data.preparation.terms import plain_words
from kmx.data.preparation.usable import Prepared
from kmx.data.sheets.numbers import CURRENCIES
from kmx.segmentation.sheet import Sheet

RANKED_ROWS, RANKED_PER_CLUSTER = 20_000, 200
LONG_TAIL = 1.0  # The skewness above which a mean no longer stands for the usual row.
FEW_VALUES = 12
TERMS_PER_CLUSTER = 8

Statistic = Literal["mean", "median", "share"]


@dataclass(frozen=True)
class Totals:
    """Sums by cluster, which those of a table's other parts can be added to.

    Attributes:
        sums: For a category, the weight of each level. For numbers, their sum and their weight.
        left_out, wild: Count the rows with no cluster, and the values that were pulled in.
    """

    sizes: Array
    masses: Array
    sums: dict[str, Array]
    left_out: int
    wild: int

    @classmethod
    def of(cls, rows: Prepared, frame: pd.DataFrame, labels: Labels, k: int) -> Self:
        weights, sums = rows.table.weights(rows.kept), {}
        masses, labels = np.ones(len(labels)) if weights is None else weights, labels.astype(int)
        for name, column in frame.items():
            if column.dtype == "category":
                codes, count = column.cat.codes.to_numpy(int) + 1, len(column.cat.categories) + 1
                sums[name] = np.bincount(codes * k + labels, masses, count * k).reshape(-1, k)[1:]
            elif column.dtype == float:
                terms = column.fillna(0) * masses, column.notna() * masses
                sums[name] = np.array([np.bincount(labels, own, k) for own in terms])
        counts = len(rows.kept) - len(labels), len(rows.wild)
        return cls(np.bincount(labels, None, k), np.bincount(labels, masses, k), sums, *counts)

    def __add__(self, other: "Totals") -> "Totals":
        sums = {name: own + other.sums[name] for name, own in self.sums.items()}
        counts = self.left_out + other.left_out, self.wild + other.wild
        return Totals(self.sizes + other.sizes, self.masses + other.masses, sums, *counts)

    def means(self, name: str) -> Vector:
        """For each cluster, then for all rows."""
        return _ratio(*map(_with_total, self.sums[name]))


@dataclass(frozen=True)
class Feature:
    """A numeric column, one level of a category, or a term. Weights count in all figures.

    Attributes:
        figures: One for each cluster, then that of all rows. They leave out gaps.
        contrast: For each cluster, the chance that one of its rows is above a row of the rest, less
            the chance that it is below (Cliff's delta). It is 0 where chance could explain it.
        centrality: How closely each cluster keeps to the column's middle, up to 1.
    """

    column: str
    level: str | None
    statistic: Statistic
    figures: Vector
    contrast: Vector
    centrality: Vector
    decimals: int = 0
    unit: str = ""
    took_part: bool = True

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column} = {self.level}"

    @property
    def heading(self) -> str:
        return f"{self.name} (median)" if self.statistic == "median" else self.name

    def text(self, j: int) -> str:
        """The figure of cluster j, or with -1 that of all rows."""
        if np.isnan(value := self.figures[j]):
            return ""
        if self.statistic == "share":
            return percent(value)
        is_extreme = self.decimals > 8 or abs(value) >= 1e12
        places = max(self.decimals - 2 * (self.unit == "fraction"), 0)
        return self._written(value, ".4g" if is_extreme else f".{places}f")

    def cell(self, value: float | str) -> str:
        """One row's value or level."""
        if isinstance(value, str) or np.isnan(value):
            return value if isinstance(value, str) else ""
        has_cents = self.unit in set(CURRENCIES) and value % 1 and value == round(value, 2)
        return self._written(value, ".2f" if has_cents else ".9g" if abs(value) >= 1e5 else ".6g")

    def _written(self, value: float, form: str) -> str:
        """With the column's unit. Years get no thousands separator."""
        if self.unit == "date":
            return as_date(value)
        comma = "" if np.all((self.figures > 1800) & (self.figures < 2100)) else ","
        value, unit = (100 * value, "%") if self.unit == "fraction" else (value, self.unit)
        number = f"{value:z{comma}{form}}"
        if unit in set(CURRENCIES):
            return f"{unit}{number}".replace(f"{unit}-", f"-{unit}")
        return f"{number}{' ' * (unit != '%')}{unit}".rstrip()


def percent(share: float) -> str:
    """Only none and all read 0% and 100%."""
    if 0 < share < 0.005 or 0.995 <= share < 1 - 1e-9:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def sample_by_cluster(labels: Labels, most: int, each: int) -> tuple[Array, Vector]:
    """About `most` rows, with `each` even of a small cluster; and how many each stands for."""
    chances = np.clip(each / np.bincount(labels).clip(1), most / len(labels), 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chances[labels])
    return rows, 1 / chances[labels[rows]]


class Measurer:
    """Makes a sheet's features. Figures are from all rows, and contrasts from a sample."""

    def __init__(self, sheet: Sheet, labels: Labels, totals: Totals) -> None:
        self.sheet, self.labels, self.totals, self.k = sheet, labels, totals, len(totals.sizes)
        self.weights = np.ones(len(labels)) if sheet.weights is None else sheet.weights
        self.sizes = np.bincount(labels, minlength=self.k)
        self.members = np.split(labels.argsort(kind="stable"), self.sizes.cumsum()[:-1])
        self.sampled, stands_for = sample_by_cluster(labels, RANKED_ROWS, RANKED_PER_CLUSTER)
        self.sample_weights = stands_for * self.weights[self.sampled]

    def columns(self) -> Iterator[list[Feature]]:
        """Of each column that varies, whether or not it took part."""
        used, rest = set(self.sheet.preparation.inputs), len(self.labels) - self.sizes
        # Three standard errors of Cliff's delta, for a column that has nothing to do with them.
        noise = 3 * np.sqrt((1 / self.sizes.clip(1) + 1 / rest.clip(1)) / 3)
        for name in self.totals.sums:
            if (column := self.sheet.frame[name]).dtype == "category":
                found = self._levels(name)
            else:
                found = [self._numbers(name)] if column.min() < column.max() else []
            for at, each in enumerate([] if name in used else found):
                contrast = np.where(np.abs(each.contrast) > noise, each.contrast, 0)
                found[at] = replace(each, contrast=contrast, centrality=0 * noise, took_part=False)
            if found:
                yield found

    def terms(self) -> list[list[Feature]]:
        """Each cluster's terms, by how much more weight they have in it than in the rest."""
        sheet, labels, weights = self.sheet, self.labels, self.weights
        if sheet.documents != sheet.table.text:  # Beside vectors, a sample of them is enough.
            labels, weights = labels[self.sampled], self.sample_weights
            X, names = plain_words(sheet.texts(self.sampled))
        elif issparse(sheet.values) and sheet.kind != "graph":
            X, names = sheet.values, sheet.data.columns
        else:
            return []
        membership = csr_array((weights, (labels, np.arange(len(labels)))), (self.k, len(labels)))
        sums, counts = membership @ X, (membership @ (X != 0)).tocsc()
        overall, masses, chosen = sums.sum(axis=0), membership.sum(axis=1), []
        for j, mass in enumerate(masses):
            own = sums[[j]]
            lead = own.data / mass - (overall[own.indices] - own.data) / (masses.sum() - mass or 1)
            order = np.argsort(-lead, kind="stable")[:TERMS_PER_CLUSTER]
            chosen.append(own.indices[order[lead[order] > 0]].tolist())
        found = {
            at: _share(names[at], None, counts[:, at].toarray(), masses)
            for at in set().union(*chosen)
        }
        # A word that every document has weighs more in the short ones, but sets none apart.
        return [[found[at] for at in own if found[at].figures[-1] < 1 - 1e-9] for own in chosen]

    def _levels(self, name: str) -> list[Feature]:
        """The common levels, and any that most of a cluster has."""
        levels, counts = self.sheet.frame[name].cat.categories, self.totals.sums[name]
        overall, known = counts.sum(axis=1), counts.sum(axis=0)
        if 2 * known.sum() < self.totals.masses.sum():  # As among remarks, a blank then means none.
            known = self.totals.masses
        is_kept = (counts > known / 2).any(axis=1)
        is_kept[np.argsort(-overall, kind="stable")[:FEW_VALUES]] = True
        kept = np.flatnonzero((is_kept & (overall > 0) & (overall < known.sum()))[: len(levels)])
        return [_share(name, levels[at], counts[at], known) for at in kept]

    def _numbers(self, name: str) -> Feature:
        values = self.sheet.frame[name].to_numpy()
        is_known = ~np.isnan(sample := values[self.sampled])
        sample, weights = sample[is_known], self.sample_weights[is_known]
        distinct, codes = np.unique(sample, return_inverse=True)
        mass = np.bincount(codes, weights) / (weights.sum() or 1)
        ranks = (2 * mass.cumsum() - mass - 1)[codes]  # From -1 to 1, with ties in the middle.
        known, rank_sums, reach_sums = (
            _with_total(np.bincount(self.labels[self.sampled][is_known], weights * x, self.k))
            for x in (1, ranks, np.abs(ranks))
        )
        rest, reach = _ratio(known[-1] - known, known[-1]), _ratio(reach_sums, known)
        contrast = np.nan_to_num(_ratio(_ratio(rank_sums, known), rest))[:-1]
        centrality = np.nan_to_num(1 - _ratio(reach, reach[-1]))[:-1]

        gaps = distinct - mass @ distinct
        spread, is_wild = math.sqrt(mass @ gaps**2), (self.sheet.wild["column"] == name).any()
        # The medians of a few values, or of a column that is mostly one value, hide differences.
        is_varied = len(distinct) > FEW_VALUES and mass.max() < 0.5
        statistic: Statistic = "mean"
        figures = self.totals.means(name)
        if is_varied and (is_wild or abs(mass @ (gaps / spread) ** 3) > LONG_TAIL):
            figures = np.array([self._median(values, own) for own in self.members])
            figures = np.append(figures, self._median(values, slice(None)))
            statistic, spread = "median", float(np.median(np.abs(sample - figures[-1]))) or spread
        decimals, unit = _decimals(spread or abs(figures[-1]), figures), self.sheet.unit(name)
        return Feature(name, None, statistic, figures, contrast, centrality, decimals, unit)

    def _median(self, column: Vector, rows: Array | slice) -> float:
        is_known = ~np.isnan(values := column[rows])
        values, weights = values[is_known], self.weights[rows][is_known]
        if not weights.any():
            return math.nan
        if self.sheet.weights is None:
            return float(np.median(values))
        # The mean of the lower and the upper one, as if each row were repeated by its weight.
        low, high = (
            np.quantile(x, 0.5, weights=weights, method="inverted_cdf") for x in (values, -values)
        )
        return float(low - high) / 2


def _share(name: str, level: str | None, counts: Vector, known: Vector) -> Feature:
    shares = _ratio(_with_total(counts), _with_total(known))
    contrast = np.nan_to_num(shares[:-1] - _ratio(counts.sum() - counts, known.sum() - known))
    return Feature(name, level, "share", shares, contrast, np.zeros(len(counts)))


def _with_total(sums: Array) -> Vector:
    return np.append(sums, sums.sum())


def _ratio(top: Vector, bottom: Vector) -> Vector:
    return top / np.where(bottom > 0, bottom, np.nan)


def _decimals(spread: float, figures: Vector) -> int:
    """Enough for two digits of the spread, but no place where all figures have a 0."""
    most = max(0, 1 - math.floor(math.log10(spread))) if 0 < spread < math.inf else 0
    are_exact = (n for n in range(most) if np.allclose(figures.round(n), figures, 1e-12, 0, True))
    return next(are_exact, most)
