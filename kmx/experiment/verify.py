"""Running stored trials again, to see whether they come out the same."""

import math
import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kmx.analysis.names import algorithm_name, data_name
from kmx.analysis.significance import TIE
from kmx.core.errors import InputError
from kmx.core.metric import is_timing
from kmx.data.dataset import Dataset
from kmx.experiment.config.document import Document
from kmx.experiment.config.reading import from_mapping
from kmx.experiment.execution.execute import execute, workers_for
from kmx.experiment.execution.worker import Done
from kmx.experiment.pending import find_pending
from kmx.experiment.plan import Plan, make_plan
from kmx.experiment.user_code.reads import content_hash
from kmx.store.codec import unpack_labels, unpack_scores
from kmx.store.records import OK, OWN_MARK, Cell, Study, TrialRow, coordinates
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
    templates = {work.job.cell: work for work in find_pending(plan, None).fits}
    stored_of: dict[str, Cell] = {}
    work = {}
    for cell in then.cells:
        if (twin := planned.get(repr(coordinates(cell)))) is None:
            raise InputError(
                f"{cell.dataset} now has another number of classes, and so another k. Run the "
                "config again."
            )
        trials = results.trials(cell)
        seeds = trials.seeds[trials.ok].tolist()
        if seeds:
            sample = random.Random(0).sample(seeds, min(per_cell or len(seeds), len(seeds)))
            stored_of[twin.key], work[twin.key] = cell, replace(templates[twin.key], items=sample)
    found: dict[str, list[tuple[int, str]]] = {}

    def compare(parts: list[Done]) -> None:
        for key, rows, *_ in parts:
            for row in rows:
                stored = results.database.trial(stored_of[key].key, row.seed)
                if stored and (difference := _difference(stored, row, then, plan.study)):
                    found.setdefault(key, []).append((row.seed, difference))

    with workers_for(list(work.values()), jobs) as pool:
        execute(list(work.values()), pool, compare)
    differences = []
    for key, trials_found in found.items():
        cell, (seed, what) = stored_of[key], min(trials_found)
        cause = _likely_cause(cell, planned[repr(coordinates(cell))], results, plan)
        differences.append(
            f"{algorithm_name(cell)} on {data_name(cell, then)}: {len(trials_found)} of "
            f"{len(work[key].items)} differ. Seed {seed}: {what}. Likely cause: {cause}."
        )
    checked = sum(len(each.items) for each in work.values())
    return Verification(
        checked, results.count(OK), sum(map(len, found.values())), sorted(differences), note
    )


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
    has_own_metric = any(OWN_MARK in key for key in study.stored_as.values())
    if has_own_metric or any(cell.code for cell in study.cells):
        reason += "\nTo verify your own code, have it in a file that the config names in `use`."
    raise InputError(reason)


def _difference(stored: TrialRow, again: TrialRow, then: Study, now: Study) -> str | None:
    if again.status != OK:
        return f"it now ends as {again.status}: {(again.message or '').rstrip('.')}"
    old, new = unpack_scores(stored.scores), unpack_scores(again.scores)
    for name in [name for name in ("sse", *then.metrics) if not is_timing(name)]:
        a, b = old.get(then.stored_as.get(name, name)), new.get(now.stored_as.get(name, name))
        if a != b and (None in (a, b) or not math.isclose(a, b, rel_tol=TIE)):
            return f"{name} was {a}, and is now {b}"
    if not np.array_equal(unpack_labels(stored.labels or b""), unpack_labels(again.labels or b"")):
        return "the labels differ"
    return None


def _likely_cause(cell: Cell, twin: Cell, results: Results, plan: Plan) -> str:
    then, now = results.study, plan.study
    if then.datasets[cell.data_key].digest != now.datasets[twin.data_key].digest:
        return "the data have changed"
    if cell.code != twin.code:
        return f"the code of {cell.method} has changed"
    for key, path, hash_then in results.database.reads():
        if key == cell.key and content_hash(plan.folder / path) != hash_then:
            return f"{path}, which your code read, has changed or is gone"
    if then.stored_as != now.stored_as:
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
    otherwise = "the algorithm depends on more than its seed, or the store was edited"
    return "; ".join(changes) or otherwise
