"""From the clusters of a sample to those of all the rows of a table in parts."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kmx.core.arrays import Array
from kmx.core.clustering import Clustering
from kmx.core.wording import counted
from kmx.data.cells import Cells
from kmx.data.parts import PartTable, Replay
from kmx.data.preparation.categories import as_category
from kmx.data.reading import ColumnReading
from kmx.model.fit import check
from kmx.model.parts import has_own_start, lloyd_on_parts
from kmx.rows.convert import as_rows
from kmx.rows.parts.summary import Summary
from kmx.segmentation.features import Totals
from kmx.segmentation.fit import Fitter
from kmx.segmentation.model import SavedModel, few_notes, part_notes, reach_of
from kmx.segmentation.result import Result
from kmx.segmentation.sheet import Sheet


def on_all_rows(result: Result, method: Fitter, checkpoints: Path | None) -> Any:
    """Exact Lloyd from the sample's centres. The result keeps the sample, but not its `totals`."""
    sheet, model = result.sheet, result.model
    assert sheet.parts is not None
    replay = sheet.replay
    centers, cautions = _lloyd(sheet.parts, replay, method, model, checkpoints)
    model = model.model_copy(update={"centers": centers.tolist()})
    totals, summary, notes = _totals(sheet, replay, model)
    labels, distances = model.nearest(as_rows(sheet.data.values))

    n, count = int(totals.sizes.sum()), len(labels)
    opening = sheet.reading[0].replace(counted(count, "row"), counted(n, "row"), 1)
    exact = "Sizes" if sheet.table.text else "Sizes, means, shares"
    how = [
        f"Read in {counted(len(sheet.parts.parts), 'part')}. {exact} and the SSE are from all "
        f"rows. The preparation, k and the start were chosen on a seeded sample of {count:,}, and "
        "all other figures are estimates from that sample."
    ]
    how += [f"No cluster for {counted(totals.left_out, 'row')} with gaps."] * (totals.left_out > 0)
    how += [f"Pulled in {counted(totals.wild, 'wild value')} in all rows."] * (totals.wild > 0)
    reading = [opening, *how, *_of_sample(sheet.reading[1:])]
    return replace(
        result,
        sheet=replace(sheet, reading=reading, notes=_of_sample(sheet.notes)),
        model=model.model_copy(update={"reach": reach_of(labels, distances, model.k)}),
        grouping=replace(result.grouping, labels=labels, stored_centers=centers),
        distances=distances,
        sse=float(summary.sse),
        totals=totals,
        cautions=[*_of_sample(result.cautions), *cautions, *few_notes(notes)],
    )


def _lloyd(
    parts: PartTable, replay: Replay, method: Fitter, model: SavedModel, checkpoints: Path | None
) -> tuple[Array, list[str]]:
    """The centres, from that of the largest cluster, and any cautions."""
    rows, params = parts.rows(replay, checkpoints), method.params
    notes = check(rows, model.k, method.algorithm, params)
    start = None if has_own_start(params) else Clustering(np.zeros(0, int), np.array(model.centers))
    found: Any = lloyd_on_parts(rows, model.k, params, np.random.default_rng(0), start)
    if not found.converged:
        notes.append(f"Lloyd stopped at its limit of {found.iterations:,} passes over all rows.")
    sizes = found.labels.sizes if found.iterations else np.ones(model.k)
    return found.centers[np.argsort(-sizes, kind="stable")], notes


def _totals(sheet: Sheet, replay: Replay, model: SavedModel) -> tuple[Totals, Summary, list[str]]:
    assert sheet.parts is not None
    levels = {
        str(name): column.cat.categories.tolist() if column.dtype == "category" else None
        for name, column in sheet.frame.items()
        if name != sheet.table.text
    }
    # A column that only describes is read as an empty one is: any cell but a number is a gap.
    describing = {
        name: own if own.kind == "category" else ColumnReading(kind="empty")
        for name, own in sheet.table.reading.only(levels).columns.items()
    }
    columns = describing | replay.reading.columns
    replay = replace(replay, reading=replay.reading.model_copy(update={"columns": columns}))
    replay = replay.without("id", "label")
    found = sheet.parts.map("Summing up", _part_totals, replay, model, levels, only=replay.columns)
    totals, summary, notes = next(found)
    for own, own_summary, own_notes in found:
        totals, summary = totals + own, Summary.total([summary, own_summary])
        notes += own_notes
    return totals, summary, notes


def _part_totals(
    cells: Cells, shift: int, replay: Replay, model: SavedModel, levels: dict[str, Any]
) -> tuple[Totals, Summary | None, list[str]]:
    found, k = model.assign_table(replay.table(cells), replay, is_part=True), model.k
    weights, labels = found.table.weights(found.kept), found.labels
    frame = found.table.frame.loc[found.kept, list(levels)]
    for name, own in levels.items():
        if own is not None:  # The sample's levels, and one more for all others.
            codes = as_category(frame[name], own).codes.astype(int)
            codes[(codes < 0) & frame[name].notna()] = len(own)
            frame[name] = pd.Categorical.from_codes(codes, pd.RangeIndex(len(own) + 1))
    totals = Totals.of(found, frame, labels, k)
    if not len(labels):
        return totals, None, []
    rows = as_rows(found.values, weights, 1, may_lack_weight=True)
    return totals, Summary.of(rows, labels, k), part_notes(cells, found.unseen)


def _of_sample(notes: list[str]) -> list[str]:
    """Those that count or name rows say that these are the sample's."""
    starts = ("Filled", "Dropped", "Pulled in", "Set ", "Left out row", "All zeros")
    return [
        f"In the sample: {note[0].lower()}{note[1:]}" if note.startswith(starts) else note
        for note in notes
        if not note.startswith("Found the clusters without") and "limit of iterations" not in note
    ]
