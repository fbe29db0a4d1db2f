"""`kmx compile` must build the very kernels that fits call."""

import os
import subprocess
import sys
from importlib import import_module

import numpy as np
from scipy import sparse

import kmx
from kmx.algorithms import ALGORITHMS
from kmx.cli import compile as compiling
from kmx.kernels.simd import declared_signatures, kernels_in


def test_every_kernel_is_called_with_the_types_that_it_declares():
    """Any kernel that an earlier test has called in this process is checked too."""
    X = np.random.default_rng(0).random((300, 5))
    for name in ALGORITHMS:
        if ALGORITHMS[name].takes_k:
            for rows in (X, sparse.csr_array(X)):
                kmx.cluster(rows, 3, name).predict(rows)
    kernels = [
        each for name in compiling.kernel_modules() for each in kernels_in(import_module(name))
    ]
    assert sum(bool(kernel.signatures) for kernel in kernels) > 20
    undeclared = {
        kernel: extra
        for kernel in kernels
        if (extra := set(kernel.signatures) - set(declared_signatures(kernel)))
    }
    assert not undeclared


def test_a_later_process_loads_what_was_compiled(tmp_path):
    def python(*words):
        variables = os.environ | {"KMX_CACHE_DIR": str(tmp_path)}
        done = subprocess.run([sys.executable, *words], env=variables, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    said = python("-m", "kmx", "compile", "-j", "1", "kmx.kernels.dense.grouping")
    assert said.startswith("Ready for this CPU: 1 kernel, in")
    program = (
        "import numpy as np; from kmx.kernels.dense import grouping as g;"
        "g.order_in_groups(np.eye(20), 4); stats = g._chain.stats;"
        "print(len(stats.cache_hits), len(stats.cache_misses))"
    )
    assert python("-c", program).split() == ["1", "0"]


def test_only_the_first_command_gets_help_and_none_outlives_it(monkeypatch, tmp_path):
    monkeypatch.setenv("KMX_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1]
    )
    with compiling.compiling_ahead(compiling.LLOYD, compiling.SEEDING):
        assert [process.poll() for process in started] == [None]
    assert started[0].poll() is not None
    (folder := compiling.kernel_folder() / "module").mkdir(parents=True, exist_ok=True)
    (folder / "kernel.bin").touch()
    with compiling.compiling_ahead(compiling.LLOYD):
        assert len(started) == 1
