from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import kmx

COMMAS = ("--out-sep", ",")
CASES = [
    ("01_far_pairs.csv", "", 2, [9, 10, 11, 12], 0.0599216625),
    ("02_float32.npy", "", 2, [9, 10, 11, 12], 0.0685834337),
    ("03_pixels-idx3-ubyte", "", 16, [6, 8, 10], 2644.16667),
    ("07_duplicates.csv", "", 2, [4, 4, 4], 0),
    ("08_constant_column.csv", "--scale zscore", ["length", "mass"], [7, 10, 13], 0.0429324437),
    ("08_constant_column.csv", "--scale minmax", 2, [7, 10, 13], 0.00748733959),
    ("09_semicolon_cp1252.csv", "", ["Umsatz (€)", "Fläche, m²"], [5, 7, 9], 8970.59396),
    ("10_title_units_total.csv", "", ["Grain", "Straw", "Weeds"], [5, 6, 7], 14.8334286),
    ("11_ids_and_text.csv", "", ["visits", "spend"], [6, 8, 10], 1.4392375),
    ("12_no_header.txt", "", 2, [5, 7, 8], 99768767),
    ("13_one_column.csv", "", ["weight in kg"], [4, 6, 8], 0.981358333),
    ("14_detection_limit.csv", "--missing drop", 3, [5, 6, 7], 4.77145524),
    ("14_detection_limit.csv", "--missing mean --below-limit half", 3, [6, 7, 8], 35.6377627),
    ("14_detection_limit.csv", "--missing mean", 3, [6, 7, 8], 35.6377627),
    ("15_gb18030.tsv", "", ["温度", "湿度"], [4, 5, 6], 4.32683333),
    ("16_trailing_comma.csv", "", ["a", "b", "c"], [4, 5, 7], 1.33485786),
    ("18_sheets.xlsx", "", ["height", "leaf area"], [5, 6, 8], 11.7111667),
    ("19_weka.arff", "--label class", ["seed length", "width"], [4, 6, 7], 1.08086905),
    ("20_variables.mat", "", 3, [5, 8, 9], 1.42591556),
    ("21_fit.csv", "", ["height", "weight"], [4, 5, 6], 15.3263333),
    ("22_awkward_text.csv", "", 2, [3, 5], 0.488413333),
]


@pytest.mark.parametrize(("file", "options", "columns", "sizes", "sse"), CASES)
def test_each_case_clusters_and_assigns_alike(
    cluster, invoke, cases, file, options, columns, sizes, sse
):
    done = cluster(cases / file, "-k", len(sizes), "--scale", "none", *options.split(), *COMMAS)
    summary = done.summary
    assert (summary["rows"], summary["sizes"]) == (sum(sizes), sizes[::-1])
    assert summary["sse"] == pytest.approx(sse, rel=1e-6)
    assert columns in (summary["columns"], len(summary["columns"]))
    assert sum(float(row[-1] or 0) ** 2 for row in done.rows()[1:]) == pytest.approx(sse, rel=1e-6)
    again = invoke("assign", done.folder / "model.json", cases / file, *COMMAS)
    assert again.stdout == (done.folder / "assignments.csv").read_text("utf-8-sig")


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("07_duplicates.csv", "-k 4", "k = 4.* 12 rows hold only 3 distinct"),
        (
            "14_detection_limit.csv",
            "--missing error --below-limit error",
            "row 5, column 'lead'.*--missing.*--below-limit",
        ),
        ("14_detection_limit.csv", "--missing mean --below-limit error", "--below-limit half"),
        ("17_extra_cell.csv", "-k 3", "row 9: found 4 values where 3"),
        ("21_fit.csv", "more.csv", "there is no file 'more.csv'"),
        ("21_fit.csv", "-k 2.5", "-k should be"),
        ("21_fit.csv", "-k 0", "-k should be"),
        ("21_fit.csv", "-k 9-12", "too few"),
        ("21_fit.csv", "--algorithm kmaens", "Did you mean 'kmeans'"),
        ("14_detection_limit.csv", "--below-limit error", "row 5, column 'lead'.* 2 such cells"),
        ("reading/08-blank-is-zero.xlsx", "", "pivot table, use --missing zero"),
        ("21_fit.csv", "--set ward", "KEY=VALUE"),
        ("21_fit.csv", "--algorithm linkage --set metod=ward", "Did you mean 'method'"),
        ("21_fit.csv", "--out-sep x", "--out-sep should be"),
        ("21_fit.csv", "--categories all", "Unknown categories 'all'"),
        ("21_fit.csv", "--words good", "good=85"),
    ],
)
def test_bad_input_writes_nothing(cluster, cases, tmp_path, file, options, message):
    with pytest.raises(kmx.InputError, match=message):
        cluster(cases / file, *options.split())
    assert not list(tmp_path.iterdir())


def test_the_users_cells_come_back_as_typed(cluster, cases):
    done = cluster(cases / "11_ids_and_text.csv", "-k", 3)
    lines = (done.folder / "assignments.csv").read_text().splitlines()
    assert [line.rsplit(",", 2)[0] for line in lines] == (
        cases / "11_ids_and_text.csv"
    ).read_text().splitlines()
    assert lines[0].endswith(",cluster,distance")


def test_a_dropped_row_keeps_its_place(cluster, cases):
    done = cluster(cases / "14_detection_limit.csv", "-k", 3, "--missing", "drop")
    assert "Dropped 3 rows" in done.stderr
    assert [row[0] for row in done.rows() if not row[-2]] == ["W04", "W11", "W17"]


def test_a_dash_for_a_gap_is_written_as_typed(cluster, tmp_path):
    cells = ["1.5", "-", "2.5", "--", "8.5", "9.5", "7.25", "1.75"]
    file = tmp_path / "dashes.csv"
    file.write_text("a,b\n" + "".join(f"{a},{i * i}.5\n" for i, a in enumerate(cells)))
    assert [row[0] for row in cluster(file, "-k", 2).rows()[1:]] == cells


def test_users_text_stays_text(cluster, cases):
    done = cluster(cases / "22_awkward_text.csv", "-k", 2, "--label", "label", report=True)
    assert all(text in done.stderr for text in ("mass [kg]", "cost/unit | 5%_<net>"))
    assert [row[0] for row in done.rows()[1:]] == [
        *("'=1+2", "'+ control", "'-20 freezer", "'@home"),
        *("<b>R&D</b>", "50%_a|b #1 $x$", "[/dry]", "two\nlines"),
    ]
    page = (done.folder / "report.html").read_text("utf-8")
    assert "&lt;b&gt;R&amp;D" in page and "<net>" not in page


def test_a_workbook_gives_a_workbook_with_its_types(cluster, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["code", "day", "cluster", "size"])
    for at, size in enumerate([1.5, 9.5, 1.25, 9.25, 1.0]):
        book.active.append([f"00{at}", datetime(2021, 3, at + 1), "{=A1}", size])
    book.save(tmp_path / "in.xlsx")
    done = cluster(tmp_path / "in.xlsx", "-k", 2)
    rows = list(openpyxl.load_workbook(done.folder / "assignments.xlsx").active.values)
    assert rows[0][-2:] == ("kmx_cluster", "distance")
    assert rows[1] == ("000", datetime(2021, 3, 1), "{=A1}", 1.5, 1, 0.25)
    assert done.rows()[1] == ["000", "2021-03-01", "{=A1}", "1.5", "1", "0.25"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_arrow_writes_large_tables_as_csv_writes_small_ones(cluster, tmp_path, monkeypatch, suffix):
    frame = pd.DataFrame({"who": ["=x", 'a,"b"', "é", "-"] * 5, "v": np.arange(20) % 3 * -1.5})
    frame.loc[7, "v"] = np.nan
    frame["price"] = "$1,200.50"
    frame.to_csv(tmp_path / "small.csv", index=False, float_format="%g")
    small = cluster(tmp_path / "small.csv", "-k", 3, "--missing", "drop").rows()
    options = {"float_format": "%g"} if suffix == "csv" else {}
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"in.{suffix}", index=False, **options)
    assert cluster(path, "-k", 3, "--missing", "drop").rows() == small


def test_centres_and_agreement_match_the_assignments(cluster):
    done = cluster("wine", "-k", 3)
    frame = pd.read_csv(done.folder / "assignments.csv")
    centers = pd.read_csv(done.folder / "centers.csv", index_col="cluster")
    assert np.allclose(centers, frame.groupby("cluster")[list(centers)].mean())
    assert done.summary["scale"] == "range" and "one range" in done.stderr
    assert done.summary["ari"] == pytest.approx(adjusted_rand_score(frame.label, frame.cluster))


def test_rows_with_no_label_are_clustered_but_not_scored(cluster, tmp_path):
    (path := tmp_path / "in.csv").write_text("v,kind\n1.5,a\n1.25,a\n1,\n9.5,b\n9,b\n")
    summary = cluster(path, "-k", 2, "--label", "kind").summary
    assert (summary["rows"], summary["ari"]) == (5, 1)


def test_cluster_numbers_do_not_change_with_the_seed(cluster, cases):
    runs = [
        cluster(cases / "07_duplicates.csv", "-k", 3, "--seed", seed).rows() for seed in (0, 10, 20)
    ]
    assert runs[0] == runs[1] == runs[2]


def test_linkage_gives_its_tree_and_says_that_assign_cannot_follow_it(cluster):
    done = cluster("iris", "-k", 3, "--algorithm", "linkage", report=True)
    assert "not the nearest" in " ".join(done.summary["notes"])
    assert "Dendrogram" in (done.folder / "report.html").read_text("utf-8")


def test_spss_tables_follow_the_numbering_by_size(cluster):
    done = cluster("wine", "-k", 3, "--algorithm", "spss-kmeans", "--scale", "none", report=True)
    assert done.summary["sizes"] == [102, 49, 27]  # SPSS's order is 27, 102, 49 from 19, 81, 74.
    assert "cases 81, 74, 19" in (done.folder / "report.html").read_text("utf-8")


def test_a_graph_is_not_scaled_and_its_vertices_are_named(cluster):
    done = cluster("karate", "-k", 2)
    assert (done.summary["scale"], done.rows()[0]) == ("none", ["vertex", "cluster", "distance"])


def test_the_report_has_every_part(cluster):
    done = cluster("iris", "-k", "3-4", report=True)
    page = (done.folder / "report.html").read_text("utf-8")
    for part in ("Choice of k", "Profiles", "Plot", "Silhouettes", "(descriptive)"):
        assert part in page
    widths = silhouette_samples(kmx.load("iris").X, [row[-2] for row in done.rows()[1:]])
    assert f"{(widths < 0.1).sum()} rows with a silhouette below 0.1" in page


@pytest.mark.parametrize("k", [1, 6])
def test_one_cluster_and_one_per_row(cluster, cases, k):
    done = cluster(cases / "04_ties.csv", "-k", k, report=True)
    assert (done.summary["k"], done.summary["silhouette"]) == (k, None)


def test_only_its_own_unchanged_files_are_replaced(cluster, cases):
    folder = cluster(cases / "18_sheets.xlsx", "-k", 3).folder
    assert cluster(cases / "21_fit.csv", "-k", 2).summary["k"] == 2
    assert not (folder / "assignments.xlsx").exists()
    with pytest.raises(kmx.InputError, match="is the input"):
        cluster(folder / "assignments.csv", "-k", 2)
    (folder / "centers.csv").write_text("my notes")
    with pytest.raises(kmx.InputError, match="has changed"):
        cluster(cases / "21_fit.csv", "-k", 3)
    (folder / ".kmx-files.json").unlink()
    with pytest.raises(kmx.InputError, match="is not from"):
        cluster(cases / "21_fit.csv", "-k", 3)
    assert (folder / "centers.csv").read_text() == "my notes"


def test_the_files_have_the_separator_and_decimal_mark_of_the_input(cluster, invoke, cases):
    done = cluster(path := cases / "09_semicolon_cp1252.csv", "-k", 3, "--scale", "none")
    rows, centers = (
        pd.read_csv(done.folder / name, sep=";", decimal=",", thousands=".")
        for name in ("assignments.csv", "centers.csv")
    )
    assert (rows.distance**2).sum() == pytest.approx(8970.59396)
    assert np.allclose(centers["Umsatz (€)"], rows.groupby("cluster")["Umsatz (€)"].mean())
    written = (done.folder / "assignments.csv").read_text("utf-8-sig")
    assert invoke("assign", done.folder, path).stdout == written


def test_gaps_and_limits_stop_nothing_by_default(cluster, invoke, cases):
    done = cluster(path := cases / "14_detection_limit.csv")
    assert (done.summary["sizes"], done.summary["dropped_rows"]) == ([8, 7, 6], 0)
    assert (
        invoke("assign", done.folder, path).stdout == (done.folder / "assignments.csv").read_text()
    )


def test_set_reaches_the_algorithm(cluster):
    done = cluster(
        "iris", "-k", 4, "--algorithm", "linkage", "--set", "method=ward", "--scale", "none"
    )
    expected = fcluster(linkage(kmx.load("iris").X, "ward"), 4, "maxclust")
    assert adjusted_rand_score(expected, [row[-2] for row in done.rows()[1:]]) == 1


def test_a_matrix_is_not_scaled_or_copied_into_the_assignments(cluster, tmp_path):
    X = np.random.default_rng(0).lognormal(size=(60, 3)) * [1, 10, 1000]
    np.save(path := tmp_path / "in.npy", X)
    done = cluster(path, "-k", 1)
    assert done.rows()[0] == ["row", "cluster", "distance"]
    assert done.summary["sse"] == pytest.approx(60 * X.var(axis=0).sum())


def test_only_id_puts_names_into_the_report(cluster, tmp_path):
    names = [f"Person {a}{b}" for a in "abcde" for b in "fghij"]
    values = np.random.default_rng(0).normal(size=(25, 2))
    pd.DataFrame(values, columns=["x", "y"]).assign(who=names).to_csv(
        tmp_path / "in.csv", index=False
    )
    for options, has_names in (((), False), (("--id", "who"), True)):
        folder = cluster(tmp_path / "in.csv", "-k", 2, *options, report=True).folder
        texts = [
            (folder / name).read_text("utf-8")
            for name in ("report.html", "summary.json", "model.json")
        ]
        assert ["Person" in text for text in texts] == [has_names, False, False]


def test_kmeans_fast_stands_in_for_a_long_search_unless_that_is_named(monkeypatch):
    X = np.random.default_rng(0).normal(size=(2000, 384))
    found = kmx.segment(X, 200)
    assert found.model.algorithm == "kmeans-fast"
    assert any("Used kmeans-fast" in note for note in found.notes)
    assert np.array_equal(found.predict(X), found.labels)
    assert kmx.segment(X[:300], 50).model.algorithm == "kmeans-search"
    monkeypatch.setattr("kmx.segmentation.fit.search_takes_long", lambda *_: True)
    assert kmx.segment(X[:300], 3, algorithm="kmeans-search").model.algorithm == "kmeans-search"
