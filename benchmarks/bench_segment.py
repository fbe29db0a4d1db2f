"""The defaults of `kmx cluster`, with k not given: quality beside three peers, and speed.

`--reference` names a folder with labelled/, segments/, suite/ and rice_china_gi.csv.
"""

import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture

import kmx
from benchmarks.bench_spreadsheet import measure, mixture, save_csv
from benchmarks.timing import KMX, command_seconds, print_header, print_row
from kmx.data.catalogue import CATALOGUE

DESIGNED_ON = "wine wdbc heart_cleveland credit_a vote dermatology zoo soybean"
HELD_OUT = (
    "australian breast_w credit_g glass ionosphere iris labor saffron satellite segment sonar "
    "vehicle"
)
SHAPES = [(30, 2), (60, 10), (200, 1), (200, 2), (200, 5), (500, 20), (1000, 3), (3000, 6)]
SCRIPT = """
import sys, pandas, sklearn.cluster, sklearn.metrics
frame = pandas.read_csv(sys.argv[1])
numbers = frame.select_dtypes("number")
numbers = numbers.fillna(numbers.median())
levels = pandas.get_dummies(frame.select_dtypes(exclude="number"), dtype=float)
X = ((numbers - numbers.mean()) / numbers.std()).join(levels)
sample = X.sample(min(len(X), 2000), random_state=0)
def silhouette(k):
    labels = sklearn.cluster.KMeans(k, random_state=0).fit_predict(sample)
    return sklearn.metrics.silhouette_score(sample, labels)
fit = sklearn.cluster.KMeans(max(range(2, 11), key=silhouette), random_state=0).fit(X)
distance = fit.transform(X).min(axis=1)
frame.assign(cluster=fit.labels_ + 1, distance=distance).to_csv(sys.argv[2], index=False)
print(fit.n_clusters)
"""

Tables = dict[str, pd.DataFrame]


def main(options: Namespace) -> None:
    for case in (labelled, held_out, no_clusters, true_k, small_clusters, speed):
        if options.only in case.__name__:
            case(options.reference)


def bundled(names: str) -> Tables:
    return {name: pd.read_csv(CATALOGUE[name].path) for name in names.split()}


def labelled(reference: Path | None) -> None:
    files = (
        [*sorted(reference.glob("labelled/*.csv")), *reference.glob("rice*")] if reference else []
    )
    tables = {path.stem: pd.read_csv(path) for path in files} | bundled(DESIGNED_ON)
    race("ARI on the tables that the rules were designed on (target: a mean of 0.58)", tables)


def held_out(reference: Path | None) -> None:
    digits = load_digits(as_frame=True).frame.rename(columns={"target": "label"})
    tables = bundled(HELD_OUT) | {"digits": digits}
    if reference:
        tables |= {name: from_suite(reference / "suite/uci" / name) for name in ("ecoli", "yeast")}
    race("ARI on tables that played no part in the design", tables)


def from_suite(stem: Path) -> pd.DataFrame:
    table = pd.DataFrame(np.loadtxt(f"{stem}.data.gz")).add_prefix("x")
    return table.assign(label=np.loadtxt(f"{stem}.labels0.gz", int))


def race(title: str, tables: Tables) -> None:
    peers = ["z-scores, silhouette", "Gaussian mixture, BIC", "HDBSCAN", "logs, silhouette"]
    print_header(title, ["table", "classes", "k", "structure", "kmx", *peers])
    scores = []
    for name, table in tables.items():
        classes = table.pop("label").astype(str)
        found, plain = kmx.segment(table), encoded(table, tames=False)
        mixtures = (GaussianMixture(k, random_state=0).fit(plain) for k in range(1, 11))
        partitions = [
            found.labels,
            best_silhouette(plain),
            min(mixtures, key=lambda fit, X=plain: fit.bic(X)).predict(plain),
            HDBSCAN(copy=True).fit_predict(plain),
            best_silhouette(encoded(table, tames=True)),
        ]
        scores.append([adjusted_rand_score(classes, labels) for labels in partitions])
        figures = [f"{score:.2f}" for score in scores[-1]]
        print_row(name, classes.nunique(), found.k, found.choice.structure, *figures)
    print_row("mean", "", "", "", *(f"{mean:.3f}" for mean in np.mean(scores, axis=0)))


def encoded(table: pd.DataFrame, tames: bool) -> np.ndarray:
    """Medians for gaps, z-scores, and a column for each level of a category of up to 20.

    With `tames`, long tails get logarithms, z-scores stop at 4, and a few categories stay out.
    """
    numbers = table.select_dtypes("number").drop(columns="ID", errors="ignore").astype(float)
    numbers = numbers.fillna(numbers.median()).loc[:, numbers.std() > 0]
    words = table.select_dtypes(exclude="number")
    words = words.loc[:, words.nunique() <= 20]
    if tames:
        has_tail = (numbers.nunique() > 10) & (numbers.skew() > 1) & (numbers.min() >= 0)
        tails = numbers.loc[:, has_tail]
        numbers.loc[:, has_tail] = np.log(
            tails + tails[tails > 0].quantile(0.1) * (tails.min() == 0)
        )
    z = (numbers - numbers.mean()) / numbers.std()
    parts = [z.clip(-4, 4) if tames else z]
    if words.shape[1] and (not tames or 2 * words.shape[1] >= z.shape[1]):
        parts.append(pd.get_dummies(words))
    return np.hstack(parts).astype(float)


def best_silhouette(X: np.ndarray) -> np.ndarray:
    partitions = (kmx.cluster(X, k, "kmeans-search").labels for k in range(2, 11))
    return max(
        partitions, key=lambda own: silhouette_score(X, own, sample_size=1500, random_state=0)
    )


def clouds(rows: int, columns: int, rng: np.random.Generator) -> Iterator[tuple[str, pd.DataFrame]]:
    """Simulated tables with no clusters."""

    def normal(correlation: float = 0) -> np.ndarray:
        shared, own = rng.normal(size=(rows, 1)), rng.normal(size=(rows, columns))
        return correlation**0.5 * shared + (1 - correlation) ** 0.5 * own

    levels = {f"c{j}": rng.choice(list("abcd")[: 2 + j % 3], rows) for j in range(columns + 1)}
    tables = {
        "normal": normal(),
        "uniform": rng.random((rows, columns)),
        "log-normal": np.exp(normal()),
        "correlated": normal(0.8),
        "correlated log-normal": np.exp(normal(0.6)),
        "an even continuum": rng.random((rows, 1)) + 0.05 * normal(),
        "rating scales": rng.integers(1, 6, (rows, columns)),
        "correlated rating scales": np.clip(np.round(3 + 1.2 * normal(0.5)), 1, 5),
        "with categories": pd.DataFrame(normal()).join(pd.DataFrame(levels)),
        "categories alone": levels,
    }
    return ((kind, pd.DataFrame(table).add_prefix("v")) for kind, table in tables.items())


def no_clusters(_: Path | None) -> None:
    verdicts: dict[str, Counter] = {}
    for seed, shape in enumerate(SHAPES * 3, 100):
        for kind, table in clouds(*shape, np.random.default_rng(seed)):
            verdicts.setdefault(kind, Counter())[kmx.segment(table).choice.structure] += 1
    verdicts["all"] = sum(verdicts.values(), Counter())
    print_header(
        "Verdicts on simulated tables with no clusters (target: at most 5% clear)",
        ["tables", "none", "weak", "clear", "share clear"],
    )
    for kind, own in verdicts.items():
        print_row(kind, own["none"], own["weak"], own["clear"], f"{own['clear'] / own.total():.1%}")


def true_k(reference: Path | None) -> None:
    print_header("The number of clusters in Fränti's sets", ["set", "true k", "k", "structure"])
    for name in ("s1", "s2", "s3", "a1", "r15", "unbalance") if reference else ():
        table = from_suite(reference / "suite/sipu" / name)
        count, found = table.pop("label").nunique(), kmx.segment(table)
        print_row(name, count, found.k, found.choice.structure)


def small_clusters(reference: Path | None) -> None:
    print_header(
        "Files as analysts have them (target: no cluster under 1%)",
        ["file", "k", "structure", "stability", "smallest cluster"],
    )
    for path in sorted(reference.glob("segments/*")) if reference else ():
        found = kmx.segment(path)
        choice, share = found.choice, np.mean(found.labels == found.k - 1)
        print_row(path.name, found.k, choice.structure, choice.best.stability, f"{share:.1%}")


def mixed(rows: int) -> pd.DataFrame:
    """Twelve measurements and eight categories, with gaps in 2% of the cells."""
    rng, table = np.random.default_rng(1), mixture(rows)
    for name in table.columns[12:]:
        table[name] = pd.cut(table[name], [-np.inf, 43, 57, np.inf], labels=["low", "mid", "high"])
    return table.mask(rng.random(table.shape) < 0.02)


def speed(_: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = (save_csv(mixed(n), folder / f"{n}.csv") for n in (200, 1_000_000))
        command = (KMX, "cluster", "--out", folder / "out")
        print_header(
            "Simulated tables of 20 columns with categories and gaps, from end to end, in seconds",
            ["rows", "kmx cluster", "pandas and scikit-learn", "peak MB of each", "target"],
        )
        command_seconds(
            *command, save_csv(mixed(50_000), folder / "first.csv"), calls=1
        )  # Compiles.
        for rows, path, target in (
            (200, small, "at most 3"),
            (1_000_000, large, "half the peer's"),
        ):
            ours = measure(*command, path)
            theirs = measure(sys.executable, "-c", SCRIPT, path, folder / "peer.csv")
            print_row(rows, ours[0], theirs[0], f"{ours[1]:,.0f} and {theirs[1]:,.0f}", target)
