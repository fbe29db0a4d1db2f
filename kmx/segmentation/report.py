"""report.html of `kmx cluster`: the clusters first, and how they were found last."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from textwrap import shorten

import numpy as np

from kmx.analysis.table import Numeral, Table, Value, as_rows
from kmx.analysis.views.clusters import Anova
from kmx.analysis.views.spss import Spss
from kmx.core.arrays import Array
from kmx.core.errors import Refused
from kmx.core.wording import counted, listed
from kmx.report import style
from kmx.report.drawing import Picture, draw
from kmx.report.figures.clusters import CenterImages, Silhouettes
from kmx.report.figures.links import MOST_VERTICES, Dendrogram, Graph
from kmx.report.page import Card, Item, Note, Section, write_page
from kmx.segmentation import diagnostics
from kmx.segmentation.features import Feature, percent
from kmx.segmentation.options import as_options
from kmx.segmentation.plot import cluster_plot
from kmx.segmentation.result import Result
from kmx.segmentation.verdict import choice_table

MOST_CARDS = len(style.COLORS)
TYPICAL_COLUMNS = 4
FEATURES_ACROSS, MOST_ACROSS = 8, 64
OPEN_ROWS = 120
EXCERPT = 160
SHADES = (
    "Orange is above the other clusters and blue below; the deeper, the clearer the difference."
)


def write_report(result: Result, target: Path) -> None:
    sheet, grouping, choice = result.sheet, result.grouping, result.choice
    count, used = int(result.totals.sizes.sum()), listed(sheet.preparation.inputs, 15)
    by = {"table": f" by {used}", "text": f" by the words in {used}"}.get(sheet.kind, "")
    opening: list[Item] = [
        f"We grouped {counted(count, 'row')}{by}.",
        Note(result.verdict) if choice and choice.structure != "clear" else result.verdict,
        *map(Note, result.cautions),
        *(sheet.reading[1:2] if sheet.parts else []),  # Which figures are estimates.
    ]
    images = CenterImages().of([grouping]) if len(sheet.data.image_shape or ()) == 2 else ()
    prepared: list[Item] = [
        *map(as_options, sheet.reading + sheet.notes),
        *diagnostics.wild_values(result),
    ]
    chosen: list[Item] = (
        [draw(diagnostics.criteria(choice)), choice_table(choice, count)] if choice else []
    )
    sections = [
        Section("The clusters", [*map(draw, images), *_clusters(result)]),
        Section("Profiles", _profiles(result), open_rows=OPEN_ROWS),
        Section("Plot", _unless_refused(lambda: _pictures(result))),
        Section("Against the label", diagnostics.label_tables(result), open_rows=40),
        Section("How the data were prepared", prepared, open_rows=15),
        Section("Choice of k", chosen),
        Section("How well the rows fit", _fit(result), open_rows=0),
        Section(f"From {result.model.algorithm}", _unless_refused(lambda: _own_items(result))),
    ]
    write_page(target, f"{counted(result.k, 'cluster')} in {sheet.table.file}", opening, sections)


def overview(result: Result) -> Table:
    found, sizes = result.description, result.totals.sizes
    shares = map(percent if result.k <= 50 else "{:.2%}".format, found.shares)
    rows: list[list[Value]] = [
        [j + 1, Numeral(share), Numeral(f"{sizes[j]:,}"), found.names[j]]
        for j, share in enumerate(shares)
    ]
    share = "share" if result.sheet.weights is None else "weighted share"
    least, middle, most = np.quantile(sizes, [0, 0.5, 1], method="lower")
    note = f"Sizes run from {least:,} to {most:,} rows; the median is {middle:,}."
    return Table(
        "Clusters", ["cluster", share, "rows", "name"], rows, [note] * (result.k > MOST_CARDS)
    )


def _clusters(result: Result) -> list[Item]:
    found, sizes = result.description, result.totals.sizes
    if len(sizes) > MOST_CARDS:
        table = overview(result)
        table.columns += ["what sets it apart", "most typical"]
        for row, sentence, typical in zip(table.rows, found.sentences, found.typical, strict=True):
            names = ", ".join(map(result.sheet.row_name, typical))
            row += [sentence, "\n".join(_quotes(result, typical[:1])) or names]
        return [table]
    weighted = "" if result.sheet.weights is None else " by weight"
    return [
        Card(
            f"{j + 1}. {found.names[j]}",
            f"{percent(share)}{weighted}, {counted(sizes[j], 'row')}",
            share,
            style.color(j),
            found.sentences[j],
            _typical_rows(result, j),
        )
        for j, share in enumerate(found.shares)
    ]


def _quotes(result: Result, rows: Array) -> list[str]:
    """Only with names does it quote documents, which may say who wrote them."""
    if not (sheet := result.sheet).documents or not sheet.data.ids:
        return []
    texts = (shorten(text, EXCERPT, placeholder="…") for text in sheet.texts(rows))
    return [f"{sheet.row_name(row)}: {text}" for row, text in zip(rows, texts, strict=True)]


def _typical_rows(result: Result, j: int) -> Table:
    found, sheet = result.description, result.sheet
    if quotes := _quotes(result, rows := found.typical[j]):
        return Table("", ["Most typical"], as_rows(quotes))
    names, frame = [*map(sheet.row_name, rows)], sheet.frame.iloc[rows]
    # The columns that its sentence tells of, then those that set the clusters apart most.
    used = {f.column: f for f in found.features if f.took_part and not found.terms}
    told = sorted(used, key=lambda name: f" {name} " not in found.sentences[j])[:TYPICAL_COLUMNS]
    cells: list[list[Value]] = [
        [name, *(Numeral(used[name].cell(cell)) for cell in frame[name])] for name in told
    ]
    notes = [] if cells else [f"Most typical: {', '.join(names)}."]
    return Table("", ["Most typical", *names], cells, notes)


def _profiles(result: Result) -> list[Item]:
    found = result.description
    used = [each for each in found.features if each.took_part]
    others = [each for each in found.features if not each.took_part]
    held = "documents with each term" if result.sheet.documents else "rows with each column set"
    first = f"Share of the {held}" if found.terms else "Columns that took part"
    parts = [(first, used), ("Columns that took no part", others)]
    tables: list[Item] = [table for part in parts if part[1] for table in _profile(result, *part)]
    figures = "Figures are means, or medians where a column has a long tail; gaps are left out."
    weights = "" if result.sheet.weights is None else " Rows count by their weights."
    are_shares = all(each.statistic == "share" for each in found.features)
    return [f"{'' if are_shares else figures}{weights} {SHADES}".strip(), *tables] if tables else []


def _profile(result: Result, title: str, features: list[Feature]) -> Iterator[Table]:
    """Many clusters go down the page, with a few columns at a time across it."""
    found = result.description
    if len(found.names) <= MOST_CARDS:
        yield found.table(title, features)
        return
    for first in range(0, min(len(features), MOST_ACROSS), FEATURES_ACROSS):
        table = found.table(title, part := features[first : first + FEATURES_ACROSS])
        columns, *rows = map(list, zip(table.columns, *table.rows, strict=True))
        shades = {(j, i + 1): shade for (i, j), shade in table.shades.items()}
        which = f", {first + 1} to {first + len(part)} of {len(features):,}"
        which = which if len(part) < len(features) else ""
        yield Table(title + which, columns, [rows[-1], *rows[:-1]], shades=shades)


def _pictures(result: Result) -> Iterable[Picture]:
    grouping = result.grouping
    if result.sheet.kind == "graph" and len(grouping.labels) <= MOST_VERTICES:
        vertices = replace(grouping.data, ids=grouping.data.columns)
        return Graph().of([replace(grouping, data=vertices)])
    return [cluster_plot(result)]


def _fit(result: Result) -> list[Item]:
    grouping = result.grouping
    return [
        f"Found by {result.model.algorithm}, with an SSE of {result.sse:.6g} in prepared units.",
        *_unless_refused(lambda: [*Silhouettes().of([grouping]), diagnostics.borderline(result)]),
        *_unless_refused(lambda: [Anova().table(grouping)] if result.sheet.kind == "table" else []),
    ]


def _own_items(result: Result) -> Iterable[Item | Picture]:
    """What only this algorithm can show."""
    grouping = replace(result.grouping, outputs=result.outputs)
    if "start_rows" in result.outputs:
        return Spss().table(grouping)
    if "merges" in result.outputs:
        return Dendrogram().of([grouping])
    return []


def _unless_refused(make: Callable[[], Iterable[Item | Picture]]) -> list[Item]:
    try:
        return [draw(item) if isinstance(item, Picture) else item for item in make()]
    except Refused as reason:
        return [Note(str(reason))]
