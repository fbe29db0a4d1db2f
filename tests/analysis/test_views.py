import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, random_array
from scipy.stats import f_oneway
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_score

import kmx
from kmx.analysis.grid import Grid
from kmx.analysis.grouping import SAMPLE_ROWS, Grouping
from kmx.analysis.projection import principal_plane
from kmx.analysis.views import TABLES, configured_tables, parse_view
from kmx.analysis.views.classes import Classes
from kmx.analysis.views.clusters import Anova, Centers, Crosstab, ProfileTable, Sizes
from kmx.core.errors import Refused
from kmx.data.dataset import Dataset
from kmx.experiment.run import run_in_memory
from tests.analysis.made_up import cell, made_up


def frame(table):
    return pd.DataFrame(table.rows, columns=table.columns).set_index(table.columns[0])


def tables(results, entry):
    view = parse_view(entry, TABLES)
    return list(view.tables(view.grid(results)))


def grouping(values, labels, **fields):
    values = np.array(values, dtype=float)
    columns = [f"x{q}" for q in range(values.shape[1])]
    return Grouping(Dataset(values, columns, **fields), np.array(labels, np.int32))


@pytest.fixture(scope="module")
def iris():
    algorithms = [
        {"name": "kmeans", "init": [1, 51, 101]},
        {"name": "kmeans", "init": [1, 51, 101], "distance": "cosine", "as": "cosine"},
    ]
    return run_in_memory({"dataset": "iris", "algorithms": algorithms})


def test_sizes_and_crosstab_of_iris(iris):
    euclidean, cosine = map(frame, tables(iris, "sizes"))
    assert euclidean["rows"].tolist() == [50, 62, 38]
    assert cosine["share"].tolist() == pytest.approx([50 / 150, 45 / 150, 55 / 150])
    expected = pd.crosstab(kmx.load("iris").y, iris.labels(iris.study.cells[0]))
    found = frame(tables(iris, "crosstab")[0])
    assert found.index.tolist() == expected.index.tolist()
    assert found.drop(columns="all").to_numpy().tolist() == expected.to_numpy().tolist()


def test_agreement_is_the_adjusted_rand_index(iris):
    [table] = tables(iris, "agreement")
    expected = adjusted_rand_score(*(iris.labels(c) for c in iris.study.cells))
    assert frame(table).to_numpy() == pytest.approx(np.array([[1, expected], [expected, 1]]))


def test_pca_scores_the_best_run_in_the_plane(iris):
    pca = PCA(2).fit(X := kmx.load("iris").X)
    row = frame(tables(iris, "pca")[0]).iloc[0]
    assert [row["pc1_share"], row["pc2_share"]] == pytest.approx(pca.explained_variance_ratio_)
    labels = iris.labels(iris.study.cells[0])
    assert row["silhouette"] == pytest.approx(silhouette_score(pca.transform(X), labels))


@pytest.mark.parametrize("shape", [(30, 2), (5, 40), (300, 250)])
def test_the_plane_is_scikit_learns_signs_included(shape):
    X = np.random.default_rng(0).normal(size=shape) * np.linspace(3, 0.1, shape[1]) ** 4 + 1e6
    expected = PCA(2, svd_solver="full").fit_transform(X)
    assert principal_plane(X).positions == pytest.approx(expected, abs=1e-3)


def test_variance_shares_of_the_first_hundred_digits():
    shares = principal_plane(kmx.load("mnist", rows=100).X).shares
    assert shares == pytest.approx([0.136204, 0.080382], abs=1e-6)


@given(st.integers(0, 1000), st.integers(2, 6))
def test_anova_has_scipys_f_and_ranks_by_it(seed, k):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(40) % k)
    X = rng.normal(size=(40, 3)) + labels[:, None] * rng.random(3) + 1e5
    table = frame(Anova().table(grouping(X, labels)))
    expected = f_oneway(*(X[labels == j] for j in range(k))).statistic
    assert table["F"].sort_index().tolist() == pytest.approx(expected, rel=1e-6)
    assert table["F"].is_monotonic_decreasing


def test_anova_is_descriptive_and_makes_nothing_of_rounding():
    X = np.c_[np.full(30, 0.1), np.repeat([0.1, 0.7], 15), np.arange(30)]
    table = Anova().table(grouping(X, np.repeat([0, 1], 15)))
    assert "escriptive" in table.title
    assert [row[0] for row in table.rows] == ["x1", "x2", "x0"]
    assert table.rows[0][-2:] == [None, 1.0]
    assert table.rows[2][-2:] == [None, None]


@pytest.mark.parametrize("scale", ["none", "zscore", "minmax", "log"])
def test_profile_and_classes_are_in_the_users_units(scale):
    raw, data = kmx.load("wine"), kmx.load("wine", scale=scale)
    by_class = pd.DataFrame(raw.X, columns=raw.columns).groupby(raw.y)
    profile = frame(ProfileTable().table(Grouping(data, data.classes)))
    assert profile.to_numpy() == pytest.approx(np.c_[by_class.mean().T, raw.X.mean(axis=0)])
    expected = by_class.agg(["min", "max", "mean", "std"]).to_numpy().reshape(3, -1, 4)
    classes = frame(Classes().table(data)).drop(columns="disjoint").to_numpy()
    assert classes == pytest.approx(expected.transpose(1, 0, 2).reshape(-1, 12))


def test_ranges_that_touch_are_not_disjoint_and_gaps_are_skipped():
    X = [[1, 1, 9, 1], [2, 2, 8, np.nan], [3, 2, 1, 5], [4, 3, 2, 6]]
    data = grouping(X, [0] * 4, y=np.array(list("aabb"))).data
    assert frame(Classes().table(data))["disjoint"].tolist() == [True, False, True, True]


def test_centres_are_the_stored_ones_else_the_means():
    scaling = {"method": "zscore", "offset": np.array([10.0]), "spread": np.array([2.0])}
    means = grouping([[0], [1], [5]], [0, 0, 2], scaling=scaling)
    assert Centers().table(means).rows == [["x0", 11.0, None, 20.0]]
    stored = Grouping(means.data, means.labels, stored_centers=np.array([[0.0], [1], [2], [3]]))
    assert Centers().table(stored).rows == [["x0", 10.0, 12.0, 14.0, 16.0]]
    assert [row[1] for row in Sizes().table(stored).rows] == [2, 0, 1, 0]


def test_a_sample_keeps_each_row_with_its_label():
    count = 3 * SAMPLE_ROWS
    whole = grouping(np.c_[np.arange(count)], np.arange(count) % 7)
    assert len(set(whole.sample.data.values[:, 0])) == SAMPLE_ROWS
    assert (whole.sample.data.values[:, 0] % 7 == whole.sample.labels).all()
    assert "15,000" in whole.sample_notes[0]


@pytest.mark.parametrize(
    ("view", "X", "labels", "reason"),
    [
        (Crosstab, [[1], [2]], [0, 1], "no classes"),
        (Anova, [[1], [2]], [0, 0], "two clusters"),
        (Centers, [[1], [np.nan]], [0, 1], "gaps"),
    ],
)
def test_a_view_with_nothing_to_show_says_why(view, X, labels, reason):
    with pytest.raises(Refused, match=reason):
        view().table(grouping(X, labels))


def test_outputs_of_several_algorithms_share_a_table_and_the_rest_are_noted():
    start = {"init": [1, 51, 101]}
    algorithms = [{"name": name, **start} for name in ("wkmeans", "wkhm", "kmeans")]
    listed = [{"view": "output", "name": name} for name in ("weights", "absent")]
    results = run_in_memory({"dataset": "iris", "algorithms": algorithms, "tables": listed})
    weights, absent = configured_tables(results)
    assert weights.columns == ["column", "wkmeans", "wkhm"]
    assert frame(weights).index.tolist() == kmx.load("iris").columns
    expected = [0.081783, 0.191196, 0.100088, 0.626933]
    assert frame(weights)["wkmeans"].tolist() == pytest.approx(expected, abs=1e-6)
    assert "kmeans has no output 'weights'" in weights.notes[0]
    assert not absent.rows
    assert "no output 'absent'" in absent.notes[0]


def test_a_classifier_gets_a_confusion_table_and_no_clusters():
    config = {"task": "classify", "dataset": "iris", "algorithm": "nbc", "repeats": 1}
    results = run_in_memory(config)
    table = frame(tables(results, "crosstab")[0])
    correct = sum(table.loc[name, f"predicted {name}"] for name in table.index)
    assert correct / 150 == results.trials(results.study.cells[0]).values("accuracy")[0]
    with pytest.raises(Refused, match="does not cluster"):
        tables(results, "centers")


def cells_of(table):
    return [value for row in table.rows for value in row]


@pytest.mark.parametrize("view", [Anova, Centers, Classes, Crosstab, ProfileTable, Sizes])
def test_a_view_of_sparse_rows_is_that_of_their_dense_copy(view, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 8)) * (rng.random((60, 8)) < 0.3)
    X[:, 2], X[:, 3] = 0, 5
    labels, y, columns = np.arange(60, dtype=np.int32) % 3, np.arange(60) // 59, list("abcdefgh")
    dense, sparse = (Dataset(values, columns, y=y) for values in (X, csr_array(X)))
    monkeypatch.setattr(Dataset, "X", None)
    expected, found = (
        view().table(data if view is Classes else Grouping(data, labels))
        for data in (dense, sparse)
    )
    assert cells_of(found) == pytest.approx(cells_of(expected))


def test_the_plane_of_sparse_rows_is_that_of_their_dense_copy():
    X = random_array((80, 30), density=0.2, format="csr", rng=0)
    found, expected = principal_plane(X), principal_plane(X.toarray())
    assert found.shares == pytest.approx(expected.shares)
    assert found.place(X) == pytest.approx(expected.positions, abs=1e-5)


def test_views_of_a_run_need_no_dense_copy_of_its_sparse_rows():
    n = 150_000  # Dense, these rows would take 24 GB.
    rows, shape = np.arange(n), (n, 20_000)
    X = csr_array((1.0 + rows % 7, (rows, rows % 3 * 5000 + rows % 11)), shape)
    data = Dataset(X, [f"term {j}" for j in range(shape[1])], "documents", y=rows % 3, k=3)
    views = ["anova", "centers", "classes", "crosstab", "profile", "sizes", "pca", "agreement"]
    config = {"algorithms": ["kmeans", "kmeans++"], "repeats": 1, "tables": views}
    results = run_in_memory(config | {"datasets": [{"name": data}]})
    assert all(table.rows for table in configured_tables(results))


def test_noise_goes_by_its_name():
    config = {"datasets": ["iris"], "algorithms": [{"use": DBSCAN}], "repeats": 1}
    [table] = configured_tables(run_in_memory(config | {"tables": ["sizes"]}))
    noise = np.count_nonzero(DBSCAN().fit_predict(kmx.load("iris").X) == -1)
    assert [row[0] for row in table.rows] == [1, 2, "noise"] and table.rows[-1][1] == noise


def test_a_notebook_s_function_is_not_taken_for_the_built_in_of_its_name():
    def linkage(X, k, rng, distance="manhattan"):
        return np.arange(len(X)) % k

    results = run_in_memory({"dataset": "iris", "algorithm": linkage, "repeats": 1})
    assert Grouping.of(Grid.of(results).entries[0]).distance == "euclidean"
    with pytest.raises(Refused, match="needs the algorithm linkage"):
        TABLES["schedule"]().tables(Grid.of(results))


@pytest.mark.parametrize("caveat", ["simulated", "stand-in"])
def test_a_view_says_once_that_its_data_are_not_the_real_thing(caveat):
    results = made_up(cell("a", sse=[1.0, 2.0], caveat=caveat))
    results.study.config["tables"] = [{"view": "extremes", "metric": "sse"}]
    assert configured_tables(results)[0].notes == [f"{caveat.capitalize()} data: iris."]
