"""The error of a map made from 30% outliers, beside an exact GP that is given the true inliers.

    python tests/benchmarks/field.py [--seeds FIRST LAST]

Exits with 1 if any fit has over 1.5 times the exact GP's error.
"""

import argparse
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from inlier_explorer.pages.field.readings import station_readings, tissue_readings
from inlier_solvers import RobustGP
from inlier_solvers.gp.oracle import fit_oracle
from inlier_solvers.metrics import mae

TARGET = 1.5
# The exact GP gets the better kernel for each sample, chosen by its error.
SAMPLES = {
    "stations": (lambda seed: station_readings(), "matern32"),
    "tissue": (lambda seed: tissue_readings(seed=seed), "rbf"),
}


def measure(readings, kernel):
    places, answers = readings.answers()
    began = time.process_time()
    robust = RobustGP().fit(readings.X, readings.y)
    seconds = time.process_time() - began
    plain = RobustGP("gaussian").fit(readings.X, readings.y)
    inliers = ~readings.is_spoiled
    exact = fit_oracle(readings.X[inliers], readings.y[inliers], kernel)
    maps = robust.predict(places), exact.predict(places)[0], plain.predict(places)
    errors = [mae(values, answers) for values in maps]
    return [*errors, errors[0] / errors[1], seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, default=(100, 102))
    first, last = parser.parse_args().seeds
    print(
        "| Sample | RobustGP | Exact GP on the inliers | Plain GP | Ratio | Seconds | Worst ratio |"
    )
    worst = []
    for name, (load, kernel) in SAMPLES.items():
        seeds = range(first, last + 1)
        rows = np.array([measure(load(seed).spoiled(0.3, seed=seed), kernel) for seed in seeds])
        worst.append(rows[:, 3].max())
        print("|", " | ".join([name, *(f"{v:.3g}" for v in (*rows.mean(axis=0), worst[-1]))]), "|")
    return int(max(worst) > TARGET)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
