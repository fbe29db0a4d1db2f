"""What the store holds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kmx.core.arrays import Array, Vector

OK, FAILED, REFUSED = "ok", "failed", "refused"
MISSING = "missing"  # Planned but not run yet, as after an interruption.
UNFINISHED = (FAILED, REFUSED, MISSING)
# A metric is stored under its name, one of these and a hash of its code.
OWN_MARK, BUILT_IN_MARK = "@", "@kmx"
# The score of a trial stored without its large outputs. The sign keeps it out of the tables.
ABRIDGED = f"outputs{OWN_MARK}abridged"
PAST_TIMEOUT = "It ran past the timeout of {:g} s."


@dataclass(frozen=True, eq=False)
class Cell:
    """The trials that differ only in seed.

    Attributes:
        key: A hash of the data, algorithm, parameters, k and code.
        dataset, algorithm: The names shown.
        data_settings, algorithm_settings: The swept keys of each, with this cell's values.
        data_key: Its data set's key in `Study.datasets`.
        method: The algorithm's built-in name, or its `use:` text.
        params: All its parameters, defaults included.
        deterministic: The seed plays no part, so one trial stands for every seed.
        code: A hash of the user's own code, if the algorithm is theirs.
    """

    key: str
    dataset: str
    algorithm: str
    data_settings: dict[str, Any]
    algorithm_settings: dict[str, Any]
    k: int | None
    data_key: str
    method: str
    params: dict[str, Any]
    deterministic: bool
    code: str = ""

    @property
    def settings(self) -> dict[str, Any]:
        return self.data_settings | self.algorithm_settings


def coordinates(cell: Cell) -> dict[str, Any]:
    """The columns that tell a cell from the others."""
    return {"dataset": cell.dataset, "algorithm": cell.algorithm, **cell.settings, "k": cell.k}


def swept_keys(cells: Iterable[Cell]) -> list[str]:
    """The keys that any of the cells sweeps, and then `k`."""
    return [*dict.fromkeys(key for cell in cells for key in cell.settings), "k"]


@dataclass(frozen=True)
class DataInfo:
    """What tables say of a data setting. Equal digests mean equal data.

    Attributes:
        source: For a user's own rows, the data keys that read them; empty if no file holds them.
    """

    digest: str
    rows: int
    columns: int
    classes: int | None
    scale: str
    caveat: str
    source: dict[str, Any] | None = None


@dataclass(frozen=True)
class Study:
    """The latest plan run in a folder. Tables show its trials only.

    Attributes:
        config: The config as resolved, with its `claims`, `tables`, `figures` and `notes`.
        metrics: Each metric in column order, and whether higher is better (None: not ranked).
        environment: Versions, CPU and a hash of kmx's code.
        config_folder: Where the config's paths start, as seen from the result folder.
        stored_as: The key of each metric that is computed from stored labels.
    """

    title: str
    task: str
    config: dict[str, Any]
    seeds: Sequence[int]
    metrics: dict[str, bool | None]
    cells: list[Cell]
    datasets: dict[str, DataInfo]
    environment: dict[str, Any] = field(default_factory=dict)
    config_folder: str = "."
    stored_as: dict[str, str] = field(default_factory=dict)

    @property
    def own_metrics(self) -> dict[str, str]:
        """The keys of the metrics that the user's code computes."""
        # In formats 1 and 2, a built-in's key is its bare name.
        return {
            n: key for n, key in self.stored_as.items() if key != n and BUILT_IN_MARK not in key
        }

    def seeds_of(self, cell: Cell) -> Sequence[int]:
        return self.seeds[:1] if cell.deterministic else self.seeds

    @cached_property
    def data_with_several_k(self) -> set[str]:
        pairs = {(cell.data_key, cell.k) for cell in self.cells if cell.k is not None}
        return {key for key, count in Counter(key for key, _ in pairs).items() if count > 1}

    def to_record(self) -> dict[str, Any]:
        """The study in JSON's types, as the store and the manifest hold it."""
        record = asdict(replace(self, seeds=[]))
        if isinstance(self.seeds, range):
            return record | {"seeds": {"start": self.seeds.start, "stop": self.seeds.stop}}
        return record | {"seeds": list(self.seeds)}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Study":
        seeds = record["seeds"]
        typed: dict[str, Any] = {
            "seeds": range(seeds["start"], seeds["stop"]) if isinstance(seeds, dict) else seeds,
            "cells": [Cell(**cell) for cell in record["cells"]],
            "datasets": {key: DataInfo(**info) for key, info in record["datasets"].items()},
        }
        return cls(**{key: record[key] for key in record if key != "format_version"} | typed)


class TrialRow(NamedTuple):
    """One trial, encoded by the worker so that the parent only has to insert it."""

    seed: int
    status: str
    message: str | None
    scores: str
    labels: bytes | None
    outputs: bytes | None


@dataclass(frozen=True)
class Trials:
    """A cell's planned trials in seed order, a column per field.

    Attributes:
        scores: Every stored score, listed in the config or not. NaN where a trial has none.
        messages: Why a trial failed or was refused, by seed.
    """

    seeds: Array
    status: Array
    scores: dict[str, Vector]
    messages: dict[int, str]

    @property
    def ok(self) -> Array:
        return self.status == OK

    def count(self, status: str) -> int:
        return int(np.count_nonzero(self.status == status))

    def values(self, metric: str) -> Vector:
        """One value per seed; NaN where the trial did not finish or the score is undefined."""
        return self.scores[metric] if metric in self.scores else np.full(len(self.seeds), np.nan)

    @property
    def best_seed(self) -> int | None:
        """The earliest finished trial with the lowest objective, never chosen by the classes."""
        if not self.ok.any():
            return None
        objective = np.nan_to_num(self.values("objective")[self.ok], nan=np.inf)
        return int(self.seeds[self.ok][objective.argmin()])

    def of_best(self, metric: str) -> float:
        return float(self.values(metric)[self.seeds == self.best_seed][0])
