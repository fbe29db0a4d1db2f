"""Rows that lie far from the rest: a few wild ones, or a small group that is truly apart."""

import numpy as np
from scipy.spatial.distance import cdist

from kmx.core.arrays import Array, Matrix, Vector
from kmx.core.sampling import sample_rows
from kmx.data.preparation.taming import few
from kmx.rows.base import Rows
from kmx.rows.dense import DenseRows
from kmx.segmentation.sheet import Sheet

FAR = 3  # Times the radius that holds all but a few rows.
MOST_WILD = 0.05  # Where more of the rows than this have a wild value, these are not a few.
LEAST_GROUP, MOST_GROUPS = 20, 5
MOST_AROUND = 0.1  # The rows just outside a group, as a share of its own.
TRIED_ROWS = 500
NO_ROWS = np.zeros(0, int)


def find_far(sheet: Sheet, rows: Rows) -> tuple[Array, list[Array]]:
    """The rows with a wild value, and those so far out that k-means would give them a cluster.

    Returns the numbers of those that stray, and of each group that deserves a cluster.
    """
    middle = np.median(rows.sample(max(2**20 // rows.d, 9)).take(slice(None)), axis=0)
    squares, last = rows.squares_to_point(middle), rows.n - 1 - few(rows.n)
    usual, wild = np.partition(squares, last)[last], np.unique(sheet.wild.row)
    found = np.flatnonzero((squares > FAR**2 * usual) & (usual > 0))
    found = np.union1d(found, wild if len(wild) <= MOST_WILD * rows.n else NO_ROWS)
    counting = found[rows.masses[found] > 0]
    if len(counting) < LEAST_GROUP or not isinstance(rows, DenseRows):
        return found, []
    X = _as_measured(sheet, rows, counting)
    groups = [counting[group] for group in _groups(X, middle, np.sqrt(usual))]
    return np.setdiff1d(found, np.concatenate([NO_ROWS, *groups])), groups


def _as_measured(sheet: Sheet, rows: Rows, which: Array) -> Matrix:
    """Prepared, but not pulled in: at the fences, any tail would look like a tight group."""
    if not sheet.preparation.fences:
        return rows.take(which)
    steps = sheet.preparation.model_copy(update={"fences": {}})
    frame = sheet.table.frame.loc[sheet.frame.index[which]]
    with np.errstate(all="ignore"):  # A value too low for the logarithm is in no group.
        return steps.transform(frame[steps.columns].to_numpy(float), frame)


def _groups(X: Matrix, middle: Vector, radius: float) -> list[Array]:
    """Rows that lie as close together as the usual ones do, far out and with space around them."""
    groups, left = [], np.flatnonzero(np.isfinite(X).all(axis=1))
    for _ in range(MOST_GROUPS):
        if len(left) < LEAST_GROUP:
            break
        tried = X[left[sample_rows(len(left), TRIED_ROWS)]]
        is_near = cdist(tried, tried) <= radius
        center = np.median(tried[is_near[is_near.sum(axis=1).argmax()]], axis=0)
        distances = np.linalg.norm(X - center, axis=1)
        group = left[distances[left] <= radius]
        left = left[distances[left] > 2 * radius]
        if len(group) < LEAST_GROUP or np.linalg.norm(center - middle) <= FAR * radius:
            continue
        around = np.count_nonzero(distances <= 2 * radius) - len(group)
        # One value in the column that sets them apart, such as an age of 999, is a code for a gap.
        is_code = np.ptp(X[group, np.abs(center - middle).argmax()]) == 0
        if around <= MOST_AROUND * len(group) and not is_code:
            groups.append(group)
    return groups
