"""Where the jobs on parts run: on this process's threads, or on a Dask cluster."""

import uuid
import weakref
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import cycle, groupby, islice
from typing import Any

from kmx.core.errors import InputError
from kmx.core.memory import default_memory
from kmx.kernels.threads import all_cores
from kmx.rows.parts.part import PartCache, Task

WAIT_FOR_WORKERS_SECONDS = 600  # A batch queue may take a while to start them.
_PARTS_PER_TASK = 32  # Dask's tasks cost a little each, but a long one would hide its progress.

_CACHES: dict[str, PartCache] = {}  # On a Dask worker: that of the latest set of parts.


class Threads:
    """Each thread takes one part at a time, from reading it to its sums."""

    def __init__(self, memory: float, threads: int) -> None:
        self.memory, self.most_threads, self.threads = memory, threads, threads
        self._cache = PartCache(memory, threads)

    def __reduce__(self) -> Any:
        return Threads, (self.memory, self.most_threads)

    def run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        """What `PartCache.run` gives for each task, in their order."""
        cache, count = self._cache, min(self.threads, self.most_threads)
        # Each thread brings its share of the memory, so trials side by side stay within it.
        cache.memory, cache.threads = self.memory * count / self.most_threads, count
        _return_free_memory()
        threads = [ThreadPoolExecutor(1) for _ in range(count)]
        futures = (
            thread.submit(cache.run, task)
            for thread, group in zip(cycle(threads), _groups(tasks), strict=False)
            for task in group
        )
        # A job on cells may give much, so few are started ahead.
        ahead = None if tasks and tasks[0].keeps else 4 * count
        try:
            started = deque(islice(futures, ahead))
            while started:
                yield started.popleft().result()
                started.extend(islice(futures, 1))
        finally:
            for thread in threads:
                thread.shutdown(cancel_futures=True)
            _return_free_memory()


class DaskWorkers:
    """Each part has a home, the worker that keeps it. A lost worker's parts get new homes.

    Args:
        memory: For each worker. By default, a share of its own limit.
        blocks: For a Dask collection, each part's future.
    """

    def __init__(self, client: Any, memory: float | None, blocks: Sequence[Any] = ()) -> None:
        self.client, self.memory, self.blocks = client, memory, blocks
        self._key, self._homes = uuid.uuid4().hex, dict[int, str]()
        self.threads = all_cores()  # For what is gathered into this process.
        weakref.finalize(self, _release, client, self._key)

    def run(self, tasks: Sequence[Task]) -> Iterator[Any]:
        from distributed import KilledWorker

        try:
            shares = {own[0].number: (own, self._submit(own)) for own in self._shares(tasks)}
            results: dict[int, Any] = {}
            for task in tasks:
                if task.number not in results:
                    share, future = shares.pop(task.number)
                    results |= zip((each.number for each in share), future.result(), strict=True)
                yield results.pop(task.number)
        except KilledWorker:
            raise InputError(
                "Several workers died on the same parts, perhaps for lack of memory. Lower "
                "`memory`, or give the workers more, and run the same command again."
            ) from None
        except (CancelledError, OSError, RuntimeError):
            is_connected = self.client.status == "running" and self.client.scheduler_comm
            if is_connected and not is_connected.closed() and self.client.nthreads():
                raise
            raise InputError(
                "The Dask scheduler is gone or has no workers. Start them, and run the same "
                "command again: it goes on from the last pass."
            ) from None

    def _shares(self, tasks: Sequence[Task]) -> list[list[Task]]:
        """Lists of tasks with one home, so many that each of its threads has work."""
        if not (threads := self.client.nthreads()):
            self.client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
            threads = self.client.nthreads()
        holders = self.client.who_has(list(self.blocks)) if self.blocks else {}
        load = Counter(self._homes.get(task.number) for task in tasks)
        groups = _groups(tasks)
        for group in groups:
            if (home := self._homes.get(group[0].number)) not in threads:
                near = holders.get(self.blocks[group[0].number].key, ()) if self.blocks else ()
                choices = [worker for worker in near if worker in threads] or sorted(threads)
                home = min(choices, key=lambda worker: load[worker] / threads[worker])
                load[home] += len(group)
            self._homes |= {task.number: str(home) for task in group}
        shares, filling = [], dict[str, list[Task]]()
        for group in groups:
            home = self._homes[group[0].number]
            most = min(_PARTS_PER_TASK if group[0].keeps else 1, load[home] / threads[home])
            if home not in filling or len(filling[home]) >= most:
                filling[home] = []
                shares.append(filling[home])
            filling[home] += group
        return shares

    def _submit(self, tasks: list[Task]) -> Any:
        blocks = [self.blocks[task.number] for task in tasks] if self.blocks else []
        job = partial(_on_worker, self._key, self.memory, tasks)  # Dask would search arguments.
        home = self._homes[tasks[0].number]
        # The priority keeps the results in about the order in which they are taken.
        where = {"workers": home, "allow_other_workers": True, "priority": -tasks[0].number}
        return self.client.submit(job, *blocks, pure=False, **where)


Workers = Threads | DaskWorkers


def _return_free_memory() -> None:
    """Arrow and NumPy each hold on to what they have freed, which the other cannot use."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


def _groups(tasks: Sequence[Task]) -> list[list[Task]]:
    return [[*own] for _, own in groupby(tasks, lambda task: task.part.group or task.number)]


def _on_worker(key: str, memory: float | None, tasks: list[Task], *blocks: Any) -> list[Any]:
    from distributed import get_worker

    worker = get_worker()
    memory = memory or default_memory(worker.memory_manager.memory_limit)
    if key not in _CACHES:  # A command that was killed could not release its parts.
        _CACHES.clear()
    cache = _CACHES.setdefault(key, PartCache(memory, worker.state.nthreads))
    return [cache.run(task, *blocks[at : at + 1]) for at, task in enumerate(tasks)]


def _release(client: Any, key: str) -> None:
    if client.status == "running":
        with suppress(Exception):  # Dask has no common class for a lost connection.
            client.run(_forget, key, wait=True, on_error="ignore")


def _forget(key: str) -> None:
    _CACHES.pop(key, None)
