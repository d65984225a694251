import io
import json

import numpy as np
import pandas as pd
import pytest

from inlier_data.tables import Table
from inlier_explorer import RegressionExplorer
from inlier_explorer.pages.regression.exports import rows_file
from inlier_explorer.player.encoding import encode
from inlier_explorer.player.replay import _html
from inlier_explorer.player.uploads import Transfer, Upload
from inlier_explorer.plots.style import share_text
from inlier_solvers import RobustGP
from page_runs import play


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
    played = play("regression", Table.from_frame(frame), source="own", x="T", y="Flux")
    assert -8 < played.drawn["y_range"]["start"] < -1 and played.drawn["y_range"]["end"] > 4
    assert any("1 far reading" in notice for notice in played.notices)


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
