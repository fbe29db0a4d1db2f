"""From a config to its cells. All that can be wrong with the input is found here."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kmx.analysis.claims.syntax import parse_claim
from kmx.analysis.views import TABLES, parse_view
from kmx.core.algorithm import Algorithm
from kmx.core.errors import BadRow, InputError, Place, Refused, within
from kmx.core.metric import INITIAL_SSE
from kmx.core.params import Params
from kmx.core.urls import public_values
from kmx.data.dataset import Dataset
from kmx.experiment.config.datasets import is_private, load_datasets, own_generator
from kmx.experiment.config.entries import Setting, expand, resolve
from kmx.experiment.config.keys import cell_key, key_of
from kmx.experiment.config.methods import resolve_method
from kmx.experiment.config.metrics import ConfiguredMetric, resolve_columns
from kmx.experiment.config.reading import LoadedConfig
from kmx.experiment.config.schema import Config
from kmx.experiment.execution.environment import environment
from kmx.experiment.execution.job import Job, Method
from kmx.report.figures import FIGURES
from kmx.store.export import FIXED_COLUMNS
from kmx.store.records import Cell, DataInfo, Study, coordinates
from kmx.tasks import TASKS

ANY_ALGORITHM = Algorithm(lambda *_: None, Params, takes_sparse=True)
PARSERS: dict[str, Any] = {
    "claims": parse_claim,
    "tables": lambda entry: parse_view(entry, TABLES),
    "figures": lambda entry: parse_view(entry, FIGURES),
}


@dataclass(frozen=True)
class Plan:
    """A study, with the data of each `data_key` and the job of each cell's key."""

    study: Study
    datasets: dict[str, Dataset]
    jobs: dict[str, Job]
    folder: Path
    notes: list[str]


def checked_plan(source: LoadedConfig) -> Plan:
    """The plan, with its claims, tables and figures checked against it."""
    with source.document.locating():
        parsed = list(_claims_and_views(source.config))  # Before anything loads.
    plan = make_plan(source)
    kept: dict[str, list[Any]] = {section: [] for section in PARSERS}
    for section, index, entry in parsed:
        with source.leaving_out(plan.notes), source.document.locating(), within(section, index):
            entry.check(plan.study)
            kept[section].append(plan.study.config[section][index])
    plan.study.config.update(kept)
    return plan


def _claims_and_views(config: Config) -> Iterator[tuple[str, int, Any]]:
    for section, parse in PARSERS.items():
        for index, entry in enumerate(getattr(config, section)):
            with within(section, index):
                yield section, index, parse(entry)


def make_plan(source: LoadedConfig, loaded: Sequence[Dataset] = ()) -> Plan:
    """`loaded` has a data set for each distinct data setting, to use in place of its files."""
    config, notes = source.config, list[str]()
    cells: dict[str, Cell] = {}
    jobs, datasets, infos = dict[str, Job](), dict[str, Dataset](), dict[str, DataInfo]()
    with source.document.locating():
        methods = expand(config, "algorithms")
        resolve(methods, partial(resolve_method, source))
        data_settings = load_datasets(source, loaded, len(methods))
        columns = resolve_columns(source, methods, data_settings, notes)
        for data in data_settings:
            # This key covers the names that reports show, which a trial's key must not.
            shown = {"values": data.value.digest, "y": data.value.class_names}
            key = key_of(data.name, data.swept, data.value.to_record() | shown)
            datasets[key], infos[key] = data.value, _describe(data)
            for method, job in _jobs_on(data, methods, columns, source, notes):
                cell = _cell(job, key, data, method)
                if cells.setdefault(repr(coordinates(cell)), cell) is not cell:
                    raise InputError(
                        f"{method.name} on {data.name} is listed twice. Remove the repeated entry "
                        "or swept value, or tell the entries apart with `as`.",
                        method.place,
                    )
                config.check_size(len(cells))
                jobs[cell.key] = replace(job, items=job.items[: 1 if cell.deterministic else None])
    if any(job.has_own_code for job in jobs.values()):
        jobs = {key: replace(job, plan_id=source.plan_id) for key, job in jobs.items()}
    listed = [column.entry for column in columns if column.entry]
    study = Study(
        title=config.title,
        task=config.task,
        config=_recordable(config.resolved() | {"metrics": listed}),
        seeds=config.all_seeds,
        metrics={column.name: column.higher_is_better for column in columns},
        cells=list(cells.values()),
        datasets=infos,
        environment=environment(),
        stored_as={column.name: column.key for column in columns if column.source},
    )
    return Plan(study, datasets, jobs, source.folder, list(dict.fromkeys(notes)))


def _jobs_on(
    data: Setting[Dataset],
    methods: list[Setting[Method]],
    columns: list[ConfiguredMetric],
    source: LoadedConfig,
    notes: list[str],
) -> Iterator[tuple[Setting[Method], Job]]:
    """One for each method and k. What the user should know of them is added to `notes`."""
    config, task, ks_used = source.config, TASKS[source.config.task], set[int | None]()
    problem, generator = task.prepare(data.value), own_generator(data, source.folder)
    taken = {*FIXED_COLUMNS, *data.swept, *(column.name for column in columns)}

    def check(k: int | None, algorithm: Algorithm, params: Params, place: Place) -> list[str]:
        try:
            return [f"{data.name}: {note}" for note in task.check(problem, k, algorithm, params)]
        except InputError as error:
            text, numbers = str(error), data.value.row_numbers
            if isinstance(error, BadRow) and numbers is not None:
                text = f"Row {numbers[error.index]} {error.problem}"
            kind = Refused if isinstance(error, Refused) else InputError
            raise kind(f"on {data.name}: {text}", (*place, *error.place)) from None

    for setting in methods:
        for key in taken & setting.swept.keys():
            raise InputError(
                f"runs.csv has another column called {key!r}, so it cannot be swept here.",
                (*setting.place, key),
            )
        method, (ks, place_of_k) = setting.value, _ks(config, data, setting)
        for k in ks:
            if not data.value.is_in_parts:  # First, so that a fault of k is put where k is.
                check(k, ANY_ALGORITHM, Params(), place_of_k)
            if method.is_built_in:
                algorithm = task.algorithms[method.name]
                with suppress(Refused):  # That is a result, which its trials will record.
                    notes += check(
                        k, algorithm, algorithm.params.parse(method.given), setting.place
                    )
            job = Job(
                cell=cell_key(config.task, data.value, method, k),
                task=config.task,
                data=data.value,
                method=method,
                k=k,
                items=config.all_seeds,
                metrics={column.key: column.source for column in columns if column.source},
                timeout=config.timeout,
                threads=method.threads if isinstance(method.threads, int) else sys.maxsize,
                generator=generator,
                scores_start=any(column.name == INITIAL_SSE for column in columns),
            )
            yield setting, job
        ks_used |= set(ks) - {None}
    if data.value.best_known_sse(None) and len(ks_used) > 1:
        raise InputError(
            f"{data.name} has several k. Give `best_known` for each, as in {{3: 78.85}}.",
            (*data.place, "best_known"),
        )


def _ks(config: Config, data: Setting[Dataset], method: Setting[Method]) -> tuple[list[Any], Place]:
    """The values of k, and where they were given. The most specific place wins."""
    if not method.value.takes_k:
        return [None], ()
    for ks, place in [(method.ks, method.place), (data.ks, data.place), (config.k, ())]:
        if ks:
            return list(dict.fromkeys(ks)), (*place, "k")
    if (k := TASKS[config.task].default_k(data.value)) is None:
        raise InputError(
            f"{data.name} has no classes to take k from. Add a line such as `k: 3`.", data.place
        )
    return [k], data.place


def _cell(job: Job, data_key: str, data: Setting[Dataset], method: Setting[Method]) -> Cell:
    return Cell(
        key=job.cell,
        dataset=data.name,
        algorithm=method.name,
        data_settings=_recordable(data.swept),
        algorithm_settings=_recordable(method.swept),
        k=job.k,
        data_key=data_key,
        method=job.method.source,
        params=_recordable(job.method.params),
        deterministic=job.method.is_deterministic and job.data.recipe is None,
        code=job.method.code.fingerprint if job.method.code else "",
    )


def _describe(setting: Setting[Dataset]) -> DataInfo:
    data, keys = setting.value, setting.keys
    classes = None if data.y is None else data.class_count
    rows, columns = data.values.shape
    scale = data.scaling["method"] if data.divisor == 1 else f"divided by {data.divisor:g}"
    has_no_file = isinstance(keys.get("name"), Dataset)
    source = None if not is_private(keys) else {} if has_no_file else _recordable(keys)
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
