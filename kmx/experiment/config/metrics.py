"""The metrics that a config names, checked before any trial."""

from dataclasses import dataclass, replace
from pathlib import Path

from kmx.core.errors import InputError, unknown, within
from kmx.core.metric import Metric
from kmx.data.dataset import Dataset
from kmx.experiment.config.inspection import code_of_entry, inspect_metric
from kmx.experiment.config.keys import key_of, metric_code
from kmx.experiment.config.methods import Method
from kmx.experiment.config.schema import Config, Entry, OwnMetricOptions
from kmx.experiment.user_code.code import OwnCode, registered
from kmx.store.records import BUILT_IN_MARK, OWN_MARK
from kmx.tasks import TASKS


@dataclass(frozen=True)
class ConfiguredMetric:
    """One metric of a config.

    Attributes:
        source: What computes it from the labels. Without one, the fit reports it.
        key: Under what a trial stores it, if it has a `source`.
    """

    name: str
    higher_is_better: bool | None
    needs_classes: bool = False
    source: str | OwnCode | None = None
    key: str = ""


def resolve_columns(
    config: Config, methods: list[Method], datasets: list[Dataset], folder: Path
) -> list[ConfiguredMetric]:
    """A column for each of the config's metrics, or else for the task's usual ones."""
    task = TASKS[config.task]
    known = task.metrics_with(method.name for method in methods if method.algorithm)
    columns: dict[str, ConfiguredMetric] = {}
    for index, entry in enumerate(config.metrics or [{"name": n} for n in task.default_metrics]):
        with within("metrics", index):
            column = _resolve_column(entry, known, config.task, folder)
            if columns.setdefault(column.name, column) is not column:
                raise InputError(f"The metric {column.name!r} is listed twice. Keep one.")
    implied = {
        "reached": any(column.source == "gap" for column in columns.values()),
        "restarts": any(method.budget for method in methods),
    }
    for name in filter(implied.get, implied):
        columns.setdefault(name, _resolve_column({"name": name}, known, config.task, folder))
    # These follow from a key of the data that no fit depends on.
    known_sse = key_of([(data.digest, data.best_known) for data in datasets])[:4]
    for name in [name for name in columns if columns[name].source in ("gap", "reached")]:
        if not any(data.best_known for data in datasets):
            raise InputError(
                f"The metric {name!r} needs the least SSE known. Give a data set `best_known`.",
                ("metrics",),
            )
        columns[name] = replace(columns[name], key=columns[name].key + known_sse)
    return list(columns.values())


def _resolve_column(
    entry: Entry, known: dict[str, Metric], task: str, folder: Path
) -> ConfiguredMetric:
    name = entry.get("name")
    if isinstance(name, str) and name in known:
        for key in entry.keys() - {"name"}:
            raise unknown("key", key, [], (key,))
        metric = known[name]
        if metric.compute is None:
            return ConfiguredMetric(name, metric.higher_is_better, metric.needs_classes)
        key = name + BUILT_IN_MARK + metric_code(metric)[:6]  # Short, as each trial holds it.
        return ConfiguredMetric(name, metric.higher_is_better, metric.needs_classes, name, key)
    if "use" not in entry and "higher_is_better" in entry and name not in registered("metric"):
        # A score that the user's fit reports.
        return ConfiguredMetric(str(name), OwnMetricOptions.parse(entry).higher_is_better)
    code = code_of_entry("metric", entry, list(known), task, folder)
    options = OwnMetricOptions.parse(entry)
    shown = options.shown or options.name or code.name
    # It may stand in for a built-in score, but not for what the fit itself reports.
    if (shown in known and known[shown].compute is None) or OWN_MARK in shown:
        raise InputError(f"A metric of your own cannot be called {shown!r}. Name it with `as`.")
    fingerprint, needs_classes = inspect_metric(code)
    key = shown + OWN_MARK + fingerprint
    return ConfiguredMetric(shown, options.higher_is_better, needs_classes, code, key)
