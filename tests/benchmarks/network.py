"""SensorNetwork at its defaults, beside DynamicFactorMQ, IterativeImputer and SaQC's drift test.

    pip install statsmodels saqc
    python tests/benchmarks/network.py FOLDER [air] [gaps] [planted] [windows] [labelled]

It prints Markdown tables. network_cases.py says what the folder holds.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from network_cases import faulty_networks, hide_a_tenth, plant_faults, read, sound_networks, window
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from threadpoolctl import threadpool_limits

from inlier_data.networks import FAULTS, make_network
from inlier_solvers import SensorNetwork

FIRST_SEED = 100  # the priors were set on lower ones
SAQC_SPREADS = (0.25, 0.5)


def standardised(table):
    return (table - table.mean()) / table.std()


def by_network(table):
    net = SensorNetwork().fit(table)
    return net.repaired_, net.repaired_std_


def by_dynamic_factors(table):
    from statsmodels.tsa.statespace.dynamic_factor_mq import DynamicFactorMQ

    model = DynamicFactorMQ(table.reset_index(drop=True), factors=min(4, table.shape[1] // 2))
    return model.fit(maxiter=10, disp=False).predict(information_set="smoothed").to_numpy(), None


def by_imputer(table):
    filled = IterativeImputer(max_iter=4).fit_transform(standardised(table))
    return filled * table.std().to_numpy() + table.mean().to_numpy(), None


def by_interpolation(table):
    return table.interpolate(limit_direction="both").to_numpy(), None


FILLERS = {
    "SensorNetwork": by_network,
    "DynamicFactorMQ": by_dynamic_factors,
    "IterativeImputer": by_imputer,
    "Interpolation": by_interpolation,
}


def saqc_flags(table, spread):
    """On standardised sensors, in windows of a 48th of the record."""
    import saqc

    table = standardised(table).set_axis(pd.date_range("2000", periods=len(table), freq="min"))
    table = table.interpolate(limit_direction="both")
    checked = saqc.SaQC(table).flagDriftFromNorm(list(table), f"{len(table) // 48}min", spread)
    return np.column_stack([checked.flags[name] > 0 for name in table])


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def air(folder):
    table, truth = read(folder, "aqi36"), read(folder, "aqi36.truth").to_numpy()
    is_test = read(folder, "aqi36.testmask").to_numpy() > 0
    yield "Method", "MAE", "CPU seconds"
    for name, fill in FILLERS.items():
        (filled, _), seconds = timed(fill, table)
        yield name, f"{np.abs(filled - truth)[is_test].mean():.2f}", f"{seconds:.1f}"


def gaps(folder):
    yield "Network", *FILLERS, "In our 95% band"
    for name, table in sound_networks(folder).items():
        is_hidden = hide_a_tenth(table, FIRST_SEED)
        (ours, std), *peers = (fill(table.mask(is_hidden)) for fill in FILLERS.values())
        misses = [
            np.abs(filled - table.to_numpy()) for filled in (ours, *(one for one, _ in peers))
        ]
        errors = (f"{(miss / table.std().to_numpy())[is_hidden].mean():.3f}" for miss in misses)
        yield name, *errors, f"{(misses[0] <= 1.96 * std)[is_hidden].mean():.0%}"


def detection(cases):
    """`cases` gives each network's name with its runs. A cell is found / good flagged."""
    yield "Network", "SensorNetwork", *(f"SaQC, spread {spread}" for spread in SAQC_SPREADS)
    for name, runs in cases:
        scores = []
        for table, is_wrong, is_good in runs:
            flags = (
                SensorNetwork().fit(table).flags_ == 4,
                *(saqc_flags(table, one) for one in SAQC_SPREADS),
            )
            scores.append([(one[is_wrong].mean(), one[is_good].mean()) for one in flags])
        yield name, *(f"{found:.0%} / {false:.2%}" for found, false in np.mean(scores, axis=0))


def planted(folder):
    tables = sound_networks(folder) | {"Air": read(folder, "aqi36.truth")}
    seeds = FIRST_SEED, FIRST_SEED + 1
    return detection(
        (name, [plant_faults(table, seed) for seed in seeds]) for name, table in tables.items()
    )


def windows(folder):
    """Small parts of each network, where faults are harder to tell from the weather."""
    tables = sound_networks(folder) | {"Air": read(folder, "aqi36.truth")}
    del tables["River oxygen"], tables["Motes"]  # one keeps real faults, and one has two quantities
    tables["Generated"] = make_network(40, 20_000, noise=0.1, seed=FIRST_SEED).table
    yield "Network", "Found", "Runs that found under 80%", "Good flagged", "The same, unspoiled"
    for name, whole in tables.items():
        scores = []
        for seed in range(FIRST_SEED, FIRST_SEED + 10):
            table = window(whole, seed)
            spoiled, is_wrong, is_good = plant_faults(table, seed)
            flags, unspoiled = (SensorNetwork().fit(one).flags_ == 4 for one in (spoiled, table))
            scores.append(
                (flags[is_wrong].mean(), flags[is_good].mean(), unspoiled[is_good].mean())
            )
        found, *false = np.transpose(scores)
        missed = f"{np.count_nonzero(found < 0.8)} of {len(found)}"
        yield name, f"{found.mean():.1%}", missed, *(f"{one.mean():.2%}" for one in false)


def labelled(folder):
    return detection((name, [case]) for name, case in faulty_networks(folder).items())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (air, gaps, planted, windows, labelled)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    SensorNetwork().fit(make_network(faults=FAULTS).table)  # compiles the loops
    with threadpool_limits(1):
        for part in arguments.parts:
            for at, row in enumerate(parts[part](arguments.folder)):
                print(
                    "|",
                    " | ".join(row),
                    "|" + ("\n" + "|---" * len(row) + "|") * (at == 0),
                    flush=True,
                )
            print()
