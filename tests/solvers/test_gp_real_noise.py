"""Inliers that are rounded, counted, mostly zero, capped or unevenly noisy, and the warnings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from benchmarks.curve_cases import NOISE_SHAPES, moved_readings
from inlier_solvers import RobustGP
from shared_data import shared_file

X = np.linspace(0, 10, 300)[:, None]
WAVE = np.sin(X[:, 0])
NOISE = np.random.default_rng(0).normal(size=300)


def counts(rate):
    return np.random.default_rng(0).poisson(rate).astype(float)


RECORDED = {
    "rounded": np.round(2 * WAVE + 0.2 * NOISE),
    "counted": counts(6 + 5 * WAVE),
    "mostly zero": counts(0.3 + 0.25 * WAVE),
    "capped": np.minimum(WAVE + 0.1 * NOISE, 0.2),
}


def flags(model):
    return model.inlier_probability_ < 0.5


@pytest.mark.parametrize("method", ["batch", "svi", "markov"])
@pytest.mark.parametrize("kind", RECORDED)
@pytest.mark.filterwarnings("error")
def test_honest_readings_are_left_alone_and_gross_errors_are_found(kind, method):
    is_wrong = np.arange(300) % 60 == 7
    y = RECORDED[kind] + 3 * np.ptp(RECORDED[kind]) * is_wrong * (1 + NOISE**2)
    flagged = flags(RobustGP(method=method).fit(X, y))
    assert flagged[is_wrong].all()
    assert flagged[~is_wrong].mean() < 0.015


def test_a_coarse_step_is_found_under_a_jitter_in_the_last_digit():
    ticks = np.round(2 + 0.4 * WAVE + 0.5 * NOISE)
    assert not flags(RobustGP().fit(X, 0.066 * ticks + 0.002 * (NOISE[::-1] > 0.7))).any()


def test_the_curve_of_rare_sales_is_their_rate():
    x = np.linspace(0, 10, 1200)
    rate = 0.3 + 0.25 * np.sin(x)
    assert np.abs(RobustGP().fit(x[:, None], counts(rate)).predict(x[:, None]) - rate).mean() < 0.05


def test_a_field_of_counts_keeps_its_hot_spot():
    rng = np.random.default_rng(0)
    places = rng.uniform(-2, 2, (300, 2))
    rate = 0.3 + 25 * np.exp(-2 * np.square(places).sum(axis=1))
    model = RobustGP().fit(places, rng.poisson(rate))
    assert flags(model).mean() < 0.01
    assert model.predict([[0, 0]])[0] > 15  # of 25: the widest noise is there, so the top is shaved


@pytest.mark.parametrize("noise", NOISE_SHAPES)
@pytest.mark.filterwarnings("error")
def test_moved_readings_are_found_by_the_local_noise(noise):
    x, y, is_moved, std = moved_readings(noise, 600, seed=0)
    model = RobustGP().fit(x[:, None], y)
    assert flags(model)[is_moved].mean() > 0.85
    assert flags(model)[~is_moved].mean() < 0.01
    assert np.median(np.abs(np.log(model.predict_noise_std(x[:, None]) / std))) < 0.2


def test_constant_noise_is_the_paper_s_and_varying_noise_can_be_insisted_on():
    y = WAVE + (0.1 + 0.01 * X[:, 0]) * NOISE
    constant, varying = (RobustGP(noise=noise).fit(X, y) for noise in ("constant", "varying"))
    assert_allclose(constant.predict_noise_std(X), constant.noise_std_)
    assert varying.predict_noise_std(X)[-1] > 1.3 * varying.predict_noise_std(X)[0]


def test_a_lone_reading_on_the_curve_is_no_outlier_for_being_at_the_edge():
    x = np.append(X[:60, 0], 4.0)
    assert not flags(RobustGP().fit(x[:, None], 2 * x + 0.1 * NOISE[:61])).any()


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        (RECORDED["mostly zero"], {"method": "paper"}, "resolution"),
        (
            np.where(np.arange(300) % 4, 0, 2 * WAVE + NOISE),
            {"method": "batch", "noise": "constant", "noise_std": 0.05},
            "equal 0",
        ),
        (WAVE + 0.05 * NOISE + 9 * (abs(X[:, 0] - 4) < 0.8), {}, "whole era or group"),
        (np.where(abs(X[:, 0] - 5) < 1, 0.3, WAVE + 0.05 * NOISE), {}, "stuck"),
        ((40 * WAVE + 25 * NOISE) % 360, {"scale": "linear"}, "angle"),
        (NOISE, {}, "no curve"),
    ],
    ids=["resolution", "one value", "group", "stuck", "angle", "no curve"],
)
def test_a_fit_that_breaks_its_assumptions_names_the_likely_cause(y, options, cause):
    with pytest.warns(UserWarning, match=cause):
        RobustGP(**options).fit(X, y)


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 1000),
    inputs=st.integers(1, 2),
    is_rounded=st.booleans(),
    x_power=st.integers(-30, 30),
    y_power=st.integers(-30, 30),
)
def test_results_depend_on_neither_row_order_nor_units(seed, inputs, is_rounded, x_power, y_power):
    rng = np.random.default_rng(seed)
    places, order = rng.uniform(0, 5, (70, inputs)), rng.permutation(70)
    y = np.sin(places).sum(axis=1) + 0.1 * rng.normal(size=70)
    y = np.where(rng.random(70) < 0.15, rng.uniform(-6, 6, 70), y).round(1 if is_rounded else 9)
    x_unit, y_unit = 3.0**x_power, 3.0**y_power
    plain = RobustGP().fit(places, y)
    moved = RobustGP().fit((places[order] + 50) * x_unit, y[order] * y_unit)
    assert_allclose(moved.inlier_probability_, plain.inlier_probability_[order], atol=0.02)
    assert_allclose(
        moved.predict((places + 50) * x_unit) / y_unit, plain.predict(places), atol=0.01
    )


@pytest.mark.parametrize(
    ("name", "most_flagged"),
    [
        ("whole_degrees", 0),
        ("three_x_rounded_y", 0),
        ("intermittent_sales", 0.01),
        ("seattle_rain", 0.015),
        ("measles_california", 0.03),
        ("ukgas_clean", 0.02),
    ],
)
def test_published_data_is_left_alone(name, most_flagged):
    table = pd.read_csv(shared_file(f"real/curves/{name}.csv")).to_numpy()
    assert flags(RobustGP().fit(table[:, :1], table[:, 1])).mean() <= most_flagged
