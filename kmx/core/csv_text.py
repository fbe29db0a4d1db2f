"""The one CSV writer. Its files open in a spreadsheet with text as text."""

from pathlib import Path
from typing import Any

import pandas as pd

from kmx.core.files import as_spreadsheet_text


def csv_text(frame: pd.DataFrame, **options: Any) -> str:
    """The CSV as text, for standard output. `options` are those of `DataFrame.to_csv`."""
    return _guarded(frame)[0].to_csv(**_OPTIONS | options)


def write_csv(frame: pd.DataFrame, target: Path, **options: Any) -> None:
    """Write UTF-8, with the byte order mark that Excel needs for anything beyond ASCII."""
    guarded, texts = _guarded(frame)
    encoding = "utf-8" if all(text.isascii() for text in texts) else "utf-8-sig"
    # Only with "\r" in the line end does the csv module quote a cell that holds one.
    ending = "\r\n" if any("\r" in text for text in texts) else "\n"
    guarded.to_csv(target, **_OPTIONS | {"encoding": encoding, "lineterminator": ending} | options)


_OPTIONS: dict[str, Any] = {"index": False, "lineterminator": "\r\n"}


def _guarded(frame: pd.DataFrame) -> tuple[pd.DataFrame, set[str]]:
    """The frame with no cell that a spreadsheet would evaluate, and all the texts in it."""
    guarded = frame.set_axis([as_spreadsheet_text(name) for name in frame.columns], axis=1)
    texts = set(map(str, frame.columns))
    for j, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            cells = column.to_numpy(object)
            own = {cell for cell in cells if isinstance(cell, str)}
            texts |= own
            if any(as_spreadsheet_text(text) != text for text in own):
                guarded.isetitem(j, pd.array([*map(as_spreadsheet_text, cells)], object))
    return guarded, texts
