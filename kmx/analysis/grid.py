"""Data settings by algorithms: what every table and figure is made from."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import pandas as pd

from kmx.analysis.attempts import attempt
from kmx.analysis.entry import Entry
from kmx.core.groups import grouped
from kmx.core.metric import is_timing
from kmx.store.records import Cell, Study
from kmx.store.results import Results

T = TypeVar("T")

TEXTBOOK = {"n_init": 1, "power": 2, "candidates": 1, "distance": "euclidean"}

Row = dict[str, Entry]
"""One data setting's entries, by algorithm."""


@dataclass(frozen=True)
class Grid:
    """Entries in the configs' order, and whether each metric is better when higher."""

    entries: list[Entry]
    metrics: dict[str, bool | None]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, results: Results, cells: Iterable[Cell] | None = None) -> "Grid":
        chosen = results.study.cells if cells is None else cells
        return cls([Entry.of(results, cell) for cell in chosen], results.study.metrics)

    def only(self, entries: Iterable[Entry]) -> "Grid":
        kept = set(entries)
        return replace(self, entries=[entry for entry in self.entries if entry in kept])

    def each(self, make: Callable[[Entry], T]) -> tuple[dict[str, dict[str, T]], list[str]]:
        """What `make` gives, by data setting and algorithm, and a note on what it refuses."""
        made, notes = attempt(self.entries, make)
        rows = self.only(made).rows.items()
        return {data: {name: made[e] for name, e in row.items()} for data, row in rows}, notes

    @cached_property
    def rows(self) -> dict[str, Row]:
        groups = grouped(self.entries, lambda entry: entry.data)
        return {data: {entry.algorithm: entry for entry in own} for data, own in groups.items()}

    @property
    def cells(self) -> list[Cell]:
        return [entry.cell for entry in self.entries]

    @cached_property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(entry.algorithm for entry in self.entries))

    @property
    def study(self) -> Study:
        """The first folder's."""
        return self.entries[0].study

    @property
    def results(self) -> Results:
        return self.entries[0].results

    @property
    def has_trials(self) -> bool:
        return any(entry.sources for entry in self.entries)

    @property
    def is_repeated(self) -> bool:
        return any(entry.summary["count"] > 1 for entry in self.entries)

    def ranked_metrics(self) -> list[str]:
        return [metric for metric, higher in self.metrics.items() if higher is not None]

    def is_in_ms(self, metric: str) -> bool:
        """A timing is shown in milliseconds if seconds would need leading zeros."""
        means = (entry.statistic(metric) for entry in self.entries)
        return is_timing(metric) and min(filter(None, means), default=1) < 0.1

    def whole_means(self, metric: str, without: Collection[str] = ()) -> pd.DataFrame:
        """Data settings by the algorithms that have the metric, where all of those finished."""
        measured = [e for e in self.entries if e.statistic(metric) is not None]
        means: dict[str, dict[str, float | None]] = {data: {} for data in self.rows}
        for entry in (e for e in measured if e.algorithm not in without):
            mean = entry.statistic(metric) if entry.is_whole(metric) else None
            means[entry.data][entry.algorithm] = mean
        return pd.DataFrame([*means.values()], [*means], dtype=float).dropna()

    def textbook(self, method: str) -> Entry | None:
        """The entry that runs this method nearest to its textbook form."""

        def departures(entry: Entry) -> int:
            params = entry.cell.params
            return sum(params.get(key, usual) != usual for key, usual in TEXTBOOK.items())

        found = [e for e in self.entries if e.cell.method == method and not e.cell.deterministic]
        return min(found, key=departures, default=None)
