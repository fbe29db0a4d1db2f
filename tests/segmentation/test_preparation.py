"""The defaults of kmx.segment, on simulated tables whose groups are known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import kmx

TRUTH = np.arange(240) // 80


@pytest.fixture
def table():
    """Three groups, in columns of unlike units."""
    centers = np.array([(0, 0, 0), (8, 0, 8), (0, 8, 8)])[TRUTH]
    values = (centers + np.random.default_rng(0).normal(size=(240, 3))) * [1, 20, 300] + 50
    return pd.DataFrame(values, columns=["age", "visits", "spend"])


def prepared(found):
    data = found.grouping.data
    return pd.DataFrame(data.values, columns=data.columns)


def said(found, text):
    return any(text in note for note in found.notes)


def test_a_long_tail_with_zeros_gets_a_logarithm(table):
    table["spend"] = np.exp(table.spend / 600).where(table.index % 10 > 0, 0) * (
        1 + 50 * (TRUTH == 2)
    )
    found = kmx.segment(table, 3)
    assert list(found.model.preparation.shifts) == ["spend"]
    expected = np.log(table.spend + found.model.preparation.shifts["spend"])
    assert np.corrcoef(prepared(found).spend, expected)[0, 1] == pytest.approx(1, abs=1e-3)
    assert found.predict(table.assign(spend=-1e9)).min() >= 0


def test_the_units_of_a_column_do_not_matter(table):
    other = table.assign(spend=table.spend * 1000, age=table.age / 365)
    assert np.allclose(prepared(kmx.segment(table, 3)), prepared(kmx.segment(other, 3)))


def test_a_few_wild_values_own_no_cluster_and_are_listed(table):
    table.loc[[5, 100, 200], "spend"] = [9e7, 8e7, 9.9e7]
    table.loc[7, "age"] = -999
    found = kmx.segment(table)
    assert (found.k, found.choice.structure) == (3, "clear")
    assert set(map(tuple, found.sheet.wild[["row", "column"]].to_numpy())) == {
        (5, "spend"), (100, "spend"), (200, "spend"), (7, "age"),
    }  # fmt: skip
    assert adjusted_rand_score(TRUTH, found.labels) > 0.95
    assert said(found, "'spend' 99000000 in row 201")
    assert np.bincount(kmx.segment(table, 3, scale="zscore").labels).min() <= 3


@pytest.mark.parametrize(
    ("name", "values", "is_category"),
    [
        ("member", [0, 1], True),
        ("x", [1, 2, 3], True),
        ("storeType", [10, 20, 35, 70], True),
        ("children", [0, 1, 2], False),
        ("rating", [1, 2, 3, 4, 5], False),
        ("group size", [2, 4, 7], False),
    ],
)
def test_codes_are_categories_unless_the_scale_is_given(table, name, values, is_category):
    table[name] = np.resize(values, 240)
    found = kmx.segment(table, 3)
    assert (name not in found.model.preparation.inputs) == is_category
    assert isinstance(found.sheet.frame[name].dtype, pd.CategoricalDtype) == is_category
    explicit = prepared(kmx.segment(table, 3, scale="zscore"))
    assert np.allclose(explicit, (table - table.mean()) / table.std())


@pytest.mark.parametrize(
    ("keys", "used"),
    [
        ({"drop": ["age", "size"]}, ["visits", "spend"]),
        ({"drop": ["age", "size"], "categories": "use"}, ["visits", "spend", "town"]),
        ({}, ["age", "visits", "spend", "town", "size"]),
        ({"categories": "describe"}, ["age", "visits", "spend"]),
        ({"scale": "none"}, ["age", "visits", "spend"]),
        ({"columns": ["age", "visits", "spend", "town"]}, ["age", "visits", "spend", "town"]),
        ({"columns": ["town", "size"]}, ["town", "size"]),
    ],
)
def test_categories_take_part_where_they_are_much_of_the_table(table, keys, used):
    table["town"], table["size"] = np.resize(["Ayr", "Bath"], 240), np.resize(list("SML"), 240)
    assert kmx.segment(table, 3, **keys).model.preparation.inputs == used


def test_an_even_category_varies_half_as_much_as_the_average_measurement(table):
    table["town"] = np.resize(["Ayr", "Bath", "ayr", "Bath"], 240)
    variances = prepared(kmx.segment(table, 3, categories="use")).var()
    assert len(variances) == 5
    assert variances[3:].sum() == pytest.approx(variances[:3].mean() / 2)


def test_a_gap_is_filled_from_alike_rows_not_from_the_middle(table):
    holes = table.mask(np.eye(3, 12, dtype=bool).T[np.arange(240) % 12])
    holes.loc[240] = np.nan
    found = kmx.segment(holes.assign(name=[f"n{at}" for at in range(241)]))
    assert (found.k, found.labels[240]) == (3, -1)
    assert adjusted_rand_score(TRUTH, found.labels[:240]) == 1
    assert said(found, "Filled 60 gaps")


@pytest.mark.parametrize("how", ["mean", "median", "zero"])
def test_a_fill_that_is_asked_for_is_that_of_pandas(table, how):
    table.loc[::7, "age"] = np.nan
    filled = table.fillna(0 if how == "zero" else table.agg(how))
    assert np.allclose(prepared(kmx.segment(table, 3, missing=how, scale="none")), filled)


def test_a_column_of_mostly_gaps_only_describes(table):
    table["bonus"] = table.age.where(table.index % 4 == 0)
    found = kmx.segment(table, 3)
    assert "bonus" not in found.model.preparation.inputs and "bonus" in found.profiles


def test_many_numbered_columns_on_a_like_scale_are_a_vector():
    X = np.random.default_rng(0).lognormal(size=(80, 40)) * np.linspace(1, 2, 40)
    table = pd.DataFrame(X).add_prefix("e").assign(year=np.arange(80) % 7 + 2000)
    assert np.array_equal(prepared(kmx.segment(table, 2)), X)


def test_the_classes_play_no_part(table):
    with_label = kmx.segment(table.assign(kind=np.resize(list("ab"), 240)), label="kind")
    assert np.array_equal(with_label.labels, kmx.segment(table).labels)


def test_bands_are_categories(table):
    table["savings"] = np.resize(["<100", "<100", ">=100", "none known"], 240)
    assert kmx.segment(table, 3).profiles["savings = <100"]["all"] == 0.5


def test_an_empty_column_of_a_matrix_has_no_mean(table):
    X = table.assign(age=np.nan).to_numpy()
    assert kmx.segment(X, 3).labels.min() == 0
    with pytest.raises(kmx.InputError, match="'x1' is empty"):
        kmx.segment(X, 3, missing="mean")


@pytest.mark.parametrize("start", ["+44 20 7946", "06 12 34 56", "(555) 123"])
def test_telephone_numbers_are_no_vectors(table, start):
    table = table[["age", "spend"]].assign(Phone=[f"{start} {1000 + at}" for at in range(240)])
    assert kmx.segment(table, 3).model.preparation.inputs == ["age", "spend"]
