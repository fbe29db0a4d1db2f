"""Names for the arrays that pass between layers."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# With the type of their values and their number of axes, from which `kmx compile` builds a kernel.
Vector = Annotated[NDArray[np.float64], np.float64, 1]
Matrix = Annotated[NDArray[np.float64], np.float64, 2]
Matrices = Annotated[NDArray[np.float64], np.float64, 3]
Labels = Annotated[NDArray[np.int32], np.int32, 1]
Indices = Annotated[Array, np.intp, 1]
ReadOnlyMatrix = Annotated[Matrix, "read-only"]

Columns = dict[str, Any]
"""A small table: each column's name, and its values as a list or a 1-D array."""


def read_only(array: Array) -> Array:
    """A view that cannot be written to. numba would compile a kernel anew for each kind."""
    view = array.view()
    view.setflags(write=False)
    return view
