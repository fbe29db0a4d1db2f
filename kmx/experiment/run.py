"""A whole run: execute what is not stored, then judge and export."""

import os
import warnings
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from kmx.analysis.claims.verdicts import judge_claims
from kmx.analysis.views import configured_tables
from kmx.core import progress
from kmx.core.json_text import to_json
from kmx.core.output_folder import set_aside, write_folder
from kmx.experiment.config.reading import from_mapping
from kmx.experiment.execution.executor import BATCH_SECONDS, Executor
from kmx.experiment.execution.job import Done, count_trials
from kmx.experiment.pending import Pending, find_pending
from kmx.experiment.plan import Plan, checked_plan
from kmx.experiment.recheck import Stale, find_stale
from kmx.experiment.user_code.reads import as_stored
from kmx.report.exports import table_files
from kmx.store.database import Database
from kmx.store.export import exported
from kmx.store.folder import claimed
from kmx.store.records import Study
from kmx.store.results import Results


def warn(text: str) -> None:
    warnings.warn(text, RuntimeWarning, stacklevel=3)


def run_plan(
    plan: Plan,
    folder: Path | None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    note: Callable[[str], object] = warn,
    starting: Callable[[Pending], object] = lambda pending: None,
) -> Results:
    """Run what `folder` lacks, and write its tables. With no folder, all stays in memory."""
    with claimed(folder) if folder else nullcontext():
        database = Database(folder, write=True)
        with Executor(jobs, scheduler, note) as executor:
            stale = Stale(set(plan.jobs)) if fresh else find_stale(plan, database, executor)
            pending = find_pending(plan, database, stale)
            cpus = {(job.cell, cpu) for job in pending.fits for cpu in executor.cpus}
            earlier = {pair for pair in database.cpus() if pair[0] not in stale.cells}
            study, work = _as_run(plan, folder, cpus | earlier), pending.fits + pending.scorings
            for text in stale.notes:
                note(text)
            if not database.shows(study) or work:  # The first also finds any damage.
                for text in set_aside(folder) if folder else ():  # The run may not finish.
                    note(text)
                database.save_study(study, plan.datasets, cpus, stale.cells, stale.metrics)
            starting(pending)
            _store(executor.run(work), count_trials(work), database, plan.folder)
        results = Results(database, plan.datasets)
        if (verdicts := database.verdicts()) is None:
            database.save_verdicts(verdicts := judge_claims(results))
        if folder:
            files = exported(results) | {"claims.json": to_json(verdicts).encode()}
            for text in write_folder(folder, files | table_files(configured_tables(results))):
                note(text)
    return results


def run_in_memory(config: dict[str, Any]) -> Results:
    """Run a config in this process, with no folder."""
    plan = checked_plan(from_mapping(config, Path()))
    return run_plan(plan, None, jobs=None if config.get("threads") == "all" else 1)


def _store(batches: Iterable[Done], total: int, database: Database, home: Path) -> None:
    """A transaction waits for the disk, so very short batches share one."""
    held, seconds, count = list[Done](), 0.0, 0
    for done in batches:
        held.append(done)
        seconds, count = seconds + done.seconds, count + len(done.rows)
        if seconds > BATCH_SECONDS / 2 or count == total:
            trials = [(each.cell, row) for each in held for row in each.rows]
            reads = [(d.cell, as_stored(p, home), d.reads[p]) for d in held for p in d.reads]
            database.add(trials, reads)
            held, seconds = [], 0.0
            progress.report("Trials", count, total)


def _as_run(plan: Plan, folder: Path | None, cpus: set[tuple[str, str]]) -> Study:
    """With the CPUs that ran its trials, and its config's folder as seen from the results."""
    names = ", ".join(sorted({cpu for cell, cpu in cpus if cell in plan.jobs}))
    home = plan.folder.resolve() if folder else Path()
    if folder:  # So that a project can move or be shared.
        with suppress(ValueError):  # No relative path leads to another drive.
            home = Path(os.path.relpath(home, os.path.realpath(folder)))
    environment = plan.study.environment | {"cpu": names}
    return replace(plan.study, environment=environment, config_folder=home.as_posix())
