"""The saved model, which alone puts new rows into its clusters."""

import json
import os
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from kmx.core.arrays import Array, Labels, Vector
from kmx.core.errors import InputError, NoRows
from kmx.core.files import replacing
from kmx.core.params import Params
from kmx.core.wording import counted, listed
from kmx.data.cells import Cells
from kmx.data.parts import PartTable, Replay, in_parts
from kmx.data.preparation.fitted import Preparation, wild_note
from kmx.data.preparation.usable import FILLS, Prepared
from kmx.data.reading import Reading
from kmx.data.spec import spec_for
from kmx.data.table import Table
from kmx.model.model import Model
from kmx.rows.base import Rows
from kmx.rows.convert import as_rows
from kmx.rows.distance import DISTANCES, DistanceName, WeightedDistance

FORMAT = "kmx cluster model"
FORMAT_VERSION = 3
MOST_BYTES = 2**30
REACH = 1.5
NEW_FILE_KEYS = {"missing", "below_limit", "rows", "sheet", "header", "encoding", "sep", "decimal"}
NEW_FILE_KEYS |= {"memory", "files", "gaps", "words"}
SHEET_COPIES = 6  # Of its values, from a file's cells to the report.
MOST_NOTES = 8


@dataclass(eq=False, repr=False)
class Assigned(Prepared):
    labels: Labels
    distances: Vector
    is_far: Array


class SavedModel(Params):
    """How a table was read and prepared, and the clusters of its rows.

    Attributes:
        missing: What is done with gaps.
        centers: In prepared units, the largest cluster first.
        distance_scales: A factor on each column's differences; empty unless they are weighted.
        reach: For each cluster, the distance beyond which a row is far from it.
    """

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    algorithm: str
    reading: Reading
    missing: Literal["auto", "error", "drop", "mean", "median", "zero"]
    preparation: Preparation
    distance: DistanceName = "euclidean"
    distance_scales: list[float]
    centers: list[list[float]] = Field(min_length=1)
    reach: list[float]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        width = len(self.preparation.features)
        lengths = {*map(len, self.centers), len(self.distance_scales) or width}
        is_read = {*self.reading.columns, *self.reading.matrix} >= {*self.preparation.inputs}
        if lengths != {width} or not width or len(self.reach) != self.k or not is_read:
            raise InputError("Its columns and centres do not match.")
        return self

    def __repr__(self) -> str:
        return f"<kmx model: {counted(self.k, 'cluster')} of {self.reading.file}>"

    __str__ = __repr__

    @property
    def k(self) -> int:
        return len(self.centers)

    def predict(self, source: Any, **keys: Any) -> Labels:
        """Each row's cluster, from 0; -1 for a row with no value, or one that was dropped.

        `source` is a DataFrame, a matrix or a file. A level that the model has never seen gives
        a warning.
        """
        replay, parts, table = self.read(source, keys)
        if parts:
            return parts.by_row(labels_of_part, self, replay)
        found = self.assign_table(table, replay)
        for note in found.unseen:
            warnings.warn(note, stacklevel=2)
        return found.for_all_rows(found.labels)

    def read(self, source: Any, keys: dict[str, Any]) -> tuple[Replay, PartTable | None, Table]:
        """New rows, given the user's data keys. If they come in parts, the table is a sample."""
        for key in keys.keys() - NEW_FILE_KEYS:
            raise InputError(f"`{key}` does not apply to new rows: the model says how to use them.")
        missing = keys.get("missing", self.missing)
        if missing in FILLS and missing != self.missing:
            raise InputError(f"The model holds no column's {missing}. Use `missing: auto`.")
        missing = self.missing if missing == "auto" and self.missing in FILLS else missing
        spec, old = spec_for(source, keys | {"missing": missing}), self.reading.meanings
        more = {"gaps": spec.gaps + old.get("gaps", []), "words": spec.words | old.get("words", {})}
        spec = self.reading.applied_to(spec.model_copy(update=more))
        parts = in_parts(source, spec, SHEET_COPIES, known=self.reading.known)
        replay = Replay(parts.spec if parts else spec, self.reading, self.preparation)
        table = replay.table(parts.sample() if parts else source)
        fixed = replay.spec.model_copy(update={"decimal": table.decimal})
        return replace(replay, spec=fixed), parts, table

    def nearest(self, rows: Rows) -> tuple[Labels, Vector]:
        scales = np.array(self.distance_scales)
        distance = WeightedDistance(scales) if len(scales) else DISTANCES[self.distance]
        return Model(np.array(self.centers), distance).nearest(rows)

    def assign_table(self, table: Table, replay: Replay, is_part: bool = False) -> Assigned:
        try:
            rows = replay.prepared(table)
        except NoRows:
            if not is_part:
                raise
            none = np.zeros(0, np.int32)
            return Assigned(table, np.zeros(len(table), bool), None, none, np.zeros(0), none)
        labels, distances = self.nearest(as_rows(rows.values, None, 1 if is_part else None))
        is_far = distances > np.array(self.reach)[labels]
        is_far[rows.wild.row] = True
        found = Assigned(**vars(rows), labels=labels, distances=distances, is_far=is_far)
        found.notes[:0] = table.notes
        if len(rows.wild):
            found.notes.append(f"{wild_note(rows)}.")
        if far := rows.row_numbers[is_far].tolist():
            found.notes.append(
                f"Far from every cluster: {counted(len(far), 'row')} ({listed(far, 20)}). They go "
                "to the nearest all the same; --mark-far adds a column that marks them."
            )
        return found

    def as_json(self) -> bytes:
        return f"{self.model_dump_json(indent=2, exclude_none=True)}\n".encode()

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as draft:
            draft.write_bytes(self.as_json())


def labels_of_part(cells: Cells, shift: int, model: SavedModel, replay: Replay) -> Labels:
    found = model.assign_table(replay.table(cells), replay, is_part=True)
    return found.for_all_rows(found.labels)


def part_notes(cells: Cells, notes: list[str]) -> list[str]:
    first, last = cells.row_numbers[[0, -1]]
    return [f"{cells.file}, rows {first} to {last}: {note}" for note in notes]


def few_notes(notes: list[str]) -> list[str]:
    """Of those that many parts gave."""
    more = len(notes) - MOST_NOTES
    return [*notes[:MOST_NOTES], *[f"Later parts gave {counted(more, 'more note')}."] * (more > 0)]


def reach_of(labels: Labels, distances: Vector, k: int = 0) -> list[float]:
    # A cluster of one row has no spread, so no reach is based on less than the usual distance.
    usual = np.sqrt(np.mean(distances**2))
    by_cluster = np.split(distances[labels.argsort()], np.bincount(labels, None, k).cumsum()[:-1])
    return [
        float(REACH * max(np.quantile(own, 0.99) if len(own) else 0, usual)) for own in by_cluster
    ]


def load_model(path: str | os.PathLike[str]) -> SavedModel:
    """Open a model.json, or the folder that holds one. Its `predict` labels new rows."""
    path = Path(path, "model.json") if Path(path).is_dir() else Path(path)
    remedy = "Name the model.json that `kmx cluster` wrote, then the file of new rows."
    try:
        with path.open("rb") as stream:
            record = json.loads(stream.read(min(path.stat().st_size, MOST_BYTES)))
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. {remedy}") from None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f"{path} is not a model. {remedy}")
    if (version := record.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version}; this kmx reads up to version "
            f"{FORMAT_VERSION}. Upgrade kmx, or cluster the data again."
        )
    try:
        return SavedModel.parse(record if version == FORMAT_VERSION else _migrated(record))
    except (InputError, LookupError, TypeError, AttributeError) as error:
        cause = error if isinstance(error, InputError) else "A part is missing or misshapen."
        raise InputError(f"{path} is damaged. {cause} Cluster the data again.") from None


def _migrated(old: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 had columns of numbers only, and format 1 had no units."""
    meanings, units, undetected = old["preparing"], old.get("units", {}), old["undetected_fills"]
    columns = {n: {"unit": units.get(n), "undetected": undetected.get(n)} for n in old["columns"]}
    steps = {key: old[key] for key in ("columns", "gap_fills", "scale", "offset", "spread")}
    return {key: old[key] for key in ("algorithm", "centers", "distance_scales", "reach")} | {
        "missing": meanings.pop("missing"),
        "reading": {
            "file": old["file"],
            "layout": old["reading"],
            "meanings": meanings | {"percent": "points"},
            "columns": columns,
        },
        "preparation": steps | {"prototypes": old["centers"]},
    }
