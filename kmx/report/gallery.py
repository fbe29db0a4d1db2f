"""A report's figures: which stand in which section."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from kmx.analysis.views import caveats_of, parse_view
from kmx.core.errors import Refused
from kmx.report import defaults, style
from kmx.report.defaults import Order
from kmx.report.drawing import Drawing, draw
from kmx.report.figures import FIGURES
from kmx.report.page import Note
from kmx.store.results import Results

KEY, SUMMARY, RANKS = "Key figure", "Summary", "Comparison"
OWN = "Further figures"
SECTIONS: dict[str, tuple[list[str], Callable[[Results], Iterator[Order]]]] = {
    SUMMARY: ([], defaults.bars),
    "Distributions": (["distribution", "per_repeat"], defaults.distributions),
    "Sweeps": (["sweep", "heatmap"], defaults.sweeps),
    "Convergence": (["convergence"], defaults.convergence),
    "Clusters": (["pca", "center_images", "profile", "silhouettes"], defaults.clusters),
    RANKS: (["critical_difference"], defaults.ranks),
}
"""The views that belong to each section, and what it shows if the config lists none of them."""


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
