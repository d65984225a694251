"""A user's own kernel and outlier density, covariances and draws."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from inlier_solvers import RobustGP

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
X = np.sort(RNG.uniform(0, 40, 160))[:, None]
NOISE = RNG.normal(size=160)
Y = 50 + 3 * np.sin(X[:, 0]) + 0.3 * NOISE
WRONG = np.arange(160) % 9 == 4
SPOILED = Y + 8 * WRONG * np.sign(NOISE)
GRID = np.linspace(1, 45, 12)[:, None]


@pytest.mark.parametrize(
    "kernel",
    [
        1.0 * kernels.RationalQuadratic(2.0, alpha_bounds="fixed"),
        1.0 * kernels.RBF(2.0)
        + kernels.ConstantKernel(1e-4, "fixed") * kernels.DotProduct(1, "fixed"),
    ],
)
def test_with_gaussian_noise_a_scikit_learn_kernel_gives_scikit_learn_s_fit(kernel):
    kernel += kernels.WhiteKernel(0.02)
    ours = RobustGP("gaussian", kernel=kernel).fit(X, Y)
    theirs = GaussianProcessRegressor(kernel, normalize_y=True).fit(X, Y)
    (mean, covariance), (expected, spread) = (
        one.predict(GRID[:10], return_cov=True) for one in (ours, theirs)
    )
    assert_allclose(mean, expected, atol=0.02)
    assert_allclose(covariance + ours.noise_std_**2 * np.eye(10), spread, atol=0.004)


@pytest.mark.parametrize("method", ["auto", "paper", "svi"])
def test_a_periodic_kernel_learns_its_period_among_outliers_and_forecasts(method):
    given = kernels.ExpSineSquared(1.0, 6.2, periodicity_bounds=(5, 8))
    model = RobustGP(method=method, kernel=given).fit(X, SPOILED)
    assert model.kernel_.k2.periodicity == pytest.approx(2 * np.pi, rel=0.003)
    assert given.periodicity == 6.2
    flagged = model.inlier_probability_ < 0.5
    assert flagged[WRONG].all() and flagged[~WRONG].mean() < 0.02
    ahead = pickle.loads(pickle.dumps(model)).predict(GRID + 40)
    assert_allclose(ahead, 50 + 3 * np.sin(GRID[:, 0] + 40), atol=0.8)


def test_a_default_length_scale_suits_any_units_and_a_fixed_one_is_kept():
    model = RobustGP(kernel=kernels.Matern(nu=2.5)).fit(1000 * X, SPOILED)
    assert np.abs(model.predict(1000 * X) - 50 - 3 * np.sin(X[:, 0])).mean() < 0.17
    assert RobustGP(kernel=kernels.RBF(1.7, "fixed")).fit(X, Y).length_scale_ == pytest.approx(1.7)


@pytest.mark.parametrize("method", ["auto", "paper", "svi", "markov"])
def test_a_stated_density_of_outliers_decides_what_is_wrong(method):
    y = Y.copy()
    y[WRONG], y[80] = 60 + NOISE[WRONG], Y[80] - 1.6
    anywhere = RobustGP(method=method, outliers=stats.uniform(40, 25)).fit(X, y)
    only_high = RobustGP(method=method, outliers=stats.norm(60, 1)).fit(X, y)
    assert anywhere.inlier_probability_[80] < 0.5 < only_high.inlier_probability_[80]
    assert np.array_equal(only_high.inlier_probability_ < 0.5, WRONG)
    assert only_high.elbo_[-1] > anywhere.elbo_[-1] + 10


@pytest.mark.parametrize(
    "settings", [{"method": "batch"}, {"method": "markov", "period": None}, {"period": 2 * np.pi}]
)
def test_covariances_agree_with_standard_deviations_and_with_draws(settings):
    model, at = RobustGP(**settings).fit(X, Y), np.array([[3.0], [3.2], X[5], [3.0], [41], [42]])
    (mean, covariance), std = model.predict(at, return_cov=True), model.predict(at, True)[1]
    assert_allclose(covariance.diagonal(), std**2)
    draws = model.sample_y(at, 800)
    assert_allclose((draws.mean(axis=1) - mean) / std, 0, atol=0.15)
    assert_allclose((np.cov(draws) - covariance) / np.outer(std, std), 0, atol=0.15)


def test_several_outputs_have_scikit_learn_s_shapes():
    model = RobustGP().fit(X, np.c_[Y, 10 * Y[::-1], np.ones(160)])
    assert model.predict(GRID, return_cov=True)[1].shape == (12, 12, 3)
    assert model.sample_y(GRID, 5).shape == (12, 3, 5)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kernel": kernels.WhiteKernel()}, "only noise"),
        ({"kernel": kernels.RBF(), "method": "markov"}, "inducing points"),
        ({"outliers": stats.norm}, "frozen"),
        ({"outliers": stats.norm(), "likelihood": "gaussian"}, "no density"),
    ],
)
def test_what_cannot_work_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        RobustGP(**settings).iterate(X, Y)
