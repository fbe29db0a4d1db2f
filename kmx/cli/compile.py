"""`kmx compile`, and the processes that compile beside the first command after an install."""

import pkgutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Annotated

import typer

from kmx.core.cache import kernel_folder
from kmx.core.errors import unknown
from kmx.core.wording import counted

LLOYD, SEEDING = "kmx.kernels.dense.passes", "kmx.kernels.seeding.kmeans_plus_plus"
SEARCH, SILHOUETTE = "kmx.kernels.search.swaps", "kmx.kernels.silhouette"


def command(
    modules: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", min=1, help="Processes. Default: one per core.")
    ] = None,
) -> None:
    """Compile every kernel now, so that no later command waits: for containers and clusters."""
    from joblib import Parallel, delayed

    kernel_folder().mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=kernel_folder()).close()  # An error now, and not a minute's waste.
    known = kernel_modules()
    for name in set(modules or []) - set(known):
        raise unknown("module", name, known)
    longest_first = sorted(known, key=lambda name: name not in (LLOYD, SEEDING))
    counts = Parallel(jobs or -1, batch_size=1)(map(delayed(_compile), modules or longest_first))
    print(f"Ready for this CPU: {counted(sum(counts), 'kernel')}, in {kernel_folder()}")


def kernel_modules() -> list[str]:
    packages = map(import_module, ("kmx.kernels", "kmx.tasks.motors"))
    found = (pkgutil.walk_packages(each.__path__, f"{each.__name__}.") for each in packages)
    return [module.name for modules in found for module in modules]


def _compile(module: str) -> int:
    from kmx.core.gc_tuning import collect_rarely
    from kmx.kernels.simd import declared_signatures, kernels_in

    collect_rarely()
    kernels = kernels_in(import_module(module))
    for kernel in kernels:
        for signature in declared_signatures(kernel):
            kernel.compile(signature)
    return len(kernels)


@contextmanager
def compiling_ahead(*modules: str) -> Iterator[None]:
    """While nothing is compiled yet, let the other cores compile what a command will need later."""
    with ExitStack() as processes:
        if not any(kernel_folder().glob("*/*.bin")):
            from joblib import cpu_count

            count = min(cpu_count() - 1, len(modules))
            for share in (modules[first::count] for first in range(count)):
                words = [sys.executable, "-P", "-m", "kmx", "compile", "--jobs", "1", *share]
                quiet = subprocess.DEVNULL
                process = subprocess.Popen(words, stdin=quiet, stdout=quiet, stderr=quiet)
                processes.callback(processes.enter_context(process).kill)
        yield
