"""Where compiled kernels and downloads are kept."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

import kmx

MARKER_VARIABLE = "KMX_COMPILING_MARKER"  # In the environment, so that workers inherit it.


def cache_folder() -> Path:
    if chosen := os.environ.get("KMX_CACHE_DIR"):
        return Path(chosen)
    try:
        return Path(platformdirs.user_cache_dir("kmx")).expanduser()
    except RuntimeError:  # The user has no home. Docker gives such a user the root folder.
        return Path("/.cache/kmx")


def kernel_folder() -> Path:
    return cache_folder() / "kernels" / kmx.__version__


def mark_compiling() -> None:
    """Tell the parent command, if any, that compiling has started."""
    if marker := os.environ.get(MARKER_VARIABLE):
        with suppress(OSError):
            Path(marker).touch()
