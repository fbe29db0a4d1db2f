"""How far the centres' moves can have lowered a row's distance to any centre but its own."""

import math

import numpy as np

from kmx.kernels import simd
from kmx.kernels.dense.state import ADDED_MASS, REMOVED_MASS, SSE, STATS, LloydState
from kmx.kernels.simd import F64_WIDTH, helper, inline_helper

_NEIGHBOUR_RADII = 3.0
_FARTHEST = 2.0**50  # Short of where a remote centre's distance is no longer a true upper bound.


@helper
def set_rival_drifts(fit: LloydState) -> None:
    """The largest drift in each group. With one group, also the largest near each cluster."""
    group_drifts, fastest = fit.drifts + fit.k, 0
    for group in range(fit.groups):
        group_drifts[group] = 0
    for j in range(fit.k):
        group_drifts[j >> fit.group_bits] = max(group_drifts[j >> fit.group_bits], fit.drifts[j])
        fastest = j if fit.drifts[j] > fit.drifts[fastest] else fastest
    if fit.groups == 1 and fit.source.n >= 64 * fit.k:
        total = 0.0
        for j in range(fit.k):
            total += _set_local_drift(fit, j, fastest) * fit.sizes[j]
        fit.uses_local_drifts[0] = total < 0.7 * group_drifts[0] * fit.source.n


@inline_helper
def _set_local_drift(fit: LloydState, own: int, fastest: int) -> np.float32:
    """A centre that moves fast but far away, as an outlier's does, need not loosen a row's bound.

    Either it is a neighbour, and counts by its drift; or it is at least its distance from the row's
    own centre, less the upper bound, from the row (after Ryšavý and Hamerly, 2016).
    """
    stats, width, scale = fit.stats + STATS * own, fit.source.width, fit.qrows.scale
    center, stored_scale = fit.centers + own * width, scale * fit.source.divisor
    mean_square = stats[SSE] / (stats[ADDED_MASS] + stats[REMOVED_MASS])
    reach, far, drift = (_NEIGHBOUR_RADII * scale) ** 2 * mean_square, _FARTHEST**2, np.float32(0)
    for turn in range(-1, fit.k):  # In many columns all are neighbours, and the first settles it.
        j = fastest if turn < 0 else turn
        if fit.drifts[j] > drift and j != own:
            squares, other = simd.splat_f64x8(0.0), fit.centers + j * width
            for f in range(0, width, F64_WIDTH):
                gaps = (simd.load_f64x8(center, f) - simd.load_f64x8(other, f)) * stored_scale
                squares += gaps * gaps
            square = simd.lane_sum(squares)
            if square < reach:
                drift = fit.drifts[j]
            else:
                far = min(far, square)
    terms = fit.local_drifts + 4 * own
    terms[0], terms[1] = fit.drifts[own], drift
    terms[2] = math.sqrt(far) * (1 - 1e-6) - fit.qrows.absolute_error
    return drift
