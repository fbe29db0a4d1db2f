"""A random directed graph with equal, planted communities."""

from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from kmx.core.arrays import Array
from kmx.core.errors import InputError
from kmx.core.memory import require_memory
from kmx.data.dataset import Dataset
from kmx.data.readers.graph import adjacency_rows
from kmx.data.recipe import Recipe


class PlantedGraph(Recipe):
    """Each vertex points to distinct random others. Its features are its 0/1 row of edges."""

    vertices: int = Field(100, ge=2, description="Vertices in all.")
    communities: int = Field(4, ge=1, description="Communities, all of one size.")
    edges_in: int = Field(12, ge=0, description="Edges from each vertex into its own community.")
    edges_out: int = Field(3, ge=0, description="Edges from each vertex to other communities.")

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        edges = self.vertices * (self.edges_in + self.edges_out)
        require_memory(64 * (edges + self.vertices), f"A planted graph of {edges:,} edges")
        size, spare = divmod(self.vertices, self.communities)
        if spare:
            raise InputError(
                f"{self.vertices} vertices do not make {self.communities} equal communities. "
                f"Choose a multiple of {self.communities}.",
                ("vertices",),
            )
        for key, most in (("edges_in", size - 1), ("edges_out", self.vertices - size)):
            if getattr(self, key) > most:
                raise InputError(
                    f"{key!r} is {getattr(self, key)}, but a vertex has only {most} such "
                    f"vertices to point to. Choose at most {most}.",
                    (key,),
                )
        return self

    def draw(self, base: Dataset | None, rng: Generator) -> Dataset:
        n, size = self.vertices, self.vertices // self.communities
        community, place = np.divmod(np.arange(n)[:, None], size)
        inside = _distinct_draws(rng, n, size - 1, self.edges_in)
        outside = _distinct_draws(rng, n, n - size, self.edges_out)
        first = community * size
        # The draws skip the vertex itself, and its whole community.
        targets = np.hstack(
            [first + inside + (inside >= place), outside + size * (outside >= first)]
        )
        names = [str(vertex + 1) for vertex in range(n)]
        values = adjacency_rows(n, np.arange(n).repeat(targets.shape[1]), targets.ravel())
        return Dataset(values, names, y=community[:, 0] + 1, ids=names, caveat="simulated")


def _distinct_draws(rng: Generator, rows: int, among: int, count: int) -> Array:
    """`count` distinct numbers below `among` for each row, by Floyd's sampling on all at once."""
    draws = np.empty((rows, count), np.int64)
    for column, last in enumerate(range(among - count, among)):
        drawn = rng.integers(last + 1, size=rows)
        drawn[(draws[:, :column] == drawn[:, None]).any(axis=1)] = last
        draws[:, column] = drawn
    return draws


RECIPE = PlantedGraph
