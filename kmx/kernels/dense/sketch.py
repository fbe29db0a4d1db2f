"""A narrow copy of the rows, whose distances have a known error.

Rows are moved by `-origin`, multiplied by a power of two, and stored in 32-bit words:

- SINGLES: a float32 per word. Distances are sums of squared differences.
- SHORTS: two int16 per word, in a unit of the row's own, so that an outlier costs the others no
  digits. Distances come from exact integer dot products, at twice the speed.
- BYTES: the user's uint8 rows themselves, widened to int16 as they are read.

A panel holds centres in the same form.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from kmx.kernels.simd.helpers import inline_helper
from kmx.kernels.simd.lanes import WIDTH, add_product, maximum, minimum, sqrt
from kmx.kernels.simd.machine import OCTET
from kmx.kernels.simd.structs import Bytes, Doubles, Floor, Single, Singles, in_order, struct
from kmx.kernels.source import UINT8, Source, padded

SINGLES, SHORTS, BYTES = range(3)
OVERREAD = 128  # Bytes that a kernel may read past the end of a row.
SPARE_CENTERS = 8  # And centres past the last.

SHORTEST, LONGEST = 2.0**-20, 2.0**36  # The longest row is scaled to within these lengths.
REMOTE = 2.0**56  # A centre beyond this length is taken to be this far from every row.
FAR = 2.0**60

_ROUNDING = 2.0**-24
NARROWEST_WHOLE, WIDEST_WHOLE = 12, 2**15  # Columns of rows that are kept as whole numbers.
SHORT_MAX = 32767.0
SHORT_LENGTH = 46000.0  # Its square fits an int32.


@struct
class Sketch:
    """Attributes:
    stride, panel_stride: Bytes from one row to the next, and from one centre to the next.
    last_row: Row `last`, where it is safe to read past its end.
    lengths, units: Each narrow row's length, and what 1 stands for in it. SINGLES store
        neither: their rounding goes by the length, which serves as the unit too.
    joined_origin: The origin, as many times over as `rows_at_once`.
    row_error: A narrow row is within this many units of the true one.
    center_error: Likewise for a centre.
    center_share: A narrow centre's error is at most this share of its length.
    center_limit: The most units in a centre's length, so that no dot product overflows.
    cancellation: A square's error, as a share of the row's squared length.
    floor: An error that any distance may have.
    over: The factor that covers all errors that go with the distance itself.
    """

    room: Bytes
    rows: Bytes
    scale: float
    kind: int
    words: int
    stride: int
    panel_stride: int
    last: int
    last_row: Bytes
    lengths: Singles
    units: Singles
    origin: Doubles
    joined_origin: Doubles
    row_error: Single
    center_error: Single
    center_share: Single
    center_limit: float
    cancellation: Single
    floor: Single
    over: Single


@struct
class Panel:
    """Narrow centres, padded with zeros.

    Attributes:
        bases: The part of a squared distance that depends on the centre alone.
        error, longest: The largest error and length of a centre, set by `note_extremes`.
    """

    room: Bytes
    rows: Bytes
    bases: Singles
    units: Singles
    error: Single
    longest: Single

    VARIABLES = ("error", "longest")


def best_kind(source: Source) -> int:
    """Whole numbers pay once rows are long enough to outweigh their more frequent near ties."""
    if not NARROWEST_WHOLE <= source.d <= WIDEST_WHOLE:
        return SINGLES
    return BYTES if source.form == UINT8 and source.d >= OVERREAD else SHORTS


@inline_helper
def rows_at_once(d: int) -> int:
    """How many rows are narrowed to float32 as one."""
    return WIDTH if d < 2 * WIDTH else 1


@lru_cache(256)
def plan_sketch(n: int, d: int, kind: int) -> tuple[int, tuple[Any, ...]]:
    """The size of the room, and the members after `scale`."""
    floor = Floor()
    if kind == SINGLES:
        words, stride, error, share = d, 4 * d, 2 * _ROUNDING, 2 * _ROUNDING
    else:
        words = (d + 1) // 2
        stride = d if kind == BYTES else 2 * padded(d, OCTET if d < 256 else 32)
        error = 0.51 * math.sqrt(d)
        share = 1.01 * error / SHORT_MAX
    floor.take(Sketch, rows=0 if kind == BYTES else n * stride + OVERREAD)
    rows = 0 if kind == SINGLES else n
    arrays = floor.take(
        Sketch, last_row=d + OVERREAD, origin=padded(d, WIDTH), lengths=rows, units=rows,
        joined_origin=padded(d * rows_at_once(d), WIDTH) * (kind == SINGLES),
    )  # fmt: skip
    return floor.size, in_order(
        Sketch,
        **arrays | ({} if kind == BYTES else {"last_row": (n - 1) * stride}),
        kind=kind,
        words=words,
        stride=stride,
        panel_stride=4 * padded(words, OCTET if kind == SINGLES else 2 * WIDTH),
        last=n - 1,
        row_error=0.0 if kind == BYTES else error,
        center_error=error,
        center_share=share,
        center_limit=SHORT_LENGTH,
        cancellation=0.0 if kind == SINGLES else 28 * _ROUNDING,
        floor=2.0**-50,
        over=(1 + _ROUNDING) ** (64 + (d if kind == SINGLES else 0)),
    )


def plan_panel(floor: Floor, d: int, k: int) -> tuple[Any, ...]:
    """The members after `room`, with space for centres of any kind."""
    count = k + SPARE_CENTERS
    arrays = floor.take(Panel, rows=count * 4 * padded(d, 2 * WIDTH), bases=count, units=count)
    return in_order(Panel, **arrays, error=0.0, longest=0.0)


@inline_helper
def narrow_row(sketch: Sketch, i: int) -> Bytes:
    return sketch.last_row if i == sketch.last else sketch.rows + i * sketch.stride


@inline_helper
def note_extremes(sketch: Sketch, panel: Panel, k: int) -> None:
    unit = base = np.float32(0)
    for c in range(k):
        unit, base = max(unit, panel.units[c]), max(base, panel.bases[c])
    panel.error = unit * sketch.center_error
    panel.longest = (unit if sketch.kind == SINGLES else 0) + math.sqrt(base) + panel.error


@inline_helper
def _error(sketch: Sketch, panel: Panel, distances: Any, lengths: Any, units: Any) -> Any:
    """How far row and centre together may be from where the narrow forms put them."""
    of_center = minimum((lengths + distances) * sketch.center_share, panel.error)
    return add_product(of_center + sketch.floor, units, sketch.row_error)


@inline_helper
def at_most(sketch: Sketch, panel: Panel, squares: Any, lengths: Any, units: Any) -> Any:
    """Upper bounds on true distances, from the narrow squares of rows with these lengths."""
    distances = sqrt(maximum(add_product(squares, lengths * sketch.cancellation, lengths), 0))
    return (distances + _error(sketch, panel, distances, lengths, units)) * sketch.over


@inline_helper
def at_least(sketch: Sketch, panel: Panel, squares: Any, lengths: Any, units: Any) -> Any:
    distances = sqrt(maximum(squares - lengths * sketch.cancellation * lengths, 0))
    under = np.float32(2) - sketch.over
    return distances * under - _error(sketch, panel, distances, lengths, units)


@inline_helper
def square_limit(sketch: Sketch, panel: Panel, distances: Any, lengths: Any, units: Any) -> Any:
    """The most that a narrow square can be, where the true distance is at most this."""
    most = (distances + _error(sketch, panel, distances, lengths, units)) * sketch.over
    return add_product(most * most, lengths * sketch.cancellation, lengths)


@inline_helper
def is_surely_nearer(sketch: Sketch, panel: Panel, i: int, upper: float, rival: float) -> bool:
    """A second look at overlapping bounds of row i.

    A row's error shifts its distances to two centres alike, where they lie near the origin: their
    squares differ by at most 4 × error × longest more or less. So it is in long, noisy rows.
    """
    if sketch.kind != SHORTS:
        return False
    error = np.float64(sketch.units[i]) * sketch.row_error
    high, low = upper - 0.999 * error, rival + 0.999 * error
    return low > high and (low - high) * (low + high) > 4.01 * error * panel.longest
