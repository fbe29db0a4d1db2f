"""The objective as a search goes on."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from pydantic import Field

from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid
from kmx.analysis.names import budget_of
from kmx.core.arrays import Matrix, Vector
from kmx.core.clustering import HISTORY_COLUMNS
from kmx.core.errors import Refused
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import FigureView

MOST_REPEATS = 100
MOST_STEPS = 300
AXIS_NAMES = {"iteration": "iteration", "evaluations": "distances computed", "seconds": "seconds"}


@dataclass(frozen=True)
class Curve:
    """The mean objective at each of `steps`. `second` is its mean after each run's first step.

    `band` has the lower and the upper quartile over the repeats.
    """

    steps: Vector
    means: Vector
    second: float
    band: Matrix

    def over_final(self) -> "Curve":
        final = self.means[-1] or 1
        return Curve(self.steps, self.means / final, self.second / final, self.band / final)


class Convergence(FigureView):
    """The objective's mean over the repeats as the search goes on.

    Objectives that are not all the SSE, or all Jc, are each divided by their own final value.
    """

    x: Literal["iteration", "evaluations", "seconds"] | None = Field(
        None, description="By default what the budget counts, or without one `iteration`."
    )

    def pictures(self, grid: Grid) -> Iterator[Picture]:
        units = [unit for cell in grid.cells for unit in budget_of(cell)]
        x: str = self.x or (units[0] if units else "iteration")
        has_steps = x == "iteration"
        xlabel = "restart" if has_steps and len(units) == len(grid.entries) else AXIS_NAMES[x]
        panels, notes = grid.each(lambda entry: _curve(entry, x))
        grid = grid.only(e for e in grid.entries if e.algorithm in panels.get(e.data, ()))
        series, shared = self.series(grid), _shared_objective(grid)
        if is_relative := not shared and len(panels) < len(grid.entries):
            panels = {d: {n: c.over_final() for n, c in own.items()} for d, own in panels.items()}

        def draw(axes: Axes, own: dict[str, Curve]) -> None:
            for name, curve in own.items():
                look = series[name].line
                # As a point, the result of `linkage` after all its merges would stretch the axis.
                if has_steps and len(curve.steps) == 1:
                    axes.axhline(curve.means[0], label=name, **look)
                    continue
                look |= {"marker": series[name].marker, "markevery": [-1]}
                joins = "default" if has_steps else "steps-post"
                axes.plot(curve.steps, curve.means, drawstyle=joins, label=name, **look)
                alpha = 0.15 if len(own) <= 3 or series[name].is_highlighted else 0.07
                shade = {"color": look["color"], "alpha": alpha, "linewidth": 0}
                shade["step"] = None if has_steps else "post"
                axes.fill_between(curve.steps, *curve.band, **shade)
            ylabel = "objective ÷ its final value" if is_relative else shared or "objective"
            axes.set(xlabel=xlabel, ylabel=ylabel)
            _fit_heights(axes, own.values())
            if has_steps:
                axes.locator_params("x", integer=True, nbins=int(1.8 * style.panel_width(axes)))
            else:
                axes.set_xscale("log")

        repeats = min(MOST_REPEATS, max(entry.summary["count"] for entry in grid.entries))
        is_level = has_steps and any(
            len(c.steps) == 1 for own in panels.values() for c in own.values()
        )
        is_cut = any(_ceiling(own.values()) for own in panels.values())
        sentences = {
            f"Means of {repeats} repeats, with their middle half shaded; a run that has ended "
            "keeps its last value.": repeats > 1,
            "A line without a marker is a method that records only its result.": is_level,
            "A start that would dwarf all later steps lies above its panel.": is_cut,
            "The objectives differ, so compare the curves' shapes, not their heights.": is_relative,
        }
        caption = [sentence for sentence, applies in sentences.items() if applies]
        return self.panels("Convergence", panels, draw, caption + notes)


def _curve(entry: Entry, x: str) -> Curve:
    column = 0 if x == "seconds" else HISTORY_COLUMNS.index(x)
    runs = _timelines(entry) if x == "seconds" else histories(entry)
    if x != "iteration":  # A logarithmic axis has no 0.
        runs = [run[run[:, column] > 0] for run in runs]
    if not (runs := [run for run in runs if len(run)]):
        entry.results.outputs(entry.cell)  # Refused with the true reason, if no trial finished.
        raise Refused(f"{entry.cell.algorithm} has no history against {AXIS_NAMES[x]}.")
    steps = np.unique(np.concatenate([run[:, column] for run in runs]))
    steps = steps[steps >= max(run[0, column] for run in runs)]
    steps = steps[np.unique(np.geomspace(1, len(steps), MOST_STEPS).round().astype(int) - 1)]
    reached = [run[run[:, column].searchsorted(steps, "right") - 1, -1] for run in runs]
    second = np.mean([run[min(1, len(run) - 1), -1] for run in runs])
    band = np.quantile(reached, [0.25, 0.75], axis=0)
    return Curve(steps, np.mean(reached, axis=0), float(second), band)


def _ceiling(curves: Collection[Curve]) -> float | None:
    """Where to end the axis, if the first step makes nearly all of the progress."""
    low = min(curve.means.min() for curve in curves)
    later = max(max(curve.second, curve.means[-1]) for curve in curves) - low
    high = max(curve.means.max() for curve in curves)
    is_dwarfed = 1e-4 * abs(low) < later < (high - low) / 8
    is_logarithmic = high >= 10 * low
    return low + 1.5 * later if is_dwarfed and not is_logarithmic else None


def _fit_heights(axes: Axes, curves: Collection[Curve]) -> None:
    low, high = axes.dataLim.intervaly
    if high >= 10 * low > 0:
        axes.set_yscale("log")
        return
    style.fit_numbers(axes, "y")
    if top := _ceiling(curves):
        axes.set_ylim(low - 0.05 * (top - low), top)


def histories(entry: Entry, most: int = MOST_REPEATS) -> list[Matrix]:
    """The histories of the first `most` finished trials, where they have one."""
    seeds = entry.trials.seeds[entry.trials.ok][:most]
    stored = (entry.results.outputs(entry.cell, seed).get("history") for seed in seeds)
    return [history for history in stored if history is not None]


def _timelines(entry: Entry) -> list[Matrix]:
    """Seconds and objective: of each better restart under a budget, else of the result alone."""
    trials, runs = entry.trials, []
    ends = np.column_stack([trials.values("seconds"), trials.values("objective")])[trials.ok]
    for seed, end in zip(trials.seeds[trials.ok][:MOST_REPEATS], ends, strict=False):
        outputs = entry.results.outputs(entry.cell, seed)
        is_timed = "seconds" in outputs and "history" in outputs
        runs.append(np.c_[outputs["seconds"], outputs["history"][:, -1]] if is_timed else end[None])
    return runs


def _shared_objective(grid: Grid) -> str | None:
    """The name of the metric that every entry minimises, if there is one."""
    trials = [entry.trials for entry in grid.entries]
    for metric in ("sse", "jc"):
        pairs = ((t.values("objective")[t.ok], t.values(metric)[t.ok]) for t in trials)
        if all(np.allclose(own, common, rtol=1e-6, atol=0) for own, common in pairs):
            return metric
    return None
