"""The rules that choose start centres: one file and one line here for each."""

from kmx.algorithms.seedings.base import Seeding
from kmx.core.registry import Registry

SEEDINGS: Registry[Seeding] = Registry(
    "init",
    {
        "random": "kmx.algorithms.seedings.random:random",
        "kmeans++": "kmx.algorithms.seedings.kmeans_plus_plus:kmeans_plus_plus",
        "first": "kmx.algorithms.seedings.first:first",
        "maxmin": "kmx.algorithms.seedings.maxmin:maxmin",
        "kmeans||": "kmx.algorithms.seedings.parallel:kmeans_parallel",
        "afkmc2": "kmx.algorithms.seedings.afkmc2:afkmc2",
        "var-part": "kmx.algorithms.seedings.var_part:var_part",
        "local-search++": "kmx.algorithms.seedings.local_search:local_search_plus_plus",
    },
)
