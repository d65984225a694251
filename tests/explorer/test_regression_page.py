import io
import json

import numpy as np
import pandas as pd
import pytest

from inlier_data.tables import Table
from inlier_explorer import RegressionExplorer
from inlier_explorer.pages import tables
from inlier_explorer.pages.regression.drawing import LANES
from inlier_explorer.pages.regression.exports import rows_file, script_file
from inlier_explorer.pages.regression.settings import RegressionSettings
from inlier_explorer.player.replay import _html
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.player.uploads import Transfer, Upload
from inlier_explorer.plots.style import share_text
from inlier_explorer.protocol.encoding import encode
from inlier_solvers import RobustGP
from page_runs import play, with_step


@pytest.fixture
def frame():
    t = np.linspace(0, 10, 80)
    flux = np.sin(t) + np.random.default_rng(0).normal(0, 0.05, 80)
    flux[[10, 50]] = [4, -9999]
    return pd.DataFrame({"T": t, "Flux": flux, "note": "=1+1"})


def test_the_frames_are_the_solvers_own_iterations():
    played = play("regression", n_inliers=40)
    data = played.kept["data"]
    snapshots = list(RobustGP(method="batch", noise="constant").iterate(data.x[:, None], data.y))
    assert [frame.caption for frame in played.frames] == [each.phase for each in snapshots]
    assert sum(frame.restart for frame in played.frames) == max(each.start for each in snapshots)
    assert played.sent_bytes() < 3e6


@pytest.mark.parametrize("method", ["paper", "auto"])
def test_a_chosen_algorithm_opens_on_the_readings_alone(method):
    first, *_, last = play("regression", n_inliers=40, method=method).frames
    assert "curve" not in first.updates and set(first.updates["points"]["p"]) == {0.5}
    assert np.mean(last.updates["points"]["p"] < 0.5) == pytest.approx(0.5, abs=0.1)


def test_model_is_the_estimator_fitted_to_the_users_frame(frame):
    explorer = RegressionExplorer(frame, x="t", y="flux")
    expected = RobustGP().fit(frame[["T"]].to_numpy(), frame.Flux)
    np.testing.assert_allclose(
        explorer.model.inlier_probability_, expected.inlier_probability_, atol=1e-6
    )
    explorer.settings.clicks = [[*frame.iloc[3, :2], 0], [5.0, 3.0, 1]]
    rows = pd.read_csv(io.StringIO(rows_file(explorer.outcome())[1]))
    assert len(rows) == 80 and np.isnan(rows.inlier_probability[3])
    assert list(rows.index[rows.inlier_probability < 0.5]) == [10, 50]
    explorer.settings.param.update(x="Flux", y="T")
    assert explorer.settings.clicks == []


def test_a_wrong_column_or_setting_is_named_at_once(frame):
    with pytest.raises(ValueError, match=r"no column 'time'.*'T', 'Flux'"):
        RegressionExplorer(frame, x="time", y="flux")
    with pytest.raises(ValueError, match=r"Outlier ratio cannot be 2: .* 0 to 0\.95"):
        RegressionExplorer(outlier_ratio=2)


def test_a_sentinel_does_not_flatten_the_plot(frame):
    frame.loc[np.random.default_rng(0).permutation(80) % 40 == 0, "Flux"] = -9999  # held out
    played = play("regression", Table.from_frame(frame), source="own", x="T", y="Flux")
    assert -8 < played.drawn["y_range"]["start"] < -1 and played.drawn["y_range"]["end"] > 4
    assert float(played.drawn["held_out"].rows[0][2]) < 0.2  # nor count as a miss


def test_a_search_on_stretches_draws_no_curve_and_no_verdict_between_them():
    x = np.arange(12_000.0)
    y = np.sin(x / 40) + np.random.default_rng(0).normal(0, 0.05, len(x))
    table = Table.from_frame(pd.DataFrame({"x": x, "y": y}))
    events = RegressionExplorer.run(RegressionSettings(source="own", x="x", y="y"), table)
    first = next(e for e in events if "of the points" in getattr(e, "caption", "")).updates
    curve, is_judged = first["curve"], np.isfinite(first["points"]["residual"])
    is_drawn = np.isfinite(curve["mean"])
    assert 0.1 < is_drawn.mean() < 0.6 and is_judged.mean() == pytest.approx(is_drawn.mean(), 0.1)
    assert np.median(np.abs(curve["mean"] - np.sin(curve["x"] / 40))[is_drawn]) < 0.05
    assert (curve["upper"] == curve["lower"])[~is_drawn].all()
    assert set(first["points"]["p"][~is_judged]) == {0.5}


@pytest.mark.parametrize(
    "settings",
    [
        {"n_inliers": 1, "outlier_ratio": 0},
        {"n_inliers": 20, "noise": 0, "outlier_ratio": 0, "function": "line"},
        {"n_inliers": 20, "n_inducing": 1, "likelihood": "laplace"},
        {"n_inliers": 20, "length_scale": 1e-12, "noise_std": 1e15},
        {"n_inliers": 20, "method": "markov", "single_updates": True},
    ],
)
def test_extreme_settings_draw_a_finite_curve(settings):
    assert np.isfinite(play("regression", **settings).frames[-1].updates["curve"]["mean"]).all()


def test_dates_keep_their_precision_on_the_way_to_the_browser():
    seconds = np.arange(100.0)
    assert json.loads(encode(seconds))["dtype"] == "float32"
    assert json.loads(encode(1.7e9 + seconds))["dtype"] == "float64"


def test_a_users_text_cannot_end_a_replays_script():
    page = _html("Title", json.dumps("y column: </script><b>"))
    assert "</script><b>" not in page and "\\u003c/script>" in page


def test_an_upload_is_refused_as_soon_as_it_passes_its_limit():
    transfer = Transfer(Upload("", "", "", list, max_bytes=5))
    transfer.add(0, "a.csv", "YWJj")
    assert transfer.files() == [("a.csv", b"abc")]
    with pytest.raises(ValueError, match="past the limit"):
        transfer.add(0, "a.csv", "YWJj")


def test_a_few_flags_among_many_rows_do_not_read_as_none():
    assert share_text(np.arange(100_000) < 6) == "6 of 100,000"
    assert [share_text(np.arange(100) < count) for count in (0, 6)] == ["0%", "6%"]


def test_the_band_for_new_readings_follows_noise_that_grows():
    preset = RegressionSettings.presets["Noise that grows"]
    for method, (least, most) in {"auto": (2.5, 9), "paper": (0.8, 1.2)}.items():
        curve = play("regression", **{**preset, "method": method}).frames[-1].updates["curve"]
        left, right = np.interp((-2, 2), curve["x"], curve["reading_upper"] - curve["mean"])
        assert least < right / left < most


@pytest.mark.parametrize(
    ("fault", "lane"), [("stuck", "stuck"), ("fill-code", "fault"), ("step", "step")]
)
def test_the_strip_shows_an_injected_event_where_it_is(fault, lane):
    played = play("regression", n_inliers=200, outlier_ratio=0, method="auto", fault=fault)
    bars, injected = played.frames[-1].updates["regimes"], played.kept["data"].generator.fault
    (bar,) = np.flatnonzero(bars["lane"] == LANES.index(lane))
    ends = injected.start, injected.start if fault == "step" else injected.end
    assert (bars["left"][bar], bars["right"][bar]) == pytest.approx(ends, abs=0.12)


def test_the_season_repeats_and_the_trend_is_what_is_left():
    played = play("regression", **RegressionSettings.presets["A season bridges a gap"])
    parts = played.frames[-1].updates["parts"]
    x = np.linspace(-2, 2, 50)
    trend = 0.45 * x + 0.4 * np.sin(1.1 * x)
    assert np.abs(np.interp(x, parts["x"], parts["trend"]) - trend).max() < 0.15
    season = np.interp(x, parts["x"], parts["season"])
    assert np.abs(season + trend - played.kept["data"].generator.truth(x)).max() < 0.2


def test_a_new_table_gets_our_algorithm_whatever_a_preset_pinned(frame):
    explorer = RegressionExplorer()
    explorer.settings.param.update(RegressionSettings.presets["Four in five are outliers"])
    assert explorer.settings.solver_arguments(dates=False)["method"] == "paper"
    explorer.load([tables.loaded(Table.from_frame(frame))])
    assert explorer.settings.solver_arguments(dates=False)["method"] == "auto"


def test_verdicts_on_one_group_outlast_clicks_and_reach_both_downloads(frame):
    both = pd.concat([frame.assign(site="A"), frame.assign(site="B", Flux=frame.Flux + 30)])
    explorer = RegressionExplorer(both, x="T", y="Flux", by="site")
    assert explorer.received.choices["group"] == ["A", "B"]
    explorer.settings.group = "B"
    review = explorer.outcome().awaited(SUBJECT)
    about = review.select([frame["T"][20] - 0.01, frame["T"][22] + 0.01, 0, 1], [1, 1]).about
    assert [entry["group"] for entry in about] == [{"site": "B"}]
    explorer.judge(with_step(explorer.ledger, review, about, "wrong", is_own=True))
    explorer.settings.clicks = [[7.0, 35.0, 1]]
    assert np.flatnonzero(explorer.model.inlier_probability_ < 0.5).tolist() == [
        10, 20, 21, 22, 50, 80,
    ]  # fmt: skip

    rows = pd.read_csv(io.StringIO(rows_file(explorer.reviewed())[1]))
    assert rows.fitted[:80].isna().all() and rows.decided_by[:80].isna().all()
    assert list(rows.index[rows.decided_by == "user"]) == [100, 101, 102]
    assert (rows.decided_by == "model").sum() == 77
    exec(script_file(explorer.reviewed())[1], script := {})
    np.testing.assert_allclose(
        script["gp"].inlier_probability_, explorer.model.inlier_probability_, atol=1e-6
    )
