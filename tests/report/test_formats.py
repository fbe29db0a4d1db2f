import csv
import io
import json
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from kmx.analysis.table import Estimate, PValue, Table, as_text
from kmx.report.formats import render

NAMES = [
    "=SUM(A1)",
    "<b>",
    "a_b&c%",
    "[red]",
    "*x* | `y`",
    r"\input{z} $#~^",
    "[a](b)",
    "-x",
    "λ ≥ é 米",
]
MARKS = {NAMES[0]: "best", NAMES[1]: "close"}
AWKWARD = Table(
    "50% of <i>",
    NAMES[:2],
    [[name, Estimate(-1 / 3, {"std": 0.1}, mark=MARKS.get(name, ""))] for name in NAMES],
    [NAMES[5]],
)
NOTES_ALONE = Table("pca", [], [], ["Not shown."])


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (78.851441, "78.85"),
        (2370689.69, "2370690"),
        (9.99996, "10.00"),
        (1.23456e-7, "1.235e-7"),
        (1e200, "1.000e200"),
        (-0.0, "0"),
        (float("nan"), ""),
        (PValue(0.0004), "<0.001"),
        (PValue(0.0504), "0.051"),
        (Estimate(0.59712, {"std": 0.04949}), "0.5971 (0.0495)"),
        (Estimate(3.2e-6, {"std": 4.56e-7}), "3.200e-6 (4.56e-7)"),
        (Estimate(-26.51, {"low": -172.14, "high": -0.021}, 3), "-27 [-172, -0.02]"),
    ],
)
def test_digits_are_significant_ones(value, text):
    assert as_text(value) == text


def test_csv_is_one_rectangle_at_full_precision_with_no_formula():
    other = Table("more", ["=SUM(A1)", "n"], [["x\ny", 3]])
    header, *rows = csv.reader(io.StringIO(render([AWKWARD, NOTES_ALONE, other], "csv")))
    assert header == ["table", "'=SUM(A1)", "<b>", "<b> std", "n", "best", "close", "untested"]
    assert rows[0] == ["50% of <i>", "'=SUM(A1)", repr(-1 / 3), "0.1", "", "<b>", "", ""]
    assert rows[-1] == ["more", "x\ny", "", "", "3", "", "", ""]
    assert [row[1].removeprefix("'") for row in rows[:-1]] == NAMES


def test_json_keeps_text_and_numbers_exactly():
    [table] = json.loads(render([AWKWARD], "json"))["tables"]
    assert table["rows"] == [[name, {"value": -1 / 3, "std": 0.1}] for name in NAMES]
    assert table["best"] == [[0, 1]] and table["close"] == [[1, 1]]


def test_markdown_parses_back_to_the_same_text():
    tokens = MarkdownIt().enable("table").parse(render([AWKWARD, NOTES_ALONE], "markdown"))
    parts = [part for token in tokens for part in token.children or []]
    assert {part.type for part in parts} == {
        "text",
        "strong_open",
        "strong_close",
        "em_open",
        "em_close",
    }
    assert {*NAMES, AWKWARD.title, "Not shown."} <= {part.content for part in parts}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(tmp_path):
    columns = [f"algorithm number {j}" for j in range(9)]
    figures = [Estimate(2370689.6, {"std": 12345.6}, mark="best" * (j < 2)) for j in range(8)]
    large = Table("Large", columns, [[f"mnist (rows={i})", *figures] for i in range(60)])
    alphabets = Table(
        "Signs", ["Sign"], [["".join(map(chr, range(i, i + 4)))] for i in range(0, 1000, 4)]
    )
    name = "Очень длинное название, and a long_name_in_one_piece too"
    names = Table("Names", ["Data", name, name], [[name, 1.5, 2.5]] * 9)
    body = render([AWKWARD, NOTES_ALONE, large, alphabets, names], "latex")
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\\end{{document}}\n", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout and "too large" not in done.stdout
    assert r"a\_b\&c\%" in body and body.count("2370690") == 60 * 8


def test_latex_stacks_spreads_before_it_cuts_a_table():
    def latex(algorithms):
        columns = ["Data", *(f"mine (p={j})" for j in range(algorithms))]
        row = ["australian", *[Estimate(243704113.0, {"std": 6733951.0})] * algorithms]
        return render([Table("sse", columns, [row] * 10)], "latex")

    assert "243704113 (6733951)" in latex(3)
    assert r"243704113\\\scriptsize{}(6733951)" in latex(5) and "continued" not in latex(5)


@pytest.mark.parametrize(
    ("format", "shown"),
    [
        ("markdown", "| 1.500? |"),
        ("latex", "& 1.500? "),
        ("csv", "x,1.5,,,a"),
        ("json", "untested"),
    ],
)
def test_an_untested_cell_looks_untested(format, shown):
    table = Table("t", ["Data", "a"], [["x", Estimate(1.5, mark="untested")]])
    assert shown in render([table], format)
