import csv
import re

from hypothesis import given
from hypothesis import strategies as st

from kmx.analysis.table import Table
from kmx.report.exports import table_files


def table(title, text="x"):
    return Table(title, ["name", "value"], [[text, -1 / 3]])


@given(st.lists(st.sampled_from(["CON", "con", "../up", "a/b", "", "数", "x" * 300]) | st.text()))
def test_any_titles_give_safe_and_distinct_names(titles):
    names = table_files(map(table, titles))
    assert len(names) == len(titles)
    assert all(re.fullmatch(r"tables/[a-z0-9-]{1,65}\.csv", name) for name in names)
    assert "tables/con.csv" not in names


def test_a_file_is_named_by_its_title_alone():
    names = table_files([table("Cluster sizes: k-means++"), table("Cluster sizes, k-means++")])
    assert list(names) == [f"tables/cluster-sizes-k-meanspp{end}.csv" for end in ("", "-2")]


def test_a_spreadsheet_gets_text_as_text_and_numbers_in_full(tmp_path):
    [write] = table_files([table("t", "=SUM(µ)")]).values()
    write(tmp_path / "t.csv")
    content = (tmp_path / "t.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    [row] = csv.DictReader(content.decode("utf-8-sig").splitlines())
    assert row["name"] == "'=SUM(µ)"
    assert float(row["value"]) == -1 / 3
