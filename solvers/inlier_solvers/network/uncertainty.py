"""How far a true reading may lie from its fill, and from what the other sensors expect.

A sensor's own curve gives a variance in its gaps that is right if all the others are read. With
none of them read, the variance is that of the sensor taken alone. In between, it moves from the
first to the second by the share of the others' information that is lost at that time.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from inlier_solvers.core.arrays import Array
from inlier_solvers.network.inference import State
from inlier_solvers.network.smoother import gap_variance

_WINDOW = 25  # steps


def fill_variance(state: State) -> Array:
    """At each row. Where the node has a reading, it is that of a second reading close by."""
    process, grid = state.process, state.readings.grid
    own = np.where(state.is_gap, gap_variance(process.own_spectrum, state.is_gap), 0)
    extra = np.maximum(gap_variance(process.total_spectrum(), state.is_gap) - own, 0)
    own = np.maximum(own, 1 / np.mean(1 / process.own_spectrum, axis=0))
    variance = (
        grid.to_rows(own) * _unseen_widening(state) + grid.to_rows(extra) * state.expectation.lost
    )
    return variance * grid.to_rows(_liveliness(state)) + state.readings.resolutions**2 / 12


def expectation_variance(state: State) -> Array:
    own = _residual_variance(state) * state.readings.grid.to_rows(_liveliness(state))
    return own + state.expectation.doubt


def _residual_variance(state: State) -> Array:
    residual = state.readings.z - state.expectation.mean
    is_trusted = ~np.isnan(residual) & (state.blame.probability <= 0.5)
    return np.square(residual).sum(axis=0, where=is_trusted) / np.maximum(is_trusted.sum(axis=0), 1)


def _unseen_widening(state: State) -> Array:
    """Loadings fit the readings that they were learnt from better than any others."""
    seen = np.maximum(np.mean(~state.is_gap[: state.readings.grid.size], axis=0), 0.05)
    return 1 + 0.15 / seen


def _liveliness(state: State) -> Array:
    """At each node: the variance of the surprises about then, over the usual one.

    It averages the sensor's own, as far as it was read, with the network's.
    """
    size = state.readings.grid.size
    is_read = ~state.is_gap[:size]
    squares = np.square(state.process.times_precision(state.mean)[:size]) * is_read
    squares /= squares.sum(axis=0) / np.maximum(is_read.sum(axis=0), 1) + 1e-300
    totals = uniform_filter1d(squares, _WINDOW, axis=0) * _WINDOW
    counts = uniform_filter1d(is_read.astype(float), _WINDOW, axis=0) * _WINDOW
    network = (totals.sum(axis=1) + _WINDOW) / (counts.sum(axis=1) + _WINDOW)
    return np.maximum(totals + _WINDOW * (0.3 + 0.7 * network[:, None]), 0) / (counts + _WINDOW)
