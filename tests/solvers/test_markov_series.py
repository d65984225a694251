"""What method="markov" recovers."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from benchmarks.series_cases import corrupt
from inlier_solvers import RobustGP
from inlier_solvers.gp import methods

X = np.linspace(0, 10, 200)
NOISE = np.random.default_rng(0).normal(size=200)
Y = np.sin(X) + 0.1 * NOISE
few_points_or_no_curve = pytest.mark.filterwarnings("ignore::UserWarning")


def fit(x, y, y_err=None, **settings):
    return RobustGP(method="markov", **settings).fit(x[:, None], y, y_err)


def error(model, x, truth):
    return np.abs(model.predict(x[:, None]) - truth).mean()


def test_with_gaussian_noise_the_elbo_is_the_exact_evidence_less_a_small_prior_term():
    model = fit(X, Y, likelihood="gaussian", kernel="matern12", period=None, length_scale=3)
    prior, scaling = model._model.curve.backend, model._model.scaling
    size = prior.kernel.variance * scaling.y_scale[0] ** 2
    kernel = size * np.exp(-np.abs(X[:, None] - X) / model.length_scale_)
    exact = multivariate_normal.logpdf(
        Y - scaling.y_centre, cov=kernel + model.noise_std_**2 * np.eye(len(X))
    )
    assert_allclose(model.elbo_[-1], exact - prior.cost()[0])


@pytest.mark.parametrize(("truth", "kernel"), [(np.cumsum(NOISE), "matern12"), (Y, "matern52")])
def test_the_evidence_chooses_the_roughness(truth, kernel):
    assert fit(X, truth).kernel_ == kernel


def test_row_order_and_units_change_nothing_even_with_repeated_times():
    x, y = np.round(X * 4) / 4, corrupt(Y, 0, 0.2)[0]
    order = np.random.default_rng(1).permutation(len(x))
    plain, moved = fit(x, y), fit(1.7e9 + 3600 * x[order], 1e-6 * y[order])
    assert error(plain, x, np.sin(x)) < 0.05
    assert_allclose(moved.inlier_probability_, plain.inlier_probability_[order], atol=1e-3)
    assert_allclose(moved.noise_std_, 1e-6 * plain.noise_std_, rtol=1e-3)


def test_a_prediction_does_not_depend_on_the_one_before():
    curve, at = fit(X, Y)._model.curve, np.array([[0.123], [0.456]])
    mean, variance = curve.predict(at)
    expected = mean.copy(), variance.copy()
    mean[:], variance[:] = 0, 0
    assert_allclose(np.column_stack(curve.predict(at)), np.column_stack(expected))
    at[:] = at[::-1]
    assert_allclose(curve.predict(at)[0], expected[0][::-1])


def test_the_band_opens_in_a_gap_and_the_field_follows_the_curve():
    x = np.where(X > 5, X + 1000, X)
    model = pickle.loads(pickle.dumps(fit(x, Y)))
    std = model.predict([[2.0], [500.0]], return_std=True)[1]
    assert std[0] < 0.05 < 0.5 < std[1]
    near, far = model.predict_inlier_probability([[2.01], [2.01]], np.sin(2.01) + np.array([0, 1]))
    assert far < 0.01 < 0.99 < near


def test_outputs_share_one_verdict():
    first, replaced = corrupt(Y, 0)
    model = fit(X, np.column_stack([first, 100 * np.cos(X) + 10 * NOISE[::-1]]))
    assert np.abs(model.predict(X[:, None])[:, 1] - 100 * np.cos(X)).mean() < 4
    assert (model.inlier_probability_[np.abs(first - Y) > 0.8] < 0.5).all()
    assert (model.inlier_probability_[~replaced] > 0.5).all()


@pytest.mark.parametrize("likelihood", ["student-t", "laplace", "two-gaussians"])
def test_robust_baselines_beat_gaussian_noise(likelihood):
    y = corrupt(Y, 0, 0.2)[0]
    plain = error(fit(X, y, likelihood="gaussian"), X, np.sin(X))
    assert error(fit(X, y, likelihood=likelihood), X, np.sin(X)) < 0.6 * plain


def test_stated_errors_excuse_noisy_readings_and_sharpen_the_curve():
    stated = np.where(np.arange(200) % 4, 0.5, 0.01)
    y = np.sin(X) + stated * NOISE
    model = fit(X, y, stated)
    assert error(model, X, np.sin(X)) < 0.01
    assert np.mean(model.inlier_probability_ < 0.5) < 0.02
    assert model.noise_std_ < 0.01


def test_settings_fixed_by_hand_are_kept():
    model = fit(X, Y, noise_std=0.3, length_scale=2.5)
    assert_allclose(model.noise_std_, 0.3)
    assert_allclose(model.length_scale_, 2.5)


def test_a_long_series_takes_its_kernel_from_blocks_and_judges_every_reading(monkeypatch):
    monkeypatch.setattr(methods, "SEARCH_ROWS", 1600)
    x = np.arange(3000.0)
    truth = np.sin(x / 15) + 3 * (x > 1700)
    y, replaced = corrupt(truth + 0.05 * np.random.default_rng(0).normal(size=3000), 0)
    model = fit(x, y)
    assert error(model, x, truth) < 0.02
    assert np.mean(model.inlier_probability_[~replaced] < 0.5) < 0.003


@pytest.mark.parametrize("share", [0.05, 0.4])
def test_no_single_update_lowers_the_elbo(share):
    """Each update is yielded as it is made, so one that fell would show."""
    model, y = RobustGP(method="markov"), corrupt(Y + 2 * (X > 7), 1, share)[0]
    snapshots = list(model.iterate(X[:, None], y, updates=True))
    climbs = [
        (before.elbo, after.elbo)
        for before, after in pairwise(snapshots)
        if before.phase == after.phase and not after.searching
    ]
    assert {s.update for s in snapshots} == {"", "curve", "share", "indicators", "noise", "kernel"}
    assert len(climbs) > 30
    assert np.diff(climbs).min() > -1e-6


@pytest.mark.parametrize(
    ("rows", "value"),
    [(slice(1), 1e9), (slice(50, 90), -9999), (NOISE[::-1] > -0.2, -999.9), (NOISE[::-1] > 0.7, 0)],
)
def test_wild_values_codes_and_dropouts_are_flagged(rows, value):
    y = Y + 5
    y[rows] = value
    model = fit(X, y)
    good = y != value
    assert (model.inlier_probability_[~good] < 0.01).all()
    assert np.mean(model.inlier_probability_[good] < 0.5) < 0.03
    assert error(model, X[good], np.sin(X[good]) + 5) < 0.05


@few_points_or_no_curve
@pytest.mark.parametrize(
    ("x", "y"),
    [(X[:1], Y[:1]), (X[:2], Y[:2]), (X[:5], Y[:5]), (X, 0 * X + 5), (0 * X, 0.1 * NOISE)],
)
def test_degenerate_tables_get_a_sensible_fit(x, y):
    mean, std = fit(x, y).predict(x[:, None], return_std=True)
    assert_allclose(mean, y.mean(), atol=0.2)
    assert np.isfinite(std).all()


def test_what_it_cannot_do_is_refused_by_name():
    with pytest.raises(ValueError, match="one input column, but X has 2"):
        RobustGP(method="markov").fit(np.column_stack([X, X]), Y)
    with pytest.raises(ValueError, match=r"rbf.*matern12"):
        fit(X, Y, kernel="rbf")
