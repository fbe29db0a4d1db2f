"""Bytes to text."""

import codecs

import chardet

from kmx.core.errors import InputError

USUAL_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252"]


def decode(content: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """The text of the file `name`, and its encoding, which chardet finds unless it is given."""
    kind = f"not text in the encoding {encoding!r}"
    if encoding is None:
        found = chardet.detect(content, include_encodings=USUAL_ENCODINGS, max_bytes=len(content))
        encoding, kind = found["encoding"] or "none", f"not text, but {found['mime_type']}"
    try:
        return content.decode(encoding), codecs.lookup(encoding).name
    except (LookupError, UnicodeError):
        raise InputError(
            f"{name} is {kind}. Save it as UTF-8 text, or a table as CSV or xlsx. For a data file, "
            "`encoding` names another encoding, such as cp1251."
        ) from None
