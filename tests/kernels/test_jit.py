import subprocess
import sys

FIT = """
import sys, kmx
print(kmx.cluster([[0], [2], [9]], 2).sse, "numba.np.linalg" in sys.modules)
import numba
print(numba.njit(lambda x: (x @ x).sum())(sys.modules["numpy"].eye(2)))
"""


def test_cached_kernels_load_without_the_compiler_which_still_works_afterwards():
    for _ in range(2):  # The first may have to compile.
        done = subprocess.run([sys.executable, "-c", FIT], capture_output=True, text=True)
    assert done.stdout.split() == ["2.0", "False", "2.0"], done.stderr
