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
_STRETCHES, _SLOW_FACTORS = 40, 3


def fill_variance(state: State) -> Array:
    """At each row. Where the node has a reading, it is that of a second reading close by."""
    process, grid = state.process, state.readings.grid
    spectra, is_gap = (process.own_spectrum, process.total_spectrum()), state.posterior[1]
    own, alone = (gap_variance(process.bands.between_harmonics(one), is_gap) for one in spectra)
    extra = np.maximum(alone - own, 0)
    own = np.maximum(own, 1 / np.mean(1 / process.own_spectrum, axis=0))
    variance = (
        own[grid.nearest] + _from_loadings(state) + extra[grid.nearest] * state.expectation.lost
    )
    variance = (variance + _between_nodes(state)) * _liveliness(state)[grid.nearest]
    return variance + state.readings.resolutions**2 / 12


def _between_nodes(state: State) -> Array | float:
    """As of a Brownian bridge: for a row between nodes, and for nodes between readings."""
    readings, mean = state.readings, state.posterior[0][: state.readings.grid.size]
    offsets = np.abs(readings.grid.offsets)[:, None]
    if not offsets.any():
        return 0.0
    bridge, is_read = offsets * (1 - offsets), ~np.isnan(readings.z)
    own = (bridge * is_read).sum(axis=0) / np.maximum(is_read.sum(axis=0), 1)
    return (bridge + own) * np.square(np.diff(mean, 2, axis=0)).mean(axis=0) / 8


def expectation_variance(state: State) -> Array:
    own = _residual_variance(state) * _liveliness(state)[state.readings.grid.nearest]
    return own + state.expectation.doubt


def _residual_variance(state: State) -> Array:
    residual = state.readings.z - state.expectation.mean
    is_trusted = ~np.isnan(residual) & (state.blame.probability <= 0.5)
    return np.square(residual).sum(axis=0, where=is_trusted) / np.maximum(is_trusted.sum(axis=0), 1)


def _from_loadings(state: State) -> Array:
    """At each row: the variance of a regression on the network's slow course, which grows where
    that course leaves what the sensor was read in.
    """
    size, (mean, is_gap) = state.readings.grid.size, state.posterior
    width, is_read = max(size // _STRETCHES, 1), ~is_gap[:size]
    slow = uniform_filter1d(mean[:size], width, axis=0)
    axes = np.linalg.eigh(np.atleast_2d(np.cov(slow.T)))[1][:, -_SLOW_FACTORS:]
    design = np.column_stack([np.ones(size), (slow - slow.mean(axis=0)) @ axes])
    squares = np.einsum("ti,tj->tij", design, design).reshape(size, -1)
    seen = (is_read.T @ squares / width).reshape(-1, *design.shape[1:] * 2)
    spectrum = state.process.bands.between_harmonics(state.process.own_spectrum)
    slow_noise = spectrum[1 : _STRETCHES // 2].mean(axis=0) / width
    prior = np.eye(design.shape[1]) * slow_noise[:, None, None] * len(axes)
    covariances = (
        np.linalg.inv(seen + prior + 1e-9 * np.eye(design.shape[1])) * slow_noise[:, None, None]
    )
    variance = squares @ covariances.reshape(len(axes), -1).T + _beyond_experience(
        state, design[:, -1]
    )
    return (variance * ~is_read)[state.readings.grid.nearest]


def _beyond_experience(state: State, course: Array) -> Array:
    """Where the network has gone further than a sensor ever saw, the part of it that the others
    cannot tell may go as far as a typical sensor of its quantity.
    """
    readings, is_read = state.readings, ~state.posterior[1][: len(course)]
    course = np.broadcast_to(course[:, None] / (course.std() + 1e-9), is_read.shape)
    low, high = (
        course.min(axis=0, where=is_read, initial=np.inf),
        course.max(axis=0, where=is_read, initial=-np.inf),
    )
    reach = np.ones(len(low))
    for columns in readings.table.quantities.values():
        reach[columns] = np.clip(
            np.median(readings.spreads[columns]) / readings.spreads[columns], 1, 10
        )
    return np.square((course - np.clip(course, low, high)) * reach) * (1 - state.process.sharing())


def _liveliness(state: State) -> Array:
    """At each node: the variance of the surprises about then, over the usual one.

    It averages the sensor's own, as far as it was read, with the network's.
    """
    size = state.readings.grid.size
    is_read = ~state.posterior[1][:size]
    squares = np.square(state.process.times_precision(state.posterior[0])[:size]) * is_read
    squares /= squares.sum(axis=0) / np.maximum(is_read.sum(axis=0), 1) + 1e-300
    totals = uniform_filter1d(squares, _WINDOW, axis=0) * _WINDOW
    counts = uniform_filter1d(is_read.astype(float), _WINDOW, axis=0) * _WINDOW
    network = (totals.sum(axis=1) + _WINDOW) / (counts.sum(axis=1) + _WINDOW)
    return np.maximum(totals + _WINDOW * (0.3 + 0.7 * network[:, None]), 0) / (counts + _WINDOW)
