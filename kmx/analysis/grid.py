"""Data settings by algorithms, gathered from one or many result folders."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from kmx.analysis.entry import Entry
from kmx.analysis.names import algorithm_name, data_name
from kmx.core.groups import grouped
from kmx.core.metric import is_timing
from kmx.store.records import Cell, Study
from kmx.store.results import Results
from kmx.store.trials import TrialTable

TEXTBOOK = {"n_init": 1, "power": 2, "candidates": 1, "distance": "euclidean"}

Row = dict[str, Entry]
"""One data setting's entries, by algorithm."""


@dataclass(frozen=True, eq=False)
class Folder:
    """A folder's trials, or just its summary: one row of summary.json per cell."""

    name: str
    study: Study
    results: Results | None = None
    summary: Sequence[dict[str, Any]] = ()


@dataclass(frozen=True)
class Grid:
    """`rows[data setting][algorithm]`, in the configs' order."""

    rows: dict[str, Row]
    metrics: dict[str, bool | None]
    notes: list[str]

    @classmethod
    def of(cls, results: Results, cells: list[Cell] | None = None) -> "Grid":
        study = replace(results.study, cells=cells) if cells else results.study
        return gather([Folder("", study, results)])

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for row in self.rows.values() for entry in row.values()]

    @cached_property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(entry.algorithm for entry in self.entries))

    @property
    def study(self) -> Study:
        """The first folder's."""
        return self.entries[0].study

    @property
    def has_trials(self) -> bool:
        return any(entry.sources for entry in self.entries)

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


def gather(folders: Sequence[Folder]) -> Grid:
    """Join folders of one task. Things that only share a name are kept apart by their folders'."""
    found = [(folder, cell) for folder in folders for cell in folder.study.cells]
    summaries = [row for f in folders for row in f.summary or [{}] * len(f.study.cells)]
    sources = grouped([(c.key, f.results) for f, c in found if f.results], lambda pair: pair[0])
    tables = [folder.results.table for folder in folders if folder.results]
    once = {cell.key for _, cell in found if cell.deterministic}
    table = TrialTable.pooled(tables, once) if tables else None
    notes: list[str] = []
    data = _data_names(found, notes)
    names = zip(data, _algorithm_names(found, data, notes), strict=True)
    rows: dict[str, Row] = {}
    for (folder, cell), summary, (row, column) in zip(found, summaries, names, strict=True):
        entry = Entry(folder.study, cell, summary, None, [], row, column)
        if table and cell.key in sources:
            homes = [results for _, results in sources[cell.key]]
            summary, trials = table.summary[cell.key], table.of(cell.key)
            entry = replace(entry, summary=summary, trials=trials, sources=homes)
        rows.setdefault(row, {}).setdefault(column, entry)
    studies = [folder.study for folder in folders]
    if any(study.environment != studies[0].environment for study in studies):
        notes.append("The folders come from different machines or versions, which affects timings.")
    metrics = {name: better for study in studies for name, better in study.metrics.items()}
    for name in list(metrics):
        if len({study.own_metrics.get(name) for study in studies if name in study.metrics}) > 1:
            notes.append(f"{name} is left out, since the folders computed it by different code.")
            del metrics[name]
    return Grid(rows, metrics, notes)


def _suffixes(things: list[tuple[str, Hashable, Folder]]) -> list[str]:
    """For each name, identity and folder: " [first folder]" if the name has other identities."""
    homes: dict[str, dict[Hashable, str]] = {}
    for name, identity, folder in things:
        homes.setdefault(name, {}).setdefault(identity, f" [{folder.name}]")
    is_shared = {name: len(set(own.values())) > 1 for name, own in homes.items()}
    return [homes[name][identity] if is_shared[name] else "" for name, identity, _ in things]


def _data_names(found: list[tuple[Folder, Cell]], notes: list[str]) -> list[str]:
    """Each cell's row. It shows k where the folders together have several on those data."""
    suffixes = _suffixes([(data_name(c), f.study.datasets[c.data_key].digest, f) for f, c in found])
    pairs = [
        (replace(cell, data_key=data_name(cell) + suffix), suffix)
        for (_, cell), suffix in zip(found, suffixes, strict=True)
    ]
    for name in dict.fromkeys(cell.dataset for cell, suffix in pairs if suffix):
        notes.append(f"The folders hold different data under the name {name}, so they stay apart.")
    joint = replace(found[0][0].study, cells=[cell for cell, _ in pairs])
    return [data_name(cell, joint) + suffix for cell, suffix in pairs]


def _algorithm_names(
    found: list[tuple[Folder, Cell]], data: list[str], notes: list[str]
) -> list[str]:
    # Equal parameters, yet two keys on the same data: the code was edited between the runs.
    keys = {(algorithm_name(c), row, c.key) for (_, c), row in zip(found, data, strict=True)}
    edited = {name for (name, _), n in Counter(key[:2] for key in keys).items() if n > 1}
    things: list[tuple[str, Hashable, Folder]] = []
    for folder, cell in found:
        name, form = algorithm_name(cell), (cell.method, cell.code, sorted(cell.params.items()))
        things.append((name, folder.name if name in edited else repr(form), folder))
    pairs = [(name, end) for (name, _, _), end in zip(things, _suffixes(things), strict=True)]
    for name in dict.fromkeys(name for name, suffix in pairs if suffix):
        notes.append(
            f"The folders ran {name} with different parameters or code, so they stay apart."
        )
    return [name + suffix for name, suffix in pairs]
