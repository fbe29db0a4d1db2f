"""Joining dependent attributes, which k-means finds, into composite ones."""

from itertools import combinations
from math import ceil, prod

import numpy as np

from kmx.algorithms.classifiers.attributes import Coded
from kmx.algorithms.lloyd import lloyd
from kmx.algorithms.spss import spss_rows
from kmx.core.arrays import Array, Matrix
from kmx.metrics.partition import cross_table
from kmx.rows.dense import DenseRows

Groups = list[tuple[int, ...]]


def associations(training: Coded) -> Matrix:
    """Cramér's V of each pair, rounded so that attributes which are alike tie exactly."""
    codes = [np.unique(row, return_inverse=True)[1] for row in training.codes]
    strengths = np.eye(len(codes))
    for q, r in combinations(range(len(codes)), 2):
        strengths[q, r] = strengths[r, q] = _cramers_v(cross_table(codes[q], codes[r]))
    return strengths.round(12)


def _cramers_v(table: Array) -> float:
    """For a table with no empty row or column. It is 0 if either attribute is constant."""
    n, freedom = table.sum(), min(table.shape) - 1
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / n
    return np.sqrt(((table - expected) ** 2 / expected).sum() / (n * freedom)) if freedom else 0.0


def dependent_groups(training: Coded, threshold: float, max_levels: int) -> Groups:
    """Split the attributes into groups, most of which hold just one."""
    strengths = associations(training)
    rows = DenseRows(strengths)
    clusters = lloyd(rows, strengths[spss_rows(rows, ceil(rows.n / 2))]).labels
    pairs = np.argwhere(np.triu((clusters[:, None] == clusters) & (strengths >= threshold), 1))
    sizes = training.sizes.tolist()
    group_of: Groups = [(q,) for q in range(rows.n)]
    for q, r in pairs[np.argsort(-strengths[pairs[:, 0], pairs[:, 1]], kind="stable")].tolist():
        joined = tuple(sorted({*group_of[q], *group_of[r]}))
        if prod(sizes[member] for member in joined) <= max_levels:
            for member in joined:
                group_of[member] = joined
    return sorted(set(group_of))


def combined(coded: Coded, groups: Groups) -> Coded:
    """One attribute per group, with a level for each combination of its members' levels."""
    firsts = [group[0] for group in groups]
    codes, sizes = coded.codes[firsts], coded.sizes[firsts]
    for g, group in enumerate(groups):
        for q in group[1:]:
            unseen = (codes[g] == sizes[g]) | (coded.codes[q] == coded.sizes[q])
            sizes[g] *= coded.sizes[q]
            codes[g] = np.where(unseen, sizes[g], codes[g] * coded.sizes[q] + coded.codes[q])
    return Coded(codes, sizes)
