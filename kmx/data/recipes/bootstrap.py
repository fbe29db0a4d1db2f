from dataclasses import replace

import numpy as np
from numpy.random import Generator

from kmx.data.dataset import Dataset
from kmx.data.recipe import Recipe, required


class Bootstrap(Recipe):
    """As many rows as the data have, drawn from them with replacement."""

    def draw(self, base: Dataset | None, rng: Generator) -> Dataset:
        base = required(base)
        count = base.values.shape[0]
        rows = np.sort(rng.integers(count, size=count))
        return replace(
            base,
            values=base.values[rows],
            y=None if base.y is None else base.y[rows],
            ids=base.ids and [base.ids[row] for row in rows.tolist()],
            row_numbers=rows + 1 if base.row_numbers is None else base.row_numbers[rows],
        )


RECIPE = Bootstrap
