"""Real networks from a folder, with gaps hidden or faults planted in them.

The folder holds NAME.csv.gz, with the times in the first column and a column per sensor, for the
sets that docs/results/network.md lists. NAME.labels.csv.gz marks wrong readings with 1.
"""

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from inlier_data.networks import Network


def read(folder, name):
    table = pd.read_csv(folder / f"{name}.csv.gz", index_col=0).astype(float)
    is_dated = not pd.api.types.is_numeric_dtype(table.index)
    return table.set_axis(pd.to_datetime(table.index)) if is_dated else table


def river(folder, quantity, version=""):
    table = read(folder, f"logan2019{version}").filter(regex=f"^{quantity}_")
    return table.mask(table == -9999)


def sound_networks(folder):
    """With their labelled faults taken out, and any sensor that then has under 30% left."""
    names = {
        "Metro": "hangzhou_metro",
        "Wind": "irish_wind",
        "Soil": "soil_temp",
        "Motes": "wsn_multihop",
    }
    tables = {label: read(folder, name) for label, name in names.items()}
    for label in ("Soil", "Motes"):
        table = tables[label].mask(read(folder, f"{names[label]}.labels").to_numpy() == 1)
        tables[label] = table.loc[:, table.notna().mean() > 0.3]
    tables["River temperature"] = river(folder, "temp", ".corrected")
    tables["River oxygen"] = river(folder, "do", ".corrected")
    return tables


def faulty_networks(folder):
    """Each table, which of its readings are wrong, and which are plainly good."""
    cases = {}
    for label, name in (("Soil", "soil_temp"), ("Motes", "wsn_multihop")):
        is_wrong = read(folder, f"{name}.labels").to_numpy() == 1
        cases[label] = read(folder, name), is_wrong, ~is_wrong
    dust, acidity = read(folder, "purpleair_ab"), river(folder, "ph")
    change = np.abs(acidity.to_numpy() - river(folder, "ph", ".corrected").to_numpy())
    cases["Dust"] = dust, dust.to_numpy() > 1000, dust.to_numpy() < 100
    cases["River pH"] = acidity, change > 0.5, change < 0.1
    return {
        label: (
            table,
            wrong & table.notna().to_numpy(),
            good & table.notna().to_numpy() & ~maximum_filter1d(wrong, 9, axis=0),
        )
        for label, (table, wrong, good) in cases.items()
    }


def window(table, seed):
    """6 to 16 of the sensors, for 900 to 2,400 steps."""
    rng = np.random.default_rng(seed)
    rows, sensors = rng.choice([900, 1500, 2400]), rng.choice([6, 8, 12, 16])
    part = table.iloc[rng.integers(len(table) - rows) :].iloc[:rows]
    part = part.loc[:, part.notna().mean() > 0.6]
    return part.iloc[:, rng.permutation(part.shape[1])[:sensors]]


def hide_a_tenth(table, seed):
    """Single cells, outages of up to a twentieth of the record, and six-step blackouts."""
    rng, (rows, sensors) = np.random.default_rng(seed), table.shape
    is_hidden = rng.random(table.shape) < 0.01
    while is_hidden.mean() < 0.1:
        length = round(3 * (rows / 60) ** rng.random())
        is_hidden[rng.integers(rows - length) :][:length, rng.integers(sensors)] = True
    is_hidden[rng.integers(rows - 6, size=(rows // 500, 1)) + np.arange(6)] = True
    return is_hidden & table.notna().to_numpy()


def plant_faults(table, seed):
    """An offset, a drift, a gain and a drift to the end, each for a twelfth of the record.

    Returns the table, the readings that are off by over 0.75 deviations, and the untouched ones.
    """
    rng, network, length = np.random.default_rng(seed), Network.of(table), len(table) // 12
    completeness = table.notna().mean().to_numpy()
    sensors = rng.permutation(np.flatnonzero(completeness >= np.quantile(completeness, 0.3)))
    starts = length, 4 * length, 7 * length, len(table) - length
    for kind, start, sensor in zip(
        ("offset", "drift", "gain", "drift"), starts, np.resize(sensors, 4), strict=True
    ):
        size = 1 if kind == "gain" else rng.choice([-1, 1])
        network = network.spoiled(kind, sensor, start, start + length, size)
    is_plain = np.abs(network.table.to_numpy() - network.clean) > 0.75 * table.std().to_numpy()
    return network.table, is_plain, table.notna().to_numpy() & ~network.is_wrong
