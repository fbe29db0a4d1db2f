"""A report's figures: those that the config lists and those it has without being asked."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np

from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid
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
from kmx.store.records import coordinates

T = TypeVar("T")

KEY, SUMMARY, RANKS = "Key figure", "Summary", "Comparison"
OWN = "Further figures"
MOST_METRICS = 3
MOST_ALGORITHMS = 30
MOST_SWEEPS = 2
MOST_PICTURED = 6  # Panels of convergence curves, and of clusters in a plane.
MOST_DETAILED = 3  # Runs that also get a profile and silhouettes.


class Order(NamedTuple):
    """A figure to draw. `remark` is added to its caption."""

    view: FigureView
    grid: Grid
    remark: str = ""


def draw_figures(grid: Grid) -> dict[str, list[Drawing | Note]]:
    """Each section's figures."""
    return {section: [*chain(*map(_draw, own))] for section, own in order_figures(grid).items()}


def order_figures(grid: Grid) -> dict[str, list[Order]]:
    """The config's first figure, or else the first of all, leaves its section as the KEY."""
    homes = {name: section for section, (names, _) in SECTIONS.items() for name in names}
    orders: dict[str, list[Order]] = {section: [] for section in (*SECTIONS, OWN)}
    views = [parse_view(entry, FIGURES) for entry in grid.study.config["figures"]]
    for view in views:
        orders[homes.get(view.kind, OWN)].append(Order(view, view.grid(grid.results)))
    for section, (_, default) in SECTIONS.items():
        orders[section] = orders[section] or list(default(grid))
    leading = [orders[homes.get(views[0].kind, OWN)]] if views else filter(None, orders.values())
    return {KEY: [own.pop(0) for own in islice(leading, 1)], **orders}


def _draw(order: Order) -> Iterator[Drawing | Note]:
    try:
        for picture in order.view.pictures(order.grid):
            stamp = style.short(" ".join(caveats_of(order.grid, picture.title)), 130)
            caption = f"{picture.caption} {order.remark}".strip()
            yield draw(replace(picture, caption=caption, stamp=stamp), pdf=True)
    except Refused as refusal:
        yield Note(f"The figure “{order.view.heading}” is not shown. {refusal}")


def _ranks(grid: Grid) -> Iterator[Order]:
    for metric in _leading_metrics(grid, 1) if len(grid.algorithms) <= MOST_ALGORITHMS else ():
        with suppress(Refused):  # As with one data set, where there is nothing to rank across.
            ranking(grid, metric)
            yield Order(CriticalDifference(metric=metric), grid)
            return


def _bars(grid: Grid) -> Iterator[Order]:
    """In place of distributions, where nothing is repeated."""
    some = _some(grid, MOST_PANELS)
    for metric in _leading_metrics(some)[:1] if some.entries[1:] and not grid.is_repeated else ():
        yield _part(Bars(metric=metric), some)


def _distributions(grid: Grid) -> Iterator[Order]:
    some = _some(grid, MOST_PANELS)
    for metric in _leading_metrics(some) if grid.is_repeated else ():
        yield _part(Distribution(metric=metric), some)


def _sweeps(grid: Grid) -> Iterator[Order]:
    keys = varied_keys(grid.cells)
    ordered = [key for key in keys if is_numeric(steps_of(grid.cells, key))][:MOST_SWEEPS]
    for key in ordered:
        # Other sweeps would multiply the panels and lines, so they stay at their first value.
        first = _at_first_values(grid, [other for other in keys if other != key])
        sets = [*grouped(first.entries, lambda entry: entry.cell.dataset).values()][:MOST_PANELS]
        some = grid.only(chain(*sets))
        metrics = _leading_metrics(some, len(sets) * len(ordered))
        # Two steps show little that the distributions do not.
        for metric in metrics if len(steps_of(some.cells, key)) > 2 else metrics[:1]:
            yield _part(Sweep(metric=metric, x=key), some)


def _convergence(grid: Grid) -> Iterator[Order]:
    if len(grid.algorithms) > len(style.COLORS):
        grid = _at_first_values(grid, [*{key for c in grid.cells for key in c.algorithm_settings}])
    some = _some(grid, MOST_PICTURED)
    if any(histories(entry, most=1) for entry in some.entries):
        yield _part(Convergence(), some)


def _clusters(grid: Grid) -> Iterator[Order]:
    some = finished = grid.only(entry for entry in grid.entries if entry.summary["count"])
    if grid.study.task != "cluster" or not finished.entries:
        return
    remark = ""
    if len(finished.entries) > MOST_PICTURED:
        rows = _spaced((row.values() for row in finished.rows.values()), MOST_PICTURED)
        some = grid.only(min(row, key=lambda entry: entry.trials.of_best("sse")) for row in rows)
        remark = _part_of(len(rows), len(finished.rows), "data settings")
        if len(finished.rows) < len(finished.entries):
            remark = f"Of the algorithms, that with the lowest SSE is shown. {remark}"
    if flat := [entry for entry in some.entries if entry.info.columns > 1]:
        yield Order(PcaFigure(), grid.only(flat), remark)
    if len(some.entries) <= MOST_DETAILED and len({cell.dataset for cell in some.cells}) == 1:
        are_images = all(map(grid.results.has_images, some.cells))
        yield Order(CenterImages() if are_images else ProfileFigure(), some, remark)
        yield Order(Silhouettes(), some, remark)


def _leading_metrics(grid: Grid, panels: int = 0) -> list[str]:
    """The config's first metrics that have values, timing last; fewer where panels are many."""
    measured = [m for m in grid.metrics if any(len(entry.values(m)) for entry in grid.entries)]
    measured.sort(key=lambda metric: (grid.metrics[metric] is None, is_timing(metric)))
    return measured[: min(MOST_METRICS, max(1, MOST_PANELS // (panels or len(grid.rows))))]


def _some(grid: Grid, panels: int) -> Grid:
    """At most `panels` data settings and MOST_ALGORITHMS."""
    rows, names = _spaced(grid.rows.values(), panels), _spaced(grid.algorithms, MOST_ALGORITHMS)
    return grid.only(row[name] for row in rows for name in names if name in row)


def _spaced(items: Iterable[T], most: int) -> list[T]:
    """At most `most`, evenly spaced from the first to the last."""
    listed = list(items)
    return [listed[round(at)] for at in np.linspace(0, len(listed) - 1, min(len(listed), most))]


def _at_first_values(grid: Grid, keys: list[str]) -> Grid:
    """Of each algorithm on each data set, the entries that have the first value of all `keys`."""

    def at(entry: Entry) -> list[object]:
        return [*map(coordinates(entry.cell).get, keys)]

    groups = grouped(grid.entries, lambda e: (e.cell.dataset, e.cell.algorithm)).values()
    return grid.only(entry for group in groups for entry in group if at(entry) == at(group[0]))


def _part(view: FigureView, some: Grid) -> Order:
    return Order(view, some, _part_of(len(some.entries), len(some.study.cells), "settings"))


def _part_of(shown: int, total: int, things: str) -> str:
    text = f"{shown} of {total:,} {things} are shown; list the figure in the config for others."
    return text if shown < total else ""


SECTIONS: dict[str, tuple[list[str], Callable[[Grid], Iterator[Order]]]] = {
    SUMMARY: ([], _bars),
    "Distributions": (["distribution", "per_repeat"], _distributions),
    "Sweeps": (["sweep", "heatmap"], _sweeps),
    "Convergence": (["convergence"], _convergence),
    "Clusters": (["pca", "center_images", "profile", "silhouettes"], _clusters),
    RANKS: (["critical_difference"], _ranks),
}
"""The views that belong to each section, and what it shows if the config lists none of them."""
