import numpy as np

from kmx.analysis.grouping import Grouping
from kmx.analysis.table import Table
from kmx.analysis.views import GroupingTable, as_rows
from kmx.core.errors import Refused

COLUMNS = ["column", "between_ms", "between_df", "within_ms", "within_df", "F", "explained"]
NOTES = [
    "Descriptive only: the clusters were chosen to differ, so F tests nothing and has no p-value.",
    "ms is the mean square, in scaled units; explained is the share of the column's variance "
    "that lies between the clusters.",
]


class Anova(GroupingTable):
    """How far each column separates the best run's clusters, the strongest first. Descriptive."""

    def table(self, grouping: Grouping) -> Table:
        clusters = int(np.count_nonzero(grouping.sizes))
        between_df, within_df = clusters - 1, len(grouping.labels) - clusters
        if not between_df or not within_df:
            raise Refused("ANOVA needs at least two clusters, and more rows than clusters.")
        between, within = grouping.sums_of_squares
        # Rounding leaves a trace of spread in a column that is constant within each cluster.
        within = np.where(within <= 1e-24 * between, 0, within)
        between, within = between / between_df, within / within_df
        ratio = between / np.where(within > 0, within, np.nan)
        rows = [
            [name, between_ms, between_df, within_ms, within_df, f, explained]
            for name, between_ms, within_ms, f, explained in as_rows(
                grouping.data.columns, between, within, ratio, grouping.explained
            )
        ]
        notes = (
            [*NOTES] if within.all() else [*NOTES, "F is empty where no cluster has any spread."]
        )
        title = self.titled("ANOVA (descriptive)", grouping.name)
        return Table(title, list(COLUMNS), [rows[q] for q in grouping.ranked_columns], notes)


VIEW = Anova
