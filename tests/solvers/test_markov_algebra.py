"""The O(n) algebra against dense Gaussian-process formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from inlier_solvers.chains.matern import ORDERS
from inlier_solvers.gp.backends.state_space import StateSpace, Timeline
from inlier_solvers.gp.kernels import Kernel
from inlier_solvers.series.seasons import Seasons
from inlier_solvers.series.volatility import Volatility

each_kernel = pytest.mark.parametrize("name", ORDERS)
SEASONS = Seasons.initial((0, 5), {0.7: np.array([1, 3])}, 1, 0.0)


def prior_of(name, variance, length_scale, times, **details):
    return StateSpace(Kernel(name, variance, np.array([length_scale])), Timeline(times), **details)


def covariance(prior, left, right):
    """The textbook Matérn kernel, zero across a break, plus that of any regressors."""
    r = np.sqrt(2 * prior.order - 1) * np.abs(left[:, None] - right) / prior.kernel.length_scales
    polynomial = [1, 1 + r, 1 + r + r**2 / 3][prior.order - 1]
    same = np.searchsorted(prior.breaks, left)[:, None] == np.searchsorted(prior.breaks, right)
    matern = prior.kernel.variance * polynomial * np.exp(-r) * same
    if prior.seasons is None:
        return matern
    left, right = (prior.seasons.regressors(one) * prior.seasons.sizes for one in (left, right))
    return matern + left @ right.T


def dense(prior, times, values, weights, at):
    """Posterior mean and covariance at `at`, and the log normaliser."""
    root = np.sqrt(weights)
    inner = np.eye(len(times)) + root[:, None] * covariance(prior, times, times) * root
    cross, pulled = covariance(prior, at, times) * root, root[:, None] * values
    solved = np.linalg.solve(inner, pulled)
    spread = covariance(prior, at, at) - cross @ np.linalg.solve(inner, cross.T)
    log_normaliser = -(values.shape[1] * np.linalg.slogdet(inner)[1] + np.vdot(pulled, solved)) / 2
    return cross @ solved, spread, log_normaliser


def readings(count=45, seed=0):
    """Uneven times with a tie, a near tie and a long gap; two outputs; some zero weights."""
    rng = np.random.default_rng(seed)
    gaps = rng.exponential(0.1, count)
    gaps[[5, 9, 20]] = 0, 1e-12, 500
    weights = rng.uniform(1, 100, count) * (rng.random(count) > 0.2)
    return np.cumsum(gaps), rng.normal(size=(count, 2)), weights


@each_kernel
@pytest.mark.parametrize(("length_scale", "seasons"), [(0.01, None), (0.5, SEASONS), (1e4, None)])
def test_evidence_and_leave_one_out_match_dense_formulas(name, length_scale, seasons):
    times, values, weights = readings()
    values = values[:, :1] if seasons else values
    prior = prior_of(name, 1.7, length_scale, times, breaks=times[[30]] + 1e-6, seasons=seasons)
    posterior = prior.condition(values, weights)
    assert_allclose(posterior.evidence, dense(prior, times, values, weights, times)[2])
    others = posterior.leave_one_out()
    for i in range(len(times)):
        without = np.where(np.arange(len(times)) == i, 0, weights)
        mean, spread, _ = dense(prior, times, values, without, times[[i]])
        assert_allclose(others.mean[i], mean[0], atol=1e-6)
        assert_allclose(others.variance[i], spread[0, 0], rtol=1e-5)


@each_kernel
@pytest.mark.parametrize("seasons", [None, SEASONS])
def test_predictions_and_draws_at_any_times_match_the_dense_posterior(name, seasons):
    times, values, weights = readings()
    values, count = (values[:, :1], 300) if seasons else (values, 3000)
    prior = prior_of(name, 1.3, 0.6, times, seasons=seasons)
    at = np.array([1.01, -0.4, times[5], 1.0, 1.0, 250.0, times[-1] + 0.2])
    mean, spread, _ = dense(prior, times, values, weights, at)
    curve = prior.condition(values, weights).curve
    assert_allclose(curve.predict(at[:, None])[0], mean, atol=1e-7)
    assert_allclose(curve.predict(at[:, None])[1], spread.diagonal(), rtol=1e-5)

    draws = curve.sample(at[:, None], count, np.random.default_rng(0))
    std, slack = np.sqrt(spread.diagonal()), 5 / count**0.5
    assert_allclose((draws.mean(axis=0) - mean) / std[:, None], 0, atol=slack)
    assert_allclose((np.cov(draws[..., -1].T) - spread) / np.outer(std, std), 0, atol=slack)


@each_kernel
def test_asking_about_new_times_leaves_a_lively_curve_unchanged(name):
    times, values, weights = readings()
    lively = Volatility(times, 4.0 * np.isin(np.arange(len(times)), range(10, 17)))
    curve = prior_of(name, 0.1, 2.0, times, volatility=lively).condition(values, weights).curve
    more = np.append(times, np.linspace(0, 3, 100))[:, None]
    before = curve.predict(times[:, None])[0]
    assert_allclose(curve.predict(more)[0][: len(times)], before, atol=1e-6)  # gaps have 6 digits


@each_kernel
@pytest.mark.parametrize("length_scale", [0.01, 1.0, 100.0])
def test_time_reversal_changes_nothing_where_dense_formulas_break_down(name, length_scale):
    rng = np.random.default_rng(1)
    times = np.cumsum(10 ** rng.uniform(-12, -1, 500))
    values = (np.sin(3 * times / max(length_scale, 0.1)) + 1e-4 * rng.normal(size=500))[:, None]
    weights = 1e8 * (rng.random(500) > 0.3)
    ahead = prior_of(name, 100.0, length_scale, times).condition(values, weights)
    back = prior_of(name, 100.0, length_scale, -times[::-1]).condition(values[::-1], weights[::-1])
    (mean, variance), (other_mean, other_variance) = ahead.marginals, back.marginals
    # Next to a long gap, a variance is the difference of two terms of the prior's size.
    assert_allclose(variance, other_variance[::-1], rtol=1e-3, atol=1e-10 * 100.0)
    assert np.isclose(variance, other_variance[::-1], rtol=1e-3, atol=0).mean() > 0.95
    assert_allclose((mean - other_mean[::-1])[:, 0] / variance**0.5, 0, atol=1e-2)
    assert_allclose(ahead.evidence, back.evidence, rtol=2e-4, atol=0.05)
