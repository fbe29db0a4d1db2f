"""Figures that show each repeat."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from kmx.analysis.grid import Grid, Row
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import MetricFigure

MOST_IN_A_ROW = 200
MOST_REPEATS = 2000


class Distribution(MetricFigure):
    """How a metric spreads over the repeats, for each algorithm."""

    def plot(self, grid: Grid, metric: str, notes: list[str]) -> Iterator[Picture]:
        series, names = self.series(grid), grid.algorithms

        def draw(axes: Axes, entries: Row) -> None:
            samples = [entry.values(metric) for entry in entries.values()]
            rows = np.array([names.index(name) for name in entries])
            colors = [series[name].color for name in entries]
            low, median, high = np.array([np.percentile(s, [25, 50, 75]) for s in samples]).T
            axes.use_sticky_edges = False
            axes.barh(rows, high - low, 0.7, low, color=colors, alpha=0.25, lw=0)
            for shown, row, color in zip(samples, rows, colors, strict=True):
                if len(shown) > MOST_IN_A_ROW:
                    shown = np.quantile(shown, np.linspace(0, 1, MOST_IN_A_ROW), method="nearest")
                sway = 0.25 if len(shown) > 1 else 0
                jitter = np.random.default_rng(0).uniform(-sway, sway, len(shown))
                axes.plot(shown, row + jitter, "o", color=color, ms=3, mew=0)
            axes.vlines(median, rows - 0.38, rows + 0.38, color=style.INK, lw=1.2)
            style.name_rows(axes, names)
            style.fit_numbers(axes, "x")
            axes.set_xlabel(metric)

        if len(grid.study.seeds) > MOST_IN_A_ROW:
            notes.append(f"{MOST_IN_A_ROW} repeats are drawn, evenly spaced by rank.")
        key = "A point is one repeat. The box spans the middle half; the black mark is the median."
        layout = style.rows_layout(names, len(grid.rows))
        return self.panels(f"Distribution of {metric}", grid.rows, draw, [key, *notes], **layout)


class PerRepeat(MetricFigure):
    """A metric in each repeat, with each algorithm's mean."""

    def plot(self, grid: Grid, metric: str, notes: list[str]) -> Iterator[Picture]:
        series = self.series(grid)

        def draw(axes: Axes, entries: Row) -> None:
            for name, entry in entries.items():
                sample = entry.trials.values(metric)  # With its gaps, so that each keeps its place.
                shown, look = sample[:MOST_REPEATS], series[name]
                repeats = range(1, len(shown) + 1)
                axes.plot(repeats, shown, look.marker, color=look.color, ms=3.5, label=name)
                axes.axhline(float(np.nanmean(sample)), **{"linewidth": 1} | look.line)
            axes.set(xlabel="repeat", ylabel=metric)
            axes.locator_params("x", integer=True, min_n_ticks=1)

        if len(grid.study.seeds) > MOST_REPEATS:
            notes.append(f"The first {MOST_REPEATS:,} repeats are shown.")
        caption = ["A point is one repeat, and a line the mean of all.", *notes]
        return self.panels(f"{metric} in each repeat", grid.rows, draw, caption)
