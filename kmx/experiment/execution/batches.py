"""Dealing the pending trials into batches that each take a fraction of a second."""

from collections import deque
from dataclasses import replace

from kmx.experiment.execution.job import Done, Work

BATCH_SECONDS = 0.25
FIRST_GUESS_SECONDS = 0.01


class Batches:
    def __init__(self, work: list[Work], workers: int) -> None:
        self.waiting = deque(work)
        self._workers = workers
        self._left = sum(len(each.items) for each in work)
        self._seconds: dict[object, float] = {}
        self._latest, self._spent = FIRST_GUESS_SECONDS, 0.0

    def take(self) -> list[Work]:
        """The next trials, all on one data set."""
        batch: list[Work] = []
        seconds = BATCH_SECONDS
        room = max(1, self._left // (2 * self._workers))  # The last trials are spread evenly.
        while self.waiting and room and seconds > 0:
            if batch and self.waiting[0].data is not batch[0].data:
                break
            work = self.waiting.popleft()
            each = self._seconds.get(_kind(work), max(self._latest, FIRST_GUESS_SECONDS))
            size = min(len(work.items), room, max(1, int(seconds / max(each, 1e-6))))
            batch.append(replace(work, items=list(work.items[:size])))
            if size < len(work.items):
                self.waiting.appendleft(replace(work, items=work.items[size:]))
                seconds = 0
            seconds, room, self._left = seconds - size * each, room - size, self._left - size
        return batch

    def settle(self, batch: list[Work], done: list[Done]) -> None:
        """Learn from a batch's times, and take back what it left undone."""
        for work, part in zip(batch, done, strict=False):
            self._seconds[_kind(work)] = self._latest = part.seconds / len(part.rows)
            self._spent += part.seconds
        last = batch[len(done) - 1]
        self.put_back([replace(last, items=last.items[len(done[-1].rows) :]), *batch[len(done) :]])

    def put_back(self, undone: list[Work]) -> None:
        self.waiting.extendleft(work for work in reversed(undone) if work.items)
        self._left += sum(len(work.items) for work in undone)

    def take_longer_than(self, seconds: float) -> bool:
        """Whether those done so far did, or those left are likely to."""
        return self._spent > 0 and max(self._spent, self._left * self._latest) > seconds


def _kind(work: Work) -> object:
    """Trials of one kind take about as long as each other."""
    return id(work.data), work.job.method_name
