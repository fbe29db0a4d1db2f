from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy.sparse import csr_array

from kmx.analysis.grouping import SAMPLE_ROWS, Grouping
from kmx.analysis.projection import plane_of
from kmx.core.arrays import Labels, Matrix
from kmx.core.sampling import sample_rows
from kmx.report import scatter, style
from kmx.report.drawing import Picture
from kmx.report.figure_view import GroupingFigure, panels_of

Scatter = tuple[Matrix, Labels, list[str]]
"""The rows' positions, their clusters (-1 for noise), and the names of the two axes."""


class Pca(GroupingFigure):
    """The best run's clusters on two principal components. Two columns are drawn as they are."""

    def of(self, groupings: Sequence[Grouping], notes: Sequence[str] = ()) -> Iterator[Picture]:
        panels, left_out = panels_of(groupings, _place)
        caption = [scatter.CAPTION]
        flat = all(len(grouping.data.columns) == 2 for grouping in groupings)
        if not flat:
            caption.append("Clusters that overlap in this plane may lie apart in other directions.")
        caption += [*notes, *left_out, *(note for g in groupings for note in g.sample_notes)]
        title = "Clusters" if flat else "Clusters on two principal components"
        height = {1: 4.6, 2: 3.3, 4: 3.3}.get(len(panels), 2.5)
        return self.panels(title, panels, _draw, caption, height=height)


def _place(grouping: Grouping) -> Scatter:
    data, sample = grouping.data, grouping.sample
    # A small cluster may have no row in the sample, yet it is often the one of most interest.
    is_missed = np.bincount(sample.labels, minlength=grouping.k) == 0
    missed = np.flatnonzero(is_missed[grouping.labels])[:SAMPLE_ROWS]
    chosen = np.r_[sample_rows(len(grouping.labels), SAMPLE_ROWS), missed]
    rows, labels = grouping.numeric_values()[chosen] / data.divisor, grouping.labels[chosen]
    if grouping.has_noise:
        labels = np.where(labels == grouping.k - 1, -1, labels)
    if len(data.columns) == 2:
        return data.in_user_units(csr_array(rows).toarray()), labels, data.columns
    plane = plane_of(grouping)
    names = [f"PC{j + 1} ({share:.1%})" for j, share in enumerate(plane.shares)]
    return plane.place(rows), labels, names


def _draw(axes: Axes, content: Scatter) -> None:
    positions, labels, names = content
    if (is_noise := labels < 0).any():
        axes.plot(*positions[is_noise].T, ".", color="#c8c8c8", ms=3, label="noise")
    if not is_noise.all():
        scatter.draw_clusters(axes, positions[~is_noise], labels[~is_noise])
    axes.set(xlabel=style.short(names[0]), ylabel=style.short(names[1]))
    axes.locator_params(nbins=8 if style.panel_width(axes) > 4 else 4)


VIEW = Pca
