"""Dealing the pending trials into batches that each take a fraction of a second."""

import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from kmx.data.dataset import Dataset
from kmx.experiment.execution.job import Items, Job
from kmx.experiment.execution.worker import Done

BATCH_SECONDS = 0.25
FIRST_GUESS_SECONDS = 0.01


@dataclass(frozen=True)
class Work:
    job: Job
    data: Dataset
    items: Items

    @property
    def kind(self) -> tuple[object, ...]:
        """Trials of one kind take about as long as each other."""
        return id(self.data), self.job.method_name


class Batches:
    """joblib draws batches from its own thread while results are settled in the main one."""

    def __init__(self, work: list[Work], workers: int) -> None:
        self.waiting = deque(work)
        self.spent = 0.0
        self._workers = workers
        self._left = sum(len(each.items) for each in work)
        self._seconds: dict[tuple[object, ...], float] = {}
        self._latest = FIRST_GUESS_SECONDS
        self._out: dict[int, list[Work]] = {}
        self._numbers = count()
        self._lock = threading.Lock()

    def deal(self) -> Iterator[tuple[int, Dataset, list[tuple[Job, Items]]]]:
        while self.waiting:
            with self._lock:
                number, batch = next(self._numbers), self._take()
                self._out[number] = batch
            yield number, batch[0].data, [(work.job, list(work.items)) for work in batch]

    def settle(self, number: int, done: list[Done]) -> None:
        """Learn from a batch's times, and take back what it left undone."""
        with self._lock:
            batch = self._out.pop(number)
            for work, part in zip(batch, done, strict=False):
                self._seconds[work.kind] = self._latest = part.seconds / len(part.rows)
                self.spent += part.seconds
            last = batch[len(done) - 1]
            rest = replace(last, items=last.items[len(done[-1].rows) :])
            self._put_back([rest, *batch[len(done) :]])

    def seconds_left(self) -> float:
        """A guess, from the latest trials."""
        return self._left * self._latest

    def recall(self) -> None:
        """After a worker is lost: any trial that was out may be the cause, so all are isolated."""
        with self._lock:
            undone = [work for batch in self._out.values() for work in batch]
            self._out.clear()
            self._put_back([replace(w, job=replace(w.job, is_isolated=True)) for w in undone])

    def _take(self) -> list[Work]:
        batch: list[Work] = []
        seconds = BATCH_SECONDS
        room = max(1, self._left // (2 * self._workers))  # The last trials are spread evenly.
        while self.waiting and room and seconds > 0:
            if batch and self.waiting[0].data is not batch[0].data:
                break
            work = self.waiting.popleft()
            each = self._seconds.get(work.kind, max(self._latest, FIRST_GUESS_SECONDS))
            size = min(len(work.items), room, max(1, int(seconds / max(each, 1e-6))))
            batch.append(replace(work, items=work.items[:size]))
            if size < len(work.items):
                self.waiting.appendleft(replace(work, items=work.items[size:]))
                seconds = 0
            seconds, room, self._left = seconds - size * each, room - size, self._left - size
        return batch

    def _put_back(self, undone: list[Work]) -> None:
        self.waiting.extendleft(work for work in reversed(undone) if work.items)
        self._left += sum(len(work.items) for work in undone)
