"""One run of the robust GP: position in image 1 in, displacement out, one indicator for both."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from inlier_solvers.gp.backends.features import Basis, Features, SparseCurve, expected_error, solve
from inlier_solvers.gp.kernels import Kernel
from inlier_solvers.matching.consensus import fit_homography
from inlier_solvers.matching.geometry import Array, homogeneous
from inlier_solvers.matching.problem import Problem

MAX_STEPS = 40
NOISE_FLOOR, NEAR_MISS = 0.0015, 0.02  # in diagonals of image 2
COOLING = 0.7
STEP = 0.8
CAUTION = 0.35


@dataclass(frozen=True)
class Model:
    """A prior on the motion: an RBF kernel plus an affine one, which carries turn and zoom.

    Lengths are in RMS radii of the points. σ is capped, or the Gaussian would widen and swallow
    the false matches: the cap falls from `first_noise` to `last_noise`, in diagonals of image 2.
    """

    name: str
    length_scale: float
    amplitude: float
    inducing: int
    first_noise: float
    last_noise: float
    tolerance: float = 0.01  # the fit has settled when this share of the inliers changes


FLAT = Model("flat", 1.5, 0.004, 5, 0.004, 0.0025, tolerance=0.03)
SMOOTH = Model("smooth", 0.7, 0.1, 25, 0.025, 0.01)
BENT = Model("bent", 0.7, 0.1, 25, 0.005, 0.005)
FINER = (Model("fine", 0.45, 0.08, 64, 0.015, 0.01), Model("finest", 0.27, 0.06, 200, 0.012, 0.01))


@dataclass(frozen=True)
class Motion:
    """A GP around a homography, or around standing still; in scaled coordinates."""

    curve: SparseCurve
    homography: Array | None

    def move(self, source: Array) -> Array:
        return baseline(self.homography, source) + self.curve.predict(source)[0]


@dataclass(frozen=True)
class Fit:
    """The state after one step. `residual` and `doubt` come from the other matches alone."""

    name: str
    motion: Motion
    probability: Array
    noise_std: float
    elbo: float  # less the log density if all matches were false, so 0 is "no better than chance"
    residual: Array
    doubt: Array  # variance of the motion's prediction
    log_odds: Array


def baseline(homography: Array | None, source: Array) -> Array:
    """The GP's prior mean. Points beyond the homography's horizon are sent far away."""
    if homography is None:
        return source
    mapped = homography[:, :2] @ source.T + homography[:, 2:]
    return (mapped[:2] / np.maximum(mapped[2], 1e-3)).T


def fit_motion(
    problem: Problem, model: Model, probability: Array, homography: Array | None = None
) -> Iterator[Fit]:
    """Alternate the motion (q1), σ and the indicators (q2, q3) until they settle or die out."""
    kernel = Kernel("rbf", model.amplitude**2, np.full(2, model.length_scale))
    basis = Basis(kernel, _spread_points(problem, model.inducing), affine=1.0)
    features = basis.features(problem.source)
    ends = homogeneous(problem.source), homogeneous(problem.target)
    cap, last_cap = model.first_noise * problem.diagonal, model.last_noise * problem.diagonal
    noise = cap**2
    for step in range(MAX_STEPS):
        credit = problem.credit(probability)
        counts = credit * probability
        if counts.sum() < 3:
            return
        if homography is not None:
            homography = fit_homography(*ends, counts, homography)
        displacement = problem.target - baseline(homography, problem.source)
        used = np.flatnonzero(counts > 1e-6)
        weights = counts / noise
        active = Features(features.values.take(used, axis=1), features.leftover[used])
        posterior = solve(active, weights[used], displacement[used])
        mean, variance = posterior.marginals(features)
        mean = np.asfortranarray(mean)
        error = expected_error(displacement, mean, variance)

        before = noise
        cap = max(cap * COOLING, last_cap)
        wanted = float(counts @ error / counts.sum())  # Eq. 20
        floor = NOISE_FLOOR * problem.diagonal
        noise = min(max(wanted, floor**2), cap**2)

        prior = problem.prior(probability)
        odds = _log_odds(error, noise, prior) - problem.log_outlier_density
        elbo = credit @ (np.log1p(-prior) + softplus(odds)) - posterior.divergence()

        # Judge each match with itself left out, or a lone false one bends the motion to itself.
        explained = variance - features.leftover
        others = np.maximum(1 - weights * explained, 1e-6)
        residual = (displacement - mean) / others[:, None]
        doubt = features.leftover + explained / others
        misfit = np.einsum("ij,ij->i", residual, residual) / 2
        odds = _log_odds(misfit, noise + doubt, prior) - problem.log_outlier_density
        odds -= (CAUTION / noise) * (1 - prior) ** 2 * doubt
        if homography is not None:
            odds -= _near_miss_crowding(problem, misfit, doubt, probability)
        judged = expit(odds)

        settled = np.abs(judged - probability).sum() < model.tolerance * probability.sum()
        is_sharp_plane = homography is not None and wanted < last_cap**2
        settled &= is_sharp_plane or abs(noise / before - 1) < 0.2
        probability = judged if settled or not step else probability + STEP * (judged - probability)
        motion = Motion(SparseCurve(basis, posterior), homography)
        noise_std = noise**0.5
        yield Fit(model.name, motion, probability, noise_std, float(elbo), residual, doubt, odds)
        if settled:
            return


def _log_odds(error: Array, variance: Array | float, prior: Array) -> Array:
    """Of being an inlier (Eq. S5), for two outputs and outliers of unit density."""
    return logit(prior) - np.log(2 * np.pi * variance) - error / variance


def softplus(values: Array) -> Array:
    """log(1 + exp(values)), several times faster than numpy.logaddexp."""
    return np.maximum(values, np.log1p(np.exp(np.clip(values, -40, 40))))


def _near_miss_crowding(problem: Problem, misfit: Array, doubt: Array, probability: Array) -> Array:
    """Log of how much denser false matches are near the motion than elsewhere.

    Along an edge or in a texture, many land a little way from the right place. They are a wide
    Gaussian within the outlier density, whose share is found by a few steps of EM.
    """
    spread = (NEAR_MISS * problem.diagonal) ** 2 + doubt
    exponent = np.minimum(misfit / spread, 50) + problem.log_outlier_density
    ratio = np.exp(-exponent) / (2 * np.pi * spread)
    false, share = 1 - probability, 0.02
    for _ in range(3):
        near = false @ (ratio / (ratio + 1 / share - 1))
        share = np.clip(near / (false.sum() + 1), 1e-6, 0.5)
    return np.log1p(share * (ratio - 1))


def _spread_points(problem: Problem, count: int) -> Array:
    """Inducing inputs: each is the point of image 1 that is farthest from those before it."""
    frame = problem.frame1
    points = problem.source[:: max(problem.size // 500, 1)]
    points = np.clip(points, frame.corner, frame.corner + frame.extent)
    plane = points[:, 0] + 1j * points[:, 1]
    chosen = [np.abs(plane).argmin()]
    distance = np.abs(plane - plane[chosen[0]])
    while len(chosen) < count and distance.any():
        chosen.append(distance.argmax())
        distance = np.minimum(distance, np.abs(plane - plane[chosen[-1]]))
    return points[chosen]
