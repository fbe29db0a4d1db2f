"""How figures look."""

import math
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import findSystemFonts, fontManager
from matplotlib.rcsetup import cycler

# Petroff's (2021) sequence of ten, which stays distinct under the common colour deficiencies.
COLORS = (
    "#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6",
    "#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd",
)  # fmt: skip
# Seven shapes against ten colours: no pair comes twice among the first seventy.
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", "--", ":", "-.")
PALE = 0.6
INK = "#222222"
# Searched in this order. matplotlib's own DejaVu Sans has no Chinese, Japanese or Korean.
FONTS = (
    "DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic",
    "PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "WenQuanYi Zen Hei",
)  # fmt: skip

WIDTH = 7.2  # Inches: a journal's full text width, so that type prints at its nominal size.
HEIGHTS = {1.7: 1.6, 2.4: 2.3, 3.4: 2.4, 3.6: 2.9, WIDTH: 3.6}  # Of a panel, by its width.
LONGEST_LABEL = 48
LEGEND_LETTERS = 110  # In one line across the figure. An entry's symbol takes the room of eight.
LETTER = 0.068  # Inches, on average, in a tick label.
SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # A column called "$ per kg$" is text.
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # Spares a search for a free place.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 10),
    "axes.axisbelow": True,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "figure.dpi": 160,
    "pdf.fonttype": 42,  # Many journals refuse Type 3 fonts.
}


def color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


@dataclass(frozen=True)
class Series:
    """How one algorithm is drawn. A highlighted one is black, and the others then pale."""

    number: int
    is_highlighted: bool = False
    is_pale: bool = False

    @property
    def color(self) -> str:
        if self.is_highlighted:
            return INK
        red, green, blue = (1 - (1 - part) * PALE for part in to_rgb(color(self.number)))
        return to_hex((red, green, blue)) if self.is_pale else color(self.number)

    @property
    def marker(self) -> str:
        return marker(self.number)

    @property
    def line(self) -> dict[str, Any]:
        """Keywords for `Axes.plot` that tell lines apart in grey too."""
        if self.is_highlighted:
            return {"color": self.color, "linestyle": "-", "linewidth": 2, "zorder": 3}
        return {"color": self.color, "linestyle": DASHES[self.number % len(DASHES)]}


Looks = dict[str, Series]
"""By the algorithm's name."""


def short(text: str, longest: int = LONGEST_LABEL) -> str:
    """One line that fits an axis. The middle goes, since names often differ at their ends."""
    text, half = " ".join(text.split()), longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"


def new_figure(
    panels: int = 1,
    *,
    width: float = WIDTH,
    columns: int | None = None,
    height: float | None = None,
    **options: Any,
) -> tuple[Figure, list[Axes]]:
    """A figure, and its panels in reading order. A narrow one has fewer than `columns`.

    `height` is that of one row, in inches. `options` go to `Figure.subplots`.
    """
    _configure()
    columns = columns or (2 if panels == 4 else min(panels, 3))
    columns = min(columns, max(1, round(columns * width / WIDTH + 0.2)))
    rows = math.ceil(panels / columns)
    height = height or float(np.interp(width / columns, [*HEIGHTS], [*HEIGHTS.values()]))
    figure = Figure((width, rows * height), layout="constrained")
    FigureCanvasAgg(figure)
    grid = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in grid[panels:]:
        spare.remove()
    return figure, grid[:panels]


def add_legend(figure: Figure, longest: int = LONGEST_LABEL) -> None:
    """One legend under all panels, with each label once."""
    handles: dict[str, Any] = {}
    for axes in figure.axes:
        artists: list[Any] = [*axes.lines, *axes.collections, *axes.containers]
        for artist in artists:
            # matplotlib's own labels start with one of these; a user's may start with "_" too.
            if not (label := str(artist.get_label())).startswith(("_child", "_nolegend", "_cont")):
                handles.setdefault(short(label, longest), artist)
    if handles:
        letters = int(LEGEND_LETTERS * figure.get_figwidth() / WIDTH)
        fitting = max(letters // (max(map(len, handles)) + 8), 1)
        rows = math.ceil(len(handles) / fitting)
        columns = math.ceil(len(handles) / rows)
        labels = [f" {label}" for label in handles]  # Else one that starts with "_" is hidden.
        legend = figure.legend(
            [*handles.values()], labels, loc="outside lower center", ncols=columns
        )
        for line in legend.get_lines():  # The points of a crowded plot are too small to match.
            line.set_markersize(5)
        figure.set_figheight(figure.get_figheight() + 0.18 * rows + 0.1)


def panel_width(axes: Axes) -> float:
    """In inches, labels included."""
    grid = axes.get_gridspec()
    return axes.figure.bbox.width / axes.figure.dpi / (grid.ncols if grid else 1)


def name_panel(axes: Axes, name: str) -> None:
    """A title of two lines at most."""
    letters = int(panel_width(axes) * 12)
    axes.set_title(textwrap.fill(short(name, 2 * letters - 4), letters))


def label_outside(panels: Sequence[Axes]) -> None:
    """Where all panels have one axis label, keep it at the left and at the bottom only."""
    columns = grid.ncols if (grid := panels[0].get_gridspec()) else 1
    if len({axes.get_xlabel() for axes in panels}) == 1:
        for axes in panels[:-columns]:
            axes.set_xlabel("")
    if len({axes.get_ylabel() for axes in panels}) == 1:
        for place, axes in enumerate(panels):
            if place % columns:
                axes.set_ylabel("")


def name_ticks(axes: Axes, names: Sequence[str]) -> None:
    """Put `names` at 0, 1, 2... along the x axis, slanted if they would touch."""
    room = (panel_width(axes) - 0.6) / len(names)
    letters = max(1, int(room / LETTER) - 1)
    wrapped = [textwrap.wrap(name, letters, break_long_words=False) or [""] for name in names]
    slant: dict[str, Any] = {}
    if all(len(lines) <= 3 and max(map(len, lines)) <= letters for lines in wrapped):
        names = ["\n".join(lines) for lines in wrapped]
    else:
        names = [short(name, 28) for name in names]
        angle = 45 if room > 0.16 else 90
        slant = {"rotation": angle, "ha": "right", "va": "center", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(names)), names, **slant)
    axes.tick_params("x", pad=5 if slant else 3.5)


def rows_layout(names: Sequence[str], panels: int) -> dict[str, Any]:
    """Options for `new_figure`, where `name_rows` names the panels' rows.

    Long names leave room for two panels side by side.
    """
    height = 0.85 + len(names) * (0.32 if len(names) < 6 else 0.17)
    return {"height": height, "columns": min(panels, 2) if max(map(len, names)) > 24 else None}


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Put `names` at 0, 1, 2... down the y axis, in the first column of panels only."""
    place = axes.get_subplotspec()
    is_first = place is None or place.is_first_col()
    axes.set_yticks(range(len(names)), [short(name, 44) for name in names])
    axes.tick_params("y", left=is_first, labelleft=is_first)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="y", lw=0.6)


def fit_numbers(axes: Axes, axis: Literal["x", "y"]) -> None:
    """Ticks that do not touch, on a range that does not blow rounding up into a difference."""
    low, high = getattr(axes.dataLim, f"interval{axis}")
    size = max(abs(low), abs(high))
    if high - low < 1e-4 * size:
        axes.set(**{f"{axis}lim": (low - 1e-3 * size, high + 1e-3 * size)})
    if panel_width(axes) > 4:
        bins = 8
    elif axis == "y":
        bins = 5
    else:
        bins = 3 if 1e-3 < size < 1e6 else 2  # Very small and very large numbers are long.
    axes.locator_params(axis, nbins=bins, steps=[1, 2, 2.5, 5, 10], min_n_ticks=2)


@cache
def _configure() -> None:
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(SETTINGS)
    matplotlib.rcParams["axes.prop_cycle"] = cycler(color=COLORS)
    # matplotlib lists the system's fonts only once, and a user may have added one since.
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):  # As matplotlib does with files it cannot read.
            fontManager.addfont(path)
    installed = set(fontManager.get_font_names())
    matplotlib.rcParams["font.family"] = [family for family in FONTS if family in installed]
