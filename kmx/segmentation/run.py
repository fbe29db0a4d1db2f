"""From a prepared table to its clusters: the one path of `kmx cluster` and `kmx.segment`."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kmx.algorithms import ALGORITHMS
from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Labels
from kmx.core.errors import BadRow, InputError
from kmx.core.json_text import plain
from kmx.core.wording import counted, rows_named
from kmx.data.parts import in_parts
from kmx.data.spec import DataSpec
from kmx.model.parts import require_takes_parts
from kmx.rows.base import Rows
from kmx.rows.convert import as_rows
from kmx.rows.distance import EUCLIDEAN
from kmx.segmentation import output
from kmx.segmentation.assignments import separator
from kmx.segmentation.choice import choose_k
from kmx.segmentation.far import Far, find_far
from kmx.segmentation.fit import (
    FAST,
    Method,
    best_fit,
    chosen_fit,
    finish,
    with_groups,
    without_noise,
)
from kmx.segmentation.model import SHEET_COPIES, SavedModel, for_all_rows, labels_of_part, reach_of
from kmx.segmentation.options import as_options
from kmx.segmentation.parts import on_all_rows
from kmx.segmentation.profiles import profiles
from kmx.segmentation.result import Kind, Result
from kmx.segmentation.sheet import Sheet, read_sheet
from kmx.segmentation.verdict import choice_verdict


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """The clusters of a table."""

    sheet: Sheet
    result: Result
    model: SavedModel

    def __repr__(self) -> str:
        return f"<kmx segmentation of {self.result.file}. {self.verdict}>"

    @property
    def k(self) -> int:
        return self.model.k

    @cached_property
    def labels(self) -> Labels:
        """Each row's cluster, from 0 for the largest; -1 for a row that got none."""
        if self.sheet.parts:
            return self.sheet.parts.by_row(labels_of_part, self.model, self.sheet.replay)
        return for_all_rows(self.result.grouping.labels, self.sheet.kept)

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """Each cluster's name, size, means and shares, and those of all rows."""
        return profiles(self.result)

    @property
    def verdict(self) -> str:
        return self.result.verdict

    @property
    def notes(self) -> list[str]:
        """What was read, and each choice that was made."""
        return [*self.sheet.reading, *self.sheet.choices, *self.result.cautions]

    def predict(self, source: Any, **keys: Any) -> Labels:
        """The clusters of new rows, which are prepared as the first were."""
        return self.model.predict(source, **keys)

    def save(self, path: str | os.PathLike[str], out_sep: str | None = None) -> None:
        """Write the folder of `kmx cluster`, or just the model if `path` ends in .json."""
        if Path(path).suffix.lower() == ".json":
            self.model.save(path)
        else:
            output.write(Path(path), self.sheet, self.result, self.model, separator(out_sep))


def find_clusters(
    source: Any,
    spec: DataSpec,
    k: int | range | None,
    algorithm: str | None,
    params: dict[str, Any],
    seed: int,
    client: Any = None,
    checkpoints: Path | None = None,
) -> Segmentation:
    """Cluster with one k, or with the best of a range of them; None is the usual range.

    Args:
        client: Of the Dask workers that are to read the files.
        checkpoints: The folder in which a fit in parts saves its passes.
    """
    if parts := in_parts(source, spec, SHEET_COPIES, client):
        require_takes_parts(ALGORITHMS[algorithm or "kmeans"])
        source, spec = parts.sample(k if isinstance(k, int) else 0), parts.spec
    sheet = read_sheet(source, spec, parts)
    try:
        rows = as_rows(sheet.data.values, sheet.weights)
        method = _method(sheet, rows, k, algorithm, params)
        sheet, result, model = _cluster(sheet, rows, k, method, seed)
    except BadRow as error:
        number = sheet.table.row_numbers[sheet.kept][error.index]
        raise InputError(f"{sheet.table.file}, row {number} {error.problem}") from None
    if method.name == FAST and not algorithm:
        result.cautions.append(
            f"Used {FAST}, as the full search would take long (--algorithm overrides)."
        )
    if parts:
        sheet, result, model = on_all_rows(sheet, result, model, method, checkpoints)
    return Segmentation(sheet, result, model)


def _method(
    sheet: Sheet, rows: Rows, k: int | range | None, algorithm: str | None, params: dict[str, Any]
) -> Method:
    # By Euclidean distance, a graph's vertices split by how many edges they have.
    by_neighbours = sheet.table.is_graph and sheet.spec.scale == "auto" and "distance" not in params
    distance = "cosine" if by_neighbours or sheet.table.text else "euclidean"
    method = Method.of(algorithm, params, rows, k if isinstance(k, int) else 2, distance)
    if not method.algorithm.takes_k and k is not None:
        raise InputError(f"{method.name} finds the number of clusters by itself. Leave k out.")
    if by_neighbours and method.distance_name == "cosine":
        sheet.choices.append("Compared the vertices' neighbours by cosine (`scale` overrides).")
    return method


def _cluster(
    sheet: Sheet, every: Rows, k: int | range | None, method: Method, seed: int
) -> tuple[Sheet, Result, SavedModel]:
    table, steps = sheet.table, sheet.preparation
    given, ks = (k, None) if isinstance(k, int) else (None, k)
    far = Far()
    is_open = method.is_default and (sheet.spec.scale == "auto" or not given)
    if is_open and method.distance is EUCLIDEAN and not table.is_graph:
        far = find_far(sheet, every)
    # Where the user limits k, a far group has to win its cluster as any other does.
    aside, groups = (far.strays, []) if k else (far.rows, far.groups)
    fitted = np.delete(np.arange(every.n), aside)
    rows = every.subset(fitted) if len(aside) else every
    if len(aside) and given and len(rows.first_distinct(np.arange(rows.n), given)) < given:
        far, fitted, rows = Far(), np.arange(every.n), every

    choice = None
    if given or not method.algorithm.takes_k:
        found = best_fit(rows, given, method, seed)
    else:
        choice = choose_k(rows, method.distance, steps.sources, ks, seed)
        found, choice = chosen_fit(rows, choice, method, seed)
    if groups and choice:
        found = best_fit(rows, 1, method, seed) if choice.structure == "none" else found
        found = with_groups(found, rows, [*map(every.subset, groups)])
    if (is_noise := found.labels < 0).any():
        sheet, every = sheet.without(is_noise), every.subset(np.flatnonzero(~is_noise))
        found, fitted = without_noise(found, method, every), np.arange(every.n)
    wanted = choice.k if choice and not groups else given
    fit = finish(found, method.name, wanted, every, fitted)
    if not np.isin(far.strays, sheet.wild.row).all():  # The wild values have been listed.
        numbers = table.row_numbers[sheet.kept][far.strays].tolist()
        note = (
            f"Found the clusters without {rows_named(numbers)}, as too far out, then placed them."
        )
        sheet.choices.append(note)

    count = len(fit.model.centers)
    verdict = f"{counted(count, 'cluster')}, as {'asked' if k else f'{method.name} found them'}."
    if choice:
        verdict = choice_verdict(choice, count, [*map(len, groups)])
        verdict = f"In the sample, {verdict}" if groups and sheet.parts else verdict
    result = Result(
        file=table.file,
        kind=_kind(sheet),
        table=sheet.frame,
        row_numbers=table.row_numbers[sheet.kept],
        grouping=Grouping(sheet.data, fit.labels, "", fit.model.centers, method.distance_name),
        sources=steps.sources,
        distances=fit.distances,
        algorithm=method.name,
        sse=every.sse(fit.labels),
        choice=choice,
        verdict=verdict,
        weights=sheet.weights,
        outputs=fit.outputs,
        reading=[*map(as_options, sheet.reading)],
        preparation=[*map(as_options, sheet.choices)],
        cautions=fit.notes,
        wild=sheet.wild,
        text=table.text,
    )
    model = SavedModel(
        algorithm=method.name,
        reading=table.reading.only(steps.inputs),
        missing=sheet.spec.missing,
        preparation=steps,
        distance=method.distance_name,
        distance_scales=plain(fit.outputs.get("distance_scales", [])),
        centers=fit.model.centers.tolist(),
        reach=reach_of(fit.labels, fit.distances),
    )
    return sheet, result, model


def _kind(sheet: Sheet) -> Kind:
    table = sheet.table
    if table.text or table.is_graph:
        return "text" if table.text else "graph"
    return "table" if table.matrix is None else "vectors"
