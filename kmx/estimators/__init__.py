"""kmx's algorithms as scikit-learn estimators."""

from kmx.estimators.kmeans import KMeans
from kmx.estimators.minibatch import MiniBatchKMeans
from kmx.estimators.search import KMeansSearch

__all__ = ["KMeans", "KMeansSearch", "MiniBatchKMeans"]
