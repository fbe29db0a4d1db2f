"""One reader per file format. A file's content decides which, since extensions often mislead."""

import errno
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name

from kmx.core.errors import InputError, NoRows
from kmx.core.memory import require_memory
from kmx.data.cells import Cells
from kmx.data.source import Source
from kmx.data.spec import DataSpec

FORMATS = {
    "a workbook": (rb"\xd0\xcf\x11\xe0", "workbook:read_workbook"),
    "SPSS": (rb"\$FL[23]", "labelled:read_labelled"),
    "Stata": (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "labelled:read_labelled"),
    "Parquet": (rb"PAR1[\x00-\x08\x15]", "frames:read_parquet"),
    "Feather": (rb"ARROW1\x00|FEA1\x00", "frames:read_feather"),
    "NPY": (rb"\x93NUMPY", "arrays:read_npy"),
    "NPZ": (rb"PK\x03\x04", "arrays:read_npz"),
    "MAT": (rb"MATLAB \d\.\d MAT", "arrays:read_mat"),
    "IDX": (rb"\x00\x00[\x08\x09\x0b-\x0e][\x01-\x04]", "arrays:read_idx"),
    "text": (rb"", "text:read_text"),
}
"""For each format, the bytes that its files start with, and its reader. The first match wins."""


def read_file(source: Source, spec: DataSpec) -> Cells:
    with naming_damage(source):
        kind = format_of(source)
    if spec.sheet is not None and kind not in ("a workbook", "NPZ", "MAT"):
        raise InputError(f"{source.name} has no sheets. Remove `sheet`.", ("sheet",))
    with naming_damage(source, kind):
        return resolve_name(f"{__name__}.{FORMATS[kind][1]}")(source, spec)


@contextmanager
def naming_damage(source: Source, kind: str = "data") -> Iterator[None]:
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"Cannot open {source.name}: {error.strerror}.") from None
    except Exception as error:  # Each library has its own errors for a damaged file.
        # Windows says "not enough memory" when asked to map more bytes than a file has.
        reason = "" if getattr(error, "winerror", None) == 8 else str(error).rstrip(".")
        if reason and getattr(error, "errno", None) == errno.ENOMEM:
            raise MemoryError from error
        raise InputError(
            f"Cannot read {source.name} as {kind}: {reason or 'it ends too soon'}. "
            "It may be damaged, cut short or protected by a password: save it again."
        ) from error


def format_of(source: Source) -> str:
    start = source.start(256)
    if not start:
        raise NoRows(f"{source.name} is empty.")
    kind = next(kind for kind, (signature, _) in FORMATS.items() if re.match(signature, start))
    return _format_of_zip(source) if kind == "NPZ" else kind


def _format_of_zip(source: Source) -> str:
    """NPZ, xlsx and ODS files are all zip archives, which only their members tell apart."""
    with source.open() as stream, zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
    require_memory(2 * sum(member.file_size for member in members), f"Unpacking {source.name}")
    if all(member.filename.endswith(".npy") for member in members):
        return "NPZ"
    if any(member.filename.startswith(("xl/", "content.xml")) for member in members):
        return "a workbook"
    raise InputError(
        f"{source.name} is a zip archive or a document, which kmx cannot read. Unpack it, or save "
        "the table as CSV or xlsx."
    )
