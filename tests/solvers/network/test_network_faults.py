"""What the model finds, and what it leaves alone."""

import numpy as np
import pandas as pd
import pytest

from inlier_data.networks import FAULTS, Network, make_network
from inlier_solvers import RobustGP, SensorNetwork

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]


def fitted(table, **settings):
    return SensorNetwork(**settings).fit(table)


def codes(net):
    return {finding.code: finding.values.get("sensors") for finding in net.warnings_}


def lasting(net):
    return net.events_[net.events_["kind"] != "spike"]


@pytest.mark.parametrize("seed", SEEDS)
def test_sound_sensors_are_left_alone(seed):
    table = make_network(seed=seed).table
    net = fitted(table)
    assert np.array_equal(net.repaired_, table) and not net.repaired_std_.any()
    assert net.events_.empty and not net.sensors_["needs_visit"].any() and not net.warnings_


@pytest.mark.parametrize("seed", SEEDS)
def test_each_fault_is_found_named_and_measured_and_the_storm_is_kept(seed):
    network = make_network(faults=FAULTS, seed=seed)
    net, spreads = fitted(network.table), network.clean.std(axis=0)
    is_outside = np.ones(network.is_wrong.shape, dtype=bool)
    for kind, sensor, start, stop, _ in network.injections[1:]:
        own = net.events_[net.events_["sensor"] == network.table.columns[sensor]]
        event, is_outside[start:stop, sensor] = own.loc[own["rows"].idxmax()], False
        assert event["kind"] == kind.replace("outage", "silent")
        assert event["rows"] > (0.6 if kind == "drift" else 0.95) * (stop - start)
        size = {"offset": spreads[sensor], "drift": 2 * spreads[sensor], "gain": 1.8}.get(kind)
        assert size is None or event["size"] == pytest.approx(size, rel=0.3)
    assert (net.flags_ == 4)[is_outside].mean() < 0.005
    assert not (net.flags_[slice(*network.injections[0][2:4])] == 4).any()
    assert net.sensors_["reason"][0].startswith("drifting") and net.sensors_["needs_visit"][0]
    errors = (net.repaired_ - network.clean)[net.repaired_std_ > 0]
    assert np.abs(errors).mean() < 0.3 * spreads.mean()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["offset", "gain", "stuck", "drift"])
def test_a_fault_of_the_last_day_is_found(kind, seed):
    network = make_network(shared=0.98, seed=seed).spoiled(kind, 3, 696, 720)
    net = fitted(network.table)
    assert (net.flags_[-8:, 3] == 4).all() and (net.flags_ == 4).sum() <= 36
    assert net.sensors_["sensor"][0] == "S04" and net.sensors_["needs_visit"].sum() == 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["offset", "drift"])
def test_a_fault_over_two_fifths_of_the_record_does_not_pass_for_the_sensor(kind, seed):
    network = make_network(n_times=1500, shared=0.98, seed=seed).spoiled(kind, 3, 900, 1500)
    is_flagged = fitted(network.table).flags_ == 4
    assert is_flagged[1150:, 3].all() and is_flagged[~network.is_wrong].mean() < 0.005


@pytest.mark.parametrize("seed", SEEDS)
def test_two_sensors_that_go_wrong_at_once_are_both_found(seed):
    network = make_network(seed=seed).spoiled("offset", 1, 300, 400, 1.5)
    network = network.spoiled("offset", 6, 320, 420, 1.5)
    assert np.mean((fitted(network.table).flags_ == 4) != network.is_wrong) < 0.003


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("ratio", [0.02, 0.3])
def test_spikes_are_found(ratio, seed):
    network = make_network(outlier_ratio=ratio, seed=seed)
    is_flagged = fitted(network.table).flags_ == 4
    is_plain = np.abs(network.table.to_numpy() - network.clean) > network.clean.std(axis=0)
    assert is_flagged[is_plain].mean() > 0.95 and is_flagged[~network.is_wrong].mean() < ratio / 10


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("length", "size"), [(2, 2), (6, 3), (40, 10)])
def test_what_all_sensors_see_is_kept_however_brief_or_large(length, size, seed):
    network = make_network(seed=seed).spoiled("storm", 0, 300, 300 + length, size)
    assert not (fitted(network.table).flags_ == 4).any()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_drift_is_not_worn_away_from_its_start(seed):
    network = make_network(outlier_ratio=0.01, faults=["drift"], seed=seed)
    assert (fitted(network.table).flags_[-70:, network.injections[0].sensor] == 4).all()


@pytest.mark.parametrize(("start", "stop"), [(150, 200), (80, 121)])
def test_a_fault_in_a_short_record_is_found(start, stop):
    network = make_network(6, 200, shared=0.99).spoiled("offset", 2, start, stop)
    assert np.mean((fitted(network.table).flags_ == 4) != network.is_wrong) < 0.005


@pytest.mark.parametrize("seed", SEEDS)
def test_noise_within_the_usual_range_is_found(seed):
    table = make_network(shared=0.98, seed=seed).table
    table.iloc[300:400, 0] = np.random.default_rng(seed).normal(15, 4, 100)
    is_flagged = fitted(table).flags_ == 4
    assert is_flagged[300:400, 0].mean() > 0.8 and is_flagged.sum() < 110


@pytest.mark.slow
def test_a_drift_is_dated_near_its_start_and_a_spike_does_not_cut_it_short():
    errors = []
    for seed in range(8):
        network = make_network(outlier_ratio=0.01, seed=seed).spoiled("drift", 3, 560, 720)
        net = fitted(network.spoiled("offset", 3, 640, 641, 3).table)
        (start,) = lasting(net).query("sensor == 'S04' and kind == 'drift'")["start"]
        errors.append(network.table.index.get_loc(start) - 560)
    assert abs(np.median(errors)) < 16 and np.abs(errors).max() < 64


@pytest.mark.parametrize("seed", SEEDS)
def test_an_offset_in_a_skewed_quantity_is_found_whole(seed):
    table = np.exp((make_network(8, shared=0.98, seed=seed).table - 15) / 5)
    network = Network.of(table).spoiled("offset", 2, 300, 400, 2)
    net = fitted(network.table)
    assert net.scale_ != "linear" and (net.flags_[300:400, 2] == 4).mean() > 0.95
    assert (net.flags_ == 4)[~network.is_wrong].mean() < 0.005


@pytest.mark.parametrize("seed", SEEDS)
def test_pulses_that_recur_at_one_site_are_kept_and_its_faults_are_not(seed):
    table = make_network(6, 1500, shared=0.99, rank=1, seed=seed).table
    for start in range(50, 1200, 80):
        table.iloc[start : start + 30, 0] += 15 * np.exp(-np.arange(30) / 4)
    network = (
        Network.of(table).spoiled("offset", 0, 1300, 1320, 2).spoiled("offset", 0, 1400, 1401, 3)
    )
    assert np.mean((fitted(network.table).flags_[:, 0] == 4) != network.is_wrong[:, 0]) < 0.01


def test_readings_that_are_known_to_be_right_clear_their_whole_offset():
    network = (
        make_network(7, 500).spoiled("offset", 2, 100, 200, 1.5).spoiled("offset", 2, 350, 400, 1.5)
    )
    verdicts = np.full(network.clean.shape, np.nan)
    verdicts[140:145, 2] = 1
    is_flagged = SensorNetwork().fit(network.table, verdicts=verdicts).flags_[:, 2] == 4
    assert not is_flagged[:340].any() and is_flagged[350:400].all()


def test_an_offset_is_found_though_many_of_its_readings_are_censored():
    network = make_network(7, 500, 0.96, seed=71).spoiled("offset", 1, 100, 160, 1.5)
    is_bound = network.table.to_numpy() > 19
    net = SensorNetwork().fit(network.table.clip(upper=19), censored=1.0 * is_bound)
    assert (net.flags_ == 4)[network.is_wrong & ~is_bound].all()
    assert (net.flags_ == 4)[~network.is_wrong].mean() < 0.005


def test_a_logger_that_writes_zeros_is_wrong_from_the_first():
    table = make_network().table + 20
    table.iloc[300:340] = 0
    assert np.array_equal(fitted(table).flags_ == 4, table == 0)


def test_a_code_is_flagged_even_if_it_is_most_of_a_sensor():
    network = make_network()
    table = network.table.copy()
    table.iloc[200:, 2] = -9999
    net = fitted(table)
    assert np.array_equal(net.flags_ == 4, table == -9999)
    assert np.abs(net.repaired_ - network.clean)[200:, 2].mean() < 1.5
    assert codes(net) == {"mostly_wrong": ["S03"], "mostly_filled": ["S03"]}


def test_a_logger_that_freezes_all_sensors_is_flagged():
    table = make_network().table.round(1)
    table.iloc[300:306] = table.iloc[300].to_numpy()
    net = fitted(table)
    assert (net.flags_[301:306] == 4).all() and (net.flags_ == 4).sum() <= 6 * 12
    assert "frozen_logger" in codes(net) and set(net.events_["kind"]) == {"stuck"}
    assert not net.sensors_["needs_visit"].any()


def test_coarse_sensors_are_not_stuck():
    assert not (fitted((make_network().table / 3).round()).flags_ == 4).any()


def test_dry_days_are_not_stuck_and_rain_is_kept():
    rain = (make_network().table - 18).clip(lower=0).pow(1.5).round(1)
    rain.iloc[300:330, 0] = np.nan
    net = fitted(rain)
    assert (net.flags_ == 4).mean() < 0.002 and net.repaired_.min() == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_two_sensors_that_part_slowly_are_said_to_disagree(seed):
    network = make_network(2, 1500, shared=0.99, rank=1, seed=seed).spoiled("drift", 0, 1200, 1500)
    net = fitted(network.table)
    assert not (net.flags_ == 4).any() and (net.flags_[-50:] == 3).all()
    assert codes(net)["disagreement"] == ["S1", "S2"]


@pytest.mark.parametrize("seed", SEEDS)
def test_of_two_sensors_the_one_that_jumps_is_flagged(seed):
    network = make_network(2, shared=0.99, rank=1, seed=seed).spoiled("offset", 1, 300, 360, 3)
    network = network.spoiled("offset", 0, 500, 501, 3)
    assert np.array_equal(fitted(network.table).flags_ == 4, network.is_wrong)


def test_a_sensor_that_shares_nothing_is_fitted_as_one_series():
    table = make_network(6, 400).table.reset_index(drop=True)
    table["lone"] = make_network(1, 400, shared=0, outlier_ratio=0.03, seed=5).table.to_numpy()
    net, gp = fitted(table), RobustGP().fit(np.arange(400.0)[:, None], table["lone"])
    assert codes(net) == {"shares_nothing": ["lone"]}
    assert np.allclose(net.outlier_probability_[:, -1], 1 - gp.inlier_probability_, atol=1e-6)


def test_verdicts_overrule_the_model():
    network = make_network().spoiled("offset", 2, 100, 160).spoiled("stuck", 4, 300, 340)
    verdicts = np.where(network.is_wrong, 1.0, np.nan)
    verdicts[500:510, 7] = 0
    net = SensorNetwork().fit(network.table, verdicts=verdicts)
    assert np.array_equal(net.flags_ == 4, verdicts == 0)
    assert np.array_equal(net.repaired_ != network.table, verdicts == 0)


def test_a_reading_out_of_range_is_wrong_and_no_result_leaves_the_range():
    table = make_network().table
    net = fitted(table, valid_range=(None, 22))
    assert np.array_equal(net.flags_ == 4, table > 22) and (table > 22).to_numpy().any()
    assert net.repaired_.max() <= 22 and net.reconstruction_.max() <= 22


def test_censored_readings_are_kept_and_estimated_beyond_their_bound():
    network = make_network()
    sides = np.zeros(network.clean.shape)
    sides[:, :3] = -1.0 * (network.clean[:, :3] < 13)
    net, is_bound = (
        SensorNetwork().fit(network.table.mask(sides < 0, 13), censored=sides),
        sides < 0,
    )
    assert not (net.flags_ == 4).any() and (net.repaired_[is_bound] == 13).all()
    assert (net.reconstruction_[is_bound] <= 13).all()
    assert np.abs(net.reconstruction_ - network.clean)[is_bound].mean() < 0.8


def test_directions_are_filled_and_judged_across_north():
    network = Network.of((make_network().table - 15) * 20).spoiled("offset", 2, 300, 380)
    table = network.table % 360
    table.iloc[500:540, 5] = np.nan
    net = fitted(table)
    misses = (net.repaired_ - network.clean + 180) % 360 - 180
    assert net.scale_ == "degrees" and np.abs(misses[net.repaired_std_ > 0]).mean() < 25
    assert list(lasting(net)["kind"]) == ["offset", "silent"]
    assert net.repaired_.min() >= 0 and net.repaired_.max() < 360


def test_quantities_in_any_units_help_each_other():
    network = make_network(8).spoiled("offset", 7, 300, 380)
    tables = {"air": network.table.iloc[:, :7], "load": 1e6 - 3e4 * network.table.iloc[:, 7:]}
    net = fitted(tables, valid_range={"air": (-50, 60)})
    event = lasting(net).iloc[0]
    assert (event["quantity"], event["sensor"], event["kind"]) == ("load", "S8", "offset")
    assert net.to_frames()["repaired"].columns.equals(pd.concat(tables, axis=1).columns)
