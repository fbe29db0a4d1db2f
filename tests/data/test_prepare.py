import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.datasets import load_digits
from sklearn.preprocessing import minmax_scale

import kmx
from kmx.data.preparation.scaling import column_ranges


@pytest.mark.parametrize(
    ("scale", "judge"),
    [("zscore", lambda X: zscore(X, ddof=1)), ("minmax", minmax_scale), ("log", np.log)],
)
def test_scaling_matches_the_libraries_and_can_be_undone(scale, judge):
    raw, data = kmx.load("wine").X, kmx.load("wine", scale=scale)
    assert np.allclose(data.X, judge(raw), rtol=1e-12, atol=1e-12)
    assert np.allclose(data.in_user_units(data.X), raw)


def test_a_constant_column_is_named_and_scales_to_zero(cases):
    data = kmx.load(cases / "08_constant_column.csv", scale="zscore")
    assert not data.X[:, 2].any()
    assert "'dose'" in data.notes[-1]


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("iris", "none"),
        ("exam_marks", "none"),
        ("mnist", "none"),
        ("wine", "zscore"),
        ("saffron", "zscore"),
    ],
)
def test_auto_standardises_unlike_columns_only(name, method):
    assert kmx.load(name, scale="auto").scaling["method"] == method


def test_auto_leaves_pixels_alone_though_some_are_seldom_inked(tmp_path):
    np.save(tmp_path / "digits.npy", load_digits().data)
    assert kmx.load(tmp_path / "digits.npy", scale="auto").scaling["method"] == "none"


@pytest.mark.parametrize(
    ("cells", "scale", "message"),
    [
        (("1", "inf"), "none", "not a finite number"),
        (("1", "1e999"), "zscore", "not a finite number"),
        (("1", "1e200"), "none", "too large"),
        (("1e-201", "1e-200"), "none", "too small"),
        (("1", "0"), "log", "no logarithm"),
    ],
)
def test_unusable_values_are_refused_by_row_and_column(load_text, cells, scale, message):
    with pytest.raises(kmx.InputError, match=f"row 3, column 'b'.*{message}"):
        load_text("a,b\n1.5,{}\n2.5,{}\n".format(*cells), scale=scale)


@pytest.mark.parametrize(("spread", "method"), [(1.5, "none"), (4.5, "zscore")])
def test_auto_standardises_where_one_column_would_decide_alone(tmp_path, spread, method):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((200, 3)) * [1, 1, spread])
    assert kmx.load(tmp_path / "x.npy", scale="auto").scaling["method"] == method


@pytest.mark.parametrize("rows", [1, 63, 64, 200])
def test_column_ranges_are_those_of_numpy(rows):
    X = np.random.default_rng(rows).normal(size=(rows, 3))
    X[1::7, 1] = np.nan
    assert np.array_equal(column_ranges(X), [np.nanmin(X, axis=0), np.nanmax(X, axis=0)])
