"""The report on a run: its page, and its figures and tables as files."""

from collections import Counter
from contextlib import suppress
from itertools import product
from pathlib import Path

from kmx.analysis.baseline import usual_baseline
from kmx.analysis.claims.verdicts import (
    HOW_JUDGED,
    by_claim,
    stored_verdicts,
    tally,
    verdict_tables,
    verdict_text,
)
from kmx.analysis.comparison import Request, tests_sentence
from kmx.analysis.grid import Grid
from kmx.analysis.names import budget_of
from kmx.analysis.table import Table, Value
from kmx.analysis.views import configured_tables
from kmx.core.errors import Refused
from kmx.core.output_folder import Content, write_folder
from kmx.core.wording import counted
from kmx.report.drawing import Drawing
from kmx.report.exports import FIGURES, TABLES, figure_files, table_files
from kmx.report.gallery import KEY, RANKS, SUMMARY, draw_figures
from kmx.report.methods import algorithm_table, methods_paragraph, metric_table
from kmx.report.page import HEADING_ROWS, Item, Note, Question, Section, write_page
from kmx.store.records import FAILED, MISSING, OK, REFUSED
from kmx.store.results import Results

PAGE_NAME = "report.html"
OPEN_ROWS = 40
FEW_ROWS = 20


def write_report(folder: Path, baseline: str | None = None) -> list[str]:
    """Write report.html, figures/ and tables/. Returns any warnings."""
    results = Results.open(folder)
    grid = Grid.of(results)
    baseline = baseline or usual_baseline(grid)
    Request(baseline=baseline).check([grid])
    figures, gaps = draw_figures(grid), _gaps(results)
    question = results.study.config.get("question")
    opening = [*([Question(question)] if question else []), *gaps, *figures.pop(KEY)]
    sections = _sections(results, grid, baseline, figures)
    items = [*opening, *(item for section in sections for item in section.items)]
    files: dict[str, Content] = {
        **figure_files(item for item in items if isinstance(item, Drawing)),
        **table_files(item for item in items if isinstance(item, Table)),
        PAGE_NAME: lambda path: write_page(path, results.study.title, opening, sections),
    }
    lacking = results.lacking_data()  # Then an earlier figure could not be made again, and stays.
    kept = write_folder(folder, files, [] if lacking else [f"{FIGURES}/*", f"{TABLES}/*"])
    return [*(note.text for note in gaps), *lacking, *kept]


def _sections(
    results: Results, grid: Grid, baseline: str, figures: dict[str, list[Drawing | Note]]
) -> list[Section]:
    study = results.study

    def tables(kind: str, *metrics: str) -> list[Table]:
        with suppress(Refused):
            return Request(metrics, baseline).of(grid, kind)
        return []

    # Single results on one data set leave nothing to test: their differences are in the summary.
    is_repeated = not all(cell.deterministic for cell in study.cells)
    is_tested = is_repeated or len({cell.dataset for cell in study.cells}) > 1
    kinds = ["ranks", "baseline"] if is_tested else []
    if is_tested and not all(map(budget_of, study.cells)):  # A budget has made the effort equal.
        kinds.append("effort")
    comparison = [t for m in grid.ranked_metrics() for kind in kinds for t in tables(kind, m)]
    methods: list[Item] = [
        methods_paragraph(results, tests_sentence(grid, baseline) if is_tested else ""),
        *tables("data"),
        algorithm_table(study),
        metric_table(study),
    ]
    return [
        _verdicts(results),
        Section("Notes", [Note(note) for note in study.config["notes"]]),
        Section(SUMMARY, [*tables("means"), *figures.pop(SUMMARY)], open_rows=OPEN_ROWS),
        Section(RANKS, [*figures.pop(RANKS), *comparison], open_rows=OPEN_ROWS),
        Section("Tables", configured_tables(results), open_rows=OPEN_ROWS),
        *(Section(heading, items) for heading, items in figures.items()),
        Section("Trials without a result", _unfinished(grid), open_rows=OPEN_ROWS),
        Section("Methods", methods, open_rows=OPEN_ROWS),
    ]


def _verdicts(results: Results) -> Section:
    """Unless all is short, a line for each claim, with its figures folded away below."""
    if not (verdicts := stored_verdicts(results)):
        return Section("Verdicts", [])
    claims, tables = by_claim(verdicts), verdict_tables(verdicts)
    total = f"{counted(len(verdicts), 'verdict')} on {counted(len(claims), 'claim')}"
    total += f": {tally(verdicts)}."
    if len(verdicts) + HEADING_ROWS * len(claims) <= FEW_ROWS:
        return Section("Verdicts", [total, *tables, HOW_JUDGED])
    rows: list[list[Value]] = [
        [own[0]["says"], tally(own) if len(own) > 1 else verdict_text(own[0])] for own in claims
    ]
    kinds = sorted({verdict["caveat"] for verdict in verdicts} - {""})
    notes = [f"Verdicts on {' or '.join(kinds)} data are marked below."] if kinds else []
    overview = Table("All claims", ["Claim", "Verdict"], rows, [*notes, HOW_JUDGED])
    items: list[Item] = [total, overview, "The figures behind each verdict:", *tables]
    return Section("Verdicts", items, open_rows=len(rows) + HEADING_ROWS)


def _gaps(results: Results) -> list[Note]:
    counts = {status: results.count(status) for status in (OK, FAILED, REFUSED, MISSING)}
    of_all = f"of {counted(sum(counts.values()), 'trial')}"
    texts = {
        MISSING: f"This run is partial: {counts[MISSING]:,} {of_all} did not run, and the page "
        "shows only the others. Repeat the `kmx run` command to finish it.",
        FAILED: f"{counts[FAILED]:,} {of_all} failed. The page shows the others, and lists the "
        "reasons under “Trials without a result”.",
    }
    return [Note(text) for status, text in texts.items() if counts[status]]


def _unfinished(grid: Grid) -> list[Table]:
    rows: list[list[Value]] = []
    for entry, status in product(grid.entries, (FAILED, REFUSED)):
        seeds = entry.trials.seeds[entry.trials.status == status].tolist()
        for reason, _ in Counter(entry.trials.messages.get(s, "") for s in seeds).most_common(1):
            rows.append([entry.data, entry.algorithm, status, len(seeds), reason])
    columns = ["Data", "Algorithm", "Status", "Trials", "Most common reason"]
    return [Table("Failed and refused trials", columns, rows)] if rows else []
