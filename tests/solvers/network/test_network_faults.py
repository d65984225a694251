import numpy as np

from inlier_data.networks import make_network
from inlier_solvers import SensorNetwork


def test_an_offset_is_found_named_and_taken_out():
    network = make_network(faults=["offset"])
    net, (_, sensor, start, stop, _) = SensorNetwork().fit(network.table), network.injections[0]
    assert list(net.events_["kind"]) == ["offset"]
    assert np.array_equal(net.flags_ == 4, network.is_wrong)
    assert np.abs(net.repaired_ - network.clean)[start:stop, sensor].mean() < 1.2
