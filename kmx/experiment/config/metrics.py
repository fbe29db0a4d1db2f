"""The metrics that a config names, checked before any trial."""

from dataclasses import dataclass
from typing import Any

from kmx.core.errors import InputError, unknown, within
from kmx.core.metric import Metric
from kmx.data.dataset import Dataset
from kmx.experiment.config.entries import Setting
from kmx.experiment.config.inspection import inspect_code, target_of
from kmx.experiment.config.keys import key_of, metrics_code
from kmx.experiment.config.reading import LoadedConfig
from kmx.experiment.config.schema import OwnMetricOptions
from kmx.experiment.execution.job import Method
from kmx.experiment.user_code.adapters import OwnMetric
from kmx.experiment.user_code.code import OwnCode, registered
from kmx.store.records import BUILT_IN_MARK, OWN_MARK
from kmx.tasks import TASKS

OF_BEST_KNOWN = ("gap", "reached")


@dataclass
class ConfiguredMetric:
    """One metric of a config.

    Attributes:
        source: What computes it from the labels. Without one, the fit reports it.
        key: Under what a trial stores it, if it has a `source`.
        entry: As the config lists it, if it does.
    """

    name: str
    higher_is_better: bool | None
    needs_classes: bool = False
    source: str | OwnCode | None = None
    key: str = ""
    entry: dict[str, Any] | None = None


def resolve_columns(
    source: LoadedConfig,
    methods: list[Setting[Method]],
    datasets: list[Setting[Dataset]],
    notes: list[str],
) -> list[ConfiguredMetric]:
    """A column for each of the config's metrics, or else for the task's usual ones."""
    listed, task = source.config.metrics, TASKS[source.config.task]
    known = task.metrics_with(each.value.name for each in methods if each.value.is_built_in)
    columns: dict[str, ConfiguredMetric] = {}
    for index, entry in enumerate(listed or [{"name": name} for name in task.default_metrics]):
        with within("metrics", index):
            column = _column(entry, known, source)
            if columns.setdefault(column.name, column) is not column:
                raise InputError(f"The metric {column.name!r} is listed twice. Keep one.")
            column.entry = entry if listed else None
    implied = {
        "reached": any(column.source == "gap" for column in columns.values()),
        "restarts": any(each.value.budget for each in methods),
    }
    for name in filter(implied.get, implied):
        columns.setdefault(name, _column({"name": name}, known, source))
    has_classes = any(data.value.y is not None for data in datasets)
    usable = [column for column in columns.values() if has_classes or not column.needs_classes]
    for index, column in enumerate(columns.values()):
        if column.entry and column not in usable:
            with source.leaving_out(notes, may=bool(usable)):
                raise InputError(
                    f"The metric {column.name!r} needs true classes, and no data set has any. "
                    "Name their column with `label`, or leave the metric out.",
                    ("metrics", index),
                )
        with within("metrics", index):
            _adapt_to_data(column, datasets)
    return usable


def _adapt_to_data(column: ConfiguredMetric, datasets: list[Setting[Dataset]]) -> None:
    if column.source in OF_BEST_KNOWN:
        if not any(data.value.best_known for data in datasets):
            raise InputError(
                f"The metric {column.name!r} needs the least SSE known. Give a data set "
                "`best_known`."
            )
        # No fit depends on that, so it is in no trial's key.
        column.key += key_of([(data.value.digest, data.value.best_known) for data in datasets])[:4]
    elif isinstance(column.source, OwnCode) or (column.source and not column.needs_classes):
        for name in (data.name for data in datasets if data.value.is_in_parts):
            raise InputError(
                f"{name} is read in parts, and the metric {column.name!r} needs its rows in "
                "memory. Raise `memory`, or keep to `sse` and the metrics of classes."
            )


def _column(
    entry: dict[str, Any], known: dict[str, Metric], source: LoadedConfig
) -> ConfiguredMetric:
    name, task = entry.get("name"), source.config.task
    if isinstance(name, str) and name in known:
        for key in entry.keys() - {"name"}:
            raise unknown("key", key, [], (key,))
        metric, key = known[name], name + BUILT_IN_MARK + metrics_code(task)
        computed = name if metric.compute else None
        return ConfiguredMetric(name, metric.higher_is_better, metric.needs_classes, computed, key)
    if "use" not in entry and "higher_is_better" in entry and name not in registered("metric"):
        # A score that the user's fit reports.
        return ConfiguredMetric(str(name), OwnMetricOptions.parse(entry).higher_is_better)
    target = target_of("metric", name, entry.get("use"), known, task)
    options = OwnMetricOptions.parse(entry)
    code, needs_classes = inspect_code(
        source, "use", target, lambda own: OwnMetric(own).needs_classes, options.recheck
    )
    shown = options.shown or options.name or code.name
    # It may stand in for a built-in score, but not for what the fit itself reports.
    if (shown in known and known[shown].compute is None) or OWN_MARK in shown:
        raise InputError(f"A metric of your own cannot be called {shown!r}. Name it with `as`.")
    key = shown + OWN_MARK + code.fingerprint
    return ConfiguredMetric(shown, options.higher_is_better, needs_classes, code, key)
