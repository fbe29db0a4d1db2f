import numpy as np
import pandas as pd
import pytest

import kmx

FRAME = pd.DataFrame(
    {
        "Sample no.": [7, 3, 9],
        "a": [1.5, 2.5, 6.5],
        "b": pd.array([4, None, 8], "Int64"),
        "c": ["<2", 3, "4.5"],
        "grade": pd.Categorical([1, 2, 1]),
        "sown": pd.to_datetime(["2024-03-01", None, "2024-03-05"]),
        "origin": ["x", "y", "x"],
    },
    index=["p", "q", "r"],
)


def test_a_frame_follows_the_rules_of_a_file():
    data = kmx.load(FRAME, label="origin", missing="mean", below_limit="half")
    assert data.X.tolist() == [[1.5, 4, 1], [2.5, 6, 3], [6.5, 8, 4.5]]
    assert (data.columns, data.y.tolist(), data.ids) == (list("abc"), list("xyx"), list("pqr"))


def test_an_array_is_scaled_and_left_unchanged():
    X = np.array([[1.0, 10], [2, 30], [3, 20]])
    assert kmx.load(X, scale="zscore").X.tolist() == [[-1, -1], [0, 1], [1, 0]]
    assert kmx.load(X.tolist(), label=2).y.tolist() == [10, 30, 20]
    assert not np.shares_memory(kmx.load(X).X, X)


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        (FRAME, {"drop": "c"}, "row 2, column 'b'"),
        (FRAME, {"header": 2}, "`header` does not apply"),
        (FRAME[:0], {}, "is empty"),
        ([[1, 2], [3]], {}, "differ in length"),
        (None, {}, "real numbers"),
    ],
)
def test_a_fault_is_named(source, keys, message):
    with pytest.raises(kmx.InputError, match=message):
        kmx.load(source, **keys)


def test_masked_cells_are_gaps():
    masked = np.ma.masked_equal([[1, 5], [-9, 7], [3, 6]], -9)
    for source in (masked, list(masked)):
        with pytest.raises(kmx.InputError, match="row 2, column 'x1'"):
            kmx.load(source)
        assert kmx.load(source, missing="mean").X[1].tolist() == [2, 7]
