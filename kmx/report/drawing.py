"""A picture as the bytes of a PNG and a PDF file."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO

from matplotlib import ticker
from matplotlib.axis import Axis
from matplotlib.figure import Figure

RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
NO_FONT = "No installed font has some of these characters; Noto Sans CJK has most."


@dataclass(frozen=True, eq=False)
class Picture:
    """A figure whose numbers are computed, and that is yet to be drawn.

    Attributes:
        paint: Makes the figure.
        stamp: Small print in a corner, for what must stay with a file that loses its caption.
    """

    title: str
    paint: Callable[[], Figure]
    caption: str = ""
    stamp: str = ""


@dataclass(frozen=True)
class Drawing:
    title: str
    caption: str
    inches: float
    png: bytes
    pdf: bytes = b""


def draw(picture: Picture, *, pdf: bool = False) -> Drawing:
    figure, raster, vector = picture.paint(), BytesIO(), BytesIO()
    if picture.stamp:
        figure.suptitle(picture.stamp, x=0.995, ha="right", size=7, wrap=True)
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            _label_plainly(axis)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # Laid out once here, since saving would draw the whole figure twice for each format.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(raster, format="png", pil_kwargs={"compress_level": 3})
        if pdf:
            figure.savefig(vector, format="pdf", metadata={"CreationDate": None})
    lacks_glyphs = any("missing from font" in str(warning.message) for warning in caught)
    caption = f"{picture.caption} {NO_FONT}" if lacks_glyphs else picture.caption
    return Drawing(
        picture.title, caption, figure.get_figwidth(), raster.getvalue(), vector.getvalue()
    )


def _label_plainly(axis: Axis) -> None:
    """A logarithmic axis writes its labels as mathematics, which our figures leave unparsed."""
    if isinstance(axis.get_major_formatter(), ticker.LogFormatterMathtext):
        low, high = sorted(axis.get_view_interval())
        is_short = low > 1e-5 and high < 1e5
        axis.set_major_formatter("{x:g}" if is_short else lambda x, _: _with_power(x))
        if 0 < high < 4 * low:
            axis.set_major_locator(ticker.MaxNLocator(5))
        elif 0 < high < 100 * low:
            is_crowded = axis is axis.axes.xaxis and not is_short and high > 15 * low
            axis.set_major_locator(ticker.LogLocator(subs=(1, 3) if is_crowded else (1, 2, 5)))
    if axis.get_scale() == "log":
        axis.set_minor_locator(ticker.NullLocator())


def _with_power(number: float) -> str:
    digits, _, power = f"{number:.3e}".partition("e")
    factor = "" if float(digits) == 1 else f"{float(digits):g}×"
    return f"{factor}10{str(int(power)).translate(RAISED)}"
