"""Result folders as grids: one for each set of folders that have something to compare."""

import json
import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from kmx.analysis.grid import Folder, Grid, gather
from kmx.analysis.names import algorithm_name
from kmx.core.errors import InputError
from kmx.store.database import FILE_NAME, FORMAT_VERSION
from kmx.store.export import STATISTICS
from kmx.store.records import UNFINISHED, Study
from kmx.store.results import Results

USUAL_HOME = Path("results")
MANIFEST, SUMMARY = "manifest.json", "summary.json"


def open_grids(folders: Sequence[Path]) -> dict[str, Grid]:
    """The grids, by the names of their folders. A folder of runs stands for those runs."""
    found = {run.resolve(): run for folder in folders or [USUAL_HOME] for run in _runs_in(folder)}
    short = [place.name for place in found]
    names = short if len(set(short)) == len(short) else map(os.fspath, found.values())
    runs = [_open(folder, name) for folder, name in zip(found.values(), names, strict=True)]
    # Runs that merely lie side by side often share Iris or k-means and nothing else.
    belong = _overlap if folders and all(map(_is_run, folders)) else _continue_each_other
    groups: list[list[Folder]] = []
    for run in runs:
        related = [group for group in groups if any(belong(run, other) for other in group)]
        groups = [group for group in groups if group not in related]
        groups.append(sorted([run, *chain(*related)], key=runs.index))
    groups.sort(key=lambda group: runs.index(group[0]))
    return {", ".join(run.name for run in group): gather(group) for group in groups}


def _is_run(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file() or (folder / MANIFEST).is_file()


def _runs_in(folder: Path) -> list[Path]:
    if runs := [folder] if _is_run(folder) else sorted(filter(_is_run, folder.glob("*/"))):
        return runs
    problem = "holds no results" if folder.is_dir() else "is not a folder"
    raise InputError(f"{folder} {problem}. Name a folder made by `kmx run`.")


def _open(folder: Path, name: str) -> Folder:
    if (folder / FILE_NAME).is_file():
        results = Results.open(folder)
        return Folder(name, results.study, results)
    try:
        manifest, summary = (json.loads((folder / f).read_bytes()) for f in (MANIFEST, SUMMARY))
        is_newer = manifest.pop("format_version") > FORMAT_VERSION
        if not is_newer:
            study = Study.from_record(manifest)
            _check_summary(study, summary)
            return Folder(name, study, None, summary)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        raise InputError(
            f"{folder} has no {FILE_NAME}, and its {MANIFEST} and {SUMMARY} are missing, damaged "
            "or not from one run. Make them again with `kmx run`."
        ) from None
    raise InputError(f"{folder} is from a newer kmx. Upgrade kmx to read it.")


def _check_summary(study: Study, summary: list[dict]) -> None:
    for cell, row in zip(study.cells, summary, strict=True):
        counts = [row[key] for key in ("count", *UNFINISHED)]
        figures = [row.get(f"{m}_{name}") for m in study.metrics for name in STATISTICS]
        is_numeric = all(isinstance(x, int | float | None) for x in figures)
        fits = (row["dataset"], row["algorithm"]) == (cell.dataset, cell.algorithm)
        if not (fits and is_numeric and sum(counts)):
            raise ValueError(row)


def _overlap(first: Folder, second: Folder) -> bool:
    """They share some data, or one ran all of the other's algorithms."""
    studies = first.study, second.study
    data = [{c.dataset for c in s.cells} | {i.digest for i in s.datasets.values()} for s in studies]
    a, b = ({cell.algorithm for cell in study.cells} for study in studies)
    return first.study.task == second.study.task and bool(data[0] & data[1] or a <= b or b <= a)


def _continue_each_other(first: Folder, second: Folder) -> bool:
    """They have the same data settings or the same algorithms, so their table has no holes."""
    studies = first.study, second.study
    data = [{(s.datasets[c.data_key].digest, c.k) for c in s.cells} for s in studies]
    a, b = ({algorithm_name(cell) for cell in study.cells} for study in studies)
    return first.study.task == second.study.task and (data[0] == data[1] or a == b)
