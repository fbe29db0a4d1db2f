from collections.abc import Iterator

from pydantic import Field

from kmx.analysis.attempts import attempt_each
from kmx.analysis.outputs import output_columns
from kmx.analysis.table import Table
from kmx.analysis.views import TableView, as_rows
from kmx.store.records import Cell, coordinates
from kmx.store.results import Results


class Stacked(TableView):
    """The best trials' outputs of one name, one under another in a single table."""

    name: str = Field(description="The output, such as `responses`.")

    def tables(self, results: Results, cells: list[Cell]) -> Iterator[Table]:
        yield stack_outputs(results, cells, self.name, self.titled(self.name))


def stack_outputs(results: Results, cells: list[Cell], name: str, title: str) -> Table:
    """Each row starts with its algorithm, and with whatever else tells the cells apart."""
    found, notes = attempt_each(cells, lambda cell: output_columns(results, cell, name))
    places = [coordinates(cell) for cell in cells]
    keys = [
        key
        for key in dict.fromkeys(key for place in places for key in place)
        if key == "algorithm" or len({repr(place.get(key)) for place in places} - {"None"}) > 1
    ]
    names = list(dict.fromkeys(column for columns in found.values() for column in columns))
    rows = []
    for cell, columns in found.items():
        place = coordinates(cell)
        for values in as_rows(*columns.values()):
            row = dict(zip(columns, values, strict=True))
            rows.append([*map(place.get, keys), *map(row.get, names)])
    return Table(title, [*keys, *names], rows, notes)


VIEW = Stacked
