import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from kmx.analysis.grouping import Grouping
from kmx.data.dataset import Dataset
from kmx.report.figures.clusters import CenterDistances, PcaFigure
from kmx.report.scatter import cluster_colors


def tiles(k, seed):
    """Evenly scattered points, cut into k touching clusters."""
    X = np.random.default_rng(seed).random((2000, 2))
    return Grouping(Dataset(X, ["x", "y"]), cdist(X, X[:k]).argmin(axis=1).astype(np.int32))


@pytest.mark.parametrize("view", [PcaFigure, CenterDistances])
@pytest.mark.parametrize("k", [11, 26, 120])
def test_touching_clusters_differ_in_colour_and_numbers_stand_on_their_own_points(view, k):
    [picture] = view().of([tiles(k, seed=k)])
    [axes] = picture.paint().axes
    clusters = axes.lines[:k]
    points = [line.get_xydata() for line in clusters]
    spans = np.ptp(np.concatenate(points), axis=0)
    for a, b in zip(*np.triu_indices(k, 1), strict=True):
        if clusters[a].get_color() == clusters[b].get_color():
            assert cdist(points[a] / spans, points[b] / spans).min() > 0.025
    assert len(axes.texts) >= (k if k < 30 and view is PcaFigure else k // 2)
    for text in axes.texts:
        assert list(text.get_position()) in points[int(text.get_text()) - 1].tolist()
    assert pdist([text.get_position() / spans for text in axes.texts]).min() > 0.015


def test_clusters_that_all_touch_get_more_colours_than_the_palette_has():
    labels = np.arange(25, dtype=np.int32)
    assert len(set(cluster_colors(labels, np.zeros((25, 2))).values())) == 25
    everyone = np.argwhere(np.ones((25, 25)))
    assert len(set(cluster_colors(labels, np.c_[labels, labels], everyone).values())) == 25
