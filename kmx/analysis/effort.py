"""A slow method beside what restarts of a quick one reach in the same time."""

import numpy as np

from kmx.analysis.baseline import baselines
from kmx.analysis.entry import Entry, caveats
from kmx.analysis.grid import Grid
from kmx.analysis.rounding import digits_to_tell_apart
from kmx.analysis.table import Estimate, Table, Value
from kmx.core.arrays import Vector
from kmx.core.errors import Refused
from kmx.core.metric import is_quality


def best_of_restarts(objectives: Vector, values: Vector, restarts: int) -> float:
    """The mean, over all sets of `restarts` runs, of the value of its run of least objective."""
    runs = len(values)
    # The i-th lowest of the runs leads C(runs - i, restarts - 1) of the C(runs, restarts) sets.
    behind = np.arange(runs - 1, 0, -1)
    steps = np.maximum(behind - restarts + 1, 0) / behind
    shares = restarts / runs * np.concatenate([[1], np.cumprod(steps)])
    return float(shares @ values[np.argsort(objectives, kind="stable")])


def effort_table(grid: Grid, metric: str, baseline: str | None) -> Table:
    """Each slower algorithm beside restarts of k-means++ or, without that, of the baseline."""
    if not is_quality(metric):
        raise Refused("Equal effort needs a metric of quality, such as sse.")
    usual = grid.textbook("kmeans++")
    if not (name := usual.algorithm if usual else baseline):
        raise Refused("Equal effort needs kmeans++ among the algorithms, or a baseline.")
    against = baselines(grid, name)
    matches = [
        (slow, quick, restarts)
        for row in grid.rows.values()
        for slow in row.values()
        if (quick := row.get(against.get(slow.algorithm, "")))
        and slow.statistic(metric) is not None
        and (restarts := _restarts(slow, quick, metric))
    ]
    if not matches:
        raise Refused(
            f"Equal effort needs the trials of {name} from random starts, and of a method that "
            "takes at least twice as long."
        )
    notes = [
        f"Restarts: how many runs of {name} fit in the algorithm's median time. The last column is "
        "the expected result of keeping the run with the lowest objective, estimated from the "
        "stored repeats. There is no test."
    ]
    if any(restarts > quick.summary["count"] for _, quick, restarts in matches):
        notes.append("Used: no more than the repeats that are stored.")
    return Table(
        f"{metric}: at equal time",
        ["Data", "Algorithm", "Its mean", "Restarts", "Used", f"Restarted {name}"],
        [_row(*match, metric) for match in matches],
        notes + caveats(slow for slow, _, _ in matches),
        keys=2,
    )


def _restarts(slow: Entry, quick: Entry, metric: str) -> int:
    """How many runs of `quick` fit in the time of one of `slow`; 0 unless at least two do."""
    if not (slow.sources and quick.sources) or quick.cell.deterministic:
        return 0
    # A restart is chosen by its objective, which a classifier lacks.
    has_values = all(quick.statistic(name) is not None for name in (metric, "objective"))
    if not (has_values and quick.is_whole(metric)):
        return 0
    # Medians, since one interruption can outlast a hundred quick runs.
    times = slow.statistic("seconds", "median"), quick.statistic("seconds", "median")
    restarts = int(times[0] / times[1]) if times[0] and times[1] else 0
    # Seeds that clustered different rows are not restarts of one problem.
    return restarts if restarts > 1 and quick.common_seed is None else 0


def _row(slow: Entry, quick: Entry, restarts: int, metric: str) -> list[Value]:
    objectives, values = (quick.trials.values(m)[quick.trials.ok] for m in ("objective", metric))
    used = min(restarts, len(values))
    own, reached = slow.statistic(metric) or 0.0, best_of_restarts(objectives, values, used)
    digits = digits_to_tell_apart([own, reached])
    is_level = slow.advantage(metric) == quick.advantage(metric)
    remarks = slow.gaps_text(metric), "" if is_level else slow.advantage_text(metric)
    mean = Estimate(own, digits=digits, remark=", ".join(filter(None, remarks)))
    return [slow.data, slow.algorithm, mean, restarts, used, Estimate(reached, digits=digits)]
