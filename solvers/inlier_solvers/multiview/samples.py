"""Score whole samples: one that failed in a view, or whose view belongs to another sample."""

import numpy as np

from inlier_solvers.lowrank.gaussians import from_natural

from .inputs import Array, View
from .subspace import Subspace, Weights
from .tails import column_medians
from .view_noise import ViewNoise

FAR = 10.0  # stds; a cell further off counts for no more
WIDE = 20  # features, from which a sample's values cannot be alike by chance
FLAT = 1e-3  # of the typical variance; a flatter sample counts for no more
TINY = 1e-30


def outlier_scores(
    subspace: Subspace, weights: Weights, views: list[View], noises: list[ViewNoise]
) -> Array:
    """(n, views): the largest of four signs of trouble, each in robust stds above its median.

    The sample's residuals are large, its values are extreme, they hardly vary, or its factors
    contradict those of the other views. A sample that a view lacks scores 0 there.
    """
    own = [
        _own_signs(subspace, at, *pair) for at, pair in enumerate(zip(views, noises, strict=True))
    ]
    signs = list(np.stack(own, axis=-1))
    seen = ~np.isnan(signs[0])
    if subspace.rank and len(views) > 1:
        comparable = seen & (seen.sum(axis=1, keepdims=True) > 1)
        signs.append(np.where(comparable, _conflict(subspace, weights, *seen.shape), np.nan))
    return np.nan_to_num(np.fmax.reduce([_standardised(sign) for sign in signs]))


def _own_signs(subspace: Subspace, index: int, view: View, noise: ViewNoise) -> Array:
    """(3, n): misfit, extremity and flatness, each on a scale that makes it about symmetric."""
    scaling, medians = view.scaling, column_medians(view.dense())
    unit, spread = scaling.unit / scaling.typical_unit, scaling.spread / scaling.typical_unit
    level = (scaling.centre - np.median(scaling.centre)) / scaling.typical_unit
    totals = np.zeros((7, view.shape[0]))
    for tile in view.tiles:
        at = tile.columns
        misfit = _damped_square(subspace.residual(index, tile) * np.sqrt(noise.usual_precision[at]))
        extremity = _damped_square((tile.values - medians[at]) * unit[at] / spread[at])
        given, typical_square = level[at] + unit[at] * tile.values, level[at] ** 2 + spread[at] ** 2
        seen = np.ones(given.shape) if tile.missing is None else ~tile.missing
        parts = 1.0, misfit, extremity, given, given**2, level[at], typical_square
        totals[:, tile.rows] += [(part * seen).sum(axis=1) for part in parts]
    misfit, extremity, *moments = totals[1:] / np.where(totals[0] > 0, totals[0], np.nan)
    # The variance across the features that a sample has, and what is typical of those.
    own, typical = (np.abs(moments[at + 1] - moments[at] ** 2) + TINY for at in (0, 2))
    flatness = np.where(totals[0] >= WIDE, -np.log(FLAT + own / typical), np.nan)
    return np.array([np.log(misfit + TINY), np.sqrt(extremity), flatness])


def _damped_square(z: Array) -> Array:
    """ln(1 + z²): in its mean, a few wrong cells count for little."""
    return np.log1p(np.square(np.minimum(np.abs(z), FAR)))


def _conflict(subspace: Subspace, weights: Weights, n: int, count: int) -> Array:
    """(n, views): the log Bayes factor for a view and the others being of different samples."""
    prior, whole = subspace.relevance[-1, 1:], subspace.factor_evidence(weights, n, range(count))
    conflict = np.empty((n, count))
    for view in range(count):
        precision, shift = subspace.factor_evidence(weights, n, [view])
        others = _log_evidence(whole[0] - precision, whole[1] - shift, prior)
        conflict[:, view] = _log_evidence(precision, shift, prior) + others
    return conflict - _log_evidence(*whole, prior)[:, None]


def _log_evidence(precision: Array, shift: Array, prior: Array) -> Array:
    """Per sample, ln ∫ N(r | 0, 1/prior) exp(shift·r − r' precision r / 2) dr."""
    log_dets = np.empty(len(shift))
    mean = from_natural(precision, prior, shift, log_dets).mean
    return ((mean * shift).sum(axis=1) + log_dets + np.log(prior).sum()) / 2


def _standardised(values: Array) -> Array:
    offsets = values - column_medians(values)
    spread = 1.4826 * column_medians(np.abs(offsets))
    return offsets / np.where(spread > 0, spread, np.inf)
