from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from pydantic import Field

from kmx.analysis.names import cell_name, without
from kmx.analysis.rounding import rounded
from kmx.core.errors import Refused
from kmx.core.groups import grouped
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import MetricFigure
from kmx.report.figures.sweep import require_swept, steps_of, varied_keys
from kmx.store.records import Cell, Study, coordinates
from kmx.store.results import Results

MOST_NUMBERED = 12  # Rows.


class Heatmap(MetricFigure):
    """A metric's mean against two swept keys, for each algorithm and data set."""

    x: str | None = Field(None, description="A swept key, or `k`; by default the first swept.")
    y: str | None = Field(None, description="Another; by default the next.")

    def check(self, study: Study) -> None:
        super().check(study)
        require_swept(study, x=self.x, y=self.y)

    def pictures(self, results: Results, cells: list[Cell]) -> Iterator[Picture]:
        study, metric = results.study, self.metric_name(results.study)
        others = (key for key in varied_keys(cells) if key not in (self.x, self.y))
        x, y = self.x or next(others, ""), self.y or next(others, "")
        values, notes = self.measured(results, cells)
        swept = [cell for cell in values if x != y and {x, y} <= coordinates(cell).keys()]
        if not swept:
            raise Refused("It needs an algorithm with results along two swept keys.")
        rest = {cell: without(without(cell, x), y) for cell in study.cells}
        unswept = replace(study, cells=list(rest.values()))
        colors = "viridis_r" if study.metrics[metric] is False else "viridis"

        def draw(axes: Axes, group: list[Cell]) -> None:
            across, up = steps_of(group, x), steps_of(group, y)
            means = np.full((len(up), len(across)), np.nan)
            for cell in group:
                at = coordinates(cell)
                means[up.index(at[y]), across.index(at[x])] = values[cell].mean()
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

        groups = list(grouped(swept, lambda cell: cell_name(rest[cell], unswept)).items())
        better = "" if study.metrics[metric] is None else "; lighter is better"
        caption = [f"Means, with a scale for each panel{better}.", *notes]
        title = f"{metric} against {x} and {y}"
        return self.panels(title, groups, draw, caption, columns=min(len(groups), 2))


VIEW = Heatmap
