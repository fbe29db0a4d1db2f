"""From a data setting to a prepared data set."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from kmx.core.errors import InputError
from kmx.core.memory import COPIES
from kmx.core.wording import counted
from kmx.data import account
from kmx.data.catalogue import CATALOGUE
from kmx.data.dataset import Dataset
from kmx.data.features import odd_cell
from kmx.data.gaps import settle
from kmx.data.parts import PartTable, Replay, in_parts
from kmx.data.preparation.fitted import Preparation
from kmx.data.preparation.scaling import prepare
from kmx.data.read import read_table
from kmx.data.recipe import RECIPES
from kmx.data.sheets.words import look_alike_notes
from kmx.data.spec import SOURCE_KEYS, DataSpec
from kmx.data.table import Table

MOST_GUESSED_IDS = 100_000


def load(spec: DataSpec, *, nominal: bool = False, source: Any = None) -> Dataset:
    """Read the data, unless `source` already holds them, and prepare them.

    With `nominal`, text columns become codes and gaps stay NaN.
    """
    if own := [key for key in ("weight", "text", "categories") if getattr(spec, key)]:
        raise InputError(f"Only `kmx cluster` and `kmx.segment` take `{own[0]}`.", (own[0],))
    # Only a few algorithms take parts. So unless it is told, it may use more than the usual share.
    copies = COPIES if spec.memory else COPIES / 2
    if spec.recipe and not any(getattr(spec, key) for key in SOURCE_KEYS):
        recipe = RECIPES[spec.recipe["name"]].parse(spec.recipe["params"])
        data = recipe.draw(None, np.random.default_rng(0))
    elif not nominal and (parts := in_parts(spec.path if source is None else source, spec, copies)):
        data = _dataset_in_parts(replace(parts, needs_labels=True))
    else:
        data = _dataset(read_table(spec, source, nominal=nominal), spec, nominal)
    data = _with_noise(data, spec) if spec.noise else data
    drawn = RECIPES[spec.recipe["name"]].caveat if spec.recipe else ""
    known = spec.best_known if isinstance(spec.best_known, dict) else {0: spec.best_known}
    return replace(
        data if data.is_in_parts else prepare(data, spec.scale, spec.file),
        name=spec.title,
        k=spec.k or data.k or data.class_count or None,
        caveat=data.caveat or spec.caveat or drawn,
        recipe=spec.recipe,
        sparse=spec.sparse,
        best_known=[[k, sse] for k, sse in known.items() if sse],
    )


def _with_noise(data: Dataset, spec: DataSpec) -> Dataset:
    data = replace(data, noise=spec.noise)
    if not data.class_count:
        raise InputError(
            f"{spec.file} has no classes beside `noise`. Name their column with `label`.",
            ("noise",),
        )
    count = 0 if data.has_class is None else int((~data.has_class).sum())
    note = f"The class {spec.noise!r} is noise: {counted(count, 'row')}."
    return replace(data, notes=[*data.notes, note])


def _dataset_in_parts(parts: PartTable) -> Dataset:
    spec, table = parts.spec, read_table(parts.spec, parts.sample())
    sample = prepare(_dataset(table, spec, nominal=False), spec.scale, spec.file)
    steps: dict[str, Any] = {"columns": sample.columns, "scale": sample.scaling["method"]}
    if spec.missing in ("mean", "median", "auto"):
        numbers = table.values(sample.columns) if table.matrix is None else table.matrix
        steps["gap_fills"] = dict(zip(sample.columns, np.nanmedian(numbers, 0), strict=True))
    exact = Preparation(**parts.exact(table, [], steps))
    replay = Replay.of(table, spec, exact, labelled=True).without("id")
    rows = parts.rows(replay)
    rows.workers = copy(rows.workers)  # Without the parts that it kept, as trials run elsewhere.
    y, rows.digest = parts.classes_and_digest(replay)
    note = (
        f"Read in {len(parts.parts):,} parts. These notes are on a sample of {len(table):,} rows."
    )
    kept: Any = {"scaling": exact.scaling, "ids": None, "row_numbers": None}
    return replace(sample, values=rows, y=y, notes=[note, *sample.notes], **kept)


def _dataset(table: Table, spec: DataSpec, nominal: bool) -> Dataset:
    """The table's features in the user's units."""
    account.check(table, table.features)
    categories = [name for name in table.features if table.kinds.get(name) == "category"]
    if categories and not nominal:
        raise odd_cell(table, categories[0], spec)
    values, kept, notes = settle(table, spec.missing, keep_gaps=nominal)
    y, divisor = None if table.y is None else table.y[kept], table.divisor
    if y is not None and y.dtype.kind == "U" and not kept.all():
        with suppress(ValueError, OverflowError):  # Without its gaps, it may be whole numbers.
            y = y.astype(int) if (y.astype(int).astype(str) == y).all() else y
    if values.dtype == np.float64 and divisor != 1:
        values, divisor = values / divisor, 1.0
    # Names take much memory, so a huge table gets them only if the user asks.
    ids = table.ids if spec.id or table.is_graph or len(table) <= MOST_GUESSED_IDS else None
    notes += look_alike_notes([] if y is None else np.unique(y).astype(str).tolist())
    return Dataset(
        values,
        table.features,
        divisor=divisor,
        y=y,
        ids=ids and list(compress(ids, kept)),
        row_numbers=table.row_numbers[kept],
        levels={name: table.categorical(name).categories.tolist() for name in categories},
        image_shape=table.image_shape,
        caveat=CATALOGUE[spec.name].caveat if spec.name else "",
        notes=[*table.notes, *account.columns_note(table), *notes],
    )
