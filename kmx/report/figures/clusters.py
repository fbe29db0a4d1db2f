"""Figures of the best run's clusters."""

import math

import numpy as np
from matplotlib.axes import Axes
from pydantic import Field, PositiveInt
from scipy.sparse import csr_array

from kmx.analysis.grouping import SAMPLE_ROWS, Grouping
from kmx.core.arrays import Array, Matrix, Vector
from kmx.core.errors import Refused
from kmx.core.sampling import sample_rows
from kmx.report import scatter, style
from kmx.report.figure_view import GroupingFigure, Sheet

MOST_COLUMNS = 30  # Of a profile.
MOST_LINES = 6
LIKE_SCALE = 3
STANDARD = "sd from the overall mean"
MOST_CLUSTERS = 100  # As silhouettes or as images.
MOST_STEPS = 300
IMAGES_ACROSS = 10
MOST_NAMED = 30


class PcaFigure(GroupingFigure):
    """The best run's clusters on two principal components. Two columns are drawn as they are."""

    def require(self, grouping: Grouping) -> object:
        return grouping.numeric_values() if len(grouping.data.columns) == 2 else grouping.plane

    def sheet(self, groupings: list[Grouping]) -> Sheet:
        title, caption = "Clusters", [scatter.CAPTION]
        if any(len(grouping.data.columns) != 2 for grouping in groupings):
            title += " on two principal components"
            caption.append("Clusters that overlap in this plane may lie apart in other directions.")
        caption += [note for grouping in groupings for note in grouping.sample_notes]
        return Sheet(title, caption, {"height": {1: 4.6, 2: 3.3, 4: 3.3}.get(len(groupings), 2.5)})

    def draw(self, axes: Axes, grouping: Grouping) -> None:
        data = grouping.data
        # A small cluster may have no row in the sample, yet it is often the one of most interest.
        is_missed = np.bincount(grouping.sample.labels, minlength=grouping.k) == 0
        missed = np.flatnonzero(is_missed[grouping.labels])[:SAMPLE_ROWS]
        chosen = np.r_[sample_rows(len(grouping.labels), SAMPLE_ROWS), missed]
        rows, labels = data.values[chosen] / data.divisor, grouping.labels[chosen]
        if len(data.columns) == 2:
            places, names = data.in_user_units(csr_array(rows).toarray()), data.columns
        else:
            places = grouping.plane.place(rows)
            names = [f"PC{j + 1} ({share:.1%})" for j, share in enumerate(grouping.plane.shares)]
        if (is_noise := (labels == grouping.k - 1) & grouping.has_noise).any():
            axes.plot(*places[is_noise].T, ".", color="#c8c8c8", ms=3, label="noise")
        if not is_noise.all():
            scatter.draw_clusters(axes, places[~is_noise], labels[~is_noise])
        axes.set(xlabel=style.short(names[0]), ylabel=style.short(names[1]))
        axes.locator_params(nbins=8 if style.panel_width(axes) > 4 else 4)


class ProfileFigure(GroupingFigure):
    """Each cluster's mean in each column, as lines or, for many clusters, a heat map.

    Columns on a like scale keep their units; others are shown in standard deviations.
    """

    def require(self, grouping: Grouping) -> None:
        if np.isnan(grouping.explained).all():
            raise Refused("No column varies.")

    def sheet(self, groupings: list[Grouping]) -> Sheet:
        caption = "Each cluster's mean in each column that varies."
        if any(len(grouping.data.columns) > MOST_COLUMNS for grouping in groupings):
            caption = f"Cluster means in the {MOST_COLUMNS} columns that separate them most."
        axes = {(tuple(names), unit) for _, names, unit in map(_profile, groupings)}
        widest = max(len(names) for names, _ in axes)
        layout = {
            "columns": None if widest <= 6 else min(len(groupings), 2 if widest <= 14 else 1),
            "height": 2.8 + 0.04 * min(max(len(n) for names, _ in axes for n in names), 28),
            "sharey": len(axes) == 1 and all(grouping.k <= MOST_LINES for grouping in groupings),
        }
        return Sheet("Cluster profiles", [caption], layout)

    def draw(self, axes: Axes, grouping: Grouping) -> None:
        (means, names, unit), k = _profile(grouping), grouping.k
        if k <= MOST_LINES:
            for j, name in enumerate(grouping.cluster_names):
                axes.plot(means[j], color=style.color(j), marker=style.marker(j), label=name)
            if unit == STANDARD:
                axes.axhline(0, color=style.INK, lw=0.6, zorder=1)
            axes.set_ylabel(unit)
            axes.locator_params("y", nbins=5)
        else:
            extent, reach = (-0.5, len(names) - 0.5, k + 0.5, 0.5), np.nanmax(np.abs(means))
            image = axes.imshow(means, "RdBu_r", aspect="auto", interpolation="none", extent=extent)
            image.set_clim(-reach, reach)
            axes.figure.colorbar(image, ax=axes, label=unit, pad=0.01)
            axes.set(ylabel="cluster", yticks=range(1, k + 1, 1 + (k - 1) // 15))
        style.name_ticks(axes, names)


def _profile(grouping: Grouping) -> tuple[Matrix, list[str], str]:
    """The means in the columns that are shown, the names of those, and the unit."""
    kept = np.sort(grouping.ranked_columns[:MOST_COLUMNS])
    kept = kept[~np.isnan(grouping.explained[kept])]
    means, names = grouping.means[:, kept], [grouping.data.columns[q] for q in kept]
    spread = np.sqrt(np.add(*grouping.sums_of_squares)[kept] / (len(grouping.labels) - 1))
    middle = grouping.overall_mean[kept]
    alike = max(spread.max(), np.ptp(middle)) <= LIKE_SCALE * spread.min()
    if alike and grouping.data.scaling["method"] == "none" and grouping.k <= MOST_LINES:
        return means, names, "mean"
    return (means - middle) / spread, names, STANDARD


class Silhouettes(GroupingFigure):
    """Each row's silhouette in the best run, under the algorithm's own distance."""

    def require(self, grouping: Grouping) -> tuple[Array, Vector]:
        if np.count_nonzero(grouping.sizes) > MOST_CLUSTERS:
            raise Refused(f"Silhouettes are drawn for at most {MOST_CLUSTERS} clusters.")
        if grouping.silhouettes is None:
            raise Refused("Silhouettes need at least two clusters, and more rows than clusters.")
        return grouping.silhouettes

    def sheet(self, groupings: list[Grouping]) -> Sheet:
        caption = [
            "Each row's silhouette, sorted within its cluster; the dashed line is the mean. "
            "A row below 0 is, on average, nearer to the rows of another cluster."
        ]
        for grouping in groupings:
            if (scored := len(self.require(grouping)[0])) < len(grouping.labels):
                caption.append(f"From a seeded sample of about {round(scored, -3):,} rows.")
        return Sheet("Silhouettes", caption, {"height": 3.0})

    def draw(self, axes: Axes, grouping: Grouping) -> None:
        (rows, widths), mean = self.require(grouping), grouping.mean_silhouette or 0
        labels, shares = grouping.labels[rows], grouping.sizes / len(grouping.labels)
        colors = scatter.row_colors(clusters := np.unique(labels))
        top, middles, names = 0.0, [-np.inf], []
        for j in clusters:
            own = np.sort(widths[labels == j])[::-1]
            own = own[np.linspace(0, len(own) - 1, min(len(own), MOST_STEPS)).astype(int)]
            edges = np.linspace(top, top + shares[j], len(own) + 1)
            axes.fill_betweenx(edges, np.r_[own, 0], step="post", color=colors[j], lw=0)
            if edges.mean() - middles[-1] > 0.06:  # Numbers any closer would overlap.
                middles.append(edges.mean())
                names.append(str(j + 1))
            top = edges[-1] + 0.1 / len(clusters)
        axes.axvline(mean, color=style.INK, linestyle="--", lw=1)
        axes.set_yticks(middles[1:], names)
        name = f"{grouping.distance} silhouette".removeprefix("euclidean ")
        axes.set(xlabel=f"{name}, mean {mean:.2f}", ylabel="cluster", ylim=(top, -0.01))
        axes.set_xlim(min(axes.dataLim.x0 - 0.02, -0.1), 1)


class CenterImages(GroupingFigure):
    """The best run's centres as images, for data such as MNIST."""

    def require(self, grouping: Grouping) -> Array:
        data = grouping.data
        if data.image_shape is None or len(data.image_shape) != 2:
            raise Refused(f"The rows of {data.name or 'the table'} are not grey images.")
        centers = grouping.centers if grouping.distance == "euclidean" else grouping.means
        return data.in_user_units(centers[:MOST_CLUSTERS]).reshape(-1, *data.image_shape)

    def sheet(self, groupings: list[Grouping]) -> Sheet:
        caption = ["Under each centre stand its cluster's number and, in brackets, its size."]
        if (most := max(grouping.k for grouping in groupings)) > MOST_CLUSTERS:
            caption.append(f"The first {MOST_CLUSTERS} are shown.")
        rows = math.ceil(min(most, MOST_CLUSTERS) / IMAGES_ACROSS)
        height = 0.95 * rows + (0.25 if len(groupings) > 1 else 0)
        return Sheet("Centres as images", caption, {"columns": 1, "height": height})

    def draw(self, axes: Axes, grouping: Grouping) -> None:
        """All centres in one mosaic, since an axes for each would cost ten times as much."""
        count, height, width = (images := self.require(grouping)).shape
        down, across = height + math.ceil(0.35 * max(height, width)), width + math.ceil(width / 14)
        rows, columns = math.ceil(count / IMAGES_ACROSS), min(count, IMAGES_ACROSS)
        mosaic = np.full((rows * down, columns * across), np.nan)
        for j, image in enumerate(images):
            top, left = j // columns * down, j % columns * across
            mosaic[top : top + height, left : left + width] = image
            x, y = left + (width - 1) / 2, top + (height + down - 1) / 2
            text = f"{j + 1} ({grouping.sizes[j]})"
            axes.text(x, y, text, ha="center", va="center", size=7.5, color=style.INK)
        axes.imshow(mosaic, cmap="gray", interpolation="none")
        axes.set_axis_off()


class CenterDistances(GroupingFigure):
    """Each row's distance to one centre against its distance to another, marked by class."""

    clusters: list[PositiveInt] = Field(
        [1, 2], min_length=2, max_length=2, description="The two clusters."
    )

    def require(self, grouping: Grouping) -> Matrix:
        if max(self.clusters) > grouping.k:
            raise Refused(f"{grouping.name} has no cluster {max(self.clusters)}.")
        if grouping.distance != "euclidean":
            raise Refused(f"{grouping.name} uses the {grouping.distance} distance.")
        return grouping.sample.rows.distances(grouping.centers[np.array(self.clusters) - 1])

    def sheet(self, groupings: list[Grouping]) -> Sheet:
        caption = [
            f"Rows above the dashed line are nearer to centre {self.clusters[0]}. Distances are "
            "Euclidean, on the data as clustered.",
            *(note for grouping in groupings for note in grouping.sample_notes),
        ]
        return Sheet("Distances to two centres", caption, {})

    def draw(self, axes: Axes, grouping: Grouping) -> None:
        distances, data = self.require(grouping), grouping.sample.data
        if data.classes is None:
            scatter.draw_clusters(axes, distances, grouping.sample.labels)
        else:
            names = [f"{j + 1}  {name}" for j, name in enumerate(data.class_names[:MOST_NAMED])]
            scatter.draw_clusters(axes, distances, data.classes, names)
        axes.axline((0, 0), slope=1, color="#999999", linewidth=0.8, linestyle="--")
        first, second = (f"distance to centre {number}" for number in self.clusters)
        axes.set(xlabel=first, ylabel=second)
        axes.locator_params(nbins=4)
