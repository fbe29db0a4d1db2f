"""The table of a metric's range over the repeats."""

from pydantic import Field

from kmx.analysis.grid import Grid
from kmx.analysis.rounding import digits_to_tell_apart
from kmx.analysis.table import Estimate, Table, Value
from kmx.analysis.views import TableView

STATISTICS = ("min", "max", "mean")


class Extremes(TableView):
    """A metric's least, greatest and mean value over the repeats; a row per cell."""

    metric: str = Field(description="The metric.")
    beside: list[str] = Field([], description="Further metrics, of which the mean is shown.")

    def tables(self, grid: Grid) -> list[Table]:
        rows: list[list[Value]] = []
        notes = []
        for data, entries in grid.rows.items():
            found = [[e.statistic(self.metric, s) for s in STATISTICS] for e in entries.values()]
            digits = digits_to_tell_apart(v for values in found for v in values if v is not None)
            for entry, values in zip(entries.values(), found, strict=True):
                figures = [Estimate(value, digits=digits) for value in values]
                means = [entry.statistic(name) for name in self.beside]
                rows.append([data, entry.algorithm, *figures, *means])
                if gaps := entry.gaps_text(self.metric):
                    notes.append(f"{entry.name}: {gaps}.")
        columns = ["dataset", "algorithm", *STATISTICS, *self.beside]
        return [Table(self.titled(f"{self.metric} over the repeats"), columns, rows, notes, keys=2)]
