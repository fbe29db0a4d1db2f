"""One part, and what a process keeps of it between passes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np

from kmx.core.arrays import Labels, Matrix
from kmx.core.errors import InputError, NoRows
from kmx.rows.base import Rows
from kmx.rows.distance import EUCLIDEAN, Distance
from kmx.rows.parts.summary import RunningSummary

_COPIES = 2.25  # The values, their quantised copy and their bounds.
_ROW_BYTES = 44
_SMALL_PART = 2**22  # Bytes. Below this, preparing the centres for each part begins to show.
_LARGEST_PART = 2**25  # Bytes. Larger parts gain nothing, and would delay Ctrl-C.


@dataclass(frozen=True)
class Part:
    """Some consecutive rows. It is small, and can be pickled.

    Attributes:
        name: What messages call it.
        load: Reads it.
        stamp: What `stamp_now` must give: text that changes with the content, as a file's time.
        group: Neighbours that share one are read fastest in their order, by one thread.
    """

    name: str
    load: Callable[..., Any]
    stamp: str = ""
    stamp_now: Callable[[], str] = str
    group: Hashable = None


class LoadedPart:
    """A part's rows, with the bounds and sums that its last labels left."""

    def __init__(self, number: int, rows: Rows) -> None:
        rows.threads = 1
        rows.require_finite(for_lloyd=True)
        self.number, self.rows, self.summary = number, rows, RunningSummary()
        self._labellers: dict[Distance, Callable[[Matrix], Labels]] = {}
        self._prepared = {EUCLIDEAN: rows}

    def prepared(self, distance: Distance) -> Rows:
        """The rows as the distance measures them. One that it cannot place has no weight."""
        if distance not in self._prepared:
            rows = distance.prepare(self.rows)
            if len(empty := distance.empty_rows(self.rows)):
                masses = rows.masses.copy()
                masses[empty] = 0
                rows = rows.subset(np.arange(rows.n), masses)
            self._prepared[distance] = rows
        return self._prepared[distance]

    def labels(self, centers: Matrix, distance: Distance) -> Labels:
        if distance not in self._labellers:
            self._labellers[distance] = self.prepared(distance).labeller(self.rows.nbytes // 2)
        return self._labellers[distance](centers)

    @property
    def nbytes(self) -> float:
        """An estimate of all that it holds in a fit."""
        return sum(_COPIES * rows.nbytes + _ROW_BYTES * rows.n for rows in self._prepared.values())


@dataclass(frozen=True)
class Task:
    """`job(what the part loads)`; or with `keeps`, `job(LoadedPart)`, which may then be kept."""

    number: int
    part: Part
    job: Callable[[Any], Any]
    keeps: bool = False


class PartCache:
    """Keeps the first parts that fit. In a scan that repeats, evicting one would gain nothing."""

    def __init__(self, memory: float, threads: int) -> None:
        self.memory, self.threads = memory, threads
        self._kept: dict[int, LoadedPart] = {}
        self._sizes: dict[int, float] = {}
        self._lock = Lock()

    def run(self, task: Task, *block: Any) -> Any:
        """The job's result, or None if the part has no rows. A Dask block goes to `load`."""
        part = task.part
        try:
            try:
                return self._keeping(task, *block) if task.keeps else task.job(part.load(*block))
            finally:  # A change also explains whatever else went wrong.
                if part.stamp_now() != part.stamp:
                    raise InputError("It changed while kmx was at work. Run the command again.")
        except NoRows:
            return None
        except InputError as error:
            named = part.name in str(error)
            raise InputError(str(error) if named else f"{part.name}: {error}") from None

    def _keeping(self, task: Task, *block: Any) -> Any:
        with self._lock:  # Out of the cache while in use, so that no two jobs share its bounds.
            loaded = self._kept.pop(task.number, None)
        result = task.job(loaded := loaded or LoadedPart(task.number, task.part.load(*block)))
        with self._lock:
            self._sizes.pop(task.number, None)
            # Each thread needs room to read a further part.
            if sum(self._sizes.values()) + loaded.nbytes * (1 + self.threads) <= self.memory:
                self._kept[task.number], self._sizes[task.number] = loaded, loaded.nbytes
        return result


def part_bytes(memory: float, threads: int) -> float:
    """The size for a part's values, such that those being read leave most of `memory` free."""
    share = memory / threads
    return min(max(share / 24, min(share / 5, _SMALL_PART)), _LARGEST_PART)
