"""From a table to a network's arrays and back, with results that the test makes up."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from inlier_data.netcdf import read_netcdf
from inlier_data.parquet import read_parquet
from inlier_data.tables import read_table
from inlier_explorer.tables import network as network_module
from inlier_explorer.tables.absent_rows import with_absent_rows
from inlier_explorer.tables.network import TableNetworks
from inlier_explorer.tables.network_columns import NetworkColumns, suggest_network
from inlier_explorer.tables.network_results import NetworkFit, NetworkResults
from inlier_explorer.tables.times import as_dates, as_seconds, parse_moment
from inlier_explorer.tables.verdicts import Verdicts

NAN = np.nan
HOURS = pd.date_range("2024-01-13", periods=40, freq="h", name="time")
WIDE = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)).round(2), HOURS, [*"abc"])
LONG = WIDE.melt(var_name="station", value_name="temp", ignore_index=False)


def read(text, missing=(), **columns):
    text = text if isinstance(text, str) else text.to_csv()
    table = read_table(text.encode(), "in.csv", missing=missing)
    return TableNetworks.from_table(table, NetworkColumns(**columns))


def results(data):
    """Readings above 50 are wrong. Those and the gaps get 0.5, but not in the last row."""
    fits = []
    for network in data.networks:
        values = network.values
        flags = np.select([np.isnan(values), values > 50], [9, 4], 1).astype(np.int8)
        repaired, std = np.where(flags > 1, 0.5, values), np.where(flags > 1, 0.25, 0)
        repaired[-1, flags[-1] > 1] = NAN
        steps, sensors = np.nonzero(flags == 4)
        events = {"sensor": sensors, "kind": "spike", "start": steps, "end": steps, "is_new": True}
        listed = pd.DataFrame({"sensor": range(values.shape[1])})
        fits.append(NetworkFit("", repaired, repaired, std, flags, pd.DataFrame(events), listed))
    return NetworkResults(data, fits)


def test_wide_long_shuffled_and_doubled_tables_are_one_network():
    shuffled = LONG.sample(frac=1, random_state=0).sort_values("station", kind="stable")
    for frame in (WIDE, WIDE[::-1], pd.concat([WIDE, WIDE]), LONG, shuffled):
        (network,) = read(frame).networks
        (found,) = network.frames().values()
        assert_array_equal(found, WIDE)
        assert list(found) == [*"abc"] and list(found.index) == list(HOURS)


def test_only_replaced_cells_change():
    text = (
        "RECORD;Date;Time;a;b;a_flag;dead\n"
        "1;13.01.2024;00:00;1,50;<0,1;7;\n"
        "2;13.01.2024;01:00;99;-9999;7;\n"
        "3;13.01.2024;02:00;cleaning;2e0;7;\n"
        "4;;03:00;77;;=x;\n"
        + "".join(f"{n};13.01.2024;0{n}:00;1;2;7;\n" for n in range(5, 9))
        + "9;13.01.2024;09:00;NA;-9999;7;\n"
    )
    data = read(text, missing=("-9999",))
    assert [sensor.name for sensor in data.networks[0].sensors] == ["a", "b", "dead"]
    assert data.networks[0].censored()["value"][0].tolist() == [0, -1, 0]
    files = {name: text.splitlines() for name, text in results(data).files().items()}
    assert files["repaired.csv"][1:5] == [
        '1,13.01.2024,00:00,1.5,"<0,1",7,0.5',
        "2,13.01.2024,01:00,0.5,0.5,7,0.5",
        "3,13.01.2024,02:00,cleaning,2e0,7,0.5",
        "4,,03:00,77,,'=x,",
    ]
    assert files["repaired.csv"][-1] == "9,13.01.2024,09:00,NA,,7,"
    flags = [line.split(",")[3:5] for line in files["flags.csv"][1:5]]
    assert flags == [["1", "1"], ["4", "9"], ["9", "1"], ["2", "9"]]
    stds = [line.split(",")[3] for line in files["repaired_std.csv"][1:]]
    assert stds[:4] == ["0.0", "0.25", "", ""] and stds[-1] == ""
    assert files["events.csv"][1] == "a,spike,13.01.2024 01:00,13.01.2024 01:00"


def test_quantities_come_from_patterns_from_columns_or_from_a_column():
    def views(frame, **columns):
        frames = read(frame, **columns).networks[0].frames()
        return {name: list(own) for name, own in frames.items()}

    wide = WIDE.set_axis(["T_1", "rh_1", "T_2"], axis=1)
    both = {"temp": ["T_1", "T_2"], "rh": ["rh_1"]}
    assert views(wide, quantities=["temp=t_*", "rh=rh_1"]) == both
    assert views(wide, values=["*_1"], ignore=["rh*"]) == {"value": ["T_1"]}
    long = LONG.assign(rain=LONG.temp.where(LONG.station == "b"))
    expected = {"temp": ["a temp", "b temp", "c temp"], "rain": ["b rain"]}
    assert views(long) == expected
    assert views(long.melt("station", ignore_index=False).dropna()) == expected
    assert views(LONG, ignore=["B"]) == {"temp": ["a", "c"]}


def test_unaligned_clocks_and_a_repeated_hour_keep_every_reading():
    late = LONG.set_axis(LONG.index + pd.to_timedelta(np.repeat([0, 7, 31], 40), "s"))
    (network,) = read(late.rename_axis("time")).networks
    assert network.values.shape == (120, 3)
    assert_array_equal(network.values[1::3, 1], WIDE.b)
    data = read(WIDE.set_axis(HOURS.where(HOURS[3] != HOURS, HOURS[2])))
    assert_array_equal(data.networks[0].values, WIDE)
    assert "1 of 40 rows repeat a time" in data.notes[-1]


@pytest.mark.parametrize(
    ("times", "added"),
    [
        ([f"13.01.2024 0{hour}:00+01:00" for hour in (1, 2, 3, 5)], "2024-01-13T04:00:00+01:00"),
        (["0,1", "0,2", "0,3", "0,5"], "0.4"),
        (["2024-01", "2024-02", "2024-03", "2024-05"], None),
    ],
)
def test_an_added_row_has_the_time_that_was_due(times, added):
    data = with_absent_rows(read("t;a\n" + "".join(f"{time};1,5\n" for time in times)))
    assert len(data.table) == 4 + bool(added) and np.nanmax(data.networks[0].values) == 1.5
    assert not added or data.table.to_csv().splitlines()[4] == f"{added},"


def test_verdicts_name_a_long_table_s_sensor_as_fit_does():
    frame = pd.concat([LONG.assign(farm="north"), LONG.assign(farm="south")])
    data = read(frame, by=["farm"])
    north, south = data.networks
    verdicts = Verdicts.on_rows(south.problem(1), [2, 3, 4], "wrong", south.sensors[1].group)
    assert verdicts.entries[0]["group"] == {"farm": "south", "station": "b"}
    assert north.verdicts(verdicts) is None and not data.verdict_notes(verdicts)
    assert np.argwhere(south.verdicts(verdicts)["temp"] == 0).tolist() == [[2, 1], [3, 1], [4, 1]]
    assert data.verdict_notes(Verdicts.from_entries([{"verdict": "wrong", "column": "z"}]))
    assert results(data).sensors.iloc[-1].tolist() == ["south", "c"]


@pytest.mark.parametrize(
    ("frame", "columns", "message"),
    [
        (WIDE, {"values": ["soil*"]}, "no column of readings like 'soil"),
        (WIDE, {"ignore": ["z"]}, "no column or sensor like 'z'"),
        (WIDE, {"time": ["time", "a"]}, "do not make one time"),
        (WIDE, {"sensor": ["time"]}, "different columns"),
        (WIDE.set_axis(HOURS.floor("D")), {}, "38 of 40 rows repeat a time.*time of day"),
        (WIDE.to_csv(index=False), {}, "no column of dates"),
        (LONG[["station"]], {}, "no column of readings"),
    ],
)
def test_what_cannot_be_a_network_is_refused_with_its_cause(frame, columns, message):
    with pytest.raises(ValueError, match=message):
        read(frame, **columns)


@pytest.mark.parametrize(("limit", "most"), [("MOST_SENSORS", 2), ("MOST_CELLS", 119)])
def test_limits_are_stated(monkeypatch, limit, most):
    monkeypatch.setattr(network_module, limit, most)
    with pytest.raises(ValueError, match=f"over the limit of {most}"):
        read(LONG)


def test_a_network_is_suggested_only_for_many_series_on_one_clock():
    def suggested(text):
        return suggest_network(read_table(text.encode(), "in.csv"))

    assert suggested(WIDE.to_csv()).values == [*"abc"]
    assert suggested(LONG.to_csv()).sensor == ["station"]
    assert not suggested(WIDE[["a", "b"]].to_csv()) and not suggested(WIDE.to_csv(index=False))
    patients = WIDE.assign(id=[f"P{n}" for n in range(40)])
    assert not suggested(patients.to_csv())


@pytest.mark.parametrize(
    "since", ["2024-03-04 05:00", "04/03/2024 05:00", "2024-03-04T03:00Z", "2024-03-04 05:00+02:00"]
)
def test_a_moment_is_read_on_the_table_s_own_clock(since):
    text = "t,a\n04/03/2024 05:00+02:00,1\n13/03/2024 05:00+02:00,1\n"
    data = read(text)
    assert parse_moment("--since", since, data.table, data.time) == data.time.values[0]
    last_day = parse_moment("--since", "1D", data.table, data.time)
    assert 0 < last_day - (data.time.values[1] - 86_400) < 1e-3
    with pytest.raises(ValueError, match="--since is 'soon'; give a date"):
        parse_moment("--since", "soon", data.table, data.time)


@pytest.mark.parametrize("offsets", [None, np.array([3600.0, 7200.0])])
@pytest.mark.parametrize("fraction", [0, 0.25])
def test_dates_go_to_the_estimator_and_back(offsets, fraction):
    seconds = np.array([1.7e9, 1.71e9]) + fraction
    dates = as_dates(seconds, offsets)
    assert_array_equal(as_seconds(dates), seconds)
    assert offsets is None or [one.utcoffset().seconds for one in dates] == [3600, 7200]


def test_parquet_keeps_its_types_and_zone(tmp_path):
    frame = WIDE.tz_localize("Europe/Oslo").assign(ok=True, site=pd.Categorical(["x"] * 40))
    frame.iloc[3, 0] = 99
    frame.to_parquet(tmp_path / "in.parquet")
    found = results(TableNetworks.from_table(read_parquet(tmp_path / "in.parquet")))
    files = found.files("parquet")
    frame.iloc[3, 0] = 0.5
    repaired = pd.read_parquet(io.BytesIO(files["repaired.parquet"]))
    pd.testing.assert_frame_equal(repaired, frame.reset_index())
    assert pd.read_parquet(io.BytesIO(files["flags.parquet"])).a[3] == 4
    assert found.events.start[0] == "2024-01-13 03:00:00+01:00"


def test_netcdf_keeps_its_form_and_gains_cf_flags(tmp_path):
    values = WIDE.to_numpy().T.copy()
    values[1, 3], values[2, 5] = 99, NAN
    variables = {
        "temp": (("station", "time"), values, {"units": "degC"}),
        "rh": (("time", "station"), WIDE.to_numpy() + 1),
        "name": ("station", [*"abc"], {"cf_role": "timeseries_id"}),
        "lat": ("station", [1.0, 2.0, 3.0]),
    }
    packed = {"temp": {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -9999}}
    given = xr.Dataset(variables, {"time": HOURS}, {"title": "Ours"})
    given.to_netcdf(tmp_path / "in.nc", encoding=packed)
    found = results(TableNetworks.from_table(read_netcdf(tmp_path / "in.nc")))
    (tmp_path / "out.nc").write_bytes(found.files("netcdf")["repaired.nc"])
    out = xr.load_dataset(tmp_path / "out.nc")
    values[1, 3] = values[2, 5] = 0.5
    assert_allclose(out.temp, values)
    assert out.rh.equals(given.rh) and out.lat.equals(given.lat) and out.title == "Ours"
    assert out.temp.ancillary_variables == "temp_qc temp_std" and out.temp_std.units == "degC"
    meanings = dict(zip(out.temp_qc.flag_values, out.temp_qc.flag_meanings.split(), strict=True))
    assert [meanings[out.temp_qc[at].item()] for at in ((1, 3), (2, 5))] == ["fail", "missing"]
    assert found.events.iloc[0].tolist()[:2] == ["b", "temp"]
    assert read_netcdf(tmp_path / "out.nc").columns == ["name", "time", "temp", "rh"]


@pytest.mark.parametrize("frame", [WIDE.rename(columns={"a": "a (m/s)"}), LONG.assign(plot="007")])
def test_text_becomes_parquet_and_netcdf_that_read_alike(frame, tmp_path):
    data = read(frame)
    for name, reader in (("parquet", read_parquet), ("netcdf", read_netcdf)):
        (tmp_path / name).write_bytes(next(iter(results(data).files(name).values())))
        again = TableNetworks.from_table(reader(tmp_path / name))
        assert_array_equal(again.networks[0].values, data.networks[0].values)
        assert_array_equal(again.networks[0].times, data.networks[0].times)
        assert "plot" not in frame or again.table.written("plot")[0] == "007"


def test_labels_that_look_the_same_are_one_sensor_and_those_that_nearly_do_are_named():
    frame = LONG.assign(station=LONG.station.map({"a": "Le Pré", "b": "north", "c": "c"}))
    frame.iloc[3, 0], frame.iloc[4, 0] = "Le Pre\u0301", "Le\u00a0 Pré"
    data = read(frame)
    assert_array_equal(data.networks[0].values, WIDE[[*"acb"]])
    assert not any("spell" in note for note in data.notes)
    verdict = {"verdict": "wrong", "column": "temp", "group": {"station": "Le Pre\u0301"}}
    assert (data.networks[0].verdicts(Verdicts.from_entries([verdict]))["temp"][:, 0] == 0).all()
    for slip in ("North", "north.", "ｎｏｒｔｈ"):
        frame.iloc[45, 0] = slip
        assert any(f"'north', {slip!r}" in note for note in read(frame).notes)


def test_sensors_on_clocks_of_their_own_are_never_taken_for_one():
    rng, rooms = np.random.default_rng(0), LONG.rename(columns={"station": "room"})
    late = rooms.set_axis(rooms.index + pd.to_timedelta(rng.permutation(120), "s"))
    assert read(late.rename_axis("time")).columns.sensor == ["room"]
    at_random = rooms.set_axis(rooms.index + pd.to_timedelta(rng.permutation(120) * 97, "s"))
    with pytest.raises(ValueError, match="if 'room' names each row's sensor"):
        read(at_random.rename_axis("time"))
    assert len(read(at_random.rename_axis("time"), values=["temp"]).networks[0].sensors) == 1
    assert read(WIDE.assign(sky=rng.choice(["sun", "rain"], 40))).columns.sensor == []


def test_a_sensor_that_mostly_writes_a_word_is_not_passed_over():
    frame = WIDE.astype(object).assign(remarks_of_staff="fine")
    frame.iloc[15:, 0] = "ERR"
    with pytest.raises(ValueError, match="set “Missing codes” to 'ERR'"):
        read(frame)
    assert read(frame, missing=("ERR",)).columns.values == [*"abc"]


def test_columns_that_no_quantity_takes_are_named():
    assert "not checked: 'c'" in read(WIDE, quantities=["t=[ab]"]).notes[-1]
