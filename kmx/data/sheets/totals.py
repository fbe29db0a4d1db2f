"""Columns of totals and means, which would make the columns beside them count twice."""

import numpy as np

from kmx.data.sheets.column import Column
from kmx.data.sheets.names import MEAN_COLUMN, SUM_COLUMN, says

ROWS_COMPARED = 1000


def total_columns(columns: list[Column]) -> set[int]:
    """The positions of those whose name says so, and whose numbers bear it out."""
    means = {column.at for column in columns if says(column.name, MEAN_COLUMN)}
    found: set[int] = set()
    for place, column in enumerate(columns):
        if column.at in means or says(column.name, SUM_COLUMN):
            for side in (columns[:place][::-1], columns[place + 1 :]):
                parts = [own for own in side if own.at not in found and own.at not in means]
                if len(parts) > 1 and _sums_up(column, parts, column.at in means):
                    found.add(column.at)
    return found


@np.errstate(all="ignore")
def _sums_up(total: Column, parts: list[Column], is_mean: bool) -> bool:
    """Whether it is the sum or mean of the first two or more, but for rounding and gaps."""
    wanted = np.nan_to_num(total.numbers[:ROWS_COMPARED])
    block = np.array([own.numbers[:ROWS_COMPARED] for own in parts])
    counts = np.maximum(np.cumsum(~np.isnan(block), axis=0), 1) if is_mean else 1
    errors = np.abs(np.nancumsum(block, axis=0) / counts - wanted).max(axis=1)
    return bool(errors[1:].min() < wanted.std() / (5 if is_mean else 50))
