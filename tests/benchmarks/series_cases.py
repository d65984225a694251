"""Real series with gross errors put in, shared by the benchmarks and the tests."""

import numpy as np
import pandas as pd
from scipy.special import expit

from inlier_data.tables import read_table_file

# name: file, time column, value column
SERIES = {
    "CO2": ("co2.csv", "date", "co2"),
    "glucose": ("glucose_week.csv", "datetime", "glucose"),
    "office temperature": ("nab_ambient_temperature_system_failure.csv", "timestamp", "value"),
    "machine temperature": ("nab_machine_temperature_system_failure.csv", "timestamp", "value"),
    "road speed": ("nab_speed_7578.csv", "timestamp", "value"),
}


def load(folder, name):
    """Times in seconds and values, without the empty rows."""
    file, *columns = SERIES[name]
    table = read_table_file(folder / file)
    x, y = (table.numbers(column).values for column in columns)
    return x[np.isfinite(y)], y[np.isfinite(y)]


def corrupt(y, seed, share=0.1):
    """Replaces a share of the values by uniform draws over twice their range, and says which."""
    rng = np.random.default_rng(seed)
    replaced = rng.permutation(len(y)) < share * len(y)
    draws = rng.uniform(y.min() - np.ptp(y) / 2, y.max() + np.ptp(y) / 2, len(y))
    return np.where(replaced, draws, y), replaced


def best_median_error(dirty, clean, replaced):
    """The least error at the replaced points of any centred rolling median of 3 to 51 values."""
    windows = (pd.Series(dirty).rolling(w, center=True, min_periods=1) for w in range(3, 52, 2))
    return min(np.abs(window.median().to_numpy() - clean)[replaced].mean() for window in windows)


def table_with_jump(seed, lasting):
    """A few dozen readings of a smooth curve, with a short run off it or a lasting step.

    Returns x, y and which readings are wrong.
    """
    rng = np.random.default_rng(seed)
    count = rng.choice([24, 30, 40, 60])
    x = np.sort(rng.random(count)) if rng.random() < 0.4 else np.linspace(0, 1, count)
    shapes = [np.sin(6 * x + rng.uniform(0, 6)), 2 * x, 3 * (x - 0.4) ** 2, np.sin(9 * x) + x]
    y = 20 + shapes[rng.integers(4)] + rng.choice([0, 0.01, 0.05, 0.1]) * rng.normal(size=count)
    wrong = np.zeros(count, dtype=bool)
    if lasting:
        y[rng.integers(6, count - 6) :] += rng.choice([-30, -3, 3, 30])
        return x, y, wrong
    length = rng.integers(2, min(10, count // 3) + 1)
    first = rng.integers(2, count - length - 1)
    wrong[first : first + length] = True
    factor, offset = [(1, 3), (1, -10), (1.8, 32), (1000, 0), (0.1, 0)][rng.integers(5)]
    return x, np.where(wrong, factor * y + offset, y), wrong


def weekly_load(seed, per_day=48, weeks=8):
    """Hours, readings with 2% gross errors, and the readings without them.

    A day has two peaks, a weekend is lower by a smooth or an abrupt change, and the level wanders.
    """
    rng = np.random.default_rng(seed)
    hours = np.arange(weeks * 7 * per_day) * 24 / per_day
    day = np.sin(hours * np.pi / 12) + rng.uniform(0.2, 0.6) * np.sin(hours * np.pi / 6 + seed)
    weekend = expit((np.cos((hours - 144) * np.pi / 84) - 0.62) * [8, 1000][seed % 2])
    clean = 10 + day * (1 - rng.uniform(0, 0.5) * weekend) - rng.uniform(0.5, 2) * weekend
    clean += rng.choice([0.05, 0.15]) * rng.normal(size=len(hours))
    clean += 0.003 * np.cumsum(rng.normal(size=len(hours)))
    return hours, corrupt(clean, seed, 0.02)[0], clean
