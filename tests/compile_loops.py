"""Fills Numba's cache, by fits that use every compiled loop."""

import numpy as np

from inlier_solvers import RobustGP, SensorNetwork

rng = np.random.default_rng(0)
times = np.arange(200.0)[:, None]
table = np.cumsum(rng.normal(size=(200, 1)), axis=0) + 0.1 * rng.normal(size=(200, 4))
RobustGP().fit(times, table[:, 0]).sample_y(times)
SensorNetwork().fit(table)
