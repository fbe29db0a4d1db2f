"""Running batches on the workers of a Dask cluster."""

import logging
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Any

from kmx.core.errors import InputError
from kmx.data.dataset import Dataset
from kmx.experiment.execution.environment import environment
from kmx.experiment.execution.executors import Executor
from kmx.experiment.execution.job import Done, Parts, uncached
from kmx.experiment.execution.worker import run_batch
from kmx.rows.parts.workers import WAIT_FOR_WORKERS_SECONDS

CONNECT_SECONDS = 10
LEAST_SLOTS = 256  # So many batches are queued, so that workers who join late find work.


class DaskCluster(Executor):
    def __init__(self, address: str, note: Callable[[str], object]) -> None:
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
            self.client = distributed.Client(address, timeout=CONNECT_SECONDS)
        except (OSError, ValueError, RuntimeError):
            raise InputError(
                f"No Dask scheduler answers at {address}. Check the address, such as "
                "tls://node1:8786, that `dask scheduler` is running there, and that both use one "
                "key."
            ) from None
        self._require_workers = partial(_require_workers, self.client, address, note)
        try:
            cpus = {worker["cpu"] for worker in self._require_workers()}
        except BaseException:
            self.close()
            raise
        super().__init__(max(1, sum(self.client.nthreads().values())))
        self.cpus, self.slots = cpus, max(2 * self.workers, LEAST_SLOTS)
        self.losses = (distributed.KilledWorker, CancelledError, OSError)
        self._sent: dict[Dataset, Any] = {}

    def submit(self, data: Dataset, parts: Parts) -> Any:
        try:
            if data not in self._sent or self._sent[data].status != "finished":
                # Dask may later drop a worker's copy, and fetch it again from another worker.
                [self._sent[data]] = self.client.scatter(
                    [uncached(data)], broadcast=True, hash=False
                )
            return self.client.submit(partial(_on_worker, parts), self._sent[data], pure=False)
        except Exception as error:  # Dask has no common class for a lost connection.
            failed: Future[list[Done]] = Future()
            failed.set_exception(OSError(error))
            return failed

    def recover(self) -> None:
        self._require_workers()

    def close(self) -> None:
        self.client.close()


def _on_worker(parts: Parts, data: Dataset) -> list[Done]:
    """A worker's threads share Python's lock, which would slow trials and distort their times."""
    from distributed import get_worker

    return run_batch(data, parts, in_child=get_worker().state.nthreads > 1)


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
