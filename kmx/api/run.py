"""`kmx.run`."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from kmx.api.load import load
from kmx.core.progress import TerminalLine
from kmx.experiment.config.reading import from_mapping, read_config
from kmx.experiment.config.schema import EntryOptions
from kmx.experiment.plan import checked_plan
from kmx.experiment.run import run_plan, warn
from kmx.store.export import runs, summary_rows
from kmx.store.records import FAILED
from kmx.store.results import Results


class Run:
    """A finished run, with its tables as DataFrames."""

    def __init__(self, results: Results, folder: Path | None) -> None:
        self._results, self.folder = results, folder

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row per trial, as in runs.csv."""
        return runs(self._results)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per cell, as in summary.csv."""
        return pd.DataFrame(summary_rows(self._results))

    @cached_property
    def claims(self) -> pd.DataFrame:
        """One row per verdict, as in claims.json."""
        empty = dict.fromkeys(("says", "verdict", "printed", "measured"), ())
        return pd.DataFrame(self._results.database.verdicts() or empty)

    def __repr__(self) -> str:
        return f"{self._results.study.title or 'Run'}: .runs, .summary, .claims\n{self.summary}"


def run(
    config: str | os.PathLike[str] | dict[str, Any],
    out: str | os.PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    set: Sequence[str] = (),
    fresh: bool = False,
    scheduler: str | None = None,
) -> Run:
    """Do what `kmx run` does, and return the tables. Failed trials give a warning.

    `config` is a file, a bundled study's name, or a dict with a config's keys. In a dict, a data
    set may be a DataFrame, an array or what `kmx.load` returned, and an algorithm may be a
    function or class. Results go to `out`: by default results/<name> for a file or study, and
    nowhere for a dict.
    """
    overrides = [set] if isinstance(set, str) else set
    if isinstance(config, dict):
        source, folder = from_mapping(config, Path.cwd(), overrides), None
        source.config.datasets[:] = map(_with_table_loaded, source.config.datasets)
    else:
        source = read_config(Path(config), overrides)
        folder = source.default_out
    folder = folder if out is None else Path(out)
    plan = checked_plan(source)
    with TerminalLine():
        results = run_plan(plan, folder, jobs=jobs, fresh=fresh, scheduler=scheduler)
    for problem in [*plan.notes, *results.problems(FAILED)]:
        warn(problem)
    return Run(results, folder)


def _with_table_loaded(entry: dict[str, Any]) -> dict[str, Any]:
    if not hasattr(entry.get("name"), "shape"):
        return entry
    ours = {key: entry[key] for key in EntryOptions.names() if key in entry}
    keys = {key: value for key, value in entry.items() if key not in {"name", *ours}}
    return ours | {"name": load(entry["name"], **keys)}
