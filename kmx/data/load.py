"""From a data setting to a prepared data set."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.data import account
from kmx.data.dataset import Dataset
from kmx.data.features import odd_cell
from kmx.data.gaps import dropped_notes, settle
from kmx.data.preparation.scaling import prepare
from kmx.data.read import read_table
from kmx.data.recipe import RECIPES
from kmx.data.sheets.words import look_alike_notes
from kmx.data.spec import DataSpec
from kmx.data.table import Table

MOST_GUESSED_IDS = 100_000


def load(spec: DataSpec, *, nominal: bool = False, source: Any = None) -> Dataset:
    """Read the data, unless `source` already holds them, and prepare them.

    With `nominal`, text columns become codes and gaps stay NaN.
    """
    if spec.recipe and not (spec.name or spec.path or spec.url):
        recipe = RECIPES[spec.recipe["name"]].parse(spec.recipe["params"])
        data = recipe.draw(None, np.random.default_rng(0))
    else:
        data, _ = dataset_of(read_table(spec, source, nominal=nominal), spec, nominal=nominal)
    return replace(
        prepare(data, spec.scale, spec.file),
        name=spec.title,
        k=spec.k or data.k or len(data.class_names) or None,
        caveat=data.caveat or spec.caveat or "",
        recipe=spec.recipe,
        sparse=spec.sparse,
    )


def dataset_of(
    table: Table,
    spec: DataSpec,
    *,
    nominal: bool = False,
    needs_labels: bool = True,
    fills: dict[str, float] | None = None,
) -> tuple[Dataset, Array]:
    """The table's features in the user's units, and which of its rows they have."""
    account.check(table, table.features)
    categories = [name for name in table.features if table.kinds.get(name) == "category"]
    if categories and not nominal:
        raise odd_cell(table, categories[0], spec)
    values, kept, notes = settle(table, spec, {} if fills is None else fills, keep_gaps=nominal)
    y = table.y
    if y is not None and needs_labels and y.dtype.kind == "U" and (lacks := kept & (y == "")).any():
        if spec.missing != "drop":
            raise InputError(
                f"{table.place(lacks.argmax(), table.label or 'label')}: the label is missing "
                f"({lacks.sum():,} in all). Fill it in, if only with 'unknown', or leave such rows "
                "out with `missing: drop`."
            )
        values, kept = values[~lacks[kept]], kept & ~lacks
        notes = dropped_notes(table, kept)
    if y is not None and y.dtype.kind == "U" and "" in y and "" not in y[kept]:
        with suppress(ValueError, OverflowError):  # Without its gaps, it may be whole numbers.
            whole = np.where(kept, y, "0").astype(np.int64)
            y = whole if (whole.astype(str) == y)[kept].all() else y
    # Names take much memory, so a huge table gets them only if the user asks.
    has_ids = spec.id is not None or table.is_graph or len(table) <= MOST_GUESSED_IDS
    ids = table.ids if has_ids else None
    divisor = table.divisor
    if values.dtype == np.float64 and divisor != 1:
        values, divisor = values / divisor, 1.0
    is_numbered = table.source.lines is not None or table.source.matrix is None or not kept.all()
    data = Dataset(
        values,
        table.features,
        divisor=divisor,
        y=None if y is None else y[kept],
        ids=ids if ids is None or kept.all() else np.array(ids, object)[kept].tolist(),
        row_numbers=table.row_numbers[kept] if is_numbered else None,
        levels={name: table.categorical(name).categories.tolist() for name in categories},
        image_shape=table.image_shape,
        caveat=table.caveat,
        notes=[*table.notes, *account.columns_note(table), *notes],
    )
    data.notes.extend(look_alike_notes(data.class_names.astype(str).tolist()))
    return data, kept
