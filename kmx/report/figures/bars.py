"""Bar charts."""

from collections.abc import Iterator
from functools import partial
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from pydantic import Field, model_validator

from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid
from kmx.analysis.rounding import rounded
from kmx.analysis.views.outputs import output_columns
from kmx.core.errors import Refused
from kmx.core.metric import is_timing
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import WHISKERS, MetricFigure, best_run_note, mean_and_whiskers

Bar = tuple[float, float, float]
"""Its height, and the ends of its whiskers."""
Heights = dict[str, dict[str, Bar]]
"""Each algorithm's bars, by name."""

MOST_NAMES = 40
LIKE_SCALE = 10
HATCHES = ("", "////", "....")  # For each further round of the colours.


class Bars(MetricFigure):
    """A metric's mean by data set and algorithm, or the best trial's output, such as weights."""

    output: str | None = Field(
        None, description="In place of a metric: a vector, or a table's first and last column."
    )

    @model_validator(mode="after")
    def _one_quantity(self) -> Self:
        if self.metric and self.output:
            raise ValueError("Give `metric` or `output`, not both.")
        return self

    def pictures(self, grid: Grid) -> Iterator[Picture]:
        return self._of_output(grid, self.output) if self.output else super().pictures(grid)

    def plot(self, grid: Grid, metric: str, notes: list[str]) -> Iterator[Picture]:
        by_name, _ = grid.each(lambda entry: mean_and_whiskers(entry.values(metric)))
        series, names = self.series(grid), grid.algorithms
        if grid.is_repeated:
            notes.insert(0, f"Bars are means; {WHISKERS}.")
        # Data sets share an axis only where the smallest bars would still be readable.
        peaks = [max(abs(bar[0]) for bar in bars.values()) for bars in by_name.values()]
        alike = max(peaks) <= LIKE_SCALE * min(peaks) or (max(peaks) <= 1 and not is_timing(metric))
        if alike and len(by_name) > 1 and len(names) <= len(style.COLORS):
            heights = {n: {d: bars[n] for d, bars in by_name.items() if n in bars} for n in names}
            return self._upright(metric, {"": heights}, series, notes)
        draw = partial(_draw_level, metric, names, series)
        layout = style.rows_layout(names, len(by_name))
        return self.panels(metric, by_name, draw, notes, **layout)

    def _of_output(self, grid: Grid, output: str) -> Iterator[Picture]:
        def bars(entry: Entry) -> dict[str, Bar]:
            columns = list(output_columns(entry, output).values())
            if not columns or not {int, float} & set(map(type, columns[-1])):
                raise Refused(f"The output {output!r} of {entry.algorithm} holds no numbers.")
            names = columns[0] if len(columns) > 1 else [""]
            pairs = zip(names, columns[-1], strict=True)
            return {str(n): (v, v, v) for n, v in pairs if type(v) in (int, float)}

        panels, notes = grid.each(bars)
        return self._upright(output, panels, self.series(grid), best_run_note(grid.entries) + notes)

    def _upright(
        self, quantity: str, panels: dict[str, Heights], series: style.Looks, notes: list[str]
    ) -> Iterator[Picture]:
        draw = partial(_draw_upright, quantity, series)
        widest = max(len(bars) for heights in panels.values() for bars in heights.values())
        columns = min(len(panels), 2) if widest > 6 else None
        return self.panels(quantity, panels, draw, notes, columns=columns)


def _draw_level(
    metric: str, names: list[str], series: style.Looks, axes: Axes, bars: dict[str, Bar]
) -> None:
    """One data setting, with a row for each of the algorithms in `names`."""
    means, low, high = np.array(list(bars.values())).T
    rows = [names.index(name) for name in bars]
    axes.barh(rows, means, color=[series[name].color for name in bars])
    axes.hlines(rows, low, high, color=style.INK, lw=0.8)
    # The figures too, since a short bar beside a long one shows nothing.
    for row, mean, end in zip(rows, means, np.maximum(high, 0), strict=True):
        text = f"{mean:,.0f}" if 1e3 <= abs(mean) < 1e12 else rounded(mean, 3)
        axes.text(end, row, f" {text}", va="center", size=7)
    axes.set_xmargin(0.9 / style.panel_width(axes))
    axes.ticklabel_format(axis="x", scilimits=(-4, 6))
    style.name_rows(axes, names)
    axes.locator_params("x", nbins=int(1.2 * style.panel_width(axes)))
    axes.set_xlabel(metric)
    axes.grid(axis="x")


def _draw_upright(quantity: str, series: style.Looks, axes: Axes, heights: Heights) -> None:
    """A group of bars for each name, with the algorithms side by side in it."""
    names = list(dict.fromkeys(name for bars in heights.values() for name in bars))
    width = 0.8 / len(heights)
    for place, (algorithm, bars) in enumerate(heights.items()):
        x = np.flatnonzero([name in bars for name in names]) - 0.4 + (place + 0.5) * width
        tops, low, high = np.array([bars[name] for name in names if name in bars]).T
        hatch = HATCHES[series[algorithm].number // len(style.COLORS) % len(HATCHES)]
        color = series[algorithm].color
        axes.bar(x, tops, width, fc=color, ec="white", lw=0.3, hatch=hatch, label=algorithm)
        axes.vlines(x, low, high, color=style.INK, lw=0.8)
    if len(names) <= min(MOST_NAMES, 9 * style.panel_width(axes)):
        style.name_ticks(axes, names)
    else:
        ticks = np.linspace(0, len(names) - 1, 4).round().astype(int)
        axes.set_xticks(ticks, [style.short(names[tick], 10) for tick in ticks])
    axes.set_ylabel(quantity)
    axes.grid(axis="y")
