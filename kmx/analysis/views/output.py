from collections.abc import Iterator

from pydantic import Field

from kmx.analysis.attempts import attempt_each
from kmx.analysis.names import algorithm_name, data_name
from kmx.analysis.outputs import output_columns
from kmx.analysis.table import Table
from kmx.analysis.views import TableView, as_rows
from kmx.core.arrays import Columns
from kmx.store.records import Cell
from kmx.store.results import Results


class Output(TableView):
    """A named output of the best trial, as stored. Vectors on the same data share a table."""

    name: str = Field(description="The output, such as `weights` or `history`.")

    def tables(self, results: Results, cells: list[Cell]) -> Iterator[Table]:
        found, notes = attempt_each(cells, lambda cell: output_columns(results, cell, self.name))
        groups: dict[str, dict[str, Columns]] = {}
        for cell, columns in found.items():
            data = data_name(cell, results.study)
            groups.setdefault(data, {})[algorithm_name(cell)] = columns
        tables = [table for group in groups.items() for table in self._tables(*group)]
        tables[-1].notes += notes
        return iter(tables)

    def _tables(self, data: str, outputs: dict[str, Columns]) -> Iterator[Table]:
        keys = [{name: c[name] for name in c if name != "value"} for c in outputs.values()]
        alike = all("value" in c for c in outputs.values()) and keys.count(keys[0]) == len(keys)
        if len(outputs) > 1 and alike:
            values = [*keys[0].values(), *(columns["value"] for columns in outputs.values())]
            yield Table(self.titled(self.name, data), [*keys[0], *outputs], as_rows(*values))
            return
        for algorithm, columns in outputs.items():
            title = self.titled(self.name, f"{algorithm} on {data}")
            yield Table(title, list(columns), as_rows(*columns.values()))


VIEW = Output
