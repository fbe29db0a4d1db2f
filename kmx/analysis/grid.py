"""Data settings by algorithms, gathered from one or many runs."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kmx.analysis.names import algorithm_name, data_name
from kmx.analysis.samples import UNDEFINED, Sample, gaps_in, is_timing, pooled, sample_of
from kmx.analysis.significance import differences
from kmx.core.groups import grouped
from kmx.store.records import MISSING, UNFINISHED, Cell, DataInfo, Study, Trials
from kmx.store.results import Results
from kmx.store.statistics import describe

TEXTBOOK = {"n_init": 1, "power": 2, "candidates": 1, "distance": "euclidean"}


@dataclass(frozen=True, eq=False)
class Run:
    """A folder's trials, or just its summary: one row of summary.json per cell."""

    name: str
    study: Study
    results: Results | None = None
    summary: Sequence[dict[str, Any]] = ()


@dataclass
class Entry:
    """One algorithm on one data setting. Several folders may hold seeds of the same cell.

    Attributes:
        data, algorithm: The names of its row and column.
        origin: Where its rows come from, whatever the config calls them.
        sources: The folders that hold its trials.
        summary: Its row of summary.json, which stands in where no folder has its trials.
    """

    data: str
    algorithm: str
    origin: str
    cell: Cell
    info: DataInfo
    sources: list[Results]
    summary: dict[str, Any]
    _samples: dict[str, Sample] = field(default_factory=dict)
    _statistics: dict[str, dict[str, float | None]] = field(default_factory=dict)

    @cached_property
    def trials(self) -> Trials:
        return pooled([results.trials(self.cell) for results in self.sources])

    def sample(self, metric: str) -> Sample:
        if metric not in self._samples:
            self._samples[metric] = sample_of(self.sources, self.cell, metric)
        return self._samples[metric]

    def count(self) -> int:
        """The trials that finished."""
        return int(self.trials.ok.sum()) if self.sources else self.summary["count"]

    def gaps(self, metric: str) -> dict[str, int]:
        """How many planned trials give no value, by reason."""
        if not self.sources:
            return {why: self.summary[why] for why in UNFINISHED if self.summary[why]}
        gaps = gaps_in(self.trials, metric)
        if metric not in self.trials.scores or not len(self.sample(metric).values):
            gaps.pop(UNDEFINED, None)  # The metric does not apply here at all.
        return gaps

    def has(self, metric: str) -> bool:
        """It has the metric, or would have if its trials had finished."""
        return self.statistic(metric, "mean") is not None or bool(self.gaps(metric))

    def is_whole(self, metric: str) -> bool:
        """No trial dropped out for a reason that may have to do with its result."""
        return self.gaps(metric).keys() <= {MISSING}

    def statistic(self, metric: str, name: str) -> float | None:
        """`mean`, `std`, `min`, `max` or `median`, or None where there is none."""
        if not self.sources:
            return self.summary.get(f"{metric}_{name}")
        values = self.sample(metric).values
        if name == "median":
            return float(np.median(values)) if len(values) else None
        if metric not in self._statistics:
            self._statistics[metric] = describe(values)
        return self._statistics[metric][name]


@dataclass(frozen=True)
class Grid:
    """`rows[data setting][algorithm]`, in the configs' order."""

    rows: dict[str, dict[str, Entry]]
    metrics: dict[str, bool | None]
    notes: list[str]

    @classmethod
    def of(cls, results: Results, cells: list[Cell] | None = None) -> "Grid":
        study = replace(results.study, cells=cells) if cells else results.study
        return gather([Run("", study, results)])

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for row in self.rows.values() for entry in row.values()]

    @cached_property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(entry.algorithm for entry in self.entries))

    def ranked_metrics(self) -> list[str]:
        return [metric for metric, higher in self.metrics.items() if higher is not None]

    def is_in_ms(self, metric: str) -> bool:
        """A timing is shown in milliseconds if seconds would need leading zeros."""
        means = (entry.statistic(metric, "mean") for entry in self.entries)
        return is_timing(metric) and min(filter(None, means), default=1) < 0.1

    def plainest(self, method: str) -> Entry | None:
        """The entry that runs this method nearest to its textbook form."""

        def departures(entry: Entry) -> int:
            params = entry.cell.params
            return sum(params.get(key, usual) != usual for key, usual in TEXTBOOK.items())

        found = [e for e in self.entries if e.cell.method == method and not e.cell.deterministic]
        return min(found, key=departures, default=None)


def caveats(entries: Iterable[Entry]) -> list[str]:
    """A sentence for each kind of data that is not the real thing."""
    marked = grouped((e for e in entries if e.info.caveat), lambda entry: entry.info.caveat)
    return [
        f"{caveat.capitalize()} data: {', '.join(dict.fromkeys(e.cell.dataset for e in own))}."
        for caveat, own in marked.items()
    ]


def best_of(values: dict[str, float], higher_is_better: bool | None) -> list[str]:
    """The names tied for the best value. None stands out if all are tied, or none is ranked."""
    if higher_is_better is None or not values:
        return []
    top = (max if higher_is_better else min)(values.values())
    gaps = differences(np.array(list(values.values())), top)
    best = [name for name, gap in zip(values, gaps, strict=True) if not gap]
    return best if len(best) < len(values) else []


@dataclass(frozen=True)
class _Found:
    """A cell of one run."""

    run: Run
    cell: Cell
    summary: dict[str, Any]

    @property
    def info(self) -> DataInfo:
        return self.run.study.datasets[self.cell.data_key]

    @property
    def origin(self) -> str:
        for entry in self.run.study.config.get("datasets", []):
            if entry.get("as") == self.cell.dataset:
                file = entry.get("name") or Path(entry.get("path", "")).stem
                return f"{file}{entry.get('sheet', '')}" if file else self.cell.dataset
        return self.cell.dataset


def gather(runs: Sequence[Run]) -> Grid:
    """Join runs of one task. Things that only share a name are kept apart by their folders'."""
    found = [
        _Found(run, cell, run.summary[i] if run.summary else {})
        for run in runs
        for i, cell in enumerate(run.study.cells)
    ]
    notes: list[str] = []
    data_marks = _marks(found, lambda f: data_name(f.cell), lambda f: f.info.digest)
    for name in dict.fromkeys(f.cell.dataset for f, m in zip(found, data_marks, strict=True) if m):
        notes.append(f"The folders hold different data under the name {name}, so they stay apart.")
    data = _data_names(found, data_marks)
    algorithms = _algorithm_names(found, data, notes)
    rows: dict[str, dict[str, Entry]] = {}
    for f, row, column in zip(found, data, algorithms, strict=True):
        entry = Entry(row, column, f.origin, f.cell, f.info, [], f.summary)
        entry = rows.setdefault(row, {}).setdefault(column, entry)
        if f.run.results:
            entry.sources.append(f.run.results)
    if any(run.study.environment != runs[0].study.environment for run in runs):
        notes.append("The folders come from different machines or versions, which affects timings.")
    metrics = {name: better for run in runs for name, better in run.study.metrics.items()}
    for name in list(metrics):
        if len({run.study.stored_as.get(name) for run in runs} - {None}) > 1:
            notes.append(f"{name} is left out, since the folders computed it by different code.")
            del metrics[name]
    return Grid(rows, metrics, notes)


def _marks(
    found: list[_Found], name: Callable[[_Found], str], identity: Callable[[_Found], Hashable]
) -> list[str]:
    """A suffix for each cell's name, where one name stands for things of different identity.

    The suffix is the first folder that has the thing, as in " [run1]", and else empty.
    """
    homes: dict[str, dict[Hashable, str]] = {}
    keys = [(name(f), identity(f)) for f in found]
    for f, (shown, meaning) in zip(found, keys, strict=True):
        homes.setdefault(shown, {}).setdefault(meaning, f" [{f.run.name}]")
    return [homes[n][meaning] if len(set(homes[n].values())) > 1 else "" for n, meaning in keys]


def _data_names(found: list[_Found], marks: list[str]) -> list[str]:
    """Each cell's row. It shows k where the folders together have several on those data."""
    cells = [
        replace(f.cell, data_key=data_name(f.cell) + mark)
        for f, mark in zip(found, marks, strict=True)
    ]
    joint = replace(found[0].run.study, cells=cells)
    return [data_name(cell, joint) + mark for cell, mark in zip(cells, marks, strict=True)]


def _algorithm_names(found: list[_Found], data: list[str], notes: list[str]) -> list[str]:
    names = [algorithm_name(f.cell) for f in found]
    # Equal parameters, yet two keys on the same data: the code was edited between the runs.
    keys = {(name, row, f.cell.key) for name, row, f in zip(names, data, found, strict=True)}
    counts = Counter((name, row) for name, row, _ in keys)
    edited = {name for (name, _), count in counts.items() if count > 1}

    def identity(f: _Found) -> Hashable:
        if algorithm_name(f.cell) in edited:
            return f.run.name
        return repr((f.cell.method, f.cell.code, sorted(f.cell.params.items())))

    marks = _marks(found, lambda f: algorithm_name(f.cell), identity)
    for name in dict.fromkeys(name for name, mark in zip(names, marks, strict=True) if mark):
        notes.append(
            f"The folders ran {name} with different parameters or code, so they stay apart."
        )
    return [name + mark for name, mark in zip(names, marks, strict=True)]
