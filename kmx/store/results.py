"""Reading a run: the one way in for tables, claims and figures."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kmx.core.arrays import Labels
from kmx.core.errors import InputError, Refused
from kmx.data.dataset import Dataset
from kmx.store.codec import unpack, unpack_labels, unpack_scores
from kmx.store.database import FILE_NAME, Database
from kmx.store.records import FAILED, MISSING, OK, OWN_MARK, Cell, TrialRow, Trials
from kmx.store.stored_data import read_again, why_missing

TRIALS_AT_A_TIME = 20_000  # As Python objects, a trial takes ten times the memory.


class Results:
    """A study and its stored trials. What is not there to show raises Refused, with the reason.

    Where `seed` is left out, the cell's best trial is meant.
    """

    def __init__(self, database: Database, loaded: Mapping[str, Dataset] | None = None) -> None:
        """`loaded` has data that are at hand, by their key."""
        self.database = database
        self.study = database.study()
        self._trials: dict[str, Trials] = {}
        self._data: dict[str, Dataset | None] = dict(loaded or {})
        self._data_fields = cache(database.data_fields)

    @classmethod
    def open(cls, folder: Path) -> "Results":
        if not (folder / FILE_NAME).is_file():
            raise InputError(f"{folder} holds no {FILE_NAME}. Name a folder made by `kmx run`.")
        return cls(Database(folder))

    def trials(self, cell: Cell) -> Trials:
        if cell.key not in self._trials:
            self._trials[cell.key] = self._read_trials(cell)
        return self._trials[cell.key]

    def count(self, status: str) -> int:
        return sum(self.trials(cell).count(status) for cell in self.study.cells)

    def problems(self, status: str) -> list[str]:
        """A sentence for each cause of the trials that failed, or that were refused."""
        causes: dict[tuple[str, str, str], list[int]] = {}
        for cell in self.study.cells:
            trials = self.trials(cell)
            for seed in trials.seeds[trials.status == status].tolist():
                cause = cell.algorithm, cell.dataset, trials.messages[seed]
                causes.setdefault(cause, []).append(seed)
        return [
            f"{algorithm} on {dataset}, seed {seeds[0]}"
            + (f" and {len(seeds) - 1:,} more" if len(seeds) > 1 else "")
            + f", {status}: {message}"
            for (algorithm, dataset, message), seeds in causes.items()
        ]

    def labels(self, cell: Cell, seed: int | None = None) -> Labels:
        packed = self._finished(cell, seed).labels
        with self.database.decoding():
            return unpack_labels(packed or b"")

    def outputs(self, cell: Cell, seed: int | None = None) -> dict[str, Any]:
        """Large outputs are sure to be there only for the best trial."""
        packed = self._finished(cell, seed).outputs
        with self.database.decoding():
            return unpack(packed) if packed else {}

    def data(self, cell: Cell, seed: int | None = None) -> Dataset:
        """The prepared data that the trial ran on."""
        if (data := self.prepared(cell.data_key)) is None:
            raise Refused(why_missing(self.study, cell.data_key, cell.dataset))
        return data.for_seed(self._finished(cell, seed).seed) if data.recipe else data

    def prepared(self, key: str) -> Dataset | None:
        """A data setting, from its stored copy or else from its file."""
        if key not in self._data:
            data, path = self.database.dataset(key), self.database.path
            if data is None and path:
                data = read_again(self.study, key, path.parent)
            self._data[key] = data
        return self._data[key]

    def lacking_data(self) -> list[str]:
        """A sentence for each data set that has been asked for, and is not to be had."""
        names = {cell.data_key: cell.dataset for cell in self.study.cells}
        keys = [key for key, data in self._data.items() if data is None]
        return list(dict.fromkeys(why_missing(self.study, key, names[key]) for key in keys))

    def columns(self, cell: Cell) -> list[str]:
        return self._data_fields(cell.data_key).get("columns") or self.data(cell).columns

    def is_drawn(self, cell: Cell) -> bool:
        """Whether a recipe draws each seed's own rows."""
        return self._data_fields(cell.data_key).get("recipe") is not None

    def has_images(self, cell: Cell) -> bool:
        return self._data_fields(cell.data_key).get("image_shape") is not None

    def _finished(self, cell: Cell, seed: int | None) -> TrialRow:
        seed = self.trials(cell).best_seed if seed is None else int(seed)
        row = None if seed is None else self.database.trial(cell.key, seed)
        if row is None or row.status != OK:
            reason = next(iter(self.trials(cell).messages.values()), "it has not been run")
            raise Refused(f"{cell.algorithm} on {cell.dataset} has no result: {reason}")
        return row

    def _read_trials(self, cell: Cell) -> Trials:
        seeds = self.study.seeds_of(cell)
        firsts = range(0, len(seeds), TRIALS_AT_A_TIME)
        parts = [self._read_part(cell, seeds[at : at + TRIALS_AT_A_TIME]) for at in firsts]
        return parts[0] if len(parts) == 1 else Trials.joined(parts)

    def _read_part(self, cell: Cell, seeds: Sequence[int]) -> Trials:
        stored = {row[0]: row for row in self.database.scores(cell.key, min(seeds), max(seeds))}
        rows = [stored.get(seed) or (seed, MISSING, None, "{}") for seed in seeds]
        # One call parses a cell's scores several times faster than a call per trial.
        with self.database.decoding():
            scores = unpack_scores(f"[{','.join([row[3] for row in rows])}]")
        status = np.array([row[1] for row in rows], dtype="U7")
        keys = {key: key for key in sorted(set().union(*scores)) if OWN_MARK not in key}
        columns = {
            name: np.array([trial.get(key) for trial in scores], dtype=float)
            for name, key in (keys | self.study.stored_as).items()
        }
        for key in self.study.stored_as.values():  # A run may have stopped while adding a metric.
            status[(status == OK) & np.array([key not in trial for trial in scores])] = MISSING
        messages = {row[0]: row[2] for row in rows if row[2]}
        # They stay stored for a longer timeout, but a run from nothing would not have them.
        if (timeout := self.study.config.get("timeout")) and "seconds" in columns:
            for at in np.flatnonzero((status == OK) & (columns["seconds"] > timeout)).tolist():
                status[at] = FAILED
                messages[seeds[at]] = (
                    f"Its stored fit took longer than the timeout of {timeout:g} s."
                )
        for column in columns.values():
            column[status != OK] = np.nan
        return Trials(np.array(seeds), status, columns, messages)
