import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

import kmx
from kmx.analysis.grouping import Grouping
from kmx.cli.console import out
from kmx.cli.segments import print_result
from kmx.segmentation.features import Totals
from kmx.segmentation.plot import cluster_plot
from kmx.segmentation.report import write_report


def names(result):
    return list(result.description.names)


def result_of(table, labels, used=None, weights=None, **keys):
    """The result of these labels, as if the `used` columns had been clustered as they are."""
    table, labels = pd.DataFrame(table).reset_index(drop=True), np.asarray(labels, np.int32)
    if "text" not in keys:
        keys |= {"columns": used or list(table.select_dtypes(float)), "scale": "none"}
    if weights is not None:
        table, keys = table.assign(w=weights), keys | {"weight": "w"}
    found, k = kmx.segment(table, 1, **keys), labels.max() + 1
    sheet = found.sheet
    grouping = Grouping(sheet.data, labels)
    return replace(
        found,
        model=found.model.model_copy(update={"centers": grouping.centers.tolist()}),
        grouping=grouping,
        distances=grouping.rows.own_squares(labels, grouping.centers) ** 0.5,
        totals=Totals.of(sheet, sheet.frame, labels, k),
    )


def profiles(result):
    return result.profiles


def describe(result):
    return result.description


def shoppers(rows=300):
    """Three corners and the middle of income against spending; a region that follows the first."""
    rng, labels = np.random.default_rng(0), np.arange(rows) % 5
    corners = np.array([[55, 50], [90, 85], [90, 15], [20, 85], [20, 15]])[labels]
    table = pd.DataFrame(corners + rng.normal(0, 4, (rows, 2)), columns=["income", "spending"])
    table["region"] = pd.Categorical(np.where(labels == 1, "north", "south"))
    table["debt"] = rng.lognormal(5, 1.5, rows)
    table.loc[::7, "debt"] = np.nan
    return table, labels


def page_of(result, folder):
    write_report(result, folder / "report.html")
    return re.sub(r"base64,[^\"]*", "", (folder / "report.html").read_text("utf-8"))


def test_names_say_what_sets_each_cluster_apart():
    result = result_of(*shoppers(), ["income", "spending"])
    assert names(result) == [
        "Mid income and spending",
        "High income and spending",
        "High income, low spending",
        "Low income, high spending",
        "Low income and spending",
    ]
    sentences = describe(result).sentences
    assert sentences[1].endswith("Also, 100% have region = north (against 20%).")
    assert not any("debt" in sentence for sentence in sentences)


def test_slices_of_one_column_have_different_names():
    x = np.arange(600.0)
    assert len(set(names(result_of({"x": x}, x // 50)))) == 12


def test_figures_are_those_of_pandas():
    table, labels = shoppers()
    found, groups = profiles(result_of(table, labels, ["income"])), table.groupby(labels)
    assert found["debt"].tolist() == pytest.approx([*groups["debt"].mean(), table["debt"].mean()])
    assert found["debt (median)"].tolist() == [*groups["debt"].median(), table["debt"].median()]
    assert found["region = north"].tolist() == [0, 1, 0, 0, 0, 0.2]
    assert found.loc["all", ["rows", "share"]].tolist() == [300, 1]


def test_a_weight_counts_as_that_many_rows():
    table, labels = shoppers()
    weights = np.random.default_rng(1).integers(0, 4, len(table))
    weighted = profiles(result_of(table, labels, weights=weights.astype(float)))
    repeated = profiles(result_of(table.loc[table.index.repeat(weights)], labels.repeat(weights)))
    pd.testing.assert_frame_equal(weighted.drop(columns="rows"), repeated.drop(columns="rows"))


def test_the_contrast_is_cliffs_delta():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=200)
    x = (rng.integers(4, size=200) + labels).astype(float)
    [feature] = describe(result_of({"x": x}, labels)).features
    for j in range(3):
        own, rest = x[labels == j], x[labels != j]
        expected = 2 * mannwhitneyu(own, rest).statistic / len(own) / len(rest) - 1
        assert feature.contrast[j] == pytest.approx(expected)


def test_typical_rows_are_the_nearest_that_have_no_gap():
    table = {"x": [0.0, 4, 5, 6, 7, 9, 11], "y": [1, 1, 1, np.nan, 1, 1, 2]}
    [typical] = describe(result_of(table, [0] * 7, ["x"])).typical
    assert typical.tolist() == [2, 4, 1]


def test_nobody_is_named_unless_asked(tmp_path):
    table, labels = shoppers()
    people = [f"Person {row // 2}" for row in range(len(table))]
    table["who"], table["note"] = pd.Categorical(people), people
    assert "Person" not in page_of(result_of(table, labels), tmp_path)
    assert "Person" in page_of(result_of(table, labels, id="note"), tmp_path)


def test_the_page_opens_with_the_clusters_and_keeps_text_as_text(tmp_path):
    table, labels = shoppers()
    page = page_of(result_of(table.rename(columns={"income": "<b>$a$"}), labels), tmp_path)
    assert re.findall("<h2>(.*)</h2>", page)[:3] == ["The clusters", "Profiles", "Plot"]
    assert page.count("<article") == 5 and "20%, 60 rows" in page and "<b>$a$" not in page


def test_documents_are_named_by_their_terms_and_not_quoted(tmp_path):
    documents = ["cat dog the", "cat dog", "cat the Smith", "tax the", "tax law the", "law tax the"]
    result = result_of({"body": documents}, [0, 0, 0, 1, 1, 1], text="body")
    assert names(result) == ["cat, dog", "tax, law"]
    assert profiles(result)["law"].tolist() == pytest.approx([0, 2 / 3, 1 / 3])
    assert "Smith" not in page_of(result, tmp_path)


def test_a_wild_row_does_not_flatten_the_plot():
    table, labels = shoppers()
    table.loc[0, "income"] = -1e9
    picture = cluster_plot(result_of(table, labels, ["income", "spending"]))
    assert picture.paint().axes[0].get_xlim()[0] > -100 and "farther out: 1 row" in picture.caption


@pytest.mark.parametrize("k", [1, 5, 11, 150])
def test_any_k_gives_a_page_and_one_screen(k, tmp_path, capsys, monkeypatch):
    table, _ = shoppers()
    result = result_of(table, np.arange(300) % k)
    assert page_of(result, tmp_path).count("row ") >= k
    for key, value in {"_width": 80, "_height": 24, "_force_terminal": True}.items():
        monkeypatch.setattr(out, key, value)
    print_result(result)
    assert sum(text.count("\n") for text in capsys.readouterr()) <= 22


def test_long_lists_give_way_on_a_small_screen(capsys, monkeypatch):
    note = f"Took logarithms: {', '.join([repr('a long name')] * 9)} (--scale overrides)."
    result = result_of(shoppers()[0], np.arange(300) % 5)
    result.sheet.reading, result.sheet.notes = [], [note] * 9
    for key, value in {"_width": 80, "_height": 24, "_force_terminal": True}.items():
        monkeypatch.setattr(out, key, value)
    print_result(result)
    shown = "".join(capsys.readouterr())
    assert shown.count("\n") <= 22 and shown.count("… (--scale overrides).") == 9


def test_a_name_drops_a_unit_unless_it_tells_columns_apart():
    table, labels = shoppers()
    for columns, name in [
        (["pay (k$)", "score [%]"], "High pay, low score"),
        (["mass (before)", "mass (after)"], "High mass (before), low mass (after)"),
    ]:
        assert names(result_of(table.iloc[:, :2].set_axis(columns, axis=1), labels))[2] == name


def test_a_name_has_the_trait_that_another_cluster_lacks():
    labels = np.arange(400) % 4
    means = np.array([[9, 9, 9], [9, 9, 0], [0, 0, 4], [0, 0, 5]])[labels]
    table = pd.DataFrame(means + np.random.default_rng(0).normal(size=(400, 3)), columns=[*"abc"])
    assert all(name.endswith(" c") for name in names(result_of(table, labels))[:2])


def test_figures_have_their_units():
    cells = [("$1,200.00", "10%", "2 kg"), ("$1,400.00", "20%", "4 kg")] * 3
    table = pd.DataFrame(cells, columns=["pay", "tax", "mass"])
    found = kmx.segment(table, 1, scale="none").description
    assert [each.text(0) for each in found.features] == ["$1,300", "15%", "3 kg"]


def test_many_clusters_are_summed_up_on_the_terminal(capsys):
    print_result(result_of(shoppers()[0], np.arange(300) % 120))
    shown = capsys.readouterr().out
    assert "10 largest of 120" in shown and "1.00%" in shown and "from 2 to 3 rows" in shown
