from kmx.analysis.selection import CellIndex
from kmx.store.records import Cell


def test_swept_lists_and_mappings_are_alike_when_they_are_equal():
    values = [[1, 2], [2, 1], {"a": 1, "b": [2]}, 1]
    cells = [Cell("", "iris", "f", {}, {"w": value}, 3, "", "f", {}, False) for value in values]
    for wanted, cell in zip([[1.0, 2.0], [2, 1], {"b": [2.0], "a": 1}, 1.0], cells, strict=True):
        assert CellIndex(cells).like({"w": wanted}) == [cell]
