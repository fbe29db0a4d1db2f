import csv
import io
import json
import shutil

import numpy as np
import pytest

from kmx.cli.compare import command
from kmx.cli.console import out
from kmx.core.errors import InputError
from kmx.core.output_folder import write_folder
from kmx.store.export import exported
from tests.analysis.made_up import cell, made_up

NAMES = ["=SUM(A1)", "<b>", "a_b&c%", "[red]", "[/dry] :smile:", "米の産地"]


def save(folder, datasets=("iris", "wine"), algorithms=("old", "new")):
    noise = np.random.default_rng(0).random(10)
    cells = [
        cell(name, data, sse=2370690 - 1e5 * i + 1e4 * np.roll(noise, i))
        for data in datasets
        for i, name in enumerate(algorithms)
    ]
    write_folder(folder, exported(made_up(*cells, folder=folder)))
    return folder


@pytest.fixture
def compare(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(out, "_width", 80)

    def run(*folders, **options):
        command(list(folders), **options)
        return capsys.readouterr()

    return run


def tables(printed):
    return json.loads(printed.out)["tables"]


def test_the_command_tests_against_a_baseline(kmx_command, tmp_path):
    save(tmp_path / "results" / "mine")
    printed = kmx_command("compare", "--baseline", "old", "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert [row["Outcome"] for row in rows if row["Outcome"]] == ["win", "win"]
    assert float(rows[0]["new"]) - float(rows[0]["old"]) == pytest.approx(-1e5)


def test_every_table_fits_80_columns_with_names_and_figures_whole(compare, tmp_path):
    folder = save(tmp_path / "a", NAMES, [*NAMES, "a rather long name (with p=2.5, and more)"])
    printed = compare(folder, baseline=NAMES[0], table=["all"]).out
    assert max(map(len, printed.splitlines())) <= 80
    assert all(name in printed for name in NAMES) and "nan" not in printed
    for row in tables(compare(folder, format="json"))[0]["rows"]:
        assert all(f"{c['value']:.0f} ({c['std']:.0f})" in printed for c in row[1:])


def test_a_name_cannot_steer_the_terminal(compare, tmp_path):
    assert "\x1b" not in compare(save(tmp_path / "a", ["\x1b[2Jiris", "wine"])).out


def test_summaries_alone_give_the_same_table_and_no_tests(compare, tmp_path):
    folder = save(tmp_path / "results" / "reference" / "study")
    [before] = tables(compare(folder, format="json"))
    (folder / "trials.sqlite").unlink()
    [after] = tables(compare(folder.parent, format="json"))
    assert (after["rows"], after["best"]) == (before["rows"], before["best"])
    assert "may be chance" in after["notes"][-1]
    printed = compare(folder, baseline="old")
    assert "cannot be tested" in printed.err and "p =" not in printed.out
    with pytest.raises(InputError, match="results holds no results"):
        compare()


def test_unrelated_folders_get_their_own_tables(compare, tmp_path):
    save(tmp_path / "results" / "a", ["iris"])
    save(tmp_path / "results" / "b", ["wine"])
    save(tmp_path / "results" / "c", ["zoo", "vote"], ["x", "y"])
    found = tables(compare(format="json"))
    assert [(t["title"].split(":")[0], [row[0] for row in t["rows"]]) for t in found] == [
        ("a, b", ["iris", "wine"]),
        ("c", ["zoo", "vote"]),
    ]


def test_runs_that_only_overlap_are_joined_only_when_named(compare, tmp_path):
    a = save(tmp_path / "results" / "a", ["iris", "wine"], ["old", "x"])
    b = save(tmp_path / "results" / "b", ["iris", "zoo"], ["old", "y"])
    assert [t["title"].split(":")[0] for t in tables(compare(format="json"))] == ["a", "b"]
    [table] = tables(compare(a, b, format="json"))
    assert table["columns"] == ["Data", "old", "x", "y"]


def test_a_folder_given_twice_or_copied_adds_no_evidence(compare, tmp_path):
    folder = save(tmp_path / "a")
    copy = shutil.copytree(folder, tmp_path / "b")
    assert compare(folder, folder, copy, baseline="old").out == compare(folder, baseline="old").out


def test_the_diagram_is_written(compare, tmp_path):
    compare(save(tmp_path / "a"), diagram=tmp_path / "ranks.pdf")
    assert (tmp_path / "ranks.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": ["see"]}, "Did you mean 'sse'"),
        ({"baseline": "odl"}, "Did you mean 'old'"),
        ({"table": ["rank"]}, "Did you mean 'ranks'"),
        ({"table": ["baseline"]}, "--baseline"),
        ({"table": ["effort"]}, "needs kmeans"),
    ],
)
def test_a_bad_option_names_the_remedy(compare, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        compare(save(tmp_path / "a"), **options)


@pytest.mark.parametrize("damage", ["", "{}", "[]", "[1, 2, 3, 4]", "null"])
@pytest.mark.parametrize("name", ["summary.json", "manifest.json"])
def test_damaged_summaries_are_named(compare, tmp_path, name, damage):
    folder = save(tmp_path / "a")
    (folder / "trials.sqlite").unlink()
    (folder / name).write_text(damage)
    with pytest.raises(InputError, match="damaged"):
        compare(folder)
