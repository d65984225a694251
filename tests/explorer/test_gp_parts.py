import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from bokeh.models import Line
from numpy.testing import assert_allclose, assert_array_equal

from inlier_explorer import plot_elbo, plot_fit
from inlier_solvers import RobustGP

RNG = np.random.default_rng(0)
DAYS = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=200, tz="Asia/Tokyo")})
SIGNAL = 3 * np.sin(np.arange(200) / 20)
LEVEL = pd.Series(SIGNAL + RNG.normal(0, np.linspace(0.02, 0.4, 200)), name="level (m)")
LEVEL[[30, 90]] = 9, -32768


@pytest.fixture(scope="module")
def gp():
    return RobustGP(noise="varying", period=None).fit(DAYS, LEVEL)


def test_a_series_is_drawn_at_its_own_dates_with_a_band_that_follows_the_noise(gp):
    plot = plot_fit(gp, DAYS, LEVEL)
    flagged, local = gp.inlier_probability_ < 0.5, DAYS.when.dt.tz_localize(None)
    assert flagged[[30, 90]].all()
    assert_array_equal(plot.Scatter.Flagged["when"], local[flagged])
    assert_array_equal(plot.Scatter.Inliers["level (m)"], LEVEL[~flagged])
    at = pd.DataFrame({"when": pd.DatetimeIndex(plot.Curve.Fit["when"]).tz_localize("Asia/Tokyo")})
    mean, std = gp.predict(at, return_std=True)
    assert_allclose(plot.Curve.Fit["level (m)"], mean, atol=1e-6)
    half = plot.Area.Band["band_top"] - mean
    assert_allclose(half, 1.96 * np.hypot(std, gp.predict_noise_std(at)), atol=1e-6)
    assert half[-20] > 2 * half[20]


def test_plots_overlay_lay_out_restyle_and_save(gp, tmp_path):
    mine = plot_fit(gp, DAYS, LEVEL) * hv.HLine(0)
    figure = hv.render(mine.opts(hv.opts.Curve(color="teal")))
    assert (figure.xaxis.axis_label, figure.yaxis.axis_label) == ("when", "level (m)")
    assert "teal" in [line.line_color for line in figure.select(Line)]
    # The fill code does not flatten the curve, and is marked at the edge.
    assert (
        -6
        < figure.y_range.start
        < mine.Scatter.Off_scale["level (m)"][0]
        < -3
        < 9
        < figure.y_range.end
    )
    assert_array_equal(plot_elbo(gp)["ELBO"], gp.elbo_)
    hv.save(mine + plot_elbo(gp), tmp_path / "both.html")
    assert "ELBO" in (tmp_path / "both.html").read_text("utf-8")


def test_inliers_are_thinned_to_their_outline_and_flags_never_are():
    x = RNG.uniform(0, 6, 30_000)
    gp = RobustGP(method="paper").fit(x[:200, None], np.sin(x[:200]) + RNG.normal(0, 0.1, 200))
    y = np.sin(x) + RNG.normal(0, 0.1, len(x)) + 3 * (np.arange(len(x)) % 3 == 0)
    flagged = gp.predict_inlier_probability(x[:, None], y) < 0.5
    plot = plot_fit(gp, x, y, max_points=300)
    assert_array_equal(plot.Scatter.Flagged["y"], y[flagged])
    assert flagged.sum() >= 10_000 and 200 < len(plot.Scatter.Inliers) <= 300
    assert plot.Scatter.Inliers.range("y") == (y[~flagged].min(), y[~flagged].max())


def test_a_model_fitted_on_seconds_as_the_pages_do_takes_dates():
    naive = DAYS.when.dt.tz_localize(None)[:60]
    seconds = (naive - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    gp = RobustGP(method="paper").fit(seconds[:, None], LEVEL[:60])
    assert plot_fit(gp, naive, LEVEL[:60]).Scatter.Flagged["when"][0] == naive[30]
    in_days = RobustGP(method="paper").fit(np.arange(60.0)[:, None], LEVEL[:60])
    with pytest.raises(ValueError, match="fitted as numbers"):
        plot_fit(in_days, naive, LEVEL[:60])


def test_two_inputs_make_a_map_the_right_way_round():
    X = pd.DataFrame(RNG.uniform(0, 1, (80, 2)) * [1, 10], columns=["east", "north"])
    y = 5 * X.east + RNG.normal(0, 0.05, 80) + 20 * (X.index == 7)
    gp = RobustGP(method="paper").fit(X, y)
    plot = plot_fit(gp, X, y)
    assert plot.Image.Fit[0.8, 2.0] == pytest.approx(4, abs=0.2)
    assert_array_equal(plot.Points.Flagged.array(["east", "north"]), X[7:8])
    assert hv.render(plot).yaxis.axis_label == "north"
    with pytest.raises(ValueError, match="the fit had"):
        plot_fit(gp, X[["north", "east"]], y)
    with pytest.raises(ValueError, match="80 rows, and y has 5"):
        plot_fit(gp, X, y[:5])
