"""`python planted_overruns.py NAME INDEX` makes one access to an array of 16 values."""

import sys

import numpy as np

from kmx.kernels import simd
from kmx.kernels.simd import F32Ptr, U8Ptr, entry, struct


@struct
class Arrays:
    buffer: U8Ptr
    before: F32Ptr
    shared: F32Ptr
    after: F32Ptr
    own: F32Ptr


@entry
def access(arrays, array, kind, i):
    if kind == 0:
        arrays.own[0] = arrays.shared[i]
    elif kind == 1:
        (arrays.shared + 16)[i - 16] = 1
    elif kind == 2:
        arrays.own[i] = 1
    elif kind == 3:
        simd.store(arrays.own, 0, simd.load(arrays.shared, i - 15))
    elif kind == 4:
        simd.store(array, i - 15, simd.zeros())
    elif kind == 5:
        simd.store_partial(arrays.shared, 8, simd.zeros(), i - 7)
    else:
        simd.small_array(np.float32)[i + 16] = 1


KINDS = ["read", "write", "own array", "vector load", "vector store", "masked store", "stack"]

if __name__ == "__main__":
    layout = simd.BufferLayout()
    offsets = layout.reserve(Arrays, before=16, shared=16, after=16)
    arrays = Arrays(simd.new_buffer(layout.size), **offsets, own=np.zeros(16, np.float32))
    for kind in range(len(KINDS)):
        access(arrays, np.zeros(16, np.float32), kind, 15)
    print("The last value is in bounds.", flush=True)
    access(arrays, np.zeros(16, np.float32), KINDS.index(sys.argv[1]), int(sys.argv[2]))
