"""The one screen that `kmx cluster` shows."""

import re
from textwrap import shorten, wrap

from rich.cells import cell_len, set_cell_size

from kmx.cli.console import err, out, say
from kmx.cli.terminal import print_tables
from kmx.segmentation.diagnostics import agreement_sentence
from kmx.segmentation.options import as_options
from kmx.segmentation.report import overview
from kmx.segmentation.result import Result

PIPE_LINES = 45
FRAME_LINES = 4  # A table's title, headings and rule, and the empty line after it.
CLOSING_LINES = 3  # Where the files are, and the prompt.
FEWEST_CLUSTERS, MOST_CLUSTERS, MOST_FEATURES = 3, 10, 10


def print_result(result: Result) -> None:
    """The clusters, and then their profiles, get the lines that the messages leave."""
    notes = [*map(as_options, result.notes)]
    sentences = [*filter(None, [result.verdict, agreement_sentence(result)])]

    def lines_left() -> int:
        room = (out.height if out.is_terminal else PIPE_LINES) - CLOSING_LINES - FRAME_LINES
        return room - sum(len(wrap(text, out.width)) for text in [*notes, *sentences]) - 1

    if out.is_terminal and lines_left() < min(result.grouping.k, 2 * FEWEST_CLUSTERS):
        notes = [_one_line(note) for note in notes]
    room = lines_left()
    for note in notes:
        (err.show if err.is_terminal else say)(note)  # A terminal would break lines in mid-word.
    for sentence, style in zip(sentences, ("bold", None), strict=False):
        out.show(sentence, style)
    out.line()

    found, table = result.description, overview(result)
    room -= len(table.notes)
    if result.k > max(room, FEWEST_CLUSTERS + 1):
        del table.rows[min(max(room - 1, FEWEST_CLUSTERS), MOST_CLUSTERS) :]
        table.title = f"The {len(table.rows)} largest of {result.k:,} clusters"
    width = max(out.width - len("  ".join(table.columns[:3])) - len(str(table.rows[0][2])), 20)
    for row in table.rows:
        name = " ".join(str(row[-1]).split())
        row[-1] = name if cell_len(name) < width else set_cell_size(name, width - 2) + "…"
    print_tables([table])

    room -= len(found.names) + FRAME_LINES
    features = [
        each for each in found.features if each.took_part and any(abs(each.contrast) > 0.2)
    ][: max(min(room, MOST_FEATURES), 0)]
    table = found.table("What sets them apart most", features)
    widths = (
        max(len(str(cell)) + 2 for cell in column)
        for column in zip(table.columns, *table.rows, strict=True)
    )
    if features and len(found.names) > 1 and sum(widths) <= out.width:
        print_tables([table])


def _one_line(note: str) -> str:
    """Cut a list of columns or values short, but not the override. The report has it whole."""
    if not (parts := re.fullmatch(r"(.*?: )('.*?)( \(--[^()]*\)\.)?", note)):
        return note
    lead, items, override = parts.groups("")
    short = shorten(items, max(out.width - len(lead) - len(override), 2), placeholder=" …")
    return lead + short + override if short.count("'") > 1 else note
