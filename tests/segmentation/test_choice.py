import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, silhouette_score

import kmx


def groups(centers, sizes, seed=0):
    X = np.repeat(centers, sizes, axis=0)
    return X + np.random.default_rng(seed).normal(size=X.shape)


def choose(X, **keys):
    return kmx.segment(X, **keys).choice


@pytest.mark.parametrize("k", [2, 9])
def test_planted_clusters_are_found_and_scored_as_scikit_learn_scores_them(k):
    grid = np.array([(a, b) for a in range(3) for b in range(3)])[:k] * 12.0
    X = groups(grid, 20, k)
    choice, labels = choose(X), KMeans(k, init=grid).fit_predict(X)
    assert (choice.k, choice.structure, choice.best.stability) == (k, "clear", 1)
    assert choice.best.silhouette == pytest.approx(silhouette_score(X, labels))
    assert choice.best.calinski_harabasz == pytest.approx(calinski_harabasz_score(X, labels))


def one_cloud(kind, rng, shape=(300, 3)):
    noise, shared = rng.normal(size=shape), rng.normal(size=(shape[0], 1))
    levels = pd.DataFrame(rng.choice(["a", "b"], shape)).add_prefix("c")
    return {
        "normal": noise,
        "uniform": rng.random(shape),
        "long tail": np.exp(noise),
        "continuum": rng.random((shape[0], 1)) + 0.03 * noise,
        "ratings": np.clip(np.round(3 + shared + noise), 1, 5),
        "with categories": levels.join(pd.DataFrame(noise).add_prefix("v")),
        "categories": levels,
    }[kind]


@pytest.mark.parametrize("scale", ["auto", "none"])
@pytest.mark.parametrize(
    "kind",
    ["normal", "uniform", "long tail", "continuum", "ratings", "with categories", "categories"],
)
def test_one_cloud_is_never_clear_and_a_stable_k_comes_first(kind, scale):
    choice = choose(pd.DataFrame(one_cloud(kind, np.random.default_rng(1))), scale=scale)
    assert choice.structure == ("weak" if kind in ("continuum", "ratings") else "none")
    assert choice.best.stability >= min(
        0.75, max(each.stability for each in choice.candidates)
    ) or (choice.k == 2 and all(each.stability < 0.75 for each in choice.candidates))


@pytest.mark.parametrize(
    ("centers", "sizes"),
    [
        ([(0, 0), (0, 8), (40, 0), (40, 8)], 30),
        ([(0, 0), (12, 0), (12, 30)], [300, 40, 10]),
        ([(12 * a, 12 * b) for a in range(5) for b in range(3)], 15),
        ([(0, 0, 0, 0), (9, 0, 0, 0), (18, 0, 0, 0)], 100),
    ],
    ids=["nested", "unequal", "more than ten", "in one column of four"],
)
def test_clear_clusters_are_counted(centers, sizes):
    choice = choose(pd.DataFrame(groups(centers, sizes)))
    assert (choice.k, choice.structure, choice.finer_k) == (len(centers), "clear", None)


@pytest.mark.parametrize("seed", range(3))
def test_noise_in_many_columns_opens_no_valley(seed):
    assert choose(groups(np.arange(3)[:, None] * np.ones(64), 60, seed)).k == 3


def test_unrelated_categories_do_not_slice_clear_groups():
    table = pd.DataFrame(groups([(0, 0), (8, 8)], 150), columns=["x", "y"])
    table[["a", "b"]] = np.random.default_rng(0).choice(["no", "yes"], (300, 2))
    found = kmx.segment(table)
    assert found.model.preparation.inputs == ["x", "y", "a", "b"]
    assert adjusted_rand_score(np.arange(300) // 150, found.labels) == 1


def test_two_groups_that_touch_are_one_cluster_but_their_split_is_named():
    found = kmx.segment("iris")
    assert found.k == 2
    assert "highest silhouette" in found.verdict and "-k 3 gives it" in found.verdict


@pytest.mark.parametrize("scale", ["auto", "none"])
@pytest.mark.parametrize("far", [60, 1e6])
def test_the_verdict_holds_when_the_sample_misses_a_few_far_rows(scale, far):
    sizes = [20_000] * 3 + [12]
    table = pd.DataFrame(groups([(0, 0), (10, 0), (5, 9), (10 * far, 10 * far)], sizes))
    found = kmx.segment(table, scale=scale)
    assert (found.k, found.choice.structure) == (3, "clear")
    assert adjusted_rand_score(np.arange(60_000) // 20_000, found.labels[:-12]) > 0.999
    assert found.labels.min() == 0 and ("wild" if scale == "auto" else "far out") in found.notes[-1]


def test_clusters_that_another_algorithm_does_not_give_are_not_called_clear():
    X = np.vstack([groups([(0, 0), (8, 0)], 150), [(4, 9)]])
    found = kmx.segment(X, "2-2", algorithm="linkage", params={"method": "single"})
    assert (np.bincount(found.labels).tolist(), found.choice.structure) == ([300, 1], "weak")
    assert any("different ones" in note for note in found.notes)


def test_the_command_says_so(cluster, cases):
    done = cluster(cases / "26_uniform.csv")
    assert "no cluster structure" in done.stdout
    assert done.summary["structure"] == "none"


def test_repeated_rows_limit_the_range(cluster, cases):
    assert cluster(cases / "07_duplicates.csv").summary["sizes"] == [4, 4, 4]


def with_far_rows(far, rows=2000):
    usual = groups([(0, 0), (8, 0), (0, 8)], rows)
    return pd.DataFrame(np.r_[usual, far], columns=["a", "b"])


@pytest.mark.parametrize("keys", [{}, {"scale": "zscore"}, {"k": 5}])
def test_small_groups_that_are_truly_apart_are_clusters(keys):
    table = with_far_rows(groups([(90, 90), (-90, 90)], [28, 24], 1))
    found = kmx.segment(table, **keys)
    assert np.bincount(found.labels)[3:].tolist() == [28, 24]
    assert found.labels[-52:].tolist() == [3] * 28 + [4] * 24
    assert np.array_equal(found.predict(table), found.labels)
    assert ("52 rows lie far from all others" in found.verdict) == ("k" not in keys)


@pytest.mark.parametrize("kind", ["code", "scattered", "tail"])
def test_many_wild_values_are_still_no_cluster(kind):
    rng = np.random.default_rng(1)
    far = {
        "code": np.c_[np.full(50, 999), rng.normal(size=50)],
        "scattered": rng.uniform(-900, 900, (50, 2)),
        "tail": 20 + rng.exponential(15, (50, 1)) + rng.normal(size=(50, 2)),
    }
    assert kmx.segment(with_far_rows(far[kind])).k == 3


def test_one_cloud_beside_a_far_group_is_not_sliced():
    found = kmx.segment(pd.DataFrame(groups([(0, 0), (40, 40)], [3000, 25]), columns=["a", "b"]))
    assert np.bincount(found.labels).tolist() == [3000, 25]


def test_the_logarithms_of_one_and_two_orders_are_no_clusters():
    rng = np.random.default_rng(0)
    orders = np.maximum(rng.lognormal(1, 1.1, 2000).astype(int), 1)
    assert choose(pd.DataFrame({"orders": orders})).structure != "clear"
