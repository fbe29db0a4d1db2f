"""A preparation that has been learnt. The first rows and all later ones go through it alike."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator
from scipy.sparse import issparse

from kmx.core.arrays import Array, Matrix
from kmx.core.errors import InputError
from kmx.core.params import Params
from kmx.core.wording import counted, listed, quoted
from kmx.data.preparation.categories import MOST_LEVELS, as_category, level_codes
from kmx.data.preparation.filling import fill_gaps
from kmx.data.preparation.scaling import BLOCK_VALUES, Scaling, apply_scaling
from kmx.data.preparation.terms import Terms

WILD = ["row", "column", "value"]


def no_wild_values() -> pd.DataFrame:
    return pd.DataFrame(columns=WILD, dtype=int)


@dataclass
class Prepared:
    """`wild` has the `row`, `column` and `value` of each value pulled in, the wildest first."""

    values: Any
    wild: pd.DataFrame = field(default_factory=no_wild_values)
    notes: list[str] = field(default_factory=list)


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
    def inputs(self) -> list[str]:
        """The table's columns that it needs."""
        return [self.terms.column] if self.terms else [*self.columns, *self.levels]

    @property
    def features(self) -> list[str]:
        """The prepared columns."""
        levels = (f"{name}={level}" for name, own in self._shown_levels.items() for level in own)
        return self.terms.terms if self.terms else [*self.columns, *levels]

    @property
    def sources(self) -> list[str]:
        """For each prepared column, the table's column that it comes from."""
        if self.terms:
            return self.inputs * len(self.terms.terms)
        return [*self.columns, *(name for name, own in self._shown_levels.items() for _ in own)]

    @property
    def scaling(self) -> Scaling:
        moves = {"offset": np.array(self.offset), "spread": np.array(self.spread)}
        return {"method": self.scale} | (moves if self.spread else {})

    @property
    def _shown_levels(self) -> dict[str, list[str]]:
        return {name: own[:MOST_LEVELS] for name, own in self.levels.items()}

    def apply(self, numbers: Any, frame: pd.DataFrame) -> Prepared:
        """`numbers` is a matrix of `columns`, which is left as it is; `frame` has the others."""
        if self.terms:
            return Prepared(self.terms.vectors(frame[self.terms.column]))
        is_plain = self.scale == "none" and not self.fences and not self.levels
        if issparse(numbers) or (is_plain and not np.isnan(numbers.min())):
            return Prepared(numbers if issparse(numbers) else np.ascontiguousarray(numbers))
        notes: list[str] = []
        codes = [self._codes(name, frame[name], notes) for name in self.levels]
        values, prototypes = np.empty((len(numbers), len(self.features))), np.array(self.prototypes)
        step = BLOCK_VALUES // values.shape[1] + 1
        for part in (slice(start, start + step) for start in range(0, len(values), step)):
            blocks = map(self._indicators, self._shown_levels.values(), (c[part] for c in codes))
            np.concatenate([self._measured(numbers[part]), *blocks], axis=1, out=values[part])
            if self.prototypes:
                fill_gaps(values[part], prototypes)
        return Prepared(values, self._wild(numbers), notes)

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

    def _indicators(self, levels: list[str], codes: Array) -> Matrix:
        X = (codes[:, None] == np.arange(len(levels))) * self.level_weight
        X[codes < 0] = np.nan
        return X

    def _codes(self, name: str, cells: pd.Series, notes: list[str]) -> Array:
        column = as_category(cells)
        codes = level_codes(column, list(column.categories), self.levels[name])
        if len(new := column[(codes < 0) & column.notna()]):
            notes.append(
                f"{name!r} has a level that the model has never seen in {counted(len(new), 'row')} "
                f"({quoted(new.unique())}). Such a row is placed by its other columns."
            )
        return codes

    def _wild(self, numbers: Array) -> pd.DataFrame:
        found: list[tuple[float, int, str, float]] = []
        for name, column in zip(self.columns, numbers.T, strict=True):
            if name in self.fences:
                low, high = self.fences[name]
                rows = np.flatnonzero((column < low) | (column > high))
                excess = np.abs(column[rows] - (low + high) / 2) / (high - low)
                found += zip(-excess, rows, [name] * len(rows), column[rows], strict=True)
        return pd.DataFrame([each[1:] for each in sorted(found)], columns=WILD).astype({"row": int})


def wild_note(wild: pd.DataFrame, row_numbers: Array) -> str:
    shown = [
        f"{column!r} {value:.10g} in row {row_numbers[row]}"
        for row, column, value in wild.itertuples(index=False)
    ]
    return f"Pulled in {counted(len(wild), 'wild value')}: {listed(shown, 3)}"
