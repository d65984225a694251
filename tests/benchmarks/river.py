"""RobustGP on real river records, beside ioos_qc's QARTOD tests, a Hampel filter and robust STL.

    pip install ioos_qc==3.0.0 statsmodels
    python tests/benchmarks/river.py FOLDER [METHOD ...]

FOLDER holds a `.csv.gz` for each site of the Logan River Observatory, with the column `datetime`,
and for each quantity its raw readings, `_cor` (corrected) and `_qual` (the technicians' code).
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from gp_accuracy import header, row
from real_curves import cpu_seconds
from scipy.ndimage import maximum_filter1d
from statsmodels.tsa.seasonal import STL

from inlier_solvers import RobustGP

HOUR, DAY = 3600, 96  # in seconds, and in readings
QUANTITIES = "temp", "cond", "ph", "do"
SUSPECT, FAIL = 3, 4
SHIFTED = 10  # the code of readings that were moved as a whole, which one series cannot show


class Qartod:
    """The library leaves thresholds to the operator. These come from each record's statistics."""

    def __init__(self, least_flag):
        self.least_flag = least_flag

    def fit(self, X, y):
        from ioos_qc import qartod

        seconds = np.rint(X[:, 0] * 24 * HOUR)
        usual = y[np.abs(y - np.median(y)) < 5 * np.ptp(np.quantile(y, [0.25, 0.75]))]
        fail, suspect = (tuple(usual.mean() + np.array([-k, k]) * usual.std()) for k in (5, 3))
        spike = np.quantile(np.abs(np.diff(usual, 2)) / 2, 0.997)
        tolerance = np.diff(np.unique(y)).min() / 2
        flags = np.array(
            [
                qartod.gross_range_test(y, fail, suspect),
                qartod.spike_test(y, spike, 3 * spike),
                qartod.flat_line_test(y, seconds, 6 * HOUR, 24 * HOUR, tolerance),
            ]
        )
        is_flagged = (flags >= self.least_flag) & (flags <= FAIL)
        self.inlier_probability_ = 1.0 - is_flagged.any(axis=0)
        return self


class Hampel:
    """Three robust standard deviations from the median of a centred window."""

    def __init__(self, window):
        self.window = window

    def fit(self, X, y):
        padded = np.pad(y, self.window // 2, mode="reflect")
        windows = np.lib.stride_tricks.sliding_window_view(padded, self.window)
        middle = np.median(windows, axis=1)
        std = 1.4826 * np.median(np.abs(windows - middle[:, None]), axis=1)
        self.inlier_probability_ = 1.0 * (np.abs(y - middle) <= 3 * std)
        return self


class RobustStl:
    """Five robust standard deviations from the trend and the daily season."""

    def fit(self, X, y):
        misses = np.abs(STL(y, DAY, robust=True).fit().resid)
        self.inlier_probability_ = 1.0 * (misses <= 5 * 1.4826 * np.median(misses))
        return self


METHODS = {
    "RobustGP": RobustGP,
    "ioos_qc, fail": partial(Qartod, FAIL),
    "ioos_qc, suspect or fail": partial(Qartod, SUSPECT),
    "Hampel, 6 hours": partial(Hampel, 25),
    "Hampel, 6 days": partial(Hampel, 577),
    "Robust STL": RobustStl,
}


def labelled(table, name):
    """Good readings are an hour from any mark. Wrong ones are marked, and either frozen for two
    days or far outside the good ones of the six days around them.
    """
    table = table.dropna(subset=name)
    y, code = table[name], table[f"{name}_qual"]
    is_marked, is_read = code.notna() | (table[f"{name}_cor"] < -999), y > -999
    is_good = is_read & ~maximum_filter1d(is_marked.to_numpy(), 9)
    around = y.where(is_good).rolling(6 * DAY + 1, min_periods=1, center=True)
    low, high = (around.quantile(q).interpolate(limit_direction="both") for q in (0.01, 0.99))
    is_far = (y < 1.5 * low - 0.5 * high) | (y > 1.5 * high - 0.5 * low)
    is_frozen = y.groupby(y.diff().ne(0).cumsum()).transform("size") >= 2 * DAY
    is_wrong = is_marked & is_read & (is_frozen | (is_far & (code != SHIFTED)))
    times = pd.to_datetime(table.datetime)
    days = (times - times.iloc[0]) / pd.Timedelta(days=1)
    return days.to_numpy()[:, None], y.to_numpy(), is_good & ~is_frozen, is_wrong


def records(folder):
    for path in sorted(folder.glob("*.csv.gz")):
        table = pd.read_csv(path)
        checked = [name[:-5] for name in table.filter(like="_qual").dropna(axis=1, how="all")]
        yield from (labelled(table, name) for name in checked if name in QUANTITIES)


def scores(model, X, y, is_good, is_wrong):
    seconds = cpu_seconds(model.fit, X, y)
    flagged = model.inlier_probability_ < 0.5
    recall = flagged[is_wrong].mean() if is_wrong.sum() >= 20 else np.nan
    return recall, flagged[is_good].mean(), seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", help="all by default")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    series = list(records(arguments.folder))
    RobustGP().fit(*series[0][:2])  # compiles the loops, if this is the first fit
    header("Method", "Wrong readings found", "Good readings flagged", "CPU s for a series")
    for name in arguments.methods or METHODS:
        found, flagged, seconds = np.nanmean([scores(METHODS[name](), *one) for one in series], 0)
        row(name, f"{found:.1%}", f"{flagged:.2%}", f"{seconds:.2f}")
