"""The output folder, in which only files that `kmx cluster` itself wrote are ever replaced."""

import json
import zlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from kmx.core.errors import InputError
from kmx.core.files import replacing
from kmx.core.json_text import write_json

RECORD = ".kmx-cluster.json"
FORMAT_VERSION = 1
FILES = (
    "assignments.csv",
    "assignments.xlsx",
    "centers.csv",
    "model.json",
    "summary.json",
    "report.html",
)


def require_free(folder: Path, inputs: list[Path]) -> dict[str, str]:
    """Refuse a folder in which a user's file would be lost. Returns the checksums of our own."""
    nearest_existing = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    if not nearest_existing.is_dir():
        raise InputError(f"{folder} cannot be a folder, as a file is in the way. Change --out.")
    try:
        written = dict(json.loads((folder / RECORD).read_bytes())["checksums"])
    except (OSError, ValueError, LookupError, TypeError):
        written = {}
    ours = {}
    for target in (folder / name for name in FILES):
        if not target.exists():
            continue
        if any(map(target.samefile, inputs)):
            raise InputError(f"{target} is the input, and would be replaced. Choose another --out.")
        remedy = "and would be replaced. Move it, or choose another --out."
        if target.name not in written or not target.is_file():
            raise InputError(f"{target} is not from `kmx cluster`, {remedy}")
        ours[target.name] = _checksum(target)
        if ours[target.name] not in written[target.name]:
            raise InputError(f"{target} has changed since kmx wrote it, {remedy}")
    return ours


def write_files(
    folder: Path, writers: Mapping[str, Callable[[Path], object]], old: dict[str, str]
) -> None:
    """Write all the files before any replaces an `old` one, so that a failure changes nothing."""
    with ExitStack() as stack:
        # The old checksums stay, in case the run is stopped while the files are being replaced.
        checksums = {name: [checksum] for name, checksum in old.items()}
        for name, write in writers.items():
            draft = stack.enter_context(replacing(folder / name))
            write(draft)
            checksums.setdefault(name, []).append(_checksum(draft))
        write_json(folder / RECORD, {"format_version": FORMAT_VERSION, "checksums": checksums})
        for name in old.keys() - writers.keys():
            (folder / name).unlink(missing_ok=True)


def _checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as stream:
        while chunk := stream.read(2**20):
            crc = zlib.crc32(chunk, crc)
    return f"{path.stat().st_size}-{crc:08x}"
