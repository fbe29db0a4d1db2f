from collections.abc import Iterator

from kmx.analysis.grouping import Grouping
from kmx.analysis.selection import cells_of
from kmx.analysis.table import Table, Value
from kmx.analysis.views import TableView, each_table
from kmx.core.arrays import Matrix
from kmx.store.records import Cell
from kmx.store.results import Results

COLUMNS = [
    "Stage",
    "Cluster 1",
    "Cluster 2",
    "Coefficients",
    "Cluster 1 First Appears",
    "Cluster 2 First Appears",
    "Next Stage",
]
NOTE = (
    "A cluster goes by the number of its first case. Coefficients is the distance at which the "
    "two were joined. Stage 0 stands for a single case, or for no later stage."
)


class Schedule(TableView):
    """The merges of `linkage` in order, laid out like SPSS's Agglomeration Schedule."""

    def tables(self, results: Results, cells: list[Cell]) -> Iterator[Table]:
        return each_table(
            cells_of("linkage", cells),
            lambda cell: self.table(Grouping.of(results, cell), results.outputs(cell)["merges"]),
        )

    def table(self, grouping: Grouping, merges: Matrix) -> Table:
        # Each of SciPy's nodes: its first case, and the stage that made it.
        nodes = [(case + 1, 0) for case in range(len(merges) + 1)]
        rows: list[list[Value]] = []
        for stage, (left, right, height, _) in enumerate(merges.tolist(), 1):
            (first, first_made), (second, second_made) = sorted(
                nodes[int(i)] for i in (left, right)
            )
            for made in filter(None, (first_made, second_made)):
                rows[made - 1][-1] = stage
            rows.append([stage, first, second, height, first_made, second_made, 0])
            nodes.append((first, stage))
        title = self.titled("Agglomeration Schedule", grouping.name)
        return Table(title, list(COLUMNS), rows, [NOTE])


VIEW = Schedule
