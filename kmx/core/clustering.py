"""What a clustering algorithm returns."""

from dataclasses import dataclass, field
from typing import Any

from kmx.core.arrays import Labels, Matrix
from kmx.core.errors import InputError

HISTORY_COLUMNS = ("iteration", "evaluations", "objective")


@dataclass(slots=True)
class Clustering:
    """A partition of the rows, and how it was reached. Only `labels` is required.

    Attributes:
        labels: Each row's cluster, counted from 0.
        centers: One row per cluster. Left out, they are the cluster means.
        sse: Squared Euclidean distance to the cluster means. Left out, it is computed.
        objective: What the algorithm itself minimises. Left out, it is the SSE.
        history: One row per step: iteration, row-to-centre distances so far, objective.
        centers_are_means: The centres follow from the labels, so a run need not store them.
        scores: Further figures, by the name of a metric that the algorithm reports.
        outputs: Named arrays or small tables (dicts of columns), such as feature weights.
            A function stands for what it makes of all the `Rows`, those of no weight included.
        distance: The `Distance` that it has learnt, in place of the one that its parameters name.
        rule: Labels prepared `Rows`, where its clusters are not those of the nearest centres.
        seconds, notes, model: Filled in after the fit: its time, what the user should know of it,
            and what `predict` asks.
    """

    labels: Labels
    centers: Matrix | None = None
    sse: float | None = None
    iterations: int | None = None
    converged: bool | None = None
    objective: float | None = None
    history: Matrix | None = None
    centers_are_means: bool = False
    scores: dict[str, float] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)
    distance: Any = field(default=None, repr=False, compare=False)
    rule: Any = field(default=None, repr=False, compare=False)
    seconds: float | None = field(default=None, repr=False, compare=False)
    notes: list[str] = field(default_factory=list)
    model: Any = field(default=None, repr=False, compare=False)

    def predict(self, X: Any) -> Labels:
        """Each new row's cluster: by the fit's own rule, or else its nearest centre's."""
        if self.model is None:
            raise InputError("Only a Clustering that kmx has fitted can label new rows.")
        return self.model.predict(X)
