"""The critical-difference diagram (Demšar, 2006)."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from kmx.analysis.grid import Grid
from kmx.analysis.ranks import Ranking, ranking
from kmx.analysis.significance import ALPHA
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import MetricFigure

ROW_INCHES = 0.22
BAR_ROWS = 0.45


class CriticalDifference(MetricFigure):
    """Mean ranks across data sets, joined where Nemenyi's test cannot tell them apart."""

    def plot(self, grid: Grid, metric: str, notes: list[str]) -> Iterator[Picture]:
        yield self.of(ranking(grid, metric), metric, notes)

    def of(self, found: Ranking, metric: str, notes: Sequence[str] = ()) -> Picture:
        order = sorted((rank, name) for name, rank in found.mean_ranks.items())
        # No gap in mean rank counts unless Friedman's test rejects.
        reach = found.critical_difference if found.friedman_p <= ALPHA else math.inf
        bars = joined([rank for rank, _ in order], reach)
        caption = [
            "Mean ranks; 1 is best.",
            found.overall_test,
            "A bar joins algorithms that Nemenyi's test, at 5%, does not tell apart.",
            *notes,
            *found.notes,
        ]
        paint = partial(_paint, order, bars, found.critical_difference, self.width)
        title = self.title or f"Mean ranks by {metric}"
        return Picture(title, lambda: self.embolden(paint()), " ".join(caption))


def _paint(
    order: list[tuple[float, str]], bars: list[tuple[float, float]], critical: float, width: float
) -> Figure:
    """x is the rank, and y counts rows of text down from the scale: the bars, then the names."""
    k = len(order)
    top, on_left = 0.8 + BAR_ROWS * len(bars), math.ceil(k / 2)
    figure, [axes] = style.new_figure(width=width, height=ROW_INCHES * (top + on_left + 3))
    ink: dict[str, Any] = {"color": style.INK, "clip_on": False}
    label: dict[str, Any] = {
        "va": "center",
        "size": 8.5 if width > 5 else 7,
        "textcoords": "offset points",
        "annotation_clip": False,
    }
    overhang = 0.04 * (k - 1)
    for i, (rank, name) in enumerate(order):
        if i < on_left:
            edge, row, offset, align = 1 - overhang, top + i, -4, "right"
        else:
            edge, row, offset, align = k + overhang, top + k - 1 - i, 4, "left"
        axes.plot([rank, rank, edge], [0, row, row], lw=0.8, **ink)
        text = f"{style.short(name, 26)} ({rank:.2f})"
        axes.annotate(text, (edge, row), (offset, 0), ha=align, **label)
    for i, (low, high) in enumerate(bars):
        ends, level = [low - overhang / 4, high + overhang / 4], [0.5 + BAR_ROWS * i] * 2
        axes.plot(ends, level, color=style.color(0), lw=3.5, solid_capstyle="butt", zorder=3)
    text = f"critical difference {critical:.2f}"
    if critical <= k - 1:
        axes.plot([1, 1 + critical], [-1.6, -1.6], marker="|", ms=6, lw=1, **ink)
    else:
        text += ", wider than the scale"
    axes.annotate(text, (1, -2.2), (0, 0), **label)
    axes.set(xlim=(1 - overhang, k + overhang), ylim=(top + on_left - 0.5, -2.7), yticks=[])
    axes.set_xticks(range(1, k + 1, math.ceil(k / 15)))
    axes.xaxis.tick_top()
    axes.spines[:].set_visible(False)
    axes.spines.top.set(visible=True, position=("data", 0), bounds=(1, k))
    return figure


def joined(ranks: list[float], reach: float) -> list[tuple[float, float]]:
    """The longest runs of the sorted `ranks` whose ends are less than `reach` apart."""
    bars, last = [], 0
    for start, low in enumerate(ranks):
        end = max(i for i, rank in enumerate(ranks) if rank - low < reach)
        if end > max(start, last):
            bars.append((low, ranks[end]))
            last = end
    return bars
