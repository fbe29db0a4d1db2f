"""Bytes to text."""

import codecs
import io
import re
from itertools import islice

import chardet

from kmx.core.errors import InputError

USUAL_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252", "cp1251", "cp932"]


def decode(content: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """The text of the file `name`, and its encoding, which chardet finds unless it is given."""
    encoding = encoding or _detect(content, name)
    try:
        return content.decode(encoding), codecs.lookup(encoding).name
    except (LookupError, UnicodeError):
        raise _not_text(name, f"the encoding {encoding!r}") from None


def as_utf8(content: bytes, name: str, encoding: str | None = None) -> tuple[bytes, str]:
    """As `decode`, but in the bytes that Arrow parses. Most data files are in them already."""
    if (encoding := encoding or _detect(content, name)) == "ascii" and content.isascii():
        return content, encoding
    text, encoding = decode(content, name, encoding)
    return text.encode(), encoding


def _detect(content: bytes, name: str) -> str:
    """chardet gets each word once, since a table's digits would drown its few letters."""
    lines = io.BytesIO(content[: 2**16] if content.isascii() else content)
    telling = [lines.readline(), *islice((line for line in lines if not line.isascii()), 1000)]
    words = dict.fromkeys(re.findall(rb"[^\s,;|]+", b" ".join(telling)))
    sample = b" ".join(word for word in words if word.strip(b"0123456789.-"))
    # A lone byte above 127 is an accent, as in Café. Cyrillic words are runs of them.
    unlikely = None if re.search(rb"[\x80-\xff]{3}", sample) else ["cp1251"]
    found = chardet.detect(
        sample or b" ",
        include_encodings=USUAL_ENCODINGS,
        exclude_encodings=unlikely,
        max_bytes=2**62,
    )
    if found["encoding"] is None:
        raise _not_text(name, f"a usual encoding (its type is {found['mime_type']})")
    return found["encoding"]


def _not_text(name: str, encoding: str) -> InputError:
    return InputError(
        f"{name} is not text in {encoding}. Save it as UTF-8 text, or a table as CSV or xlsx. For "
        "a data file, `encoding` names another encoding, such as cp1250."
    )
