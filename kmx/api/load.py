"""`kmx.load`."""

import os
from pathlib import Path
from typing import Any

from scipy.sparse import issparse

from kmx.core.errors import InputError
from kmx.data.dataset import Dataset
from kmx.data.load import load as load_spec
from kmx.data.spec import READING_KEYS, DataSpec, parse_spec, source_key


def load(source: Any, *, nominal: bool = False, **keys: Any) -> Dataset:
    """Read a bundled data set, a file, a URL, a pandas DataFrame or an array.

    `keys` are the data keys of a config. The result has `.X` (the prepared rows), `.y` (the true
    classes, or None), `.columns`, and `.notes` on what was guessed and left out. With `nominal`,
    text columns become codes, listed in `.levels`, and gaps stay NaN.
    """
    if isinstance(source, str | os.PathLike):
        return load_spec(parse_spec(source_key(source) | keys, Path()), nominal=nominal)
    from kmx.data.readers.memory import read_array, read_frame, read_sparse

    name = type(source).__name__
    if for_files := sorted(keys.keys() & {*READING_KEYS, "labels", "recipe"}):
        raise InputError(f"`{for_files[0]}` does not apply to a {name}. Remove it.")
    if issparse(source):
        spec = DataSpec.parse(keys | {"path": Path(name)})
        return load_spec(spec, content=read_sparse(source, name))
    if hasattr(source, "iloc") and source.ndim == 2:
        has_names = "id" not in keys and source.index.dtype.kind not in "iu"
        table = read_frame(source, name, with_index=has_names)
        keys |= {"id": table.names[-1]} if has_names else {}
    else:
        table = read_array(source, name)
    return load_spec(DataSpec.parse(keys | {"path": Path(name)}), nominal=nominal, content=table)
