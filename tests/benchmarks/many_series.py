"""Time `inlier-lab fit --by` on many series, on one process and on several.

Run: python tests/benchmarks/many_series.py [--series 1000] [--readings 1000] [--jobs 2]

Each time is that of the whole command on the clock, with its start, reading and writing.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def sensors(series, readings):
    """Hourly readings with a daily cycle and a drift, each in its own units, and 1% spikes."""
    rng, shape = np.random.default_rng(0), (series, readings)
    phase, scale = rng.uniform(0, 24, (series, 1)), 10 ** rng.uniform(-1, 2, (series, 1))
    cycle = np.sin(2 * np.pi * (np.arange(readings) + phase) / 24)
    level = cycle + rng.normal(0, 0.03, shape).cumsum(axis=1) + rng.normal(0, 0.1, shape)
    planted = rng.random(shape) < 0.01
    level += planted * rng.choice([-1, 1], shape) * rng.uniform(2, 6, shape)
    return pd.DataFrame(
        {
            "sensor": np.repeat([f"S{number}" for number in range(series)], readings),
            "time": np.tile(pd.date_range("2024-01-01", periods=readings, freq="h"), series),
            "level": (scale * level).round(4).ravel(),
            "planted": planted.ravel(),
        }
    )


def timed(table, jobs):
    out = table.with_name(f"out-{jobs}.csv")
    words = "--x", "time", "--y", "level", "--by", "sensor", "--jobs", str(jobs), "--out", out
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "inlier_explorer", "fit", table, *words], check=True)
    return time.perf_counter() - start, pd.read_csv(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("series", 1000), ("readings", 1000), ("jobs", 2)):
        parser.add_argument(f"--{name}", type=int, default=default)
    size = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "sensors.csv")
        sensors(size.series, size.readings).to_csv(table, index=False)
        (alone, rows), (shared, same_rows) = timed(table, 1), timed(table, size.jobs)
    flagged = rows.inlier_probability < 0.5
    print(
        f"{size.series:,} series of {size.readings:,} readings: {alone:.0f} s on one process, "
        f"{shared:.0f} s on {size.jobs}, {alone / shared:.2f} times as fast.\n"
        f"Flagged {flagged[rows.planted].mean():.1%} of the spikes and "
        f"{flagged[~rows.planted].mean():.3%} of the other readings."
    )
    if not rows.equals(same_rows):
        sys.exit("The results differ with the number of processes.")
