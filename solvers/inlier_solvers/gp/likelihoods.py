"""The paper's Gaussian + uniform mixture, its variants for real data, and four baselines.

A likelihood sees the curve only through `error`, e = E(y − f)² averaged over the D outputs, and
the curve sees it only through `weights`. All are mixtures of Gaussians over their variance, with
or without a uniform part. So with v a reading's variance, each has the bound

    Σ −(D/2) (count · log 2πv + multiplier · e/v) + penalty,

in which the `Responsibilities` (q3) supply the counts, the multipliers and the penalty.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, digamma, entr, expit

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.noise import Noise
from inlier_solvers.gp.problem import EMPTY_END, Problem, Rows

LOG_2PI = log(2 * pi)


class Component(NamedTuple):
    """One kind of reading: its log density, and its count and multiplier in the bound."""

    log_density: Array
    counts: Array | float
    multipliers: Array | float


@dataclass(frozen=True)
class Inliers:
    """Gaussian, Student-t with `freedom` degrees, or Laplace."""

    freedom: float = np.inf
    is_laplace: bool = False

    @property
    def is_gaussian(self) -> bool:
        return self.freedom == np.inf and not self.is_laplace

    def at(self, distance: Array, log_height: Array, outputs: int) -> Component:
        """`distance` is De/v, and `log_height` is the log of the Gaussian density's peak."""
        half, freedom = outputs / 2, self.freedom
        if self.is_gaussian:
            return Component(log_height - distance / 2, 1.0, 1.0)
        if self.is_laplace:
            root = np.sqrt((outputs + 1) * distance + 1e-30)
            constant = half * log(2 * outputs + 2) + lgamma(half) - lgamma(outputs) - log(2)
            return Component(log_height + constant - root, 1.0, (outputs + 1) / root)
        constant = lgamma(freedom / 2 + half) - lgamma(freedom / 2) - half * log(freedom / 2)
        tail = (freedom / 2 + half) * np.log1p(distance / freedom)
        return Component(
            log_height + constant - tail, 1.0, (freedom + outputs) / (freedom + distance)
        )


@dataclass(frozen=True)
class Outliers:
    """Uniform over `width` times the range of y; a share `near` of them are moved readings.

    Those are Gaussian about the curve, with `widening` times the inliers' variance.
    """

    width: float = 1.0
    near: float = 0.0
    widening: float = 100.0

    def log_uniform(self, rows: Rows) -> Array:
        """−log a, in the user's units. For a reading beyond the range, a stretches to reach it."""
        return -rows.scaling.log_volume - np.maximum(rows.log_reach, log(self.width)).sum(axis=1)

    def at(self, distance: Array, log_height: Array, rows: Rows) -> Component:
        outputs, uniform = rows.y.shape[1], self.log_uniform(rows) - rows.log_jacobian
        if not self.near:
            return Component(uniform, 0.0, 0.0)
        moved = log_height - (outputs * log(self.widening) + distance / self.widening) / 2
        if self.near == 1:
            return Component(moved, 1.0, 1 / self.widening)
        moved, uniform = moved + log(self.near), uniform + log(1 - self.near)
        is_moved = expit(moved - uniform)
        return Component(np.logaddexp(moved, uniform), is_moved, is_moved / self.widening)


class Family(NamedTuple):
    """The shapes of the inliers and the outliers. `cost` is minus a log prior on the pair."""

    inliers: Inliers
    outliers: Outliers | None
    cost: float = 0.0


FAMILIES = {
    "mixture": Family(Inliers(), Outliers()),
    "gaussian": Family(Inliers(), None),
    "student-t": Family(Inliers(freedom=4), None),
    "laplace": Family(Inliers(is_laplace=True), None),
    "two-gaussians": Family(Inliers(), Outliers(near=1, widening=25)),
}

# What the mixture may be on real data. Errors are seldom confined to the range of the good
# readings, and outliers that are can pass off any misfit as theirs, so they need strong evidence.
WIDE = 3.0
HEAVY_TAILED = Family(Inliers(freedom=4), Outliers(width=WIDE))
CROWDED = Family(Inliers(), Outliers(), cost=15)
REAL_FAMILIES = (
    Family(Inliers(), Outliers(width=WIDE)),
    HEAVY_TAILED,
    Family(Inliers(), Outliers(width=WIDE, near=0.5), cost=5),
)


@dataclass(frozen=True)
class Responsibilities:
    """q3. `tally` is (Σp, Σ1−p) over the rows of the mixture."""

    probability: Array
    counts: Array
    multipliers: Array
    penalty: float
    tally: tuple[float, float]


@dataclass(frozen=True)
class Likelihood:
    """A family, the noise, and q2: a Beta `prior` on the inlier share, updated by `tally`."""

    family: Family
    noise: Noise
    prior: tuple[float, float] = (10.0, 1.0)
    tally: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def initial(cls, problem: Problem, rows: Rows, variance: float, family: Family) -> "Likelihood":
        """With this σ² and `family`, where the user's settings leave them open."""
        if problem.noise == "constant" or problem.likelihood != "mixture":
            family = FAMILIES[problem.likelihood]
        fixed, ties = problem.noise_variance, rows.scaling.ties
        if fixed is not None:
            fixed *= float(problem.scaling.y_scale[0] / rows.scaling.y_scale[0]) ** 2
            return cls(family, Noise(np.log([fixed]), is_fixed=True), problem.inlier_prior)
        # A reading one step of the last digit from the curve is never suspect.
        floor = float(ties.resolution / 2 / np.median(rows.unit)) ** 2 if ties else 0.0
        return cls(family, Noise(np.zeros(1), floor=floor).scaled(variance), problem.inlier_prior)

    @property
    def beta(self) -> tuple[float, float]:
        return self.prior[0] + self.tally[0], self.prior[1] + self.tally[1]

    @cached_property
    def log_shares(self) -> tuple[float, float]:
        """E log γ and E log(1 − γ) under q2."""
        if self.family.outliers is None:
            return 0.0, 0.0
        a, b = self.beta
        return float(digamma(a) - digamma(a + b)), float(digamma(b) - digamma(a + b))

    def variance(self, rows: Rows) -> Array:
        """v: σ² plus any stated error."""
        return self.noise.variance(rows.X, rows.level) + rows.known_variance

    def weights(self, rows: Rows, responsibilities: Responsibilities) -> Array:
        """The precision with which each reading pulls on the curve."""
        return responsibilities.multipliers / self.variance(rows)

    def log_densities(self, rows: Rows, error: Array, doubt: Array | float) -> tuple[Array, Array]:
        """log p(y, inlier) and log p(y, outlier), where f itself has the variance `doubt`."""
        inlier, outlier, *_ = self._components(rows, error, doubt)
        wrong = outlier.log_density if outlier else np.full(len(rows), -np.inf)
        return inlier.log_density + self.log_shares[0], wrong + self.log_shares[1]

    def assign(
        self,
        rows: Rows,
        error: Array,
        doubt: Array | float = 0.0,
        probability: Array | None = None,
    ) -> Responsibilities:
        """The best q3 (Eq. S5), or the best with the given inlier `probability`."""
        inlier, outlier, distance, log_height = self._components(rows, error, doubt)
        judged = ~rows.excluded
        if outlier is None:
            probability, outlier = np.ones(len(rows)), inlier
        elif probability is None:
            prior_odds = self.log_shares[0] - self.log_shares[1]
            probability = expit(prior_odds + inlier.log_density - outlier.log_density)
        right = np.where(rows.confirmed, 1.0, probability) * judged
        wrong = judged - right
        log_density, counts, multipliers = (
            right * one + wrong * other for one, other in zip(inlier, outlier, strict=True)
        )
        penalty = (log_density - counts * log_height + multipliers * distance / 2).sum()
        penalty += entr(right).sum() + entr(wrong).sum()
        # A baseline without an indicator reports the reading's weight.
        shown = right if self.family.outliers else np.minimum(multipliers, 1.0)
        tally = float(right.sum()), float(wrong.sum())
        return Responsibilities(shown, counts, multipliers, float(penalty), tally)

    def update_share(self, responsibilities: Responsibilities, scale: float = 1.0) -> "Likelihood":
        """q2 = Beta(a + Σp, b + n − Σp) (supplement, 5.4). A row stands for `scale` rows."""
        inliers, outliers = responsibilities.tally
        return replace(self, tally=(scale * inliers, scale * outliers))

    def update_noise(self, rows: Rows, q3: Responsibilities, error: Array) -> "Likelihood":
        """σ² = Σpe / Σp (Eq. 20). With stated errors or ties, a step towards the same optimum."""
        variance = self.variance(rows)
        learnt = variance - rows.known_variance - self.noise.floor
        room = float(q3.counts @ (learnt / (variance + rows.tie_variance)))
        if room < 1e-9:
            return self
        pull = float(q3.multipliers @ (error * learnt / variance**2))
        updated = replace(self, noise=self.noise.scaled(pull / room))
        updated = max(updated, self, key=lambda one: one._fit(rows, q3, error))
        outliers = self.family.outliers
        if outliers is None or outliers.near < 1 or q3.tally[1] < 1e-9:
            return updated
        widening = float((1 - q3.probability) @ (error / updated.variance(rows))) / q3.tally[1]
        return updated.with_widening(max(widening, 4.0))  # keeps the two Gaussians apart

    def with_widening(self, widening: float) -> "Likelihood":
        assert self.family.outliers is not None
        outliers = replace(self.family.outliers, widening=widening)
        return replace(self, family=self.family._replace(outliers=outliers))

    def noise_gradient(self, rows: Rows, q3: Responsibilities, error: Array) -> Array:
        """Of `bound`, in the noise's parameters."""
        variance, noise = self.variance(rows), self.noise
        by_variance = q3.multipliers * error / variance**2
        by_variance -= q3.counts / (variance + rows.tie_variance)
        by_log = by_variance * (variance - rows.known_variance - noise.floor) * rows.y.shape[1] / 2
        return noise.design(rows.X, rows.level) @ by_log - noise.precision() @ noise.parameters

    def bound(self, rows: Rows, q3: Responsibilities, error: Array) -> float:
        """The sum over the readings in the ELBO (Eq. 11), in the user's units."""
        shares = q3.tally[0] * self.log_shares[0] + q3.tally[1] * self.log_shares[1]
        bound = self._fit(rows, q3, error) + q3.penalty + shares + rows.fixed_terms
        if self.family.outliers and rows.empty_count:
            bound += float(self.family.outliers.log_uniform(rows) @ (rows.regime == EMPTY_END))
        return bound

    @property
    def cost(self) -> float:
        """KL(q2 ‖ prior), and the prices of the family and of varying noise."""
        cost = self.family.cost + self.noise.cost
        if self.family.outliers is None:
            return cost
        expected = self.tally[0] * self.log_shares[0] + self.tally[1] * self.log_shares[1]
        return cost + float(betaln(*self.prior) - betaln(*self.beta) + expected)

    def _components(
        self, rows: Rows, error: Array, doubt: Array | float
    ) -> tuple[Component, Component | None, Array, Array]:
        outputs, variance = rows.y.shape[1], self.variance(rows) + doubt
        distance, log_height = outputs * error / variance, _log_height(rows, variance)
        inliers, outliers, _ = self.family
        outlier = outliers.at(distance, log_height, rows) if outliers else None
        inlier = inliers.at(distance, log_height, outputs)
        if outliers and not inliers.is_gaussian and rows.confirmed.any():
            # In a heavy tail, a reading that the user calls right could still be ignored.
            pairs = zip(Inliers().at(distance, log_height, outputs), inlier, strict=True)
            inlier = Component(*(np.where(rows.confirmed, *pair) for pair in pairs))
        return inlier, outlier, distance, log_height

    def _fit(self, rows: Rows, q3: Responsibilities, error: Array) -> float:
        variance = self.variance(rows)
        misfit = rows.y.shape[1] / 2 * (q3.multipliers @ (error / variance))
        return float(q3.counts @ _log_height(rows, variance) - misfit)


def _log_height(rows: Rows, variance: Array) -> Array:
    """A tied reading stands for an interval, whose density stays finite however small σ is.

    Otherwise σ would shrink onto the commonest value, and all the others would be outliers.
    """
    return -rows.y.shape[1] / 2 * (LOG_2PI + np.log(variance + rows.tie_variance))
