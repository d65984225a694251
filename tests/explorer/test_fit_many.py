import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_allclose, assert_array_equal

from inlier_explorer import RegressionExplorer
from inlier_explorer.cli import main
from inlier_explorer.commands import gp_settings
from inlier_explorer.commands.workers import each, workers
from inlier_explorer.pages.regression.exports import script_file
from inlier_explorer.tables import series_fit
from inlier_solvers import RobustGP
from page_runs import upload

HOURS = pd.date_range("2024-01-13", periods=48, freq="h")
LEVELS = {"02": 0, "2": 50, "=north": -20}


def sensors():
    """Three sites with their rows mixed, and a fourth that sent nothing."""
    rng, wave = np.random.default_rng(0), np.sin(np.arange(48) / 6)
    parts = [
        pd.DataFrame({"site": site, "time": HOURS, "truth": level + wave})
        for site, level in {**LEVELS, "dead": np.nan}.items()
    ]
    frame = pd.concat(parts, ignore_index=True)
    frame["level"] = (frame.truth + rng.normal(0, 0.05, len(frame))).round(3)
    frame["flow"] = (-frame.truth + rng.normal(0, 0.05, len(frame))).round(3)
    frame["planted"] = frame.index.isin([10, 48 + 20, 48 + 30])
    frame.loc[frame.planted, "level"] += 5
    return frame.sample(frac=1, random_state=0, ignore_index=True)


FRAME = sensors()


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("in.csv", index=False, date_format="%d/%m/%Y %H:%M")

    def run(*words, status=0):
        command = ["fit", "in.csv", "--x", "time", "--y", "level", "--out", "out.csv", *words]
        assert main(command) == status
        result = None if status else pd.read_csv("out.csv")
        return result, capsys.readouterr().err

    return run


def test_each_series_is_fitted_alone_and_rows_keep_their_order(fit):
    result, said = fit("--by", "site", "--y", "flow", "--events", "events.csv")
    assert_array_equal(result.level, FRAME.level)
    assert_allclose(result.level_fitted, FRAME.truth, atol=0.15)
    assert_allclose(result.flow_fitted, -FRAME.truth, atol=0.15)
    assert_array_equal(result.level_inlier_probability < 0.5, FRAME.planted)
    assert "Could not fit site dead, level; site dead, flow" in said and "--by" not in said
    assert "of 288 readings in 6 series. 2 more" in said
    events = pd.read_csv("events.csv", dtype={"site": str}).query("size > 1").sort_values("start")
    assert events.drop(columns=["end", "size"]).to_numpy().tolist() == [
        ["02", "level", "spike", "13/01/2024 10:00", 1],
        ["2", "level", "spike", "13/01/2024 20:00", 1],
        ["2", "level", "spike", "14/01/2024 06:00", 1],
    ]
    assert_allclose(events["size"], 5, atol=0.3)


def test_pooled_series_get_a_warning_that_names_the_column(fit):
    assert "Set --by to 'site'" in fit("--method", "paper")[1]


def test_a_crash_in_one_series_and_an_empty_column_lose_no_other(fit, monkeypatch):
    class Fragile(RobustGP):
        def iterate(self, X, y, *others):
            if y.mean() > 40:
                raise FloatingPointError("overflow")
            return super().iterate(X, y, *others)

    monkeypatch.setattr(series_fit, "RobustGP", Fragile)
    FRAME.assign(unused="").to_csv("in.csv", index=False)
    result, said = fit("--by", "site", "--y", "unused", "--method", "paper")
    assert "site 2, level. FloatingPointError: overflow" in said and "not fit unused" in said
    assert_array_equal(result.level_fitted.notna(), FRAME.site.isin(["02", "=north"]))


@pytest.mark.slow
def test_processes_and_a_dask_cluster_give_the_same_rows_and_warnings(fit):
    from distributed import LocalCluster

    words = "--by", "site", "--method", "paper", "--max-iter", "1"
    local, said = fit(*words)
    assert said.count("raise --max-iter") == 3 and "Warning, site 02: The model did not" in said
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=1, processes=True, **options) as cluster:
        remote, heard = fit(*words, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert remote.equals(local) and said in heard
    with workers(2, None):
        get_reusable_executor().shutdown()  # so that new workers start, in this folder
    Path("signal.py").write_text("raise SystemExit")
    assert fit(*words, "--jobs", "2")[0].equals(local)


def test_a_worker_that_dies_gets_a_message():
    with pytest.raises(OSError, match="A worker died"), workers(2, None):
        each(os._exit, [1, 1], "Dying")


def test_each_group_predicts_its_own_rows_of_another_file(fit):
    rows = "2,2024-01-13,50", "new,2024-01-13,", "02,2024-01-13,50"
    Path("at.csv").write_text("\n".join(["Site,time,level", *rows]))
    result, said = fit("--by", "site", "--at", "at.csv", "--details")
    assert_allclose(result.fitted, [50, np.nan, 0], atol=0.15)
    assert_allclose(result.inlier_probability, [1, np.nan, 0], atol=0.1)
    assert "no 'new' to predict from" in said


def test_verdicts_hold_in_their_own_group_and_each_row_says_who_decided(fit):
    entries = [
        {"verdict": "right", "group": {"site": "02"}, "at": {"time": "2024-01-13T10:00"}},
        {"verdict": "wrong", "group": {"site": "2"}, "at": {"time": "2024-01-13T03:00"}},
        {"verdict": "wrong", "at": {"time": "1999-01-01"}},
    ]
    stored = {"format": "inlier-lab verdicts", "version": 1, "verdicts": entries}
    Path("mine.json").write_text(json.dumps(stored))
    result, said = fit("--by", "site", "--verdicts", "mine.json")
    mine = result[result.decided_by == "user"].sort_values("level")
    assert mine.time.tolist() == ["13/01/2024 10:00", "13/01/2024 03:00"]
    assert mine.inlier_probability.tolist() == [1, 0]
    assert result.decided_by.value_counts().to_dict() == {"model": 142, "user": 2}
    assert "1 of 3 verdicts match nothing" in said

    rows = result[FRAME.site == "2"]
    X = (FRAME.time[rows.index] - pd.Timestamp(0)).dt.total_seconds().to_numpy()[:, None]
    gp = RobustGP(warm_start=True).fit(X, rows.level)
    gp.fit(X, rows.level, verdicts=np.where(rows.decided_by == "user", 0, np.nan))
    assert_allclose(rows.fitted, gp.predict(X), rtol=1e-10)


def test_the_band_follows_the_noise(fit):
    x, noise = np.arange(300), np.geomspace(0.02, 0.5, 300)
    level = np.sin(x / 30) + np.random.default_rng(0).normal(0, noise)
    pd.DataFrame({"time": x, "level": level}).to_csv("in.csv", index=False)
    result, _ = fit("--details", "--noise", "varying", "--period", "none")
    assert_allclose(result.noise_std[[50, 250]], noise[[50, 250]], rtol=0.4)
    inside = result.level.between(result.band_low, result.band_high)
    assert 0.88 < inside[:100].mean() < 1 and 0.88 < inside[200:].mean() < 1
    assert_array_equal(
        np.sign(result.outlier_score[~inside]), np.sign(level - result.fitted)[~inside]
    )


def test_flags_reach_the_estimator_with_durations_in_seconds(fit):
    FRAME[FRAME.site == "2"].to_csv("in.csv", index=False)
    words = "--period", "1D", "--period", "12 hours", "--length-scale", "1W", "--noise-std", "0.3"
    result, said = fit(*words, "--kernel", "matern32", "--inlier-prior", "5", "1")
    X = (pd.to_datetime(result.time) - pd.Timestamp(0)).dt.total_seconds().to_numpy()[:, None]
    lengths = {"period": [86_400, 43_200], "length_scale": 604_800}
    gp = RobustGP(kernel="matern32", noise_std=0.3, inlier_prior=(5, 1), **lengths)
    assert_allclose(result.fitted, gp.fit(X, result.level).predict(X))
    assert "Period: 12h, 1D." in said
    without_flag = RobustGP().get_params().keys() - gp_settings.FLAGS
    assert without_flag <= {"random_state", "cold_start", "warm_start", "outliers", "updates"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--period 24", "give a duration with its unit"),
        ("--period 1M", "give a duration with its unit"),
        ("--x flow --length-scale 1D", "'flow' holds plain numbers"),
        ("--by site --kernel cubic", "--kernel is 'cubic'; choose"),
        ("--noise-std 1 --noise-std 2", "once a --y"),
        ("--y flow --err truth", "one column of errors for each"),
        ("--by level", "different columns"),
        ("--x flow --events e.csv", "--events needs one input"),
        ("--events out.csv", "--out and --events are both"),
        ("--report in.csv", "Choose another --report"),
        ("--verdicts in.csv", "not a verdict file"),
        ("--jobs 0", "--jobs is 0"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(fit, tmp_path, words, message):
    assert message in fit(*words.split(), status=1)[1].splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_a_result_can_be_read_back_with_its_guarded_labels(fit):
    first, said = fit("--by", "site", "--method", "paper")
    assert "'=north" in set(first.site) and "=north was written with a '" in said
    Path("out.csv").rename("at.csv")
    again, _ = fit("--by", "site", "--method", "paper", "--at", "at.csv")
    assert_array_equal(again.site, first.site)
    assert_allclose(again.fitted, first.fitted)


def on_the_page_too(**columns):
    """The page's fit of in.csv, after checking that its saved script repeats it."""
    page = upload(RegressionExplorer(), Path("in.csv").read_bytes())
    page.settings.param.update(**columns)
    exec(script_file(page.reviewed())[1], script := {})
    assert_allclose(script["gp"].inlier_probability_, page.model.inlier_probability_, atol=1e-6)
    return page.model


def test_bounds_are_fitted_as_bounds_and_kept_as_typed(fit):
    truth = 5 + np.sin(np.arange(90) / 7)
    level = (truth + np.random.default_rng(0).normal(0, 0.05, 90)).round(2)
    cells = np.where(level < 4.5, "<4.5", np.where(level > 5.9, ">5.9", level.astype(str)))
    pd.DataFrame({"time": range(90), "level": cells}).to_csv("in.csv", index=False)
    result, said = fit("--details")
    assert list(result.repaired) == list(cells) and "taken as bounds" in said
    assert result.fitted.min() < 4.3 and abs(result.fitted - truth).mean() < 0.06
    assert fit("--at", "in.csv")[0].inlier_probability.min() > 0.5
    gp = on_the_page_too(x="time", y="level")
    assert_allclose(gp.predict(np.arange(90.0)[:, None]), result.fitted, atol=1e-6)


def test_a_daily_season_survives_a_change_of_clock(fit):
    times = pd.date_range("2021-10-24", periods=24 * 14, freq="h", tz="Europe/Berlin")
    truth = 20 + 10 * ((times.hour >= 8) & (times.hour < 18))
    level = truth + np.random.default_rng(0).normal(0, 0.3, len(times))
    level[200] += 15
    pd.DataFrame({"time": times, "level": level.round(2)}).to_csv("in.csv", index=False)
    result, _ = fit("--events", "events.csv", "--report", "report.html")
    assert abs(result.fitted - truth).max() < 1
    assert pd.read_csv("events.csv").iloc[:, 1:3].values.tolist() == [["spike", str(times[200])]]
    gp = on_the_page_too(x="time", y="level")
    assert_allclose(gp.inlier_probability_, result.inlier_probability, atol=1e-6)


def test_each_column_may_have_its_own_scale_and_range(fit):
    rng, wave = np.random.default_rng(0), np.sin(np.arange(60) / 6)
    level, wind = 5 + wave + rng.normal(0, 0.05, 60), (30 * wave + rng.normal(0, 3, 60)) % 360
    pd.DataFrame({"time": range(60), "level": level, "wind": wind}).to_csv("in.csv", index=False)
    scales = "--scale", "linear", "--scale", "degrees"
    ranges = "--valid-range", "none", "5.9", "--valid-range", "0", "360"
    result, said = fit("--y", "wind", *scales, *ranges)
    assert_array_equal(result.level_inlier_probability < 0.5, level > 5.9)
    assert result.level_fitted.max() <= 5.9 and result.wind_inlier_probability.min() > 0.5
    assert "Scale: degrees" in said
    assert "give --scale degrees" in fit("--y", "wind", "--scale", "linear")[1]
