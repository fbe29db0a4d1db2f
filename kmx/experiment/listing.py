"""All that a config can name, for `kmx list`."""

from collections.abc import Iterator, Mapping
from typing import Any

from kmx.analysis.views import TABLES
from kmx.core.params import Params
from kmx.data.catalogue import CATALOGUE
from kmx.data.suites import SUITES
from kmx.experiment.config.reading import bundled_studies, read_config
from kmx.experiment.user_code.code import registered
from kmx.report.figures import FIGURES
from kmx.tasks import TASKS

DIRECTIONS = {True: " Higher is better.", False: " Lower is better.", None: ""}

Entries = Iterator[tuple[str, str, type[Params] | None]]
"""Each has a name, a description and any parameters."""


def _algorithms() -> Entries:
    for task in TASKS:
        for name, algorithm in TASKS[task].algorithms.items():
            yield name, algorithm.description + _of_task(task), algorithm.params
    for name, target in registered("algorithm").items():
        yield name, f"From an installed package: {target}", None


def _metrics() -> Entries:
    for task in TASKS:
        for name, metric in TASKS[task].metrics_with(TASKS[task].algorithms).items():
            direction = DIRECTIONS[metric.higher_is_better]
            yield name, metric.description + direction + _of_task(task), None


def _datasets() -> Entries:
    yield from ((name, entry.description, None) for name, entry in CATALOGUE.items())
    for name, credit in SUITES["credits"].items():
        yield name, f"A suite to download, as {{suite: {name}}}; {credit}", None
    for name, entry in SUITES["sets"].items():
        yield name, f"{entry['description']}; {entry['credit']}", None


def _studies() -> Entries:
    return (
        (name, read_config(path).config.title, None) for name, path in bundled_studies().items()
    )


def _views(views: Mapping[str, Any]) -> Entries:
    for name, view in views.items():
        yield name, (view.__doc__ or "").strip().partition("\n")[0], view


LISTS = {
    "algorithms": _algorithms,
    "datasets": _datasets,
    "metrics": _metrics,
    "studies": _studies,
    "tables": lambda: _views(TABLES),
    "figures": lambda: _views(FIGURES),
}


def _of_task(task: str) -> str:
    return "" if task == "cluster" else f" (task: {task})"
