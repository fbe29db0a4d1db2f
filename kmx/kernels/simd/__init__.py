"""What kernels are written in: decorators, structs, vectors and single CPU instructions.

This is the only folder that uses numba's private names. docs/kernels.md describes it.
"""

from kmx.kernels.simd.calls import *
from kmx.kernels.simd.integers import *
from kmx.kernels.simd.jit import *
from kmx.kernels.simd.lanes import *
from kmx.kernels.simd.memory import *
from kmx.kernels.simd.products import *
from kmx.kernels.simd.structs import *
