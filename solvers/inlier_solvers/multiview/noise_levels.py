"""Decide by the bound whether a view's features have equal noise, or each a level of its own."""

from dataclasses import replace

import numpy as np

from .errors import Histogram
from .feature_noise import FeatureNoise
from .moves import improved
from .state import State
from .view_noise import ViewNoise

# Nats per entry, about what noise stds that vary by 15% give. Below it, one level reads better.
WORTH_SEPARATING = 0.02
# Where the rank cap binds, unequal errors are often left-out signal, which should not be muted.
WORTH_SEPARATING_AT_CAP = 0.1
SWAMPED = 0.4  # a feature's share of usual entries, over its view's
WIDEST_EQUAL = 1e4  # features further apart in spread than this cannot have equal noise


def with_best_levels(state: State) -> State:
    """Switch each view between equal and separate levels where that pays; else `state` itself."""
    for index, view in enumerate(state.views):
        if view.scaling.informative.sum() < 2 or index in state.screens:
            continue
        if state.features[index].separate:
            if view.scaling.unit.max() > WIDEST_EQUAL * view.scaling.unit.min():
                continue
            features, margin = FeatureNoise.equal(view), 0.0
        else:
            at_cap = state.noise.least_variances[index] > 0
            margin = (WORTH_SEPARATING_AT_CAP if at_cap else WORTH_SEPARATING) * view.counts.sum()
            features, promise = _separate_levels(state, index)
            if promise < margin:
                continue
        trial = _with_levels(state, index, features)
        if trial.elbo > state.elbo + margin:
            state = trial
    return state


def _separate_levels(state: State, index: int) -> tuple[FeatureNoise, float]:
    """Levels from each feature's geometric mean error, and about how many nats they may gain.

    Gross errors are left out, or the features that an occluder likes would seem noisy.
    """
    view, errors, noise = state.views[index], state.errors[index], ViewNoise.of(state, index)
    squared = errors.histogram.mean / errors.unit
    usual = ~noise.is_gross @ noise.shares(squared)
    held = usual * errors.histogram.count
    logs = np.log(squared) - np.average(np.log(squared), weights=held)
    sums, counts = np.zeros((2, view.shape[1]))
    for column_sums, per_bin in ((sums, usual * logs), (counts, usual)):
        for tile, values in errors.spread_out(view, per_bin):
            column_sums[tile.columns] += values.sum(axis=0)
    levels = sums / (counts + 1)
    by_chance = view.scaling.informative.sum() * np.average(logs**2, weights=held)
    promise = (counts @ levels**2 - by_chance) / 4

    # A feature that is nearly all outliers is more likely just noisier.
    swamped = counts < SWAMPED * view.counts * held.sum() / view.counts.sum()
    if swamped.any():
        gross = np.average(logs, weights=errors.histogram.count - held + 1e-12)
        levels[swamped], promise = gross, np.inf
    precision = state.features[index].precision * np.exp(levels.mean() - levels)
    return FeatureNoise.fitted(view, view.counts / precision, precision), float(promise)


def _with_levels(state: State, index: int, features: FeatureNoise) -> State:
    errors = state.measured_errors(index, features)
    noise = state.noise.restarted(index, Histogram.joined([errors.histogram]))
    noise, _ = improved(noise.refitted(20, [index]), [], thorough=False)
    state = replace(
        state,
        features=(*state.features[:index], features, *state.features[index + 1 :]),
        errors=(*state.errors[:index], errors, *state.errors[index + 1 :]),
        noise=noise,
    )
    return state.with_new_feature_noise().with_new_noise() if features.separate else state
