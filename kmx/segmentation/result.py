"""All that one run of `kmx cluster` found, for the files, the page and the terminal."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Array, Vector
from kmx.data.preparation.fitted import no_wild_values
from kmx.segmentation.choice import Choice

Kind = Literal["table", "vectors", "text", "graph"]


@dataclass(frozen=True)
class Totals:
    """Of all the rows: each cluster's size and weight, `column_sums`, and two counts."""

    sizes: Array
    masses: Array
    sums: dict[str, Array]
    left_out: int
    wild: int

    def __add__(self, other: "Totals") -> "Totals":
        sums = {name: own + other.sums[name] for name, own in self.sums.items()}
        counts = self.left_out + other.left_out, self.wild + other.wild
        return Totals(self.sizes + other.sizes, self.masses + other.masses, sums, *counts)


@dataclass(frozen=True, eq=False)
class Result:
    """The rows that got a cluster. Every array and table here has them in the same order.

    Attributes:
        file: What to call the data.
        kind: A table has named columns. Vectors are any matrix: embeddings, images, sparse rows.
        table: The columns that can describe a cluster, whether or not they took part, in the
            user's units: floats with NaN for a gap, or categoricals. It has no identifier, label
            or weight. For text it also holds the documents; vectors and graphs have no columns.
        row_numbers: Each row's number in its file.
        grouping: The prepared rows, dense or sparse, with the labels (the largest cluster is 0),
            the centres and the distance. Its data have `y`, and `ids` only if the user named them.
            For text, its columns are the terms.
        sources: For each prepared column, the column of `table` that it comes from.
        distances: From each row to its centre, in prepared units.
        choice: How k was chosen; None if it was given.
        verdict: What the data show and why this k won, in two or three sentences.
        outputs: What the algorithm gave besides its clusters, such as `merges`.
        reading: What was read, guessed and left out, a sentence each.
        preparation: Each choice in preparing the rows, a sentence each, with its override.
        cautions: What the user should know of the fit.
        wild: The values that were pulled in, the wildest first: `row` (a position in `table`),
            `column` and `value`.
        text: The column of `table` that holds the documents.
        totals: For a table in parts. The rows here are then a sample.
    """

    file: str
    kind: Kind
    table: pd.DataFrame
    row_numbers: Array
    grouping: Grouping
    sources: list[str]
    distances: Vector
    algorithm: str
    sse: float
    choice: Choice | None
    verdict: str
    weights: Vector | None = None
    outputs: dict[str, Any] = field(default_factory=dict)
    reading: list[str] = field(default_factory=list)
    preparation: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    wild: pd.DataFrame = field(default_factory=no_wild_values)
    text: str | None = None
    totals: Totals | None = None

    @property
    def sizes(self) -> Array:
        return self.totals.sizes if self.totals else self.grouping.sizes

    @property
    def used(self) -> list[str]:
        """The columns of `table` that took part."""
        return list(dict.fromkeys(self.sources))
