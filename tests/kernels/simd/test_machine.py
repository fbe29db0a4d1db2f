import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[2]


def test_the_kernels_are_right_on_a_cpu_with_no_special_instructions():
    files = [TESTS / "algorithms" / "test_lloyd.py", TESTS / "kernels/seeding/test_rounds.py"]
    chosen = "(plain_float64 and (bytes or ties or outlier)) or known_draws"
    command = [sys.executable, "-m", "pytest", "-q", "-k", chosen, *files]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
