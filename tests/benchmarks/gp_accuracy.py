"""RobustGP's accuracy with default settings, beside an exact GP that is given the true inliers.

    python tests/benchmarks/gp_accuracy.py [neal] [curves] [outliers] [baselines] [inputs] [subtle]

It prints Markdown tables. Seeds start at 3000; the defaults were tuned on lower ones.
"""

import argparse
import time
import warnings

import numpy as np
from curve_cases import NOISE_SHAPES, few_inputs_matter, moved_readings

from inlier_data.curves import make_curve
from inlier_solvers import RobustGP
from inlier_solvers.gp.oracle import fit_oracle
from inlier_solvers.metrics import gaussian_kl, mae

FAILURE = 0.1


def measure(seeds, settings, **recipe):
    """Arrays over the seeds, by name."""
    results = []
    for seed in seeds:
        data = make_curve(seed=seed, **recipe)
        grid = np.linspace(*data.support, 500)
        truth = data.truth(grid)
        oracle = fit_oracle(data.x[data.is_inlier], data.y[data.is_inlier]).predict(grid)
        began = time.process_time()
        model = RobustGP(**settings).fit(data.x[:, None], data.y)
        seconds = time.process_time() - began
        mean, std = model.predict(grid[:, None], return_std=True)
        results.append(
            {
                "error": mae(mean, truth),
                "oracle": mae(oracle[0], truth),
                "kl": gaussian_kl(*oracle, mean, std),
                "covered": np.mean(np.abs(mean - truth) <= 1.96 * std),
                "flagged": np.mean(model.inlier_probability_[data.is_inlier] < 0.5),
                "seconds": seconds,
            }
        )
    return {name: np.array([result[name] for result in results]) for name in results[0]}


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def against_oracle(result):
    return f"{np.median(result['error']) / np.median(result['oracle']):.2f}"


def error_and_failures(result):
    return f"{np.median(result['error']):.3f} ({np.sum(result['error'] > FAILURE)})"


def neal(seeds, settings):
    header("Outliers", "MAE (failures)", "× oracle", "KL", "Band covers", "CPU s")
    for ratio in (0, 0.1, 0.5, 0.8, 0.9, 0.95):
        result = measure(seeds, settings, outlier_ratio=ratio)
        row(
            f"{ratio:.0%}",
            error_and_failures(result),
            against_oracle(result),
            f"{np.median(result['kl']):.3f}",
            f"{result['covered'].mean():.1%}",
            f"{np.median(result['seconds']):.2f}",
        )


def curves(seeds, settings):
    header("Curve", "0%", "30%", "60%", "Most flagged when clean")
    for function in ("peaks", "waves", "line", "chirp", "plateau", "kink", "step"):
        results = [
            measure(seeds, settings, function=function, outlier_ratio=ratio)
            for ratio in (0, 0.3, 0.6)
        ]
        cells = [f"{against_oracle(r)} ({np.sum(r['error'] > 2 * r['oracle'])})" for r in results]
        row(function, *cells, f"{results[0]['flagged'].max():.0%}")


def outliers(seeds, settings):
    header("Outlier type", "30%", "50%", "70%")
    for kind in ("gaussian", "gaussian-mixture", "burst", "decoy"):
        results = (
            measure(seeds, settings, outlier_type=kind, outlier_ratio=ratio)
            for ratio in (0.3, 0.5, 0.7)
        )
        row(kind, *map(error_and_failures, results))


def baselines(seeds, settings):
    header("Likelihood", "10%", "50%", "80%")
    for likelihood in ("gaussian", "student-t", "laplace", "two-gaussians", "mixture"):
        chosen = {**settings, "method": "batch", "likelihood": likelihood}
        results = (measure(seeds, chosen, outlier_ratio=ratio) for ratio in (0.1, 0.5, 0.8))
        row(likelihood, *map(error_and_failures, results))


def inputs(seeds, settings):
    header("Inputs", "Clean: median", "worst", "20% outliers: median", "worst", "CPU s")
    for count in (5, 10, 20):
        cells, began = [], time.process_time()
        for share in (0, 0.2):
            ratios = []
            for seed in seeds:
                X, y, is_inlier, at, truth = few_inputs_matter(count, share, seed)
                plain = fit_oracle(X[is_inlier], y[is_inlier]).predict(at)[0]
                ours = RobustGP(**settings).fit(X, y).predict(at)
                ratios.append(mae(ours, truth) / mae(plain, truth))
            cells += [f"{np.median(ratios):.2f}", f"{max(ratios):.2f}"]
        row(count, *cells, f"{(time.process_time() - began) / len(seeds) / 2:.1f}")


def subtle(seeds, settings):
    header("Noise", "Recall at 200 points", "at 1,000", "Good readings flagged")
    for noise in NOISE_SHAPES:
        recalls, flagged = [], []
        for size in (200, 1000):
            recalls.append([])
            for seed in seeds:
                x, y, is_moved, _ = moved_readings(noise, size, seed)
                is_flagged = RobustGP(**settings).fit(x[:, None], y).inlier_probability_ < 0.5
                recalls[-1].append(is_flagged[is_moved].mean())
                flagged.append(is_flagged[~is_moved].mean())
        row(noise, *(f"{np.mean(one):.2f}" for one in recalls), f"{np.mean(flagged):.2%}")


TABLES = {
    "neal": (neal, 40),
    "curves": (curves, 10),
    "outliers": (outliers, 10),
    "baselines": (baselines, 10),
    "inputs": (inputs, 20),
    "subtle": (subtle, 10),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; all by default")
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--first-seed", type=int, default=3000)
    parser.add_argument("--method", default="auto")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.tables or TABLES:
        table, count = TABLES[name]
        first = arguments.first_seed
        table(range(first, first + (arguments.seeds or count)), {"method": arguments.method})
