"""Allow for the signal that the rank cap leaves out.

Real data is seldom of low rank. A mixture then gains by fitting the easy entries ever more
exactly (a face's dark side) and calling the rest outliers (its lit side). So when the cap binds,
no noise component may be narrower than the misfit. This restricts q(ξ), and the model is the same.
"""

from dataclasses import replace

import numpy as np

from .inputs import Array
from .state import State
from .view_noise import ViewNoise

MISFIT_STDS = 3.0  # an error within so many stds of the left-out signal may be that signal
MOST_OF_SIGNAL = 0.04  # share of the signal's variance
CLIP = 6.0  # stds of the usual noise


def allowed_for(state: State, new: Array, left_out: Array) -> State:
    """The state with least variances set from the sample patterns that get no factor."""
    basis = np.linalg.qr(np.column_stack([new, left_out]))[0]
    least = np.full(len(state.noise.mixtures), np.inf)
    for view, errors in enumerate(state.errors):
        if state.views[view].counts.any() and view not in state.screens:
            variance = errors.unit * _least_variance(state, view, basis, new.shape[1])
            least[state.group(view)] = min(least[state.group(view)], variance)
    return _with_least(state, np.where(np.isfinite(least), least, 0.0))


def holds_noise_up(state: State) -> bool:
    """Whether any component is as narrow as it may be."""
    return any(
        least * state.noise.moments(group)[0].max() > 0.999
        for group, least in enumerate(state.noise.least_variances)
    )


def released(state: State) -> State:
    return _with_least(state, np.zeros(len(state.noise.mixtures)))


def _with_least(state: State, least: Array) -> State:
    return replace(state, noise=replace(state.noise, least_variances=least))


def _least_variance(state: State, index: int, basis: Array, taken: int) -> float:
    view, subspace = state.views[index], state.subspace
    precision, (n, size) = state.features[index].precision, basis.shape
    limit = CLIP * np.sqrt(ViewNoise.of(state, index).usual_variance)
    along, whole = np.zeros((size, view.shape[1])), 0.0
    for tile in view.tiles:
        residual = subspace.residual(index, tile) * np.sqrt(precision[tile.columns])
        residual = residual.clip(-limit, limit) * (1 if tile.missing is None else ~tile.missing)
        along[:, tile.columns] += basis[tile.rows].T @ residual
        whole += float(np.square(residual).sum())
    energy, entries = np.square(along).sum(axis=1), view.counts.sum()
    by_chance = (whole - energy.sum()) / max(n - size, 1)
    left_out = max((energy[taken:] - by_chance).sum(), 0) / entries

    loadings = subspace.loadings[index].mean[:, 1:]
    fitted = precision @ loadings**2 @ subspace.factors.mean[:, 1:].var(axis=0) / len(loadings)
    signal = fitted + energy[:taken].sum() / entries
    unexplained = (whole - energy[:taken].sum()) / entries
    return float(min(MISFIT_STDS**2 * left_out, MOST_OF_SIGNAL * signal, max(unexplained, 0)))
