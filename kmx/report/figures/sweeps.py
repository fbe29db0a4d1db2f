"""Figures of a metric against swept keys."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy
from pydantic import Field

from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid
from kmx.analysis.names import algorithm_name, data_name, without
from kmx.analysis.rounding import rounded
from kmx.core.arrays import Vector
from kmx.core.errors import InputError, Refused
from kmx.core.groups import grouped
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import WHISKERS, MetricFigure, mean_and_whiskers
from kmx.store.records import Cell, Study, coordinates, swept_keys

MOST_NUMBERED = 12  # Rows of a heat map.

Curves = dict[str, dict[int | None, Vector]]
"""Each algorithm's values at each step of the sweep; at None if it does not take part."""


class SweptFigure(MetricFigure):
    """Pictures of a metric along the swept keys that `x` and `y` name."""

    def check(self, study: Study) -> None:
        super().check(study)
        keys = swept_keys(study.cells)  # One that `--set` has cut down to one value is still valid.
        for axis, key in self.model_dump(include={"x", "y"}, exclude_none=True).items():
            if key not in keys:
                raise InputError(f"{key!r} is not swept. Choose from: {', '.join(keys)}.", (axis,))


class Sweep(SweptFigure):
    """A metric's mean against a swept key or k."""

    x: str | None = Field(None, description="The swept key, or `k`; by default the first swept.")
    log: bool = Field(False, description="Make both axes logarithmic.")

    def plot(self, grid: Grid, metric: str, notes: list[str]) -> Iterator[Picture]:
        key = self.x or next(iter(varied_keys(grid.cells)), None)
        if key is None or len(steps := steps_of(grid.cells, key)) < 2:
            raise Refused(f"{key} has results at one value only." if key else "Nothing is swept.")
        series, repeated = self.series(grid, key), grid.is_repeated
        groups: dict[str, Curves] = {}
        for entry in grid.entries:
            cell, rest = entry.cell, without(entry.cell, key)
            curves = groups.setdefault(data_name(rest, grid.study), {})
            step = steps.index(coordinates(cell)[key]) if _has(cell, key) else None
            curves.setdefault(algorithm_name(rest), {})[step] = entry.values(metric)

        def draw(axes: Axes, curves: Curves) -> None:
            _draw_curves(axes, curves, steps, series, repeated)
            axes.set(xlabel=key, ylabel=metric)
            axes.set_xmargin(0.2 / style.panel_width(axes))
            self._scale(axes, steps)

        caption = [f"Points are means; {WHISKERS}."] if repeated else []
        swept = {n: g for n, g in groups.items() if any(None not in c for c in g.values())}
        if any(None in curve for curves in swept.values() for curve in curves.values()):
            caption.append(f"A line without markers is an algorithm with no sweep of {key}.")
        return self.panels(f"{metric} against {key}", swept, draw, caption + notes)

    def _scale(self, axes: Axes, steps: list[Any]) -> None:
        if self.log and axes.dataLim.y0 > 0:
            axes.set_yscale("log")
        else:
            style.fit_numbers(axes, "y")
        if not is_numeric(steps):
            style.name_ticks(axes, [str(step) for step in steps])
        elif steps[0] > 0 and (self.log or steps[-1] >= 100 * steps[0]):
            axes.set_xscale("log")
        elif len(steps) <= 5 and min(np.diff(steps)) > 0.15 * (steps[-1] - steps[0]):
            axes.set_xticks(steps)
        else:
            whole = all(type(step) is int for step in steps)
            axes.locator_params("x", nbins=int(1.6 * style.panel_width(axes)), integer=whole)


def _draw_curves(
    axes: Axes, curves: Curves, steps: list[Any], series: style.Looks, repeated: bool
) -> None:
    places = np.array(steps if is_numeric(steps) else range(len(steps)))
    for place, (name, curve) in enumerate(curves.items()):
        look = series[name].line
        if None in curve:
            axes.axhline(curve[None].mean(), label=name, **look)
            continue
        taken = [step for step in range(len(steps)) if step in curve]
        means, low, high = np.array([mean_and_whiskers(curve[step]) for step in taken]).T
        [line] = axes.plot(places[taken], means, marker=series[name].marker, label=name, **look)
        spread = axes.vlines(places[taken], low, high, color=look["color"], lw=1, alpha=0.7)
        if repeated:  # Side by side, so that one algorithm's whiskers do not hide another's.
            shift = (place - (len(curves) - 1) / 2) * min(2.5, 8 / len(curves))
            beside = offset_copy(axes.transData, axes.get_figure(root=True), shift, units="points")
            line.set_transform(beside)
            spread.set_transform(beside)


class Heatmap(SweptFigure):
    """A metric's mean against two swept keys, for each algorithm and data set."""

    x: str | None = Field(None, description="A swept key, or `k`; by default the first swept.")
    y: str | None = Field(None, description="Another; by default the next.")

    def plot(self, grid: Grid, metric: str, notes: list[str]) -> Iterator[Picture]:
        others = (key for key in varied_keys(grid.cells) if key not in (self.x, self.y))
        x, y = self.x or next(others, ""), self.y or next(others, "")
        swept = [e for e in grid.entries if x != y and {x, y} <= coordinates(e.cell).keys()]
        if not swept:
            raise Refused("It needs an algorithm with results along two swept keys.")
        colors = "viridis_r" if grid.metrics[metric] is False else "viridis"

        def name(entry: Entry) -> str:
            rest = without(entry.cell, x, y)
            return f"{algorithm_name(rest)} on {data_name(rest, grid.study)}"

        def draw(axes: Axes, group: list[Entry]) -> None:
            across, up = (steps_of([entry.cell for entry in group], key) for key in (x, y))
            means = np.full((len(up), len(across)), np.nan)
            for entry in group:
                at = coordinates(entry.cell)
                means[up.index(at[y]), across.index(at[x])] = entry.statistic(metric)
            mesh = axes.pcolormesh(range(len(across)), range(len(up)), means, cmap=colors)
            axes.figure.colorbar(mesh, ax=axes, label=metric, pad=0.02)
            texts = {place: rounded(float(mean)) for place, mean in np.ndenumerate(means)}
            letters = len(across) * (max(map(len, texts.values())) + 1)
            if letters * style.LETTER < style.panel_width(axes) - 1 and len(up) <= MOST_NUMBERED:
                for (i, j), text in texts.items():
                    ink = style.INK if mesh.to_rgba(means)[i, j, 1] > 0.55 else "white"
                    axes.text(j, i, text, ha="center", va="center", size=7, color=ink)
            style.name_ticks(axes, [str(step) for step in across])
            axes.set_yticks(range(len(up)), [str(step) for step in up])
            axes.set(xlabel=x, ylabel=y)

        groups = grouped(swept, name)
        better = "" if grid.metrics[metric] is None else "; lighter is better"
        caption = [f"Means, with a scale for each panel{better}.", *notes]
        title = f"{metric} against {x} and {y}"
        return self.panels(title, groups, draw, caption, columns=min(len(groups), 2))


def varied_keys(cells: list[Cell]) -> list[str]:
    """The keys, k among them, that take several values while all else stays the same."""
    return [
        key
        for key in swept_keys(cells)
        if len({repr(coordinates(without(cell, key))) for cell in cells}) < len(cells)
    ]


def steps_of(cells: list[Cell], key: str) -> list[Any]:
    """The values that `key` takes: numbers in rising order, others in the config's."""
    values = [coordinates(cell)[key] for cell in cells if _has(cell, key)]
    steps = list({repr(value): value for value in values}.values())
    return sorted(steps) if is_numeric(steps) else steps


def is_numeric(steps: list[Any]) -> bool:
    return all(type(step) in (int, float) for step in steps)


def _has(cell: Cell, key: str) -> bool:
    return cell.k is not None if key == "k" else key in cell.settings
