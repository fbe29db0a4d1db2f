"""From a data setting to a prepared data set."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from kmx.core.errors import InputError
from kmx.data.catalogue import CATALOGUE
from kmx.data.dataset import Dataset
from kmx.data.extract import Extract, extract, read_classes
from kmx.data.preparation.scaling import prepare
from kmx.data.readers import read_file
from kmx.data.recipes import RECIPES
from kmx.data.source import Source, download
from kmx.data.spec import DataSpec
from kmx.data.table import Table


def load(
    spec: DataSpec, *, nominal: bool = False, content: Table | Dataset | None = None
) -> Dataset:
    """Read the data, unless `content` already holds them, and prepare them.

    With `nominal`, text columns become codes and gaps stay NaN.
    """
    if spec.recipe and not (spec.name or spec.path or spec.url):
        recipe = RECIPES[spec.recipe["name"]].parse(spec.recipe["params"])
        data = recipe.draw(None, np.random.default_rng(0))
    else:
        data = take(content or read_content(spec), spec, nominal=nominal).data
    return replace(
        prepare(data, spec.scale, spec.file),
        name=spec.title,
        k=spec.k or data.k or len(data.class_names) or None,
        caveat=data.caveat or spec.caveat or "",
        recipe=spec.recipe,
        sparse=spec.sparse,
    )


def take(content: Table | Dataset, spec: DataSpec, **options: Any) -> Extract:
    """The data in a file's content, with their classes but not yet scaled.

    `options` go to `extract`.
    """
    if isinstance(content, Table):
        found = extract(content, spec, **options)
    else:
        count = content.values.shape[0]
        found = Extract(content, np.arange(count), np.ones(count, bool))
    if spec.labels is not None:
        found.data = replace(found.data, y=_labels(spec, len(found.rows))[found.kept])
    if spec.name is not None:
        entry, data = CATALOGUE[spec.name], found.data
        divisor = entry.divisor
        if data.values.dtype == np.float64 and divisor != 1:
            data, divisor = replace(data, values=data.values / divisor), 1.0
        found.data = replace(data, divisor=divisor, caveat=entry.caveat)
    return found


def read_content(spec: DataSpec) -> Table | Dataset:
    """What the file holds: a table, or a graph's rows."""
    if spec.name is not None:
        return _bundled(spec.name, spec.label)
    if spec.path is not None:
        return read_file(Source(spec.path, spec.file), spec)
    return read_file(download(spec.url or "", spec.sha256 or ""), spec)


@cache
def _bundled(name: str, label: str | None) -> Table | Dataset:
    """Cached, since a sweep loads one set many times. Its layout is known, so none is guessed."""
    path = CATALOGUE[name].path
    spec = DataSpec(name=name, label=label, encoding="utf-8", sep=",", decimal=".", header=1)
    content = read_file(Source(path, name), spec)
    shared = content.matrix if isinstance(content, Table) else content.values
    if shared is not None:
        shared.flags.writeable = False
    return replace(content, notes=[])


def _labels(spec: DataSpec, count: int) -> np.ndarray:
    """The classes of `count` rows, from the file that the key `labels` names."""
    assert spec.labels is not None
    source = Source(spec.labels, spec.labels.name)
    table = read_file(source, DataSpec(path=spec.labels))
    if not isinstance(table, Table):
        raise InputError(f"{source.name} is a graph, not a list of labels.", ("labels",))
    classes = read_classes(table)
    if table.first_row == 2 and len(classes) == count - 1 and len(table.header) == 1:
        classes = np.concatenate([table.header, classes])  # The first word was no header after all.
    if len(classes) < count or (len(classes) > count and spec.rows is None):
        raise InputError(
            f"{source.name} has {len(classes):,} labels, but {spec.file} has {count:,} rows. "
            "Give one label per row.",
            ("labels",),
        )
    return classes[:count]
