"""report.html of `kmx cluster`."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from kmx.analysis.views.anova import Anova
from kmx.analysis.views.spss import Spss
from kmx.core.errors import Refused
from kmx.report import style
from kmx.report.drawing import Picture, draw
from kmx.report.figures.dendrogram import Dendrogram
from kmx.report.figures.graph import Graph
from kmx.report.figures.pca import Pca
from kmx.report.figures.profile import Profile
from kmx.report.figures.silhouettes import Silhouettes
from kmx.report.page import MOST_ROWS, Item, Note, Section, write_page
from kmx.segmentation.choice import Choice
from kmx.segmentation.findings import Findings
from kmx.segmentation.fit import SPSS
from kmx.segmentation.options import as_options
from kmx.segmentation.verdict import choice_table

CRITERIA = {
    "silhouette": "silhouette",
    "calinski_harabasz": "Calinski-Harabasz",
    "gap": "gap statistic",
    "stability": "stability",
}


def start_report(findings: Findings) -> Callable[[Path], None]:
    """Return the function that writes the page."""
    sections = [
        Section(s.heading, [draw(i) if isinstance(i, Picture) else i for i in s.items])
        for s in _sections(findings)
    ]
    is_doubtful = findings.choice is not None and findings.choice.structure != "clear"
    opening = [Note(findings.verdict) if is_doubtful else findings.verdict]
    title = f"Clusters in {findings.sheet.spec.file}"
    return lambda target: write_page(target, title, opening, sections)


def _sections(findings: Findings) -> Iterator[Section]:
    grouping, choice = findings.grouping, findings.choice
    yield Section("What was read", list(map(as_options, findings.sheet.notes)))
    if choice:
        yield Section(
            "Choice of k", [_criteria(choice), choice_table(choice, len(grouping.labels))]
        )

    overview = Graph() if findings.sheet.is_graph else Pca()
    pictures = _unless_refused(lambda: overview.of([grouping]))
    yield Section("Clusters", [findings.sizes(), *pictures, findings.centers()])

    profile = _unless_refused(lambda: Profile().of([grouping]))
    anova = _unless_refused(lambda: [Anova().table(grouping)])
    yield Section("What sets them apart", [*profile, *anova])

    fit = _unless_refused(lambda: [*Silhouettes().of([grouping]), findings.borderline()])
    yield Section("How well the rows fit", fit)
    yield Section("Against the label", findings.label_tables(MOST_ROWS))
    yield Section(f"From {findings.fit.algorithm}", _unless_refused(lambda: _own_items(findings)))


def _own_items(findings: Findings) -> Iterable[Item]:
    """What only this algorithm can show."""
    fit = findings.fit
    if fit.algorithm == SPSS:
        return Spss().of(fit.grouping, fit.outputs)
    if "merges" in fit.outputs:
        return Dendrogram().of([(fit.grouping, fit.outputs["merges"])])
    return []


def _unless_refused(make: Callable[[], Iterable[Item]]) -> list[Item]:
    try:
        return list(make())
    except Refused as reason:
        return [Note(str(reason))]


def _criteria(choice: Choice) -> Picture:
    columns = {
        field: np.array([getattr(each, field) for each in choice.candidates], float)
        for field in ("k", "gap_error", *CRITERIA)
    }
    ks, chosen = columns["k"], choice.k

    def paint() -> Figure:
        figure, panels = style.new_figure(len(CRITERIA), columns=len(CRITERIA), height=1.9)
        for axes, (field, name) in zip(panels, CRITERIA.items(), strict=True):
            values, errors = columns[field], columns["gap_error"]
            axes.axvline(chosen, color=style.color(1), lw=1)
            axes.plot(ks, values, marker="o", ms=3)
            if field == "gap":
                axes.vlines(ks, values - errors, values + errors, lw=1)
            axes.set(title=name, xlabel="k", xticks=ks[1 :: max(len(ks) // 5, 1)])
            axes.locator_params("y", nbins=4)
        return figure

    caption = "Higher is better in each panel. The upright line marks the chosen k."
    return Picture("Four criteria for k", paint, caption)
