"""A preparation that has been learnt. The first rows and all later ones go through it alike."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator
from scipy.sparse import issparse

from kmx.core.arrays import Array, Matrix
from kmx.core.errors import InputError
from kmx.core.params import Params
from kmx.core.wording import counted, listed, quoted
from kmx.data.preparation.categories import MOST_LEVELS, as_category
from kmx.data.preparation.dates import as_date
from kmx.data.preparation.filling import fill_gaps
from kmx.data.preparation.scaling import BLOCK_VALUES, Scaling, apply_scaling
from kmx.data.preparation.terms import Terms
from kmx.data.preparation.usable import WILD, Prepared


class Preparation(Params):
    """How cells become a row of numbers, step by step in this order.

    Attributes:
        columns: Those that are taken as numbers.
        gap_fills: By column, the one value for all its gaps, if the user asked for that.
        fences: By column, the least and greatest value. One beyond them is pulled in.
        shifts: Each of these columns becomes log(value + shift).
        offset, spread: A value becomes (value - offset) / spread; empty unless so scaled.
        levels: By category, its levels, the commonest first. Each of the first MOST_LEVELS gets
            a column, which holds `level_weight` in the rows that have it and otherwise 0.
        prototypes: Prepared rows, the nearest of which fills a row's remaining gaps.
        terms: For documents, which need none of the above.
    """

    columns: list[str] = []
    gap_fills: dict[str, float] = {}
    fences: dict[str, list[float]] = {}
    shifts: dict[str, float] = {}
    scale: Literal["none", "range", "zscore", "minmax", "log"] = "none"
    offset: list[float] = []
    spread: list[float] = []
    levels: dict[str, list[str]] = {}
    level_weight: float = 1.0
    prototypes: list[list[float]] = []
    terms: Terms | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        scaled = 0 if self.scale in ("none", "log") else len(self.columns)
        if (
            {len(self.offset), len(self.spread)} != {scaled}
            or 0 in self.spread
            or any(len(fences) != 2 for fences in self.fences.values())
            or {*map(len, self.prototypes)} - {len(self.features)}
            or (self.terms and len(self.terms.idf) != len(self.terms.terms))
        ):
            raise InputError("Its columns and their scaling do not match.")
        return self

    @property
    def others(self) -> list[str]:
        """The categories, or the column of documents."""
        return [self.terms.column] if self.terms else [*self.levels]

    @property
    def inputs(self) -> list[str]:
        """The table's columns that it needs."""
        return [*self.columns, *self.others]

    @property
    def features(self) -> list[str]:
        """The prepared columns."""
        levels = (f"{name}={level}" for name, level in self.indicators)
        return self.terms.terms if self.terms else [*self.columns, *levels]

    @property
    def sources(self) -> list[str]:
        """For each prepared column, the table's column that it comes from."""
        if self.terms:
            return self.inputs * len(self.terms.terms)
        return [*self.columns, *(name for name, _ in self.indicators)]

    @property
    def scaling(self) -> Scaling:
        moves = {"offset": np.array(self.offset), "spread": np.array(self.spread)}
        return {"method": self.scale} | (moves if self.spread else {})

    @property
    def indicators(self) -> list[tuple[str, str]]:
        """The category and the level of each prepared column after the `columns`."""
        return [(name, level) for name, own in self.levels.items() for level in own[:MOST_LEVELS]]

    def apply(self, rows: Prepared) -> Prepared:
        """To rows that are as `usable_rows` gave them."""
        frame, unseen = rows.table.frame.loc[rows.kept, self.others], []
        for name, levels in self.levels.items():
            known = as_category(frame[name], levels)
            if len(new := as_category(frame[name][known.isna()].dropna())):
                unseen.append(
                    f"{name!r} has a level that the model has never seen in "
                    f"{counted(len(new), 'row')} ({quoted(new.categories)}). Such a row is placed "
                    "by its other columns."
                )
        values, wild = self.transform(rows.values, frame), self._wild(rows.values)
        return replace(rows, values=values, wild=wild, notes=rows.notes + unseen, unseen=unseen)

    def transform(self, numbers: Any, frame: pd.DataFrame) -> Any:
        """`numbers` is a matrix of `columns`, which is left as it is; `frame` has the others."""
        if self.terms:
            return self.terms.vectors(frame[self.terms.column])
        is_plain = self.scale == "none" and not self.fences and not self.levels
        if issparse(numbers) or (is_plain and not np.isnan(numbers.min())):
            return numbers if issparse(numbers) else np.ascontiguousarray(numbers)
        codes = {name: as_category(frame[name], own).codes for name, own in self.levels.items()}
        values, prototypes = np.empty((len(numbers), len(self.features))), np.array(self.prototypes)
        step = BLOCK_VALUES // values.shape[1] + 1
        for part in (slice(start, start + step) for start in range(0, len(values), step)):
            coded = (self._one_hot(name, own[part]) for name, own in codes.items())
            np.concatenate([self._measured(numbers[part]), *coded], axis=1, out=values[part])
            if self.prototypes:
                fill_gaps(values[part], prototypes)
        return values

    def _measured(self, numbers: Array) -> Matrix:
        X = numbers.astype(float, order="F")
        for name, column in zip(self.columns, X.T, strict=True):
            if name in self.gap_fills:
                column[np.isnan(column)] = self.gap_fills[name]
            if name in self.fences:
                np.clip(column, *self.fences[name], out=column)
            if name in self.shifts:
                np.log(column + self.shifts[name], out=column)
        return apply_scaling(X, self.scaling)

    def _one_hot(self, name: str, codes: Array) -> Matrix:
        places = np.arange(min(len(self.levels[name]), MOST_LEVELS))[:, None]
        return np.where(codes < 0, np.nan, (codes == places) * self.level_weight).T

    def _wild(self, numbers: Array) -> pd.DataFrame:
        found: list[tuple[float, int, str, float]] = []
        for at, name in enumerate(self.columns):
            if name in self.fences:
                (low, high), column = self.fences[name], numbers[:, at]
                rows = np.flatnonzero((column < low) | (column > high))
                excess = np.abs(column[rows] - (low + high) / 2) / (high - low)
                found += zip(-excess, rows, [name] * len(rows), column[rows], strict=True)
        return pd.DataFrame([each[1:] for each in sorted(found)], columns=WILD).astype({"row": int})


def wild_note(rows: Prepared) -> str:
    numbers, dates = rows.row_numbers, rows.table.reading.dates
    shown = [
        f"{name!r} {as_date(x) if name in dates else f'{x:.10g}'} in row {numbers[row]}"
        for row, name, x in rows.wild.to_numpy()
    ]
    return f"Pulled in {counted(len(shown), 'wild value')}: {listed(shown, 3)}"
