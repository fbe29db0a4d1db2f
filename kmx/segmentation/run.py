"""From a table to its clusters: the one path of `kmx cluster` and `kmx.segment`."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kmx.algorithms import ALGORITHMS
from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Array, Labels
from kmx.core.errors import BadRow, InputError
from kmx.core.json_text import plain
from kmx.core.wording import counted, rows_named
from kmx.data.parts import in_parts
from kmx.data.preparation.columns import VECTOR_COLUMNS
from kmx.data.spec import DataSpec
from kmx.model.parts import require_takes_parts
from kmx.rows.base import Rows
from kmx.rows.convert import as_rows
from kmx.rows.distance import EUCLIDEAN
from kmx.segmentation import output
from kmx.segmentation.assignments import separator
from kmx.segmentation.choice import choose_k
from kmx.segmentation.far import NO_ROWS, find_far
from kmx.segmentation.features import Totals
from kmx.segmentation.fit import Fitter, numbered_by_size
from kmx.segmentation.model import SHEET_COPIES, SavedModel, labels_of_part, reach_of
from kmx.segmentation.parts import on_all_rows
from kmx.segmentation.result import Result
from kmx.segmentation.sheet import Sheet, read_sheet
from kmx.segmentation.verdict import advice, choice_verdict


class Segmentation(Result):
    """The clusters of a table."""

    def __repr__(self) -> str:
        return f"<kmx segmentation of {self.sheet.table.file}. {self.verdict}>"

    @cached_property
    def labels(self) -> Labels:
        """Each row's cluster, from 0 for the largest; -1 for a row that got none."""
        if self.sheet.parts:
            return self.sheet.parts.by_row(labels_of_part, self.model, self.sheet.replay)
        return self.sheet.for_all_rows(self.grouping.labels)

    def predict(self, source: Any, **keys: Any) -> Labels:
        """The clusters of new rows, which are prepared as the first were."""
        return self.model.predict(source, **keys)

    def save(self, path: str | os.PathLike[str], out_sep: str | None = None) -> None:
        """Write the folder of `kmx cluster`, or just the model if `path` ends in .json."""
        if Path(path).suffix.lower() == ".json":
            self.model.save(path)
        else:
            output.write(Path(path), self, separator(out_sep))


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
        rows = as_rows(sheet.values, sheet.weights)
        fitter = Fitter.of(sheet, rows, k, algorithm, params, seed)
        found = _cluster(sheet, rows, k, fitter)
    except BadRow as error:
        where = f"{sheet.table.file}, row {sheet.row_numbers[error.index]}"
        raise InputError(f"{where} {error.problem}") from None
    return on_all_rows(found, fitter, checkpoints) if parts else found


def _cluster(sheet: Sheet, every: Rows, k: int | range | None, fitter: Fitter) -> Segmentation:
    given, ks = (k, None) if isinstance(k, int) else (None, k)
    strays, groups = NO_ROWS, list[Array]()
    is_open = fitter.is_default and (sheet.spec.scale == "auto" or not given)
    if is_open and fitter.distance is EUCLIDEAN and not sheet.table.is_graph:
        strays, groups = find_far(sheet, every)
    # Where the user limits k, a far group has to win its cluster as any other does.
    groups = [] if k else groups
    fitted = np.delete(np.arange(every.n), np.concatenate([strays, *groups]))
    if given and len(strays) and len(every.first_distinct(fitted, given)) < given:
        strays, fitted = NO_ROWS, np.arange(every.n)
    if not np.isin(strays, sheet.wild.row).all():  # The wild values have been listed.
        named = rows_named(sheet.row_numbers[strays].tolist())
        sheet.notes.append(f"Found the clusters without {named}, as too far out, then placed them.")
    rows = every.subset(fitted) if len(fitted) < every.n else every

    choice = None
    if given or not fitter.algorithm.takes_k:
        found = fitter.best(rows, given)
    else:
        choice = choose_k(rows, fitter.distance, sheet.preparation.sources, ks, fitter.seed)
        found, choice = fitter.chosen(rows, choice)
    if groups and choice and choice.structure == "none":
        found = fitter.best(rows, 1)
    if rows is not every:
        found = fitter.with_far_rows(found, every, fitted, groups)
    if (found.labels < 0).any():
        sheet = sheet.only(clustered := np.flatnonzero(found.labels >= 0))
        found = fitter.without_noise(found, every := every.subset(clustered))
    labels, centers, distances = numbered_by_size(found, every, fitter.name)

    how = "asked" if k else f"{fitter.name} found them"
    verdict = f"{counted(len(centers), 'cluster')}, as {how}."
    if choice:
        verdict = choice_verdict(choice, len(centers), [*map(len, groups)])
        verdict = f"In the sample, {verdict}" if groups and sheet.parts else verdict
        is_wide = sheet.kind == "vectors" and every.d >= VECTOR_COLUMNS
        verdict += advice(choice, every.n, is_wide or bool(sheet.documents))
    model = SavedModel(
        algorithm=fitter.name,
        reading=sheet.table.reading.only(sheet.preparation.inputs),
        missing=sheet.spec.missing,
        preparation=sheet.preparation,
        distance=fitter.distance_name,
        distance_scales=plain(found.outputs.get("distance_scales", [])),
        centers=centers.tolist(),
        reach=reach_of(labels, distances),
    )
    return Segmentation(
        sheet,
        model,
        Grouping(sheet.data, labels, "", centers, model.distance),
        distances,
        Totals.of(sheet, sheet.frame, labels, model.k),
        every.sse(labels),
        choice,
        verdict,
        found.outputs,
        found.notes,
    )
