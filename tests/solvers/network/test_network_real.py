"""Real networks that lie beside the checkout."""

import numpy as np
import pandas as pd
import pytest

from inlier_solvers import SensorNetwork
from shared_data import shared_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def read(name):
    return pd.read_csv(shared_file(f"networks/{name}.csv.gz"), index_col=0, parse_dates=True)


@pytest.mark.slow
def test_no_soil_temperature_is_absurd_and_a_summer_probe_is_unsure_of_winter():
    frames = SensorNetwork().fit(read("soil_temp")).to_frames()
    assert np.abs(frames["repaired"].to_numpy() - 10).max() < 45
    fill, std = (frames[name].loc["2016-01", "X12_p4_C"] for name in ("repaired", "repaired_std"))
    assert (fill < 2 * std).all()  # the other soil probes are near 0 °C then


def test_of_seven_stations_on_one_logger_only_the_frozen_one_needs_a_visit():
    net = SensorNetwork().fit(read("vlinder_temp"))
    assert list(net.sensors_.query("needs_visit")["sensor"]) == ["vlinder05"]
    assert "frozen_logger" in [finding.code for finding in net.warnings_]
