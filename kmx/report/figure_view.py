"""What the figures share: their base classes, panels and legends."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from statistics import stdev
from typing import Any, NamedTuple, TypeVar

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from pydantic import Field

from kmx.analysis.attempts import attempt
from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid
from kmx.analysis.grouping import Grouping
from kmx.analysis.names import algorithm_name, algorithm_names, meaning, without
from kmx.analysis.views import View
from kmx.core.arrays import Vector
from kmx.core.errors import Refused, unknown
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.store.records import Cell, Study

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

    def series(self, grid: Grid, *keys: str) -> style.Looks:
        """Each algorithm's look, by its name without the swept `keys`.

        It is the same in all of a study's figures, unless there are more algorithms than colours.
        """
        cells = [without(cell, *keys) for cell in grid.study.cells]
        names, chosen = algorithm_names(cells), self.highlighted(cells)
        if len(names) > len(style.COLORS):
            names = algorithm_names(without(cell, *keys) for cell in grid.cells)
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

    def pictures(self, grid: Grid) -> Iterator[Picture]:
        raise NotImplementedError

    def panels(
        self,
        title: str,
        contents: Mapping[str, Content],
        draw: Callable[[Axes, Content], object],
        caption: Iterable[str],
        **layout: Any,
    ) -> Iterator[Picture]:
        """A panel for each named content, MOST_PANELS to a picture, over one legend.

        `title` gives way to the config's. `layout` goes to `style.new_figure`.
        """
        heading, sentences = self.title or title, " ".join(dict.fromkeys(caption))
        names = list(contents)
        if len(names) == 1 and names[0]:
            heading += f": {names[0]}"

        def paint(part: list[str]) -> Figure:
            figure, panels = style.new_figure(len(part), width=self.width, **layout)
            for axes, name in zip(panels, part, strict=True):
                draw(axes, contents[name])
                axes.set(**self.model_dump(include={"xlabel", "ylabel"}, exclude_none=True))
                if len(names) > 1:
                    style.name_panel(axes, name)
            style.label_outside(panels)
            style.add_legend(figure)
            return self.embolden(figure)

        for first in range(0, len(names), MOST_PANELS):
            name = f"{heading} (continued)" if first else heading
            yield Picture(name, partial(paint, names[first : first + MOST_PANELS]), sentences)


class Sheet(NamedTuple):
    """What stands around a figure's panels. `layout` goes to `style.new_figure`."""

    title: str
    caption: list[str]
    layout: dict[str, Any]


class GroupingFigure(FigureView):
    """A panel for each cell's best trial. `of` also serves partitions that no run stored."""

    def require(self, grouping: Grouping) -> object:
        """Raise Refused if it cannot be drawn."""
        return None

    def sheet(self, groupings: list[Grouping]) -> Sheet:
        raise NotImplementedError

    def draw(self, axes: Axes, grouping: Grouping) -> None:
        raise NotImplementedError

    def of(self, groupings: Iterable[Grouping], notes: Sequence[str] = ()) -> Iterator[Picture]:
        shown, left_out = attempt(groupings, self.require)
        title, caption, layout = self.sheet(list(shown))
        panels = {grouping.name: grouping for grouping in shown}
        return self.panels(title, panels, self.draw, [*caption, *notes, *left_out], **layout)

    def pictures(self, grid: Grid) -> Iterator[Picture]:
        groupings, notes = attempt(self.fitting(grid), Grouping.of)
        return self.of(groupings.values(), best_run_note(groupings) + notes)


class MetricFigure(FigureView):
    """Pictures of one metric."""

    metric: str | None = Field(None, description="The metric; the config's first by default.")

    def pictures(self, grid: Grid) -> Iterator[Picture]:
        metric = self.metric or next(iter(grid.metrics))
        planned = sum(len(entry.trials.seeds) for entry in grid.entries)
        if not (found := sum(len(entry.values(metric)) for entry in grid.entries)):
            raise Refused(f"No trial has a value of {metric}.")
        notes = [f"{metric}: {text}"] if (text := meaning(grid.study, metric)) else []
        if found < planned:
            notes.append(f"{planned - found:,} of {planned:,} trials have no value of {metric}.")
        return self.plot(grid.only(e for e in grid.entries if len(e.values(metric))), metric, notes)

    def plot(self, grid: Grid, metric: str, notes: list[str]) -> Iterator[Picture]:
        """Each of the grid's entries has values of the metric."""
        raise NotImplementedError


def mean_and_whiskers(values: Vector) -> tuple[float, float, float]:
    """The mean, then the low and the high end of its WHISKERS."""
    mean, sd = values.mean(), stdev(values.tolist()) if len(values) > 1 else 0
    return mean, max(mean - sd, values.min()), min(mean + sd, values.max())


def best_run_note(entries: Iterable[Entry]) -> list[str]:
    repeated = any(len(entry.trials.seeds) > 1 for entry in entries)
    return ["Shown is the run with the lowest objective."] if repeated else []
