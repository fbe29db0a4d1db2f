"""One part, and what a process keeps of it between passes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import numpy as np

from kmx.core.arrays import Labels, Matrix
from kmx.core.errors import InputError, NoRows
from kmx.rows.base import Rows
from kmx.rows.distance import EUCLIDEAN, Distance

_COPIES = 2.25  # The values, their quantised copy and their bounds.
_ROW_BYTES = 40
_LARGEST_PART = 2**25  # Bytes. Larger parts gain nothing, and would delay Ctrl-C.


@dataclass(frozen=True)
class Part:
    """Some consecutive rows. It is small, and can be pickled.

    Attributes:
        name: What messages call it.
        load: Reads it as dense or sparse rows, or gives None if it has none.
        stamp: Text that changes whenever its content does, such as a file's size and time.
        group: Neighbours that share one are read fastest in their order, by one thread.
    """

    name: str
    load: Callable[..., Any]
    stamp: Callable[[], str] = str
    group: Hashable = None


@dataclass
class LoadedPart:
    """A part's rows, with the bounds that its last labels left."""

    number: int
    rows: Rows
    _labellers: dict[Distance, Callable[[Matrix], Labels]] = field(default_factory=dict)

    def prepared(self, distance: Distance) -> Rows:
        """The rows as the distance measures them. One that it cannot place has no weight."""
        return self.rows if distance is EUCLIDEAN else self.rows.derived(_prepared, distance)

    def labels(self, centers: Matrix, distance: Distance) -> Labels:
        if distance not in self._labellers:
            self._labellers[distance] = self.prepared(distance).labeller(self.rows.nbytes // 2)
        return self._labellers[distance](centers)

    def nbytes(self, distance: Distance) -> float:
        """An estimate of all that it holds in a fit."""
        unit_rows = 0 if distance is EUCLIDEAN else 8 * self.rows.stored_values
        return _COPIES * (self.rows.nbytes + unit_rows) + _ROW_BYTES * self.rows.n


def _prepared(rows: Rows, distance: Distance) -> Rows:
    prepared, empty = distance.prepare(rows), distance.empty_rows(rows)
    if not len(empty):
        return prepared
    masses = rows.masses.copy()
    masses[empty] = 0
    return prepared.subset(np.arange(rows.n), masses)


@dataclass(frozen=True)
class Task:
    """`job(loaded part, distance, *args)` on one part, which must still have this stamp.

    With no distance, the part is not kept, and the job is `job(what it loads, *args)`.
    """

    number: int
    part: Part
    stamp: str | None
    job: Callable[..., Any]
    distance: Distance | None = None
    args: tuple[Any, ...] = ()


class PartCache:
    """Keeps the first parts that fit. In a scan that repeats, evicting one would gain nothing."""

    def __init__(self, memory: float, threads: int) -> None:
        self.memory, self.threads = memory, threads
        self._kept: dict[int, LoadedPart] = {}
        self._sizes: dict[int, float] = {}
        self._lock = Lock()

    def run(self, tasks: list[Task], *blocks: Any) -> list[tuple[str, Any]]:
        """Each part's stamp, and its job's result or None for no rows. Blocks go to `load`."""
        return [self._checked(task, *blocks[at : at + 1]) for at, task in enumerate(tasks)]

    def _checked(self, task: Task, *block: Any) -> tuple[str, Any]:
        part = task.part
        stamp = task.stamp or part.stamp()
        try:
            try:
                return stamp, self._result(task, *block)
            finally:  # A change also explains whatever else went wrong.
                if part.stamp() != stamp:
                    raise InputError("It changed while kmx was at work. Run the command again.")
        except NoRows:
            return stamp, None
        except InputError as error:
            named = part.name in str(error)
            raise InputError(str(error) if named else f"{part.name}: {error}") from None

    def _result(self, task: Task, *block: Any) -> Any:
        if task.distance is None:
            return task.job(task.part.load(*block), *task.args)
        with self._lock:  # Out of the cache while in use, so that no two jobs share its bounds.
            loaded = self._kept.pop(task.number, None)
        if (loaded := loaded or _load(task, *block)) is None:
            return None
        result = task.job(loaded, task.distance, *task.args)
        with self._lock:
            size = max(loaded.nbytes(task.distance), self._sizes.pop(task.number, 0))
            # Each thread needs room to read a further part.
            if sum(self._sizes.values()) + size * (1 + self.threads) <= self.memory:
                self._kept[task.number], self._sizes[task.number] = loaded, size
        return result


def _load(task: Task, *block: Any) -> LoadedPart | None:
    rows = task.part.load(*block)
    if rows is None:
        return None
    rows.threads = 1
    rows.require_finite(for_lloyd=True)
    return LoadedPart(task.number, rows)


def part_bytes(memory: float, threads: int) -> float:
    """The size for a part's values, such that those being read leave most of `memory` free."""
    return min(memory / (24 * threads), _LARGEST_PART)
