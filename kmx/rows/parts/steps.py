"""Lloyd's passes over parts. Only centres and summaries travel, and no label is kept."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from kmx.core import progress
from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.errors import InputError
from kmx.core.files import replacing
from kmx.rows.base import Pause
from kmx.rows.distance import Distance
from kmx.rows.parts.assignment import Assignment
from kmx.rows.parts.part import LoadedPart
from kmx.rows.parts.summary import Summary

if TYPE_CHECKING:
    from kmx.rows.parts.rows import PartLabels, PartRows

_LEAST_SHARE = 1e-4  # An SSE that is less of the total spread is measured, not subtracted.


class PartSteps:
    """A pass depends on the centres alone, so any worker can redo any part of it."""

    def __init__(self, rows: "PartRows", start: Matrix) -> None:
        self.rows, self.k, self.centers = rows, len(start), np.array(start, np.float64)
        self.assignment = Assignment(self.centers, rows.distance)
        self.objectives: list[float] = []
        self.reported, self.digest, self.measures_sse = 0, "", False
        self.checkpoint = rows.checkpoint_for(self.centers)

    def advance(self, last_pass: int) -> Pause:
        if not self.objectives and self._resume(last_pass):
            return Pause.CENTERS_MOVED
        if self.assignment.centers is not self.centers:
            self._save()
            self.assignment = Assignment(self.centers, self.rows.distance)
        self.summary, digest = self._pass()
        if not self.summary.sizes.all():
            return Pause.EMPTY_CLUSTER
        self.objectives.append(self._objective())
        has_moved, self.digest, self.centers = digest != self.digest, digest, self.summary.means
        return Pause.CENTERS_MOVED if has_moved else Pause.NO_ROW_MOVED

    def new_objectives(self) -> Vector:
        first, self.reported = self.reported, len(self.objectives)
        return np.array(self.objectives[first:])

    def labels(self) -> "PartLabels":
        return self.rows.labels_by(self.assignment, self.summary.sizes)

    def means(self) -> Matrix:
        return self.centers

    def refill_candidates(self) -> tuple[Labels, Vector, Array]:
        found = self.rows.map("Refilling a cluster", _farthest, self.assignment)
        self.candidates, labels, squares = map(np.concatenate, zip(*found, strict=True))
        return labels, squares, self.summary.sizes

    def relabel(self, rows: list[int], clusters: list[int]) -> None:
        for (part, row), cluster in zip(self.candidates[rows].tolist(), clusters, strict=True):
            self.assignment.refills.setdefault(part, {})[row] = cluster

    def _pass(self) -> tuple[Summary, str]:
        """The clusters, and a digest of the labels."""
        digest, doing = hashlib.sha256(), f"Pass {len(self.objectives) + 1} over the rows"

        def summaries() -> Any:
            for summary, own in self.rows.map(doing, _step, self.assignment, self.measures_sse):
                digest.update(own)
                yield summary

        return Summary.total(summaries()), digest.hexdigest()

    def _objective(self) -> float:
        masses, means = self.summary.masses, self.summary.means
        if self.rows.on_sphere:
            return max(float(masses @ (1 - np.linalg.norm(means, axis=1))), 0.0)
        if not self.measures_sse:
            whole = self.rows.overall
            sse = whole.sse - masses @ np.square(means - whole.means).sum(axis=1)
            if sse > _LEAST_SHARE * whole.sse:
                return float(sse)
            self.measures_sse = True
            self.summary, _ = self._pass()
        return float(self.summary.sse)

    def _save(self) -> None:
        if self.checkpoint:
            with (
                suppress(InputError),
                replacing(self.checkpoint) as draft,
                draft.open("wb") as file,
            ):
                np.savez(file, centers=self.centers, objectives=self.objectives, digest=self.digest)

    def _resume(self, last_pass: int) -> bool:
        """Take up a killed fit of the same rows and start, unless it had gone too far."""
        saved = _read(self.checkpoint) if self.checkpoint else None
        if saved is None or len(saved["objectives"]) > last_pass:
            return False
        self.centers, self.digest = saved["centers"], str(saved["digest"])
        self.objectives = saved["objectives"].tolist()
        progress.report(f"Going on after pass {len(self.objectives)} of an interrupted fit.", 0, 0)
        return True


def _read(checkpoint: Path) -> dict[str, Array] | None:
    try:
        with np.load(checkpoint) as saved:
            return dict(saved)
    except (OSError, ValueError, EOFError, BadZipFile):
        return None


def _step(
    part: LoadedPart, distance: Distance, assignment: Assignment, with_sse: bool
) -> tuple[Summary, bytes]:
    rows, labels = part.prepared(distance), assignment.labels(part)
    counted = labels if rows.weights is None else labels[rows.weights > 0]
    summary = Summary.of(rows, labels, len(assignment.centers), with_sse)
    return summary, hashlib.sha256(counted.data).digest()


def _farthest(
    part: LoadedPart, distance: Distance, assignment: Assignment
) -> tuple[Array, Labels, Vector]:
    """The part's number and row, label and square of each row that a refill might take.

    Fewer than k clusters are empty and fewer than k rows alone, so 2k rows are enough.
    """
    labels, masses = assignment.labels(part), part.prepared(distance).masses
    distances = distance.own_distances(part.rows, labels, assignment.centers)
    squares = 2 * distances if part.prepared(distance).on_sphere else distances**2
    order = np.argsort(-squares, kind="stable")
    rows = np.sort(order[masses[order] > 0][: 2 * len(assignment.centers)])
    return np.column_stack([np.full(len(rows), part.number), rows]), labels[rows], squares[rows]
