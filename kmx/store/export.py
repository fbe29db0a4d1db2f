"""runs.csv, the summaries and the manifest, written from the store."""

from typing import Any

import numpy as np
import pandas as pd

from kmx.core.csv_text import write_csv
from kmx.core.json_text import to_json
from kmx.core.output_folder import Content
from kmx.store.database import FORMAT_VERSION
from kmx.store.records import UNFINISHED, Study, coordinates, swept_keys
from kmx.store.results import Results

FIXED_COLUMNS = ("dataset", "algorithm", "k", "seed", "status")
STATISTICS = ("mean", "std", "min", "max")


def exported(results: Results) -> dict[str, Content]:
    """The files, by name."""
    manifest = {"format_version": FORMAT_VERSION, **results.study.to_record()}
    summary = summary_rows(results)
    return {
        "manifest.json": to_json(manifest).encode(),
        "summary.json": to_json(summary).encode(),
        "summary.csv": lambda path: write_csv(pd.DataFrame(summary, dtype=object), path),
        "runs.csv": lambda path: write_csv(runs(results, object), path, float_format=_number),
    }


def runs(results: Results, settings_type: type | None = None) -> pd.DataFrame:
    """One row per trial, in plan order. As `object`, the settings stay as they were typed."""
    study, table = results.study, results.table
    rows = [table.rows_of[cell.key] for cell in study.cells]
    trials = table.frame.reindex(columns=list(study.metrics)).iloc[np.concatenate(rows)]
    places = pd.DataFrame(_places(study), dtype=settings_type)
    places = places.loc[places.index.repeat(list(map(len, rows)))].reset_index(drop=True)
    return pd.concat([places, trials.droplevel("cell").reset_index()], axis=1)


def summary_rows(results: Results) -> list[dict[str, Any]]:
    """One row per cell."""
    study, summary = results.study, results.table.summary
    keys = ["count", *UNFINISHED, *(f"{m}_{name}" for m in study.metrics for name in STATISTICS)]
    return [
        place | {key: summary[cell.key].get(key) for key in keys}
        for cell, place in zip(study.cells, _places(study), strict=True)
    ]


def _places(study: Study) -> list[dict[str, Any]]:
    columns = ["dataset", "algorithm", *swept_keys(study.cells)]
    return [dict.fromkeys(columns) | coordinates(cell) for cell in study.cells]


def _number(value: float) -> str:
    """At full precision, and a whole number without its decimal point."""
    return repr(float(value)).removesuffix(".0")
