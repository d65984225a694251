"""Fills, their bands, and the clocks and tables that they come in."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from inlier_data.networks import FAULTS, make_network
from inlier_solvers import SensorNetwork

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")


def errors(net, truth, where):
    """The mean error in spreads, and the share within the 95% band."""
    misses = np.abs(net.repaired_ - truth)
    return (misses / truth.std(axis=0))[where].mean(), (misses < 1.96 * net.repaired_std_)[
        where
    ].mean()


@pytest.fixture(scope="module")
def gappy():
    network, rng = make_network(n_times=2000), np.random.default_rng(0)
    masks = {
        name: np.zeros(network.clean.shape, bool) for name in ("cells", "outages", "blackouts")
    }
    masks["cells"] = rng.random(network.clean.shape) < 0.03
    for sensor in range(12):
        masks["outages"][100 + 150 * sensor :][:100, sensor] = True
    masks["blackouts"][np.arange(2000) % 50 < 5] = True
    masks["outages"] &= ~masks["blackouts"]
    masks["cells"] &= ~masks["outages"] & ~masks["blackouts"]
    table = network.table.mask(sum(masks.values()) > 0)
    return network, table, masks, SensorNetwork().fit(table)


@pytest.mark.parametrize(
    ("kind", "most"), [("cells", 0.07), ("outages", 0.22), ("blackouts", 0.12)]
)
def test_gaps_are_filled_with_honest_bands(gappy, kind, most):
    network, _, masks, net = gappy
    error, covered = errors(net, network.clean, masks[kind])
    assert error < most and 0.9 < covered < 0.99


def test_only_gaps_change_and_the_reconstruction_has_less_noise(gappy):
    network, table, _, net = gappy
    is_read = table.notna().to_numpy()
    assert np.array_equal(net.repaired_[is_read], network.clean[is_read])
    assert np.array_equal(net.flags_ == 9, ~is_read) and np.array_equal(
        net.repaired_std_ > 0, ~is_read
    )
    noise = (network.clean - network.truth)[is_read].std()
    assert (net.reconstruction_ - network.truth)[is_read].std() < 0.85 * noise
    assert 0.92 < np.mean(np.abs(net.expected_ - network.clean) < 1.96 * net.expected_std_) < 0.98


@pytest.mark.parametrize("rank", [1, 2, 4])
def test_the_rank_is_found(rank):
    rng = np.random.default_rng(rank)
    factors = make_network(rank, 1000, shared=0, noise=0).clean
    table = factors @ rng.standard_normal((rank, 15)) + rng.standard_normal((1000, 15))
    net = SensorNetwork().fit(table)
    assert (
        net.rank_ == rank
        and net.factors_.shape == (1000, rank)
        and net.loadings_.shape == (15, rank)
    )


def test_a_sensor_that_follows_the_others_late_is_filled_from_their_past():
    table = make_network(5, 1500, shared=0.999, rank=1).table
    table["late"] = table["S1"].shift(5).bfill()
    truth, table.iloc[700:800, -1] = table.to_numpy().copy(), np.nan
    at_once = (
        np.linalg.lstsq(np.column_stack([truth[:, :-1], np.ones(1500)]), truth[:, -1])[1] / 1500
    )
    assert (
        errors(SensorNetwork().fit(table), truth, table.isna())[0]
        < at_once**0.5 / truth[:, -1].std() / 4
    )


def test_sensors_that_start_late_or_die_are_filled_and_only_the_dead_need_a_visit():
    network = make_network(n_times=1500)
    table = network.table.assign(never=np.nan)
    table.iloc[:1100, 0] = table.iloc[400:, 1] = np.nan
    net = SensorNetwork().fit(table)
    for sensor in (0, 1):
        is_gap = table.isna().to_numpy() & (np.arange(13) == sensor)
        error, covered = errors(net, np.column_stack([network.clean, np.arange(1500)]), is_gap)
        assert error < 0.3 and covered > 0.85
    assert set(net.sensors_.query("needs_visit")["sensor"]) == {"S02", "never"}
    assert np.isnan(net.repaired_[:, -1]).all() and [one.code for one in net.warnings_] == [
        "no_readings",
        "mostly_filled",
    ]


def test_gaps_longer_than_max_gap_stay_empty():
    table = make_network().table
    table.iloc[100:106, 0] = table.iloc[200:207, 1] = table.iloc[-7:, 2] = np.nan
    net = SensorNetwork(max_gap="6h").fit(table)
    assert np.isnan(net.repaired_).sum(axis=0)[:4].tolist() == [0, 7, 7, 0]
    assert np.array_equal(np.isnan(net.repaired_), np.isnan(net.repaired_std_))


@pytest.mark.parametrize("is_regular", [True, False])
def test_sensors_on_clocks_of_their_own_check_and_fill_each_other(is_regular):
    network, rng = make_network(6, 4000, shared=0.99), np.random.default_rng(0)
    slow = network.table.reset_index(drop=True).rolling(12, min_periods=1).mean()
    truth = slow.to_numpy() + rng.normal(0, 0.1, slow.shape)
    is_read = (
        np.arange(4000)[:, None] % 6 == np.arange(6)
        if is_regular
        else rng.random(truth.shape) < 0.2
    )
    table = pd.DataFrame(truth).where(is_read)
    table.iloc[2000:2400, 3] += 6
    net, is_wrong = SensorNetwork().fit(table), (table > truth).to_numpy()
    assert (net.flags_ == 4)[is_wrong].mean() > 0.9 and (net.flags_ == 4)[
        is_read & ~is_wrong
    ].mean() < 0.005
    error, covered = errors(net, truth, ~is_read)
    assert error < 0.1 and covered > 0.88


@pytest.mark.slow
def test_absent_rows_are_gaps_and_a_pause_of_years_costs_nothing():
    table = make_network(faults=["offset"]).table
    table = table.drop(table.index[300:330])
    later = table.set_axis(table.index + pd.Timedelta(days=20_000) * (np.arange(690) >= 300))
    for one in (table, later):
        assert list(SensorNetwork().fit(one).events_["rows"]) == [72]


@pytest.mark.slow
def test_the_order_of_rows_and_the_units_do_not_matter():
    table = make_network(faults=["offset", "outage"]).table
    order = np.random.default_rng(0).permutation(len(table))
    net, other = (
        SensorNetwork(scale="linear").fit(one) for one in (table, table.iloc[order] * 1e-9)
    )
    assert np.array_equal(other.flags_, net.flags_[order])
    assert_allclose(other.repaired_ * 1e9, net.repaired_[order], atol=0.01)
    assert other.events_[["start", "end"]].equals(net.events_[["start", "end"]])


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(one, marks=pytest.mark.slow) for one in (1, 2, 3))]
)
def test_the_order_of_columns_and_their_units_and_zeros_do_not_matter(seed):
    table = make_network(
        8 + 6 * seed, 400, noise=0.1, outlier_ratio=0.01, faults=FAULTS, seed=seed
    ).table
    order = np.random.default_rng(seed).permutation(table.shape[1])
    units, zeros = 10.0 ** (order % 4 - 1), 50.0 * order
    net, other = (
        SensorNetwork(scale="linear").fit(one)
        for one in (table, table.iloc[:, order] * units + zeros)
    )
    assert np.array_equal(other.flags_, net.flags_[:, order]) and other.rank_ == net.rank_
    assert_allclose((other.repaired_ - zeros) / units, net.repaired_[:, order], atol=0.005)


def test_a_weak_factor_that_no_single_band_shows_is_counted():
    assert SensorNetwork().fit(make_network(rank=3).table).rank_ == 3


def test_fit_drains_iterate_and_can_be_pickled():
    table = make_network(faults=["offset", "outage"]).table
    net, snapshots = SensorNetwork().fit(table), list(SensorNetwork().iterate(table))
    assert [one.elbo for one in snapshots] == list(net.elbo_)
    assert np.array_equal(snapshots[-1].repaired, pickle.loads(pickle.dumps(net)).repaired_)
    assert snapshots[0].bias.shape == table.shape and snapshots[0].bias.any()


def test_xarray_comes_in_and_goes_out():
    xarray, table = pytest.importorskip("xarray"), make_network(4, 200, faults=["outage"]).table
    result = SensorNetwork().fit(xarray.DataArray(table, dims=["time", "site"]).T).to_xarray()
    assert np.array_equal(result["repaired"], SensorNetwork().fit(table).repaired_)
    assert result["flags"].attrs["flag_meanings"] == "pass suspect fail missing"


@pytest.mark.parametrize(
    "table",
    [
        np.random.default_rng(0).standard_normal((10, 3)),
        pytest.param(np.random.default_rng(0).standard_normal((12, 40)), marks=pytest.mark.slow),
        np.zeros((50, 3)),
        np.full((50, 3), 7.0),
        np.tile(np.sin(np.arange(200) / 9)[:, None], 4),
        np.column_stack([np.arange(100.0), np.arange(100.0) ** 2, np.full(100, np.nan)]),
        np.where(np.eye(30, 3), 1.0, np.nan),
        np.sin(np.arange(100) / 9),
    ],
)
def test_degenerate_tables_give_an_answer(table):
    net = SensorNetwork().fit(table)
    is_kept = np.isin(net.flags_, (1, 3))
    assert np.array_equal(net.repaired_[is_kept], table.reshape(len(table), -1)[is_kept])
    assert np.isfinite(net.outlier_probability_).all()


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda table: table.assign(note="ok"), {}, "Column 'note' must hold numbers"),
        (lambda table: table.set_axis(table.index.astype(str)), {}, "index must hold times"),
        (lambda table: table.iloc[:5], {}, "at least 10 rows"),
        (lambda table: table * np.nan, {}, "no readings"),
        (lambda table: table.set_axis(list("aab"), axis=1), {}, "Two columns are named 'a'"),
        (lambda table: np.zeros((20, 2001)), {}, "limits are 2,000"),
        (lambda table: table, {"max_gap": 6}, "must be a duration"),
        (lambda table: table, {"period": "1h"}, "must span two readings"),
        (lambda table: table, {"valid_range": (100, 200)}, "must hold some of the readings"),
        (lambda table: table - 99, {"scale": "log"}, "many are negative"),
        (lambda table: table, {"scale": "cubic"}, "scale is 'cubic'"),
        (lambda table: table, {"valid_range": {"air": (0, 1)}}, "no quantity of the table"),
    ],
)
def test_bad_input_is_refused_by_name(change, settings, message):
    with pytest.raises(ValueError, match=message):
        SensorNetwork(**settings).iterate(change(make_network(3, 50).table))
