import re

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.cluster import DBSCAN
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

import kmx
from kmx.rows.sparse import SparseRows

TOPICS = [
    "tax court judge law appeal trial",
    "goal match team coach league cup",
    "oven flour bake salt dough yeast",
]


def mixed(seed, rows=90):
    """Tails, codes, words, a constant, a wild value and gaps."""
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=rows)
    table = pd.DataFrame(
        {
            "spend": np.exp(group + rng.normal(size=rows)) * (rng.random(rows) > 0.1),
            "age": 30 + 10 * group + rng.normal(0, 3, rows).round(),
            "Region": rng.integers(1, 4, rows),
            "plan": np.array(["free", "plus", "pro"])[(group + (rng.random(rows) < 0.2)) % 3],
            "year": 2020,
        }
    ).mask(rng.random((rows, 5)) < 0.05)
    table.loc[3, "age"] = 999
    return table


def documents(count=120):
    rng, topic = np.random.default_rng(0), np.arange(count) % 3
    texts = [f"The {' and '.join(rng.choice(TOPICS[own].split(), 5))}." for own in topic]
    return pd.DataFrame({"body": texts, "desk": np.array(list("abc"))[topic]}), topic


@pytest.mark.parametrize("seed", range(4))
def test_the_first_rows_get_their_own_clusters_again_by_every_road(seed, tmp_path, cluster):
    table = mixed(seed)
    found = kmx.segment(table, 4)
    found.save(tmp_path / "saved.json")
    assert np.array_equal(found.predict(table), found.labels)
    shuffled = table.iloc[::-7, ::-1].assign(extra="x")
    assert np.array_equal(
        kmx.load_model(tmp_path / "saved.json").predict(shuffled), found.labels[::-7]
    )
    table.to_csv(tmp_path / "in.csv", index=False)
    done = cluster(tmp_path / "in.csv", "-k", 4)
    assert [int(row[-2]) - 1 for row in done.rows()[1:]] == found.labels.tolist()
    assert np.array_equal(kmx.load_model(done.folder).predict(table), found.labels)


def test_one_row_at_a_time_gives_the_same_clusters():
    table = mixed(0)
    found = kmx.segment(table, 3)
    rows = table.index[table.isna().any(axis=1)][:8]
    assert [found.predict(table.loc[[row]])[0] for row in rows] == found.labels[rows].tolist()


def test_save_writes_the_folder_and_leaves_the_table_as_it_was(tmp_path):
    table = mixed(0)
    found = kmx.segment(table, range(2, 5))
    found.save(tmp_path / "out")
    pd.testing.assert_frame_equal(table, mixed(0))
    centers = pd.read_csv(tmp_path / "out" / "centers.csv")
    assert np.allclose(centers.spend, table.spend.groupby(found.labels).mean())
    assert np.allclose(found.profiles.spend.iloc[:-1], centers.spend)
    assert (
        centers.plan.tolist()
        == table.plan.groupby(found.labels).agg(lambda own: own.mode()[0]).tolist()
    )
    assert (tmp_path / "out" / "report.html").stat().st_size > 1000


def test_a_new_level_is_reported_and_the_row_placed_by_its_other_columns(invoke, tmp_path):
    table = mixed(0).dropna()
    found, new = kmx.segment(table, 3), table[:5].assign(plan="gold")
    with pytest.warns(UserWarning, match="never seen in 5 rows .'gold'"):
        assert np.array_equal(found.predict(new), found.predict(new.assign(plan=None)))
    found.save(tmp_path / "model.json")
    new.to_csv(tmp_path / "new.csv", index=False)
    assert "'gold'" in invoke("assign", tmp_path, tmp_path / "new.csv").stderr


def test_whole_weights_are_repeated_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(40, 2)) + np.arange(40)[:, None] % 2 * 3, columns=["x", "y"]
    )
    weights = rng.integers(4, size=40)
    weighted = kmx.segment(table.assign(w=weights), 2, weight="w", scale="none")
    repeated = kmx.segment(
        table.loc[table.index.repeat(weights)].reset_index(drop=True), 2, scale="none"
    )
    assert weighted.sse == pytest.approx(repeated.sse)
    assert np.allclose(sorted(weighted.model.centers), sorted(repeated.model.centers))
    assert weighted.labels.min() == 0
    assert kmx.segment(table.assign(w=weights), weight="w").k == 2


@pytest.mark.parametrize("bad", [-1, np.nan])
def test_a_bad_weight_is_named(bad):
    with pytest.raises(kmx.InputError, match="row 2, column 'w': expected a weight"):
        kmx.segment(pd.DataFrame({"x": [1.5, 2, 7, 9], "w": [1, bad, 2, 1]}), 2, weight="w")


def test_documents_are_clustered_by_the_cosine_of_their_tf_idf(tmp_path):
    table, topic = documents()
    found = kmx.segment(table, text="body")
    assert adjusted_rand_score(topic, found.labels) == 1
    X = TfidfVectorizer(stop_words="english", sublinear_tf=True).fit_transform(table.body).toarray()
    sums = np.array([X[found.labels == label].sum(axis=0) for label in range(3)])
    cosines = (X * (sums / np.linalg.norm(sums, axis=1)[:, None])[found.labels]).sum(axis=1)
    assert found.distances == pytest.approx(1 - cosines)
    assert found.profiles["desk = a"][0] == 1
    assert set(found.profiles.name[0].split(", ")) <= set(TOPICS[0].split())
    found.save(tmp_path / "model.json")
    new = pd.DataFrame({"body": ["A JUDGE on tax", "salt, zebra", None, "zebra"]})
    assert kmx.load_model(tmp_path).predict(new).tolist() == [0, 2, -1, 0]


def test_large_sparse_rows_stay_sparse(monkeypatch):
    rng, group = np.random.default_rng(0), np.arange(900) % 3
    columns = group[:, None] * 30 + rng.integers(30, size=(900, 12))
    X = csr_array((np.ones(10_800), (np.arange(900).repeat(12), columns.ravel())), (900, 4000))
    monkeypatch.setattr(SparseRows, "dense", lambda *_: pytest.fail("Made dense."))
    found = kmx.segment(X, "2-4")
    assert adjusted_rand_score(group, found.labels) == 1
    assert np.array_equal(found.predict(X[:50]), found.labels[:50])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"k": 2.5}, "k should be"),
        ({"seed": -1}, "seed should be"),
        ({"wieght": "age"}, "Did you mean 'weight'"),
        ({"text": "age"}, "No two documents"),
        ({"columns": ["plan"], "categories": "describe"}, "no column to cluster"),
        ({"missing": "error"}, "expected a number"),
    ],
)
def test_bad_input_is_explained(keys, message):
    with pytest.raises(kmx.InputError, match=message):
        kmx.segment(mixed(0), **keys)


def test_noise_gets_no_cluster():
    X = kmx.load("iris").X
    found = kmx.segment(X, algorithm="dbscan", params={"eps": 0.6})
    expected = DBSCAN(0.6).fit_predict(X)
    assert np.array_equal(found.labels < 0, expected < 0)
    assert adjusted_rand_score(expected, found.labels) == 1


def test_the_notes_and_the_report_on_a_graph_name_no_vertex(tmp_path):
    (path := tmp_path / "in.csv").write_text(
        "Ann,Bo\nBo,Cy\nCy,Ann\nDi,Ed\nEd,Flora\nFlora,Di\nAnn,Di\n"
    )
    found = kmx.segment(path, 2, graph="undirected")
    found.save(tmp_path / "out")
    files = [(tmp_path / "out" / name).read_text() for name in ("summary.json", "report.html")]
    assert not any("Flora" in text for text in [*found.notes, *files])


PEOPLE = {
    "Customer": [f"zq{letter}" for letter in "abcdefghi"],
    "Betreuer": ["Zqir, Ann", "Bo Zqeller", "J. Zqua-Li", "Eva van Zqijk", "ZQA O'NEIL"],
    "Owner": ["zq@a.org", "zq.b@a.org"],
    "Seen by": ["Dr Zqa", "Dr. Zqb", "Dr Zqc"],
    "Who": [f"Zq{letter}" for letter in "abcdefghijklmnopqrst"],  # By how few rows each has.
}


@pytest.mark.parametrize("keys", [{}, {"categories": "use"}])
def test_people_who_come_back_are_not_named_under_any_heading(keys, tmp_path):
    table = mixed(0).assign(**{name: np.resize(own, 90) for name, own in PEOPLE.items()})
    (found := kmx.segment(table, 3, **keys)).save(tmp_path)
    page = re.sub('base64,[^"]*', "", (tmp_path / "report.html").read_text("utf-8"))
    texts = [page, (tmp_path / "summary.json").read_text(), *found.profiles]
    assert not any("zq" in text.lower() for text in texts) and "plan = pro" in page


@pytest.mark.parametrize(
    "levels",
    [
        ["Very High", "Very Low", "Quite High", "Quite Low"],
        ["New York", "Boston", "San Diego", "Austin", "Denver"],
        ["First Class", "Second Class", "Standard Class", "Same Day"],
        ["by bus", "on foot", "own car"],
    ],
)
def test_labels_are_not_taken_for_people(levels):
    profiles = kmx.segment(mixed(0).assign(how=np.resize(levels, 90)), 2).profiles
    assert all(f"how = {level}" in profiles for level in levels)


def test_cities_are_not_taken_for_people():
    cities = np.resize(["New York", "Los Angeles", "San Diego"], 90)
    assert (
        "Home city = New York" in kmx.segment(mixed(0).assign(**{"Home city": cities}), 2).profiles
    )


def test_a_blank_among_a_few_remarks_means_none():
    table = mixed(0, 300).assign(remark=np.resize(["moved", "call", *[None] * 18], 300))
    overall = kmx.segment(table, 2).profiles.loc["all"]
    assert overall[["remark = moved", "remark = call"]].tolist() == [0.05, 0.05]


@pytest.mark.parametrize(
    "form", [None, "%Y-%m-%d %H:%M", "%d/%m/%Y", "%m/%d/%y", "%B %d, %Y", "%Y%m%d"]
)
def test_dates_that_are_named_count_in_days(form):
    days = pd.Series(pd.date_range("2021-01-01", periods=20)).where(lambda own: own.index != 4)
    days[10:] += pd.Timedelta(days=1000)
    table = pd.DataFrame({"day": days.dt.strftime(form) if form else days, "x": np.arange(20) / 7})
    found = kmx.segment(table, 2, columns=["day", "x"])
    assert found.labels.tolist() == [0] * 10 + [1] * 10
    assert found.centers.day[0] == found.profiles.day[0] == "2021-01-06"
    assert found.profiles.name[0].startswith("Early day")
    # Alone, 02/01/2021 does not show its order, which the model then knows.
    new = found.model.read(table[1:2], {})[2]
    assert new.frame.day[0] == (pd.Timestamp("2021-01-02") - pd.Timestamp("1970-01-01")).days


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2021", "03/04/2021", "05/06/2021"], "whether the day or the month"),
        (["2021-01-02", "2021-02-30", "2021-03-04"], "row 2, .*expected a date"),
        ([f"some remark {a}{b}" for a in "abcdefghij" for b in "abcdefg"], "too many for a"),
    ],
)
def test_a_named_column_that_is_no_amount_and_no_category_is_refused(cells, message):
    with pytest.raises(kmx.InputError, match=message):
        kmx.segment(pd.DataFrame({"a": cells}), 2, columns=["a"])


def test_a_word_among_codes_is_an_unseen_level():
    table = mixed(0).dropna().astype({"Region": int})
    found, new = kmx.segment(table, 3), table[:6].astype({"Region": object})
    new.iloc[0, 2] = "online"
    with pytest.warns(UserWarning, match="never seen in 1 row .'online'"):
        assert np.array_equal(found.predict(new), found.predict(new.replace("online", None)))


def test_centres_and_the_sse_are_those_of_the_labels():
    table = pd.DataFrame(kmx.load("iris").X, columns=[*"abcd"])
    found = kmx.segment(table, 3, scale="zscore")
    assert np.allclose(found.centers, table.groupby(found.labels).mean())
    gaps = (table - found.centers.to_numpy()[found.labels]) / table.std()
    assert found.sse == pytest.approx((gaps**2).sum(axis=None))


def test_yes_and_y_are_one_level_and_unknown_is_no_number():
    table = mixed(0).assign(news=np.resize(["Y", "yes", "TRUE", "N", "N", "No"], 90))
    table["age"] = table.age.astype(object).mask(table.index == 8, "unknown")
    overall = kmx.segment(table, 2).profiles.loc["all"]
    assert overall.filter(like="news").tolist() == [0.5]


def embeddings(count=120):
    table, topic = documents(count)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3, 40))[topic] + rng.normal(0, 0.3, (count, 40))
    people = np.array(["Zqann zqa@x.org", "Zqbo", "Zqcy"])[topic]
    return pd.DataFrame({"body": people + " " + table.body, "vector": list(X)})


def test_embeddings_are_named_by_their_texts_but_not_by_the_people_in_them(tmp_path):
    table = embeddings()
    table.loc[0, "body"] += " zqsecret"
    (found := kmx.segment(table, 3)).save(tmp_path)
    for name, topic in zip(found.profiles.name, TOPICS, strict=False):
        assert set(name.split(", ")) <= set(topic.split())
    page = re.sub('base64,[^"]*', "", (tmp_path / "report.html").read_text("utf-8"))
    assert "zq" not in page.lower()
    assert kmx.segment(table, 3, drop="body").profiles.name[0].startswith("Like row")


@pytest.mark.parametrize("k", [3, 12])
def test_id_quotes_the_typical_texts(k, tmp_path):
    kmx.segment(embeddings().assign(key=range(120)), k, id="key").save(tmp_path)
    assert re.search(r"\d+: Zqbo The", (tmp_path / "report.html").read_text("utf-8"))


def test_few_clusters_of_embeddings_come_with_advice():
    X = np.random.default_rng(0).normal(size=(200, 32))
    assert "try -k 10." in kmx.segment(X, "2-3").verdict
    assert "try -k" not in kmx.segment(embeddings(), "2-3").verdict


def test_a_parameter_of_another_algorithm_points_to_it():
    with pytest.raises(kmx.InputError, match="--algorithm one that has it: linkage"):
        kmx.segment(mixed(0), 3, params={"method": "ward"})


def test_a_graph_splits_into_communities_and_not_by_degree():
    found = kmx.segment("karate", 2)
    assert adjusted_rand_score(kmx.load("karate").y, found.labels) > 0.8
    assert np.array_equal(found.predict("karate"), found.labels)
    assert kmx.segment("karate", 2, scale="none").model.distance == "euclidean"
