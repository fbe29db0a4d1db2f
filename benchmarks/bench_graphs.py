"""Pk-means, SPSS's k-means and the graph readers, beside the usual alternatives."""

import tempfile
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import networkx
import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from threadpoolctl import threadpool_limits

import kmx
from benchmarks.timing import least_seconds, print_header, print_row
from kmx.core.errors import Refused
from kmx.data.recipes.planted_graph import PlantedGraph

GRAPHS = {
    "planted-100": (100, 12, 3, 5),
    "dense-2000": (2000, 240, 60, 10),
    "sparse-2000": (2000, 12, 3, 10),
}
SEEDS = range(3)


def main(options: Namespace) -> None:
    for name, part in PARTS.items():
        if options.only in name:
            with threadpool_limits(1):
                part()


def milliseconds(job: Callable[[], object]) -> float:
    return 1e3 * least_seconds(job, 0.05, calls=3)  # One call may load code, or collect garbage.


def blobs(n: int, d: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.normal(size=(20, d))[rng.integers(20, size=n)] + rng.normal(size=(n, d))


def pkmeans() -> None:
    print_header(
        f"Planted graphs, k = 4: mean ms over {len(SEEDS)} seeds, and NMI. scikit-learn has one "
        "thread. Each side has the faster of dense and sparse input",
        ["graph", "pkmeans", "on all cores", "NMI", "kmeans", "NMI", "scikit-learn", "NMI",
         "pkmeans speed-up", "target"],
    )  # fmt: skip
    for name, (n, inside, outside, parts) in GRAPHS.items():
        recipe = PlantedGraph(vertices=n, edges_in=inside, edges_out=outside)
        means = np.mean([_race_on_graph(recipe, parts, seed) for seed in SEEDS], axis=0).tolist()
        print_row(name, *means, means[5] / means[0], 2)


def _race_on_graph(recipe: PlantedGraph, parts: int, seed: int) -> list[float]:
    graph = recipe.draw(None, np.random.default_rng(seed))
    split = partial(kmx.cluster, k=4, algorithm="pkmeans", seed=seed, parts=parts)
    serial = partial(kmx.cluster, k=4, algorithm="kmeans", seed=seed, threads=1)
    peer = KMeans(4, init="random", n_init=1, random_state=seed)
    nmi = partial(normalized_mutual_info_score, graph.y, average_method="geometric")

    def quicker(fit: Callable[..., object], dense: np.ndarray = graph.X) -> float:
        return min(milliseconds(partial(fit, X)) for X in (dense, sparse.csr_matrix(dense)))

    return [
        quicker(partial(split, threads=1)),
        quicker(split),
        nmi(split(graph.X).labels),
        quicker(serial),
        nmi(serial(graph.X).labels),
        quicker(peer.fit, graph.X.astype(np.float32)),
        nmi(peer.labels_),
    ]


def spss_kmeans() -> None:
    print_header(
        "spss-kmeans beside scikit-learn's KMeans: each with its own start, 10 iterations at most, "
        "one thread",
        ["rows", "columns", "k", "kmx ms", "scikit-learn ms", "speed-up", "target"],
    )
    for n, d, k in ((131, 30, 6), (10_000, 10, 5), (100_000, 30, 20), (5000, 784, 10)):
        X = blobs(n, d)
        ours = milliseconds(partial(kmx.cluster, X, k, "spss-kmeans", threads=1))
        theirs = milliseconds(partial(KMeans(k, max_iter=10, tol=0, random_state=0).fit, X))
        print_row(n, d, k, ours, theirs, theirs / ours, 2)


def reading() -> None:
    print_header("Graph files, and input past the limits", ["case", "kmx ms", "networkx ms"])
    with tempfile.TemporaryDirectory() as folder:
        edges, gml = Path(folder, "g.edges"), Path(folder, "g.gml")
        graph = networkx.random_regular_graph(15, 2000, seed=0)
        networkx.write_edgelist(graph, edges, data=False)
        networkx.write_gml(graph, gml)
        for path, read in ((edges, networkx.read_edgelist), (gml, networkx.read_gml)):
            print_row(
                f"2,000 vertices from {path.suffix} to rows",
                milliseconds(partial(kmx.load, path)),
                milliseconds(lambda path=path, read=read: networkx.to_numpy_array(read(path))),
            )
        linkage = partial(kmx.cluster, blobs(100_000, 10), 6, "linkage")
        print_row("refusing linkage on 100,000 rows", milliseconds(partial(_refused, linkage)), "")


def _refused(job: Callable[[], object]) -> None:
    with suppress(Refused):
        job()
        raise AssertionError("The input was accepted.")


PARTS = {"pkmeans": pkmeans, "spss-kmeans": spss_kmeans, "reading": reading}
