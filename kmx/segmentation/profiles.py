"""Who is in each cluster: its name, share, sentence, typical rows and figures."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from kmx.analysis.table import Numeral, Table
from kmx.core.arrays import Array, Vector
from kmx.core.groups import grouped
from kmx.segmentation import naming
from kmx.segmentation.features import Feature, Measurer
from kmx.segmentation.result import Result

TYPICAL_ROWS = 3


@dataclass(frozen=True)
class Profiles:
    """Lists have an entry for each cluster, but for `features`.

    Attributes:
        shares: Of the weights, if there are any.
        typical: The positions of the rows nearest to its centre, those without gaps first.
        features: From the column that sets the clusters apart most.
        terms: For text, its own terms (for a sparse matrix, columns), the most distinctive first.
    """

    names: list[str]
    sentences: list[str]
    shares: Vector
    typical: list[Array]
    features: list[Feature]
    terms: list[list[Feature]]

    def table(self, title: str, features: list[Feature]) -> Table:
        """A row for each feature, and a column for each cluster and for all rows."""
        columns = ["cluster", *(str(j + 1) for j in range(len(self.names))), "all"]
        table = Table(title, columns, [])
        for i, each in enumerate(features):
            table.rows.append([each.heading, *(Numeral(each.text(x)) for x in each.figures)])
            agrees = each.contrast * (each.figures[:-1] - each.figures[-1]) > 0
            table.shades |= {(i, j + 1): each.contrast[j] for j in np.flatnonzero(agrees).tolist()}
        return table


_made: WeakKeyDictionary[Result, Profiles] = WeakKeyDictionary()


def describe(result: Result) -> Profiles:
    if result not in _made:
        _made[result] = _describe(result)
    return _made[result]


def profiles(result: Result) -> pd.DataFrame:
    """A row for each cluster, under its label, and the row "all".

    The columns are `name`, `rows` and `share`; then each numeric column's mean and, if it has a
    long tail, its median; and the share of each level or term.
    """
    found, sizes = describe(result), result.sizes
    figures: dict[str, Vector] = {}
    for feature in found.features:
        figures |= {feature.name: feature.means, feature.heading: feature.figures}
    own = {
        "name": [*found.names, "All rows"],
        "rows": [*sizes, sizes.sum()],
        "share": [*found.shares, 1],
    }
    # A term or a column of the user's may have one of these names.
    figures = {f"{name} (column)" if name in own else name: x for name, x in figures.items()}
    return pd.DataFrame(own | figures, pd.Index([*range(len(sizes)), "all"], name="label"))


def _describe(result: Result) -> Profiles:
    measurer, k = Measurer(result), result.grouping.k
    shares = measurer.totals[:-1] / measurer.totals[-1]
    columns = [*grouped(measurer.columns(), lambda feature: feature.column).values()]

    def strength(levels: list[Feature]) -> float:
        return max(float(shares @ each.contrast**2) for each in levels)

    in_order = [each for levels in columns for each in levels]
    columns = [[min(own, key=_rank_of_level)] if len(own) == 2 else own for own in columns]
    features = [each for levels in sorted(columns, key=strength, reverse=True) for each in levels]
    typical = [_typical(result, rows) for rows in measurer.members[:k]]
    has_terms = result.kind in ("text", "vectors") and issparse(result.grouping.data.values)
    terms = measurer.terms() if has_terms else []
    if terms:
        wording = naming.by_terms(terms, "documents use" if result.text else "rows have")
        features = [*{term.name: term for own in terms for term in own[:3]}.values(), *features]
    elif result.kind == "graph":
        wording = naming.by_edges(result)
    elif result.kind == "vectors":
        wording = naming.by_rows(result, typical, in_order)
    else:
        wording = naming.by_columns(in_order, k)
    return Profiles(*wording, shares, typical, features, terms)


def _rank_of_level(level: Feature) -> tuple[bool, float]:
    """Of two levels, one says it all: the yes, or else the rarer."""
    return str(level.level).lower() not in ("1", "y", "yes", "true"), level.figures[-1]


def _typical(result: Result, rows: Array) -> Array:
    """A filled gap pulls a row towards the middle, so rows with gaps would seem too typical."""
    if not len(rows):  # A sample may miss a small cluster.
        return rows
    if isinstance(values := result.grouping.data.values, csr_array):  # Empty rows are not typical.
        is_filled = values.indptr[rows + 1] > values.indptr[rows]
        rows = rows[is_filled] if is_filled.any() else rows
    count = min(len(rows), 100 * TYPICAL_ROWS)
    near = np.sort(rows[np.argpartition(result.distances[rows], count - 1)[:count]])
    gaps = result.table.iloc[near].isna().sum(axis=1) if result.kind == "table" else 0 * near
    return near[np.lexsort((result.distances[near], gaps))[:TYPICAL_ROWS]]
