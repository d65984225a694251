"""CPU time to read and parse a table near the size limit, beside pandas told its exact format."""

import io
import time
import timeit

import numpy as np
import pandas as pd

from inlier_data.tables import read_table

ROWS = 1_400_000


def seconds(work):
    return min(timeit.repeat(work, "gc.enable()", time.process_time, repeat=3, number=1))


def measure(label, frame, **spelling):
    content = frame.to_csv(index=False, **spelling).encode()

    def ours():
        table = read_table(content, "big.csv")
        return [table.numbers(name) for name in table.columns]

    own = seconds(ours)
    peer = seconds(lambda: pd.read_csv(io.BytesIO(content), parse_dates=["t"], **spelling))
    print(f"{label}, {len(content) >> 20} MB: {own:.2f} s, {own / peer:.1f} times pandas")


if __name__ == "__main__":
    series = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)).round(4))
    series["t"] = pd.date_range("2020-01-01", periods=ROWS, freq="7s")
    measure("ISO dates, commas", series)
    measure("Day first, semicolons", series, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S")
