"""All that one run of `kmx cluster` found, for the files, the page and the terminal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Vector
from kmx.data.preparation.dates import as_date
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
    def centers(self) -> pd.DataFrame:
        """In the user's units: a tamed column's plain mean, and a category's commonest level."""
        steps, centers = self.model.preparation, self.grouping.centers
        if not steps.fences and not steps.levels:
            found = pd.DataFrame(self.sheet.data.in_user_units(centers), columns=steps.features)
        else:
            found = pd.DataFrame({name: self.totals.means(name)[:-1] for name in steps.columns})
        for name, levels in steps.levels.items():
            found[name] = np.take(levels, centers[:, np.equal(steps.sources, name)].argmax(1))
        return self._with_dates(found)

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """Each cluster's name, size, means and shares, and those of all rows."""
        return self._with_dates(self.description.as_frame())

    def _with_dates(self, figures: pd.DataFrame) -> pd.DataFrame:
        dates = self.model.reading.dates
        for name in figures.columns.intersection([*dates, *(f"{own} (median)" for own in dates)]):
            figures[name] = figures[name].map(as_date)
        return figures

    @cached_property
    def description(self) -> Description:
        return Description(self.sheet, self.grouping, self.distances, self.totals)
