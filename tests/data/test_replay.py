"""New rows are read as the first ones were."""

import json

import numpy as np
import pandas as pd
import pytest

import kmx
from kmx.data.read import read_table
from kmx.data.reading import Reading
from kmx.data.spec import spec_for

GERMAN = "Umsatz;Fläche\n4.252;1,5\n832;2,5\n12.100;3,5\n"
LAB = "site,lead,zinc\n,ug/L,mg/L\nA,1.5,2\nB,<0.2,4\nC,3.5,1\n"


@pytest.fixture
def replay(tmp_path):
    """Read `old`, save its reading as JSON, and read `new` with that."""

    def read(content, name, keys, reading=None):
        if isinstance(content, str):
            (path := tmp_path / name).write_text(content, encoding="utf-8")
            return read_table(spec_for(path, keys), None, reading)
        return read_table(spec_for(content, keys), content, reading)

    def replay(old, new, new_keys=None, **keys):
        first = read(old, "old.csv", keys)
        saved = json.dumps(first.reading.only(first.features).model_dump())
        return read(new, "new.csv", new_keys or {}, Reading.parse(json.loads(saved)))

    return replay


@pytest.mark.parametrize(
    "new",
    [
        "Umsatz;Fläche\n4.252;2\n",
        "fläche\tumsatz\n2\t4.252\n",
        "Umsatz,Fläche\n4252,2.0\n",
        pd.DataFrame({"Umsatz": ["4.252"], "Fläche": [2]}),
        pd.DataFrame({"Umsatz": [4252.0], "Fläche": [2]}),
    ],
)
def test_the_decimal_mark_is_not_guessed_anew(replay, new):
    assert replay(GERMAN, new).frame.to_dict("list") == {"Umsatz": [4252], "Fläche": [2]}


@pytest.mark.parametrize(
    ("old", "new", "decimal", "value"),
    [
        (GERMAN, "Umsatz;Fläche\n4.252;2.5\n", ".", 4.252),
        ("a,b\n1.5,2\n3.5,1\n", "a;b\n1,234;2\n", ",", 1.234),
        ("a,b\n1.5,2\n3.5,1\n", "a;b\n1.234;2,5\n", ",", 1234),
        ("a;b\n252;1\n832;2\n", "a;b\n4.252;2\n", ",", 4252),
    ],
)
def test_a_cell_that_the_two_files_would_read_differently_is_refused(
    replay, old, new, decimal, value
):
    with pytest.raises(kmx.InputError, match=r"two ways.*`decimal`"):
        replay(old, new)
    assert replay(old, new, {"decimal": decimal}).frame.iloc[0, 0] == value


def test_a_row_of_units_must_agree(replay):
    new = "site,lead,zinc\n,{},mg/L\nD,ND,3\n"
    assert replay(LAB, new.format("(µg/l)"), below_limit="half").frame.lead.tolist() == [0.1]
    with pytest.raises(kmx.InputError, match=r"'lead'.*'mg/L'.*had 'ug/L'"):
        replay(LAB, new.format("mg/L"), below_limit="half")


def test_no_column_changes_its_kind_and_the_header_is_known_by_its_names(replay):
    old = "country,2019,2020\nA,31.5,7\nB,12.5,3\nC,8.5,9\n"
    new = "2019,2020\n" + "".join(f"{2018 + at},{at:03}\n" for at in range(1, 9))
    assert replay(old, new).frame.to_numpy().tolist() == [[2018 + at, at] for at in range(1, 9)]


def test_nameless_columns_may_not_grow_in_number(replay):
    with pytest.raises(kmx.InputError, match=r"3 columns, but old\.csv had 2"):
        replay("1.5,2\n2.5,7\n9.5,1\n", "1,2.5,3\n2,5.5,6\n")


def test_new_documents_are_not_cut_at_their_commas(tmp_path):
    lines = ["Well, cats purr", "Yes, banks lend", "No, dogs bark"]
    (path := tmp_path / "documents.txt").write_text("\n".join(lines))
    saved = read_table(spec_for(path, {"text": 1})).reading.only(["x1"])
    assert read_table(spec_for(path, {}), None, saved).frame.x1.tolist() == lines


def test_words_and_gap_codes_hold_for_new_rows(replay):
    table = replay("a,b\n1.5,low\n2.5,3\n", "b,a\nLOW,-99\n", words={"low": 1}, gaps=-99)
    assert np.array_equal(table.frame, [[np.nan, 1]], equal_nan=True)


def test_libsvm_columns_go_by_their_index(replay):
    table = replay("1 1:2 4:3\n2 2:5\n", "1 2:7\n1 0:9 1:1\n")
    assert table.matrix.toarray().tolist() == [[0, 7, 0, 0], [1, 0, 0, 0]]


def test_vectors_may_come_as_an_array_of_the_same_width(replay):
    old = pd.DataFrame({"size": [3, 9], "e": [[1.0, 2, 3], [4.0, 5, 6]]})
    assert replay(old, old[["e"]][1:]).matrix.tolist() == [[4, 5, 6]]
    assert replay(old, np.eye(3)).matrix.tolist() == np.eye(3).tolist()
    for first in (old, np.eye(3)):
        with pytest.raises(kmx.InputError, match=r"4 columns|lacks"):
            replay(first, np.eye(4))
