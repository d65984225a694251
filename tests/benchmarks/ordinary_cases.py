"""Everyday shapes under everyday noise, on which RobustGP must not be worse than a plain GP.

python tests/benchmarks/ordinary_cases.py
"""

import warnings
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from inlier_solvers import RobustGP

SHAPES = {
    "dose and response": lambda x: expit(25 * (x - 0.55)),
    "decay": lambda x: np.exp(-7 * x),
    "two peaks": lambda x: 1 / (1 + 900 * (x - 0.3) ** 2) + 0.5 / (1 + 400 * (x - 0.75) ** 2),
    "daylight": lambda x: np.sin(13 * x).clip(0) ** 1.5,
    "plume": lambda x, y: np.exp(-4 * x - np.square(y - 0.5) / (0.01 + 0.08 * x)),
    "front": lambda x, y: expit(14 * (x + 0.3 * np.sin(4 * y) - 0.7)),
}
NOISES = {  # draws readings with the mean m, and gives their standard deviation
    "even": lambda m, rng: (rng.normal(m, 4), np.full(len(m), 4)),
    "proportional": lambda m, rng: (rng.normal(m, 0.08 * m), 0.08 * m),
    "Poisson": lambda m, rng: (rng.poisson(m), np.sqrt(m)),
    "rounded": lambda m, rng: (4 * np.rint(rng.normal(m, 2) / 4), np.full(len(m), 2.3)),
    "lognormal": lambda m, rng: (m * rng.lognormal(-0.02, 0.2, len(m)), 0.2 * m),
}


class Result(NamedTuple):
    error: float  # over that of a plain GP on the clean readings; the worse of clean and spoiled
    flagged: float  # of the clean readings
    found: float  # of the errors

    @property
    def has_failed(self):
        return self.error > 2 or self.flagged > 0.02 or self.found < 0.6


def against_plain_gp(shape, noise, size=250, seed=0):
    """One reading in 25 is then moved by 10 to 15 of its standard deviations."""
    rng, inputs = np.random.default_rng(seed), SHAPES[shape].__code__.co_argcount
    X = rng.random((size, inputs))
    mean = 8 + 120 * SHAPES[shape](*X.T)
    clean, std = NOISES[noise](mean, rng)
    is_wrong = np.arange(size) % 25 == 0
    spoiled = clean + is_wrong * std * rng.uniform(10, 15, size) * rng.choice([-1, 1], size)

    kernel = ConstantKernel() * Matern(np.full(inputs, 0.2), nu=2.5) + WhiteKernel(0.05)
    with warnings.catch_warnings(action="ignore"):
        plain = GaussianProcessRegressor(kernel, normalize_y=True).fit(X, clean)
        fits = plain, RobustGP().fit(X, clean), RobustGP().fit(X, spoiled)
    errors = [np.linalg.norm(fit.predict(X) - mean) for fit in fits]
    flagged, found = (fit.inlier_probability_ < 0.5 for fit in fits[1:])
    return Result(max(errors[1:]) / errors[0], flagged.mean(), found[is_wrong].mean())


if __name__ == "__main__":
    from gp_accuracy import header, row

    results = {case: against_plain_gp(*case) for case in product(SHAPES, NOISES)}
    errors, flagged, found = np.transpose(list(results.values()))
    failed = [" with ".join(case) for case, result in results.items() if result.has_failed]
    header("Cases", "Typical error", "Worst error", "Good flagged", "Errors found", "Failed")
    ratios = f"{np.exp(np.log(errors).mean()):.2f}", f"{errors.max():.2f}"
    row(len(results), *ratios, f"{flagged.mean():.2%}", f"{found.mean():.0%}", ", ".join(failed))
