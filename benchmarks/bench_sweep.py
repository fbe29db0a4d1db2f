"""Each feature through each interface, at its defaults, beside what a user would otherwise write.

The inputs are simulated, and none of the code was tuned on them.
"""

import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

import kmx
from benchmarks.timing import KMX, command_seconds, least_seconds, print_header, print_row
from kmx import estimators

Race = tuple[str, str, Callable[[], float], Callable[[], float]]

K, REPEATS = 7, 10
SIZES = {"300 × 11": (300, 11), "150,000 × 23": (150_000, 23)}

READ = """
import sys
import pandas as pd
table = pd.read_csv(sys.argv[1])
"""
FIT = (
    READ
    + """
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
X = table.drop(columns="label").to_numpy()
"""
)
RUN_SCRIPT = (
    FIT
    + f"""
rows = []
for init in ("random", "k-means++"):
    for seed in range({REPEATS}):
        fit = KMeans({K}, init=init, n_init=1, tol=0, random_state=seed).fit(X)
        rows.append((init, seed, fit.inertia_, adjusted_rand_score(table.label, fit.labels_)))
pd.DataFrame(rows).to_csv(sys.argv[1] + ".runs")
"""
)
FIRST_FIT = f"""
import sys
import numpy as np
from {{home}} import KMeans
X = np.load(sys.argv[1])
for seed in range(5):
    KMeans({K}, random_state=seed).fit(X)
"""
OWN_CODE = """
def stepwise(X, k, rng):
    centers = X[rng.choice(len(X), k, replace=False)]
    for _ in range(10):
        labels = ((centers**2).sum(axis=1) - 2 * X @ centers.T).argmin(axis=1)
        for j in set(labels.tolist()):
            centers[j] = X[labels == j].mean(axis=0)
    return labels
"""
OWN_SCRIPT = (
    FIT
    + OWN_CODE
    + f"""
import numpy as np
rows = []
for seed in range({REPEATS}):
    theirs = KMeans({K}, n_init=1, tol=0, random_state=seed).fit_predict(X)
    for labels in (theirs, stepwise(X, {K}, np.random.default_rng(seed))):
        sse = sum(X[labels == j].var(axis=0).sum() * np.sum(labels == j) for j in set(labels))
        rows.append((seed, sse, adjusted_rand_score(table.label, labels)))
pd.DataFrame(rows).to_csv(sys.argv[1] + ".runs")
"""
)
CHOOSE_SCRIPT = (
    FIT
    + """
import matplotlib.pyplot as plt
fits = [KMeans(k, n_init=10, random_state=0).fit(X) for k in range(2, 11)]
scores = [silhouette_score(X, fit.labels_, sample_size=10_000) for fit in fits]
best = fits[scores.index(max(scores))]
table.assign(cluster=best.labels_).to_csv(sys.argv[1] + ".clusters")
plt.plot(scores)
plt.savefig(sys.argv[1] + ".png")
"""
)
ASSIGN_SCRIPT = (
    READ
    + f"""
from sklearn.metrics import pairwise_distances_argmin_min
X = table.drop(columns="label").to_numpy()
cluster, distance = pairwise_distances_argmin_min(X, X[:{K}])
table.assign(cluster=cluster, distance=distance).to_csv(sys.stdout)
"""
)
COMPARE_SCRIPT = (
    READ
    + """
from scipy.stats import wilcoxon
print(table.groupby("algorithm")[["sse", "ari"]].agg(["mean", "std"]))
for metric in ("sse", "ari"):
    print(wilcoxon(*table.pivot(index="seed", columns="algorithm", values=metric).T.values))
"""
)
REPORT_SCRIPT = (
    COMPARE_SCRIPT
    + """
import matplotlib.pyplot as plt
from sklearn.decomposition import PCA
data = pd.read_csv(sys.argv[2])
labels, plane = data.pop("label").astype("category").cat.codes, PCA(2).fit_transform(data)
plt.scatter(*plane[:5000].T, c=labels[:5000])
for metric in ("sse", "ari"):
    table.boxplot(metric, by="algorithm")
for number in plt.get_fignums():
    for suffix in ("png", "pdf"):
        plt.figure(number).savefig(f"{sys.argv[2]}.{number}.{suffix}")
"""
)


def main(options: Namespace) -> None:
    columns = ["Feature", "Beside", "Input", "kmx (ms)", "Peer (ms)", "Lead"]
    print_header("Every interface, at its defaults, on all cores", columns)
    for size, (n, d) in SIZES.items():
        table = skewed_groups(n, d)
        with tempfile.TemporaryDirectory() as folder:
            for feature, peer, *sides in (*in_python(table), *as_commands(table, Path(folder))):
                if options.only in feature:
                    ours, theirs = (side() for side in sides)
                    print_row(feature, peer, size, ours * 1e3, theirs * 1e3, theirs / ours)


def skewed_groups(n: int, d: int) -> pd.DataFrame:
    """Overlapping groups of unequal size and spread, with long tails."""
    rng = np.random.default_rng(n)
    group = rng.choice(K, n, p=rng.dirichlet(np.full(K, 3)))
    spread = rng.uniform(0.5, 2, K)[group, None]
    X = rng.normal(size=(K, d))[group] * 1.5 + rng.standard_t(5, (n, d)) * spread
    names = np.array(list("abcdefg"))[group]
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(label=names)


def in_python(table: pd.DataFrame) -> Iterator[Race]:
    frame = table.drop(columns="label")
    X = np.ascontiguousarray(frame)

    def race(feature: str, peer: str, ours: Callable, theirs: Callable) -> Race:
        ours()  # Compiles.
        return feature, peer, partial(least_seconds, ours), partial(least_seconds, theirs)

    def over_seeds(fit: Callable[[int], object], seeds: int = 5) -> Callable:
        """The two sides draw different starts, so one seed would measure luck."""
        return lambda: [fit(seed) for seed in range(seeds)]

    def fitting(kind: type, rows: object, seeds: int = 5, **params: object) -> Callable:
        return over_seeds(lambda seed: kind(K, random_state=seed, **params).fit(rows), seeds)

    for name, rows in (("an array", X), ("a DataFrame", frame)):
        ours = over_seeds(lambda seed, rows=rows: kmx.cluster(rows, K, seed=seed))
        yield race(
            f"`kmx.cluster` on {name}, 5 seeds", "scikit-learn", ours, fitting(KMeans, rows, tol=0)
        )
    yield race(
        "`KMeans.fit`, 5 seeds", "scikit-learn", fitting(estimators.KMeans, X), fitting(KMeans, X)
    )
    yield race(
        "`KMeansSearch.fit`",
        "the same, `n_init=10`",
        fitting(estimators.KMeansSearch, X, 1),
        fitting(KMeans, X, 1, n_init=10),
    )
    models = [kind(K, init=X[:K]).fit(X) for kind in (estimators.KMeans, KMeans)]
    for method in ("predict", "transform", "score"):
        yield race(
            f"`KMeans.{method}`",
            "scikit-learn",
            *(partial(getattr(model, method), X) for model in models),
        )

    def trial(seed: int) -> object:
        labels = KMeans(K, tol=0, random_state=seed).fit_predict(X)
        return adjusted_rand_score(table.label, labels), silhouette_score(
            X, labels, sample_size=10_000
        )

    config = {
        "dataset": kmx.load(table),
        "algorithm": "kmeans++",
        "repeats": 3,
        "metrics": ["ari", "silhouette"],
    }
    yield race(
        "`kmx.run`, 3 seeds with ARI and silhouette",
        "a scikit-learn loop",
        lambda: kmx.run(config).runs,
        over_seeds(trial, 3),
    )


def as_commands(table: pd.DataFrame, folder: Path) -> Iterator[Race]:
    data, config, out, clusters = (
        folder / name for name in ("data.csv", "study.yaml", "out", "clusters")
    )
    table.to_csv(data, index=False)
    config.write_text(
        "dataset: data.csv\nalgorithms: [kmeans, kmeans++]\nmetrics: [sse, ari]\n"
        f"repeats: {REPEATS}"
    )

    def race(feature: str, peer: str, ours: list[object], script: str, *inputs: Path) -> Race:
        command_seconds(KMX, *ours, calls=1)  # Compiles, and makes what the next command reads.
        theirs = partial(command_seconds, sys.executable, "-c", script, *inputs)
        return (
            feature,
            f"a script with {peer}",
            partial(command_seconds, KMX, *ours),
            theirs,
        )

    np.save(array := folder / "data.npy", table.drop(columns="label"))
    ours, theirs = (
        partial(command_seconds, sys.executable, "-c", FIRST_FIT.format(home=home), array)
        for home in ("kmx.estimators", "sklearn.cluster")
    )
    yield "`KMeans.fit`, 5 seeds, in a new process", "scikit-learn", ours, theirs
    yield race(
        "`kmx run`, 20 trials",
        "scikit-learn",
        ["run", config, "--out", out, "--fresh"],
        RUN_SCRIPT,
        data,
    )
    yield race("`kmx verify --all`", "scikit-learn", ["verify", out, "--all"], RUN_SCRIPT, data)
    (folder / "mylab.py").write_text(OWN_CODE)
    own = ["--set", "algorithms=kmeans++,mylab.py:stepwise", "--out", folder / "own", "--fresh"]
    yield race(
        "`kmx run` with your own function", "scikit-learn", ["run", config, *own], OWN_SCRIPT, data
    )
    yield race(
        "`kmx compare --baseline`",
        "pandas, SciPy",
        ["compare", out, "--baseline", "kmeans"],
        COMPARE_SCRIPT,
        out / "runs.csv",
    )
    yield race(
        "`kmx report`",
        "matplotlib (3 plots)",
        ["report", out],
        REPORT_SCRIPT,
        out / "runs.csv",
        data,
    )
    yield race(
        "`kmx cluster`, choosing k",
        "silhouettes (1 plot)",
        ["cluster", data, "--out", clusters],
        CHOOSE_SCRIPT,
        data,
    )
    cold = ["env", f"KMX_CACHE_DIR={folder / 'cache'}", KMX, "cluster", data, "--out", clusters]
    yield (
        "`kmx cluster` as the first command after installing",
        "the same script",
        partial(command_seconds, *cold, calls=1),
        partial(command_seconds, sys.executable, "-c", CHOOSE_SCRIPT, data, calls=1),
    )
    yield race(
        "`kmx assign`",
        "scikit-learn",
        ["assign", clusters / "model.json", data],
        ASSIGN_SCRIPT,
        data,
    )
