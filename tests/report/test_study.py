import html
import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from kmx.analysis.grid import Grid
from kmx.analysis.table import Table
from kmx.core.errors import InputError
from kmx.data.catalogue import CATALOGUE
from kmx.experiment.config.reading import from_mapping
from kmx.experiment.plan import checked_plan
from kmx.experiment.run import run_in_memory, run_plan
from kmx.report.figure_view import MOST_PANELS
from kmx.report.gallery import order_figures
from kmx.report.methods import methods_paragraph
from kmx.report.page import MOST_ROWS, Section, write_page
from kmx.report.study import write_report

AWKWARD = ["=SUM(A1)", "<b>", "a_b&c%", "[red]", r"$\x$", "<script>document.title='x'</script>"]
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
# A page of its own around the report, which allows no script.
PROBE = """<!doctype html><meta charset=utf-8><pre></pre><iframe width=400 src=report.html onload="
const page = contentDocument, all = query => [...page.querySelectorAll(query)];
parent.document.querySelector('pre').textContent = JSON.stringify({
  title: page.title, headings: all('h2').map(e => e.textContent),
  cells: all('td, th').map(e => e.textContent), images: all('img').map(e => e.naturalWidth),
  scripts: all('script').length, width: page.documentElement.scrollWidth,
  links: all('nav a').map(e => page.querySelector(e.hash) !== null)})"></iframe>"""


def run(config, folder):
    run_plan(checked_plan(from_mapping(config, folder)), folder, jobs=1)
    return folder


def page_of(folder):
    return (folder / "report.html").read_text("utf-8")


def headings(folder):
    return re.findall("<h2>(.*)</h2>", page_of(folder))


def default_views(config):
    orders = order_figures(Grid.of(run_in_memory(config)))
    return [order for section in orders.values() for order in section]


def test_the_page_tests_against_kmeanspp_unless_told_otherwise(tmp_path):
    config = {"dataset": "iris", "algorithms": ["kmeans", "kmeans++"], "metrics": ["sse"]}
    folder = run(config | {"repeats": 2}, tmp_path)
    write_report(folder)
    assert "difference from kmeans++ [" in page_of(folder)
    write_report(folder, "kmeans")
    assert "difference from kmeans [" in page_of(folder)
    with pytest.raises(InputError, match="Did you mean 'kmeans'"):
        write_report(folder, "kmaens")


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A report in which every name that a user can choose is awkward."""
    folder = tmp_path_factory.mktemp("awkward")
    rows = [f"{i % 5},{i * i % 7 + i // 6 * 9},{i % 2},{AWKWARD[i // 6]}" for i in range(12)]
    (folder / "iris.csv").write_text("\n".join([",".join([*AWKWARD[2:5], "label"]), *rows]))
    config = {
        "title": AWKWARD[-1],
        "dataset": {"path": "iris.csv", "as": "../CON", "caveat": "simulated"},
        "algorithms": [{"name": "kmeans", "as": AWKWARD[0]}, {"name": "khm", "as": AWKWARD[-1]}],
        "question": AWKWARD[-1],
        "metrics": ["sse"],
        "repeats": 6,
        "notes": AWKWARD,
        "claims": [{"says": "<b>", "algorithm": AWKWARD[0], "metric": "sse", "within": [0, None]}],
        "tables": ["crosstab", "centers", {"view": "output", "name": "weights"}],
        "figures": ["profile", "center_images", {"view": "bars", "title": "<b>/.."}],
    }
    assert write_report(run(config, folder)) == []
    return folder


def test_verdicts_come_first_and_methods_last(awkward):
    assert headings(awkward) == [
        *("Verdicts", "Notes", "Summary", "Comparison", "Tables", "Distributions"),
        *("Convergence", "Clusters", "Further figures", "Methods"),
    ]


def test_the_question_and_the_first_figure_stand_before_the_verdicts(awkward):
    opening = page_of(awkward).partition("<h2>")[0]
    assert opening.index('class="question">&lt;script') < opening.index('alt="Cluster profiles')
    assert page_of(awkward).count('alt="Cluster profiles') == 1


def test_the_page_needs_no_other_file_and_its_figures_are_files_too(awkward):
    page = page_of(awkward)
    targets = re.findall(r'(?:src|href)="(.{9})', page)
    assert set(targets) == {"data:imag", "#section-"}
    for suffix in ("png", "pdf"):
        assert len(list(awkward.glob(f"figures/*.{suffix}"))) == targets.count("data:imag") == 4


def test_views_with_nothing_to_show_leave_notes(awkward):
    notes = html.unescape(" ".join(re.findall('<p class="note">(.*)</p>', page_of(awkward))))
    assert "no output 'weights'" in notes
    assert "not grey images" in notes


def test_a_users_file_gets_no_credit_of_a_bundled_set_and_simulated_data_say_so(awkward):
    assert "Fisher" not in page_of(awkward)
    assert "../CON (simulated data, 12 rows" in page_of(awkward)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_browser_shows_the_pictures_and_users_text_as_text(awkward, tmp_path):
    shutil.copy(awkward / "report.html", tmp_path)
    (probe := tmp_path / "probe.html").write_text(PROBE)
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"),
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    command = [CHROMIUM, *flags, "--dump-dom", probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1]))
    assert seen["title"] == AWKWARD[-1]
    assert seen["scripts"] == 0
    assert set(AWKWARD) <= set(seen["cells"])
    assert len(seen["images"]) == 4
    assert all(width > 1000 for width in seen["images"])
    assert seen["links"] == [True] * len(seen["headings"])
    assert seen["width"] <= 400


@pytest.mark.parametrize(("lost", "count"), [("seed > 0", 2), ("1", 3)])
def test_a_partial_run_says_so_at_the_top(tmp_path, lost, count):
    config = {"task": "classify", "dataset": "zoo", "algorithm": "nbc", "repeats": 3}
    run(config, tmp_path)
    with closing(sqlite3.connect(tmp_path / "trials.sqlite")) as database, database:
        database.execute(f"DELETE FROM trials WHERE {lost}")
    [warning] = write_report(tmp_path)
    assert f"partial: {count} of 3 trials" in warning
    assert page_of(tmp_path).index("partial") < page_of(tmp_path).index("<h2>")


def test_somebody_elses_page_is_kept(tmp_path):
    run({"dataset": "iris", "algorithm": "kmeans", "repeats": 1}, tmp_path)
    (tmp_path / "report.html").write_text("mine")
    assert "report.html" in write_report(tmp_path)[0]
    assert page_of(tmp_path / "kept") == "mine"


def test_the_command_needs_a_result_folder(kmx_command):
    assert "kmx run" in kmx_command("report", "nowhere", status=2).stderr


def test_the_motor_task_gets_bars_in_the_configs_order():
    models = ["detailed", "weighted", "single"]
    [order] = default_views(
        {"task": "aggregate", "dataset": "motors", "k": 2, "algorithms": models}
    )
    assert order.view.kind == "bars"
    assert [cell.algorithm for cell in order.grid.cells] == models


def test_a_short_config_gets_figures_of_every_kind_that_applies():
    config = {"dataset": "iris", "algorithm": "kmeans", "k": [2, 3], "metrics": ["sse"]}
    assert [order.view.kind for order in default_views(config)] == [
        *("distribution", "sweep", "convergence", "pca", "profile", "silhouettes")
    ]
    config = {"task": "classify", "datasets": ["iris", "zoo"], "algorithms": ["nbc", "kmbc"]}
    kinds = {order.view.kind for order in default_views(config | {"repeats": 2})}
    assert kinds == {"critical_difference", "distribution"}


def test_a_large_study_gets_few_figures_that_say_what_they_leave_out():
    config = {
        "datasets": ["iris", "wine"],
        "algorithms": ["kmeans", {"name": "khm", "max_iter": 3, "sweep": {"p": [2, 2.5, 3, 4]}}],
        "k": list(range(2, 11)),
        "repeats": 2,
    }
    orders = [order for order in default_views(config) if order.view.kind != "critical_difference"]
    assert len(orders) < 10
    assert all("are shown" in order.remark for order in orders)
    assert len({(cell.data_key, cell.k) for cell in orders[0].grid.cells}) == MOST_PANELS


def test_the_methods_paragraph_has_data_seeds_and_versions():
    datasets = ["iris", {"name": "wine", "scale": "zscore"}]
    results = run_in_memory({"datasets": datasets, "algorithm": "kmeans", "seeds": [3, 7, 11]})
    text = methods_paragraph(results, "")
    for fact in (
        "wine (178 rows, 13 columns, k = 3)",
        f"iris [{CATALOGUE['iris'].credit}]",
        "standard deviation 1 for wine",
        "3 times, with seeds 3, 7 and 11",
        f"NumPy {results.study.environment['versions']['numpy']}",
    ):
        assert fact in text


def test_a_long_table_says_that_it_is_cut(tmp_path):
    table = Table("rows", ["n"], [[i] for i in range(2000)])
    write_page(tmp_path / "report.html", "", [], [Section("s", [table])])
    assert page_of(tmp_path).count("<td") == MOST_ROWS
    assert f"first {MOST_ROWS} of 2,000 rows" in page_of(tmp_path)
