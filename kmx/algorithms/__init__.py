"""The clustering algorithms: one file and one line here for each."""

from kmx.core.algorithm import Algorithm
from kmx.core.registry import Registry

ALGORITHMS: Registry[Algorithm] = Registry(
    "algorithm",
    {
        "kmeans": "kmx.algorithms.kmeans:kmeans",
        "kmeans++": "kmx.algorithms.kmeans:kmeans_plus_plus",
        "kmeans-search": "kmx.algorithms.search.search:kmeans_search",
        "kmeans-fast": "kmx.algorithms.fast.fast:kmeans_fast",
        "minibatch": "kmx.algorithms.minibatch:minibatch",
        "hartigan": "kmx.algorithms.hartigan:hartigan",
        "bisecting": "kmx.algorithms.bisecting:bisecting",
        "fuzzy": "kmx.algorithms.fuzzy:fuzzy",
        "trimmed": "kmx.algorithms.trimmed:trimmed",
        "spss-kmeans": "kmx.algorithms.spss:spss_kmeans",
        "linkage": "kmx.algorithms.linkage:linkage",
        "pkmeans": "kmx.algorithms.pkmeans:pkmeans",
        "de-kmeans": "kmx.algorithms.evolution:de_kmeans",
        "ide-kmeans": "kmx.algorithms.evolution:ide_kmeans",
        "wkmeans": "kmx.algorithms.wkmeans:wkmeans",
        "khm": "kmx.algorithms.harmonic:khm",
        "wkhm": "kmx.algorithms.harmonic:wkhm",
        "psokhm": "kmx.algorithms.swarm:psokhm",
        "psowkhm": "kmx.algorithms.swarm:psowkhm",
        "gmm": "kmx.algorithms.scikit_learn:gmm",
        "spectral": "kmx.algorithms.scikit_learn:spectral",
        "dbscan": "kmx.algorithms.scikit_learn:dbscan",
        "hdbscan": "kmx.algorithms.scikit_learn:hdbscan",
    },
)
