"""trials.sqlite: one writer, and readers that fetch all and let go."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kmx.core.errors import InputError
from kmx.core.json_text import to_json
from kmx.core.urls import public_values
from kmx.data.dataset import Dataset
from kmx.store.codec import pack, pack_scores, unpack
from kmx.store.folder import FILE_NAME, remove_secrets
from kmx.store.records import ABRIDGED, Study, TrialRow
from kmx.store.stored_data import is_copied, outline

FORMAT_VERSION = 3
APPLICATION_ID = 0x6B6D7801  # "kmx", which tells our files from other SQLite files.

DAMAGED = "It is damaged, and was left as it is. Restore a copy, or use another folder."
REMEDIES = {
    sqlite3.SQLITE_BUSY: "Close the program that has it open, then run the same command again.",
    **dict.fromkeys((sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR), DAMAGED),
}
NO_ROOM = (
    "Check that its disk has room and its folder is writable, then run the same command again. "
    "The trials stored so far are kept."
)

# What turns each format version into the next; the first turns an empty file into version 1.
MIGRATIONS = (
    f"""
CREATE TABLE study (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL, verdicts TEXT);
CREATE TABLE datasets (key TEXT PRIMARY KEY, record BLOB NOT NULL, content BLOB NOT NULL);
CREATE TABLE cpus (cell TEXT NOT NULL, cpu TEXT NOT NULL, PRIMARY KEY (cell, cpu));
CREATE TABLE trials (
    cell TEXT NOT NULL, seed INTEGER NOT NULL, status TEXT NOT NULL, message TEXT,
    scores TEXT NOT NULL, labels BLOB, outputs BLOB, PRIMARY KEY (cell, seed)
);
PRAGMA application_id = {APPLICATION_ID};
""",
    "CREATE TABLE reads (cell TEXT NOT NULL, path TEXT NOT NULL, hash TEXT NOT NULL, "
    "PRIMARY KEY (cell, path, hash));",
    # Version 3 may hold sparse data, and holds no secret of an address.
    "UPDATE study SET json = without_secrets(json), verdicts = without_secrets(verdicts);",
)


class Database:
    """The trials of one result folder, or of a run in memory when `folder` is None."""

    def __init__(self, folder: Path | None, *, write: bool = False) -> None:
        self.path = folder / FILE_NAME if folder else None
        if self.path and not write and not self.path.exists():
            raise self._holds_no_run()
        with self._explaining():
            # A reader may write too, so that SQLite can undo what a killed run left half done.
            self._connection = sqlite3.connect(
                self.path.absolute() if self.path else ":memory:",
                timeout=30,
                check_same_thread=False,
            )
            self._version = self._format_version()
            if write:
                self._migrate()
        if not self._version:
            raise self._holds_no_run()

    def __del__(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()

    def study(self) -> Study:
        if not (rows := self._query("SELECT json FROM study")):
            raise self._holds_no_run()
        with self.decoding():
            text = rows[0][0] if self._version > 2 else _without_secrets(rows[0][0])
            return Study.from_record(json.loads(text))

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """SQLite does not notice damage within a value."""
        try:
            yield
        except (ValueError, KeyError, TypeError, IndexError, zlib.error):
            raise InputError(f"Cannot use {self.path}: a value cannot be read. {DAMAGED}") from None

    def shows(self, study: Study) -> bool:
        """Is `study` the one that the tables already show?"""
        has_study = bool(self._query("SELECT 1 FROM study"))
        return has_study and self.study().to_record() == study.to_record()

    def save_study(
        self,
        study: Study,
        datasets: dict[str, Dataset],
        cpus: Iterable[tuple[str, str]] = (),
        stale_cells: Collection[str] = (),
        stale_metrics: Collection[str] = (),
    ) -> None:
        """Make `study` the one that tables show, and drop the stale trials and scores."""
        copied = {
            key for key, data in datasets.items() if self.path and is_copied(study, key, data)
        }
        stored = dict(self._query("SELECT key, length(content) > 0 FROM datasets"))
        kept = {key for key in copied if stored.get(key)}
        with self._transaction() as write:
            for table in ("trials", "cpus", "reads"):
                write(f"DELETE FROM {table} WHERE cell = ?", [(cell,) for cell in stale_cells])
            patches = [(pack_scores({key: None}),) for key in stale_metrics]
            write("UPDATE trials SET scores = json_patch(scores, ?)", patches)
            write("REPLACE INTO cpus VALUES (?, ?)", cpus)
            write("REPLACE INTO study VALUES (1, ?, NULL)", [(json.dumps(study.to_record()),)])
            write("DELETE FROM datasets WHERE key = ?", [(key,) for key in stored.keys() - kept])
            for key in datasets.keys() - kept:
                self._add_dataset(key, datasets[key] if key in copied else outline(datasets[key]))

    def _add_dataset(self, key: str, data: Dataset) -> None:
        """The values go straight into their blob, as a parameter would be copied four times."""
        values, form = data.values, [data.values.dtype.str, data.values.shape]
        if isinstance(values, csr_array):
            values, form = values.data, [*form, values.indices, values.indptr]
        fields = {"values": form, "recipe": public_values(data.recipe)}
        values, record = np.ascontiguousarray(values), pack(data.to_record() | fields)
        statement = "INSERT INTO datasets VALUES (?, ?, zeroblob(?))"
        row = self._connection.execute(statement, (key, record, values.nbytes)).lastrowid
        with self._connection.blobopen("datasets", "content", row or 0) as blob:
            blob.write(values.data)

    def reads(self) -> list[tuple[str, str, str]]:
        """Each cell with the path and hash of each file that its user's code read."""
        return self._query("SELECT cell, path, hash FROM reads") if self._version > 1 else []

    def cpus(self) -> set[tuple[str, str]]:
        """Each cell with each kind of CPU that its trials were sent to."""
        return set(self._query("SELECT cell, cpu FROM cpus"))

    def verdicts(self) -> list[dict[str, Any]] | None:
        """Those of the finished study, kept because judging may take longer than all else."""
        [(text,)] = self._query("SELECT coalesce(verdicts, 'null') FROM study")
        with self.decoding():
            return json.loads(text if self._version > 2 else _without_secrets(text))

    def save_verdicts(self, verdicts: list[dict[str, Any]]) -> None:
        with self._transaction() as write:
            write("UPDATE study SET verdicts = ?", [(to_json(verdicts),)])

    def dataset(self, key: str) -> Dataset | None:
        """The stored copy, if there is one."""
        rows = self._query("SELECT content FROM datasets WHERE key = ? AND length(content)", key)
        if not rows:
            return None
        record = self.data_fields(key)
        with self.decoding():
            dtype, shape, *positions = record.pop("values")
            values = np.frombuffer(rows[0][0], dtype)
            if not positions:
                return Dataset(values.reshape(shape), **record)
            matrix = csr_array((values, *positions), tuple(shape), copy=True)
            matrix.check_format()  # The kernels trust its positions.
            return Dataset(matrix, **record)

    def data_fields(self, key: str) -> dict[str, Any]:
        """The fields of the data's copy or outline, without the values."""
        rows = self._query("SELECT record FROM datasets WHERE key = ?", key)
        with self.decoding():
            return unpack(rows[0][0]) if rows else {}

    def add(
        self, trials: Iterable[tuple[str, TrialRow]], reads: Iterable[tuple[str, str, str]] = ()
    ) -> None:
        """Store trials and the files that they read, each with its cell, in one transaction."""
        rows = ((cell, *row) for cell, row in trials)
        with self._transaction() as write:
            write("REPLACE INTO trials VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            write("REPLACE INTO reads VALUES (?, ?, ?)", reads)

    def scores(
        self, cell: str, least: int = 0, most: int = 2**63 - 1, limit: int = -1
    ) -> list[tuple[int, str, str | None, str]]:
        """Seed, status, message and scores (as JSON) of a cell's trials in a range of seeds."""
        statement = """
            SELECT seed, status, message, scores FROM trials
            WHERE cell = ? AND seed BETWEEN ? AND ? LIMIT ?
        """
        return self._query(statement, cell, least, most, limit)

    def progress(self, cell: str, metrics: Sequence[str]) -> dict[int, bool]:
        """For each seed that needs no new fit: does it have all these metrics?"""
        complete = " AND ".join(["status = 'ok'", *["instr(scores, ?)"] * len(metrics)])
        statement = f"""
            SELECT seed, status = 'refused' OR ({complete}) FROM trials
            WHERE cell = ? AND (labels IS NOT NULL OR status = 'refused')
        """
        return dict(self._query(statement, *(f"{pack_scores(key)}:" for key in metrics), cell))

    def by_objective(self, cell: str) -> list[tuple[int, bool]]:
        """Each finished trial's seed, the best first, and whether it lacks its large outputs."""
        statement = """
            SELECT seed, instr(scores, ?) > 0 FROM trials WHERE cell = ? AND status = 'ok'
            ORDER BY json_extract(scores, '$.objective') NULLS LAST, seed
        """
        return self._query(statement, ABRIDGED, cell)

    def trial(self, cell: str, seed: int) -> TrialRow | None:
        columns = ", ".join(TrialRow._fields)
        rows = self._query(f"SELECT {columns} FROM trials WHERE cell = ? AND seed = ?", cell, seed)
        return TrialRow(*rows[0]) if rows else None

    def first_fit(self, cell: str, most_seconds: float) -> TrialRow | None:
        """The lowest seed's trial that was fitted in that time or, failing that, refused."""
        statement = """
            SELECT seed FROM trials WHERE cell = ? AND (status = 'refused'
                OR labels IS NOT NULL AND json_extract(scores, '$.seconds') <= ?)
            ORDER BY status = 'refused', seed LIMIT 1
        """
        rows = self._query(statement, cell, most_seconds)
        return self.trial(cell, rows[0][0]) if rows else None

    def _query(self, statement: str, *values: Any) -> list[Any]:
        with self._explaining():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[Callable[[str, Iterable[Any]], object]]:
        """Yields a function that runs a statement for each of some rows."""
        with self._explaining(), self._connection:
            yield self._connection.executemany

    def _format_version(self) -> int:
        """0 for an empty file."""
        if not self._query("SELECT 1 FROM sqlite_master"):
            return 0
        [(application,)] = self._query("PRAGMA application_id")
        [(version,)] = self._query("PRAGMA user_version")
        if application != APPLICATION_ID:
            raise InputError(f"{self.path} was not written by kmx. Choose another folder.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {version}, from a newer kmx; this one reads up "
                f"to version {FORMAT_VERSION}. Upgrade kmx, or choose another folder."
            )
        return version

    def _migrate(self) -> None:
        self._connection.execute("PRAGMA secure_delete = ON")  # A dropped copy leaves no trace.
        if steps := "".join(MIGRATIONS[self._version :]):
            self._connection.create_function("without_secrets", 1, _without_secrets)
            if self.path and self._version in (1, 2):
                for (study,) in self._query("SELECT json FROM study"):
                    remove_secrets(self.path.parent, study)
            self._connection.executescript(
                f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )
        self._version = FORMAT_VERSION

    def _holds_no_run(self) -> InputError:
        return InputError(f"{self.path} holds no run yet. Make one with `kmx run`.")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            remedy = REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, NO_ROOM)
            raise InputError(f"Cannot use {self.path}: {error}. {remedy}") from None


def _without_secrets(text: str | None) -> Any:
    return text and json.dumps(public_values(json.loads(text)))
