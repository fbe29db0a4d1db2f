"""What travels from a part: its clusters' sizes, means and spread."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix
from kmx.rows.base import Rows

_MOST_MOVED = 1 / 12  # Of the rows. With more, it is quicker to sum them all.
_MOST_CANCELLED = 2**8  # What leaves a cluster, over what stays.


@dataclass
class Summary:
    """Per cluster: its rows of positive weight, their weight and their mean. Then the whole SSE."""

    sizes: Array
    masses: Array
    means: Matrix
    sse: float

    @classmethod
    def of(cls, rows: Rows, labels: Labels, k: int, with_sse: bool = True) -> "Summary":
        masses, means = np.bincount(labels, rows.weights, k) * 1.0, rows.means(labels, k)
        sizes = masses if rows.weights is None else np.bincount(labels, rows.weights > 0, k)
        return cls(sizes, masses, means, rows.total_squares(labels, means) if with_sse else np.nan)

    @classmethod
    def total(cls, summaries: Iterable["Summary | None"]) -> Any:
        """By the updates of Chan, Golub and LeVeque (1979), which lose no digits to an offset."""
        total = None
        for part in filter(None, summaries):
            if total is None:
                total = part
                continue
            masses, gaps = total.masses + part.masses, part.means - total.means
            shares = part.masses / np.where(masses > 0, masses, 1)
            between = (total.masses * shares * np.einsum("ij,ij->i", gaps, gaps)).sum()
            means = total.means + gaps * shares[:, None]
            total = cls(total.sizes + part.sizes, masses, means, total.sse + part.sse + between)
        return total


class RunningSummary:
    """The last summary of all a part's rows, corrected for those that have moved since then."""

    _last: tuple[Rows, Labels, Summary] | None = None

    def of(self, rows: Rows, labels: Labels, k: int, with_sse: bool) -> Summary:
        if with_sse or 16 * k * rows.d > rows.stored_values:  # Then the means are the most work.
            return Summary.of(rows, labels, k, with_sse)
        last = self._last
        is_alike = last and last[0] is rows and len(last[2].sizes) == k
        if not (last and is_alike and (summary := _corrected(*last, labels))):
            self._last = rows, labels, (summary := Summary.of(rows, labels, k, False))
        return summary


def _corrected(rows: Rows, before: Labels, whole: Summary, labels: Labels) -> Summary | None:
    """None if many rows moved, or if the rounding of those that left would show in a mean."""
    moved, k = np.flatnonzero(labels != before), len(whole.sizes)
    if not 0 < len(moved) <= _MOST_MOVED * rows.n:
        return None if len(moved) else whole
    own, homes = rows.subset(moved), before[moved]
    joined, left = Summary.of(own, labels[moved], k, False), Summary.of(own, homes, k, False)
    now: Summary = Summary.total([whole, joined, Summary(-left.sizes, -left.masses, left.means, 0)])
    now.masses[now.sizes == 0] = now.means[now.sizes == 0] = 0
    lengths = np.bincount(homes, own.masses * np.sqrt(own.squares_to_point(np.zeros(rows.d))), k)
    most = _MOST_CANCELLED * now.masses
    is_accurate = (left.masses <= most) & (lengths <= most * np.linalg.norm(now.means, axis=1))
    return now if (is_accurate | (now.sizes == 0)).all() else None
