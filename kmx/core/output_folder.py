"""Writing an output folder: all its files or none, and nothing of the user's is lost.

A hidden list in the folder has the checksum of each file that kmx wrote. Only a file that still
has its checksum is ever deleted. Any other that is in the way is moved to `kept/`.
"""

import errno
import json
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path

from filelock import FileLock

from kmx.core.errors import InputError
from kmx.core.files import cannot_write
from kmx.core.wording import listed

FORMAT_VERSION = 2
LIST, LOCK, DRAFTS = ".kmx-files.json", ".kmx-files.lock", ".kmx-drafts"
KEPT, OUTDATED = "kept", "outdated"
UNKNOWN = "unknown"  # The checksum of a file from a version of kmx that recorded none.

Content = bytes | Callable[[Path], object]
"""A file's bytes, or a function that writes the file at the path that it is given."""


def write_folder(
    folder: Path, files: Mapping[str, Content], replaces: Sequence[str] = ()
) -> list[str]:
    """Write `files`, by names such as "tables/a.csv". Returns what the user must be told.

    kmx's earlier files that match a pattern in `replaces`, such as "tables/*", are removed.
    """
    with _changing(folder) as change:
        sums = {name: change.draft(name, content) for name, content in files.items()}
        for name in sorted(change.written.keys() | files.keys()):
            current = name.removeprefix(f"{OUTDATED}/")
            if name in sums and sums[name] == _checksum(folder / name):
                change.written[name] = sums.pop(name)  # It may stay open in a spreadsheet.
            elif current in files or any(fnmatchcase(current, each) for each in replaces):
                change.remove(name)
        change.commit(sums)
    return change.notes()


def set_aside(folder: Path) -> list[str]:
    """Move kmx's files to `outdated/`, where each waits until its successor is written."""
    with _changing(folder) as change:
        for name in [name for name in change.written if not name.startswith(f"{OUTDATED}/")]:
            if change.is_ours(name):
                change.remove(aside := f"{OUTDATED}/{name}")
                change.move(folder / name, folder / aside)
                change.written[aside] = change.written.pop(name)
            else:
                change.remove(name)
        change.commit({})
    return change.notes()


def require_free(folder: Path, names: Iterable[str], inputs: Sequence[Path] = ()) -> None:
    """Refuse, before any work, a folder in which one of `names` is an input or a user's file."""
    if not next(path for path in (folder, *folder.resolve().parents) if path.exists()).is_dir():
        raise InputError(f"{folder} cannot be a folder, as a file is in the way. Change --out.")
    written, remedy = _read_list(folder), "and would be replaced. Move it, or choose another --out."
    for name in names:
        if not (target := folder / name).exists():
            continue
        if any(map(target.samefile, inputs)):
            raise InputError(f"{target} is the input, {remedy}")
        if written.get(name, UNKNOWN) == UNKNOWN:
            raise InputError(f"{target} is not from this command, {remedy}")
        if written[name] != _checksum(target):
            raise InputError(f"{target} has changed since kmx wrote it, {remedy}")


class _Change:
    """Moves of files, which `undo` takes back if any step fails."""

    def __init__(self, folder: Path, undo: ExitStack) -> None:
        self.folder, self.written, self._undo = folder, _read_list(folder), undo
        self.at = folder  # What an error message names.
        self.left: set[Path] = set()
        self._kept: dict[bool, list[str]] = {True: [], False: []}

    def is_ours(self, name: str) -> bool:
        self.at = self.folder / name
        return name in self.written and self.written[name] == _checksum(self.at)

    def draft(self, name: str, content: Content) -> str:
        self.at, draft = self.folder / name, self.folder / DRAFTS / "new" / name
        draft.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            draft.write_bytes(content)
        else:
            content(draft)
        return _checksum(draft)

    def remove(self, name: str) -> None:
        path = self.folder / name
        if self.is_ours(name):
            self.move(path, self.folder / DRAFTS / "old" / name)
        elif path.exists():
            kept = self.folder / KEPT / name.removeprefix(f"{OUTDATED}/")
            places = (kept.with_stem(f"{kept.stem}-{n}") if n > 1 else kept for n in count(1))
            self.move(path, kept := next(place for place in places if not place.exists()))
            is_edited = self.written.get(name, UNKNOWN) != UNKNOWN
            self._kept[is_edited].append(str(kept.relative_to(self.folder / KEPT)))
        self.written.pop(name, None)

    def commit(self, drafts: dict[str, str]) -> None:
        """The old files have gone before a new one comes, so even a crash never mixes them."""
        record = {"format_version": FORMAT_VERSION, "checksums": self.written | drafts}
        self.draft(LIST, json.dumps(record, indent=2).encode())
        if (self.folder / LIST).exists():
            self.move(self.folder / LIST, self.folder / DRAFTS / "old" / LIST)
        for name in (LIST, *drafts):
            self.at = self.folder / name
            self.move(self.folder / DRAFTS / "new" / name, self.at)

    def move(self, source: Path, target: Path) -> None:
        self.left |= {source.parent, target.parent}
        target.parent.mkdir(parents=True, exist_ok=True)
        self._undo.callback(_move_back, source, target)
        try:
            source.replace(target)
        except OSError as error:
            if error.errno != errno.EXDEV:  # figures/ may be a link to another disk.
                raise
            shutil.move(source, target)

    def notes(self) -> list[str]:
        reasons = {True: "you have edited", False: "kmx cannot tell whether you have edited"}
        return [
            f"Kept in {self.folder / KEPT}, as {reasons[is_edited]} "
            f"{'it' if len(names) == 1 else 'them'}: {listed(names)}."
            for is_edited, names in self._kept.items()
            if names
        ]


@contextmanager
def _changing(folder: Path) -> Iterator[_Change]:
    change = None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK), ExitStack() as tidy, ExitStack() as undo:
            change = _Change(folder, undo)
            tidy.callback(_tidy, folder, change.left)
            yield change
            undo.pop_all()
    except OSError as error:
        raise cannot_write(change.at if change else folder, error) from None


def _move_back(source: Path, target: Path) -> None:
    if target.exists() and not source.exists():
        shutil.move(target, source)


def _tidy(folder: Path, left: set[Path]) -> None:
    """Remove the drafts, those of a killed run too, and the subfolders that are now empty."""
    shutil.rmtree(folder / DRAFTS, ignore_errors=True)
    for path in sorted({*left, folder / OUTDATED, folder / KEPT} - {folder}, reverse=True):
        with suppress(OSError):
            path.rmdir()


def _read_list(folder: Path) -> dict[str, str]:
    """A folder may come from anyone, so a name that leads out of it is ignored."""
    try:
        sums = dict(json.loads((folder / LIST).read_bytes())["checksums"])
    except (OSError, ValueError, LookupError, TypeError):
        sums = _list_of_format_1(folder)
    return {n: sums[n] for n in sums if not (Path(n).anchor or ".." in Path(n).parts)}


def _list_of_format_1(folder: Path) -> dict[str, str]:
    """`kmx cluster` had a list of its own. A run's files were known by their names alone."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        sums = dict(json.loads((folder / ".kmx-cluster.json").read_bytes())["checksums"])
        return {name: sums[name][-1] for name in sums}
    if not (folder / "trials.sqlite").exists():
        return {}
    sealed = "*-" + "[0-9a-f]" * 6
    names = ["runs.csv", "summary.csv", "summary.json", "claims.json", "manifest.json"]
    names += ["report.html", f"figures/{sealed}.p[nd][gf]", f"tables/{sealed}.csv"]
    paths = [p for home in (folder, folder / OUTDATED) for name in names for p in home.glob(name)]
    return {path.relative_to(folder).as_posix(): UNKNOWN for path in paths}


def _checksum(path: Path) -> str:
    """Empty where there is no file."""
    if not path.is_file():
        return ""
    crc = 0
    with path.open("rb") as stream:
        while chunk := stream.read(2**20):
            crc = zlib.crc32(chunk, crc)
    return f"{path.stat().st_size}-{crc:08x}"
