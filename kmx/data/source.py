"""A file's bytes, whether plain, gzipped or downloaded."""

import gzip
import io
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, cast

from kmx.core.cache import cache_folder
from kmx.core.errors import InputError
from kmx.data.limits import COPIES, require_memory


@dataclass(frozen=True)
class Source:
    """The file at `path`, called `name` in messages."""

    path: Path
    name: str

    @cached_property
    def is_gzipped(self) -> bool:
        with self.path.open("rb") as stream:
            return stream.read(2) == b"\x1f\x8b"

    def open(self) -> IO[bytes]:
        return cast(IO[bytes], gzip.open(self.path)) if self.is_gzipped else self.path.open("rb")

    def start(self, length: int) -> bytes:
        with self.open() as stream:
            return stream.read(length)

    def content(self) -> bytes:
        """All its bytes, unless there is too little memory to work with them."""
        size = self.path.stat().st_size
        if not self.is_gzipped:
            require_memory(COPIES * size, self.name)
            return self.path.read_bytes()
        content = io.BytesIO()
        with self.path.open("rb") as packed, gzip.open(packed) as stream:
            while content.write(stream.read(2**26)):
                # The part unpacked so far foretells the whole, so a refusal comes early.
                share_read = packed.tell() / size
                require_memory(COPIES * content.tell() / share_read, f"Unpacking {self.name}")
        return content.getvalue()

    def in_memory(self) -> io.BytesIO:
        """For libraries that seek, which a gzip stream does badly."""
        return io.BytesIO(self.content())


def download(url: str, sha256: str) -> Source:
    """The file at `url`, fetched unless the cache has it."""
    import pooch

    if not re.fullmatch("[0-9a-fA-F]{64}", sha256):
        raise InputError(
            f"`sha256` should be 64 hexadecimal digits, but is {sha256!r}.", ("sha256",)
        )
    if not url.startswith(("http://", "https://")):
        raise InputError(f"`url` should start with https:// or http://, but is {url!r}.", ("url",))
    pooch.get_logger().setLevel("WARNING")
    try:
        path = pooch.retrieve(url, sha256.lower(), sha256.lower(), cache_folder() / "downloads")
    except OSError as error:
        raise InputError(
            f"Cannot download {url}: {error}. Check the address, or fetch the file yourself and "
            "give its `path`.",
            ("url",),
        ) from None
    except ValueError as error:
        raise InputError(f"{url} does not match `sha256`. {error}", ("sha256",)) from None
    return Source(Path(path), Path(url.partition("?")[0]).name)
