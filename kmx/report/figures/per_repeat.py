from collections.abc import Iterator

from matplotlib.axes import Axes

from kmx.analysis.names import algorithm_name, by_data
from kmx.report.drawing import Picture
from kmx.report.figure_view import MetricFigure
from kmx.store.records import Cell
from kmx.store.results import Results

MOST_POINTS = 2000


class PerRepeat(MetricFigure):
    """A metric in each repeat, with each algorithm's mean."""

    def pictures(self, results: Results, cells: list[Cell]) -> Iterator[Picture]:
        study, metric = results.study, self.metric_name(results.study)
        values, notes = self.measured(results, cells)
        series = self.series(cells, study)

        # With the repeats that have no value, so that the others keep their places.
        shown = {cell: results.trials(cell).values(metric)[:MOST_POINTS] for cell in values}
        means = {cell: values[cell].mean() for cell in values}

        def draw(axes: Axes, group: list[Cell]) -> None:
            for cell in group:
                name, repeats = algorithm_name(cell), range(1, len(shown[cell]) + 1)
                color, marker = series[name].color, series[name].marker
                axes.plot(repeats, shown[cell], marker, color=color, ms=3.5, label=name)
                axes.axhline(means[cell], **{"linewidth": 1} | series[name].line)
            axes.set(xlabel="repeat", ylabel=metric)
            axes.locator_params("x", integer=True, min_n_ticks=1)

        if len(study.seeds) > MOST_POINTS:
            notes.append(f"The first {MOST_POINTS:,} repeats are shown.")
        groups = list(by_data(list(values), study).items())
        caption = ["A point is one repeat, and a line the mean of all.", *notes]
        return self.panels(f"{metric} in each repeat", groups, draw, caption)


VIEW = PerRepeat
