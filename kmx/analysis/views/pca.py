from collections.abc import Iterator

from kmx.analysis.attempts import attempt
from kmx.analysis.grouping import Grouping
from kmx.analysis.names import algorithm_name, data_name
from kmx.analysis.projection import plane_of
from kmx.analysis.table import Table, Value
from kmx.analysis.views import TableView
from kmx.metrics.partition import Partition
from kmx.metrics.silhouette import mean_silhouette
from kmx.rows.dense import DenseRows
from kmx.store.records import Cell
from kmx.store.results import Results


class Pca(TableView):
    """Two principal components' variance shares, and the best run's silhouette in their plane."""

    def tables(self, results: Results, cells: list[Cell]) -> Iterator[Table]:
        notes = ["silhouette is that of the best run's clusters in the plane alone."]

        def row(cell: Cell) -> list[Value]:
            grouping = Grouping.of(results, cell)
            plane = plane_of(grouping)
            notes.extend(grouping.sample_notes)
            partition = Partition(DenseRows(plane.positions), grouping.sample.labels, None)
            names = data_name(cell, results.study), algorithm_name(cell)
            return [*names, *plane.shares.tolist(), mean_silhouette(partition)]

        rows, left_out = attempt(cells, row)
        columns = ["dataset", "algorithm", "pc1_share", "pc2_share", "silhouette"]
        title = self.titled("The plane of two principal components")
        yield Table(title, columns, rows, [*dict.fromkeys(notes), *left_out])


VIEW = Pca
