"""Running stored trials again, to see whether they come out the same."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

from kmx.analysis.names import algorithm_name, data_name
from kmx.core.errors import InputError
from kmx.data.dataset import Dataset
from kmx.experiment.config.document import Document
from kmx.experiment.config.reading import from_mapping
from kmx.experiment.differences import LABELS, differences
from kmx.experiment.execution.executor import Executor
from kmx.experiment.execution.job import count_trials
from kmx.experiment.plan import Plan, make_plan
from kmx.experiment.user_code.reads import content_hash
from kmx.store.records import OK, Cell, Study, TrialRow, coordinates
from kmx.store.results import Results


@dataclass(frozen=True)
class Verification:
    """`differences` has a sentence for each cell in which some trials differ."""

    checked: int
    stored: int
    differing: int
    differences: list[str]
    note: str


def verify(folder: Path, per_cell: int | None, jobs: int | None = None) -> Verification:
    """Rerun `per_cell` finished trials of every cell, or all of them. Nothing is written."""
    results = Results.open(folder)
    then = results.study
    if not results.count(OK):
        raise InputError(f"{folder} holds no finished trial to verify.")
    plan, note = _plan_again(results, folder)
    planned = {repr(coordinates(cell)): cell for cell in plan.study.cells}
    twins, work = dict[str, tuple[Cell, Cell]](), {}
    for cell in then.cells:
        if (twin := planned.get(repr(coordinates(cell)))) is None:
            raise InputError(
                f"{cell.dataset} now has another number of classes, and so another k. Run the "
                "config again."
            )
        trials = results.trials(cell)
        if seeds := trials.seeds[trials.ok].tolist():
            sample = random.Random(0).sample(seeds, min(per_cell or len(seeds), len(seeds)))
            rows = filter(None, (results.database.trial(cell.key, seed) for seed in sample))
            twins[twin.key] = cell, twin
            work[twin.key] = replace(plan.jobs[twin.key], items=sample).replaying(rows)
    found: dict[str, list[tuple[int, str]]] = {}
    with Executor(jobs) as executor:
        for done in executor.run(list(work.values())):
            for row in done.rows:
                stored = results.database.trial(twins[done.cell][0].key, row.seed)
                if stored and (difference := _difference(stored, row, then, plan.study)):
                    found.setdefault(done.cell, []).append((row.seed, difference))
    sentences = []
    for key, differing in found.items():
        (cell, twin), (seed, what) = twins[key], min(differing)
        sentences.append(
            f"{algorithm_name(cell)} on {data_name(cell, then)}: {len(differing)} of "
            f"{len(work[key].items)} differ. Seed {seed}: {what}. Likely cause: "
            f"{_likely_cause(cell, twin, results, plan)}."
        )
    counts = count_trials(work.values()), results.count(OK), sum(map(len, found.values()))
    return Verification(*counts, sorted(sentences), note)


def _plan_again(results: Results, folder: Path) -> tuple[Plan, str]:
    """From the config's files or, for a folder that has moved, those here or the stored data."""
    study, document = results.study, Document(f"The config of {folder}")
    home = (folder / study.config_folder).resolve()
    try:
        return make_plan(from_mapping(study.config, home, document=document)), ""
    except InputError as error:
        reason = latest = str(error)
    attempts: list[tuple[Path, list[Dataset], str]]
    attempts = [(Path.cwd(), [], "the files in the current folder")]
    stored = list(filter(None, map(results.prepared, study.datasets)))
    if len(stored) == len(study.datasets):
        attempts += [
            (home, stored, "the stored copy of the data"),
            (Path.cwd(), stored, "the stored copy of the data and the code in the current folder"),
        ]
    for place, data, means in attempts:
        try:
            plan = make_plan(from_mapping(study.config, place, document=document), data)
            return plan, f"{reason} Going on with {means}."
        except InputError as error:
            latest = str(error)
    if latest != reason:
        reason += f"\nFrom the current folder:{latest.removeprefix(f'{document.name}:')}"
    if study.own_metrics or any(cell.code for cell in study.cells):
        reason += "\nTo verify your own code, have it in a file that the config names."
    raise InputError(reason)


def _difference(stored: TrialRow, again: TrialRow, then: Study, now: Study) -> str | None:
    """In the labels, the SSE or a metric of the config."""
    keys = {
        now.stored_as[name]: key for name, key in then.stored_as.items() if name in now.stored_as
    }
    found = differences(stored, again, keys)
    return next((found[key] for key in (LABELS, "sse", *keys, *then.metrics) if key in found), None)


def _likely_cause(cell: Cell, twin: Cell, results: Results, plan: Plan) -> str:
    then, now = results.study, plan.study
    if then.datasets[cell.data_key].digest != now.datasets[twin.data_key].digest:
        return "the data have changed"
    if cell.code != twin.code:
        return f"the code of {cell.method} has changed"
    for key, path, hash_then in results.database.reads():
        if key == cell.key and content_hash(plan.folder / path) != hash_then:
            return f"{path}, which your code read, has changed or is gone"
    if then.own_metrics != now.own_metrics:
        return "the code of a metric has changed"
    was, is_now = then.environment, now.environment
    changes = [
        f"{name} {version} is now {is_now['versions'].get(name)}"
        for name, version in was["versions"].items()
        if version != is_now["versions"].get(name)
    ]
    if was["code"] != is_now["code"]:
        changes.append("kmx's code has changed")
    if was["cpu"] != is_now["cpu"]:
        changes.append(f"they ran on another CPU ({was['cpu']})")
    otherwise = "the code depends on more than its seed, such as a file, or the store was edited"
    return "; ".join(changes) or otherwise
