"""Lloyd's passes over parts. Only centres and summaries travel, and no label is kept."""

import hashlib
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np

from kmx.core import progress
from kmx.core.arrays import Array, Labels, Matrix, Vector
from kmx.core.errors import InputError
from kmx.core.files import replacing
from kmx.rows.base import Pause
from kmx.rows.parts.labels import Assignment, PartLabels
from kmx.rows.parts.part import LoadedPart
from kmx.rows.parts.summary import Summary

if TYPE_CHECKING:
    from kmx.rows.parts.rows import PartRows

_LEAST_SHARE = 1e-5  # An SSE that is less of the terms that were rounded is measured instead.


class PartSteps:
    """A pass depends on the centres alone, so any worker can redo any part of it."""

    def __init__(self, rows: "PartRows", start: Matrix) -> None:
        self.rows, self.k, self.centers = rows, len(start), np.array(start, np.float64)
        self.assignment = Assignment(self.centers, rows.distance)
        self.objectives: list[float] = []
        self.reported, self.digest, self.measures_sse = 0, "", False
        key = hashlib.sha256(repr([part.stamp for part in rows.parts]).encode())
        key.update(repr(vars(rows.distance)).encode() + self.centers.tobytes())
        key.update(rows.overall.means.tobytes())  # They show the preparation.
        self.checkpoint = rows.checkpoints and rows.checkpoints / f"{key.hexdigest()[:32]}.npz"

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

    def labels(self) -> PartLabels:
        return PartLabels(self.rows, self.assignment, self.summary.sizes)

    def means(self) -> Matrix:
        return self.centers

    def refill_candidates(self) -> tuple[Labels, Vector, Array]:
        found = self.rows.map("Refilling a cluster", partial(_farthest, self.assignment))
        self.candidates, labels, squares = map(np.concatenate, zip(*found, strict=True))
        return labels, squares, self.summary.sizes

    def relabel(self, rows: list[int], clusters: list[int]) -> None:
        for (part, row), cluster in zip(self.candidates[rows].tolist(), clusters, strict=True):
            self.assignment.refills.setdefault(part, {})[row] = cluster

    def _pass(self) -> tuple[Summary, str]:
        """The clusters, and a digest of the labels."""
        digest, total = hashlib.sha256(), None
        step = partial(_step, self.assignment, self.measures_sse)
        for summary, own in self.rows.map(f"Pass {len(self.objectives) + 1} over the rows", step):
            digest.update(own)
            total = Summary.total([total, summary])
        assert total is not None
        return total, digest.hexdigest()

    def _objective(self) -> float:
        masses, means = self.summary.masses, self.summary.means
        if self.rows.on_sphere:
            return max(float(masses @ (1 - np.linalg.norm(means, axis=1))), 0.0)
        if not self.measures_sse:
            whole, gaps = self.rows.overall.sse, means - self.rows.overall.means
            sse = whole - masses @ np.square(gaps).sum(axis=1)
            if sse > _LEAST_SHARE * (whole + masses @ np.abs(gaps * means).sum(axis=1)):
                return float(sse)
            self.measures_sse = True
            self.summary, _ = self._pass()
        return float(self.summary.sse)

    def _save(self) -> None:
        if self.checkpoint:
            with suppress(InputError), replacing(self.checkpoint) as new, new.open("wb") as file:
                np.savez(file, centers=self.centers, objectives=self.objectives, digest=self.digest)

    def _resume(self, last_pass: int) -> bool:
        """Take up a killed fit of the same rows and start, unless it had gone too far."""
        if self.checkpoint:
            with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(self.checkpoint) as z:
                if len(z["objectives"]) <= last_pass:
                    saved = z["centers"], str(z["digest"]), z["objectives"].tolist()
                    self.centers, self.digest, self.objectives = saved
        if passes := len(self.objectives):
            progress.report(f"Going on after pass {passes} of an interrupted fit.", 0, 0)
        return passes > 0


def _step(assignment: Assignment, with_sse: bool, part: LoadedPart) -> tuple[Summary, bytes]:
    rows, labels = part.prepared(assignment.distance), assignment.labels(part)
    counted = labels if rows.weights is None else labels[rows.weights > 0]
    summary = part.summary.of(rows, labels, len(assignment.centers), with_sse)
    return summary, hashlib.sha256(counted.data).digest()


def _farthest(assignment: Assignment, part: LoadedPart) -> tuple[Array, Labels, Vector]:
    """The part's number and row, label and square of each row that a refill might take.

    Fewer than k clusters are empty and fewer than k rows alone, so 2k rows are enough.
    """
    distance = assignment.distance
    labels, masses = assignment.labels(part), part.prepared(distance).masses
    distances = distance.own_distances(part.rows, labels, assignment.centers)
    squares = 2 * distances if part.prepared(distance).on_sphere else distances**2
    order = np.argsort(-squares, kind="stable")
    rows = np.sort(order[masses[order] > 0][: 2 * len(assignment.centers)])
    return np.column_stack([np.full(len(rows), part.number), rows]), labels[rows], squares[rows]
