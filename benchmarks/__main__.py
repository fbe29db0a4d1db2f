"""Run the benchmarks: python -m benchmarks [NAME...] [--only TEXT] [--mnist DIR] [--reference DIR]

Each file bench_NAME.py has a function `main(options)` that prints Markdown tables.
"""

import argparse
import compileall
import os
import sys
from importlib import import_module
from pathlib import Path

# An override would deny the peers the CPU's best BLAS kernel. It must go before NumPy loads.
for variable in [name for name in os.environ if name.startswith("OPENBLAS_")]:
    del os.environ[variable]

# numba takes the host's features unless it is given others, whatever the CPU's name.
ONLY_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+f16c",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}

NAMES = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(NAMES)}")
    parser.add_argument("--only", default="", help="run just the cases whose name holds this text")
    parser.add_argument("--mnist", type=Path, help="folder with the full MNIST IDX files")
    parser.add_argument(
        "--reference", type=Path, help="folder with the data sets that are not bundled"
    )
    parser.add_argument("--peers", default=sys.executable, help="a Python with dask-ml and pyspark")
    parser.add_argument(
        "--shrink", type=int, default=1, help="for `parts`: divide the rows by this"
    )
    parser.add_argument("--avx2", action="store_true", help="hold kmx and the peers to AVX2")
    options = parser.parse_args()
    os.environ.update(ONLY_AVX2 if options.avx2 else {})
    # As pip does for the peers. An editable install may have no bytecode.
    compileall.compile_dir(Path(__file__).parents[1] / "kmx", quiet=1)
    blas = choose_blas_kernel()
    print(f"{describe_cpu()}; BLAS kernel {blas}")
    for name in options.names or NAMES:
        import_module(f"benchmarks.bench_{name}").main(options)


def choose_blas_kernel() -> str:
    """Give every OpenBLAS the kernel that NumPy's takes.

    That of faiss is old, and on a CPU that it does not know would take one four times as slow.
    """
    import numpy  # noqa: F401  (loads the BLAS that threadpoolctl reports)
    from threadpoolctl import threadpool_info

    for library in threadpool_info():
        if library["internal_api"] == "openblas":
            return os.environ.setdefault("OPENBLAS_CORETYPE", library["architecture"])
    return "not OpenBLAS"


def describe_cpu() -> str:
    import joblib
    import llvmlite.binding

    cpu = llvmlite.binding.get_host_cpu_name()
    cpu += f", compiling for {name}" if (name := os.environ.get("NUMBA_CPU_NAME")) else ""
    return f"CPU {cpu}, {joblib.cpu_count()} cores"


if __name__ == "__main__":
    main()
