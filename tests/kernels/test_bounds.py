import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kernels.planted_overruns import KINDS

HERE = Path(__file__).parent
# One extra compile serves for both the checks and a CPU with no special instructions.
CHECKED = {"KMX_CHECK_BOUNDS": "1", "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}


def run_checked(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | CHECKED, capture_output=True, text=True)


@pytest.mark.parametrize(("kind", "index"), [("read", -1), *((kind, 16) for kind in KINDS)])
def test_an_access_one_value_outside_an_array_is_reported(kind, index):
    done = run_checked(HERE / "planted_overruns.py", kind, index)
    assert "The last value is in bounds." in done.stdout, done.stderr
    assert done.returncode != 0
    end, size = (132, 128) if kind == "stack" else (4 * index + 4, 64)
    assert "out of bounds in __main__.access: bytes" in done.stderr
    assert f" to {end} of an array of {size}" in done.stderr


def test_the_kernels_stay_in_bounds_and_are_right_on_a_generic_cpu():
    files = [HERE / "test_awkward_shapes.py", HERE.parent / "algorithms" / "test_lloyd.py"]
    chosen = "awkward or (plain_float64 and (ties or outlier or tight)) or far_away or folding"
    done = run_checked("-m", "pytest", "-qxs", "-k", chosen, *files)
    assert done.returncode == 0, done.stdout + done.stderr
