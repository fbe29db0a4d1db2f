"""How well the clusters hold, and how they compare with known classes."""

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from kmx.analysis.rounding import whole
from kmx.analysis.table import Table, as_rows
from kmx.analysis.views.clusters import Crosstab
from kmx.core.arrays import Array
from kmx.core.wording import counted
from kmx.data.sheets.words import BLANKS
from kmx.metrics.external import accuracy, ari, baseline_accuracy
from kmx.metrics.partition import Partition
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.segmentation.choice import Choice
from kmx.segmentation.result import Result

BORDERLINE_SILHOUETTE = 0.1
LISTED_ROWS = 30
MOST_MISFITS = 500
MOST_CLASSES = 100
UNLABELLED = "(no label)"


def agreement(result: Result) -> dict[str, float | None]:
    """With the known classes, over the rows that have one."""
    rows, names, partition = _labelled(result)
    if not len(rows) or len(names) > MOST_CLASSES:
        return {}
    return {score.__name__: score(partition) for score in (ari, accuracy, baseline_accuracy)}


def agreement_sentence(result: Result) -> str:
    if not (scores := agreement(result)):
        return ""
    index, right, baseline = scores.values()
    return (
        f"Agreement with the label{', estimated from a sample' * bool(result.sheet.parts)}: "
        f"ARI {index:.3f} (0 is chance, 1 is full). {right:.1%} of "
        f"labelled rows have their cluster's usual class; one cluster would give {baseline:.1%}."
    )


def label_tables(result: Result) -> list[Table]:
    """The cross-table, and the rows that do not fit."""
    rows, names, partition = _labelled(result)
    if not 0 < len(names) <= MOST_CLASSES:
        note = f"The label has {len(names):,} values; a cross-table takes {MOST_CLASSES}."
        return [Table("Classes by cluster", [], [], [note])] if len(names) else []
    crosstab = Crosstab().table(result.grouping)
    for row in crosstab.rows:
        row[0] = row[0] or UNLABELLED
    crosstab.notes.append(agreement_sentence(result))
    classes, usual = np.asarray(partition.classes), partition.table.argmax(axis=0)[partition.labels]
    if not len(odd := np.flatnonzero(usual != classes)):
        return [crosstab]
    shown = odd[:MOST_MISFITS]
    more = {
        "class": names[classes[shown]].astype(str),
        "usual class": names[usual[shown]].astype(str),
    }
    notes = [f"The first {len(shown)} of {len(odd):,}."] if len(odd) > len(shown) else []
    title = "Rows that do not fit their cluster's usual class"
    return [crosstab, row_table(result, title, rows[shown], more, *notes)]


def _labelled(result: Result) -> tuple[Array, Array, Partition]:
    """The rows that have a label, the labels' names, and those rows' partition."""
    grouping = result.grouping
    y = np.zeros(0) if grouping.data.y is None else grouping.data.y
    rows = np.flatnonzero(~np.isin(y, [*BLANKS])) if y.dtype.kind == "U" else np.arange(len(y))
    names, classes = np.unique(y[rows], return_inverse=True)
    return rows, names, Partition(grouping.rows, grouping.labels[rows], classes.astype(np.int32))


def borderline(result: Result) -> Table | str:
    """The rows with the lowest silhouettes, and the cluster that each could have joined."""
    grouping = result.grouping
    rows, widths = grouping.silhouettes or (np.zeros(0, int), np.zeros(0))
    # A row alone in its cluster scores 0 by definition, not for being near another.
    has_company = grouping.sizes[grouping.labels[rows]] > 1
    low = np.flatnonzero((widths < BORDERLINE_SILHOUETTE) & has_company)
    count = counted(len(low), "row")
    if 0 < len(rows) < len(grouping.labels):
        count += f" in a seeded sample of {len(rows):,}"
    count += f" with a silhouette below {BORDERLINE_SILHOUETTE}."
    if not len(low):
        return count
    low = low[np.argsort(widths[low], kind="stable")[:LISTED_ROWS]]
    distances = cdist(grouping.rows.take(rows[low]), grouping.centers, grouping.distance)
    distances[np.arange(len(low)), grouping.labels[rows[low]]] = np.inf
    more = {"next nearest": distances.argmin(axis=1) + 1, "silhouette": widths[low]}
    return row_table(result, "Borderline rows", rows[low], more, f"{count} The lowest come first.")


def wild_values(result: Result) -> list[Table]:
    wild = result.sheet.wild.head(LISTED_ROWS)
    more = {"column": wild["column"].to_numpy(), "value": np.array(whole(wild["value"].tolist()))}
    note = f"{len(result.sheet.wild):,} in all, the wildest first. They may be typing errors."
    return [row_table(result, "Wild values", wild.row.to_numpy(), more, note)] if len(wild) else []


def row_table(
    result: Result, title: str, rows: Array, more: dict[str, Array], *notes: str
) -> Table:
    """The rows by their number in the file, with any names, their clusters and `more` columns."""
    ids = result.grouping.data.ids
    columns = {
        "row": result.sheet.row_numbers[rows].astype(str),
        **({"name": [ids[row] for row in rows.tolist()]} if ids else {}),
        "cluster": result.grouping.labels[rows] + 1,
        **more,
    }
    return Table(title, list(columns), as_rows(*columns.values()), list(notes))


def criteria(choice: Choice) -> Picture:
    ks = [each.k for each in choice.candidates]

    def paint() -> Figure:
        figure, [axes] = style.new_figure(height=2.2)
        figure.set_figwidth(5.6)
        for number, name in enumerate(("silhouette", "stability")):
            values = np.array([getattr(each, name) for each in choice.candidates], float)
            axes.plot(
                ks, values, marker=style.marker(number), label=name, **style.Series(number).line
            )
        axes.axvline(choice.k, color=style.INK, lw=0.8)
        axes.set_xlabel("number of clusters, k")
        axes.locator_params("x", integer=True, min_n_ticks=1)
        style.add_legend(figure)
        return figure

    return Picture("Criteria for k", paint, "Higher is better. The upright line is the chosen k.")
