import errno
import io
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inlier_data.tables import read_table
from inlier_explorer.cli import main
from inlier_explorer.tables.columns import joined_inputs, suggest_columns, suggest_roles
from inlier_explorer.tables.regression import TableProblem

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
    ("text", "choice"),
    [
        ("id,note,level,when\n1,a,2.5,2024-01-01", ("when", "level")),
        ("a,b,c\n1,2,3", ("a", "b")),
        ("1,2.5\n2,3.5\n3,1.5", ("column 1", "column 2")),
        ("index,level\n1,2.5\n2,3.5", ("index", "level")),
        ("TIMESTAMP,RECORD,sun\n2024-01-01,0,2.5", ("TIMESTAMP", "sun")),
        ("Date,Time,Temp\n2024-03-01,00:00,10\n2024-03-01,01:00,11", ("Date + Time", "Temp")),
        ("Date,Sunrise,v\n2024-03-01,06:50,1\n2024-03-02,06:48,2", ("Date", "v")),
        (
            "YY MM DD hh mm v\n2020 01 01 00 50 1.5\n2020 01 01 01 50 2.5",
            ("YY + MM + DD + hh + mm", "v"),
        ),
        ("year,month,day,hour,mm\n2020,1,1,0,3\n2020,1,1,1,0", ("year + month + day + hour", "mm")),
    ],
)
def test_the_first_choice_of_columns_is_the_likely_one(text, choice):
    assert suggest_columns(table(text)) == choice
    assert choice[0] in [*table(text).columns, *joined_inputs(table(text))]


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        ("temp,lat,lon\n1,2,3", "lon,lat,temp"),
        ("5.1,2.7,23.9\n9.5,5.5,14.1\n1.4,5.6,22.3", "column 1,column 2,column 3"),
        ("1,5.1,2.7,23.9\n2,9.5,5.5,14.1\n3,1.4,5.6,22.3", "column 2,column 3,column 4"),
        ("row,col,yield_kg\n1,1,56.9\n1,2,56.3\n2,1,55.9", "col,row,yield_kg"),
        ("row,a,b,v\n1,1.5,2,56.9\n2,2.5,3,56.3\n3,1.1,9,55.9", "a,b,v"),
        ("plot,yield,range,pass\n1,5.5,1,1\n2,5.1,1,2\n3,5.9,2,1", "pass,range,yield"),
        ("x,y,lon,lat,zinc\n1,2,3,4,5\n3,1,7,2,9", "x,y,zinc"),
        ("value,a,b\n1.5,2,3\n4.5,7,1", "a,b,value"),
    ],
)
def test_a_map_takes_no_coordinate_for_its_value(text, roles):
    found = suggest_roles(table(text), {})
    assert [found[role] for role in ("x", "y", "value")] == roles.split(",")


@pytest.mark.parametrize(
    ("names", "cells", "moment"),
    [
        ("YY,MM,DD,hh,mm", "2020,02,29,13,50", "2020-02-29 13:50"),
        ("YR,MO,DA,HR,MN", "98,2,3,24,0", "1998-02-04"),
        ("Second,Minute,Hour (UTC),Day,Month,Year", "1.5,2,3,4,5,2006", "2006-05-04 03:02:01.5"),
        ("obs_year,obs_month", "1958,3", "1958-03-01"),
        ("year,month,day", "1958,Sept,3", "1958-09-03"),
        ("year,doy,hhmm", "2020,366,930", "2020-12-31 09:30"),
        ("Jahr,Monat,Tag,Zeit", "2020,1,2,6:15 PM", "2020-01-02 18:15"),
        ("date,hour,minute", "2020-01-02,6,15", "2020-01-02 06:15"),
        ("day,time", "20200102,1830", "2020-01-02 18:30"),
        ("day,time", "2020-01-02,6 PM", "2020-01-02 18:00"),
    ],
)
def test_the_parts_of_a_time_make_one_input(names, cells, moment):
    source = table(f"{names},v\n{cells},1.5\n")
    for x in (source.columns[:-1], source.columns[-2::-1]):
        problem = TableProblem.from_table(source, x, "v")
        assert problem.X.tolist() == [[pd.Timestamp(moment).timestamp()]]
        assert problem.x_columns[0].is_date


def test_parts_that_make_no_time_stay_apart_and_a_day_that_does_not_exist_is_named():
    source = table("year,month,day,v\n2021,2,28,1\n2021,2,30,2\n")
    problem = TableProblem.from_table(source, ["year", "month", "day"], "v")
    assert (
        problem.rows.tolist() == [0] and "no time in 1 row(s) (first: line 3)" in problem.notes[0]
    )
    assert TableProblem.from_table(source, ["year", "month"], "v", as_map=True).X.shape == (2, 2)
    assert TableProblem.from_table(source, ["year", "day"], "v").X.shape == (2, 2)
    assert "Add 'month', 'day' to x" in TableProblem.from_table(source, "year", "v").notes[0]
    ages = table("year,month,v\n2021,18,1\n2021,24,2\n")
    assert TableProblem.from_table(ages, ["year", "month"], "v").X.shape == (2, 2)


def test_events_on_the_parts_of_a_time_are_dated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readings = TRUTH + np.random.default_rng(0).normal(0, 0.05, 60) + 9 * (DAYS == "2024-02-03")
    parts = {"year": DAYS.year, "month": DAYS.month, "day": DAYS.day}
    pd.DataFrame({**parts, "v": readings}).to_csv("in.csv", index=False)
    x = "--x year --x month --x day"
    assert main(f"fit in.csv {x} --y v --out out.csv --events events.csv".split()) == 0
    assert pd.read_csv("events.csv").query("size > 1")["start"].tolist() == ["2024-02-03"]


def test_each_row_keeps_its_offset_from_utc():
    text = "t,day,clock,y\n2021-10-31 02:30+02:00,2021-10-31,02:30+02:00,1\n,,,2\n"
    source = table(text + "2021-10-31 02:30+01:00,2021-10-31,02:30+01:00,3\n")
    for x in ("t", ["day", "clock"]):
        problem = TableProblem.from_table(source, x, "y")
        assert problem.utc_offsets.tolist() == [7200, 3600] and np.ptp(problem.X) == 3600
    assert TableProblem.from_table(source, "day", "y").utc_offsets is None


def test_details_repair_only_flagged_and_empty_readings(logger_file, tmp_path):
    lines = (tmp_path / "log.csv").read_text("utf-8").splitlines()
    lines[3 + 40] = "19.02.2024;iced;0,05"
    (tmp_path / "log.csv").write_text("\n".join(lines), "utf-8")
    assert main([*logger_file, "--details", "--out", "out.csv"]) == 0
    result = pd.read_csv("out.csv", dtype=str)
    assert np.flatnonzero(result["repaired"] != result["Wert (°C)"]).tolist() == [20, 30]
    assert result["repaired"][[20, 30, 40]].tolist() == [*result["fitted"][[20, 30]], "iced"]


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
