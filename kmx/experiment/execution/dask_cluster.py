"""Running batches on the workers of a Dask cluster."""

import logging
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from dataclasses import replace
from functools import partial
from typing import Any

from kmx.core.errors import InputError
from kmx.data.dataset import Dataset
from kmx.experiment.execution.batch import run_batch, run_in_worker
from kmx.experiment.execution.environment import environment
from kmx.experiment.execution.job import Done, Job, uncached
from kmx.experiment.execution.worker import Lost
from kmx.rows.parts.workers import WAIT_FOR_WORKERS_SECONDS

CONNECT_SECONDS = 10
LEAST_SLOTS = 256  # So many batches are queued, so that workers who join late find work.


class DaskCluster:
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
        self._address, self._note = address, note
        try:
            self.cpus = {worker["cpu"] for worker in self.recover()}
        except BaseException:
            self.close()
            raise
        self.workers = max(1, sum(self.client.nthreads().values()))
        self.slots = max(2 * self.workers, LEAST_SLOTS)
        self.losses = (distributed.KilledWorker, CancelledError, OSError, Lost)
        self._sent: dict[Dataset, Any] = {}

    def submit(self, job: Job) -> Any:
        try:
            if job.data not in self._sent or self._sent[job.data][0].status != "finished":
                self._sent[job.data] = self._broadcast(job.data)
            return self.client.submit(partial(_on_worker, job), self._sent[job.data][0], pure=False)
        except Exception as error:  # Dask has no common class for a lost connection.
            failed: Future[Done] = Future()
            failed.set_exception(OSError(error))
            return failed

    def _broadcast(self, data: Dataset) -> list[Any]:
        """Their future, and then tasks that wait for it but that no worker can run.

        Dask's memory manager leaves only as many copies as there are waiting tasks. These also
        cover workers that join later, and end with this client, even if it is killed.
        """
        sent = self.client.scatter([uncached(data)], broadcast=True, hash=False)
        waiting = sent * 2 * len(self.client.nthreads())
        return sent + self.client.map(id, waiting, key="kmx-keep", pure=False, resources={"kmx": 1})

    def recover(self) -> list[dict[str, Any]]:
        """Wait for a worker, and refuse any whose code could give other results than ours."""

        def identify() -> dict[str, Any]:  # Nested, so that it reaches a worker without kmx too.
            try:
                from kmx.experiment.execution.environment import environment as theirs
            except ImportError:
                return {"versions": {"kmx": "not installed"}, "code": ""}
            return theirs()

        try:
            answers = self.client.run(identify, on_error="ignore")
            if not answers:
                self._note(f"Waiting for a worker to join {self._address}...")
                self.client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
                answers = self.client.run(identify)
        except Exception:  # Dask has no common class for a lost connection.
            raise InputError(
                f"The scheduler at {self._address} is gone or has no workers. The finished trials "
                "are kept: start it and its workers, then run the same command again."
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

    def close(self) -> None:
        self.client.close()


def _on_worker(job: Job, data: Dataset) -> Done:
    """A worker's threads share Python's lock, which would slow trials and distort their times."""
    from distributed import get_worker

    run = run_in_worker if get_worker().state.nthreads > 1 else run_batch
    return run(replace(job, data=data))


def _versions(of: dict[str, Any]) -> dict[str, str]:
    versions = of["versions"] | {"the hash of kmx's code": of["code"]}
    return {name: v.rpartition(".")[0] if name == "python" else v for name, v in versions.items()}
