import errno
import io
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inlier_data.tables import read_table
from inlier_explorer.cli import main
from inlier_explorer.experiments.table_fit import TableProblem, suggest_columns, suggest_time
from inlier_solvers import RobustGP

DAYS = pd.date_range("2024-01-10", periods=60)
TRUTH = 20 + 3 * np.sin(np.arange(60) / 8)


def table(text):
    return read_table(text.encode(), "data.csv")


@pytest.fixture
def logger_file(tmp_path, monkeypatch):
    """A German export with a title, an outlier in row 20 and a gap in row 30."""
    readings = TRUTH + np.random.default_rng(0).normal(0, 0.05, 60)
    readings[[20, 30]] = 45, np.nan
    frame = pd.DataFrame({"Datum": DAYS.strftime("%d.%m.%Y"), "Wert (°C)": readings, "err": 0.05})
    text = "Logger 7\n\n" + frame.to_csv(sep=";", decimal=",", index=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text(text, encoding="utf-8")
    return ["fit", "log.csv", "--x", "datum", "--y", "wert"]


def test_fit_prints_every_row_with_its_results_and_talks_on_stderr(logger_file, capsys):
    assert main(logger_file) == 0
    out, err = capsys.readouterr()
    result = pd.read_csv(io.StringIO(out))
    assert list(result)[3:] == ["fitted", "fitted_std", "inlier_probability"]
    assert (result["Datum"][0], result["Wert (°C)"][20]) == ("10.01.2024", 45)
    assert_allclose(result["fitted"], TRUTH, atol=0.15)
    assert_array_equal(np.flatnonzero(result["inlier_probability"] < 0.5), [20])
    assert np.isnan(result["inlier_probability"][30])
    assert "1 of 60 rows had an empty cell" in err
    assert "Flagged 1 of 59" in err


def test_fit_predicts_at_another_files_rows(logger_file, tmp_path):
    (tmp_path / "new.csv").write_text("DATUM,wert\n2024-01-10,20\n2024-01-18,30\n2024-01-20,\n")
    assert main([*logger_file, "--err", "ERR", "--at", "new.csv", "--out", "out.csv"]) == 0
    result = pd.read_csv("out.csv")
    assert_allclose(result["fitted"], TRUTH[[0, 8, 10]], atol=0.15)
    assert_allclose(result["inlier_probability"], [1, 0, np.nan], atol=0.1)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--y", "value"], "'Datum', 'Wert (°C)', 'err'"),
        (["--y", "datum"], "different columns"),
        (["--out", "log.csv"], "overwritten"),
        (["--out", "linked.csv"], "overwritten"),
        (["--out", "absent/out.csv"], "folder"),
        (["--at", "absent.csv"], "absent.csv"),
        (["--encoding", "ascii"], "--encoding"),
    ],
)
def test_bad_input_gives_a_message_and_no_output(logger_file, capsys, extra, message):
    os.link("log.csv", "linked.csv")
    assert main([*logger_file, *extra]) == 1
    out, err = capsys.readouterr()
    assert out == ""
    assert message in err.splitlines()[-1]


def test_a_snapshot_exports_the_same_curve_as_the_estimator(logger_file, tmp_path):
    source = read_table((tmp_path / "log.csv").read_bytes(), "log.csv")
    problem, model = TableProblem.from_table(source, "datum", "wert"), RobustGP(method="batch")
    *_, last = model.iterate(problem.X, problem.y)
    live, final = (pd.read_csv(io.StringIO(problem.to_csv(m))) for m in (last.model, model))
    pd.testing.assert_frame_equal(live, final, atol=0.01)


def test_a_date_column_and_a_time_column_make_one_input():
    source = table("day,time,y\n1970-01-01,23:00,1\n1970-01-02,1:30 AM,2\n")
    joined = TableProblem.from_table(source, ["day", "time"], "y")
    assert_array_equal(joined.X, [[82800], [91800]])
    assert not joined.notes
    assert "midnight" in TableProblem.from_table(source, "time", "y").notes[0]


def test_readings_that_resemble_dates_stay_numbers():
    problem = TableProblem.from_table(table("x,y\n19700102,20200101\n"), "x", "y")
    assert (problem.X[0, 0], problem.y[0]) == (86400, 20200101)


def test_serial_days_are_used_as_numbers_with_a_note():
    problem = TableProblem.from_table(table("Date,y\n45296,1\n"), "date", "y")
    assert problem.X == 45296
    assert "plain numbers" in problem.notes[0]


def test_errors_must_not_be_negative_and_prediction_needs_the_same_kind_of_x():
    source = table("x,y,e\n2024-01-01,1,0.1\n2024-01-02,2,-99\n")
    with pytest.raises(ValueError, match="line 3: the error -99"):
        TableProblem.from_table(source, "x", "y", "e")
    with pytest.raises(ValueError, match="dates in only one"):
        TableProblem.from_table(source, "x", "y").at(table("x\n45000\n"))


@pytest.mark.parametrize(
    ("text", "inputs", "choice"),
    [
        ("id,note,level,when\n1,a,2.5,2024-01-01", 1, ("when", "level")),
        ("a,b,c\n1,2,3", 1, ("a", "b")),
        ("temp,lat,lon\n1,2,3", 2, (["lon", "lat"], "temp")),
    ],
)
def test_the_first_choice_of_columns_is_the_likely_one(text, inputs, choice):
    assert suggest_columns(table(text), inputs) == choice


def test_days_that_rows_share_are_offered_their_times():
    source = table("Date,Time,Temp\n2024-03-01,00:00,10\n2024-03-01,01:00,11\n")
    assert (*suggest_columns(source), suggest_time(source, "date")) == ("Date", "Temp", "Time")
    assert "Add 'Time' to x" in TableProblem.from_table(source, "Date", "Temp").notes[0]
    assert suggest_time(table("Date,Sunrise\n2024-03-01,06:50\n2024-03-02,06:48\n"), "Date") is None


def test_a_full_disk_leaves_the_earlier_result_whole(logger_file, tmp_path, monkeypatch, capsys):
    assert main([*logger_file, "--out", "out.csv"]) == 0
    earlier = (tmp_path / "out.csv").read_bytes()
    assert earlier.startswith("Datum,Wert (°C),err".encode("utf-8-sig"))
    assert b',"0,05",' in earlier  # not fitted, so as it was written

    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    assert main([*logger_file, "--missing", "45", "--out", "out.csv"]) == 1
    assert "out.csv cannot be written (No space" in capsys.readouterr().err
    assert (tmp_path / "out.csv").read_bytes() == earlier
    assert {path.name for path in tmp_path.iterdir()} == {"log.csv", "out.csv"}
