"""The sparse GP's parts against dense formulas, finite differences and enumeration."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import betaln, logsumexp
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from inlier_solvers.core.recording import Recording
from inlier_solvers.gp import hyperparameters
from inlier_solvers.gp.answer import site_precision
from inlier_solvers.gp.backends import Marginals
from inlier_solvers.gp.backends.features import Basis, SparseCurve, inverse_root, solve
from inlier_solvers.gp.backends.inducing import Inducing, pick_inducing
from inlier_solvers.gp.backends.state_space import StateSpace, Timeline
from inlier_solvers.gp.families import FAMILIES, REAL
from inlier_solvers.gp.inference import CLOSED_FORM, State
from inlier_solvers.gp.kernels import PROFILES, Kernel
from inlier_solvers.gp.likelihoods import Likelihood
from inlier_solvers.gp.noise import Noise
from inlier_solvers.gp.oracle import fit_oracle
from inlier_solvers.gp.rows import Rows
from inlier_solvers.gp.scaling import Scaling
from inlier_solvers.series.seasons import Seasons
from inlier_solvers.series.volatility import Volatility

LENGTHS = np.array([0.7, 1.4])
KERNEL = Kernel("matern52", 1.3, LENGTHS)
VOLUME = 20.0  # of the outliers, for each output


def unscaled(X, y, y_err=None, censored=None):
    """Rows whose scaled units are the user's."""
    X, y = np.reshape(X, (len(y), -1)), np.reshape(y, (len(y), -1))
    inputs, outputs = np.ones(X.shape[1]), np.ones(y.shape[1])
    scaling = Scaling(0 * inputs, inputs, 0 * outputs, outputs, 0 * outputs, VOLUME * outputs, [])
    return Rows.of(scaling, X, y, y_err, censored)


def some_rows(size=30, outputs=1, known=False):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(size, 2))
    Y = np.sin(X[:, :outputs]) + 0.2 * rng.standard_t(2, (size, outputs))
    return unscaled(X, Y, rng.uniform(0, 0.3, size) if known else None)


def likelihood_of(name, variance, **details):
    return Likelihood(FAMILIES[name], Noise(np.log([variance])), **details)


def solved(rows, backend, likelihood, probability=None):
    q3 = likelihood.assign(rows, Marginals(rows.Y, np.linspace(0.01, 1, len(rows))), probability)
    return State.solved(rows, backend, likelihood, q3)


def zero_curve(rows, variance=0.0):
    return Marginals(0 * rows.Y, np.full(len(rows), variance))


def inducing(rows, kernel=KERNEL, count=None, moves=False):
    return Inducing(Basis(kernel, rows.X[:count] + 0.1 * moves), rows.X, len(rows), moves)


def series_state():
    """With a break, lively stretches, a drifting season, ties, bounds and noise that follows x."""
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(-2, 2, 60))
    sides = rng.choice(np.int8([-1, 0, 1]), 60, p=[0.1, 0.8, 0.1])
    rows = unscaled(x, np.round(np.sin(6 * x) + 0.3 * rng.standard_t(3, 60), 1), None, sides)
    rows = rows.with_scaling(replace(rows.scaling, recording=Recording.of(rows.y[:, 0])))
    lively = Volatility(x, np.sin(x))
    seasons = Seasons.initial((-2, 2), {1.05: np.array([1, 2])}, 2, 0.0)
    kernel = Kernel("matern32", 0.8, np.array([0.9]))
    noise = Noise(np.array([-3.0, -2, -2.5]), np.array([-1.0, 0, 1]), 0, 0, lively, 0.4)
    backend = StateSpace(kernel, Timeline(x), np.array([0.3]), lively, 0.8, seasons)
    return solved(rows, backend, Likelihood(REAL, noise))


@pytest.mark.parametrize(("name", "nu"), [("rbf", np.inf), ("matern32", 1.5), ("matern52", 2.5)])
def test_kernels_equal_those_of_scikit_learn(name, nu):
    X = some_rows().X
    assert_allclose(
        Kernel(name, 2.0, LENGTHS)(X, X), 2 * kernels.Matern(LENGTHS, nu=nu)(X), atol=1e-12
    )


def test_with_inducing_points_at_the_data_the_bound_is_the_exact_evidence():
    rows = some_rows(outputs=2, known=True)
    state = solved(rows, inducing(rows), likelihood_of("gaussian", 0.1))
    exact = stats.multivariate_normal(cov=KERNEL(rows.X, rows.X) + np.diag(0.1 + rows.y_err**2))
    assert state.elbo + KERNEL.cost()[0] == pytest.approx(exact.logpdf(rows.Y.T).sum(), abs=1e-5)


def test_the_weighted_posterior_with_an_affine_kernel_equals_the_dense_one():
    rows, weights = some_rows(), np.linspace(0.1, 20, 30)
    basis, grid = Basis(KERNEL, rows.X, affine=0.5), rows.X[:7] + 0.3
    curve = SparseCurve(basis, solve(basis.features(rows.X), weights, rows.Y))
    kernel = 1.3 * kernels.Matern(LENGTHS, nu=2.5) + 0.5 * kernels.DotProduct(1.0)
    dense = GaussianProcessRegressor(kernel, alpha=1 / weights, optimizer=None).fit(rows.X, rows.Y)
    mean, covariance = dense.predict(grid, return_cov=True)
    assert_allclose(curve.predict(grid)[0][:, 0], mean, atol=1e-6)
    assert_allclose(curve.predict(grid)[1], covariance.diagonal(), atol=1e-6)
    draws = curve.sample(grid, 20_000, np.random.default_rng(0))[..., 0]
    assert_allclose(np.cov(draws.T), covariance, atol=0.04 * covariance.max())


def test_the_elbo_lies_just_below_the_evidence_summed_over_all_indicators():
    X, y = np.linspace(-1, 1, 8)[:, None], np.array([0, 0.1, 0.2, 4, 0.3, 0.5, 0.4, 0.6])
    kernel, terms = Kernel("rbf", 1.0, np.ones(1)), []
    for choice in product([False, True], repeat=8):
        inside, count = np.array(choice), sum(choice)
        covariance = kernel(X[inside], X[inside]) + 0.01 * np.eye(count)
        fit = stats.multivariate_normal(cov=covariance).logpdf(y[inside]) if count else 0
        share = betaln(10 + count, 9 - count) - betaln(10, 1)
        terms.append(fit - (8 - count) * np.log(VOLUME) + share)
    rows = unscaled(X, y)
    state = solved(rows, inducing(rows, kernel), likelihood_of("mixture", 0.01), 1.0 * (y < 1))
    for name in ["share", "indicators", "curve"] * 10:
        state = CLOSED_FORM[name](state)
    assert logsumexp(terms) - 0.5 < state.elbo < logsumexp(terms)


def assert_gradient_equals_finite_differences(state):
    point = hyperparameters.parameters(state)
    ups, downs = (
        np.array(
            [hyperparameters.state_at(state, point + h).elbo for h in size * np.eye(len(point))]
        )
        for size in (1e-5, -1e-5)
    )
    assert_allclose(hyperparameters.gradient(state), (ups - downs) / 2e-5, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("name", "likelihood"), list(product(PROFILES, ["mixture", "student-t"])))
def test_gradients_equal_finite_differences(name, likelihood):
    rows = some_rows(outputs=2, known=True)
    backend = inducing(rows, Kernel(name, 1.3, LENGTHS), 5, moves=True)
    assert_gradient_equals_finite_differences(solved(rows, backend, likelihood_of(likelihood, 0.1)))


def test_the_gradient_of_a_series_equals_finite_differences():
    assert_gradient_equals_finite_differences(series_state())


def assert_no_update_lowers_the_elbo(state):
    elbos = [state.elbo]
    for update in [*CLOSED_FORM.values()] * 6 + [hyperparameters.update_kernel]:
        state = update(state)
        elbos.append(state.elbo)
    assert np.diff(elbos).min() > -1e-9
    assert elbos[-1] > elbos[0] + 1


@pytest.mark.parametrize("family", [*FAMILIES.values(), REAL])
@pytest.mark.parametrize("known", [False, True])
def test_no_update_lowers_the_elbo(family, known):
    rows = some_rows(outputs=2, known=known)
    likelihood = Likelihood(family, Noise(np.zeros(1)))
    assert_no_update_lowers_the_elbo(solved(rows, inducing(rows, count=15), likelihood))


def test_no_update_lowers_the_elbo_of_a_series():
    assert_no_update_lowers_the_elbo(series_state())


@pytest.mark.parametrize(
    ("name", "density"),
    [
        ("gaussian", stats.norm(scale=2)),
        ("student-t", stats.t(4, scale=2)),
        ("laplace", stats.laplace(scale=2**0.5)),
    ],
)
def test_for_a_known_curve_a_baseline_s_bound_is_its_log_density(name, density):
    residuals = np.array([0.1, -1.0, 7.0])
    rows, likelihood = unscaled(residuals, residuals), likelihood_of(name, 4.0)
    q3 = likelihood.assign(rows, zero_curve(rows))
    bound = likelihood.bound(rows, q3, q3.misfit(zero_curve(rows)))
    assert bound == pytest.approx(density.logpdf(residuals).sum())


def test_for_a_known_curve_a_censored_reading_counts_with_the_chance_of_its_side():
    y = np.array([0.5, -1.0, 3.0])
    rows, likelihood = unscaled(y, y, None, np.int8([-1, 1, 1])), likelihood_of("gaussian", 4.0)
    q3 = likelihood.assign(rows, zero_curve(rows))
    bound = likelihood.bound(rows, q3, q3.misfit(zero_curve(rows))) - rows.fixed_terms
    assert bound == pytest.approx(stats.norm(scale=2).logcdf([0.5, 1.0, -3.0]).sum())


def test_indicators_follow_bayes_rule_when_the_share_is_known():
    residuals = np.array([0.0, 0.6, 9.0])
    inlier = 0.2 * stats.norm(scale=0.2).pdf(residuals)
    likelihood = likelihood_of("mixture", 0.04, tally=np.array([2e9, 8e9]))
    rows = unscaled(residuals, residuals)
    q3 = likelihood.assign(rows, zero_curve(rows))
    assert_allclose(q3.probability, inlier / (inlier + 0.8 / VOLUME), atol=1e-8)


def test_leave_one_out_equals_refitting_without_the_point():
    rows, weights = some_rows(), np.linspace(3, 10, 30)
    backend = inducing(rows, count=12)
    others = backend.condition(rows.Y, weights).leave_one_out()
    refit = backend.condition(rows.Y, np.where(np.arange(30) == 20, 0, weights))
    assert others.mean[20] == pytest.approx(refit.marginals.mean[20])
    assert others.variance[20] == pytest.approx(refit.marginals.variance[20])


@pytest.mark.parametrize("residual", [0.0, 0.2, 0.3])
def test_site_precision_matches_the_exact_posterior_variance(residual):
    mixture, doubt = likelihood_of("mixture", 0.01, tally=np.array([20, 80])), 0.0005
    f = np.linspace(-0.5, 0.5, 4001)
    inlier, outlier = np.exp(mixture.log_shares)
    density = stats.norm(0, doubt**0.5).pdf(f)
    density *= inlier * stats.norm(f, 0.1).pdf(residual) + outlier / VOLUME
    rows = unscaled([0.0], [residual])
    precision = site_precision(mixture, rows, zero_curve(rows, doubt))
    assert 1 / (1 / doubt + precision[0]) == pytest.approx(np.cov(f, aweights=density, ddof=0))


def test_inducing_inputs_are_added_until_little_variance_is_left():
    X, kernel = np.linspace(0, 10, 300)[:, None], Kernel("rbf", 2.0, np.ones(1))
    chosen = pick_inducing(kernel, X, np.full(300, 100.0), 300, 0.1)
    assert 100 * Basis(kernel, chosen).features(X).leftover.sum() < 0.1
    assert 100 * Basis(kernel, chosen[:-1]).features(X).leftover.sum() > 0.1
    assert len(np.unique(pick_inducing(kernel, X, np.ones(300), 100, 0.0))) == 100


def test_a_matrix_that_rounding_has_made_indefinite_is_still_inverted():
    root, log_determinant = inverse_root(np.diag([3.0, -2.0]), 1.0)
    assert_allclose(root.T @ root, np.diag([0.25, 1.0]))
    assert log_determinant == pytest.approx(np.log(4))


def test_the_oracle_equals_scikit_learn_s_maximum_likelihood_gp():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 6, (60, 1))
    y, grid = 50 + np.sin(2 * X[:, 0]) + 0.1 * rng.normal(size=60), np.linspace(0, 6, 9)[:, None]
    kernel = 1.0 * kernels.RBF() + kernels.WhiteKernel(0.02)
    mean, std = GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y).predict(grid, True)
    oracle = fit_oracle(X, y)
    assert_allclose(oracle.predict(grid)[0], mean, atol=1e-3)
    assert_allclose(np.hypot(oracle.predict(grid)[1], oracle.noise_std), std, rtol=1e-2)
