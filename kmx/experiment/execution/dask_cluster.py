"""Running on dask.distributed, as a joblib backend."""

import logging
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import joblib

from kmx.core.errors import InputError
from kmx.experiment.execution.environment import environment
from kmx.experiment.execution.execute import Pool

CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 600  # A batch queue may take a while to start them.
LEAST_SLOTS = 128  # Batches are queued for this many, so that workers who join late find work.


def _on_worker(run: Callable[..., Any], number: int, parts: list[Any], data: Any) -> Any:
    """A worker's threads share Python's lock, which would slow trials and distort their times."""
    from distributed import get_worker

    if get_worker().state.nthreads > 1:
        parts = [(replace(job, is_isolated=True), items) for job, items in parts]
    return run(number, data, parts)


class _Backend(joblib.ParallelBackendBase):
    """joblib's own Dask backend waits for ever on a task that Dask has given up on."""

    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__(nesting_level=0)
        self.client = client
        self._sent: dict[int, Any] = {}
        self._out: set[Any] = set()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(n_jobs, LEAST_SLOTS)

    def submit(self, func: Any, callback: Any = None) -> Any:
        [(run, (number, data, parts), _)] = func.items
        try:
            if id(data) not in self._sent or self._sent[id(data)].status != "finished":
                [self._sent[id(data)]] = self.client.scatter([data], broadcast=True, hash=False)
            future = self.client.submit(
                partial(_on_worker, run, number, parts), self._sent[id(data)], pure=False
            )
            self._out.add(future)
        except Exception as error:  # Dask has no common class for a lost connection.
            future = Future()
            future.set_exception(OSError(error))
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> list[Any]:
        self._out.discard(future)
        return [future.result()]

    def abort_everything(self, ensure_ready: bool = True) -> None:
        while self._out:
            self._out.pop().release()


@contextmanager
def dask_pool(address: str, note: Callable[[str], object]) -> Iterator[Pool]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. Install it with: pip install "dask[distributed]"'
        ) from None
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="distributed")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, RuntimeError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Check the address, such as "
            "tls://node1:8786, that `dask scheduler` is running there, and that both use one key."
        ) from None
    backend = _Backend(client)

    def ready() -> Any:
        _require_workers(client, address, note)
        return joblib.parallel_config(backend)

    with client:
        workers = _require_workers(client, address, note)
        slots = max(2, sum(client.nthreads().values()))  # With one, the trials would run here.
        losses = (distributed.KilledWorker, CancelledError, OSError)
        yield Pool(slots, 1, ready, losses, {each["cpu"] for each in workers})


def _require_workers(client: Any, address: str, note: Callable[[str], object]) -> list[Any]:
    """Wait for a worker, and refuse any whose code could give other results than ours."""

    def identify() -> dict[str, Any]:  # Nested, so that it travels even to a worker without kmx.
        try:
            from kmx.experiment.execution.environment import environment as theirs
        except ImportError:
            return {"versions": {"kmx": "not installed"}, "code": ""}
        return theirs()

    try:
        answers = client.run(identify, on_error="ignore")
        if not answers:
            note(f"Waiting for a worker to join {address}...")
            client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
            answers = client.run(identify)
    except Exception:  # Dask has no common class for a lost connection.
        raise InputError(
            f"The scheduler at {address} is gone or has no workers. The finished trials are kept: "
            "start it and its workers, then run the same command again."
        ) from None
    ours = _versions(environment())
    for worker, answer in answers.items():
        for name, version in _versions(answer).items():
            if version != ours.get(name):
                raise InputError(
                    f"Version mismatch: {name} is {version} on the worker at {worker}, but "
                    f"{ours.get(name)} here. Install the same on both, and restart the worker."
                )
    return list(answers.values())


def _versions(of: dict[str, Any]) -> dict[str, str]:
    versions = of["versions"] | {"the hash of kmx's code": of["code"]}
    return {name: v.rpartition(".")[0] if name == "python" else v for name, v in versions.items()}
