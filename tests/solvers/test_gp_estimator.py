"""RobustGP as a user meets it: the API, its snapshots, odd data and bad settings."""

import io
import pickle
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

from inlier_data.curves import make_curve
from inlier_solvers import RobustGP
from inlier_solvers.core.threads import on_one_thread
from inlier_solvers.gp import estimator
from inlier_solvers.gp.families import FAMILIES as LIKELIHOODS
from inlier_solvers.metrics import mae

pytestmark = pytest.mark.filterwarnings("error")

DATA = make_curve(outlier_ratio=0.3, seed=1)
X, Y = DATA.x[:, None], DATA.y
GRID = np.linspace(-2.5, 2.5, 200)[:, None]
TRUTH = DATA.truth(GRID[:, 0])


@pytest.fixture(scope="module")
def fitted():
    return RobustGP().fit(X, Y)


def test_it_passes_scikit_learn_s_checks():
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # its data is mostly noise
        check_estimator(RobustGP())


def test_an_exhausted_iterate_is_a_fit(fitted):
    model = RobustGP()
    snapshots = list(model.iterate(X, Y))
    assert_array_equal(model.predict(GRID), fitted.predict(GRID))
    assert [snapshot.iteration for snapshot in snapshots] == list(range(len(snapshots)))
    assert snapshots[-1].elbo == fitted.elbo_[-1]
    assert_array_equal(snapshots[-1].inlier_probability, fitted.inlier_probability_)
    assert_array_equal(
        pickle.loads(pickle.dumps(snapshots[-1])).model.predict(GRID)[0], fitted.predict(GRID)
    )


def test_an_abandoned_or_refused_fit_changes_nothing():
    model = RobustGP()
    next(model.iterate(X, Y))
    with pytest.raises(NotFittedError):
        model.predict(GRID)
    before = model.fit(X, Y).predict(GRID)
    with pytest.raises(ValueError, match="y_err"):
        model.fit(np.hstack([X, X]), Y, y_err=-1)
    assert_array_equal(model.predict(GRID), before)


def test_restarts_are_told_as_restarts():
    first_phases = {}
    for snapshot in RobustGP(method="batch").iterate(X, Y):
        first_phases.setdefault(snapshot.start, snapshot.phase)
    assert len(first_phases) > 1
    assert all(
        first_phases[start].startswith(f"Restart {start}") for start in list(first_phases)[1:]
    )


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
@pytest.mark.parametrize(("method", "n_inducing"), [("batch", "auto"), ("paper", 8)])
def test_no_single_update_lowers_the_elbo_once_a_start_has_warmed_up(
    likelihood, method, n_inducing
):
    model, latest = RobustGP(likelihood, method, n_inducing=n_inducing), {}
    snapshots = list(model.iterate(X, Y, updates=True))
    for snapshot in snapshots:
        assert snapshot.searching or snapshot.elbo > latest.get(snapshot.start, -np.inf) - 1e-6
        latest[snapshot.start] = snapshot.elbo
    names = {s.update for s in snapshots} - {"", "start"}
    assert names == {"curve", "share", "indicators", "noise", "kernel"}
    assert np.diff(model.elbo_).min() > -1e-6


def test_the_paper_s_method_is_one_climb_that_never_falls():
    model = RobustGP(method="paper")
    snapshots = list(model.iterate(X, Y, updates=True))
    assert {(s.start, s.searching) for s in snapshots} == {(0, False)}
    assert np.diff([s.elbo for s in snapshots]).min() > -1e-6
    assert model.method_ == "paper"
    assert mae(model.predict(GRID), TRUTH) < 0.05


def test_max_iter_tol_and_n_init_set_the_effort():
    with pytest.warns(ConvergenceWarning):
        assert RobustGP(method="paper", max_iter=30, tol=0).fit(X, Y).n_iter_ == 31
    loose, tight = (RobustGP(method="paper", tol=tol).fit(X, Y).n_iter_ for tol in (1, 1e-4))
    assert loose < tight
    for method in ("paper", "batch"):
        phases = [s.phase for s in RobustGP(method=method, n_init=6).iterate(X, Y)]
        assert any(phase.startswith("Restart 5") for phase in phases)


@pytest.mark.parametrize("unit", ["D", "s", "ms", "ns"])
def test_dates_mean_the_same_in_any_resolution(unit):
    days = np.datetime64("2020-01-01") + np.arange(60)[:, None]
    y = np.sin(np.arange(60) / 8) + 0.05 * np.random.default_rng(0).normal(size=60)
    y[20] = 9
    model = RobustGP().fit(days.astype(f"datetime64[{unit}]"), y)
    for other in ("s", "ns"):
        assert_allclose(model.predict(days.astype(f"datetime64[{other}]")), model.predict(days))
    assert mae(model.predict(days), np.sin(np.arange(60) / 8)) < 0.04
    assert model.events_.start.tolist() == [pd.Timestamp("2020-01-21")]


def test_the_score_is_the_signed_distance_in_standard_deviations(fitted):
    expected = (Y - DATA.truth(DATA.x)) / 0.1
    inside = np.abs(DATA.x) < 2
    assert_allclose(fitted.outlier_score_[inside], expected[inside], rtol=0.25, atol=1)


def test_a_set_number_of_inducing_points_is_kept_and_they_move_off_the_data():
    snapshots = list(RobustGP(n_inducing=7).iterate(X, Y))
    assert {len(snapshot.inducing_inputs) for snapshot in snapshots} == {7}
    assert np.abs(snapshots[-1].inducing_inputs - X.T).min(axis=1).max() > 1e-6


def test_values_fixed_by_hand_are_in_the_user_s_units():
    *_, last = RobustGP(method="batch", length_scale=800, noise_std=3).iterate(1000 * X, 10 * Y)
    assert last.noise_std == pytest.approx(3)
    assert (
        last.model.curve.basis.kernel.length_scales * last.model.scaling.x_scale
        == pytest.approx(800)
    )


def test_the_beta_posterior_counts_the_prior_and_every_point():
    *_, last = RobustGP(method="batch", inlier_prior=(3, 4)).iterate(X, Y)
    assert sum(last.beta) == pytest.approx(7 + len(Y))
    assert last.beta[0] == pytest.approx(3 + 100, abs=6)


@pytest.mark.parametrize(("x_unit", "x_zero", "y_unit"), [(86400, 1.7e9, 1e-6), (1e-200, 0, 1e200)])
def test_units_do_not_matter(fitted, x_unit, x_zero, y_unit):
    model = RobustGP().fit(X * x_unit + x_zero, (Y + 100) * y_unit)
    assert_allclose(
        model.predict(GRID * x_unit + x_zero) / y_unit - 100, fitted.predict(GRID), atol=1e-3
    )
    assert model.noise_std_ / y_unit == pytest.approx(fitted.noise_std_, rel=1e-3)
    assert model.elbo_[-1] + len(Y) * np.log(y_unit) == pytest.approx(fitted.elbo_[-1], abs=0.1)


def test_new_readings_are_judged_as_the_training_rows_were(fitted):
    assert_allclose(fitted.predict_inlier_probability(X, Y), fitted.inlier_probability_, atol=1e-6)
    assert np.median(fitted.predict_inlier_probability(GRID, TRUTH)) > 0.95
    assert fitted.predict_inlier_probability(GRID, TRUTH + 1).max() < 0.01


def test_the_field_and_the_samples_agree_with_the_predictions():
    model = list(RobustGP(method="batch").iterate(X, Y))[-1].model
    field = model.inlier_field(GRID, np.array([0.0, 1.0, 2.0]))
    assert_allclose(field[1], model.inlier_probability(GRID, np.ones(200)))
    draws, (mean, std) = model.sample(GRID, 2000, np.random.default_rng(0)), model.predict(GRID)
    assert_allclose(draws.mean(axis=0), mean, atol=0.01)
    assert_allclose(draws.std(axis=0), std, rtol=0.1)


@pytest.mark.parametrize("method", ["auto", "batch", "svi"])
@pytest.mark.parametrize(
    ("rows", "value"),
    [
        (DATA.x == DATA.x[3], 1e9),
        (DATA.x == DATA.x[3], -1e300),
        (slice(0, None, 5), -9999),
        (abs(DATA.x - 1) < 0.2, -9999),
    ],
)
def test_wild_values_and_sentinels_are_flagged_and_do_no_harm(method, rows, value):
    y = Y.copy()
    y[rows] = value
    model = RobustGP(method=method).fit(X, y)
    assert model.inlier_probability_[rows].max() < 1e-6
    assert mae(model.predict(GRID), TRUTH) < 0.05
    assert model.noise_std_ == pytest.approx(0.1, rel=0.25)


@pytest.mark.parametrize("method", ["auto", "batch", "svi"])
@pytest.mark.parametrize("level", [0.0, -7e12])
def test_a_constant_is_fitted_as_one(method, level):
    model = RobustGP(method=method).fit(X, np.full(len(X), level))
    assert_allclose(model.predict(GRID), level)
    assert model.inlier_probability_.min() > 0.99


def test_repeated_inputs_and_a_constant_column_work():
    x = np.round(DATA.x)
    y = np.where(DATA.is_inlier, x + Y - DATA.truth(DATA.x), Y)
    model = RobustGP().fit(np.c_[x, np.ones_like(x)], y)
    assert_allclose(model.predict([[-2, 1], [0, 1], [2, 1]]), [-2, 0, 2], atol=0.08)


def test_one_point_gives_its_value_and_a_warning():
    with pytest.warns(UserWarning, match=r"too few points \(1\)"):
        assert RobustGP().fit([[2.0]], [5.0]).predict([[2.0]]) == pytest.approx(5)


@pytest.mark.parametrize("draw", ["uniform", "normal"])
def test_pure_noise_gives_a_warning(draw):
    with pytest.warns(UserWarning, match="no curve"):
        RobustGP().fit(X, getattr(np.random.default_rng(0), draw)(size=len(X)))


def test_uniform_noise_is_not_taken_for_outliers():
    x, draws = np.linspace(0, 1, 100)[:, None], np.random.default_rng(0).uniform(size=(12, 100))
    with pytest.warns(UserWarning, match="no curve"):
        assert min(RobustGP().fit(x, y).inlier_probability_.min() for y in draws) > 0.5


def test_a_fit_that_never_settles_gives_a_warning():
    with pytest.warns(ConvergenceWarning):
        assert not RobustGP(method="svi", batch_size=30, step_decay=0).fit(X, Y).converged_


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_missing_and_infinite_values_are_named(value, word):
    spoiled = np.where(np.arange(len(Y)) == 5, value, Y)
    with pytest.raises(ValueError, match=f"y contains {word}"):
        RobustGP().fit(X, spoiled)
    with pytest.raises(ValueError, match=f"X contains {word}"):
        RobustGP().fit(spoiled[:, None], Y)


@pytest.mark.parametrize(
    "setting",
    [
        {"likelihood": "cauchy"},
        {"method": "fast"},
        {"kernel": "periodic"},
        {"n_inducing": 0},
        {"n_inducing": 2.5},
        {"batch_size": "big"},
        {"inlier_prior": (1, 0)},
        {"length_scale": [1, 2]},
        {"noise_std": np.nan},
        {"step_decay": -1},
        {"noise": "loud"},
        {"period": -3},
        {"max_iter": 0},
        {"tol": "tight"},
        {"n_init": 0},
    ],
)
def test_a_bad_setting_is_refused_by_name_before_any_step(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        RobustGP(**setting).iterate(X, Y)


def test_the_batch_method_refuses_what_would_not_fit_in_memory():
    with pytest.raises(ValueError, match='Use method="svi"'):
        RobustGP(method="batch", n_inducing=2000).fit(
            *np.random.default_rng(0).random((2, 30_000, 1))
        )


def test_column_names_are_remembered():
    model = RobustGP().fit(pd.DataFrame({"t": DATA.x}), pd.Series(Y))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(pd.DataFrame({"u": DATA.x}))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_only(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(estimator, "tqdm", partial(estimator.tqdm, mininterval=0))
    monkeypatch.setattr(estimator, "_QUIET_SECONDS", 0)
    RobustGP().fit(X, Y)
    assert ("climbing the ELBO" in stream.getvalue()) == is_terminal


def test_blas_has_one_thread_within_a_step_and_the_user_s_own_between_steps():
    def threads():
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2):
        outside = threads()
        assert [(inside, threads()) for inside in on_one_thread(threads() for _ in "ab")] == [
            (1, outside)
        ] * 2
