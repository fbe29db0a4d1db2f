"""How near a partition comes to the least SSE that is known for its data."""

from kmx.metrics.partition import Partition

_SAME = 0.005  # Per cent. Published values have five or six digits.


def gap(partition: Partition) -> float | None:
    if partition.best_known is None:
        return None
    return 100 * (partition.sse / partition.best_known - 1)


def reached(partition: Partition) -> float | None:
    found = gap(partition)
    return None if found is None else float(found <= _SAME)
