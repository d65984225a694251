"""Find the rank from below: add the factors that the residual shows, and drop those that die.

Starting at full rank lets the factors absorb occluders before the noise can claim them.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from inlier_solvers.lowrank.gaussians import Gaussians, positions
from inlier_solvers.lowrank.svd import top_singular

from .inputs import Array, View
from .state import State
from .subspace import Subspace

ABOVE_NOISE = 1.05  # times the largest singular value of pure noise
ABOVE_NOISE_IN_ONE_VIEW = 1.1
NEAR_LARGEST = 0.7  # weaker directions wait until the stronger ones are fitted
SPARE = 6  # directions sought beyond those that there is room for
NEW_VARIANCE = 1e-2
DEAD, DOUBTFUL = 0.1, 0.7  # a factor's signal share


def largest(views: list[View], max_rank: int) -> int:
    """The most factors that the user allows and the data can bear."""
    width = sum(int(view.scaling.informative.sum()) for view in views)
    return max(0, min(max_rank, views[0].shape[0] - 1, width - 1))


def new_directions(
    state: State, most: int, seed: int, each_view: bool = False
) -> tuple[Array, Array]:
    """Sample patterns (n, count) that stand out of the weighted residual, strongest first.

    Returns up to `most` that are ready to become factors, and the others.
    """
    scores, energy = _scores(state)
    widths = [int(view.scaling.informative.sum()) for view in state.views]
    directions, heights = _leading(scores, energy.sum(axis=0), sum(widths), most + SPARE, seed)
    ready = np.count_nonzero(heights[:most] > max(ABOVE_NOISE, NEAR_LARGEST * heights[0]))
    found = directions[:, heights > ABOVE_NOISE]
    if found.size or len(widths) == 1 or not each_view:
        return found[:, :ready], found[:, ready:]

    # A factor private to a narrow view drowns among the features of all the others.
    best, private = ABOVE_NOISE_IN_ONE_VIEW, found
    for part, own, width in zip(_by_view(scores, state), energy, widths, strict=True):
        if width > 1:
            direction, height = _leading(part, own, width, 1, seed)
            if height[0] > best:
                best, private = height[0], direction
    return private, found


def leading_directions(state: State, count: int, seed: int) -> Array:
    """The strongest patterns, whether or not they stand out."""
    scores, energy = _scores(state)
    return _leading(scores, energy.sum(axis=0), scores.shape[1], count, seed)[0]


def principal_residuals(state: State, views: Iterable[int], count: int, seed: int) -> Array:
    """The principal components of some standardised views' residuals.

    No noise level weighs them: a few features that vary together have passed that off as noise.
    """
    parts = []
    for index in views:
        parts.append(np.empty(state.views[index].shape, np.float32))
        for tile, weight in state.weights(index):
            parts[-1][tile.rows, tile.columns] = (weight > 0) * state.subspace.residual(index, tile)
    residuals = np.hstack(parts)
    return _leading(residuals, np.ones(len(residuals)), residuals.shape[1], count, seed)[0]


def _by_view(scores: Array, state: State) -> list[Array]:
    return np.split(scores, np.cumsum([view.shape[1] for view in state.views])[:-1], axis=1)


def _scores(state: State) -> tuple[Array, Array]:
    """Weight × residual with features of equal expected size, and that size² per view and sample.

    The expectation counts the posterior variance, which makes up for what the fit has absorbed.
    """
    n, widths = state.views[0].shape[0], [view.shape[1] for view in state.views]
    scores, energy = np.empty((n, sum(widths)), np.float32), np.zeros((len(widths), n))
    for index, part in enumerate(_by_view(scores, state)):
        view, errors, precision = (
            state.views[index],
            state.errors[index],
            state.bin_precision(index),
        )
        expected = precision**2 * errors.histogram.mean / errors.unit
        sizes = np.full(widths[index], 1e-30)
        for tile, values in errors.spread_out(view, expected):
            sizes[tile.columns] += values.sum(axis=0)
        for tile, values in errors.spread_out(view, expected):
            energy[index, tile.rows] += values @ (1 / sizes[tile.columns]).astype(view.dtype)
        scale = np.sqrt(state.features[index].precision / sizes).astype(view.dtype)
        for tile, weight in errors.spread_out(view, precision):
            weight *= state.subspace.residual(index, tile)
            part[tile.rows, tile.columns] = weight * scale[tile.columns]
    return scores, energy


def _leading(
    scores: Array, energy: Array, width: int, count: int, seed: int
) -> tuple[Array, Array]:
    """Leading sample patterns, and their singular values over √n + √d, the edge of pure noise.

    That edge holds once samples are of equal size too (Marchenko-Pastur).
    """
    size = np.sqrt(energy)[:, None]
    scale = np.divide(np.sqrt(width), size, out=np.zeros_like(size), where=size > 1e-15)
    scale = scale.astype(np.float32)
    seen = np.count_nonzero(scale)
    left, values = top_singular(scores, scale, count, seed)
    directions = left * size
    directions /= np.maximum(np.sqrt(np.mean(directions**2, axis=0)), 1e-30)
    return directions, values / max(np.sqrt(seen) + np.sqrt(width), 1.0)


def with_factors(subspace: Subspace, directions: Array) -> Subspace:
    """New factors along `directions`. Their loadings are zero until the next update."""
    old, count = subspace.rank + 1, directions.shape[1]
    widen = np.eye(old, old + count)

    def widened(rows: Gaussians) -> Gaussians:
        new = rows.mapped(widen, rows.log_det + len(rows.mean) * count * np.log(NEW_VARIANCE))
        new.covariance[:, positions(old + count).diagonal()[old:]] = NEW_VARIANCE
        return new

    factors = widened(subspace.factors)
    factors.mean[:, old:] = directions
    totals = np.column_stack([subspace.relevance_totals, *[subspace.lengths] * count])
    loadings = tuple(map(widened, subspace.loadings))
    return replace(subspace, factors=factors, loadings=loadings, relevance_totals=totals)


def signal_shares(subspace: Subspace) -> Array:
    """Per factor, the part of its R L that is posterior mean. Near 0, the factor has died."""
    known = np.array(
        [(rows.mean**2).sum(axis=0) for rows in (*subspace.loadings, subspace.factors)]
    )
    whole = np.einsum("vii->vi", subspace.grams)
    return (known[:-1].sum(axis=0) / whole[:-1].sum(axis=0) * known[-1] / whole[-1])[1:]


def without_factors(state: State, dropped: Array) -> State:
    """The state refitted once without some factors (a mask)."""
    subspace, kept = state.subspace, np.concatenate([[True], ~dropped])
    narrow = np.eye(len(kept))[:, kept]
    # Both log determinants are found again by the updates below.
    subspace = replace(
        subspace,
        factors=subspace.factors.mapped(narrow, np.nan),
        loadings=tuple(rows.mapped(narrow, np.nan) for rows in subspace.loadings),
        relevance_totals=subspace.relevance_totals[:, kept],
    )
    subspace = subspace.with_new_loadings(state.weights).with_new_factors(state.weights)
    return replace(state, subspace=subspace.with_new_relevance()).with_new_noise()
