"""Who is in each cluster: its name, share, sentence, typical rows and figures."""

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from kmx.analysis.grouping import Grouping
from kmx.analysis.table import Numeral, Table
from kmx.core.arrays import Array, Vector
from kmx.segmentation import naming
from kmx.segmentation.features import Feature, Measurer, Totals
from kmx.segmentation.sheet import Sheet

TYPICAL_ROWS = 3


class Description:
    """Lists have an entry for each cluster, but for `features`.

    Attributes:
        shares: Of the weights, if there are any.
        typical: The positions of the rows nearest to its centre, those without gaps first.
        features: From the column that sets the clusters apart most.
        terms: For text, its own terms (for a sparse matrix, columns), the most distinctive first.
    """

    def __init__(self, sheet: Sheet, grouping: Grouping, distances: Vector, totals: Totals) -> None:
        measurer = Measurer(sheet, grouping.labels, totals)
        self.totals, self.shares = totals, totals.masses / totals.masses.sum()
        self.typical = [_typical(sheet, distances, rows) for rows in measurer.members]
        self.terms = measurer.terms()
        # Where terms tell of the vectors, their hundreds of columns would only be in the way.
        columns = [own for own in measurer.columns() if not (self.terms and own[0].took_part)]
        in_order = [each for levels in columns for each in levels]
        columns = list(map(_worth_showing, columns))
        columns.sort(key=lambda own: -max(self.shares @ each.contrast**2 for each in own))
        first_terms = {term.name: term for own in self.terms for term in own[:3]}
        self.features = [*first_terms.values(), *(each for own in columns for each in own)]
        if sheet.kind == "graph":
            told = naming.by_edges(sheet, grouping)
        elif sheet.kind != "table" or self.terms:
            told = naming.by_rows(sheet, grouping, self.typical, self.terms, in_order)
        else:
            told = naming.by_columns(in_order, grouping.k)
        self.names, self.sentences = zip(*told, strict=True)

    def table(self, title: str, features: list[Feature]) -> Table:
        """A row for each feature, and a column for each cluster and for all rows."""
        k = len(self.names)
        table = Table(title, ["cluster", *(str(j + 1) for j in range(k)), "all"], [])
        for i, each in enumerate(features):
            table.rows.append([each.heading, *(Numeral(each.text(j)) for j in range(k + 1))])
            agrees = each.contrast * (each.figures[:-1] - each.figures[-1]) > 0
            table.shades |= {(i, j + 1): each.contrast[j] for j in np.flatnonzero(agrees).tolist()}
        return table

    def as_frame(self) -> pd.DataFrame:
        """A row for each cluster, under its label, and the row "all".

        The columns are `name`, `rows` and `share`; then each numeric column's mean and, if it has
        a long tail, its median; and the share of each level or term.
        """
        sizes, figures = self.totals.sizes, {}
        for feature in self.features:
            if feature.statistic == "median":
                figures[feature.name] = self.totals.means(feature.column)
            figures[feature.heading] = feature.figures
        own = {
            "name": [*self.names, "All rows"],
            "rows": [*sizes, sizes.sum()],
            "share": [*self.shares, 1],
        }
        # A term or a column of the user's may have one of these names.
        figures = {f"{name} (column)" if name in own else name: x for name, x in figures.items()}
        return pd.DataFrame(own | figures, pd.Index([*range(len(sizes)), "all"], name="label"))


def _worth_showing(levels: list[Feature]) -> list[Feature]:
    """If every row has one of two levels, one says it all: the yes, or else the rarer."""
    if len(levels) != 2 or levels[0].figures[-1] + levels[1].figures[-1] < 1 - 1e-9:
        return levels
    yes = [each for each in levels if str(each.level).lower() in ("1", "y", "yes", "true")]
    return [min(yes or levels, key=lambda each: each.figures[-1])]


def _typical(sheet: Sheet, distances: Vector, rows: Array) -> Array:
    """A filled gap pulls a row towards the middle, so rows with gaps would seem too typical."""
    if issparse(sheet.values):  # Empty rows are not typical.
        is_filled = sheet.values.indptr[rows + 1] > sheet.values.indptr[rows]
        rows = rows[is_filled] if is_filled.any() else rows
    near = rows[pd.Series(distances[rows]).nsmallest(100 * TYPICAL_ROWS).index]
    gaps = sheet.frame.iloc[near].isna().sum(axis=1) if sheet.kind == "table" else 0 * near
    return near[np.lexsort((near, distances[near], gaps))[:TYPICAL_ROWS]]
