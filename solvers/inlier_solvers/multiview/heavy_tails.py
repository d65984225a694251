"""The second noise model: flag what no tail explains, and fit the rest with Gaussian noise.

A robust fit mutes a feature's real extremes along with its errors, and so cannot learn the factors
that explain them. Here a cell is either left out or counts in full.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from . import rank
from .errors import Histogram
from .feature_noise import FeatureNoise
from .inputs import Array, Scaling, Tile, View, least_variance
from .rotation import rotated
from .screen import Screen, describe_features, held_out_residuals
from .state import State
from .view_noise import ViewNoise

SPARE_FACTORS = 12
STARTING_PRECISION, STARTING_STEPS = 100.0, 2


def started(state: State, views: list[int], max_rank: int, seed: int) -> State:
    """Move some views from the mixture to this model."""
    for index in views:
        state = _with_screen(state, index, _first_screen(state, index))
    subspace = state.subspace.with_new_loadings(state.weights)
    state = replace(state, subspace=subspace).with_new_feature_noise().with_new_noise()
    return _with_spare_factors(state, min(SPARE_FACTORS, max_rank - subspace.rank), seed)


def screened(state: State) -> State:
    """Judge every cell again, from the fit as it is now."""
    views, screens = list(state.views), dict(state.screens)
    for index, old in state.screens.items():
        if not old.settled:
            screens[index] = old.next_round(*_residuals(state, index, old.view, old.least_scale))
            views[index] = old.view.without(screens[index].left_out)
    return replace(state, views=views, screens=screens).with_new_noise()


def renewed(state: State, max_rank: int, seed: int) -> State:
    """Spare factors again, in place of those that died while errors were still in the fit."""
    dead = rank.signal_shares(state.subspace) < rank.DEAD
    state = rank.without_factors(state, dead) if dead.any() else state
    return _with_spare_factors(state, min(SPARE_FACTORS, max_rank - state.subspace.rank), seed)


def _residuals(state: State, index: int, view: View, least: Array) -> tuple[Array, Array]:
    precision = ViewNoise.of(state, index).usual_precision
    return held_out_residuals(state.subspace, index, view, state.weights(index), precision, least)


def _first_screen(state: State, index: int) -> Screen:
    """Judge by the mixture's fit, and standardise the view anew by the cells that pass."""
    old = state.views[index]
    values = old.dense().astype(float)
    least, plausible = describe_features(values)
    least = np.maximum(least, np.sqrt(old.scaling.floor))
    screen = Screen.of(old, least, plausible, *_residuals(state, index, old, least))
    values[screen.probability > 0.5] = np.nan
    view = old.with_scaling(_by_moments(old.scaling, values, old.dtype))
    by = old.scaling.unit / view.scaling.unit
    return replace(screen, view=view, least_scale=least * by, tails=screen.tails.scaled(by))


def _by_moments(old: Scaling, standardised: Array, dtype: type) -> Scaling:
    """Means and stds: by its median deviation, a skewed feature would outweigh all the others."""
    offsets = np.ma.masked_invalid(standardised)
    std = old.unit * offsets.std(axis=0).filled(0.0)
    unit = np.where(std > 1e-9 * old.spread, std, old.spread)
    centre = old.centre + old.unit * offsets.mean(axis=0).filled(0.0)
    floor = np.full_like(unit, least_variance(dtype))
    return replace(old, centre=centre, unit=unit, spread=unit, floor=floor, mixed_units=True)


def _with_screen(state: State, index: int, screen: Screen) -> State:
    """The state in which one view starts again, with no loadings and all its variance as noise."""
    view = screen.view.without(screen.left_out)
    features = FeatureNoise.like_spreads(view)
    state = replace(
        state,
        views=[view if at == index else other for at, other in enumerate(state.views)],
        subspace=state.subspace.restarted(index, view),
        features=(*state.features[:index], features, *state.features[index + 1 :]),
        screens={**state.screens, index: screen},
    )
    errors = state.measured_errors(index, features)
    noise = replace(
        state.noise,
        gaussian=frozenset(state.screens),
        least_variances=state.noise.least_variances * (np.arange(len(state.views)) != index),
    ).restarted(index, Histogram.joined([errors.histogram]))
    return replace(
        state, errors=(*state.errors[:index], errors, *state.errors[index + 1 :]), noise=noise
    )


def _with_spare_factors(state: State, count: int, seed: int) -> State:
    """Start with too many factors and too little noise.

    Among a few dozen features no weak factor stands out of the residual, though it would help to
    fill gaps. With the gross cells left out, spare factors have no error to absorb.
    """

    def weights(view: int) -> Iterator[tuple[Tile, Array]]:
        for tile, weight in state.weights(view):
            if view in state.screens:
                weight[weight > 0] = STARTING_PRECISION
            yield tile, weight

    subspace = state.subspace
    if count > 0:
        directions = rank.principal_residuals(state, state.screens, count, seed)
        subspace = rank.with_factors(subspace, directions)
    for _ in range(STARTING_STEPS):
        subspace = rotated(subspace.with_new_loadings(weights).with_new_factors(weights))
    return replace(state, subspace=subspace).with_new_feature_noise().with_new_noise()
