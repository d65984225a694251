"""RobustGP with default settings on one input: which method it takes, and what that gives."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.series_cases import SERIES, best_median_error, corrupt, load, table_with_jump
from inlier_data.curves import make_curve
from inlier_solvers import RobustGP
from inlier_solvers.gp.oracle import fit_oracle
from shared_data import shared_file

X = np.linspace(0, 10, 300)
NOISE = np.random.default_rng(0).normal(size=300)


def fit(x, y, **settings):
    """The fitted model, and the methods that ran."""
    model = RobustGP(**settings)
    return model, {snapshot.method for snapshot in model.iterate(x[:, None], y)}


def flagged(x, y):
    return fit(x, y)[0].inlier_probability_ < 0.5


@pytest.mark.parametrize("ratio", [0, 0.1, 0.5])
def test_a_smooth_curve_gets_inducing_points(ratio):
    fits = [fit(c.x, c.y) for c in (make_curve(outlier_ratio=ratio, seed=s) for s in range(5))]
    assert sum(model.method_ == "batch" for model, _ in fits) >= 4


def test_a_large_smooth_table_gets_svi():
    data = make_curve(n_inliers=15_000, outlier_ratio=0.2)
    assert fit(data.x, data.y)[0].method_ == "svi"


def test_a_long_rough_series_spends_nothing_on_inducing_points():
    walk = np.cumsum(np.random.default_rng(0).normal(size=2000))
    assert fit(np.arange(2000.0), corrupt(walk, 0)[0])[1] == {"markov"}


@pytest.mark.parametrize("settings", [{"n_inducing": 15}, {"kernel": "rbf"}])
def test_settings_of_the_papers_method_keep_it(settings):
    assert fit(X[:80], np.cumsum(NOISE[:80]), **settings)[1] == {"batch"}


@pytest.mark.parametrize(
    "y",
    [
        (X > 5) + 0.03 * NOISE,
        np.floor(X).clip(max=9) + 0.02 * NOISE,
        np.abs(X - 4),
        np.where(X > 7, np.sin(3 * (X - 7)), 0),
        np.where(X > 7, np.sin(3 * (X - 7)) + 0.1 * NOISE, 0),
        np.sin(X) + 1e-7 * NOISE,
        np.arange(300) // 8 % 2 + 0.02 * NOISE,
    ],
    ids=["step", "stairs", "kink", "flat", "flat then noisy", "noiseless", "square wave"],
)
@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_clean_data_stays_clean(y):
    assert flagged(X, y).mean() <= 0.03


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("lasting", [False, True])
@pytest.mark.slow
def test_in_a_small_table_a_short_run_is_flagged_and_a_lasting_step_is_not(seed, lasting):
    x, y, wrong = table_with_jump(seed, lasting)
    found = flagged(x, y)
    assert found[wrong].all()
    assert found[~wrong].sum() <= 1


@pytest.mark.parametrize("seed", [6, 84, 99])
@pytest.mark.filterwarnings("ignore:The series jumps near its end")
def test_the_curve_meets_the_readings_just_after_a_large_step(seed):
    x, y, _ = table_with_jump(seed, lasting=True)
    model = fit(x, y)[0]
    assert np.abs(model.predict(x[:, None]) - y)[model.inlier_probability_ >= 0.5].max() < 0.5


def test_runs_and_a_step_are_told_apart_in_one_series():
    y = 10 + np.sin(X) + 0.05 * NOISE + 2 * (X > 8)
    wrong = np.isin(np.arange(300), np.r_[40:50, 56:60, 150:157])
    y[wrong] += 2
    y[150:157] *= 1000
    assert np.array_equal(flagged(X, y), wrong)


@pytest.mark.parametrize("ratio", [0, 0.2, 0.35])
def test_a_lone_narrow_peak_is_followed(ratio):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 400)
    truth = 3 / (1 + ((x - 6) / 0.15) ** 2) ** 2
    good = rng.random(400) >= ratio
    y = np.where(good, truth + 0.05 * rng.normal(size=400), rng.uniform(-5, 5, 400))
    oracle = np.abs(fit_oracle(x[good], y[good]).predict(x)[0] - truth).mean()
    assert np.abs(fit(x, y)[0].predict(x[:, None]) - truth).mean() < oracle


def test_sixty_cycles_among_outliers_are_followed():
    x = np.linspace(0, 1, 1500)
    truth = np.sin(120 * np.pi * x)
    y = corrupt(truth + 0.1 * np.random.default_rng(0).normal(size=1500), 0, 0.3)[0]
    assert np.abs(fit(x, y)[0].predict(x[:, None]) - truth).mean() < 0.07


@pytest.mark.parametrize(
    ("name", "ratio"),
    [("CO2", 0.7), ("glucose", 0.5), ("office temperature", 0.95), ("machine temperature", 0.95)],
)
@pytest.mark.slow
def test_real_series_beat_the_best_rolling_median(name, ratio):
    x, clean = load(shared_file(f"tables/{SERIES[name][0]}").parent, name)
    y, replaced = corrupt(clean, 0)
    model = fit(x, y)[0]
    error = np.abs(model.predict(x[replaced, None]) - clean[replaced]).mean()
    assert error < ratio * best_median_error(y, clean, replaced)
    assert np.mean(model.inlier_probability_[~replaced] < 0.5) < 0.02


@pytest.mark.parametrize("method", ["auto", "markov"])
def test_the_stars_get_a_curve_with_one_bend(method):
    x, y = pd.read_csv(shared_file("tables/starsCYG.csv")).to_numpy().T
    curve = fit(x, y, method=method)[0].predict(np.linspace(x.min(), x.max(), 500)[:, None])
    assert np.sum(np.diff(np.sign(np.diff(curve))) != 0) <= 2
