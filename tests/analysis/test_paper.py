import re
import shutil
import subprocess

import numpy as np
import pytest

from kmx.analysis.comparison import Request
from kmx.analysis.grid import Grid
from kmx.core.errors import InputError
from kmx.report.formats import render
from kmx.store.records import FAILED
from tests.analysis.made_up import cell, made_up

WOBBLE = np.tile([-0.01, 0.01], 5)


def paper(cells, relative=None, baseline="old"):
    request = Request(baseline=baseline, kinds=["paper"], relative=relative)
    return request.tables({"": Grid.of(made_up(*cells))})[0][0]


def two_scales():
    """The new method is 20% better on small numbers, and 10% worse on large ones."""
    means = {"small": (10, 8), "large": (1e13, 1.1e13)}
    return [
        cell(name, data, sse=mean * (1 + WOBBLE))
        for data, pair in means.items()
        for name, mean in zip(("old", "new"), pair, strict=True)
    ]


def test_the_mean_gives_every_scale_the_same_weight():
    assert paper(two_scales()).shown()[2:] == [
        ["Mean % from best", "12.50", "5.00"],
        ["Mean rank", "1.50", "1.50"],
        ["Wins/ties/losses", "", "1/0/1"],
    ]


def test_percentages_refer_to_an_algorithm_or_to_the_best():
    assert paper(two_scales(), "old", None).shown()[:3] == [
        ["small", "0.00 (1.05)", "-20.00 (0.84) +"],
        ["large", "0.00 (1.05)", "10.00 (1.16) −"],
        ["Mean", "0.00", "-5.00"],
    ]
    table = paper(two_scales(), "best")
    assert [row[1].value for row in table.rows[:2]] == pytest.approx([25, 0])
    assert table.marked("best") == [(0, 2), (1, 1)]
    with pytest.raises(InputError, match="one of 'best', 'old', 'new'"):
        paper(two_scales(), "newer")


def test_a_lead_with_failed_trials_is_no_best_no_win_and_no_part_of_the_mean():
    broken = [cell("old", "c", sse=5 + WOBBLE), cell("new", "c", sse=[*(1 + WOBBLE[:9]), FAILED])]
    table = paper([*two_scales(), *broken])
    assert table.shown()[2][2].endswith("1 failed ?") and table.mark(2, 2) == ""
    assert table.shown()[3][1:] == ["12.50", "5.00"] and table.shown()[-1][2] == "1/0/1 (1?)"
    assert "The mean leaves out c." in table.notes


def test_zero_has_no_percentages_and_scores_are_averaged_as_they_are():
    zero = [cell("old", "z", sse=0.0), cell("new", "z", sse=1.0)]
    assert paper([*two_scales(), *zero], "best").shown()[2] == ["z", "", "−"]
    pairs = {"a": (0.001, 0.5), "b": (0.003, 0.7)}
    scores = [
        cell(n, d, ari=x) for d in pairs for n, x in zip(("old", "new"), pairs[d], strict=True)
    ]
    assert paper(scores).shown()[2] == ["Mean", "0.002", "0.600"]
    assert "Unit" not in render([paper(scores)], "latex")


def test_latex_has_a_power_of_ten_for_each_row_and_a_label():
    text = render([paper(two_scales())], "latex")
    assert r"large & $10^{13}$ & \textbf{1.000 (0.011)} & 1.100 (0.012)\rlap{$^{-}$}" in text
    assert r"\label{tab:sse}" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_eight_methods_on_twelve_data_sets_fit_one_float(tmp_path, columns):
    cells = [
        cell(f"method number {j}", f"data_set {i}", sse=10.0 ** (2 * i - 8) * (1.8 + j + WOBBLE))
        for i in range(12)
        for j in range(8)
    ]
    body = render([paper(cells, baseline=None)], "latex")
    assert body.count(r"\caption") == 1
    start = (
        rf"\documentclass[{columns}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    )
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\\end{{document}}\n", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout and "too large" not in done.stdout


def test_the_best_gets_the_digits_that_set_it_apart():
    close = [cell("old", "c", sse=7834.2), cell("new", "c", sse=7834.1)]
    cells = [*two_scales(), *close]
    assert r"7.8342 & \textbf{7.8341}" in render([paper(cells)], "latex")
    assert paper(cells, "best").shown()[2] == ["c", "0.001", "0.000 +"]


def test_the_mean_rank_says_so_if_rows_count_as_one_data_set():
    more = [cell(name, "small", k=4, sse=sse) for name, sse in (("old", 1.0), ("new", 2.0))]
    assert "over 2 data sets" in " ".join(paper([*two_scales(), *more]).notes)


def test_a_sign_gets_the_digits_that_set_it_apart_from_the_baseline():
    means = {"old": 7834.2, "new": 7834.21, "far": 7000.0}
    assert paper([cell(n, sse=x) for n, x in means.items()]).shown() == [
        ["iris", "7834.20", "7834.21 −", "7000.00 +"]
    ]


def test_every_float_says_what_its_metric_is_and_has_its_own_label():
    tables, _ = Request(["sse"], "old", ["all"]).tables({"": Grid.of(made_up(*two_scales()))})
    text = render(tables, "latex")
    labels = re.findall(r"\\label\{tab:(.*?)\}", text)
    kinds = ["-means", "-medians", "", "-baseline", "-wins", "-ranks"]
    assert labels == ["data", *(f"sse{kind}" for kind in kinds)]
    assert len(re.findall(r"\\caption\{.*squared Euclidean", text)) == len(kinds)
