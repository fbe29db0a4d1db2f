from dataclasses import replace

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.core.memory import dense, require_memory
from kmx.data.dataset import Dataset
from kmx.data.recipe import Recipe, required


class Outliers(Recipe):
    """The data, and after them rows drawn evenly from a box around them. Their class is noise."""

    caveat = "simulated"

    share: float = Field(0.05, ge=0, le=1, description="Rows to add, as a share of the data's.")
    reach: float = Field(2.0, gt=0, le=1e6, description="The box's sides over the columns' ranges.")

    def draw(self, base: Dataset | None, rng: Generator) -> Dataset:
        base = required(base)
        X = dense(base.values, base.name, "The recipe `outliers` needs one.")
        require_memory(24 * X.size, f"{base.name} with outliers")
        X = np.divide(X, base.divisor, dtype=np.result_type(X, np.float32))
        low, high, count = X.min(axis=0), X.max(axis=0), round(self.share * len(X))
        offsets = rng.uniform(-0.5, 0.5, (count, X.shape[1])) * self.reach * (high - low)
        values = np.vstack([X, (low + high) / 2 + offsets], dtype=X.dtype)
        noise = base.noise or "(outlier)"
        y = None if base.y is None else np.append(base.y.astype(str), np.full(count, noise))
        return replace(
            base, values=values, divisor=1.0, y=y, noise=noise, ids=None, row_numbers=None
        )


RECIPE = Outliers
