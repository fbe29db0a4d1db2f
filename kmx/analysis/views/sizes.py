from kmx.analysis.grouping import Grouping
from kmx.analysis.table import Table
from kmx.analysis.views import GroupingTable, as_rows
from kmx.core.metric import NOISE


class Sizes(GroupingTable):
    """The number and share of rows in each cluster of the best run."""

    def table(self, grouping: Grouping) -> Table:
        sizes, numbers = grouping.sizes, [*range(1, grouping.k + 1)]
        names = [*numbers[:-1], NOISE] if grouping.has_noise else numbers
        rows = as_rows(names, sizes, sizes / sizes.sum())
        return Table(
            self.titled("Cluster sizes", grouping.name), ["cluster", "rows", "share"], rows
        )


VIEW = Sizes
