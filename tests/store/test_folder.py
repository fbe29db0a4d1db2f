import errno
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kmx.core.errors import InputError
from kmx.store.results import Results
from tests.experiment.helpers import rows_of, run, write


@pytest.fixture
def config(tmp_path):
    """A config whose results are in `out`."""
    path = write(tmp_path, "dataset: iris\nalgorithm: kmeans\nrepeats: 3")
    run(path)
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run_sql(store, statement):
    with closing(sqlite3.connect(store)) as connection:
        connection.executescript(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda store: store.write_bytes(b"not a database" * 100), "damaged"),
        (lambda store: store.write_bytes(store.read_bytes()[:9000]), "damaged"),
        (lambda store: run_sql(store, "UPDATE study SET json = '{'"), "damaged"),
        (lambda store: run_sql(store, "PRAGMA user_version = 99"), "newer kmx"),
        (lambda store: run_sql(store, "PRAGMA application_id = 0"), "not written by kmx"),
        (lambda store: store.unlink(), "no trials.sqlite"),
    ],
)
def test_a_store_that_cannot_be_used_is_left_as_it_is(config, spoil, message):
    out = config.with_name("out")
    spoil(out / "trials.sqlite")
    before = contents(out)
    for attempt in (lambda: run(config, fresh=True), lambda: Results.open(out)):
        with pytest.raises(InputError, match=message):
            attempt()
    assert contents(out) == before


def test_bad_input_leaves_earlier_results_as_they_were(config):
    before = contents(config.with_name("out"))
    with pytest.raises(InputError, match="149"):
        run(config, "k=150", fresh=True)
    assert contents(config.with_name("out")) == before


def test_a_full_disk_keeps_the_stored_trials(config, monkeypatch):
    connect = sqlite3.connect

    def connect_to_small_disk(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 30")
        return connection

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"out.*full.*kept"):
        patch.setattr(sqlite3, "connect", connect_to_small_disk)
        run(config, "repeats=2000")
    kept = Results.open(config.with_name("out")).count("ok")
    assert kept >= 3 and run(config, "repeats=2000").fitted == 2000 - kept


def test_a_folder_that_cannot_be_written_is_named(config):
    shadowed = config.parent / "sub"
    shadowed.mkdir()
    (shadowed / "out").touch()
    with pytest.raises(InputError, match=r"Cannot write to .*out"):
        run(write(shadowed, config.read_text()))


def test_a_table_held_open_by_a_spreadsheet_changes_nothing(config, monkeypatch):
    replace, before = Path.replace, contents(config.with_name("out"))

    def as_on_windows(source, target):
        if "runs.csv" in (source.name, target.name):
            raise PermissionError(errno.EACCES, "Permission denied")
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"runs.csv.*spreadsheet"):
        patch.setattr(Path, "replace", as_on_windows)
        run(config, "repeats=5")
    assert contents(config.with_name("out")) == before
    assert run(config, "repeats=5").fitted == 2
    assert len(rows_of(config.with_name("out"))) == 5
