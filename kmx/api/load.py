"""`kmx.load`."""

import os
from typing import Any

from kmx.data.dataset import Dataset
from kmx.data.load import load as load_spec
from kmx.data.spec import spec_for


def load(source: Any, *, nominal: bool = False, **keys: Any) -> Dataset:
    """Read a bundled data set, a file, a URL, a pandas DataFrame, an array or a SciPy matrix.

    `keys` are the data keys of a config. The result has `.X` (the prepared rows), `.y` (the true
    classes, or None), `.columns`, and `.notes` on what was guessed and left out. With `nominal`,
    text columns become codes, listed in `.levels`, and gaps stay NaN.
    """
    held = None if isinstance(source, str | os.PathLike) else source
    return load_spec(spec_for(source, keys), nominal=nominal, source=held)
