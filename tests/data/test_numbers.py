import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmx
from kmx.data.sheets.numbers import read_number


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("4.238,66", ",", 4238.66),
        ("4\xa0238,66", ",", 4238.66),
        ("1'234.5", ".", 1234.5),
        ("12,34,567", ".", 1234567),
        ("\xa0−1.5e3 ", ".", -1500),
        ("1,5E-2", ",", 0.015),
        (".5", ".", 0.5),
        ("１２．５", ".", 12.5),
        ("-$1,200.50", ".", -1200.5),
        ("(12.50)", ".", -12.5),
        ("12,50-", ",", -12.5),
        ("12,5 %", ",", 12.5),
        ("3.5 mg/kg", ".", 3.5),
    ],
)
def test_numbers_as_people_write_them(text, decimal, value):
    assert read_number(text, decimal)[0] == value


@pytest.mark.parametrize(
    "text", ["1_2", "1,5", "1.2.3", "10²", "0x1F", "1-2", "3A", "-", "e5", "1/2"]
)
def test_what_only_looks_like_a_number(text):
    assert read_number(text, ".") is None


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_float_reads_back_exactly(value):
    assert read_number(repr(value), ".") == (value, "")
    assert read_number(repr(value).replace(".", ","), ",") == (value, "")


@pytest.mark.parametrize(
    ("text", "first", "note"),
    [
        ('a,b\n"1,234",5\n"2,345",7\n', 1234, "Read 1,234 as 1234"),
        ("a;b\n1,234;5\n2,345;7\n", 1.234, "Read 1,234 as 1.234"),
        ("a\tb\n1,234\t5\n832\t7\n", 1234, "Read 1,234 as 1234"),
        ("a\tb\n$1,200\t5\n$1,400\t7\n", 1200, "Read $1,200 as 1200"),
        ("a;b\n£1,200;5\n£1,400;7\n", 1200, "Read £1,200 as 1200"),
        ("a;b\n1.234;5\n832;7\n", 1234, "Read 1.234 as 1234"),
        ("a\tb\n1.234\t5\n832\t7\n", 1.234, "Read 1.234 as 1.234"),
        ("a;b\n1.234;5\n2.345;7\n", 1.234, "Read 1.234 as 1.234"),
        ("a;b\n1.234;5,5\n2.345;7\n", 1234, "Read 1.234 as 1234"),
    ],
)
def test_of_two_readings_the_one_taken_is_named(load_text, text, first, note):
    data = load_text(text)
    assert data.X[0, 0] == first
    assert note in " ".join(data.notes)


def test_decimal_overrides_the_guess(load_text):
    assert load_text("a;b\n1,234;5\n2,345;7\n", decimal=".").X[0, 0] == 1234


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b;c\n1,5;2,5;3.5\n2,5;1,5;4.5\n", "row 2, column 'c'.*`decimal`"),
        ("a,b\n50%,1\n0.4,5\n30%,2\n", "different units"),
        ("a,b\n2 kg,1\n500 g,5\n3 kg,2\n", "different units"),
        ("a,b\n1.5,1\n1_2,5\n3.5,2\n", "row 3, column 'a'"),
    ],
)
def test_two_ways_of_writing_are_refused(load_text, text, message):
    with pytest.raises(kmx.InputError, match=message):
        load_text(text)
