"""Score whole samples: one that failed in a view, or whose view belongs to another sample."""

import numpy as np

from .gaussians import from_natural
from .inputs import Array, View
from .subspace import Subspace, Weights
from .tails import column_medians
from .view_noise import ViewNoise


def outlier_scores(
    subspace: Subspace, weights: Weights, views: list[View], noises: list[ViewNoise]
) -> Array:
    """(n, views): the largest of three signs of trouble, each in robust stds above its median.

    The signs are that the view's factors contradict those of the other views, that they are
    extreme, and that they leave large residuals. A sample that a view lacks scores 0 there.
    """
    misfit = np.column_stack(
        [_misfit(subspace, at, *pair) for at, pair in enumerate(zip(views, noises, strict=True))]
    )
    seen = ~np.isnan(misfit)
    (n, count), prior = seen.shape, subspace.relevance[-1, 1:]
    signs = [misfit]
    if subspace.rank:
        whole = subspace.factor_evidence(weights, n, range(count))
        together = _log_evidence(*whole, prior)[0]
        centre = column_medians(subspace.factors.mean[:, 1:])
        conflict, distance = np.zeros((2, n, count))
        for view in range(count):
            precision, shift = subspace.factor_evidence(weights, n, [view])
            alone, factors = _log_evidence(precision, shift, prior)
            distance[:, view] = np.sqrt(np.square(factors - centre) @ prior)
            if count > 1:
                others = _log_evidence(whole[0] - precision, whole[1] - shift, prior)[0]
                conflict[:, view] = alone + others - together  # ln Bayes factor: not one sample
        conflict[seen.sum(axis=1) < 2] = np.nan
        signs += [conflict, distance]
    scores = [_standardised(np.where(seen, sign, np.nan)) for sign in signs]
    return np.nan_to_num(np.fmax.reduce(scores))


def _misfit(subspace: Subspace, index: int, view: View, noise: ViewNoise) -> Array:
    """Each sample's mean ln(1 + z²), in which a few wrong cells count for little."""
    totals, counts, precision = *np.zeros((2, view.shape[0])), noise.usual_precision
    for tile in view.tiles:
        seen = np.ones(tile.values.shape) if tile.missing is None else ~tile.missing
        squares = np.square(subspace.residual(index, tile)) * precision[tile.columns]
        totals[tile.rows] += (np.log1p(squares) * seen).sum(axis=1)
        counts[tile.rows] += seen.sum(axis=1)
    return totals / np.where(counts > 0, counts, np.nan)


def _log_evidence(precision: Array, shift: Array, prior: Array) -> tuple[Array, Array]:
    """Per sample, ln ∫ N(r | 0, 1/prior) exp(shift·r − r' precision r / 2) dr, and the mean r."""
    log_dets = np.empty(len(shift))
    mean = from_natural(precision, prior, shift, log_dets).mean
    return ((mean * shift).sum(axis=1) + log_dets + np.log(prior).sum()) / 2, mean


def _standardised(values: Array) -> Array:
    offsets = values - column_medians(values)
    spread = 1.4826 * column_medians(np.abs(offsets))
    return offsets / np.where(spread > 0, spread, np.inf)
