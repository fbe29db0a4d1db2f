"""What the figures share: their base classes, panels and legends."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from statistics import stdev
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from pydantic import Field

from kmx.analysis.attempts import attempt
from kmx.analysis.grouping import Grouping
from kmx.analysis.names import algorithm_name, algorithm_names
from kmx.analysis.selection import require_metric
from kmx.analysis.views import View
from kmx.core.arrays import Vector
from kmx.core.errors import Refused, unknown
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.store.records import Cell, Study
from kmx.store.results import Results

Content = TypeVar("Content")

MOST_PANELS = 12
MOST_SERIES = 100
WHISKERS = "whiskers reach one standard deviation either way, within the range of the repeats"


class FigureView(View):
    width: float = Field(style.WIDTH, ge=2, le=20, description="In inches; 3.4 suits one column.")
    xlabel: str | None = Field(None, description="In place of the x axis' own label.")
    ylabel: str | None = Field(None, description="In place of the y axis' own label.")
    highlight: str | None = Field(None, description="The algorithm that is to stand out.")

    def check(self, study: Study) -> None:
        super().check(study)
        if self.highlight is not None and not self.highlighted(self.cells(study)):
            names = algorithm_names(self.cells(study))
            raise unknown("algorithm", self.highlight, names, ("highlight",))

    def highlighted(self, cells: Iterable[Cell]) -> list[str]:
        """The bare name of a swept algorithm stands for all its settings."""
        return algorithm_names(
            c for c in cells if self.highlight in (c.algorithm, algorithm_name(c))
        )

    def series(self, cells: Iterable[Cell], study: Study) -> dict[str, style.Series]:
        """Each algorithm's look, by its name.

        It is the same in all of a study's figures, unless there are more algorithms than colours.
        """
        names, chosen = algorithm_names(study.cells), self.highlighted(study.cells)
        if len(names) > len(style.COLORS):
            names = algorithm_names(cells)
        if len(names) > MOST_SERIES:
            raise Refused(f"It would show {len(names):,} algorithms. Choose some with `where`.")
        return {
            name: style.Series(number, name in chosen, bool(chosen) and name not in chosen)
            for number, name in enumerate(names)
        }

    def embolden(self, figure: Figure) -> Figure:
        """Wherever the highlighted algorithm is named."""
        for text in figure.findobj(Text) if self.highlight else ():
            if f"{text.get_text().strip()} (".startswith(f"{self.highlight} ("):
                text.set_fontweight("bold")
        return figure

    def pictures(self, results: Results, cells: list[Cell]) -> Iterator[Picture]:
        raise NotImplementedError

    def panels(
        self,
        title: str,
        contents: Sequence[tuple[str, Content]],
        draw: Callable[[Axes, Content], object],
        caption: Iterable[str],
        **layout: Any,
    ) -> Iterator[Picture]:
        """A panel for each named content, MOST_PANELS to a picture, over one legend.

        `title` gives way to the config's. `layout` goes to `style.new_figure`.
        """
        heading, sentences = self.title or title, " ".join(dict.fromkeys(caption))
        is_alone = len(contents) == 1
        if is_alone and contents[0][0]:
            heading += f": {contents[0][0]}"

        def paint(part: Sequence[tuple[str, Content]]) -> Figure:
            figure, panels = style.new_figure(len(part), width=self.width, **layout)
            for axes, (name, content) in zip(panels, part, strict=True):
                draw(axes, content)
                axes.set(**self.model_dump(include={"xlabel", "ylabel"}, exclude_none=True))
                if not is_alone:
                    style.name_panel(axes, name)
            style.label_outside(panels)
            style.add_legend(figure)
            return self.embolden(figure)

        for first in range(0, len(contents), MOST_PANELS):
            part = contents[first : first + MOST_PANELS]
            name = f"{heading} (continued)" if first else heading
            yield Picture(name, partial(paint, part), sentences)


class GroupingFigure(FigureView):
    """Pictures of the cells' best trials. `of` also serves partitions that no run stored."""

    def of(self, groupings: Sequence[Grouping], notes: Sequence[str] = ()) -> Iterator[Picture]:
        raise NotImplementedError

    def pictures(self, results: Results, cells: list[Cell]) -> Iterator[Picture]:
        groupings, notes = attempt(cells, lambda cell: Grouping.of(results, cell))
        return self.of(groupings, best_run_note(results.study, cells) + notes)


class MetricFigure(FigureView):
    """Pictures of one metric."""

    metric: str | None = Field(None, description="The metric; the config's first by default.")

    def check(self, study: Study) -> None:
        super().check(study)
        if self.metric is not None:
            require_metric(self.metric, study.metrics, "metric")

    def metric_name(self, study: Study) -> str:
        return self.metric or next(iter(study.metrics))

    def measured(self, results: Results, cells: list[Cell]) -> tuple[dict[Cell, Vector], list[str]]:
        """The metric's values in each cell that has any, and notes on the trials without one."""
        metric = self.metric_name(results.study)
        values = {cell: results.trials(cell).values(metric) for cell in cells}
        finite = {cell: v[np.isfinite(v)] for cell, v in values.items()}
        planned, found = (sum(map(len, each.values())) for each in (values, finite))
        if not found:
            raise Refused(f"No trial has a value of {metric}.")
        note = f"{planned - found:,} of {planned:,} trials have no value of {metric}."
        return {cell: v for cell, v in finite.items() if len(v)}, [note] if found < planned else []


def panels_of(
    groupings: Iterable[Grouping], content: Callable[[Grouping], Content]
) -> tuple[list[tuple[str, Content]], list[str]]:
    """Each grouping's name and content, and a note on those that have nothing to show."""
    return attempt(groupings, lambda grouping: (grouping.name, content(grouping)))


def mean_and_whiskers(values: Vector) -> tuple[float, float, float]:
    """The mean, then the low and the high end of its WHISKERS."""
    mean, sd = values.mean(), stdev(values.tolist()) if len(values) > 1 else 0
    return mean, max(mean - sd, values.min()), min(mean + sd, values.max())


def best_run_note(study: Study, cells: Iterable[Cell]) -> list[str]:
    repeated = any(len(study.seeds_of(cell)) > 1 for cell in cells)
    return ["Shown is the run with the lowest objective."] if repeated else []
