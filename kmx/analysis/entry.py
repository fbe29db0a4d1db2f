"""One algorithm on one data setting, as tables, figures and claims take it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from kmx.analysis.names import algorithm_name, data_name
from kmx.analysis.significance import Difference, Sample, compare, tested
from kmx.core.arrays import Vector
from kmx.core.groups import grouped
from kmx.core.metric import CLUSTERS, NOISE, REWARD_CLUSTERS, is_quality, is_timing
from kmx.store.records import MISSING, UNFINISHED, Cell, DataInfo, Study, Trials
from kmx.store.results import Results

UNDEFINED = "undefined"  # The trial finished, but the metric has no value on it.
NO_TRIALS = Trials(np.zeros(0, int), np.zeros(0, str), {}, {})


@dataclass(frozen=True, eq=False)
class Entry:
    """A cell with its results. Several folders may hold seeds of the same cell.

    Attributes:
        data, algorithm: The names of its row and column in a table.
        summary: Its row of the trials' summary or, where no folder has its trials, of summary.json.
        sources: The folders that hold its trials; none if there is only a summary.
    """

    study: Study
    cell: Cell
    data: str
    algorithm: str
    summary: dict[str, Any] = field(default_factory=dict)
    trials: Trials = NO_TRIALS
    sources: Sequence[Results] = ()

    @classmethod
    def named(cls, study: Study, cell: Cell, *results: Any) -> "Entry":
        """Under the names that it has in its own study. Before a run it has no `results`."""
        return cls(study, cell, data_name(cell, study), algorithm_name(cell), *results)

    @classmethod
    def of(cls, results: Results, cell: Cell) -> "Entry":
        summary = results.table.summary[cell.key]
        return cls.named(results.study, cell, summary, results.trials(cell), [results])

    @property
    def name(self) -> str:
        return f"{self.algorithm} on {self.data}"

    @property
    def results(self) -> Results:
        return self.sources[0]

    @property
    def common_seed(self) -> int | None:
        """The first seed, where a recipe draws other rows for each; else None, for the best."""
        return self.study.seeds[0] if self.results.is_drawn(self.cell) else None

    @property
    def info(self) -> DataInfo:
        return self.study.datasets[self.cell.data_key]

    def statistic(self, metric: str, name: str = "mean") -> float | None:
        """`mean`, `std`, `min`, `max` or `median`, or None where there is none."""
        return self.summary.get(f"{metric}_{name}")

    def gaps(self, metric: str = "") -> dict[str, int]:
        """How many planned trials give no value, by reason."""
        gaps = {why: self.summary[why] for why in UNFINISHED}
        # A metric that no trial has does not apply here at all, unless noise is the reason.
        defined = self.statistic(metric, "count")
        if defined or (defined == 0 and metric in self.study.stored_as and self.statistic(NOISE)):
            gaps[UNDEFINED] = self.summary["count"] - defined
        return {why: count for why, count in gaps.items() if count}

    def gaps_text(self, metric: str = "") -> str:
        return ", ".join(f"{count:,} {why}" for why, count in self.gaps(metric).items())

    def has(self, metric: str) -> bool:
        """It has the metric, or would have if its trials had finished."""
        return self.statistic(metric) is not None or bool(self.gaps(metric))

    def is_whole(self, metric: str) -> bool:
        """No trial dropped out for a reason that may have to do with its result."""
        return self.gaps(metric).keys() <= {MISSING}

    def is_exact(self, metric: str) -> bool:
        """A timing varies from run to run even where the answer does not."""
        return self.cell.deterministic and not is_timing(metric)

    def values(self, metric: str) -> Vector:
        """Of the trials that have one."""
        values = self.trials.values(metric)
        return values[np.isfinite(values)]

    def sample(self, metric: str) -> Sample | None:
        """The metric's values by seed, if there are trials that have it."""
        if not len(seeds := self.trials.seeds[np.isfinite(self.trials.values(metric))]):
            return None
        timing = is_timing(metric)
        sample = Sample(seeds, self.values(metric), self.is_exact(metric), is_timing=timing)
        if self.study.task != "classify" or timing:
            return sample
        stored = [(results, results.trials(self.cell)) for results in self.sources]
        home = {seed: results for results, own in stored for seed in own.seeds[own.ok]}
        folds = [home[s].outputs(self.cell, s).get("folds", {}).get(metric) for s in seeds]
        kept = np.array(folds) if all(scores is not None for scores in folds) else None
        return replace(sample, exact=False, cross_validated=True, folds=kept)

    def against(self, other: "Entry", metric: str) -> Difference | None:
        """The test of the two, if they have trials that can be compared."""
        if metric == "objective" and self.cell.method != other.cell.method:
            return None  # Each minimises something else.
        if (other, metric) not in self._tests:
            self._tests[other, metric] = tested(compare, self.sample(metric), other.sample(metric))
        return self._tests[other, metric]

    @cached_property
    def _tests(self) -> dict[tuple["Entry", str], Difference | None]:
        """A report needs the same test for a mark, a table and its methods paragraph."""
        return {}

    def advantage(self, metric: str) -> float:
        """What improves this metric by itself: the number of clusters, or the share of noise.

        Of two entries, the one that has more of it can win nothing.
        """
        if (cause := self.advantage_name(metric)) != CLUSTERS:
            return (self.statistic(NOISE) or 0) if cause else 0
        found, k = self.statistic(CLUSTERS), self.cell.k
        # A fit that now and then leaves a cluster empty has still been given the same task.
        is_as_asked = self.statistic(CLUSTERS, "median") == self.statistic(CLUSTERS, "max") == k
        return (k or math.inf) if found is None or is_as_asked else found

    def advantage_name(self, metric: str) -> str:
        if self.study.task != "cluster":
            return ""
        is_own = metric in self.study.own_metrics
        if metric in REWARD_CLUSTERS and not is_own:
            return CLUSTERS
        # kmx's own scores charge for noise. A user's may not.
        is_built_in = metric in self.study.stored_as and not is_own
        return NOISE if is_quality(metric) and not is_built_in else ""

    def advantage_text(self, metric: str) -> str:
        """Such as "7 clusters" or "12% noise"."""
        amount = self.advantage(metric)
        if self.advantage_name(metric) == NOISE:
            return f"{100 * amount:.3g}% noise"
        return f"{amount:.4g} clusters" if math.isfinite(amount) else "any number of clusters"


def caveats(entries: Iterable[Entry]) -> list[str]:
    """A sentence for each kind of data that is not the real thing."""
    kinds = grouped((e for e in entries if e.info.caveat), lambda entry: entry.info.caveat)
    return [
        f"{caveat.capitalize()} data: {', '.join(dict.fromkeys(e.cell.dataset for e in own))}."
        for caveat, own in kinds.items()
    ]
