"""A report's figures: those that the config lists and those it has without being asked."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np

from kmx.analysis.grid import Grid
from kmx.analysis.names import algorithm_name
from kmx.analysis.ranks import ranking
from kmx.analysis.views import caveats_of, parse_view
from kmx.core.errors import Refused
from kmx.core.groups import grouped
from kmx.core.metric import is_timing
from kmx.report import style
from kmx.report.drawing import Drawing, draw
from kmx.report.figure_view import MOST_PANELS, FigureView
from kmx.report.figures import FIGURES
from kmx.report.figures.bars import Bars
from kmx.report.figures.clusters import CenterImages, PcaFigure, ProfileFigure, Silhouettes
from kmx.report.figures.convergence import Convergence, histories
from kmx.report.figures.critical_difference import CriticalDifference
from kmx.report.figures.repeats import Distribution
from kmx.report.figures.sweeps import Sweep, is_numeric, steps_of, varied_keys
from kmx.report.page import Note
from kmx.store.records import Cell
from kmx.store.results import Results

KEY, SUMMARY, RANKS = "Key figure", "Summary", "Comparison"
OWN = "Further figures"
MOST_METRICS = 3
MOST_ALGORITHMS = 30
MOST_SWEEPS = 2
MOST_PICTURED = 6  # Panels of convergence curves, and of clusters in a plane.
MOST_DETAILED = 3  # Runs that also get a profile and silhouettes.


@dataclass(frozen=True)
class Order:
    """A figure to draw. `remark` is added to its caption."""

    view: FigureView
    cells: list[Cell]
    remark: str = ""


def draw_figures(results: Results) -> dict[str, list[Drawing | Note]]:
    """Each section's figures."""
    return {
        section: [item for order in orders for item in _draw(order, results)]
        for section, orders in order_figures(results).items()
    }


def order_figures(results: Results) -> dict[str, list[Order]]:
    """The config's first figure, or else the first of all, leaves its section as the KEY."""
    homes = {name: section for section, (names, _) in SECTIONS.items() for name in names}
    orders: dict[str, list[Order]] = {section: [] for section in (*SECTIONS, OWN)}
    views = [parse_view(entry, FIGURES) for entry in results.study.config["figures"]]
    for view in views:
        orders[homes.get(view.kind, OWN)].append(Order(view, view.cells(results.study)))
    for section, (_, default) in SECTIONS.items():
        orders[section] = orders[section] or list(default(results))
    leading = [orders[homes.get(views[0].kind, OWN)]] if views else filter(None, orders.values())
    return {KEY: [own.pop(0) for own in islice(leading, 1)], **orders}


def _draw(order: Order, results: Results) -> list[Drawing | Note]:
    items: list[Drawing | Note] = []
    try:
        for picture in order.view.pictures(results, order.cells):
            stamp = " ".join(caveats_of(results.study, order.cells, picture.title))
            caption = f"{picture.caption} {order.remark}".strip()
            stamped = replace(picture, caption=caption, stamp=style.short(stamp, 130))
            items.append(draw(stamped, pdf=True))
    except Refused as refusal:
        items.append(Note(f"The figure “{order.view.heading}” is not shown. {refusal}"))
    return items


def _ranks(results: Results) -> Iterator[Order]:
    study, grid = results.study, Grid.of(results)
    for metric in _leading_metrics(results, study.cells, 1):
        if study.metrics[metric] is not None and len(grid.algorithms) <= MOST_ALGORITHMS:
            with suppress(Refused):  # As with one data set, where there is nothing to rank across.
                ranking(grid, metric)
                yield Order(CriticalDifference(metric=metric), study.cells)
                return


def _bars(results: Results) -> Iterator[Order]:
    """In place of distributions, where nothing is repeated."""
    cells, remark = _some(results.study.cells, MOST_PANELS)
    if len(cells) > 1 and not _is_repeated(results):
        for metric in _leading_metrics(results, cells)[:1]:
            yield Order(Bars(metric=metric), cells, remark)


def _distributions(results: Results) -> Iterator[Order]:
    cells, remark = _some(results.study.cells, MOST_PANELS)
    if _is_repeated(results):
        for metric in _leading_metrics(results, cells):
            yield Order(Distribution(metric=metric), cells, remark)


def _sweeps(results: Results) -> Iterator[Order]:
    everything = results.study.cells
    keys = varied_keys(everything)
    ordered = [key for key in keys if is_numeric(steps_of(everything, key))][:MOST_SWEEPS]
    for key in ordered:
        # Other sweeps would multiply the panels and lines, so they stay at their first value.
        cells = _at_first_values(everything, [other for other in keys if other != key])
        names = list(grouped(cells, lambda cell: cell.dataset))[:MOST_PANELS]
        cells = [cell for cell in cells if cell.dataset in names]
        remark = _part_of(len(cells), len(everything), "settings")
        metrics = _leading_metrics(results, cells, len(names) * len(ordered))
        # Two steps show little that the distributions do not.
        for metric in metrics if len(steps_of(cells, key)) > 2 else metrics[:1]:
            yield Order(Sweep(metric=metric, x=key), cells, remark)


def _convergence(results: Results) -> Iterator[Order]:
    cells = everything = results.study.cells
    if len(set(map(algorithm_name, cells))) > len(style.COLORS):
        cells = _at_first_values(cells, [*{key for c in cells for key in c.algorithm_settings}])
    cells, _ = _some(cells, MOST_PICTURED)
    if any(histories(results, cell, most=1) for cell in cells):
        yield Order(Convergence(), cells, _part_of(len(cells), len(everything), "settings"))


def _clusters(results: Results) -> Iterator[Order]:
    study = results.study
    finished = [cell for cell in study.cells if results.trials(cell).ok.any()]
    if study.task != "cluster" or not finished:
        return
    cells, remark = _best_of_each(results, finished)
    if flat := [cell for cell in cells if study.datasets[cell.data_key].columns > 1]:
        yield Order(PcaFigure(), flat, remark)
    if len(cells) > MOST_DETAILED or len({cell.dataset for cell in cells}) > 1:
        return
    are_images = all(map(results.has_images, cells))
    yield Order(CenterImages() if are_images else ProfileFigure(), cells, remark)
    yield Order(Silhouettes(), cells, remark)


def _best_of_each(results: Results, cells: list[Cell]) -> tuple[list[Cell], str]:
    """The algorithm with the lowest SSE on each of a few data settings, and a remark on it."""
    if len(cells) <= MOST_PICTURED:
        return cells, ""
    settings = _by_setting(cells)
    chosen = [
        min(group, key=lambda cell: results.trials(cell).of_best("sse"))
        for group in _spaced(settings, MOST_PICTURED)
    ]
    remark = _part_of(len(chosen), len(settings), "data settings")
    if len(settings) < len(cells):
        remark = f"Of the algorithms, that with the lowest SSE is shown. {remark}"
    return chosen, remark


def _by_setting(cells: list[Cell]) -> dict[Any, list[Cell]]:
    return grouped(cells, lambda cell: (cell.data_key, cell.k))


def _leading_metrics(results: Results, cells: list[Cell], panels: int = 0) -> list[str]:
    """The config's first metrics that have values, timing last; fewer where panels are many."""
    study = results.study
    measured = [
        metric
        for metric in study.metrics
        if any(np.isfinite(results.trials(cell).values(metric)).any() for cell in cells)
    ]
    measured.sort(key=lambda metric: (study.metrics[metric] is None, is_timing(metric)))
    panels = panels or len(_by_setting(cells))
    return measured[: min(MOST_METRICS, max(1, MOST_PANELS // panels))]


def _is_repeated(results: Results) -> bool:
    return any(results.trials(cell).ok.sum() > 1 for cell in results.study.cells)


def _some(cells: list[Cell], panels: int) -> tuple[list[Cell], str]:
    """The cells of at most `panels` data settings and MOST_ALGORITHMS, and a remark on it."""
    kept = chain(*_spaced(_by_setting(cells), panels))
    chosen = set(chain(*_spaced(grouped(kept, algorithm_name), MOST_ALGORITHMS)))
    return [cell for cell in cells if cell in chosen], _part_of(len(chosen), len(cells), "settings")


def _spaced(groups: dict[Any, list[Cell]], most: int) -> list[list[Cell]]:
    """At most `most` of the groups, evenly spaced from the first to the last."""
    listed = list(groups.values())
    kept = np.linspace(0, len(listed) - 1, min(len(listed), most)).round().astype(int)
    return [listed[index] for index in kept]


def _at_first_values(cells: list[Cell], keys: list[str]) -> list[Cell]:
    """Of each algorithm on each data set, the cells that have the first value of all `keys`."""

    def at(cell: Cell) -> list[object]:
        return [cell.k if key == "k" else cell.settings.get(key) for key in keys]

    groups = grouped(cells, lambda cell: (cell.dataset, cell.algorithm)).values()
    return [cell for group in groups for cell in group if at(cell) == at(group[0])]


def _part_of(shown: int, total: int, things: str) -> str:
    if shown == total:
        return ""
    return f"{shown} of {total:,} {things} are shown; list the figure in the config for others."


SECTIONS: dict[str, tuple[list[str], Callable[[Results], Iterator[Order]]]] = {
    SUMMARY: ([], _bars),
    "Distributions": (["distribution", "per_repeat"], _distributions),
    "Sweeps": (["sweep", "heatmap"], _sweeps),
    "Convergence": (["convergence"], _convergence),
    "Clusters": (["pca", "center_images", "profile", "silhouettes"], _clusters),
    RANKS: (["critical_difference"], _ranks),
}
"""The views that belong to each section, and what it shows if the config lists none of them."""
