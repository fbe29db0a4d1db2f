"""Tables laid out as SPSS prints them."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np
from pydantic import Field

from kmx.analysis.attempts import each_table
from kmx.analysis.grouping import Grouping
from kmx.analysis.table import Table, Value, as_rows
from kmx.analysis.views import GroupingTable
from kmx.analysis.views.clusters import DESCRIPTIVE, Centers, Sizes, anova
from kmx.core.json_text import plain

Part = Literal["initial", "history", "membership", "final", "distances", "anova", "cases"]


class Schedule(GroupingTable):
    """The merges of `linkage` in order, laid out like SPSS's Agglomeration Schedule."""

    needs = "linkage"

    def table(self, grouping: Grouping) -> Table:
        # Each of SciPy's nodes: its first case, and the stage that made it.
        nodes = [(case + 1, 0) for case in range(len(grouping.labels))]
        rows: list[list[Value]] = []
        for stage, (*pair, height, _) in enumerate(grouping.outputs["merges"].tolist(), 1):
            (first, first_made), (second, second_made) = sorted(nodes[int(i)] for i in pair)
            for made in filter(None, (first_made, second_made)):
                rows[made - 1][-1] = stage
            rows.append([stage, first, second, height, first_made, second_made, 0])
            nodes.append((first, stage))
        appears = ["Cluster 1 First Appears", "Cluster 2 First Appears"]
        columns = ["Stage", "Cluster 1", "Cluster 2", "Coefficients", *appears, "Next Stage"]
        note = (
            "A cluster goes by the number of its first case. Coefficients is the distance at which "
            "the two were joined. Stage 0 stands for a single case, or for no later stage."
        )
        return Table(self.titled("Agglomeration Schedule", grouping.name), columns, rows, [note])


class Spss(GroupingTable):
    """The tables of SPSS's K-Means Cluster, under its names and in its order."""

    needs = "spss-kmeans"
    show: list[Part] = Field(list(get_args(Part)), min_length=1, description="Which tables.")

    def table(self, grouping: Grouping) -> list[Table]:
        def named(part: Part) -> Table:
            name, make = PARTS[part]
            title = f"{self.title}, {name}" if self.title else name
            title += f": {grouping.name}" if grouping.name else ""
            return replace(make(grouping), title=title)

        return each_table(self.show, named)


def _initial(grouping: Grouping) -> Table:
    cases = grouping.outputs["start_rows"]
    table = Centers().table(replace(grouping, stored_centers=grouping.rows.take(cases - 1)))
    return replace(table, notes=[f"These are cases {', '.join(map(str, cases))}."])


def _history(grouping: Grouping) -> Table:
    changes, least = (grouping.outputs[n] for n in ("center_changes", "least_start_distance"))
    ending = f"In the last iteration no centre moved by more than {changes[-1].max():.4g}."
    notes = [f"How far each centre moved. {ending if changes[-1].any() else 'They settled.'}"]
    if grouping.k > 1:
        notes.append(f"The least distance between the initial centres is {least:.6g}.")
    rows = as_rows(np.arange(len(changes)) + 1, *changes.T)
    return Table("", ["Iteration", *grouping.cluster_names], rows, notes + _units(grouping))


def _membership(grouping: Grouping) -> Table:
    labels, data = grouping.labels, grouping.data
    columns = {
        "Case Number": np.arange(len(labels)) + 1,
        "Name": data.ids,
        "Class": data.y,
        "Cluster": labels + 1,
        "Distance": np.sqrt(grouping.rows.own_squares(labels, grouping.centers)),
    }
    shown = {name: values for name, values in columns.items() if values is not None}
    return Table("", list(shown), as_rows(*shown.values()), _units(grouping))


def _final(grouping: Grouping) -> Table:
    # The means of the last assignment: after `max_iter`, not the centres that made it.
    return Centers().table(replace(grouping, stored_centers=None))


def _distances(grouping: Grouping) -> Table:
    between = np.array([np.linalg.norm(grouping.means - mean, axis=1) for mean in grouping.means])
    np.fill_diagonal(between, np.nan)
    rows = as_rows(np.arange(grouping.k) + 1, *between)
    return Table("", ["Cluster", *grouping.cluster_names], rows, _units(grouping))


def _anova(grouping: Grouping) -> Table:
    figures, notes = anova(grouping)
    columns = ["column", "Cluster Mean Square", "Cluster df", "Error Mean Square", "Error df", "F"]
    return Table("", columns, plain(figures.values), [DESCRIPTIVE, *notes, *_units(grouping)])


def _cases(grouping: Grouping) -> Table:
    return replace(Sizes().table(grouping), columns=["Cluster", "Cases", "Share"])


def _units(grouping: Grouping) -> list[str]:
    method = grouping.data.scaling["method"]
    return [] if method == "none" else [f"Measured after scaling ({method})."]


PARTS = {
    "initial": ("Initial Cluster Centers", _initial),
    "history": ("Iteration History", _history),
    "membership": ("Cluster Membership", _membership),
    "final": ("Final Cluster Centers", _final),
    "distances": ("Distances between Final Cluster Centers", _distances),
    "anova": ("ANOVA", _anova),
    "cases": ("Number of Cases in each Cluster", _cases),
}
