"""Where the jobs on parts run: on this process's threads, or on a Dask cluster."""

import uuid
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, Protocol

from joblib import Parallel, delayed

from kmx.core.errors import InputError
from kmx.core.memory import default_memory
from kmx.rows.parts.part import PartCache, Task

WAIT_FOR_WORKERS_SECONDS = 600  # A batch queue may take a while to start them.

_CACHES: dict[str, PartCache] = {}  # On a Dask worker: one for each set of parts.


class Workers(Protocol):
    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[str, Any]]:
        """What `PartCache.run` gives for each task, in their order."""


class Threads:
    """Each thread takes one part at a time, from reading it to its sums."""

    def __init__(self, memory: float, threads: int) -> None:
        self.cache = PartCache(memory, threads)

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[str, Any]]:
        parallel = Parallel(self.cache.threads, "threading", return_as="generator", batch_size=1)
        return parallel(delayed(self.cache.run)(task) for task in tasks)


class DaskWorkers:
    """Each part has a home, the worker that keeps it. A lost worker's parts get new homes.

    Args:
        memory: For each worker. By default, a share of its own limit.
        blocks: For a Dask collection, each part's future.
    """

    def __init__(self, client: Any, memory: float | None, blocks: Sequence[Any] = ()) -> None:
        self.client, self.memory, self.blocks = client, memory, blocks
        self._key, self._homes = uuid.uuid4().hex, dict[int, str]()
        weakref.finalize(self, _release, client, self._key)

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[str, Any]]:
        from distributed import KilledWorker

        try:
            results = {}
            places = [(share, self._submit(home, share)) for home, share in self._shares(tasks)]
            for task in tasks:
                while task.number not in results:
                    share, future = next(place for place in places if place[0][0] is task)
                    results |= zip((each.number for each in share), future.result(), strict=True)
                yield results.pop(task.number)
        except KilledWorker:
            raise InputError(
                "Several workers died on the same parts, perhaps for lack of memory. Lower "
                "`memory`, or give the workers more, and run the same command again."
            ) from None
        except (CancelledError, OSError, RuntimeError):
            if (
                self.client.status == "running"
                and self.client.scheduler_comm.comm.closed() is False
            ):
                raise
            raise InputError(
                "The Dask scheduler is gone. Start it and its workers, and run the same command "
                "again: it goes on from the last pass."
            ) from None

    def _shares(self, tasks: Sequence[Task]) -> list[tuple[str, list[Task]]]:
        """One list of tasks for each thread of each worker, since Dask's tasks cost a little."""
        if not (threads := self.client.nthreads()):
            self.client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
            threads = self.client.nthreads()
        holders = self.client.who_has(list(self.blocks)) if self.blocks else {}
        by_worker: dict[str, list[Task]] = {worker: [] for worker in sorted(threads)}
        for task in sorted(tasks, key=lambda task: self._homes.get(task.number) not in threads):
            if (home := self._homes.get(task.number)) not in threads:
                near = holders.get(self.blocks[task.number].key, ()) if self.blocks else ()
                choices = [worker for worker in near if worker in threads] or list(by_worker)
                home = min(choices, key=lambda worker: len(by_worker[worker]) / threads[worker])
            self._homes[task.number] = str(home)
            by_worker[str(home)].append(task)
        return [
            (worker, sorted(own, key=lambda task: task.number)[first :: threads[worker]])
            for worker, own in by_worker.items()
            for first in range(min(threads[worker], len(own)))
        ]

    def _submit(self, home: str, tasks: list[Task]) -> Any:
        blocks = [self.blocks[task.number] for task in tasks] if self.blocks else []
        job = _Share(self._key, self.memory, tasks)
        return self.client.submit(job, *blocks, workers=home, allow_other_workers=True, pure=False)


class _Share:
    """A callable, so that Dask does not search the tasks for futures."""

    def __init__(self, key: str, memory: float | None, tasks: list[Task]) -> None:
        self.key, self.memory, self.tasks = key, memory, tasks

    def __call__(self, *blocks: Any) -> list[tuple[str, Any]]:
        from distributed import get_worker

        worker = get_worker()
        memory = self.memory or default_memory(worker.memory_manager.memory_limit)
        cache = _CACHES.setdefault(self.key, PartCache(memory, worker.state.nthreads))
        return [cache.run(task, *blocks[at : at + 1]) for at, task in enumerate(self.tasks)]


def _release(client: Any, key: str) -> None:
    if client.status == "running":
        with suppress(Exception):  # Dask has no common class for a lost connection.
            client.run(_forget, key, wait=True, on_error="ignore")


def _forget(key: str) -> None:
    _CACHES.pop(key, None)
