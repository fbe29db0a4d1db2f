"""What travels from a part: its clusters' sizes, means and spread."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmx.core.arrays import Array, Labels, Matrix
from kmx.rows.base import Rows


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
