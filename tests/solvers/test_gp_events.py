"""Faults that last, seasons, and the user's verdicts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inlier_solvers import RobustGP
from shared_data import shared_file

RNG = np.random.default_rng(0)
T = np.arange(1500.0)
SENSOR = 12 + np.cumsum(np.convolve(RNG.normal(size=1500), np.ones(20) / 400, "same"))
SENSOR += 0.02 * RNG.normal(size=1500)


def fit(x, y, verdicts=None, **settings):
    return RobustGP(**settings).fit(x[:, None], y, verdicts=verdicts)


def flagged_rows(model):
    return np.flatnonzero(model.inlier_probability_ < 0.5)


def spoiled():
    y = SENSOR + 3 * (T >= 1300)
    y[100] += 2
    y[300:396] = 7999 + SENSOR[300:396]
    y[600:630] = y[600]
    y[1000:1008] -= 1.5
    return y


def test_events_name_each_kind_of_fault_and_the_step():
    events = fit(T, spoiled()).events_
    assert list(events) == ["kind", "start", "end", "rows", "size"]
    assert events.kind.tolist() == ["spike", "fault", "stuck", "fault", "step"]
    assert events.start.tolist() == [100, 300, 600, 1000, 1300]
    assert events.rows.tolist() == [1, 96, 30, 8, 0]
    assert_allclose(events["size"][[0, 1, 3, 4]], [2, 7999, -1.5, 3], rtol=0.1)


@pytest.mark.parametrize("code", [-32768, 0, 99.9])
def test_a_fill_code_of_any_value_is_flagged(code):
    y = np.where((T >= 200) & (T < 240), code, SENSOR)[:600]
    model = fit(T[:600], y)
    assert_array_equal(flagged_rows(model), np.arange(200, 240))
    assert np.abs(model.predict(T[:600, None]) - SENSOR[:600]).max() < 0.5


@pytest.mark.filterwarnings("error")
def test_a_coarse_sensor_may_rest_and_a_real_peak_is_kept():
    assert len(flagged_rows(fit(T, np.round(2 * SENSOR) / 2))) == 0
    peak = 3 * np.exp(-np.square((T - 700) / 4))
    assert len(flagged_rows(fit(T, SENSOR + peak))) <= 1


def test_a_sensor_that_rests_at_zero_by_night_is_found_frozen_by_day():
    y = np.round((np.sin(2 * np.pi * T / 96) * (SENSOR - 8)).clip(0), 3)
    y[495:520] = y[495]
    assert_array_equal(flagged_rows(fit(T, y)), np.arange(495, 520))


def test_a_sensor_that_is_frozen_most_of_the_time_is_not_taken_for_a_coarse_one():
    is_frozen = T % 300 >= 100
    y = np.round(3 * np.sin(T / 25) + SENSOR, 1)[
        np.where(is_frozen, T // 300 * 300 + 100, T).astype(int)
    ]
    with pytest.warns(UserWarning, match="stuck"):
        flagged = fit(T, y).inlier_probability_ < 0.5
    assert flagged[is_frozen].all()
    assert flagged[~is_frozen].mean() < 0.03


def test_a_long_fault_that_follows_another_is_found():
    y = SENSOR.copy()
    y[500:560], y[560:680] = y[500], 30 + 2 * np.sin(T[560:680] / 9) + y[560:680]
    assert_array_equal(flagged_rows(fit(T, y)), np.arange(500, 680))


@pytest.mark.slow
def test_a_dead_oxygen_probe_is_flagged_and_its_fill_stays_within_reason():
    table = pd.read_csv(shared_file("real/river/MainStreet2019.csv.gz"), parse_dates=["datetime"])
    model = RobustGP().fit(table.datetime, table.do)
    mean, std = model.predict(table.datetime, return_std=True)
    assert np.mean(model.inlier_probability_[(table.do == 0) | (table.do > 50)] < 0.5) > 0.95
    assert mean.min() > 5 and mean.max() < 17
    assert std.max() < 200  # still wide for a day, beside three lively readings within the fault


def test_a_jump_near_the_end_gets_an_honest_probability_and_a_warning():
    with pytest.warns(UserWarning, match="near its end"):
        model = fit(T, SENSOR + 1.0 * (T >= 1490))
    assert 0.03 < model.inlier_probability_[-5] < 0.97


@pytest.mark.parametrize("working_days", [5, 6])
def test_a_weekly_pattern_is_no_series_of_steps(working_days):
    days = np.arange(7.0 * 24)
    model = fit(
        days,
        100 - 40 * (days % 7 >= working_days) + np.random.default_rng(0).normal(size=len(days)),
    )
    assert model.period_ == pytest.approx(7)
    assert model.events_.empty


def test_years_in_another_unit_are_flagged_and_the_last_good_ones_are_kept():
    years = np.arange(1950.0, 1974)
    y = 4 + 0.5 * (years - 1950) + 0.2 * np.random.default_rng(0).normal(size=24)
    y[14:21] *= 10
    assert_array_equal(flagged_rows(fit(years, y)), np.arange(14, 21))


@pytest.mark.parametrize("first", [6, 9, 12])
def test_an_offset_that_is_undone_is_a_fault_though_the_curve_has_moved_on(first):
    x, wrong = np.linspace(0, 1, 30), np.arange(first, first + 8)
    y = np.sin(6 * x) + 0.02 * np.random.default_rng(0).normal(size=30)
    y[wrong] += 3
    assert_array_equal(flagged_rows(fit(x, y)), wrong)


@pytest.mark.parametrize("first", [8, 52])
def test_a_step_near_an_end_of_a_table_with_no_noise_is_kept(first):
    x = np.linspace(0, 1, 60)
    model = fit(x, 3 * (x - 0.4) ** 2 + 3 * (np.arange(60) >= first))
    assert model.events_.kind.tolist() == ["step"]


def test_spikes_on_steep_slopes_do_not_pass_for_lively_stretches():
    rng = np.random.default_rng(0)
    rate = np.exp(np.convolve(rng.normal(size=1500), np.ones(60) / 8, "same"))
    truth = np.convolve(rate * rng.normal(size=1500), np.hanning(25), "same")
    y, wrong = truth + 0.02 * rng.normal(size=1500), np.arange(5, 1500, 15)
    y[wrong] += rate[wrong] * rng.uniform(3, 10, 100) * rng.choice([-1, 1], 100)
    flagged = flagged_rows(fit(T, y))
    assert np.isin(wrong, flagged).mean() > 0.97
    assert len(flagged) <= 110


@pytest.mark.parametrize("ingress", [0.7, 1.0, 1.3, 1.6])
def test_transits_are_kept_however_their_edges_are_sampled(ingress):
    dip = np.clip((4 - np.abs(T % 166.45 - 100)) / ingress + 0.5, 0, 1)
    y = 20 * np.sin(T / 200) - 20 * dip + np.random.default_rng(0).normal(size=1500)
    assert (fit(T, y).inlier_probability_[dip == 1] < 0.5).sum() <= (ingress < 1.3)


def test_with_a_stated_length_scale_the_curve_follows_nothing_narrower():
    trend, in_dip = np.sin(T / 300), T % 250 > 238
    y = trend - 0.3 * in_dip + 0.02 * np.random.default_rng(0).normal(size=1500)
    model = fit(T, y, length_scale=300)
    assert (model.inlier_probability_[in_dip] < 0.5).all()
    assert np.abs(model.predict(T[:, None]) - trend).max() < 0.03


def test_a_day_and_a_week_are_found_and_fill_a_missing_week():
    rng, hours = np.random.default_rng(0), np.arange(24.0 * 7 * 6)
    truth = np.sin(2 * np.pi * hours / 24) + np.where(hours % 168 >= 120, -1.0, 0.4)
    y = truth + 0.15 * rng.normal(size=len(hours))
    y[::41] += 8
    is_missing = hours // 168 == 3
    model = fit(hours[~is_missing], y[~is_missing])
    assert np.max(model.period_) == pytest.approx(168, rel=0.003)
    error = np.abs(model.predict(hours[is_missing, None]) - truth[is_missing]).mean()
    assert error < 0.15 * np.sqrt(2 / np.pi)  # that of a copy of the week before


def changing_days(days=200):
    """Hourly readings, whose morning and evening peaks wax and wane over weeks."""
    rng, hours = np.random.default_rng(0), np.arange(24.0 * days)
    truth = np.sin(2 * np.pi * hours / 24)
    for hour, weeks in ((8, 5), (19, 7)):
        peak = np.exp(-(((hours % 24 - hour) / 2) ** 2))
        truth += peak * (1 + np.sin(2 * np.pi * hours / (168 * weeks)))
    return hours, truth, truth + 0.05 * rng.normal(size=len(hours))


def test_a_gap_in_a_long_series_gets_the_shape_of_the_days_around_it():
    hours, truth, y = changing_days()
    is_missing = hours // 72 % 9 == 4
    model, at = fit(hours[~is_missing], y[~is_missing]), hours[is_missing, None]
    average_day = np.tile(truth.reshape(-1, 24).mean(axis=0), 200)
    fill, std = model.predict(at, return_std=True)
    error = np.abs(fill - truth[is_missing]).mean()
    assert error < 0.5 * np.abs(average_day - truth)[is_missing].mean()
    assert_allclose(model.predict(at[40:41]), fill[40], atol=1e-6)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(at), fill)
    draws = model.sample_y(at[:72], 60, random_state=0)
    assert np.all(np.abs(draws.mean(axis=1) - fill[:72]) < 0.6 * std[:72])
    assert np.abs(model.predict(hours[~is_missing, None]) - truth[~is_missing]).mean() < 0.05


def test_three_tides_are_told_apart_and_forecast():
    hours, periods = np.arange(2400.0), [12.0, 12.42, 25.82]
    truth = [0.3, 1, 0.2] @ np.sin(2 * np.pi * hours / np.array(periods)[:, None])
    y = truth + 0.05 * np.random.default_rng(0).normal(size=2400)
    model = fit(hours[:2200], y[:2200])
    assert_allclose(model.period_, periods, rtol=0.002)
    assert np.abs(model.predict(hours[2200:, None]) - truth[2200:]).mean() < 0.05


def test_like_dips_are_treated_alike_up_to_the_end_of_a_record():
    table = pd.read_csv(shared_file("real/curves/tess_like_transit.csv"))
    events = fit(*table.iloc[:, :2].to_numpy().T).events_
    assert events.kind.tolist() == ["fault"] * 4
    assert np.ptp(events.rows) < 8


def test_bounds_do_not_bring_in_a_period_that_is_not_there():
    table = pd.read_csv(shared_file("real/reports/below_limit.csv"), parse_dates=["date"])
    censored = -table.tp.str.startswith("<").astype(int)
    model = RobustGP().fit(table.date, table.tp.str.lstrip("<").astype(float), censored=censored)
    assert np.ndim(model.period_) == 0


def test_the_band_ahead_holds_a_level_that_wanders():
    months, held = np.arange(204.0), []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        y = np.sin(2 * np.pi * months / 12) + np.cumsum(0.1 * rng.normal(size=204))
        y += 0.2 * rng.normal(size=204)
        mean, std = fit(months[:144], y[:144]).predict(months[180:, None], return_std=True)
        held.append(np.abs(mean - y[180:]) < 1.96 * np.hypot(std, 0.2))
    assert np.mean(held) > 0.88


def test_a_season_that_grows_with_a_trend_is_forecast_from_uneven_times():
    rng = np.random.default_rng(0)
    x, ahead = np.sort(rng.uniform(0, 12, 250)), np.linspace(12, 14, 50)

    def truth(x):
        return np.exp(0.15 * x + 0.3 * np.sin(2 * np.pi * x))

    model = fit(x, truth(x) * np.exp(0.03 * rng.normal(size=250)))
    assert model.period_ == pytest.approx(1, rel=0.01)
    assert np.abs(model.predict(ahead[:, None]) / truth(ahead) - 1).mean() < 0.06


def test_a_period_can_be_stated_or_ruled_out_and_a_random_walk_gets_none():
    y = np.sin(T[:200] * 2 * np.pi / 12.5) + 0.1 * np.random.default_rng(0).normal(size=200)
    assert fit(T[:200], y, period=25).period_ == pytest.approx(25)
    assert fit(T[:200], y, period=None).period_ is None
    for seed in range(3):
        assert fit(T[:300], np.cumsum(np.random.default_rng(seed).normal(size=300))).period_ is None


@pytest.mark.parametrize("warm_start", [False, True])
@pytest.mark.parametrize("method", ["auto", "paper", "svi"])
def test_verdicts_are_taken_as_known(method, warm_start):
    x = np.linspace(0, 10, 150)
    y = np.sin(x) + 0.1 * np.random.default_rng(0).normal(size=150) + 0.8 * (np.arange(150) == 40)
    model = fit(x, y, method=method, warm_start=warm_start)
    assert flagged_rows(model).tolist() == [40]
    verdicts = np.full(150, np.nan)
    verdicts[40], verdicts[100:120] = 1, 0
    before = model.predict([[x[110]]], return_std=True)[1]
    model.fit(x[:, None], y, verdicts=verdicts)
    assert_array_equal(model.inlier_probability_[[40, 100, 119]], [1, 0, 0])
    assert model.predict([[x[110]]], return_std=True)[1] > 1.2 * before


@pytest.mark.parametrize("copies", [1, 4], ids=["short", "long"])
def test_a_warm_refit_changes_only_what_was_judged_and_can_be_undone(copies):
    y = np.concatenate([spoiled(), *(SENSOR[:: (-1) ** i] + 3 for i in range(1, copies))])
    X, verdicts = np.arange(len(y))[:, None] * 1.0, np.full(len(y), np.nan)
    model = pickle.loads(pickle.dumps(RobustGP(warm_start=True).fit(X, y)))
    first = flagged_rows(model)
    verdicts[1000:1008], verdicts[800:820] = 1, 0
    assert len(list(model.iterate(X, y, verdicts=verdicts))) < 10
    assert set(flagged_rows(model)) ^ set(first) == {*range(1000, 1008), *range(800, 820)}
    assert_allclose(model.predict(X[1000:1008]), y[1000:1008], atol=0.1)
    assert_array_equal(flagged_rows(model.fit(X, y)), first)


def test_a_warm_start_on_other_data_or_settings_is_a_full_fit():
    X, y = T[:200, None], SENSOR[:200].copy()
    model = RobustGP(warm_start=True).fit(X, y)
    y[50] += 5
    assert_array_equal(model.fit(X, y).elbo_, RobustGP().fit(X, y).elbo_)
    assert model.set_params(noise_std=0.5).fit(X, y).noise_std_ == pytest.approx(0.5)


def test_a_right_reading_beyond_all_reach_is_kept_out_of_the_curve_with_a_warning():
    y, verdicts = np.where(T[:200] == 50, -9999, SENSOR[:200]), np.where(T[:200] == 50, 1, np.nan)
    with pytest.warns(UserWarning, match="too far"):
        model = fit(T[:200], y, verdicts)
    assert len(flagged_rows(model)) == 0
    assert np.abs(model.predict(T[:200, None]) - SENSOR[:200]).max() < 0.1


@pytest.mark.parametrize("verdicts", [np.zeros(199), np.full(200, 2), np.zeros(200)])
def test_bad_verdicts_are_refused(verdicts):
    with pytest.raises(ValueError, match="verdicts"):
        fit(T[:200], SENSOR[:200], verdicts)


@pytest.mark.parametrize(("name", "most_false"), [("wide_pulses", 0), ("ecg_120hz", 0.01)])
@pytest.mark.slow
def test_planted_faults_are_told_from_real_peaks(name, most_false):
    table = pd.read_csv(shared_file(f"real/curves/{name}.csv"))
    flagged = fit(table.iloc[:, 0].to_numpy(), table.y).inlier_probability_ < 0.5
    assert flagged[table.bad == 1].mean() > 0.95
    assert flagged[table.bad == 0].mean() <= most_false
