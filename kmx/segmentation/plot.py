"""The picture of the clusters in the report of `kmx cluster`."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.sparse import issparse
from scipy.spatial.distance import cdist

from kmx.analysis.grouping import SAMPLE_ROWS
from kmx.analysis.projection import principal_plane
from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.wording import counted
from kmx.report import scatter, style
from kmx.report.drawing import Picture
from kmx.segmentation.features import sample_by_cluster
from kmx.segmentation.result import Result

WIDTH, HEIGHT = 5.6, 4.0  # Inches. Narrow, so that its type can be read on a phone.
LEAST_PER_CLUSTER = 10
FAR = 3
MOST_AS_POINTS = 40
CIRCLES_AREA = 12_000  # Square points, for all the clusters together.


def cluster_plot(result: Result) -> Picture:
    """One or two numeric columns are drawn as they are, and more on their principal components."""
    labels, found = result.grouping.labels, result.description
    data, k = result.grouping.data, result.grouping.k
    if k > (2 if issparse(data.values) else MOST_AS_POINTS) and len(data.columns) > 2:
        return _circles(result)
    rows, _ = sample_by_cluster(labels, SAMPLE_ROWS, LEAST_PER_CLUSTER)
    is_sample = len(rows) < len(labels)
    caption = [f"A sample of {len(rows):,} of the {len(labels):,} rows."] if is_sample else []
    used = (
        result.sheet.frame[result.model.preparation.inputs]
        if result.sheet.kind == "table"
        else pd.DataFrame()
    )
    if 0 < used.shape[1] <= 2 and all(
        used[name].dtype == float and result.sheet.unit(name) != "date" for name in used
    ):
        rows = rows[used.iloc[rows].notna().all(axis=1)]
        places, titles = used.iloc[rows].to_numpy(float), list(used.columns)
        tailed = {each.column for each in found.features if each.statistic == "median"}
        are_log = [name in tailed and bool(used[name].min() > 0) for name in titles]
        places = np.log10(places, out=places.copy(), where=np.array(are_log))
    else:
        (places, titles), are_log = _projected(result, rows), [False, False]
        caption.append("Clusters that overlap in this view may lie apart in other directions.")
    low, high = np.quantile(places, [0.05, 0.95], axis=0)
    reach = np.where(high > low, high - low, np.inf)
    shown = places.clip(low - reach, high + reach)
    if far := int((shown != places).any(axis=1).sum()):
        caption.append(f"Drawn at the edge, though farther out: {counted(far, 'row')}.")
    draw = partial(_draw, shown, labels[rows], _legend(result))
    return Picture("Each point is a row", partial(_paint, draw, titles, are_log), " ".join(caption))


def _legend(result: Result) -> list[str]:
    names = [f"{j}. {name}" for j, name in enumerate(result.description.names, 1)]
    return names if len(names) <= len(style.COLORS) else []


def _circles(result: Result) -> Picture:
    """For sparse rows and for many clusters, of which a plane of points would show nothing."""
    from sklearn.manifold import smacof  # Here, as it is slow to import and few reports need it.
    from sklearn.metrics import pairwise_distances

    means, labels = result.grouping.means, np.arange(result.grouping.k, dtype=np.int32)
    apart = np.nan_to_num(pairwise_distances(means, metric=result.grouping.distance))
    places, _ = smacof(apart, init=principal_plane(means).positions, n_init=1, max_iter=100)
    widths = np.sqrt(CIRCLES_AREA * result.description.shares)

    def draw(axes: Axes) -> None:
        points = places / (np.ptp(places, axis=0) + 1e-12) * 50 * HEIGHT
        overlaps = np.argwhere(cdist(points, points) < np.add.outer(widths, widths) / 2)
        colors = scatter.cluster_colors(labels, places, overlaps)
        x, y = places.T
        axes.scatter(x, y, s=widths**2, c=[colors[j] for j in labels.tolist()], alpha=0.7, lw=0)
        for j, name in enumerate(_legend(result)):
            axes.plot([], "o", color=colors[j], label=name)
        scatter.number_clusters(axes, places, labels, colors)
        axes.set(xticks=[], yticks=[], xmargin=widths.max() / 500, ymargin=widths.max() / 300)

    caption = "Area shows share, and like clusters lie near each other (multidimensional scaling). "
    return Picture(
        "Each circle is a cluster", partial(_paint, draw, [], []), caption + scatter.CAPTION
    )


def _projected(result: Result, rows: Array) -> tuple[Matrix, list[str]]:
    X = usual = result.sheet.values[rows] / 1.0
    if not issparse(X):  # A few far rows would take the components for themselves.
        lengths = np.linalg.norm(X - np.median(X, axis=0), axis=1)
        usual = X[lengths <= (FAR * np.quantile(lengths, 0.95) or np.inf)]
    plane = principal_plane(usual)
    titles = [f"component {j + 1} ({share:.0%})" for j, share in enumerate(plane.shares)]
    if result.sheet.kind == "table":
        titles = [
            f"{title}\n{_mainly(axis, result)}"
            for title, axis in zip(titles, plane.axes, strict=True)
        ]
    return plane.place(X), titles


def _mainly(axis: Vector, result: Result) -> str:
    parts = pd.Series(axis**2).groupby(np.array(result.model.preparation.sources)).sum().nlargest(2)
    return "mainly " + ", ".join(
        style.short(name, 22) for name in parts.index[parts > parts.max() / 3]
    )


def _draw(places: Matrix, labels: Labels, names: list[str], axes: Axes) -> None:
    if places.shape[1] == 1:  # A line for each cluster.
        places = np.c_[
            places, labels + 1 + np.random.default_rng(0).uniform(-0.3, 0.3, len(labels))
        ]
        axes.locator_params("y", integer=True, min_n_ticks=1)
        axes.set_ylabel("cluster")
    scatter.draw_clusters(axes, places, labels, names)


def _paint(draw: Callable[[Axes], None], titles: list[str], are_log: list[bool]) -> Figure:
    figure, [axes] = style.new_figure(height=HEIGHT)
    figure.set_figwidth(WIDTH)
    draw(axes)
    for axis, title, is_log in zip((axes.xaxis, axes.yaxis), titles, are_log, strict=False):
        axis.set_label_text(
            "\n".join(style.short(line, 54) for line in title.splitlines())
            + " (logarithmic)" * is_log
        )
        if is_log:
            low, high = axis.get_data_interval()
            steps = np.log10([1, 2, 5] if high - low < 3 else [1])
            ticks = np.add.outer(np.arange(np.floor(low), high + 1), steps).ravel()
            ticks = ticks[(low <= ticks) & (ticks <= high)]
            axis.set_ticks(ticks if len(ticks) > 1 else [low, high])
            axis.set_major_formatter(lambda power, _: f"{10**power:,.10g}")
    style.add_legend(figure, longest=80)
    return figure
