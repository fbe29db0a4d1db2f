"""Scores of a partition. Each `compute` takes a `Partition`, and gives None where undefined."""

from functools import partial

from kmx.core.metric import Metric
from kmx.metrics import external, internal
from kmx.metrics.silhouette import EXACT_ROWS, mean_silhouette

_against_classes = partial(Metric, needs_classes=True)
_SAMPLED = f"Exact up to {EXACT_ROWS:,} rows; above, of a seeded sample at least that large."

METRICS: dict[str, Metric] = {
    "accuracy": _against_classes(
        "Share of rows in their cluster's most common class.", True, external.accuracy
    ),
    "matched_accuracy": _against_classes(
        "Accuracy under the best one-to-one pairing of clusters with classes.",
        True,
        external.matched_accuracy,
    ),
    "baseline_accuracy": _against_classes(
        "The largest class's share of the rows: the accuracy of one cluster.",
        None,
        external.baseline_accuracy,
    ),
    "rand": _against_classes(
        "Rand index: share of the pairs of rows on which clusters and classes agree.",
        True,
        external.rand,
    ),
    "ari": _against_classes(
        "Adjusted Rand index: 0 by chance, 1 for the classes themselves.", True, external.ari
    ),
    "nmi": _against_classes(
        "Mutual information over the geometric mean of the two entropies.", True, external.nmi
    ),
    "ami": _against_classes(
        "Adjusted mutual information: 0 by chance, 1 for the classes.", True, external.ami
    ),
    "centroid_index": _against_classes(
        "How many classes' means have no cluster of their own, or clusters no class: 0 is right.",
        False,
        external.centroid_index,
    ),
    "f_measure": _against_classes(
        "Each class's best F1 score with any cluster, averaged by class size.",
        True,
        external.f_measure,
    ),
    "gap": Metric(
        "Per cent by which the SSE is above the data's `best_known`.", False, internal.gap
    ),
    "reached": Metric(
        "1 if the gap is at most 0.005%, else 0. Its mean is the share of runs that reach it.",
        True,
        internal.reached,
    ),
    "jc": Metric(
        "Sum of the unsquared Euclidean distances to the nearest centre. For cosine and "
        "correlation fits, the centres are the cluster means.",
        False,
        internal.jc,
    ),
    "silhouette": Metric(f"Mean silhouette, from -1 to 1. {_SAMPLED}", True, mean_silhouette),
    "silhouette_cosine": Metric(
        f"Mean silhouette under cosine distance. {_SAMPLED}",
        True,
        partial(mean_silhouette, distance="cosine"),
    ),
    "silhouette_correlation": Metric(
        f"Mean silhouette under correlation distance. {_SAMPLED}",
        True,
        partial(mean_silhouette, distance="correlation"),
    ),
    "calinski_harabasz": Metric(
        "Variance between the clusters over that within them.", True, internal.calinski_harabasz
    ),
    "davies_bouldin": Metric(
        "Mean, over clusters, of the worst ratio of two clusters' radii to their distance.",
        False,
        internal.davies_bouldin,
    ),
}
