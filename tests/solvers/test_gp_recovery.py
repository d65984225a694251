"""What RobustGP recovers. The full measurements are in tests/benchmarks/gp_accuracy.py."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.curve_cases import few_inputs_matter
from inlier_data.curves import make_curve
from inlier_solvers import RobustGP
from inlier_solvers.gp.oracle import fit_oracle
from inlier_solvers.metrics import gaussian_kl, mae
from shared_data import shared_file

pytestmark = pytest.mark.filterwarnings("error")

GRID = np.linspace(-2.5, 2.5, 300)


def beside_oracle(model, x, y, is_inlier, truth):
    """MAE, the oracle's MAE, KL and the band's coverage."""
    mean, std = model.fit(x[:, None], y).predict(GRID[:, None], return_std=True)
    oracle, truth = fit_oracle(x[is_inlier], y[is_inlier]).predict(GRID), truth(GRID)
    covered = np.mean(np.abs(mean - truth) < 1.96 * std)
    return mae(mean, truth), mae(oracle[0], truth), gaussian_kl(*oracle, mean, std), covered


def over_seeds(model, seeds, **recipe):
    curves = (make_curve(seed=seed, **recipe) for seed in range(seeds))
    return np.array([beside_oracle(model, c.x, c.y, c.is_inlier, c.truth) for c in curves]).T


@pytest.mark.parametrize(
    ("ratio", "factor", "most_kl"), [(0.1, 1.15, 0.1), (0.5, 1.3, 0.1), (0.8, 1.4, 0.25)]
)
def test_neal_is_near_the_oracle_with_an_honest_band(ratio, factor, most_kl):
    error, oracle, kl, covered = over_seeds(RobustGP(), 12, outlier_ratio=ratio)
    assert error.max() < 0.1
    assert np.median(error / oracle) < factor
    assert np.median(kl) < most_kl
    assert covered.mean() > 0.92


def test_neal_is_found_among_90_percent_outliers():
    errors = over_seeds(RobustGP(), 6, outlier_ratio=0.9)[0]
    assert np.median(errors) < 0.05
    assert np.sum(errors > 0.1) <= 1


@pytest.mark.slow
def test_among_95_percent_outliers_neal_is_mostly_found_and_a_lost_fit_says_so():
    with warnings.catch_warnings(record=True, action="always") as caught:
        errors = over_seeds(RobustGP(), 9, outlier_ratio=0.95)[0]
    assert np.median(errors) < 0.1
    assert sum("found no curve" in str(one.message) for one in caught) == np.sum(errors > 0.5)


@pytest.mark.parametrize("function", ["peaks", "waves", "line"])
@pytest.mark.parametrize("ratio", [0, 0.6])
@pytest.mark.slow
def test_other_curves_are_within_twice_the_oracle_s_error(function, ratio):
    error, oracle, *_ = over_seeds(
        RobustGP(), 5 if ratio else 1, function=function, outlier_ratio=ratio
    )
    assert np.median(error / oracle) < 2


@pytest.mark.parametrize(
    ("truth", "size", "noise"),
    [
        (lambda x: np.sin(38 * x), 500, 0.1),
        (lambda x: np.sin(x) + 2 * np.exp(-30 * x**2), 300, 0.05),
    ],
    ids=["thirty cycles", "one narrow peak"],
)
def test_the_batch_method_finds_fine_detail(truth, size, noise):
    rng = np.random.default_rng(0)
    x, is_inlier = rng.uniform(-2.5, 2.5, size), rng.random(size) > 0.2
    y = np.where(is_inlier, truth(x) + noise * rng.normal(size=size), rng.uniform(-3, 3, size))
    error, oracle, *_ = beside_oracle(RobustGP(method="batch"), x, y, is_inlier, truth)
    assert error < 2 * oracle


@pytest.mark.parametrize("method", ["auto", "batch"])
@pytest.mark.parametrize(
    ("truth", "noise"),
    [
        (lambda x: x > 0.5, 0.03),
        (lambda x: np.abs(x - 0.5), 0.002),
        (lambda x: np.maximum(x - 0.7, 0), 0.001),
        (lambda x: np.sin(9 * x), 1e-7),
    ],
    ids=["step", "kink", "flat stretch", "noiseless"],
)
def test_clean_data_stays_clean(method, truth, noise):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=200)
    model = RobustGP(method=method).fit(x[:, None], truth(x) + noise * rng.normal(size=200))
    assert np.mean(model.inlier_probability_ < 0.5) <= 0.05


def test_the_curve_does_not_follow_outliers_beyond_the_inliers():
    data = make_curve(n_inliers=300, outlier_ratio=0.6)
    model = RobustGP(method="batch").fit(data.x[:, None], data.y)
    assert np.mean(model.inlier_probability_[np.abs(data.x) > 2.8] > 0.5) < 0.02
    assert model.predict([[-3.9], [3.9]], return_std=True)[1].min() > 0.3


@pytest.mark.parametrize("likelihood", ["student-t", "laplace", "two-gaussians"])
def test_robust_baselines_cope_with_a_few_outliers_where_a_plain_gp_does_not(likelihood):
    assert over_seeds(RobustGP(likelihood, "batch"), 2, outlier_ratio=0.1)[0].max() < 0.05
    assert over_seeds(RobustGP("gaussian", "batch"), 2, outlier_ratio=0.1)[0].min() > 0.08


def test_on_clean_data_the_gaussian_likelihood_is_the_exact_gp():
    assert over_seeds(RobustGP("gaussian", "batch"), 3, outlier_ratio=0)[2].max() < 0.005


@pytest.mark.parametrize("method", ["batch", "svi"])
def test_stated_errors_weigh_the_readings(method):
    rng = np.random.default_rng(0)
    x, y_err = rng.uniform(-2.5, 2.5, 300), rng.choice([0.01, 1.0], 300)
    y = np.sin(2 * x) + y_err * rng.normal(size=300)
    model = RobustGP(method=method).fit(x[:, None], y, y_err)
    assert mae(model.predict(GRID[:, None]), np.sin(2 * GRID)) < 0.004
    assert model.noise_std_ < 0.008
    assert np.mean(model.inlier_probability_ < 0.5) < 0.02


def test_outputs_share_their_outliers_and_keep_their_own_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2.5, 2.5, 300)
    y = np.c_[np.cos(x), 1000 * np.sin(2 * x)] + [0.005, 300] * rng.normal(size=(300, 2))
    y[:90, 0] += rng.choice([-1, 1], 90) * rng.uniform(0.1, 2, 90)
    model = RobustGP().fit(x[:, None], y)
    assert_allclose(model.noise_std_, [0.005, 300], rtol=0.2)
    assert np.mean((model.inlier_probability_ > 0.5) == (np.arange(300) >= 90)) > 0.98
    assert [part.shape for part in model.predict(GRID[:, None], True)] == [(300, 2)] * 2


def test_a_patchy_field_is_within_half_again_of_the_oracle_s_error():
    rng = np.random.default_rng(0)
    X, is_inlier = rng.uniform(0, 6, (1000, 2)), rng.random(600) > 0.3
    truth = np.tanh(3 * np.sin(1.5 * X[:, 0]) * np.cos(X[:, 1] + 0.5 * X[:, 0]))
    y = np.where(is_inlier, truth[:600] + 0.15 * rng.normal(size=600), rng.uniform(-3, 3, 600))
    oracle = fit_oracle(X[:600][is_inlier], y[is_inlier]).predict(X[600:])[0]
    error = mae(RobustGP().fit(X[:600], y).predict(X[600:]), truth[600:])
    assert error < 1.5 * mae(oracle, truth[600:])


@pytest.mark.parametrize(("inputs", "share"), [(5, 0), (10, 0.2), (20, 0.2)])
def test_few_inputs_that_matter_are_found_among_many(inputs, share):
    X, y, _, at, truth = few_inputs_matter(inputs, share, seed=inputs)
    assert mae(RobustGP().fit(X, y).predict(at), truth) < 0.04


def test_the_light_curve_shows_its_eclipse_and_loses_its_glitches():
    table = pd.read_csv(shared_file("tables/macho_1.3444.614.csv"))
    model = RobustGP().fit(table[["phase"]].to_numpy(), table.mag)
    assert_allclose(model.predict([[0.28], [0.7]]), [-5.62, -6.0], atol=0.05)
    assert model.inlier_probability_[table.mag > -5].max() < 0.1
    assert np.mean(model.inlier_probability_ < 0.5) < 0.06
    misses = np.abs(table.mag - model.predict(table[["phase"]].to_numpy()))
    assert model.inlier_probability_[misses > 7 * 1.4826 * misses.median()].max() < 0.5


def test_rounded_readings_among_as_many_outliers_lose_their_outliers():
    data = make_curve(outlier_ratio=0.5, recorded="rounded")
    flagged = RobustGP().fit(data.x[:, None], data.y).inlier_probability_ < 0.5
    is_far = (np.abs(data.y - data.truth(data.x)) > 1.5) & (np.abs(data.x) < 2.5)
    assert flagged[is_far].mean() > 0.95
    assert flagged[data.is_inlier].mean() < 0.03


def test_the_motorcycle_keeps_its_dip_and_rebound():
    table = pd.read_csv(shared_file("tables/mcycle.csv"))
    model = RobustGP().fit(table[["times"]].to_numpy(), table.accel)
    assert_allclose(model.predict([[8], [21], [32], [50]]), [0, -118, 40, -5], atol=12)
    assert np.mean(model.inlier_probability_ < 0.5) < 0.06
