"""Files that a `url` names: fetched once, checked, and kept in the cache."""

import hashlib
import io
import re
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

from kmx.core.cache import cache_folder
from kmx.core.errors import InputError
from kmx.core.files import replacing
from kmx.core.urls import LEFT_OUT, public
from kmx.data.source import Source


def download(url: str, sha256: str) -> Source:
    """The file at `url`, fetched unless the cache has it."""
    if not re.fullmatch("[0-9a-fA-F]{64}", sha256):
        raise InputError(
            f"`sha256` should be 64 hexadecimal digits, but is {sha256!r}.", ("sha256",)
        )
    shown, sha256 = public(url), sha256.lower()
    if not url.startswith(("http://", "https://")):
        raise InputError(f"`url` should start with https:// or http://: {shown}", ("url",))
    source = Source(cache_folder() / "downloads" / sha256, Path(shown).name)
    if not source.path.exists() or _checksum(source.path.open("rb")) != sha256:
        if LEFT_OUT in url:
            raise InputError(
                f"{shown} is not the whole address, as results leave out what may be a secret. "
                "Run the config that has it, which downloads the file.",
                ("url",),
            )
        with replacing(source.path) as draft:
            _fetch(url, draft)
            found = _checksum(draft.open("rb"))
            # A server may pack a plain file for the journey, or call a .gz file packed for it.
            if found != sha256 and (packed := Source(draft, source.name)).is_gzipped:
                with suppress(OSError, EOFError, zlib.error):
                    draft.write_bytes(packed.content())
            if found != sha256 and _checksum(draft.open("rb")) != sha256:
                raise InputError(
                    f"{shown} does not match `sha256`: its checksum is {found}. Check that the "
                    "address gives the file itself, and that the file has not changed.",
                    ("sha256",),
                )
    return source


def _fetch(url: str, target: Path) -> None:
    """Save the bytes as they are sent. The library's own messages would show the URL's secrets."""
    import requests  # Slow to import, and few runs download.
    import urllib3

    headers = {"Accept-Encoding": "identity"}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=30) as response:
            if response.ok:
                with target.open("wb") as stream:
                    shutil.copyfileobj(response.raw, stream)
                return
            problem = f"the server answered {response.status_code} {response.reason}"
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        problem = type(error).__name__
    raise InputError(
        f"Cannot download {public(url)}: {problem}. Check the address, or fetch the file yourself "
        "and give its `path`.",
        ("url",),
    )


def _checksum(stream: io.BufferedReader) -> str:
    with stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
