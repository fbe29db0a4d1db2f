"""The places where batches run. Each takes a batch and gives a future of its trials."""

import threading
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import joblib

from kmx.core.errors import InputError
from kmx.data.dataset import Dataset
from kmx.experiment.execution.environment import environment
from kmx.experiment.execution.job import Done, Parts, uncached
from kmx.experiment.execution.processes import scratch_folder
from kmx.experiment.execution.worker import run_batch

SHARED_FROM_VALUES = 25_000


class Executor:
    """Runs each batch at once, in this process. Its subclasses run them elsewhere.

    Attributes:
        threads: The most that a trial may use.
        slots: How many batches to keep submitted.
        losses: The errors that mean a lost worker, after which `recover` may help.
        cpus: The kinds of CPU that the workers have.
    """

    losses: tuple[type[BaseException], ...] = ()

    def __init__(self, workers: int = 1, threads: int = 1) -> None:
        self.workers, self.threads, self.slots = workers, threads, 1
        self.cpus = {environment()["cpu"]}

    def submit(self, data: Dataset, parts: Parts) -> "Future[list[Done]]":
        future: Future[list[Done]] = Future()
        future.set_result(run_batch(data, parts))
        return future

    def recover(self) -> None: ...

    def close(self) -> None: ...


class LocalProcesses(Executor):
    """Worker processes on this machine, each waited on by a thread. They start when needed."""

    def __init__(self, workers: int, threads: int) -> None:
        super().__init__(workers, threads)
        self.slots = 2 * workers  # A worker's next batch is at hand while its last is stored.
        self._threads, self._cancelled = ThreadPoolExecutor(workers), threading.Event()
        self._files: dict[Dataset, Path] = {}

    def submit(self, data: Dataset, parts: Parts) -> "Future[list[Done]]":
        file = self._shared(data) if data.values.size >= SHARED_FROM_VALUES else None
        return self._threads.submit(
            run_batch, data, parts, in_child=True, file=file, cancelled=self._cancelled
        )

    def close(self) -> None:
        self._cancelled.set()
        self._threads.shutdown(cancel_futures=True)
        for file in self._files.values():
            with suppress(OSError):  # Windows keeps a file that an idle worker has mapped.
                file.unlink()

    def _shared(self, data: Dataset) -> Path:
        """One copy of the data for all workers."""
        if data not in self._files:
            self._files[data] = scratch_folder() / uuid.uuid4().hex
            try:
                joblib.dump(uncached(data), self._files[data])
            except OSError as error:
                raise InputError(
                    f"Cannot share the data with the workers: {error.strerror}. Set "
                    "JOBLIB_TEMP_FOLDER to a folder with more space. The finished trials are kept."
                ) from None
        return self._files[data]
