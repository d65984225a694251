import numpy as np
import pandas as pd
import pytest

from inlier_data.tables import Table
from inlier_explorer import FieldExplorer
from inlier_explorer.pages.field.readings import Grid, Readings, station_readings
from inlier_explorer.pages.field.scene import Axes
from page_runs import play

COLUMNS = {"source": "own", "x": "east", "y": "north", "value": "depth", "outlier_ratio": 0}


def depth(east, north):
    return 50 + 10 * np.sin((east - 5e5) / 300) + (north - 4e6) / 50


def survey(count=200):
    """Coordinates with large offsets, and gross errors in the first tenth of the rows."""
    rng = np.random.default_rng(0)
    east, north = rng.uniform(0, (1000, 600), (count, 2)).T + np.array([[5e5], [4e6]])
    values = depth(east, north) + rng.normal(0, 0.1, count)
    values[: count // 10] += rng.uniform(20, 200, count // 10)
    return pd.DataFrame({"east": east, "north": north, "depth": values})


def test_the_drawn_map_lies_where_the_field_is():
    played = play("field", Table.from_frame(survey()), **COLUMNS)
    last = played.frames[-1].updates
    image, x, y, width, height = (column[0] for column in last["mean"].values())
    rows, columns = np.nonzero(np.isfinite(image))
    east = x + (columns + 0.5) / image.shape[1] * width
    north = y + (rows + 0.5) / image.shape[0] * height
    assert len(rows) > 0.9 * image.size
    assert np.abs(image[rows, columns] - depth(east, north)).mean() < 0.1
    assert np.flatnonzero(last["points"]["p"] < 0.5)[:20].tolist() == list(range(20))
    assert played.drawn["value_colors"]["high"] < 75  # the outliers do not set the colours
    assert played.drawn["suspects"].rows[0][0] == f"row {survey().depth.idxmax() + 1}"


def test_spoiling_hides_exactly_the_readings_that_score_the_map():
    clean = station_readings()
    spoiled = clean.spoiled(0.3, gap=0.1, seed=4)
    assert (spoiled.values != clean.values).mean() == pytest.approx(0.3, abs=1e-3)
    assert len(spoiled.y) == pytest.approx(0.9 * len(clean.y), abs=1)
    intact = spoiled.seen & (spoiled.values == clean.values)
    places, answers = spoiled.answers()
    assert np.array_equal(places, clean.X[~intact]) and np.array_equal(answers, clean.y[~intact])


def test_added_noise_is_a_share_of_the_readings_spread():
    clean = station_readings()
    added = clean.spoiled(0, noise=0.5).y - clean.y
    assert added.std() == pytest.approx(0.5 * clean.y.std(), rel=0.05)


def test_the_grid_fills_a_hole_but_not_the_outside():
    places = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    radius = np.hypot(*places.T)
    grid = Grid.over(places[(radius > 0.5) & (radius < 1)], 2500, 1.0)
    assert grid.covered[25, 25] and not grid.covered[0, 0]


def test_longitude_is_drawn_shorter_than_latitude():
    assert Axes.of(station_readings().problem).x_unit == pytest.approx(0.78, abs=0.03)


def test_columns_that_are_not_named_are_guessed_among_the_rest():
    settings = FieldExplorer(survey()[["depth", "east", "north"]], value="DEPTH").settings
    assert (settings.x, settings.y, settings.value) == ("east", "north", "depth")
    assert settings.outlier_ratio == 0


@pytest.mark.parametrize(
    ("frame", "named", "message"),
    [
        (survey(), {"value": "height"}, "no column .height"),
        (survey(), {"x": "east", "y": "east"}, "three different columns"),
        (survey(5), {}, "5 rows; a map needs 10"),
        (survey().assign(north=1), {"x": "east", "y": "north", "value": "depth"}, "never varies"),
        (survey()[["east", "depth"]], {}, "needs 3 columns"),
    ],
)
def test_a_table_that_cannot_be_mapped_is_refused_with_the_cause(frame, named, message):
    with pytest.raises(ValueError, match=message):
        FieldExplorer(frame, **named)


def test_dates_are_no_coordinates():
    table = Table.from_frame(survey().assign(east=pd.date_range("2024-01-01", periods=200)))
    with pytest.raises(ValueError, match="holds dates"):
        Readings.from_table(table, "east", "north", "depth")


def test_an_upload_with_too_few_rows_is_refused_before_it_is_adopted():
    with pytest.raises(ValueError, match="5 rows; a map needs 10"):
        FieldExplorer.receive([Table.from_frame(survey(5))])


@pytest.mark.parametrize(
    ("x", "y"),
    [("Longitude (°E)", "Latitude (°N)"), ("decimalLongitude", "lat_dd"), ("Easting", "Northing")],
)
def test_latitude_goes_up_the_map_wherever_its_column_stands(x, y):
    frame = survey().rename(columns={"east": x, "north": y})[[y, "depth", x]]
    settings = FieldExplorer(frame).settings
    assert (settings.x, settings.y, settings.value) == (x, y, "depth")


def test_codes_for_a_missing_coordinate_are_left_off_the_map_with_a_note():
    frame = survey()
    frame.loc[[30, 31, 32], "east"], frame.loc[40, "north"] = -9999, 9e9
    readings = Readings.from_table(Table.from_frame(frame), "east", "north", "depth")
    assert readings.stray_rows == [30, 31, 32, 40] and np.ptp(readings.X, axis=0).max() < 1000
    assert "-9999" in readings.problem.notes[-1]


def test_a_second_site_far_away_is_no_stray():
    frame = survey()
    frame.loc[:9, "east"] += 50_000
    assert not Readings.from_table(Table.from_frame(frame), "east", "north", "depth").stray_rows
    assert not station_readings().stray_rows


def test_suspects_keep_their_digits_and_with_no_truth_nobody_wins():
    frame = survey(100).round(2).assign(depth=lambda frame: frame.depth + 101_000)
    played = play("field", Table.from_frame(frame), **COLUMNS, gap=0.1)
    worst = [float(cell) for cell in played.drawn["suspects"].rows[0][1:4]]
    assert np.abs(frame.to_numpy() - worst).max(axis=1).min() < 0.01
    assert len(played.drawn["scores"].rows) == 2 and not played.drawn["scores"].strong


def test_a_constant_field_is_mapped():
    played = play("field", Table.from_frame(survey(30).assign(depth=7.0)), **COLUMNS)
    assert np.nanmax(np.abs(played.frames[-1].updates["mean"]["image"][0] - 7)) < 1e-3
    assert played.facts["flagged"] == 0
