"""What each start, move and model of RobustGP's search buys: a case with it left out.

    python tests/benchmarks/gp_ablation.py LISTING [ENTRY ...]

LISTING names published data sets, as for real_curves.py.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from curve_cases import few_inputs_matter
from gp_accuracy import header, row
from ordinary_cases import SHAPES, against_plain_gp
from real_curves import curve_scores, published
from scipy.stats import gmean

from inlier_data.curves import make_curve
from inlier_solvers import RobustGP
from inlier_solvers.gp import search
from inlier_solvers.metrics import mae

TABLES = (search.STARTS, search.MOVES, search.MODELS)
SEEDS = range(3000, 3006)


def curve_error(method="auto", **recipe):
    data = make_curve(**recipe)
    grid = np.linspace(*data.support, 300)
    model = RobustGP(method=method).fit(data.x[:, None], data.y)
    return mae(model.predict(grid[:, None]), data.truth(grid))


def neal(ratio):
    return np.mean([curve_error(outlier_ratio=ratio, seed=seed) for seed in SEEDS])


def shapes(method="auto"):
    names = ("peaks", "chirp", "step")
    cases = [{"function": name, "seed": seed} for name in names for seed in SEEDS[:3]]
    return np.mean([curve_error(method, outlier_ratio=0.4, **case) for case in cases])


def inputs():
    errors = []
    for count, share in (3, 0.6), (5, 0), (10, 0.2), (10, 0.4):
        X, y, _, at, truth = few_inputs_matter(count, share, SEEDS[count % 4], size=200)
        errors.append(mae(RobustGP().fit(X, y).predict(at), truth))
    return np.mean(errors)


def hidden_wave():
    rng = np.random.default_rng(SEEDS[0])
    X = rng.uniform(-1, 1, (200, 8))
    truth = np.sin(9 * X[:, 3]) + X[:, 0]
    return mae(RobustGP().fit(X, truth + 0.05 * rng.normal(size=200)).predict(X), truth)


def fine_field():
    """Two outputs of unlike noise, with more detail than the first inducing points can hold."""
    rng = np.random.default_rng(SEEDS[0])
    X = rng.uniform(0, 1, (700, 2))
    truth = np.column_stack([np.sin(22 * X[:, 0]) * np.cos(22 * X[:, 1]), X[:, 0]])
    y = truth + [0.02, 0.2] * rng.normal(size=truth.shape)
    y[:70] = rng.uniform(-3, 3, (70, 2))
    return mae(RobustGP().fit(X, y).predict(X), truth)


def finer_field():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (1200, 2))
    truth = np.sin(30 * X[:, 0]) * np.cos(30 * X[:, 1])
    return mae(RobustGP().fit(X, truth + 0.02 * rng.normal(size=1200)).predict(X), truth)


def many_points():
    errors, at = [], np.linspace(-2.5, 2.5, 200)
    for seed in SEEDS[:4]:
        data = make_curve(n_inliers=15_000, outlier_ratio=0.2, seed=seed)
        model = RobustGP().fit(data.x[:, None], data.y)
        errors.append(mae(model.predict(at[:, None]), data.truth(at)))
    return np.mean(errors)


def wrong_verdicts():
    rng = np.random.default_rng(SEEDS[0])
    X, is_moved = rng.uniform(0, 1, (500, 2)), np.arange(500) % 20 == 0
    y = np.sin(4 * X[:, 1]) + (0.01 + 0.2 * X[:, 0] ** 2) * rng.normal(10 * is_moved)
    return np.mean((RobustGP().fit(X, y).inlier_probability_ < 0.5) != is_moved)


def series():
    rng, times = np.random.default_rng(SEEDS[0]), np.arange(600.0)
    truth = 0.1 * np.cumsum(rng.normal(size=600))
    y = truth + 0.02 * rng.normal(size=600) + 3 * (np.abs(times - 100) < 20)
    y[250:280] = y[250]
    return mae(RobustGP().fit(times[:, None], y).predict(times[:, None]), truth)


def exact_steps():
    """The share flagged of short tables with a true step and no noise."""
    x = np.linspace(0, 1, 60)
    tables = (3 * (x - 0.4) ** 2 + 3 * (x > at) for at in (0.1, 0.3, 0.7, 0.9))
    return np.mean([RobustGP().fit(x[:, None], y).inlier_probability_ < 0.5 for y in tables])


def crowded_field():
    errors = []
    for seed in SEEDS[:4]:
        rng = np.random.default_rng(seed)
        X = rng.uniform(0, 1, (500, 2))
        truth = np.sin(4 * X[:, 0]) * np.cos(3 * X[:, 1])
        y = np.where(rng.random(500) < 0.75, rng.uniform(-3, 3, 500), rng.normal(truth, 0.05))
        errors.append(mae(RobustGP().fit(X, y).predict(X), truth))
    return np.mean(errors)


def lone_peak():
    errors = []
    for seed in SEEDS[:4]:
        rng = np.random.default_rng(seed)
        X = rng.uniform(0, 10, (400, 1))
        truth = 3 / (1 + ((X[:, 0] - 6) / 0.15) ** 2) ** 2
        y = np.where(rng.random(400) < 0.3, rng.uniform(-5, 5, 400), rng.normal(truth, 0.05))
        errors.append(mae(RobustGP().fit(X, y).predict(X), truth))
    return np.mean(errors)


def skewed():
    """The error over a plain GP's."""
    return gmean([against_plain_gp(shape, "lognormal").error for shape in list(SHAPES)[::2]])


def real(sets, column):
    scores = np.transpose([curve_scores(x, y) for _, x, y in sets])
    return scores[0].mean() if column == "flagged" else gmean(scores[3])


def cases(sets):
    """For each entry of the search's tables, the case that it is meant for."""
    flagged = "Real curves: share flagged", partial(real, sets, "flagged")
    error = "Real curves: error over a forest's", partial(real, sets, "error")
    at_90, bends = ("Neal at 90%", partial(neal, 0.9)), ("Peaks, chirp and step", shapes)
    finer = "A very fine field", finer_field
    starts = [
        flagged,
        at_90,
        ("A field with 75% outliers", crowded_field),
        finer,
        ("Peaks, chirp and step, by inducing points", partial(shapes, "batch")),
        ("A lone peak with 30% outliers", lone_peak),
        ("A series with a shift and a freeze", series),
        ("A step with no noise: share flagged", exact_steps),
    ]
    return dict(zip(search.STARTS, starts, strict=True)) | {
        "flips": ("Several inputs", inputs),
        "ends": bends,
        "varying noise": ("Uneven noise in a field: wrong verdicts", wrong_verdicts),
        "wide outliers": ("Neal at 20%, with 15,000 inliers", many_points),
        "outputs": ("A field with two outputs", fine_field),
        "scales": ("Skewed noise: error over a plain GP's", skewed),
        "shorter lengths": ("A fast wave in one of 8 inputs", hidden_wave),
        "more inducing": finer,
        "kernels": error,
        "seasons": error,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listing", type=Path)
    parser.add_argument("entries", nargs="*", help="all by default")
    arguments = parser.parse_args()
    sets = list(published(arguments.listing))[::6]
    warnings.simplefilter("ignore")
    header("Left out", "Case", "With", "Without")
    with_all, meant_for = {}, cases(sets)
    for table in TABLES:
        for name in [one for one in table if one in (arguments.entries or table)]:
            title, case = meant_for[name]
            with_all[title] = with_all[title] if title in with_all else case()
            rest = {key: value for key, value in table.items() if key != name}
            with patch.dict(table, rest, clear=True):
                row(name.capitalize(), title, f"{with_all[title]:.3f}", f"{case():.3f}")
