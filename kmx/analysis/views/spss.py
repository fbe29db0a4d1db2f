from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np
from pydantic import Field

from kmx.analysis.attempts import attempt
from kmx.analysis.grouping import Grouping
from kmx.analysis.selection import cells_of
from kmx.analysis.table import Table
from kmx.analysis.views import TableView, as_rows
from kmx.analysis.views.anova import Anova
from kmx.analysis.views.centers import Centers
from kmx.analysis.views.sizes import Sizes
from kmx.store.records import Cell
from kmx.store.results import Results

Part = Literal["initial", "history", "membership", "final", "distances", "anova", "cases"]
Outputs = dict[str, Any]


class Spss(TableView):
    """The tables of SPSS's K-Means Cluster, under its names and in its order."""

    show: list[Part] = Field(list(get_args(Part)), min_length=1, description="Which tables.")

    def tables(self, results: Results, cells: list[Cell]) -> Iterator[Table]:
        made, notes = attempt(
            cells_of("spss-kmeans", cells),
            lambda cell: self.of(Grouping.of(results, cell), results.outputs(cell)),
        )
        made[-1][-1].notes += notes
        return (table for tables in made for table in tables)

    def of(self, grouping: Grouping, outputs: Outputs) -> list[Table]:
        """The tables of one fit of spss-kmeans."""

        def named(part: Part) -> Table:
            name, make = PARTS[part]
            title = f"{self.title}, {name}" if self.title else name
            table = make(grouping, outputs)
            return replace(table, title=f"{title}: {grouping.name}" if grouping.name else title)

        tables, notes = attempt(self.show, named)
        tables[-1].notes += notes
        return tables


def _initial(grouping: Grouping, outputs: Outputs) -> Table:
    cases = outputs["start_rows"]
    table = Centers().table(replace(grouping, stored_centers=grouping.rows.take(cases - 1)))
    return replace(table, notes=[f"These are cases {', '.join(map(str, cases))}."])


def _history(grouping: Grouping, outputs: Outputs) -> Table:
    changes, least = outputs["center_changes"], outputs["least_start_distance"]
    ending = f"In the last iteration no centre moved by more than {changes[-1].max():.4g}."
    notes = [f"How far each centre moved. {ending if changes[-1].any() else 'They settled.'}"]
    if grouping.k > 1:
        notes.append(f"The least distance between the initial centres is {least:.6g}.")
    rows = as_rows(np.arange(len(changes)) + 1, *changes.T)
    return Table("", ["Iteration", *grouping.cluster_names], rows, notes + _units(grouping))


def _membership(grouping: Grouping, outputs: Outputs) -> Table:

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


def _final(grouping: Grouping, outputs: Outputs) -> Table:
    # The means of the last assignment: after `max_iter`, not the centres that made it.
    return Centers().table(replace(grouping, stored_centers=None))


def _distances(grouping: Grouping, outputs: Outputs) -> Table:
    between = np.array([np.linalg.norm(grouping.means - mean, axis=1) for mean in grouping.means])
    np.fill_diagonal(between, np.nan)
    rows = as_rows(np.arange(grouping.k) + 1, *between)
    return Table("", ["Cluster", *grouping.cluster_names], rows, _units(grouping))


def _anova(grouping: Grouping, outputs: Outputs) -> Table:
    table = Anova().table(grouping)
    places = {name: q for q, name in enumerate(grouping.data.columns)}
    rows = sorted((row[:6] for row in table.rows), key=lambda row: places[str(row[0])])
    columns = ["column", "Cluster Mean Square", "Cluster df", "Error Mean Square", "Error df", "F"]
    return Table("", columns, rows, [table.notes[0], *table.notes[2:], *_units(grouping)])


def _cases(grouping: Grouping, outputs: Outputs) -> Table:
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

VIEW = Spss
