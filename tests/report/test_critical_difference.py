import numpy as np
import pandas as pd

from kmx.analysis.ranks import Ranking
from kmx.report.figures.critical_difference import CriticalDifference, joined


def test_bars_are_the_longest_runs_within_reach():
    assert joined([1.0, 1.5, 2.2, 2.4, 5.0], 1.0) == [(1.0, 1.5), (1.5, 2.4)]


def bars_of(scores):
    found = Ranking(pd.DataFrame(scores, columns=["a", "b", "$c$"]), [])
    [axes] = CriticalDifference().of(found, "sse").paint().axes
    assert {"a (1.00)", "b (2.00)", "$c$ (3.00)"} <= {text.get_text() for text in axes.texts}
    return [np.round(line.get_xdata()).tolist() for line in axes.lines if line.get_linewidth() > 2]


def test_more_data_sets_tell_more_algorithms_apart():
    found = [bars_of(np.tile([1.0, 2, 3], (sets, 1))) for sets in (2, 6, 12)]
    assert found == [[[1, 3]], [[1, 2], [2, 3]], []]
