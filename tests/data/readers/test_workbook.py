from pathlib import Path

import pytest
from xlsxwriter import Workbook

import kmx

MASSES = [3.5, 1.5, 9.5, 2.5, 7.5]


@pytest.fixture
def book(tmp_path):
    book = Workbook(tmp_path / "book.xlsx")
    book.add_worksheet().write_column("B3", ["mass", *MASSES])
    return book


def test_zeros_that_a_format_shows_mark_an_identifier(book):
    padded = book.add_format({"num_format": "0000"})
    book.worksheets()[0].write_column("C3", ["lot", 42, 7, 913, 42, 1200], padded)
    book.close()
    data = kmx.load(book.filename)
    assert data.X.ravel().tolist() == MASSES
    assert data.ids == ["0042", "0007", "0913", "0042", "1200"]


@pytest.mark.parametrize("cell", ["XFD1048576", "GS30000"])
def test_a_far_stray_cell_is_named_as_the_cause(book, cell):
    book.worksheets()[0].write(cell, "x")
    book.close()
    with pytest.raises(kmx.InputError, match="stray cell"):
        kmx.load(book.filename)


def test_the_old_binary_format():
    data = kmx.load(Path(__file__).with_name("excel97.xls"))  # A title, then dates and the masses.
    assert (data.columns, data.X.ravel().tolist()) == (["mass"], MASSES)


def test_hidden_rows_and_columns_are_named(book):
    sheet = book.worksheets()[0]
    sheet.set_row(4, options={"hidden": True})
    sheet.set_column("A:A", options={"hidden": True})
    book.close()
    data = kmx.load(book.filename)
    assert data.X.ravel().tolist() == MASSES
    assert data.notes[0].endswith("read all the same: row 5; column A.")


@pytest.mark.parametrize("times", [3, 30])
def test_a_larger_sheet_after_a_table_stops_the_run(book, times):
    book.worksheets()[0].write_column("C3", ["length", *MASSES])
    book.add_worksheet("Later").write_column("A1", ["mass", *MASSES * times])
    book.close()
    with pytest.raises(kmx.InputError, match=r"'Sheet1' holds about 10 numbers.*'Later'.*`sheet`"):
        kmx.load(book.filename)
    assert len(kmx.load(book.filename, sheet="Later").X) == 5 * times


def test_a_percentage_is_the_same_number_in_a_workbook_and_in_its_text(book, load_text):
    shares = [0.12, 0.071, 0.575, 0.009, 1.1]
    book.worksheets()[0].write_column("C3", ["fat", *shares], book.add_format({"num_format": "0%"}))
    book.close()
    text = "fat\n12%\n7.1%\n57.5 %\n0.9%\n110%\n"
    assert kmx.load(book.filename).X[:, 1].tolist() == load_text(text).X.ravel().tolist() == shares
    assert "12% is 0.12 (`percent` overrides)" in load_text(text).notes[-1]
    assert load_text(text, percent="points").X.ravel().tolist() == [12, 7.1, 57.5, 0.9, 110]
