"""Names for the arrays that pass between layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Matrix = NDArray[np.float64]
Vector = NDArray[np.float64]
Labels = NDArray[np.int32]

Columns = dict[str, Any]
"""A small table: each column's name, and its values as a list or a 1-D array."""


def read_only(array: Array) -> Array:
    """A view that cannot be written to. numba would compile a kernel anew for each kind."""
    view = array.view()
    view.setflags(write=False)
    return view
