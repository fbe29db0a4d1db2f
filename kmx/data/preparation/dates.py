"""Dates as amounts: the days since 1970."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kmx.core.errors import InputError
from kmx.data.reading import ColumnReading
from kmx.data.sheets.words import BLANK, GAP, GRADE
from kmx.data.table import Table

YEAR_FIRST = r"\d{4}([-/.]\d\d?){1,2}|\d{8}"
YEAR_LAST = r"\d\d?[-/. ]+\w+[-/. ]+\d{2,4}|[A-Za-z]{3,9}[-/. ]+(\d\d?,? )?\d{4}"


def count_days(table: Table, name: str) -> None:
    """Make numbers of a column that holds mostly dates, or did so in the model's file."""
    column, record = table.columns[name], table.reading.columns[name]
    if record.kind == "number" and not ((column.present > 19e6) & (column.present < 21e6)).all():
        return  # No 20210325.
    cells = pd.Series(pd.array(column.texts, "str")).mask(column.means(BLANK | GAP))
    codes, texts = pd.factorize(cells.str.replace(r"[ T]\d\d?:\d\d.*", "", regex=True))
    day_first = _is_day_first(texts, record.day_first, f"{table.file}, column {name!r}")
    days = np.full(len(texts) + 1, np.nan)  # The last is that of a gap.
    for form, order in ((YEAR_FIRST, False), (YEAR_LAST, bool(day_first))):
        own = texts.str.fullmatch(form)
        dates = pd.to_datetime(texts[own], format="mixed", dayfirst=order, errors="coerce")
        days[:-1][own] = (dates - pd.Timestamp(0, unit="s")).days
    if record.kind != "date" and 2 * np.isfinite(days[codes]).sum() <= cells.count():
        return
    if (is_bad := np.isnan(days[codes]) & (codes >= 0)).any():
        row = int(is_bad.argmax())
        raise InputError(
            f"{table.place(row, name)}: expected a date, found {column.text_at(row)!r:.80}. "
            "Correct the cell, or count it as a gap with `gaps`."
        )
    meanings = np.where(codes < 0, column.meanings, GRADE)
    table.columns[name] = replace(column, numbers=days[codes], meanings=meanings)
    table.kinds[name] = "number"
    table.reading.columns[name] = ColumnReading(kind="date", day_first=day_first)


def as_date(days: float) -> str:
    return "" if np.isnan(days) else str(np.datetime64(round(days), "D"))


def _is_day_first(texts: pd.Index, before: bool | None, where: str) -> bool | None:
    """By a day above 12, or as in the first file, or by points, which no month-first form has."""
    fields = texts.str.extract(r"^(\d\d?)[-/. ](\d\d?)[-/. ]\d\d(?:\d\d)?$").dropna().astype(int)
    first, second = (fields > 12).any()
    if first != second:
        return bool(first)
    if fields.empty or (before is not None and not first):
        return before
    if "." in texts[0] and not first:
        return True
    raise InputError(
        f"{where}: its dates, such as {texts[0]!r}, do not show whether the day or the month comes "
        "first. Write them as 2021-03-25."
    )
