import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import calinski_harabasz_score, silhouette_score

from kmx.data.dataset import Dataset
from kmx.segmentation.choice import choose_k
from kmx.segmentation.verdict import choice_verdict


def choose(X, ks=None):
    return choose_k(Dataset(X, [f"x{j}" for j in range(X.shape[1])]), ks, 0)


@pytest.mark.parametrize("k", [2, 9])
def test_planted_clusters_are_found_and_scored_as_scikit_learn_scores_them(k):
    grid = np.array([(a, b) for a in range(3) for b in range(3)])[:k] * 12.0
    X = grid.repeat(20, axis=0) + np.random.default_rng(k).normal(size=(20 * k, 2))
    choice, labels = choose(X), KMeans(k, init=grid).fit_predict(X)
    assert (choice.k, choice.structure) == (k, "clear")
    chosen = choice.candidates[k - 1]
    assert chosen.silhouette == pytest.approx(silhouette_score(X, labels))
    assert chosen.calinski_harabasz == pytest.approx(calinski_harabasz_score(X, labels))
    assert chosen.stability == 1


def test_the_gap_of_evenly_spaced_values_is_about_zero():
    choice = choose(np.linspace(0, 1, 300)[:, None], range(2, 4))
    assert [each.gap for each in choice.candidates] == pytest.approx([0, 0, 0], abs=0.05)


@pytest.mark.parametrize(("draw", "columns"), [("random", 10), ("standard_normal", 2)])
def test_one_cloud_has_no_structure(draw, columns):
    assert choose(getattr(np.random.default_rng(1), draw)((150, columns))).structure == "none"


@pytest.mark.parametrize("shape", [(40, 3), (100, 1), (400, 5)])
def test_one_skewed_cloud_has_no_structure(shape):
    assert choose(np.random.default_rng(0).lognormal(size=shape)).structure == "none"


@pytest.mark.parametrize(
    ("centers", "sizes"),
    [
        ([(0, 0), (0, 8), (40, 0), (40, 8)], 30),
        ([(0, 0), (12, 0), (12, 30)], [300, 40, 10]),
        ([(12 * a, 12 * b) for a in range(5) for b in range(3)], 15),
    ],
    ids=["nested", "unequal", "more than ten"],
)
def test_clear_clusters_are_counted(centers, sizes):
    X = np.repeat(centers, sizes, axis=0)
    choice = choose(X + np.random.default_rng(0).normal(size=X.shape))
    assert (choice.k, choice.structure, choice.finer_k) == (len(centers), "clear", None)


def test_two_groups_that_touch_are_one_cluster_but_their_split_is_named():
    X = np.repeat([(0, 0), (3.5, 0), (14, 0)], 60, axis=0)
    choice = choose(X + np.random.default_rng(0).normal(size=X.shape))
    assert (choice.k, choice.finer_k) == (2, 3)
    assert "-k 3 gives it" in choice_verdict(choice, 2)


def test_the_command_says_so(cluster, cases):
    done = cluster(cases / "26_uniform.csv")
    assert "no cluster structure" in done.stdout
    assert done.summary["structure"] == "none"


def test_repeated_rows_limit_the_range(cluster, cases):
    assert cluster(cases / "07_duplicates.csv").summary["sizes"] == [4, 4, 4]
