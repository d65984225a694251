import io
import json
import zipfile
from functools import cache

import holoviews as hv
import numpy as np
import pandas as pd
import pytest

from inlier_data.networks import make_network
from inlier_explorer import MultiViewExplorer, NetworkExplorer, RegressionExplorer, plot_network
from inlier_explorer.cli import main
from inlier_explorer.pages.flags import listing
from inlier_explorer.pages.network import exports
from inlier_explorer.pages.network.dataset import own_problem
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.plots.fault_map import pooled
from inlier_explorer.protocol.events import Flags, Tap, View
from inlier_solvers import SensorNetwork
from page_runs import play, upload, with_step

SMALL = {"n_sensors": 6, "n_times": 200, "shared": 0.99, "outlier_ratio": 0, "faults": []}
NETWORK = make_network(6, 200, 0.99).spoiled("offset", 2, 170, 200, 4).spoiled("outage", 4, 20, 40)
WIDE = NETWORK.table.round(3)
LONG = WIDE.reset_index().melt("time", var_name="station", value_name="temp")
LONG = LONG.join(NETWORK.coordinates.set_axis(["lon", "lat"], axis=1), on="station")


@cache
def fitted():
    return SensorNetwork().fit(WIDE)


def test_a_drag_spoils_its_stretch_and_the_frames_show_what_the_model_has():
    page = NetworkExplorer(**SMALL, drag="stuck")
    x = page.outcome().awaited("data").x
    change = page.tap(page.outcome(), Tap("sensor", x[120] + 1, 0, 0, 0, 0, x[80] - 1, 3))
    assert change == {"settings": {"drags": [[3, 80, 120, 3]]}}
    played = play("network", **SMALL, **change["settings"])
    model, last = played.kept["answer"].model, played.frames[-1].updates
    assert last["sensor"]["value"] == 3 and played.facts["stuck_flagged"] > 0.9
    np.testing.assert_array_equal(last["curve"]["mean"], model.expected_[:, 3])
    np.testing.assert_array_equal(last["fills"]["y"], model.repaired_[model.flags_[:, 3] == 4, 3])
    np.testing.assert_allclose(
        last["chances"]["image"][0][::-1].T / 254, model.outlier_probability_, atol=0.005
    )
    assert np.isnan(played.frames[0].updates["curve"]["mean"]).all()


def test_another_sensor_is_drawn_as_it_was_in_each_frame():
    outcome = NetworkExplorer(**SMALL).outcome()
    data = outcome.awaited("answer") and outcome.kept("data")
    snapshot = next(SensorNetwork().iterate(make_network(6, 200, 0.99).table))
    drawn = NetworkExplorer.detail(outcome, View(1, False, 4, [data.x[50], data.x[60], 0, 1]))
    np.testing.assert_allclose(drawn["curve"]["mean"], snapshot.expected[49:61, 4])
    assert NetworkExplorer.tap(outcome, Tap("map", data.x[9], -3.8, 1, 1, 0)) == {"scrub": 4}


@pytest.mark.parametrize(
    "table", [pytest.param(WIDE.reset_index(), marks=pytest.mark.slow), LONG], ids=["wide", "long"]
)
def test_the_download_is_what_the_command_writes_also_after_a_verdict(table, tmp_path):
    table.to_csv(path := tmp_path / "mine.csv", index=False)
    page = upload(NetworkExplorer(), path.read_bytes())
    subject, answer = map(page.outcome().awaited, (SUBJECT, "answer"))
    assert answer.sensor == 2 and (page.outcome().kept("data").places is None) == (
        table is not LONG
    )
    worst = subject.flags(answer.fit, answer.belief, page.outcome().verdicts).entries[0]
    assert worst.title.startswith("S3: ") and worst.scrub == 2
    page.judge(with_step(page.ledger, subject, worst.about, "right", is_own=True))
    saved = zipfile.ZipFile(io.BytesIO(exports.results_file(page.reviewed())[1]))
    assert (page.model.flags_[170:, 2] != 4).all() and (answer.fit.flags[170:, 2] == 4).all()

    verdicts = saved.extract("verdicts.json", tmp_path)
    assert main(["network", str(path), "--verdicts", verdicts, "--out", str(tmp_path / "out")]) == 0
    assert {each.name for each in (tmp_path / "out").iterdir()} < set(saved.namelist())
    for written in (tmp_path / "out").glob("*.csv"):
        assert saved.read(written.name) == written.read_bytes()


@pytest.mark.parametrize(
    "table", [WIDE, WIDE.reset_index(), WIDE.reset_index(drop=True), LONG, LONG.set_index("time")]
)
def test_a_frame_may_hold_its_time_in_the_index_in_a_column_or_nowhere(table):
    page = NetworkExplorer(table)
    np.testing.assert_array_equal(own_problem(page.settings, page.own).data.values, WIDE)


@pytest.mark.parametrize("kind", [RegressionExplorer, MultiViewExplorer])
def test_other_pages_offer_this_one_for_a_network_alone(kind):
    assert upload(kind(), WIDE.to_csv().encode()).received.offer.route == "network"
    assert upload(kind(), WIDE[["S1"]].to_csv().encode()).received.offer is None


def test_a_setting_that_the_model_refuses_is_named_by_its_label():
    with pytest.raises(ValueError, match=r"^“Period” must"):
        play("network", **SMALL, period=500)


def test_choosing_a_rival_pins_the_network_model_beside_it():
    settings = NetworkExplorer().settings
    assert settings.implied({"model": "no-time"}) == {"pinned": {"model": "network"}}
    assert play("network", **SMALL, model="no-time").kept["answer"].model.rank_ >= 1


def test_a_single_spike_outlasts_pooling_and_a_gap_in_the_clock_stays_a_gap():
    times, chances = np.delete(np.arange(1000.0), slice(500, 700)), np.zeros((800, 1))
    chances[15], chances[100:200] = 1, 1
    edges, (row,) = pooled(times, chances, 100)
    assert edges[0] == -0.5 and row[1] == pytest.approx(0.55) and (row[10:20] == 1).all()
    assert np.isnan(row).sum() == 20 and np.isnan(row[50:70]).all()


def test_plot_network_draws_the_map_and_the_sensors_most_in_need():
    net = fitted()
    picture, worst, *others = plot_network(net)
    chances = np.where(WIDE.isna(), np.nan, net.outlier_probability_)
    np.testing.assert_array_equal(picture.data, chances.T)
    np.testing.assert_array_equal(worst.Curve.Expected.dimension_values(1), net.expected_[:, 2])
    assert [*worst.Scatter.Flagged["time"]] == [*WIDE.index[net.flags_[:, 2] == 4].to_numpy()]
    assert len(others) == 2 and len(plot_network(net, "S5")[1].Scatter.Fills) >= 20
    hv.render(plot_network(net, ["S1", "S2"], responsive=True))
    with pytest.raises(ValueError, match="no sensor 'S9'"):
        plot_network(net, "S9")


def test_plot_network_takes_quantities_that_share_their_sensors_names():
    tables = {"air": WIDE.iloc[:, :3], "soil": WIDE.iloc[:, 3:].set_axis(WIDE.columns[:3], axis=1)}
    net = SensorNetwork().fit(
        {name: pd.DataFrame(t).reset_index(drop=True) for name, t in tables.items()}
    )
    assert plot_network(net)[1].Curve.Expected.vdims[0].label == "S3 air"
    assert len(plot_network(net, "S1")) == 3 and len(plot_network(net, ("soil", "S1"))) == 2
    hv.render(plot_network(net))


def test_times_with_a_zone_are_said_to_be_in_utc_and_one_sensor_may_fill_the_list(monkeypatch):
    monkeypatch.setattr(listing, "MOST_LISTED", 30)
    frame = WIDE.tz_localize("Asia/Tokyo")
    frame.iloc[np.cumsum([5, 8] * 12), 0] += 30 + np.arange(24)
    page = NetworkExplorer(frame)
    events = list(page.run(page.settings, page.own))
    (flags,) = (event for event in events if isinstance(event, Flags))
    spikes = [entry.detail for entry in flags.entries if entry.title == "S1: Spike"]
    assert len(spikes) == 24 and events[0].arguments[0].in_utc
    assert min(spikes).startswith("2024-05-31 20:00 UTC")


def test_a_range_with_an_open_end_is_recorded_as_the_command_records_it():
    page = NetworkExplorer(WIDE[:60], lowest=-40)
    saved = zipfile.ZipFile(io.BytesIO(exports.results_file(page.outcome())[1]))
    assert json.loads(saved.read("run.json"))["settings"] == {"valid_range": [-40, None]}
