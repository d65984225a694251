"""RobustGP's CPU time on Neal's curve, as ratios within one run.

    python tests/benchmarks/gp_speed.py [scale exact seasons threads svi] [svgp --peers PYTHON]

It prints Markdown tables. PYTHON is the interpreter of the peers' environment (see peers.py).
Run `scale` first or alone: it reports the peak memory of the whole process.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from gp_accuracy import header, row
from real_curves import cpu_seconds
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from statsmodels.tsa.seasonal import STL
from threadpoolctl import threadpool_limits

from inlier_data.curves import make_curve
from inlier_solvers import RobustGP
from inlier_solvers.gp import methods
from inlier_solvers.gp.arguments import make_problem
from inlier_solvers.gp.training import Training
from inlier_solvers.metrics import mae

FIRST_SEED = 2000
GRID = np.linspace(-2.5, 2.5, 500)


def neal(n_inliers, ratio, seeds):
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        yield make_curve(n_inliers=n_inliers, outlier_ratio=ratio, seed=seed)


def error_and_seconds(model, data):
    began = time.process_time()
    model.fit(data.x[:, None], data.y)
    seconds = time.process_time() - began
    return mae(model.predict(GRID[:, None]), data.truth(GRID)), seconds


def side_by_side(models, cases):
    """Median (error, seconds) of each model. They take turns, so that all meet the same load."""
    return np.median([[error_and_seconds(model, data) for model in models] for data in cases], 0)


def scale(_):
    header("Points", "Method", "MAE", "CPU s", "Peak MB so far")
    for size in (100_000, 1_000_000):
        for method in ("svi", "auto"):
            model = RobustGP(method=method)
            [(error, seconds)] = side_by_side([model], neal(size // 2, 0.5, 3))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            name = method if method == model.method_ else f"{method} ({model.method_})"
            row(f"{size:,}", name, f"{error:.4f}", f"{seconds:.2f}", f"{peak:.0f}")


def exact(_):
    header("Points", "RobustGP, CPU s", "scikit-learn, CPU s", "Ratio")
    peer = GaussianProcessRegressor(ConstantKernel() * RBF() + WhiteKernel(), normalize_y=True)
    for size, seeds in (200, 40), (2000, 3):
        ours, theirs = side_by_side([RobustGP(), peer], neal(size // 2, 0.5, seeds))[:, 1]
        row(f"{size:,}", f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.3f}")


def seasons(_):
    """Hourly readings with a daily cycle, a wandering level and 3% spikes."""
    times, hours = [], np.arange(1000.0)
    for seed in range(FIRST_SEED, FIRST_SEED + 9):
        rng = np.random.default_rng(seed)
        y = np.sin(2 * np.pi * hours / 24) + np.cumsum(0.02 * rng.normal(size=1000))
        y += 0.1 * rng.normal(size=1000) + 4 * (rng.random(1000) < 0.03)
        ours = cpu_seconds(RobustGP().fit, hours[:, None], y)
        times.append((ours, cpu_seconds(STL(y, 24, robust=True).fit)))
    ours, theirs = np.median(times, axis=0)
    header("Readings", "RobustGP, CPU s", "Robust STL, told the period, CPU s", "Ratio")
    row("1,000", f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.1f}")


def threads(_):
    """The estimator pins BLAS to one thread, so this drives the solver underneath it."""

    def seconds(data, count):
        problem = make_problem(RobustGP().get_params(), Training(data.x[:, None], data.y))
        with threadpool_limits(count):
            began = time.perf_counter()
            list(methods.fit(problem))
            return time.perf_counter() - began

    counts = 1, os.cpu_count()
    header("Points", "1 thread, wall s", f"{counts[1]} threads, wall s", "Ratio")
    for size in 200, 2000, 100_000:
        times = [[seconds(data, count) for count in counts] for data in neal(size // 2, 0.5, 5)]
        one, many = np.median(times, axis=0)
        row(f"{size:,}", f"{one:.3f}", f"{many:.3f}", f"{many / one:.2f}")


def svi(_):
    header("Points", "Outliers", "Batch MAE", "SVI MAE", "Ratio", "Batch CPU s", "SVI CPU s")
    for ratio in (0.4, 0.7):
        cases = list(neal(1000, ratio, 10))
        batch, svi = side_by_side([RobustGP(method="batch"), RobustGP(method="svi")], cases)
        errors = f"{batch[0]:.4f}", f"{svi[0]:.4f}", f"{svi[0] / batch[0]:.2f}"
        row(f"{len(cases[0].x):,}", f"{ratio:.0%}", *errors, f"{batch[1]:.2f}", f"{svi[1]:.2f}")


def svgp(python):
    if python is None:
        return
    cases = [*neal(1000, 0.4, 1), *neal(1000, 0.7, 1), *neal(50_000, 0.5, 1)]
    peer = "Student-t SVGP"
    with tempfile.TemporaryDirectory() as name:
        for index, data in enumerate(cases):
            np.savez(Path(name, str(index)), x=data.x, y=data.y, at=GRID, truth=data.truth(GRID))
        program = (
            "import pathlib, sys, peers_worker as worker;"
            f"worker.PEERS = {{{peer!r}: worker.PEERS[{peer!r}]}};"
            "worker.main(pathlib.Path(sys.argv[1]), 600)"
        )
        subprocess.run([python, "-c", program, name], check=True, cwd=Path(__file__).parent)
        results = json.loads(Path(name, "peers.json").read_text())[peer]
    header("Points", "SVI MAE", "SVGP MAE", "SVI CPU s", "SVGP CPU s", "Time ratio")
    for index, data in enumerate(cases):
        ours, theirs = error_and_seconds(RobustGP(method="svi"), data), results[str(index)]
        times = f"{ours[1]:.2f}", f"{theirs[1]:.2f}", f"{ours[1] / theirs[1]:.2f}"
        row(f"{len(data.x):,}", f"{ours[0]:.4f}", f"{theirs[0]:.4f}", *times)


TABLES = {
    "scale": scale,
    "exact": exact,
    "seasons": seasons,
    "threads": threads,
    "svi": svi,
    "svgp": svgp,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; all by default")
    parser.add_argument("--peers", type=lambda path: Path(path).absolute())
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    RobustGP().fit(GRID[:, None], np.sign(GRID))  # loads the compiled loops
    with threadpool_limits(1):
        for table in arguments.tables or TABLES:
            TABLES[table](arguments.peers)
