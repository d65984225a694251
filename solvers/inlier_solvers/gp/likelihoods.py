"""The mixture of inliers and outliers, with its factors q2 and q3.

Every family is a mixture of Gaussians over their variance, with or without a uniform part. So with
v a reading's variance, and D outputs, each has the bound

    Σ −(D/2) (count · log 2πv + misfit / v) + penalty,
    misfit = multiplier · E(target − f)² + spread,

in which the `Responsibilities` (q3) supply all but v and f. A target is the reading itself, unless
that is a bound or an angle. The curve sees the likelihood only through targets and `weights`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma, log
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, entr, gammaln

from inlier_solvers.core.arrays import Array
from inlier_solvers.core.densities import LOG_2PI, beyond_bound, student_t
from inlier_solvers.core.scales import nearest_turn
from inlier_solvers.gp.backends import Marginals
from inlier_solvers.gp.families import Family, Part
from inlier_solvers.gp.noise import VARYING_COST, Noise
from inlier_solvers.gp.rows import Rows


@dataclass(frozen=True)
class Responsibilities:
    """q3. `tally` is the expected number of rows in each part of the mixture."""

    probability: Array
    counts: Array
    multipliers: Array
    targets: Array
    spread: Array | float
    penalty: float
    tally: Array

    def error(self, curve: Marginals) -> Array:
        """e = E(target − f)², averaged over the outputs (Eq. 15)."""
        return _mean_square(self.targets - curve.mean) + curve.variance

    def misfit(self, curve: Marginals) -> Array:
        return self.multipliers * self.error(curve) + self.spread


class _Parts(NamedTuple):
    """Each part's view of each reading, (parts, n). For bounds, it has their moments too."""

    log_density: Array
    multipliers: Array
    targets: Array
    variance: Array
    moments: tuple[Array, Array] | None


@dataclass(frozen=True)
class Likelihood:
    """A family, the noise, and q2: a Beta `prior` on the inlier share, updated by `tally`."""

    family: Family
    noise: Noise
    prior: tuple[float, float] = (10.0, 1.0)
    tally: Array | float = 0.0

    @cached_property
    def counts(self) -> Array:
        """Of q2, a Dirichlet distribution over the parts."""
        return self.family.prior_counts(*self.prior) + self.tally

    @property
    def beta(self) -> tuple[float, float]:
        inliers = len(self.family.inliers)
        return float(self.counts[:inliers].sum()), float(self.counts[inliers:].sum())

    @cached_property
    def log_shares(self) -> Array:
        """E log γ of each part under q2."""
        return digamma(self.counts) - digamma(self.counts.sum())

    @property
    def inflation(self) -> float:
        """The inliers' variance over that of their core."""
        counts = self.counts[: len(self.family.inliers)]
        return float(counts @ self.family.widenings[: len(counts)] / counts.sum())

    def variance(self, rows: Rows) -> Array:
        """v: σ² plus what is known."""
        return self.noise.variance(rows.X, rows.level) + rows.known_variance

    def weights(self, rows: Rows, responsibilities: Responsibilities) -> Array:
        """The precision with which each reading pulls on the curve."""
        return responsibilities.multipliers / self.variance(rows)

    def log_uniform(self, rows: Rows) -> Array:
        return rows.log_narrow if self.family.is_narrow else rows.log_wide

    def log_empty(self, rows: Rows) -> Array:
        """The density in an end that has no inliers."""
        return rows.log_narrow if self.family.is_narrow else rows.log_rubbish

    def end_cost(self, rows: Rows) -> float:
        """Among many outliers, some twenty places next to the best would do as well. Ends are
        seldom most of the data: a curve through a short stretch is likelier to be chance.
        """
        places = len(rows) / (20 if self.family.is_narrow else 1)
        return log(1 + places) + 15 * (len(rows.empty) / len(rows)) ** 2

    def log_densities(self, rows: Rows, curve: Marginals) -> tuple[Array, Array]:
        """log p(y, inlier) and log p(y, outlier), with f integrated over its marginal."""
        parts = self._parts(rows, curve.mean, 0.0, curve.variance)
        joint, inliers = parts.log_density + self.log_shares[:, None], len(self.family.inliers)
        return _log_sum(joint[:inliers]), _log_sum(joint[inliers:])

    def assign(
        self, rows: Rows, curve: Marginals, probability: Array | None = None
    ) -> Responsibilities:
        """The best q3 (Eq. S5), or the best with the given inlier `probability`."""
        parts, inliers = self._parts(rows, *curve, 0.0), len(self.family.inliers)
        joint = parts.log_density + self.log_shares[:, None]
        if probability is None and not rows.confirmed.any():
            return self._summary(rows, curve, parts, _softmax(joint))
        if not self.family.outliers:
            probability = np.ones(len(rows))
        elif probability is None:
            probability = _softmax(joint)[:inliers].sum(axis=0)
        right = np.where(rows.confirmed, 1.0, probability)
        shares = [right * _softmax(joint[:inliers]), (1 - right) * _softmax(joint[inliers:])]
        return self._summary(rows, curve, parts, np.vstack(shares))

    def guess(self, rows: Rows, probability: Array) -> Responsibilities:
        """A first q3, before there is a curve: each reading is in the first part or the last."""
        curve = Marginals(rows.unwrapped, self.variance(rows))
        right = np.where(rows.confirmed | (not self.family.outliers), 1.0, probability)
        shares = np.zeros((len(self.counts), len(rows)))
        shares[-1], shares[0] = 1 - right, right
        return self._summary(rows, curve, self._parts(rows, *curve, 0.0), shares)

    def update_share(self, responsibilities: Responsibilities, scale: float = 1.0) -> "Likelihood":
        """q2 = Beta(a + Σp, b + n − Σp) (supplement, 5.4). A row stands for `scale` rows."""
        tally = scale * responsibilities.tally
        tally = np.minimum(tally, self.family.most * tally.sum())
        return Likelihood(self.family, self.noise, self.prior, tally)

    def update_noise(self, rows: Rows, q3: Responsibilities, curve: Marginals) -> "Likelihood":
        """σ² = Σpe / Σp (Eq. 20). With known variances, a step towards the same optimum."""
        variance, misfit = self.variance(rows), q3.misfit(curve)
        learnt = 1 - rows.known_variance / variance
        room = float(q3.counts @ learnt)
        if room < 1e-9:
            return self
        updated = self.with_noise(self.noise.scaled(float(misfit @ (learnt / variance)) / room))
        if learnt.min() < 1:
            updated = max(updated, self, key=lambda one: _fit(one.variance(rows), q3, misfit))
        if self.family.has_uniform or not self.family.outliers or q3.tally[1] < 1e-9:
            return updated
        distance = q3.error(curve) / updated.variance(rows)
        widening = float((1 - q3.probability) @ distance) / q3.tally[1]
        return updated.with_widening(max(widening, 4.0))  # keeps the two Gaussians apart

    def update_knots(self, rows: Rows, q3: Responsibilities, misfit: Array) -> "Likelihood":
        """Two steps of Fisher scoring on varying noise, with Laplace's Occam factor for it."""
        noise = self.noise
        design = noise.design(rows.X, rows.level)
        information = rows.y.shape[1] / 2 * (design * q3.counts) @ design.T
        curvature = information + noise.precision() + 1e-9 * np.eye(len(design))
        # The overall size is fitted in a constant noise too, and costs nothing here.
        occam = (np.linalg.slogdet(curvature)[1] - np.log(information.sum() + 1e-9)) / 2
        updated = self.with_noise(replace(noise, occam=float(occam) + VARYING_COST))
        for _ in range(2):
            step = np.linalg.solve(curvature, updated.noise_gradient(rows, q3, misfit))
            logs = (updated.noise.logs + step.clip(-1.5, 1.5)).clip(*noise.bounds().T)
            updated = self.with_noise(replace(updated.noise, logs=logs))
        return updated

    def with_noise(self, noise: Noise) -> "Likelihood":
        return Likelihood(self.family, noise, self.prior, self.tally)

    def with_widening(self, widening: float) -> "Likelihood":
        return replace(self, family=replace(self.family, outliers=(Part(widening),)))

    def noise_gradient(self, rows: Rows, q3: Responsibilities, misfit: Array) -> Array:
        """Of `bound`, in the noise's parameters."""
        variance, noise = self.variance(rows), self.noise
        by_log = (misfit / variance - q3.counts) * (1 - rows.known_variance / variance)
        by_parameter = noise.design(rows.X, rows.level) @ by_log * rows.y.shape[1] / 2
        return by_parameter - noise.precision() @ noise.parameters

    def bound(self, rows: Rows, q3: Responsibilities, misfit: Array) -> float:
        """The sum over the readings in the ELBO (Eq. 11), in the user's units."""
        bound = _fit(self.variance(rows), q3, misfit) + q3.penalty + rows.fixed_terms
        if len(rows.empty):
            bound += self.log_empty(rows)[rows.empty].sum()
        return float(bound + q3.tally @ self.log_shares)

    @property
    def cost(self) -> float:
        """KL(q2 ‖ prior), and the prices of the family and of varying noise."""
        prior = self.family.prior_counts(*self.prior)
        divergence = lgamma(self.counts.sum()) - lgamma(prior.sum())
        divergence += (gammaln(prior) - gammaln(self.counts) + self.tally * self.log_shares).sum()
        return self.family.cost + self.noise.cost + float(divergence)

    def _parts(
        self, rows: Rows, mean: Array, error_variance: Array | float, doubt: Array | float
    ) -> _Parts:
        """The variance of f counts as error, as in the ELBO, or as `doubt` added to the noise."""
        family, outputs, turn = self.family, rows.y.shape[1], rows.scaling.turn
        targets = rows.Y if turn is None else nearest_turn(rows.Y, mean, turn)
        variance, widenings = self.variance(rows), family.widenings[:, None]
        totals = widenings * variance + doubt
        distance = outputs * (_mean_square(targets - mean) + error_variance) / totals
        log_density, multipliers = _tails(family, distance, outputs)
        log_density -= outputs / 2 * (LOG_2PI + np.log(totals))
        multipliers, moments = multipliers / widenings, None
        if len(at := rows.bounds):
            # Under every family, a bound has Gaussian tails.
            total, extra = totals[:, at], np.broadcast_to(error_variance, len(rows))[at]
            log_chance, *both = beyond_bound(mean[at, 0], total**0.5, rows.Y[at, 0], rows.sides[at])
            log_density[:, at], moments = log_chance - extra / (2 * total), (both[0], both[1])
            multipliers = np.broadcast_to(multipliers, totals.shape).copy()
            multipliers[:, at] = 1 / widenings
        if family.has_uniform:
            log_density = np.concatenate([log_density, self.log_uniform(rows)[None]])
        return _Parts(log_density, multipliers, targets, variance, moments)

    def _summary(
        self, rows: Rows, curve: Marginals, parts: _Parts, shares: Array
    ) -> Responsibilities:
        shares *= ~rows.excluded
        gaussian = shares[: len(self.family.widenings)]
        pulls, counts = gaussian * parts.multipliers, gaussian.sum(axis=0)
        multipliers, targets = pulls.sum(axis=0), parts.targets
        spread: Array | float = 0.0
        if parts.moments:
            at, (means, variances) = rows.bounds, parts.moments
            targets, spread = targets.copy(), np.zeros(len(rows))
            targets[at, 0] = (pulls[:, at] * means).sum(axis=0) / (multipliers[at] + 1e-300)
            spread[at] = (pulls[:, at] * (variances + (means - targets[at, 0]) ** 2)).sum(axis=0)
        # A baseline without an indicator reports the reading's weight.
        shown = shares[: len(self.family.inliers)].sum(axis=0)
        shown = np.minimum(shown if self.family.outliers else multipliers, 1.0)
        fields = shown, counts, multipliers, targets, spread
        q3 = Responsibilities(*fields, 0.0, shares.sum(axis=1))
        total = np.vdot(shares, parts.log_density) + entr(shares).sum()
        penalty = float(total) - _fit(parts.variance, q3, q3.misfit(curve))
        return Responsibilities(*fields, penalty, q3.tally)


def _tails(family: Family, distance: Array, outputs: int) -> tuple[Array, Array | float]:
    """The log density over that of a Gaussian's peak, and the multiplier. `distance` is De/v."""
    if family.tails == "student-t":
        return student_t(distance, 4, outputs)
    if family.tails == "laplace":
        root, half = np.sqrt((outputs + 1) * distance + 1e-30), outputs / 2
        constant = half * log(2 * outputs + 2) + lgamma(half) - lgamma(outputs) - log(2)
        return constant - root, (outputs + 1) / root
    return -distance / 2, 1.0


def _fit(variance: Array, q3: Responsibilities, misfit: Array) -> float:
    total = q3.counts @ (LOG_2PI + np.log(variance)) + misfit @ (1 / variance)
    return -q3.targets.shape[1] / 2 * float(total)


def _mean_square(residual: Array) -> Array:
    squares = np.square(residual)
    return squares[:, 0] if squares.shape[1] == 1 else squares.mean(axis=1)


def _softmax(logs: Array) -> Array:
    shares = np.exp(logs - logs.max(axis=0, initial=-np.inf))
    return shares / shares.sum(axis=0)


def _log_sum(logs: Array) -> Array:
    return np.logaddexp.reduce(logs, axis=0)
