from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from kmx.analysis.names import algorithm_name, algorithm_names, by_data
from kmx.core.arrays import Vector
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import MetricFigure
from kmx.store.records import Cell
from kmx.store.results import Results

MOST_POINTS = 200
CAPTION = "A point is one repeat. The box spans the middle half; the black mark is the median."


class Distribution(MetricFigure):
    """How a metric spreads over the repeats, for each algorithm."""

    def pictures(self, results: Results, cells: list[Cell]) -> Iterator[Picture]:
        study, metric = results.study, self.metric_name(results.study)
        values, notes = self.measured(results, cells)
        series = self.series(cells, study)
        names = algorithm_names(values)

        def draw(axes: Axes, group: list[Cell]) -> None:
            rows = np.array([names.index(algorithm_name(cell)) for cell in group])
            colors = [series[algorithm_name(cell)].color for cell in group]
            low, median, high = np.array([np.percentile(values[c], [25, 50, 75]) for c in group]).T
            axes.use_sticky_edges = False
            axes.barh(rows, high - low, 0.7, low, color=colors, alpha=0.25, lw=0)
            for cell, row, color in zip(group, rows, colors, strict=True):
                shown = _thinned(values[cell])
                sway = 0.25 if len(shown) > 1 else 0
                jitter = np.random.default_rng(0).uniform(-sway, sway, len(shown))
                axes.plot(shown, row + jitter, "o", color=color, ms=3, mew=0)
            axes.vlines(median, rows - 0.38, rows + 0.38, color=style.INK, lw=1.2)
            style.name_rows(axes, names)
            style.fit_numbers(axes, "x")
            axes.set_xlabel(metric)

        if len(study.seeds) > MOST_POINTS:
            notes.append(f"{MOST_POINTS} repeats are drawn, evenly spaced by rank.")
        groups = list(by_data(list(values), study).items())
        layout = style.rows_layout(names, len(groups))
        title = f"Distribution of {metric}"
        return self.panels(title, groups, draw, [CAPTION, *notes], **layout)


def _thinned(values: Vector) -> Vector:
    if len(values) <= MOST_POINTS:
        return values
    return np.quantile(values, np.linspace(0, 1, MOST_POINTS), method="nearest")


VIEW = Distribution
