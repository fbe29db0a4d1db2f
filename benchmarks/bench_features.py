"""Mixed tables, text, embeddings, folders and the baselines, through each interface.

Each runs at its defaults, on all cores, beside what a user would otherwise write. The inputs are
simulated, and none of the code was tuned on them.
"""

import sys
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import cluster
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.mixture import GaussianMixture

import kmx
from benchmarks.bench_sweep import skewed_groups
from benchmarks.timing import KMX, command_seconds, least_seconds, print_header, print_row
from kmx import estimators

Job = Callable[[], object] | list[object]  # A call, or the words of a command.
Race = tuple[str, Job, Job]

K, SIZES = 7, (700, 90_000)
READ = "import sys; import numpy as np, pandas as pd; from sklearn.cluster import KMeans\n"
SEGMENT = """
from sklearn.metrics import silhouette_score
def segment(table):
    X = pd.get_dummies(table, dtype=float)
    X = ((X - X.mean()) / X.std()).fillna(0).to_numpy()
    fits = [KMeans(k, n_init=10, random_state=0).fit(X).labels_ for k in range(2, 11)]
    return max(fits, key=lambda labels: silhouette_score(X, labels, sample_size=10_000))
"""
MIXED = """
table = pd.read_csv(sys.argv[1])
table.assign(cluster=segment(table)).to_csv(sys.argv[1] + ".out")
"""
TEXT = f"""
from sklearn.feature_extraction.text import TfidfVectorizer
table = pd.read_csv(sys.argv[1])
X = TfidfVectorizer(sublinear_tf=True).fit_transform(table.text)
table.assign(cluster=KMeans({K}, n_init=10).fit_predict(X)).to_csv(sys.argv[1] + ".out")
"""
FOLDER = """
from pathlib import Path
X = np.concatenate([np.load(part) for part in sorted(Path(sys.argv[1]).glob("*.npy"))])
np.save(sys.argv[1] + "-labels", KMeans(int(sys.argv[2])).fit_predict(X.astype("float32")))
"""
BASELINES = """
from sklearn.cluster import BisectingKMeans, MiniBatchKMeans
from sklearn.metrics import adjusted_mutual_info_score
X = pd.read_csv(sys.argv[1])
y = X.pop("label")
for kind in (BisectingKMeans, MiniBatchKMeans):
    for seed in range(10):
        print(adjusted_mutual_info_score(y, kind(y.nunique(), random_state=seed).fit_predict(X)))
"""


def main(options: Namespace) -> None:
    columns = ["Feature", "Rows", "kmx, ms", "scikit-learn, ms", "Lead"]
    print_header("Each feature through each interface, on simulated data", columns)
    warnings.simplefilter("ignore")
    for races in (baselines, mixed_table, text, embeddings):
        for n in SIZES if options.only in races.__name__ else ():
            with tempfile.TemporaryDirectory() as folder:
                for feature, *jobs in races(n, Path(folder)):
                    ours, theirs = map(seconds, jobs)
                    print_row(feature, n, 1e3 * ours, 1e3 * theirs, theirs / ours)


def seconds(job: Job) -> float:
    """A second call leaves compiling out; a slow first one had none to do, or needs no second."""
    measure = partial(least_seconds, job, 0.3, 1)
    if isinstance(job, list):
        measure = partial(command_seconds, *job, calls=1)
    first = measure()
    return first if first > 5 else min(first, measure())


def script(source: str, *arguments: object) -> list[object]:
    return [sys.executable, "-c", READ + source, *arguments]


def over_seeds(fit: Callable[[int], object]) -> Job:
    """The two sides draw different starts, so one seed would measure luck."""
    return lambda: [fit(seed) for seed in range(3)]


def ours(X: object, name: str, k: int = K, **params: object) -> Job:
    return over_seeds(lambda seed: kmx.cluster(X, k, name, seed=seed, **params))


def fitted(X: object, kind: type, k: int = K) -> Job:
    return over_seeds(lambda seed: kind(k, random_state=seed).fit(X))


def baselines(n: int, folder: Path) -> Iterator[Race]:
    """scikit-learn has no Hartigan, trimmed or fuzzy k-means, so they meet its plain k-means."""
    table = skewed_groups(n, 19)
    X = table.drop(columns="label").to_numpy().copy()
    plain, minibatch = fitted(X, cluster.KMeans), fitted(X, cluster.MiniBatchKMeans)
    for name in ("hartigan", "trimmed", "fuzzy"):
        yield f"`{name}`, beside k-means", ours(X, name), plain
    for init in ("maxmin", "kmeans||", "afkmc2", "var-part", "local-search++"):
        yield f"`kmeans` from `{init}`".replace("|", r"\|"), ours(X, "kmeans", init=init), plain
    yield "`bisecting`", ours(X, "bisecting"), fitted(X, cluster.BisectingKMeans)
    yield "`gmm`", ours(X, "gmm"), fitted(X, GaussianMixture)
    yield "`minibatch`", ours(X, "minibatch"), minibatch
    yield "`MiniBatchKMeans.fit`", fitted(X, estimators.MiniBatchKMeans), minibatch
    table.to_csv(data := folder / "data.csv", index=False)
    (folder / "study.yaml").write_text(
        "dataset: data.csv\nalgorithms: [bisecting, minibatch]\nmetrics: [ami]\nrepeats: 10"
    )
    run = [KMX, "run", folder / "study.yaml", "--fresh", "--out", folder / "out"]
    yield "`kmx run` of those two, with `ami`", run, script(BASELINES, data)


def mixed_table(n: int, folder: Path) -> Iterator[Race]:
    rng, table = np.random.default_rng(n), skewed_groups(n, 9).rename(columns={"label": "kind"})
    table = table.assign(spend=np.exp(table.x0 / 2).round(2), shop=rng.choice(list("NESW"), n))
    table.loc[rng.random(n) < 0.05, "x3"] = np.nan
    exec(READ + SEGMENT, peer := {})
    yield "`kmx.segment`", partial(kmx.segment, table), partial(peer["segment"], table)
    table.to_csv(data := folder / "data.csv", index=False)
    command = [KMX, "cluster", data, "--out", folder / "out"]
    yield "`kmx cluster` on a mixed table", command, script(SEGMENT + MIXED, data)


def text(n: int, folder: Path) -> Iterator[Race]:
    rng = np.random.default_rng(n)
    words = np.array(["".join(word) for word in rng.choice(list("abcdefghiklmnoprst"), (9000, 6))])
    topics = np.array([rng.permutation(len(words)) for _ in range(K)])
    ranks = rng.zipf(1.3, (n, 25)) % len(words)
    documents = [" ".join(row) for row in words[topics[rng.integers(K, size=(n, 1)), ranks]]]
    X = TfidfVectorizer().fit_transform(documents)
    plain = fitted(X, cluster.KMeans)
    yield "`kmx.cluster` on CSR", ours(X, "kmeans++"), plain
    yield "`KMeans.fit` on CSR", fitted(X, estimators.KMeans), plain
    yield "`bisecting` on CSR", ours(X, "bisecting"), fitted(X, cluster.BisectingKMeans)
    yield "`minibatch` on CSR", ours(X, "minibatch"), fitted(X, cluster.MiniBatchKMeans)
    pd.DataFrame({"text": documents}).to_csv(data := folder / "data.csv", index=False)
    command = [KMX, "cluster", data, "--text", "text", "-k", K, "--out", folder / "out"]
    yield "`kmx cluster --text`, beside ten restarts", command, script(TEXT, data)


def embeddings(n: int, folder: Path) -> Iterator[Race]:
    rng, k = np.random.default_rng(n), int(n**0.5)
    X = rng.normal(size=(3 * k, 192))[rng.integers(3 * k, size=n)] + rng.normal(size=(n, 192))
    (parts := folder / "vectors").mkdir()
    for number, part in enumerate(np.array_split(X.astype(np.float16), 5)):
        np.save(parts / f"{number}.npy", part)
    singles = X.astype(np.float32)
    yield "`kmeans-fast`", ours(singles, "kmeans-fast", k), fitted(singles, cluster.KMeans, k)
    command, peer = [KMX, "cluster", parts, "-k", k, "--out"], script(FOLDER, parts, k)
    yield "`kmx cluster` on a folder of vectors", [*command, folder / "out"], peer
    yield "The same with `--memory 20MB`", [*command, folder / "streamed", "--memory", "20MB"], peer
