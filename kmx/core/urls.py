"""Addresses without their secrets: any user, password, query or fragment may grant access."""

import re
from typing import Any

_ADDRESS = re.compile(r"\s*[a-z][a-z0-9+]+://", re.I)
_WORD = r"""[^\s"<>]"""
# People leave an @ or a / in a password as it is. A path may hold an @ too, as in /pkg@1.0/.
_CREDENTIALS = re.compile(
    rf"""(\b[a-z][a-z0-9]+:[/\\]+)(?:[^/\s"<>:?#]*:(?!\d+/){_WORD}*@|[^/\s"<>?#]*@)""", re.I
)
_QUERY = re.compile(
    rf"""(\b[a-z][a-z0-9]+:[/\\][^\s"<>?#]*)[?#]{_WORD}*?(?=['.,:)\\]*(?!{_WORD}))""", re.I
)
PROSE = ("title", "question", "notes", "says")  # Written for the reader, links and all.


def public(url: str) -> str:
    """The scheme, host and path of one address."""
    return re.split("[?#]", _CREDENTIALS.sub(r"\1", url.replace(" ", "%20")))[0]


def public_values(value: Any) -> Any:
    """Lists and mappings in which each text that is an address has only its public part."""
    if isinstance(value, dict):
        return {key: item if key in PROSE else public_values(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(public_values, value))
    return public(value) if isinstance(value, str) and _ADDRESS.match(value) else value


def without_secrets(text: str) -> str:
    """With each address in it cut down to its public part."""
    return _QUERY.sub(r"\1", _CREDENTIALS.sub(r"\1", text)) if ":" in text else text
