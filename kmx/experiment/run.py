"""A whole run: plan, execute what is not stored, export."""

import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from kmx.analysis.claims.syntax import parse_claim
from kmx.analysis.claims.verdicts import judge_claims
from kmx.analysis.views import TABLES, configured_tables, parse_view
from kmx.core.errors import InputError, within
from kmx.core.json_text import to_json
from kmx.core.output_folder import set_aside, write_folder
from kmx.experiment.config.reading import LoadedConfig, from_mapping
from kmx.experiment.execution.execute import execute, executor_for
from kmx.experiment.execution.job import Done, Work
from kmx.experiment.execution.worker import release
from kmx.experiment.pending import Pending, find_pending
from kmx.experiment.plan import LEFT_OUT, Plan, make_plan
from kmx.experiment.recheck import Stale, find_stale
from kmx.experiment.user_code.reads import as_stored
from kmx.report.exports import table_files
from kmx.report.figures import FIGURES
from kmx.store.database import Database
from kmx.store.export import exported
from kmx.store.folder import claimed
from kmx.store.records import Study, TrialRow
from kmx.store.results import Results

PARSERS: dict[str, Callable[[Any], Any]] = {
    "claims": parse_claim,
    "tables": lambda entry: parse_view(entry, TABLES),
    "figures": lambda entry: parse_view(entry, FIGURES),
}


class Listener:
    """Hears how a run is going. This one only passes its notes on, as warnings."""

    def note(self, text: str) -> None:
        warnings.warn(text, RuntimeWarning, stacklevel=2)

    def starting(self, pending: Pending) -> None: ...

    def advanced(self, trials: int) -> None: ...


@dataclass(frozen=True)
class Finished:
    results: Results
    verdicts: list[dict[str, Any]]


def checked_plan(source: LoadedConfig) -> Plan:
    """The plan, with its claims, tables and figures checked against it."""
    with source.document.locating():
        parsed = {section: list(_parse(section, source)) for section in PARSERS}
    plan = make_plan(source)
    config, notes = dict(plan.study.config), list(plan.notes)
    for section, entries in parsed.items():
        config[section] = []
        for index, entry in enumerate(entries):
            try:
                with source.document.locating(), within(section, index):
                    entry.check(plan.study)
                config[section].append(plan.study.config[section][index])
            except InputError as error:
                if not source.is_overridden:  # --set may have taken away what it speaks of.
                    raise
                notes.append(LEFT_OUT.format(error))
    return replace(plan, study=replace(plan.study, config=config), notes=notes)


def run_plan(
    plan: Plan,
    folder: Path | None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    listener: Listener | None = None,
) -> Finished:
    """Run what `folder` lacks, and write its tables. With no folder, all stays in memory."""
    listener = listener or Listener()
    plan = _seen_from(folder, plan) if folder else plan
    with claimed(folder) if folder else nullcontext(), ExitStack() as stack:
        stack.callback(release)
        database = Database(folder, write=True)
        executor_of = partial(executor_for, jobs=jobs, scheduler=scheduler, note=listener.note)
        retry = partial(_run_once, executor_of)
        stale = Stale(set(plan.jobs)) if fresh else find_stale(plan, database, retry)
        pending = find_pending(plan, database, stale)

        def record(parts: list[Done]) -> None:
            reads = [
                (part.cell, as_stored(path, plan.folder), content)
                for part in parts
                for path, content in part.reads.items()
            ]
            database.add([(part.cell, part.rows) for part in parts], reads)
            listener.advanced(sum(len(part.rows) for part in parts))

        with executor_of(pending.work) as executor:
            cpus = {(work.job.cell, cpu) for work in pending.fits for cpu in executor.cpus}
            earlier = {pair for pair in database.cpus() if pair[0] not in stale.cells}
            study = _naming_cpus(plan, cpus | earlier)
            for note in stale.notes:
                listener.note(note)
            if not database.shows(study) or pending.work:  # The first also finds any damage.
                for note in set_aside(folder) if folder else ():  # The run may not finish.
                    listener.note(note)
                database.save_study(study, plan.datasets, cpus, stale.cells, stale.metrics)
            listener.starting(pending)
            execute(pending.work, executor, record)
        return _conclude(Results(database, plan.datasets), folder, listener)


def _run_once(executor_of: Callable[..., Any], work: list[Work]) -> dict[str, TrialRow]:
    parts: list[Done] = []
    if work:
        with executor_of(work) as executor:
            execute(work, executor, parts.extend)
    return {part.cell: part.rows[0] for part in parts}


def _conclude(results: Results, folder: Path | None, listener: Listener) -> Finished:
    """Judge the claims unless their verdicts are stored, and write the folder's tables."""
    if (verdicts := results.database.verdicts()) is None:
        results.database.save_verdicts(verdicts := judge_claims(results))
    if folder:
        files = exported(results) | {"claims.json": to_json(verdicts).encode()}
        for note in write_folder(folder, files | table_files(configured_tables(results))):
            listener.note(note)
    return Finished(results, verdicts)


def _seen_from(folder: Path, plan: Plan) -> Plan:
    """With the config's folder as a relative path, so that a project can move or be shared."""
    origin = plan.folder.resolve()
    with suppress(ValueError):  # No relative path leads to another drive.
        origin = Path(os.path.relpath(origin, os.path.realpath(folder)))
    return replace(plan, study=replace(plan.study, config_folder=origin.as_posix()))


def run_in_memory(config: dict[str, Any]) -> Results:
    """Run a config in this process, with no folder."""
    plan = checked_plan(from_mapping(config, Path()))
    return run_plan(plan, None, jobs=None if config.get("threads") == "all" else 1).results


def _naming_cpus(plan: Plan, cpus: set[tuple[str, str]]) -> Study:
    """The manifest names the CPUs that ran the trials, which need not be this machine's."""
    names = ", ".join(sorted({cpu for cell, cpu in cpus if cell in plan.jobs}))
    return replace(plan.study, environment=plan.study.environment | {"cpu": names})


def _parse(section: str, source: LoadedConfig) -> Any:
    for index, entry in enumerate(getattr(source.config, section)):
        with within(section, index):
            yield PARSERS[section](entry)
