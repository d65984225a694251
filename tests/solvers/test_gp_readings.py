"""What a reading can be: scales, limits, bounds, codes, copies and times."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal

from inlier_solvers import RobustGP
from inlier_solvers.core.copies import find_copies
from inlier_solvers.core.scales import LINEAR, LOGARITHM, SQUARE_ROOT
from shared_data import shared_file

pytestmark = pytest.mark.filterwarnings("error")

X = np.linspace(0, 10, 300)[:, None]
WAVE, NOISE = np.sin(X[:, 0]), np.random.default_rng(0).normal(size=300)


def flagged(model):
    return np.flatnonzero(model.inlier_probability_ < 0.5)


@pytest.mark.parametrize("scale", [LINEAR, SQUARE_ROOT, LOGARITHM], ids=lambda one: one.name)
def test_a_scale_s_mean_excess_and_slope_agree_with_quadrature(scale):
    z = np.linspace(-8, 9, 200_001)
    y, weights = scale.inverse(z), np.exp(-np.square((z - 0.5) / 0.8) / 2)
    centre, std = np.array(0.5), np.array(0.8)
    assert scale.mean(centre, std) == pytest.approx(np.average(y, weights=weights))
    beyond = np.average((y - 1.3).clip(0), weights=weights)
    assert scale.excess(centre, std, 1.3) == pytest.approx(beyond)
    below, above = scale.forward(np.array([2 - 1e-6, 2 + 1e-6]))
    assert scale.slope(np.array(2.0)) == pytest.approx((above - below) / 2e-6)


@pytest.mark.parametrize(
    ("name", "y", "truth"),
    [
        ("linear", 20 + 15 * WAVE + NOISE, 20 + 15 * WAVE),
        ("sqrt", (4 + 3 * WAVE + 0.3 * NOISE) ** 2, (4 + 3 * WAVE) ** 2 + 0.09),
        ("log", np.exp(3 * WAVE + 0.3 * NOISE), np.exp(3 * WAVE + 0.045)),
    ],
)
def test_the_evidence_finds_the_scale_and_results_are_means_in_the_user_s_units(name, y, truth):
    model = RobustGP().fit(X, y)
    low, high = model.predict_interval(X)
    assert model.scale_ == name
    assert len(flagged(model)) == 0
    assert np.abs(model.predict(X) / truth - 1).mean() < 0.06
    assert 0.92 < np.mean((low < y) & (y < high)) < 0.99


@pytest.mark.parametrize(
    ("name", "turn", "origin"), [("degrees", 360, 0), ("radians", 2 * np.pi, -np.pi)]
)
def test_directions_wrap(name, turn, origin):
    truth = turn * 0.15 * WAVE
    y = origin + (truth + turn * 0.02 * NOISE) % turn
    y[100] = origin + 0.45 * turn
    model = RobustGP().fit(X, y)
    misses = (model.predict(X) - origin - truth) / turn
    assert model.scale_ == name
    assert flagged(model).tolist() == [100]
    assert np.abs(misses - np.rint(misses)).max() < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_storms_are_kept(seed):
    rng, days = np.random.default_rng(seed), np.arange(120.0)
    rain = (rng.random(120) < 0.07) * rng.gamma(1.2, 500, 120)
    flow = 150 + np.convolve(rain, np.exp(-days / 2) + 0.1 * np.exp(-days / 12))[:120]
    assert len(flagged(RobustGP().fit(days[:, None], flow * rng.lognormal(0, 0.02, 120)))) == 0


def test_a_quantity_that_rests_at_zero_gets_nothing_below_it_even_in_a_gap():
    y, is_shown = (10 * WAVE + 0.3 * NOISE).clip(0), np.abs(X[:, 0] - 3.5) > 0.6
    model = RobustGP().fit(X[is_shown], y[is_shown])
    assert len(flagged(model)) == 0
    assert np.min([model.predict(X), *model.predict_interval(X)]) >= 0
    assert model.sample_y(X, 5).min() >= 0


def test_a_valid_range_marks_what_is_outside_and_holds_every_result():
    y = 97 + 2.9 * WAVE + 0.3 * NOISE
    model = RobustGP(valid_range=(None, 100)).fit(X, y)
    assert_array_equal(flagged(model), np.flatnonzero(y > 100))
    assert np.max(model.predict_interval(X)) == 100


@pytest.mark.parametrize("method", ["auto", "batch", "svi"])
@pytest.mark.parametrize("side", [-1, 1])
def test_the_curve_goes_beyond_a_limit_where_the_readings_are_censored(method, side):
    y = WAVE + 0.1 * NOISE
    censored = side * (side * y > 0.6)
    model = RobustGP(method=method).fit(X, np.where(censored, 0.6 * side, y), censored=censored)
    assert len(flagged(model)) == 0
    assert np.abs(model.predict(X) - WAVE).mean() < 0.06
    assert model.noise_std_ == pytest.approx(0.1, rel=0.15)


def test_a_logger_s_code_is_no_reading_even_if_it_is_most_of_the_column():
    is_code = NOISE[::-1] > -0.8
    with pytest.warns(UserWarning, match="the code -7999, 7999"):
        model = RobustGP().fit(
            X, np.where(is_code, np.copysign(7999, WAVE), 300 * WAVE + 9 * NOISE)
        )
    assert_array_equal(flagged(model), np.flatnonzero(is_code))
    [finding] = pickle.loads(pickle.dumps(model.warnings_))
    assert (finding.code, finding.values["codes"]) == ("mostly_unread", [-7999, 7999])


def test_a_wild_value_in_a_constant_series_is_flagged():
    assert flagged(RobustGP().fit(X, np.where(np.arange(300) == 77, 41.0, 5))).tolist() == [77]


def test_rows_of_a_discrete_table_that_agree_by_chance_all_count():
    rng = np.random.default_rng(0)
    cores = 4.0 * rng.geometric(0.2, 600).clip(max=14)
    threads = cores * rng.choice([1, 2], 600, p=[0.1, 0.9])
    assert find_copies(cores[:, None], threads) is None


def test_a_reading_far_past_a_cap_is_wrong():
    y = np.minimum(3 * WAVE + NOISE, 1.0)
    y[[45, 235]] = 4.0  # where the uncapped curve is high enough to give it
    model = RobustGP().fit(X, y)
    assert flagged(model).tolist() == [45, 235]
    assert_allclose(model.outlier_score_[[45, 235]], 3, atol=1)  # the noise is 1


@pytest.mark.parametrize("size", [2.0, 10.0])
def test_a_stated_noise_wider_than_the_readings_flags_none_of_them(size):
    y = WAVE + 0.05 * NOISE
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The model found no curve")
        assert len(flagged(RobustGP(noise_std=size).fit(X, y))) == 0
        assert len(flagged(RobustGP().fit(X, y, y_err=size))) == 0


def test_a_file_joined_to_itself_gives_the_fit_of_one_copy():
    y = WAVE + 0.1 * NOISE + 2 * (np.arange(300) % 50 == 9)
    once, twice = RobustGP().fit(X, y), RobustGP().fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert twice.noise_std_ == pytest.approx(once.noise_std_)
    assert_allclose(twice.inlier_probability_, np.tile(once.inlier_probability_, 2))


def test_a_constant_output_does_not_spoil_the_others():
    y = WAVE + 0.1 * NOISE
    both = RobustGP().fit(X, np.c_[y, np.full(300, 7.0)]).predict(X)
    assert_allclose(both, np.c_[RobustGP().fit(X, y).predict(X), np.full(300, 7.0)], atol=1e-6)


HOURS = pd.date_range("2021-10-27", periods=240, freq="h", tz="Europe/Berlin")


def as_polars(times):
    column = polars.Series("t", times.tz_convert(None).as_unit("ms").to_numpy())
    return column.dt.replace_time_zone("UTC").dt.convert_time_zone(str(times.tz))


def as_xarray(times):
    return xarray.DataArray(times.tz_convert(None), dims="t")


@pytest.mark.parametrize("form", [pd.Index, pd.Series, as_polars, as_xarray])
def test_times_mean_the_same_in_any_container_resolution_and_zone(form):
    y = WAVE[:240] + 0.05 * NOISE[:240] + 3 * (np.arange(240) == 30)
    model = RobustGP().fit(form(HOURS), y)
    assert np.abs(model.predict(form(HOURS.tz_convert("Asia/Tokyo"))) - WAVE[:240]).max() < 0.06
    same = HOURS.tz_convert(None if form is as_xarray else "UTC").as_unit("s")
    assert_allclose(model.predict(same), model.predict(form(HOURS)))
    assert model.events_.start.tolist() == [same[30]]


def test_a_polars_frame_s_column_of_dates_is_a_time():
    y = WAVE[:240] + 0.05 * NOISE[:240] + 3 * (np.arange(240) == 30)
    assert RobustGP().fit(as_polars(HOURS).to_frame(), y).events_.start.tolist() == [HOURS[30]]


def test_columns_of_year_month_day_and_hour_make_one_time():
    times = HOURS.tz_convert(None)
    parts = pd.DataFrame({name: getattr(times, name) for name in ("year", "month", "day", "hour")})
    y = WAVE[:240] + 0.05 * NOISE[:240] + 3 * (np.arange(240) == 30)
    assert RobustGP().fit(parts, y).events_.start.tolist() == [times[30]]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "UTC"], ids=["habit", "sun"])
def test_a_season_keeps_to_its_own_clock_when_the_local_one_changes(zone):
    hour = HOURS.tz_convert(zone).hour
    truth = 20 + 30.0 * ((hour >= 8) & (hour < 18))
    model = RobustGP().fit(HOURS, truth + NOISE[:240])
    assert model.events_.empty
    assert np.abs(model.predict(HOURS) - truth).mean() < 0.5


@pytest.mark.parametrize("name", ["rain", "storm_peak", "half_wave", "wind_north"])
@pytest.mark.slow
def test_reported_files_without_errors_get_no_flags(name):
    x, y = pd.read_csv(shared_file(f"real/reports/{name}.csv")).iloc[:, :2].items()
    x = x[1] if pd.api.types.is_numeric_dtype(x[1]) else pd.to_datetime(x[1])
    with warnings.catch_warnings(action="ignore"):  # the wind has no trend, and that is said
        assert len(flagged(RobustGP().fit(x, y[1]))) == 0


@pytest.mark.slow
def test_the_reported_hot_spot_keeps_its_height():
    table = pd.read_csv(shared_file("real/reports/hot_spot.csv")).to_numpy()
    model = RobustGP().fit(table[:, :2], table[:, 2])
    assert len(flagged(model)) == 0
    assert model.predict(table[:, :2]).max() == pytest.approx(table[:, 2].max(), rel=0.15)
