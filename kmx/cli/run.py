"""`kmx run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kmx.cli.compile import LLOYD, SEEDING, compiling_ahead
from kmx.cli.interrupt import last_words
from kmx.core.errors import InputError

if TYPE_CHECKING:
    from kmx.experiment.plan import Plan
    from kmx.store.results import Results

SOME_FAILED = 1
MOST_PROBLEMS_SHOWN = 10

Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Cores to use. [default: all]"),
]


@compiling_ahead(LLOYD, SEEDING)
def command(
    configs: Annotated[
        list[str],
        typer.Argument(metavar="CONFIG...", help="YAML files, or names of bundled studies."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Result folder; with several configs, its parent. [default: results/NAME]",
        ),
    ] = None,
    jobs: Jobs = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a key, as in repeats=5 or datasets.scale=zscore.",
        ),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show the trials and their likely time, and store nothing."),
    ] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run stored trials again too.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Run the trials that are not stored yet; print the main table and the verdicts."""
    from kmx.experiment.config.reading import read_config
    from kmx.experiment.plan import checked_plan

    sources = [read_config(config, overrides or []) for config in configs]
    folders = [source.default_out for source in sources]
    if out is not None:
        folders = [out] if len(sources) == 1 else [out / folder.name for folder in folders]
    if len(set(folders)) < len(folders):
        raise InputError("Two configs have one name, and so one result folder. Run them apart.")
    plans = list(map(checked_plan, sources))
    has_failures = False
    for plan, folder in zip(plans, folders, strict=True):
        _say_what_was_read(plan)
        if dry_run:
            _preview(plan, None if fresh else folder, jobs)
        else:
            has_failures |= _show(_run(plan, folder, jobs, scheduler, fresh), folder)
    raise typer.Exit(SOME_FAILED if has_failures else 0)


def _say_what_was_read(plan: "Plan") -> None:
    from kmx.cli.console import say
    from kmx.data.suites import credits_for
    from kmx.report.methods import bundled_names

    is_bundled = bundled_names(plan.study)
    sources = {key: info.source or {} for key, info in plan.study.datasets.items()}
    guessed = [data for key, data in plan.datasets.items() if "suite" not in sources[key]]
    datasets = [data for data in guessed if data.name not in is_bundled]
    notes = [f"{data.name}: {note}" for data in datasets for note in data.notes]
    notes += [f"Source of {credit}" for credit in credits_for([*sources.values()])]
    for line in dict.fromkeys([*notes, *plan.notes]):
        say(line)


def _run(
    plan: "Plan", folder: Path, jobs: int | None, scheduler: str | None, fresh: bool
) -> "Results":
    from kmx.cli.console import say
    from kmx.cli.progress import showing_progress
    from kmx.experiment.run import run_plan

    def on_interruption(how: str) -> None:
        last_words["run"] = lambda: say(
            f"Interrupted. The finished trials are kept in {folder}. Run the same command {how} "
            "to go on."
        )

    def starting(pending: object) -> None:
        say(str(pending))
        on_interruption("again, without --fresh," if fresh else "again")

    with showing_progress() as note:
        on_interruption("again")
        return run_plan(
            plan, folder, jobs=jobs, scheduler=scheduler, fresh=fresh, note=note, starting=starting
        )


def _show(results: "Results", folder: Path) -> bool:
    """Print a run's main table and verdicts, and tell whether any trial failed."""
    from kmx.analysis.summary import main_table
    from kmx.cli.console import out, say
    from kmx.cli.terminal import print_tables, print_verdicts
    from kmx.store.records import FAILED, REFUSED

    if question := results.study.config["question"]:
        out.show(question + "\n", "bold")
    print_tables(main_table(results))
    print_verdicts(results.database.verdicts() or [])
    problems = [*results.problems(FAILED), *results.problems(REFUSED)]
    for problem in problems[:MOST_PROBLEMS_SHOWN]:
        say(problem)
    if len(problems) > MOST_PROBLEMS_SHOWN:
        say(f"... and {len(problems) - MOST_PROBLEMS_SHOWN:,} more causes.")
    if failed := results.count(FAILED):
        say(f"Failed trials: {failed:,}. The same command tries only those again.")
    typed = f'"{folder}"' if " " in str(folder) else folder
    say(f"Results are in {folder}.")
    say(f"All metrics and tests: kmx compare {typed}. Figures: kmx report {typed}")
    return bool(failed)


def _preview(plan: "Plan", folder: Path | None, jobs: int | None) -> None:
    from kmx.experiment.estimate import estimate_time
    from kmx.experiment.pending import find_pending
    from kmx.experiment.recheck import find_stale
    from kmx.store.database import FILE_NAME, Database

    study, is_stored = plan.study, folder and (folder / FILE_NAME).exists()
    database = Database(folder) if is_stored else Database(None, write=True)
    pending = find_pending(plan, database, find_stale(plan, database))
    print(f"{study.title}. Settings: {len(study.cells):,}. Seeds: {len(study.seeds):,}.")
    print(pending)
    print(estimate_time(pending.fits, database, jobs))
