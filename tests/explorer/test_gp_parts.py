import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from bokeh.models import Line
from numpy.testing import assert_allclose, assert_array_equal

from inlier_explorer import RegressionExplorer, plot_elbo, plot_fit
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


@pytest.mark.filterwarnings("ignore:RobustGP flagged")
def test_fitted_rows_keep_their_flags_in_any_order_and_new_rows_are_judged():
    x = np.repeat(np.arange(40.0), 2)
    y = np.round(np.sin(x / 8) + RNG.normal(0, 0.1, 80), 1)
    y[[10, 11]], known = 5, np.full(80, np.nan)
    known[[10, 30, 31, 32]] = 1, 0, 0, 0  # no model would say so of these readings
    gp = RobustGP(method="paper").fit(x[:, None], y, verdicts=known)
    is_flagged = gp.inlier_probability_ < 0.5
    for rows in (RNG.permutation(80), np.arange(10, 50)):
        drawn = plot_fit(gp, np.r_[x[rows], 3.5], np.r_[y[rows], -9]).Scatter.Flagged.array([0, 1])
        expected = [[3.5, -9], *np.column_stack([x, y])[rows][is_flagged[rows]].tolist()]
        assert sorted(drawn.tolist()) == sorted(expected) and len(expected) >= 5


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "packed", "periods", "apart"]
)
def test_it_takes_the_text_and_dates_that_the_explorer_took(spelling):
    days = pd.Series(pd.date_range("2024-03-01", periods=40))
    level = LEVEL[:40].map("{:.2f}".format).str.replace(".", ",")
    level[[3, 8]] = "n/a", "9,00"
    frame, x, name = pd.DataFrame({"level": level}), "day", "day"
    if spelling == "apart":
        frame = frame.assign(day=days.dt.strftime("%Y-%m-%d"), time="06:30")
        x, name, days = ["day", "time"], "day + time", days + pd.Timedelta("390min")
    elif spelling == "packed":
        frame["day"] = days.dt.strftime("%Y%m%d").astype(int)
    else:
        frame["day"] = days.dt.to_period() if spelling == "periods" else days.dt.strftime(spelling)
    explorer = RegressionExplorer(frame, x="day", y="level", method="paper")
    explorer.settings.x = name
    gp = explorer.model
    for rows in (frame, frame[:10]):  # the first ten do not tell the day from the month
        plot = plot_fit(gp, rows[x], rows["level"])
        assert plot.Scatter.Flagged[name][0] == days[8] and plot.Scatter.Flagged["level"][0] == 9
        assert len(plot.Scatter.Flagged) + len(plot.Scatter.Inliers) == len(rows) - 1


def test_a_plot_has_a_fixed_width_unless_it_is_responsive(gp):
    def size(plot):
        figure = hv.render(plot)
        return figure.sizing_mode, figure.width

    assert size(plot_fit(gp, DAYS, LEVEL) * hv.HLine(0)) == ("fixed", 750)
    assert size(plot_fit(gp, DAYS, LEVEL).opts(width=300)) == ("fixed", 300)
    assert size(plot_fit(gp, DAYS, LEVEL, responsive=True)) == ("stretch_width", None)
    assert size(plot_fit(gp, DAYS, LEVEL).opts(responsive=True)) == ("stretch_width", None)
    assert size(plot_elbo(gp).opts(responsive=True)) == ("stretch_width", None)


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
