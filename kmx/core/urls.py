"""Addresses without their secrets: only the scheme, the host and a file's name are no key."""

import re
from typing import Any

_ADDRESS = re.compile(r"\s*[a-z][a-z0-9+]+://", re.I)
_WORD = r"""[^\s"<>]"""
_END = rf"(?=['.,:)\\]*(?!{_WORD}))"  # Before the sentence's own punctuation.
# People leave an @ or a / in a password as it is. A path may hold an @ too, as in /pkg@1.0/.
_CREDENTIALS = re.compile(
    rf"""(\b[a-z][a-z0-9]+:[/\\]+)(?:[^/\s"<>:?#]*:(?!\d+/){_WORD}*@|[^/\s"<>?#]*@)""", re.I
)
_QUERY = re.compile(rf"""(\b[a-z][a-z0-9]+:[/\\][^\s"<>?#]*)[?#]{_WORD}*?{_END}""", re.I)
_PATH = re.compile(rf"""(\b(?:ht|f)tps?:[/\\]+[^/\s"<>]+/)({_WORD}*?){_END}""", re.I)
_FILE_NAME = re.compile(r"(.+?)((?:\.[A-Za-z]\w{,7}){1,2})|([a-z_-]{,20})")
_KEY = re.compile(r"(?=[a-z]*\d)[a-z\d]{20}|[a-f\d-]{32}", re.I)
LEFT_OUT = ".../"
PROSE = ("title", "question", "notes", "says")  # Written for the reader, links and all.


def public(url: str) -> str:
    """One address, such as https://lab.test/.../iris.csv."""
    url = _CREDENTIALS.sub(r"\1", url.replace(" ", "%20"))
    return without_secrets(re.split("[?#]", url)[0])


def public_values(value: Any) -> Any:
    """Lists and mappings in which each address has only its public part."""
    if isinstance(value, dict):
        return {key: item if key in PROSE else public_values(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(public_values, value))
    if not isinstance(value, str):
        return value
    return public(value) if _ADDRESS.match(value) else without_secrets(value)


def without_secrets(text: str) -> str:
    """With each address in it cut down to its public part."""
    return _PATH.sub(_public_path, _QUERY.sub(r"\1", _CREDENTIALS.sub(r"\1", text)))


def _public_path(found: re.Match[str]) -> str:
    """A share link has its key in a folder's name, or in place of the file's."""
    name = found[2].partition(";")[0].rpartition("/")[2]
    if not (parts := _FILE_NAME.fullmatch(name)) or _KEY.search(name):
        name = "download" + ((parts and parts[2]) or "")
    return found[0] if name == found[2] else found[1] + LEFT_OUT + name
