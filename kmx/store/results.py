"""Reading a run: the one way in for tables, claims and figures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kmx.core.arrays import Labels
from kmx.core.errors import InputError, Refused
from kmx.core.metric import CLUSTERS
from kmx.core.wording import listed
from kmx.data.dataset import Dataset
from kmx.store.codec import unpack, unpack_labels, unpack_scores
from kmx.store.database import FILE_NAME, Database
from kmx.store.records import FAILED, MISSING, OK, OWN_MARK, Cell, TrialRow, Trials
from kmx.store.stored_data import read_again, why_missing
from kmx.store.trials import INDEX, TrialTable

TRIALS_AT_A_TIME = 20_000  # As Python objects, a trial takes ten times the memory.
STORED_PAST_TIMEOUT = "Its stored fit took longer than the timeout of {:g} s."


class Results:
    """A study and its stored trials. What is not there to show raises Refused, with the reason.

    Where `seed` is left out, the cell's best trial is meant.
    """

    def __init__(self, database: Database, loaded: Mapping[str, Dataset] | None = None) -> None:
        """`loaded` has data that are at hand, by their key."""
        self.database = database
        self.study = database.study()
        self._messages: dict[str, dict[int, str]] = defaultdict(dict)
        self._data: dict[str, Dataset | None] = dict(loaded or {})
        self._data_fields = cache(database.data_fields)

    @classmethod
    def open(cls, folder: Path) -> "Results":
        if not (folder / FILE_NAME).is_file():
            raise InputError(f"{folder} holds no {FILE_NAME}. Name a folder made by `kmx run`.")
        return cls(Database(folder))

    @cached_property
    def table(self) -> TrialTable:
        return TrialTable(pd.concat(map(self._read, _batches(self._planned()))), self._messages)

    def trials(self, cell: Cell) -> Trials:
        return self.table.of(cell.key)

    def count(self, status: str) -> int:
        return sum(self.trials(cell).count(status) for cell in self.study.cells)

    def problems(self, status: str) -> list[str]:
        """A sentence for each cause of the trials that failed, or that were refused."""
        causes: dict[str, list[tuple[Cell, int]]] = defaultdict(list)
        for cell in self.study.cells:
            trials = self.trials(cell)
            for seed in trials.seeds[trials.status == status].tolist():
                causes[trials.messages[seed]].append((cell, seed))
        sentences = []
        for message, ((cell, seed), *more) in causes.items():
            others = {each.algorithm: None for each, _ in more if each.algorithm != cell.algorithm}
            sentences.append(
                f"{cell.algorithm} on {cell.dataset}, seed {seed}"
                + f" and {len(more):,} more" * bool(more)
                + f" (also of {listed(list(others))})" * bool(others)
                + f", {status}: {message}"
            )
        return sentences

    def labels(self, cell: Cell, seed: int | None = None) -> Labels:
        return self._labels(self._finished(cell, seed))

    def outputs(self, cell: Cell, seed: int | None = None) -> dict[str, Any]:
        """Large outputs are sure to be there only for the best trial."""
        packed = self._finished(cell, seed).outputs
        with self.database.decoding():
            return unpack(packed) if packed else {}

    def data(self, cell: Cell, seed: int | None = None) -> Dataset:
        """The prepared data that the trial ran on."""
        if "code" in (self._data_fields(cell.data_key).get("recipe") or {}):
            raise Refused(f"Only your own code can draw {cell.dataset}, and results run no code.")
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

    def _read(self, batch: list[tuple[str, int, str, str]]) -> pd.DataFrame:
        keys, seeds, status, texts = map(list, zip(*batch, strict=True))
        # One call parses many trials' scores several times faster than a call per trial.
        with self.database.decoding():
            scores = unpack_scores(f"[{','.join(texts)}]")
        needed, timeout = set(self.study.stored_as.values()), self.study.config.get("timeout")
        for at, trial in enumerate(scores):
            if status[at] != OK:
                scores[at] = {}
            elif not needed <= trial.keys():  # A run may have stopped while adding a metric.
                status[at], scores[at] = MISSING, {}
            elif timeout and trial.get("seconds", 0) > timeout:
                # It stays stored for a longer timeout, but a run from nothing would not have it.
                status[at], scores[at] = FAILED, {}
                self._messages[keys[at]][seeds[at]] = STORED_PAST_TIMEOUT.format(timeout)
            elif CLUSTERS not in trial and self.study.task == "cluster":  # Formats 1 and 2.
                labels = self._labels(self.database.trial(keys[at], seeds[at]))
                trial[CLUSTERS] = np.count_nonzero(np.bincount(labels))
        index = pd.MultiIndex.from_arrays([keys, seeds, status], names=INDEX)
        names = {key: key for key in sorted(set().union(*scores)) if OWN_MARK not in key}
        names |= self.study.stored_as
        frame = pd.DataFrame(scores, columns=list(names.values()), dtype=float)
        return frame.set_axis(index).set_axis(list(names), axis=1)

    def _planned(self) -> Iterator[tuple[str, int, str, str]]:
        """The cell, seed, status and scores of each trial in the plan."""
        for key, cell in {cell.key: cell for cell in self.study.cells}.items():
            for seeds in _batches(self.study.seeds_of(cell)):
                rows = {row[0]: row for row in self.database.scores(key, min(seeds), max(seeds))}
                for seed in seeds:
                    _, status, message, scores = rows.get(seed) or (seed, MISSING, None, "{}")
                    if message:
                        self._messages[key][seed] = message
                    yield key, seed, status, scores

    def _labels(self, row: TrialRow | None) -> Labels:
        with self.database.decoding():
            return unpack_labels((row and row.labels) or b"")


def _batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, TRIALS_AT_A_TIME)), [])
