"""`kmx.segment`."""

from numbers import Integral
from typing import Any

from kmx.core.errors import InputError
from kmx.core.progress import TerminalLine
from kmx.segmentation.options import parse_k
from kmx.segmentation.run import Segmentation, find_clusters
from kmx.segmentation.sheet import sheet_spec


def segment(
    source: Any,
    k: int | range | str = "auto",
    *,
    algorithm: str | None = None,
    params: dict[str, Any] | None = None,
    seed: int = 0,
    **keys: Any,
) -> Segmentation:
    """Do what `kmx cluster` does, to a DataFrame, a matrix, files or a Dask collection.

    Args:
        k: A number, "auto", or a range to choose among.
        algorithm: A name from `kmx list algorithms`, which also lists its `params`.
        keys: Data keys, such as `drop`, `text`, `weight` and `categories`.

    Returns:
        A Segmentation with `labels`, `k`, `centers`, `sse`, `profiles`, `verdict`, `notes`,
        `predict` and `save`.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed should be a whole number of at least 0, but is {seed!r}.")
    wanted = k if isinstance(k, range) and k else parse_k(str(k))
    spec = sheet_spec(source, keys)
    with TerminalLine():
        return find_clusters(source, spec, wanted, algorithm, params or {}, int(seed))
