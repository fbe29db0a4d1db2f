"""Filling a row's gaps from the training rows of its nearest k-means cluster."""

from functools import cached_property

import numpy as np

from kmx.algorithms.classifiers.attributes import Attributes
from kmx.algorithms.lloyd import lloyd
from kmx.algorithms.spss import spss_rows
from kmx.core.arrays import Matrix
from kmx.rows.dense import DenseRows


class ClusterFills:
    """Clusters the training `columns`, but only once a gap turns up."""

    def __init__(self, columns: Matrix, attributes: Attributes, k: int) -> None:
        self.training, self.attributes, self.k = columns, attributes, k

    def filled(self, columns: Matrix) -> Matrix:
        gaps = np.isnan(columns)
        if not gaps.any():
            return columns
        centers, fills = self._clusters
        return np.where(gaps, fills[:, self._points(columns).nearest_labels(centers)], columns)

    @cached_property
    def _clusters(self) -> tuple[Matrix, Matrix]:
        """The centres, and a column of fills for each: NaN where a cluster has no value."""
        rows = self._points(self.training)
        fit = lloyd(rows, rows.X[spss_rows(rows, self.k)])
        assert fit.centers is not None
        fills = np.empty((len(self.training), len(fit.centers)))
        for j in range(len(fit.centers)):
            members = self.training.compress(fit.labels == j, axis=1)
            own = Attributes(members, self.attributes.is_nominal, bins=0)
            fills[:, j] = np.where(own.distinct > 0, own.fills, np.nan)
        return fit.centers, fills

    def _points(self, columns: Matrix) -> DenseRows:
        """Numbers scaled to their training range, and a 0/1 feature for each nominal level."""
        known, features = self.attributes, []
        for q, values in enumerate(known.filled(columns)):
            levels = known.levels[q]
            if known.is_nominal[q]:
                features.append(values == levels[:, None])
            else:
                features.append((values - levels[0]) / (levels[-1] - levels[0]))
        return DenseRows(np.ascontiguousarray(np.vstack(features).T, dtype=np.float64))
