import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_allclose, assert_array_equal

from inlier_explorer.cli import main
from inlier_explorer.commands import workers
from inlier_explorer.tables import network
from inlier_solvers import SensorNetwork
from inlier_solvers.network import table as solver_table

HOURS = pd.date_range("2024-01-13", periods=24 * 14, freq="h", name="time")


def sound_readings():
    rng = np.random.default_rng(0)
    weather = 10 + 3 * np.sin(np.arange(len(HOURS)) * np.pi / 12) + rng.normal(0, 0.3, 336).cumsum()
    values = weather[:, None] * rng.uniform(0.8, 1.2, 6) + rng.normal(0, 0.1, (len(HOURS), 6))
    return pd.DataFrame(values.round(2), HOURS, [f"s{n}" for n in range(6)])


SOUND = sound_readings()
FAULTY = SOUND.copy()
FAULTY.iloc[50, 0], FAULTY.iloc[100:140, 1] = 99, np.nan
FAULTY.iloc[200:240, 2] += 3


def long(frame):
    return frame.melt(var_name="station", value_name="temp", ignore_index=False)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(frame, *words, status=0, file="in.csv"):
        if frame is not None:
            frame.to_csv(file, float_format="%.2f")
        assert main(["network", file, "--time", "time", "--out", "out", *words]) == status
        return capsys.readouterr().err

    return run


def result(name, **options):
    return pd.read_csv(f"out/{name}.csv", index_col=0, **options)


def test_the_files_hold_the_estimator_s_results_and_the_other_cells_as_typed(run):
    said = run(FAULTY.assign(dead=np.nan))
    model = SensorNetwork()
    with pytest.warns(UserWarning, match="dead"):
        model.fit(pd.read_csv("in.csv", index_col=0, parse_dates=True))
    assert_allclose(result("repaired"), model.repaired_)
    assert_array_equal(result("flags"), model.flags_)
    assert_allclose(result("repaired").iloc[:, :6], SOUND, atol=0.7)
    is_kept = result("flags").to_numpy() == 1
    typed = pd.read_csv("in.csv", index_col=0, dtype=str).to_numpy()
    assert_array_equal(result("repaired", dtype=str).to_numpy()[is_kept], typed[is_kept])
    std = result("repaired_std").to_numpy()
    assert not std[is_kept].any() and (std[100:140, 1] > 0.05).all() and is_kept[:, 3:6].all()
    offset = result("events").loc["s2"]
    assert (offset.kind, offset.start, offset.rows) == ("offset", str(HOURS[200]), 40)
    assert offset["size"] == pytest.approx(3, abs=0.2)
    assert result("sensors").index[0] == "dead" and "dead: has no readings" in said
    record = json.loads(Path("out/run.json").read_text())
    assert record["input"]["sha256"] == hashlib.sha256(Path("in.csv").read_bytes()).hexdigest()
    assert record["command"] == "inlier-lab network in.csv --time time --out out"
    assert sorted(record["files"]) == sorted(path.name for path in Path("out").iterdir())


def test_a_long_table_in_any_order_gives_the_wide_one_s_numbers(run):
    run(FAULTY)
    wide = long(result("repaired")).temp.to_numpy()
    order = np.random.default_rng(0).permutation(FAULTY.size)
    run(long(FAULTY).iloc[order], "--sensor", "station", "--value", "temp")
    assert_allclose(result("repaired").temp, wide[order])


def test_rows_that_an_outage_left_out_are_added_only_on_request(run):
    rows = long(FAULTY.drop(HOURS[300:304])).dropna().assign(note="ok")
    assert "lacks 64 row" in run(rows) and len(result("repaired")) == len(rows)
    assert "Added 64 rows" in run(rows, "--add-rows")
    repaired = result("repaired", parse_dates=True)
    assert_allclose(repaired.pivot(columns="station", values="temp"), SOUND, atol=1.5)
    assert repaired.note.isna().sum() == (result("flags").temp == 9).sum() == 64


def test_limits_gaps_codes_bounds_and_verdicts_reach_the_model(run):
    frame = FAULTY.astype(object)
    frame.iloc[10, 3], frame.iloc[20, 4] = -1, "<40"
    verdicts = [
        {"verdict": "right", "column": "s2"},
        {"verdict": "wrong", "column": "s5", "at": {"time": "2024-01-14"}},
    ]
    stored = {"format": "inlier-lab verdicts", "version": 1, "verdicts": verdicts}
    Path("v.json").write_text(json.dumps(stored))
    highest = SOUND.s3.nlargest(3).iloc[-1]
    words = ["--quantity", "deep=s3", "--quantity", "air=s*", "--valid-range", "deep=none"]
    run(frame, *words, str(highest), "--max-gap", "30h", "--missing", "-1", "--verdicts", "v.json")
    flags, repaired = result("flags"), result("repaired")
    assert repaired.s1.isna().sum() == 40 and repaired.s4.iloc[20] == "<40"
    assert_array_equal(flags.s3 == 4, SOUND.s3 > highest)
    assert flags.s3.iloc[10] == 9 and repaired.s3.max() <= highest < SOUND.s3.max()
    assert (flags.s2 == 1).all() and (flags.s5.iloc[24:48] == 4).all()


def test_since_reports_a_fault_once_even_if_it_goes_on(run):
    frame = SOUND.copy()
    frame.iloc[50, 0] = 99
    frame.iloc[-72:, 1] = np.nan
    said = run(frame, "--since", "1D")
    assert result("events").empty and "still going on: 's1'" in said
    frame.iloc[-10:, 2] += 4
    said = run(frame, "--since", "2024-01-26", status=3)
    assert list(result("events").index) == ["s2"] and f"from {HOURS[-10]}" in said
    assert result("flags").s0.iloc[50] == 4
    assert "ends before 2024-02-01" in run(frame[:48], "--since", "2024-02-01")


@pytest.mark.parametrize("jobs", ["1", pytest.param("2", marks=pytest.mark.slow)])
def test_each_group_is_a_network_and_one_that_fails_loses_no_other(run, jobs):
    farms = {"north": FAULTY, "south": SOUND, "tiny": SOUND[:3]}
    said = run(pd.concat(farms, names=["farm"]), "--by", "farm", "--jobs", jobs)
    get_reusable_executor().shutdown()
    flags = result("flags").drop(columns="time")
    assert set(result("events").index) == {"north"} and "Could not fit farm tiny" in said
    assert (flags.loc["south"] == 1).all(axis=None) and (flags.loc["tiny"] == 2).all(axis=None)


def test_a_result_has_the_input_s_format_and_replaces_that_of_another(run):
    run(FAULTY)
    expected = result("repaired")
    xr.Dataset({"temp": xr.DataArray(FAULTY, dims=["time", "station"])}).to_netcdf("in.nc")
    run(None, file="in.nc")
    assert_allclose(xr.load_dataset("out/repaired.nc").temp, expected)
    FAULTY.to_parquet("in.parquet")
    run(None, file="in.parquet")
    assert_allclose(pd.read_parquet("out/repaired.parquet").set_index("time"), expected)
    assert [path.name for path in Path("out").glob("repaired.*")] == ["repaired.parquet"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--valid-range", "5", "1"], "--valid-range is 5 1; give the lower"),
        (["--valid-range", "rain=0", "1"], "the quantities are 'value'"),
        (["--max-gap", "6"], "give a duration with its unit"),
        (["--scale", "cubic"], "choose from auto"),
        (["--period", "1Y"], "fit twice in the record"),
        (["--since", "lately"], "--since is 'lately'"),
        (["--value", "x*"], "no column of readings like"),
        (["--verdicts", "in.csv"], "not a verdict file"),
        (["--out", "in.csv"], "must name a folder"),
    ],
)
def test_bad_input_is_named_and_leaves_the_earlier_result(run, words, message):
    Path("out").mkdir()
    Path("out/repaired.csv").write_text("earlier")
    assert message in run(SOUND, *words, status=1)
    assert [path.read_text() for path in Path("out").iterdir()] == ["earlier"]


def test_the_limits_that_are_checked_before_loading_the_solver_are_its_own():
    for name in ("MOST_SENSORS", "MOST_CELLS"):
        assert getattr(network, name) == getattr(solver_table, name)


def test_fit_and_denoise_point_to_a_command_that_works(run, capsys):
    SOUND[:40].to_csv("in.csv")
    fit = ["fit", "in.csv", "--x", "time", "--out", "o.csv", "--method", "paper", "--y", "s0"]
    hint = "inlier-lab network in.csv --time time --out network"
    denoise = ["denoise", "in.csv", "--out", "d"]
    for words, is_due in ((fit, False), ([*fit, "--y", "s1", "--y", "s2"], True), (denoise, True)):
        assert main(words) == 0 and (hint in capsys.readouterr().err) == is_due
    assert main(hint.split()[1:]) == 0


def test_any_negative_number_can_be_an_option_s_value(run):
    frame = SOUND[:48].copy()
    frame.iloc[5, 0] = -1e30
    run(frame, "--missing", "-1e30", "--valid-range", "-inf", "50")
    assert result("flags").iloc[5, 0] == 9
    assert json.loads(Path("out/run.json").read_text())["command"].endswith("range -inf 50")
    assert "absent.csv: No such file" in run(None, status=1, file="absent.csv")


@pytest.mark.slow
def test_a_dask_cluster_writes_the_same_files_and_an_empty_one_is_named(run, monkeypatch):
    from distributed import LocalCluster

    farms = pd.concat([long(FAULTY).assign(farm="north"), long(SOUND).assign(farm="south")])
    run(farms, "--by", "farm")
    local = {path: path.read_bytes() for path in Path("out").glob("*.csv")}
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=0, processes=True, **options) as cluster:
        words = "--by", "farm", "--scheduler", cluster.scheduler_address
        with monkeypatch.context() as patch:
            patch.setattr(workers, "CONNECT_SECONDS", 1)
            assert "has no worker" in run(None, *words, status=1)
        for path in local:
            path.unlink()
        cluster.scale(1)
        cluster.wait_for_workers(1)
        run(None, *words)
        assert cluster.scheduler.n_tasks > 0
    assert {path: path.read_bytes() for path in local} == local
