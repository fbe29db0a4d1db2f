"""All the trials of a study as one DataFrame, and its summary."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kmx.store.records import FAILED, MISSING, OK, REFUSED, UNFINISHED, Trials

INDEX = ["cell", "seed", "status"]


class TrialTable:
    """A row per planned trial, each cell's together, and a column per score.

    The index is the cell's key, the seed and the status, so a score may have any name. A score is
    NaN where its trial did not finish or it is undefined.
    """

    def __init__(self, frame: pd.DataFrame, messages: dict[str, dict[int, str]]) -> None:
        """`messages` say why trials failed or were refused, by cell and seed."""
        self.frame, self.messages = frame, messages
        self.rows_of = frame.groupby(level="cell", sort=False).indices
        self._seeds, self._status = (frame.index.get_level_values(n).to_numpy() for n in INDEX[1:])
        self._scores = {str(name): column.to_numpy() for name, column in frame.items()}
        self._cells: dict[str, Trials] = {}

    @classmethod
    def pooled(cls, tables: Sequence["TrialTable"], once: Collection[str]) -> "TrialTable":
        """Each seed of a cell once, finished if it is so anywhere; for the cells in `once`, one."""
        if len(tables) == 1:
            return tables[0]
        frame = pd.concat([table.frame for table in tables])
        keys = frame.index.to_frame(index=False)
        keys["order"] = keys.status.map({OK: 0, FAILED: 1, REFUSED: 1, MISSING: 2})
        keys["draw"] = keys.seed.mask(keys.cell.isin(once), 0)
        kept = keys.sort_values(["cell", "draw", "order"]).drop_duplicates(["cell", "draw"])
        return cls(frame.iloc[kept.index], {})

    def of(self, cell: str) -> Trials:
        """One cell's rows, as arrays."""
        if cell not in self._cells:
            rows = slice(self.rows_of[cell][0], self.rows_of[cell][-1] + 1)
            scores = {name: values[rows] for name, values in self._scores.items()}
            messages = self.messages.get(cell, {})
            self._cells[cell] = Trials(self._seeds[rows], self._status[rows], scores, messages)
        return self._cells[cell]

    @cached_property
    def summary(self) -> dict[str, dict[str, Any]]:
        """By cell: `count` of finished trials, the others by status, and `SCORE_STATISTIC`."""
        cells, keys = pd.factorize(self.frame.index.get_level_values("cell"))
        columns: dict[str, Any] = {
            name: np.bincount(cells[self._status == status], minlength=len(keys))
            for name, status in {"count": OK, **{why: why for why in UNFINISHED}}.items()
        }
        for name, values in self._scores.items():
            figures = describe(pd.Series(values), cells)
            columns |= {f"{name}_{statistic}": figures[statistic] for statistic in figures}
        summary = pd.DataFrame(columns).astype(object)
        return dict(zip(keys, summary.where(summary.notna(), None).to_dict("records"), strict=True))


def describe(values: pd.Series, groups: np.ndarray) -> pd.DataFrame:
    """`count`, `min`, `max`, `median`, `mean` and `std` (n - 1) of each group, numbered from 0."""
    figures = values.groupby(groups).agg(["count", "min", "max", "median"])
    # So that equal values have exactly their own mean, and the squares of an SSE stay in range.
    least = figures["min"].to_numpy()
    unit = 2.0 ** (np.frexp(figures["max"].to_numpy() - least)[1] - 1)
    above = ((values - least[groups]) / unit[groups]).groupby(groups)
    return figures.assign(mean=least + unit * above.mean(), std=unit * above.std())
