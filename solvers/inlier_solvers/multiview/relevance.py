"""Let a relevance λ jump to its best value, with q(L) following exactly.

Where a view has little use for a factor (or for offsets), λ should grow without limit. Taking
turns between equations 33 and 41 then adds only a constant to it per iteration.
"""

from dataclasses import replace

import numpy as np

from inlier_solvers.lowrank.relevance import best_relevance

from .subspace import RELEVANCE_RATE, Subspace

UNCERTAIN = 0.25  # posterior over prior variance, from which the plain updates are slow


def with_relevance_jumps(subspace: Subspace) -> Subspace:
    """Never lowers the bound, provided that q(L) has just been updated."""
    loadings, totals = list(subspace.loadings), subspace.relevance_totals.copy()
    for view, rows in enumerate(subspace.loadings):
        relevance = subspace.relevance[view]
        uncertainty = relevance * rows.total_covariance.diagonal() / len(rows.mean)
        for column in np.flatnonzero(uncertainty > UNCERTAIN).tolist():
            origin = 0.0 if column else subspace.origins[view]
            loadings[view], multiple = best_relevance(
                loadings[view], column, relevance[column], origin, RELEVANCE_RATE
            )
            rate = (RELEVANCE_RATE + totals[view, column] / 2) / multiple
            totals[view, column] = 2 * (rate - RELEVANCE_RATE)
    return replace(subspace, loadings=tuple(loadings), relevance_totals=totals)
