"""One metric over one cell's repeats, as the tests take it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector
from kmx.store.records import MISSING, OK, UNFINISHED, Cell, Trials
from kmx.store.results import Results

UNDEFINED = "undefined"  # The trial finished, but the metric has no value on it.


@dataclass(frozen=True)
class Sample:
    """The values that there are, by seed.

    Attributes:
        exact: The one value would be the same under any seed.
        cross_validated: The repeats share their rows, so they are not independent evidence.
        folds: Then each repeat's value on each fold, if the trials kept them.
    """

    seeds: Array
    values: Vector
    exact: bool = False
    cross_validated: bool = False
    folds: Matrix | None = None


def is_timing(metric: str) -> bool:
    return metric.startswith("seconds")


def is_exact(cell: Cell, metric: str) -> bool:
    """A timing varies from run to run even where the answer does not."""
    return cell.deterministic and not is_timing(metric)


def sample_of(sources: Sequence[Results], cell: Cell, metric: str) -> Sample:
    """The cell's values in all of `sources`, each seed once."""
    parts = [results.trials(cell) for results in sources]
    values = np.concatenate([trials.values(metric) for trials in parts])
    seeds = np.concatenate([trials.seeds for trials in parts])
    present = np.flatnonzero(np.isfinite(values))
    if len(parts) > 1:
        present = present[np.unique(seeds[present], return_index=True)[1]]
        present = present[:1] if cell.deterministic else present
    sample = Sample(seeds[present], values[present], is_exact(cell, metric))
    if sources[0].study.task != "classify" or is_timing(metric):
        return sample
    homes = np.repeat(np.arange(len(parts)), [len(trials.seeds) for trials in parts])
    folds = [
        sources[homes[i]].outputs(cell, seeds[i]).get("folds", {}).get(metric) for i in present
    ]
    kept = all(scores is not None for scores in folds)
    return replace(
        sample, exact=False, cross_validated=True, folds=np.array(folds) if kept else None
    )


def pooled(parts: Sequence[Trials]) -> Trials:
    """One cell's trials in several folders, each seed once: finished, if it is so anywhere."""
    if len(parts) == 1:
        return parts[0]
    every = Trials.joined(parts)
    order = np.lexsort((every.status == MISSING, every.status != OK))
    kept = order[np.unique(every.seeds[order], return_index=True)[1]]
    scores = {name: values[kept] for name, values in every.scores.items()}
    return Trials(every.seeds[kept], every.status[kept], scores, {})


def gaps_in(trials: Trials, metric: str) -> dict[str, int]:
    """How many planned trials give no value, by reason."""
    counts = {status: trials.count(status) for status in UNFINISHED}
    counts[UNDEFINED] = int(np.count_nonzero(trials.ok & ~np.isfinite(trials.values(metric))))
    return {reason: count for reason, count in counts.items() if count}


def gaps_text(gaps: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in gaps.items())
