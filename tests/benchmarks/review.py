"""How soon /regression draws the refit after a verdict, against its first fit.

Run: python tests/benchmarks/review.py. It needs ../shared/data/real/river.

Both are wall times in Chromium, until the answer and its list of flags are on screen. The first
fit's starts when its column is chosen, and leaves out reading the file and the held-out scores.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
from browser.driver import Lab, chromium, lab_server
from shared_data import FOLDER

SERIES = {"Mendon": "do", "MainStreet": "cond", "TonyGrove": "temp", "WaterLab": "ph"}
TARGET = 0.25


def first_fit(lab, site, column):
    table = pd.read_csv(FOLDER / "real" / "river" / f"{site}2019.csv.gz")[["datetime", column]]
    table.insert(1, "few", table[column][:50])  # fitted on upload, at next to no cost
    with lab.new_run():
        lab.upload({f"{site}.csv": table.to_csv(index=False).encode()})
    began, runs = time.perf_counter(), lab.evaluate("app.runs")
    lab.control("y").locator("select").select_option(label=column)
    lab.wait_for("app.runs > argument && app.review.entries.length", runs)
    seconds = time.perf_counter() - began
    lab.finish()
    return table[column].count(), seconds


def refit(lab, key):
    lab.review("ArrowDown")
    lab.finish()
    began = time.perf_counter()
    lab.review(key)
    lab.wait_for("app.stage.frames.at(-1).isRefit && !app.stage.fetching")
    return time.perf_counter() - began


def main():
    print("| Series | Readings | First fit | Refit, median of 4 | Ratio |\n|---|--:|--:|--:|--:|")
    ratios = []
    with chromium() as browser, lab_server() as (url, _):
        for site, column in SERIES.items():
            lab = Lab(browser, url).open("regression?n_inliers=20")
            size, first = first_fit(lab, site, column)
            lab.review("v")
            again = np.median([refit(lab, key) for key in "wrwr"])
            ratios.append(again / first)
            times = f"{first:.1f} s | {again:.2f} s | {ratios[-1]:.2f}"
            print(f"| {site} {column} | {size:,} | {times} |", flush=True)
            lab.context.close()
    print(f"The target of {TARGET} is {'met' if max(ratios) <= TARGET else 'missed'}.")


if __name__ == "__main__":
    main()
