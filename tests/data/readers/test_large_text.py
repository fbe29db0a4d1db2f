"""A file of several blocks, with its irregular rows late."""

import numpy as np
import pytest

import kmx

X = np.random.default_rng(0).normal(size=(3000, 2)).round(5)
ROWS = [f"{'a long name ' * 40}{at},{a},{b}" for at, (a, b) in enumerate(X)]


def text_with(late=(), above="name,a,b\n"):
    """The late rows are in Arrow's second block."""
    return above + "\n".join([*ROWS[:2900], *late, *ROWS[2900:]]) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        text_with(),
        text_with(["", ",,"]),
        text_with(["# a comment"]) + "Source: ours\n",
        text_with(above='\ufeff"A title\nin two lines"\n\nname,a,b\n').replace("\n", "\r\n"),
        text_with().replace("\n", ",\n"),
        text_with(above="name,a,b,remark\n").replace("5\n", "5,checked\n"),
        text_with().replace(ROWS[2950].partition(",")[0], '"two\nlines"'),
        text_with().replace(",", ", "),
        text_with([" ", "#  a comment"]).replace("a long name ", "n" * 12).replace(",", " "),
        text_with().replace(",", ";").replace(".", ","),
        text_with().replace("name,", "Größe,", 1).encode("utf-16"),
    ],
    ids=[
        "plain",
        "empty",
        "ragged",
        "title",
        "trailing",
        "short",
        "break",
        "blanks",
        "spaces",
        "commas",
        "utf-16",
    ],
)
def test_the_numbers_are_the_same(load_text, text):
    assert np.array_equal(load_text(text).X, X)


def test_a_long_column_of_names_is_still_read_whole_where_it_is_needed(load_text):
    data = load_text(text_with() + "Total,{:.5f},{:.5f}\n".format(*X.sum(axis=0)), label="name")
    assert np.array_equal(data.X, X)
    assert data.y.tolist() == [row.partition(",")[0] for row in ROWS]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,1.5,2,5", "row 2903: found 4 values"),
        ("x,1.5,", "row 2903, column 'b'"),
        ("x,1.5,nan", "row 2903, column 'b'"),
        ("x,1.5", "row 2903, column 'b'"),
        ("x,<0.1,2", "row 2903, column 'a'"),
        ('"x,1.5,2\ny,2.5,3\n"z,3.5,4', "row 2903: a quotation mark"),
        ('x,1.5,"2', "row 2903: a quotation mark"),
    ],
)
def test_a_late_fault_is_found_in_its_row(load_text, row, message):
    with pytest.raises(kmx.InputError, match=message):
        load_text(text_with(["", row]))
