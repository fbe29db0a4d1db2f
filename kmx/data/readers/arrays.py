"""Files that hold bare arrays: NumPy's, SciPy's, MATLAB's and MNIST's IDX."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.sparse import csr_array, issparse, load_npz

from kmx.core.errors import InputError, NoRows, unknown
from kmx.core.memory import require_memory
from kmx.core.wording import listed, quoted
from kmx.data.cells import Cells, as_stored, require_room
from kmx.data.source import Source
from kmx.data.spec import DataSpec

IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MATLAB_NUMBERS = ("double", "single", "int", "uint", "logical", "sparse")

Shape = tuple[int, ...]


def read_npy(source: Source, spec: DataSpec) -> Cells:
    if source.is_gzipped:
        return matrix_cells(np.load(source.in_memory(), allow_pickle=False), source.name)
    # A mapped file shows its shape before any of it is read.
    mapped = np.load(source.path, mmap_mode="r", allow_pickle=False)
    _require_room(source.name, mapped.shape)
    return matrix_cells(np.array(mapped), source.name)


def read_npz(source: Source, spec: DataSpec) -> Cells:
    with np.load(source.in_memory(), allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive.files):
            return matrix_cells(load_npz(source.in_memory()), source.name)
        arrays = {}
        for name in archive.files:
            try:
                arrays[name] = archive[name]
            except ValueError:  # It holds pickled objects.
                continue
    shapes = {name: array.shape for name, array in arrays.items() if array.dtype.kind in "biuf"}
    name, notes = _choose(shapes, source.name, spec)
    return matrix_cells(arrays[name], source.name, notes)


def read_mat(source: Source, spec: DataSpec) -> Cells:
    if source.start(10) == b"MATLAB 7.3":
        raise InputError(f"{source.name} is a MAT file of version 7.3. In MATLAB, save with -v7.")
    variables = whosmat(source.in_memory())
    shapes = {name: shape for name, shape, kind in variables if kind.startswith(MATLAB_NUMBERS)}
    name, notes = _choose(shapes, source.name, spec)
    if not any(own == name and kind in ("sparse", "logical") for own, _, kind in variables):
        _require_room(source.name, shapes[name])
    array = loadmat(source.in_memory(), variable_names=[name], spmatrix=False)[name]
    if not issparse(array) and array.shape == (1, array.size):
        array = array.ravel()
    # Square images after the first axis show that the file was not laid out in MATLAB's way.
    elif array.ndim > 2 and not array.shape[0] != array.shape[1] == array.shape[2]:
        notes.append(f"Each of the {array.shape[-1]:,} images along the last axis is a row.")
        array = np.moveaxis(array, -1, 0)
    return matrix_cells(array, source.name, notes)


def read_idx(source: Source, spec: DataSpec) -> Cells:
    start = source.start(20)
    shape = tuple(np.frombuffer(start, ">u4", count=start[3], offset=4).tolist())
    dtype, offset = np.dtype(IDX_TYPES[start[2]]), 4 + 4 * len(shape)
    _require_room(source.name, shape)
    size = offset + dtype.itemsize * math.prod(shape)
    content = source.start(size + 1)
    if len(content) != size:
        raise InputError(
            f"{source.name} does not hold the {_shown(shape)} values that its IDX header "
            "announces. Download it again."
        )
    return matrix_cells(np.frombuffer(content, dtype, offset=offset).reshape(shape), source.name)


def _choose(shapes: Mapping[str, Shape], file: str, spec: DataSpec) -> tuple[str, list[str]]:
    """The variable that `sheet` names, else the only matrix, else the only vector; and a note."""
    if not shapes:
        raise InputError(f"{file} holds no array of numbers. Save the data as a plain matrix.")
    if spec.sheet is not None:
        if spec.sheet not in shapes:
            raise unknown("numeric variable", spec.sheet, shapes, ("sheet",))
        return spec.sheet, []
    axes = {name: min(sum(length > 1 for length in shape), 2) for name, shape in shapes.items()}
    candidates = [name for name in shapes if axes[name] == max(axes.values())]
    if len(candidates) > 1:
        choices = listed([f"{name!r} ({_shown(shapes[name])})" for name in candidates], 20)
        raise InputError(f"{file} holds several arrays: {choices}. Choose one with `sheet`.")
    name, others = candidates[0], shapes.keys() - candidates
    note = f"Read the variable {name!r}, not {quoted(sorted(others))} (`sheet` overrides)."
    return name, [note] if others else []


def matrix_cells(array: Any, file: str, notes: list[str] | None = None) -> Cells:
    """Each entry along the first axis is a row, so that an image is flattened."""
    if array.dtype.names or array.dtype.kind == "U":  # Records, or labels as text.
        columns = {name: array[name] for name in array.dtype.names or []} or {"": array.ravel()}
        stored = [as_stored(cells.tolist()) for cells in columns.values()]
        return Cells(file, dict(enumerate(stored)), list(columns))
    if array.dtype.kind not in "biuf":
        raise InputError(f"{file} holds {array.dtype.name} values. Save real numbers instead.")
    if not math.prod(array.shape) or not array.ndim:
        raise NoRows(f"{file} holds no rows: its array has the shape {array.shape}.")
    code = array.dtype.str[1:].replace("b", "u")
    dtype = code if code in ("u1", "i1", "f2", "f4") else "f8"  # The kernels read these in place.
    count = array.shape[0]
    if issparse(array):
        require_memory(100 * sum(array.shape), f"{file}, of {_shown(array.shape)} values,")
        matrix = csr_array(array.reshape(count, -1), dtype=dtype if dtype == "f4" else float)
        matrix.check_format()  # The kernels trust its indices.
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    else:
        _require_room(file, array.shape)
        matrix = np.ascontiguousarray(array.reshape(count, -1), dtype)
    return Cells(
        file,
        {},
        [""] * matrix.shape[1],
        matrix,
        image_shape=list(array.shape[1:]) if array.ndim == 3 else None,
        csv_encoding="utf-8",
        notes=notes or [],
    )


def _require_room(file: str, shape: Shape) -> None:
    require_room(file, math.prod(shape[:1]), math.prod(shape[1:]))


def _shown(shape: Shape) -> str:
    return " x ".join(map(str, shape))
