import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from inlier_data.tables import Table
from inlier_explorer.tables.regression import TableProblem
from inlier_explorer.tables.verdicts import Verdicts, decided_by
from inlier_explorer.tables.views import TableViews

STORED = Path(__file__).parent / "stored" / "verdicts-v1.json"


def problem(columns, x, y):
    return TableProblem.from_table(Table.from_frame(pd.DataFrame(columns)), x, y)


def views(labels=("S1", "S2", "S3")):
    rna = pd.DataFrame({"id": labels, "g1": [1.5, 3.0, 5.5], "g2": [2.5, 4.5, 6.5]})
    protein = pd.DataFrame({"id": labels, "p1": [7.5, 8.5, 9.5]})
    return TableViews.from_tables(
        [Table.from_frame(rna, "rna.csv"), Table.from_frame(protein, "protein.csv")]
    )


def test_a_version_1_file_opens_whole():
    verdicts = Verdicts.read(STORED)
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta([0, 6, 12, 47, 48, 6], "h")
    river = {"site": [*"AAAAAB"], "time": times, "level": np.arange(6.0), "flow": range(20, 26)}
    level, flow = problem(river, "time", "level"), problem(river, "time", "flow")
    places = {"lon": [2.5, 2.5, 3.5], "lat": [48.25, 48.25, 45], "température": [-99, 12, 13]}
    field = problem(places, ["lat", "lon"], "température")
    assert_array_equal(verdicts.for_rows(level), [nan, 0, nan, 0, nan, nan])
    assert_array_equal(verdicts.for_rows(flow), [nan, 1, nan, nan, nan, nan])
    assert_array_equal(verdicts.for_rows(field), [0, nan, 1])
    rna, protein = verdicts.for_cells(views())
    assert_array_equal(rna, [[nan, nan], [1, 0], [nan, nan]])
    assert_array_equal(protein, [[nan], [0], [0]])
    assert verdicts.notes([level, flow, field, views()]) == []
    assert verdicts.notes([level, flow])[0].startswith("5 of 8 verdicts match nothing")
    assert verdicts.to_json() == STORED.read_text(encoding="utf-8")


@pytest.mark.parametrize("x", [["t"], ["when"], ["t", "u"]])
@pytest.mark.parametrize("seed", range(3))
def test_verdicts_find_their_rows_after_rows_are_added_and_shuffled(x, seed):
    rng = np.random.default_rng(seed)
    t = np.r_[rng.integers(0, 60, 80), 100 + np.arange(20)] / 7  # with ties
    when = pd.Timestamp("2031-05-01") + pd.to_timedelta(t, "s")
    frame = pd.DataFrame({"t": t, "when": when, "u": rng.random(100), "y": rng.random(100)})
    rows = np.flatnonzero(rng.random(80) < 0.7)
    text = Verdicts.on_rows(problem(frame[:80], x, "y"), rows, "wrong").to_json()
    order = rng.permutation(100)
    later = problem(frame.iloc[order], x, "y")
    known = Verdicts.from_json(text.encode("utf-8-sig")).for_rows(later)
    assert_array_equal(known, np.where(np.isin(order, rows), 0, nan))


def test_a_stretch_is_one_line_and_a_corrected_reading_loses_its_verdict():
    series = {"x": np.arange(1000.0), "y": np.r_[nan, np.ones(999)]}
    data = problem(series, "x", "y")
    verdicts = Verdicts.on_rows(data, [5, *range(100, 900)], "wrong")
    assert len(verdicts) == 2
    assert decided_by(data, verdicts.for_rows(data))[[0, 5, 6]].tolist() == ["", "model", "user"]
    series["y"][6] = 2
    assert np.isnan(verdicts.for_rows(problem(series, "x", "y"))[5])
    assert Verdicts().for_rows(data) is None


def test_a_file_with_verdicts_on_whole_columns_opens_whole():
    verdicts = Verdicts.read(STORED.with_name("verdicts-v1-columns.json"))
    river = {"site": [*"AAB"], "time": [1, 2, 1], "level": [4.5, 5.5, 6.5], "flow": [7.5, 8.5, 9.5]}
    assert_array_equal(verdicts.for_rows(problem(river, "time", "level")), [1, 0, nan])
    assert_array_equal(verdicts.for_rows(problem(river, "time", "flow")), [1, 1, 1])
    rna, protein = verdicts.for_cells(views())
    assert_array_equal(rna, [[nan, 0]] * 3)
    assert protein is None


@pytest.mark.parametrize(("given", "other"), [("S1", "s1"), ("007", "7"), ("7", "7.0")])
def test_a_sample_is_found_under_the_spelling_of_a_table_that_was_matched(given, other):
    verdicts = Verdicts.from_entries([{"verdict": "wrong", "sample": given, "view": "protein"}])
    assert_array_equal(verdicts.for_cells(views(["a", other, "b"]))[1], [[nan], [0], [nan]])


def test_cells_follow_their_labels():
    verdicts = Verdicts.on_cell(views(), 1, 0, None, "wrong")
    verdicts += Verdicts.on_cell(views(), 0, 1, 1, "right")
    rna, protein = verdicts.for_cells(views(["S9", "S2", "S1"]))
    assert_array_equal(rna, [[nan, nan], [nan, 1], [nan, nan]])
    assert_array_equal(protein, [[nan], [nan], [0]])
    assert verdicts.for_cells(views(["a", "b", "c"])) is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"format": None}, "not a verdict file"),
        ({"verdicts": {}}, "must be a list"),
        ({"verdicts": [{"verdict": "bad", "at": {"x": 1}}]}, "verdict 1.*right, wrong"),
        ({"verdicts": [{"verdict": "wrong", "at": {"x": 1}, "colum": "y"}]}, "'colum'"),
        ({"verdicts": [{"verdict": "wrong", "at": {"x": [2, 1]}}]}, "ends before"),
        ({"verdicts": [{"verdict": "wrong", "at": {"x": nan}}]}, "must be a number"),
        ({"verdicts": [{"verdict": "wrong", "at": {"x": "3/4/2020"}}]}, "not a date"),
        ({"verdicts": [{"verdict": "wrong", "column": "y", "value": 1}]}, "one reading"),
        ({"verdicts": [{"verdict": "wrong", "at": {"x": 1}, "sample": "a"}]}, "'sample'"),
        ({"verdicts": [{"verdict": "wrong"}]}, "either"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        Verdicts.from_json(json.dumps(json.loads(STORED.read_bytes()) | change))
