"""All that one run of `kmx cluster` found, for the files, the page and the terminal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Vector
from kmx.segmentation.choice import Choice
from kmx.segmentation.features import Totals
from kmx.segmentation.model import SavedModel
from kmx.segmentation.profiles import Description
from kmx.segmentation.sheet import Sheet


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The clusters of a sheet's rows, the largest first.

    Attributes:
        distances: From each row to its centre, in prepared units.
        totals, sse: Of all the rows, even where the sheet is a sample.
        choice: How k was chosen; None if it was given.
        verdict: What the data show and why this k won, in two or three sentences.
        outputs: What the algorithm gave besides its clusters, such as `merges`.
        cautions: What the user should know of the fit.
    """

    sheet: Sheet
    model: SavedModel
    grouping: Grouping
    distances: Vector
    totals: Totals
    sse: float
    choice: Choice | None
    verdict: str
    outputs: dict[str, Any]
    cautions: list[str]

    @property
    def k(self) -> int:
        return self.model.k

    @property
    def notes(self) -> list[str]:
        """What was read, and each choice that was made."""
        return [*self.sheet.reading, *self.sheet.notes, *self.cautions]

    @cached_property
    def description(self) -> Description:
        return Description(self.sheet, self.grouping, self.distances, self.totals)
