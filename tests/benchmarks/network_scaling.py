"""SensorNetwork's CPU time and peak memory as a network grows, each size in a process of its own.

python tests/benchmarks/network_scaling.py [SENSORSxSTEPS ...]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from inlier_data.networks import FAULTS, make_network
from inlier_solvers import SensorNetwork

SIZES = ("25x5000", "200x5000", "25x50000", "200x50000")


def measure(size):
    sensors, steps = map(int, size.split("x"))
    SensorNetwork().fit(make_network(faults=FAULTS).table)  # compiles the loops
    table = make_network(sensors, steps, outlier_ratio=0.005, faults=FAULTS).table
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.05)
    start = time.process_time()
    net = SensorNetwork().fit(table)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**30 if sys.platform == "darwin" else 2**20
    )
    figures = f"{seconds:.1f} | {1e6 * seconds / table.size:.1f} | {peak:.2f}"
    return f"| {sensors} | {steps:,} | {net.n_iter_} | {figures} |"


if __name__ == "__main__":
    print(
        "| Sensors | Steps | Iterations | CPU seconds | µs per cell | Peak GB |\n"
        + "|---" * 6
        + "|"
    )
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for row in pool.map(measure, sys.argv[1:] or SIZES):
            print(row, flush=True)
