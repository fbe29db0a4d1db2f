"""A file's bytes, whether plain or gzipped."""

import gzip
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, cast

from kmx.core.errors import InputError
from kmx.core.memory import COPIES, require_memory


@dataclass(frozen=True)
class Source:
    """The file at `path`, called `name` in messages."""

    path: Path
    name: str

    @cached_property
    def is_gzipped(self) -> bool:
        with self.path.open("rb") as stream:
            return stream.read(2) == b"\x1f\x8b"

    def stamp(self) -> str:
        """Text that changes when the file does."""
        try:
            about = self.path.stat()
        except OSError as error:
            raise InputError(f"Cannot open {self.path}: {error.strerror}.") from None
        return f"{self.path} {about.st_size} {about.st_mtime_ns}"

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
