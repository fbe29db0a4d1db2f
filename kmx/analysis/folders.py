"""Result folders as grids: one for each set of folders that have something to compare."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid
from kmx.analysis.pooling import gather
from kmx.core.errors import InputError
from kmx.core.groups import grouped
from kmx.store.database import FILE_NAME, FORMAT_VERSION
from kmx.store.export import STATISTICS
from kmx.store.records import UNFINISHED, Cell, Study
from kmx.store.results import Results

USUAL_HOME = Path("results")
MANIFEST, SUMMARY = "manifest.json", "summary.json"


def open_grids(folders: Sequence[Path]) -> dict[str, Grid]:
    """The grids, by the names of their folders. A folder of runs stands for those runs."""
    found = {run.resolve(): run for folder in folders or [USUAL_HOME] for run in _runs_in(folder)}
    short = [place.name for place in found]
    names = short if len(set(short)) == len(short) else map(os.fspath, found.values())
    runs = {name: _open(folder) for name, folder in zip(names, found.values(), strict=True)}
    # Runs that merely lie side by side often share Iris or k-means and nothing else.
    belong = _overlap if folders and all(map(_is_run, folders)) else _continue_each_other
    links = [
        [a.study.task == b.study.task and belong(a, b) for b in runs.values()]
        for a in runs.values()
    ]
    groups = dict(zip(runs, connected_components(np.array(links))[1], strict=True))
    return {
        ", ".join(own): gather({name: runs[name] for name in own})
        for own in grouped(runs, groups.get).values()
    }


def _is_run(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file() or (folder / MANIFEST).is_file()


def _runs_in(folder: Path) -> list[Path]:
    if runs := [folder] if _is_run(folder) else sorted(filter(_is_run, folder.glob("*/"))):
        return runs
    problem = "holds no results" if folder.is_dir() else "is not a folder"
    raise InputError(f"{folder} {problem}. Name a folder made by `kmx run`.")


def _open(folder: Path) -> Grid:
    if (folder / FILE_NAME).is_file():
        return Grid.of(Results.open(folder))
    try:
        manifest, summary = (json.loads((folder / f).read_bytes()) for f in (MANIFEST, SUMMARY))
        if manifest.pop("format_version") <= FORMAT_VERSION:
            study = Study.from_record(manifest)
            pairs = zip(study.cells, summary, strict=True)
            return Grid([_summarised(study, *pair) for pair in pairs], study.metrics)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        raise InputError(
            f"{folder} has no {FILE_NAME}, and its {MANIFEST} and {SUMMARY} are missing, damaged "
            "or not from one run. Make them again with `kmx run`."
        ) from None
    raise InputError(f"{folder} is from a newer kmx. Upgrade kmx to read it.")


def _summarised(study: Study, cell: Cell, row: dict[str, Any]) -> Entry:
    counts = [row[key] for key in ("count", *UNFINISHED)]
    figures = [row.get(f"{m}_{name}") for m in study.metrics for name in STATISTICS]
    is_numeric = all(isinstance(x, int | float | None) for x in figures)
    fits = (row["dataset"], row["algorithm"]) == (cell.dataset, cell.algorithm)
    if not (fits and is_numeric and sum(counts)):
        raise ValueError(row)
    return Entry.named(study, cell, row)


def _overlap(*grids: Grid) -> bool:
    """They share some data, or one ran all of the other's algorithms."""
    data = [{key for e in g.entries for key in (e.cell.dataset, e.info.digest)} for g in grids]
    a, b = ({cell.algorithm for cell in grid.cells} for grid in grids)
    return bool(data[0] & data[1] or a <= b or b <= a)


def _continue_each_other(first: Grid, second: Grid) -> bool:
    """They have the same data settings or the same algorithms, so their table has no holes."""
    a, b = ({(e.info.digest, e.cell.k) for e in grid.entries} for grid in (first, second))
    return a == b or set(first.algorithms) == set(second.algorithms)
