import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Array
from kmx.core.errors import Refused
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import GroupingFigure, panels_of

ACROSS = 10
MOST_IMAGES = 100


class CenterImages(GroupingFigure):
    """The best run's centres as images, for data such as MNIST."""

    def of(self, groupings: Sequence[Grouping], notes: Sequence[str] = ()) -> Iterator[Picture]:
        panels, left_out = panels_of(
            groupings, lambda grouping: (_images(grouping), grouping.sizes)
        )
        caption = ["Under each centre stand its cluster's number and, in brackets, its size."]
        if max(grouping.k for grouping in groupings) > MOST_IMAGES:
            caption.append(f"The first {MOST_IMAGES} are shown.")
        rows = max(math.ceil(len(images) / ACROSS) for _, (images, _) in panels)
        height = 0.95 * rows + (0.25 if len(panels) > 1 else 0)
        caption += [*notes, *left_out]
        return self.panels("Centres as images", panels, _draw, caption, columns=1, height=height)


def _images(grouping: Grouping) -> Array:
    data = grouping.data
    if data.image_shape is None or len(data.image_shape) != 2:
        raise Refused(f"The rows of {data.name or 'the table'} are not grey images.")
    centers = grouping.centers if grouping.distance == "euclidean" else grouping.means
    return data.in_user_units(centers[:MOST_IMAGES]).reshape(-1, *data.image_shape)


def _draw(axes: Axes, content: tuple[Array, Array]) -> None:
    """All centres on one sheet, since an axes for each would cost ten times as much."""
    images, sizes = content
    height, width = images.shape[1:]
    down, across = height + math.ceil(0.35 * max(height, width)), width + math.ceil(width / 14)
    sheet = np.full(
        (math.ceil(len(images) / ACROSS) * down, min(len(images), ACROSS) * across), np.nan
    )
    for j, image in enumerate(images):
        top, left = j // ACROSS * down, j % ACROSS * across
        sheet[top : top + height, left : left + width] = image
        x, y = left + (width - 1) / 2, top + (height + down - 1) / 2
        axes.text(
            x, y, f"{j + 1} ({sizes[j]})", ha="center", va="center", size=7.5, color=style.INK
        )
    axes.imshow(sheet, cmap="gray", interpolation="none")
    axes.set_axis_off()


VIEW = CenterImages
