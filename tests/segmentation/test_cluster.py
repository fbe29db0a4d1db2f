from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import kmx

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
    done = cluster(cases / file, "-k", len(sizes), "--scale", "none", *options.split())
    summary = done.summary
    assert (summary["rows"], summary["sizes"]) == (sum(sizes), sizes[::-1])
    assert summary["sse"] == pytest.approx(sse, rel=1e-6)
    assert columns in (summary["columns"], len(summary["columns"]))
    assert sum(float(row[-1] or 0) ** 2 for row in done.rows()[1:]) == pytest.approx(sse, rel=1e-6)
    again = invoke("assign", done.folder / "model.json", cases / file)
    assert again.stdout == (done.folder / "assignments.csv").read_text("utf-8-sig")


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("07_duplicates.csv", "-k 4", "k = 4.* 12 rows hold only 3 distinct"),
        ("14_detection_limit.csv", "-k 3", "row 5, column 'lead'.*--missing.*--below-limit"),
        ("14_detection_limit.csv", "-k 3 --missing mean", "--below-limit half"),
        ("17_extra_cell.csv", "-k 3", "row 9: found 4 values where 3"),
        ("21_fit.csv", "-k 2.5", "-k should be"),
        ("21_fit.csv", "-k 0", "-k should be"),
        ("21_fit.csv", "-k 9-12", "too few"),
        ("21_fit.csv", "--algorithm kmaens", "Did you mean 'kmeans'"),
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


def test_users_text_stays_text(cluster, cases):
    done = cluster(cases / "22_awkward_text.csv", "-k", 2, "--label", "label", report=True)
    assert all(text in done.stdout for text in ("mass [kg]", "cost/unit | 5%_<net>", "[/dry]"))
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


def test_centres_agreement_and_misfits_match_the_assignments(cluster):
    done = cluster("wine", "-k", 3)
    frame = pd.read_csv(done.folder / "assignments.csv")
    centers = pd.read_csv(done.folder / "centers.csv", index_col="cluster")
    assert np.allclose(centers, frame.groupby("cluster")[list(centers)].mean())
    assert done.summary["scale"] == "zscore" and "Standardised" in done.stderr
    assert done.summary["ari"] == pytest.approx(adjusted_rand_score(frame.label, frame.cluster))
    usual = frame.groupby("cluster").label.transform(lambda labels: labels.mode()[0])
    listed = done.stdout.partition("do not fit")[2].splitlines()[3:]
    assert [int(line.split()[0]) for line in listed if line] == list(
        frame.index[frame.label != usual] + 2
    )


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
    for part in ("Choice of k", "principal components", "profiles", "Silhouettes", "(descriptive)"):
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
