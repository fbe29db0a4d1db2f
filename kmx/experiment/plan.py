"""From a config to its cells. All that can be wrong with the input is found here."""

import json
import sys
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kmx.core.errors import BadRow, InputError, Place, Refused
from kmx.core.metric import INITIAL_SSE
from kmx.core.params import Params
from kmx.core.urls import public_values
from kmx.data.dataset import Dataset
from kmx.data.recipe import RECIPES
from kmx.experiment.config.datasets import is_private, load_datasets, own_generator
from kmx.experiment.config.entries import Named, count_cells, expand, named, resolve_each
from kmx.experiment.config.inspection import start_worker_for
from kmx.experiment.config.keys import ADAPTERS, fit_code, key_of, words_in
from kmx.experiment.config.methods import Method, resolve_method
from kmx.experiment.config.metrics import ConfiguredMetric, resolve_columns
from kmx.experiment.config.reading import LoadedConfig
from kmx.experiment.config.schema import Config
from kmx.experiment.execution.environment import environment, software_hash, versions
from kmx.experiment.execution.job import Job
from kmx.experiment.execution.trial import as_algorithm
from kmx.store.export import FIXED_COLUMNS
from kmx.store.records import Cell, DataInfo, Study, coordinates
from kmx.tasks import TASKS

MAX_TRIALS = 5_000_000
MAX_CELLS = 20_000
LEFT_OUT = "Left out, as it does not fit what --set gave: {}"
ANY_ALGORITHM = as_algorithm(lambda *_: None)


@dataclass(frozen=True)
class Plan:
    """A study, with the data of each `data_key` and the job of each cell's key."""

    study: Study
    datasets: dict[str, Dataset]
    jobs: dict[str, Job]
    folder: Path
    notes: list[str]


def make_plan(source: LoadedConfig, loaded: Sequence[Dataset] = ()) -> Plan:
    """`loaded` has a data set for each distinct data setting, to use in place of its files."""
    config, folder = source.config, source.folder
    with source.document.locating():
        _check_size(config, count_cells(config))  # Before anything loads.
        unnamed_data = [entry for entry in config.datasets if "name" not in entry]
        start_worker_for(config.algorithms + config.metrics + unnamed_data)
        settings = expand("algorithms", config.algorithms)
        resolved = resolve_each(settings, lambda each: resolve_method(each, config, folder))
        datasets = load_datasets(config, folder, loaded)
        columns = resolve_columns(config, resolved, [data.value for data in datasets], folder)
        notes: list[str] = []
        if all(data.value.y is None for data in datasets):
            config, columns, notes = _without_class_metrics(source, columns)
        plan = _multiply_out(config, folder, datasets, named(settings, resolved), columns)
    return replace(plan, notes=[*notes, *dict.fromkeys(plan.notes)])


def _multiply_out(
    config: Config,
    folder: Path,
    datasets: list[Named[Dataset]],
    methods: list[Named[Method]],
    columns: list[ConfiguredMetric],
) -> Plan:
    keyed = [(_data_key(data), data) for data in datasets]
    cells: dict[str, Cell] = {}
    jobs, notes, plan_id = {}, list[str](), uuid.uuid4().hex
    for data_key, data in keyed:
        problem, ks_used = TASKS[config.task].prepare(data.value), set[int]()
        generator = own_generator(data.setting, folder)
        _check_metrics(data, columns)
        for method in methods:
            _check_swept_names(data, method, columns)
            ks, place = _ks(config, data, method)
            for k in ks:
                notes += _check_input(config, problem, data, method, k, place)
                job = _job(config, data.value, method.value, k, columns, plan_id)
                cell = _cell(job, data_key, data, method)
                if cells.setdefault(repr(coordinates(cell)), cell) is not cell:
                    raise InputError(
                        f"{method.name} on {data.name} is listed twice. Remove the repeated entry "
                        "or swept value, or tell the entries apart with `as`.",
                        method.setting.place,
                    )
                jobs[cell.key] = replace(job, generator=generator)
            ks_used |= set(ks) - {None}
        if data.value.best_known_sse(None) and len(ks_used) > 1:
            raise InputError(
                f"{data.name} has several k. Give `best_known` for each, as in {{3: 78.85}}.",
                (*data.setting.place, "best_known"),
            )
        _check_size(config, len(cells))  # A suite or a pattern stands for many data sets.
    study = Study(
        title=config.title,
        task=config.task,
        config=_recordable(config.resolved()),
        seeds=config.all_seeds,
        metrics={column.name: column.higher_is_better for column in columns},
        cells=list(cells.values()),
        datasets={key: _describe(data) for key, data in keyed},
        environment=environment(),
        stored_as={column.name: column.key for column in columns if column.source},
    )
    return Plan(study, {key: data.value for key, data in keyed}, jobs, folder, notes)


def _check_size(config: Config, cells: int) -> None:
    trials = cells * len(config.all_seeds)
    if cells > MAX_CELLS or trials > MAX_TRIALS:
        raise InputError(
            f"The plan is too large. Trials: {trials:,} (at most {MAX_TRIALS:,}); settings: "
            f"{cells:,} (at most {MAX_CELLS:,}). Lower `repeats` or shorten the sweeps."
        )


def _without_class_metrics(
    source: LoadedConfig, columns: list[ConfiguredMetric]
) -> tuple[Config, list[ConfiguredMetric], list[str]]:
    """For data with no classes. Listing such a metric is a mistake, unless `--set` is to blame."""
    usable = [column for column in columns if not column.needs_classes]
    entries, notes = [], []
    for index, (entry, column) in enumerate(zip(source.config.metrics, columns, strict=False)):
        if not column.needs_classes:
            entries.append(entry)
            continue
        problem = f"The metric {column.name!r} needs true classes, and no data set has any."
        if not (source.is_overridden and usable):
            raise InputError(
                f"{problem} Name their column with `label`, or leave the metric out.",
                ("metrics", index),
            )
        notes.append(LEFT_OUT.format(problem))
    return source.config.model_copy(update={"metrics": entries}), usable, notes


def _ks(config: Config, data: Named[Dataset], method: Named[Method]) -> tuple[list[Any], Place]:
    """The values of k, and where they were given. The most specific place wins."""
    if not method.value.takes_k:
        return [None], ()
    given = [(each.setting.ks, (*each.setting.place, "k")) for each in (method, data)]
    for ks, place in [*given, (config.k, ("k",))]:
        if ks:
            return list(dict.fromkeys(ks)), place
    if (k := TASKS[config.task].default_k(data.value)) is None:
        raise InputError(
            f"{data.name} has no classes to take k from. Add a line such as `k: 3`.",
            data.setting.place,
        )
    return [k], data.setting.place


def _check_metrics(data: Named[Dataset], columns: list[ConfiguredMetric]) -> None:
    for index, column in enumerate(columns if data.value.is_in_parts else []):
        of_sums = column.needs_classes or column.source in ("gap", "reached")
        if column.source and not (of_sums and isinstance(column.source, str)):
            raise InputError(
                f"{data.name} is read in parts, and the metric {column.name!r} needs its rows in "
                "memory. Raise `memory`, or keep to `sse` and the metrics of classes.",
                ("metrics", index),
            )


def _check_swept_names(
    data: Named[Dataset], method: Named[Method], columns: list[ConfiguredMetric]
) -> None:
    taken = {*FIXED_COLUMNS, *data.setting.swept, *(column.name for column in columns)}
    for key in taken & method.setting.swept.keys():
        raise InputError(
            f"runs.csv has another column called {key!r}, so it cannot be swept here.",
            (*method.setting.place, key),
        )


def _check_input(
    config: Config,
    problem: Any,
    data: Named[Dataset],
    method: Named[Method],
    k: int | None,
    place: Place,
) -> list[str]:
    """Returns what the user should know of these trials."""
    algorithm, row_numbers = method.value.algorithm, data.value.row_numbers
    check = TASKS[config.task].check
    try:
        if not data.value.is_in_parts:
            check(problem, k, ANY_ALGORITHM, Params())  # First, so that a fault of k is put there.
        place = method.setting.place
        with suppress(Refused):  # That is a result, which its trials will record.
            if algorithm:
                notes = check(problem, k, algorithm, algorithm.params.parse(method.value.given))
                return [f"{data.name}: {note}" for note in notes]
        return []
    except InputError as error:
        text = str(error)
        if isinstance(error, BadRow) and row_numbers is not None:
            text = f"Row {row_numbers[error.index]} {error.problem}"
        raise InputError(f"on {data.name}: {text}", (*place, *error.place)) from None


def _job(
    config: Config,
    data: Dataset,
    method: Method,
    k: int | None,
    columns: list[ConfiguredMetric],
    plan_id: str,
) -> Job:
    threads = method.threads or config.threads
    code = [method.own_code, method.name] if method.algorithm else method.own_code
    # Clustering reads no names. The other tasks do, and put them in their outputs.
    names = [] if config.task == "cluster" else [data.columns, data.levels]
    is_built_in = data.recipe and "code" not in data.recipe
    recipe = [RECIPES[data.recipe["name"]].__module__] if data.recipe and is_built_in else []
    built_in = [method.algorithm.fit.__module__] if method.algorithm else []
    modules = [*built_in, *[ADAPTERS] * bool(method.own_code), *recipe]
    words = frozenset(words_in([config.task, method.name if built_in else [], method.params]))
    our_code = [versions(), *(fit_code(module, words) for module in modules)]
    return Job(
        cell=key_of(config.task, data.digest, names, code, method.params, k, threads, our_code),
        task=config.task,
        method=method.source,
        params=method.given,
        k=k,
        metrics={column.key: column.source for column in columns if column.source},
        software=software_hash(),
        own_code=method.own_code,
        plan_id=plan_id,
        threads=threads if isinstance(threads, int) else sys.maxsize,
        timeout=config.timeout,
        scores_start=config.task == "cluster" and any(c.name == INITIAL_SSE for c in columns),
        budget=method.budget,
        most_restarts=1 if method.is_deterministic else None,
    )


def _cell(job: Job, data_key: str, data: Named[Dataset], method: Named[Method]) -> Cell:
    return Cell(
        key=job.cell,
        dataset=data.name,
        algorithm=method.name,
        data_settings=_recordable(data.setting.swept),
        algorithm_settings=_recordable(method.setting.swept),
        k=job.k,
        data_key=data_key,
        method=job.method_name,
        params=_recordable(method.value.params),
        deterministic=method.value.is_deterministic and data.value.recipe is None,
        code=job.own_code,
    )


def _data_key(data: Named[Dataset]) -> str:
    """Covers the names that reports show, which a trial's key must not."""
    shown = data.value.to_record() | {"values": data.value.digest, "y": data.value.class_names}
    return key_of(data.name, data.setting.swept, shown)


def _describe(entry: Named[Dataset]) -> DataInfo:
    data, keys = entry.value, entry.setting.keys
    classes = None if data.y is None else data.class_count
    rows, columns = data.values.shape
    scale = data.scaling["method"] if data.divisor == 1 else f"divided by {data.divisor:g}"
    has_no_file = isinstance(keys.get("name"), Dataset)
    source = None if not is_private(entry.setting) else {} if has_no_file else _recordable(keys)
    return DataInfo(data.digest, rows, columns, classes, scale, data.caveat, source)


def _recordable(value: Any) -> Any:
    """In JSON's types, without secrets. A Python caller's data and functions become their names."""

    def spelled(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        if isinstance(item, Path):
            return str(item)
        return getattr(item, "__name__", None) or getattr(item, "name", None) or type(item).__name__

    return public_values(json.loads(json.dumps(value, default=spelled)))
