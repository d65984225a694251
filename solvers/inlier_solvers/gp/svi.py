"""Stochastic variational inference: natural-gradient steps on minibatches, in memory O(batch · m).

q1, q2 and σ² depend on the data only through sums over the readings. A minibatch, scaled up to n,
estimates those sums, and a step of size ρ moves the running sums a share ρ of the way to that
estimate (Hoffman et al. 2013). With all rows and ρ = 1 it is a batch iteration.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends import Marginals
from inlier_solvers.gp.backends.features import Basis, Coefficients, Features, statistics
from inlier_solvers.gp.inference import State
from inlier_solvers.gp.likelihoods import Likelihood, Responsibilities
from inlier_solvers.gp.rows import Rows
from inlier_solvers.gp.symbols import Readings, terms_of_readings


class Judged(NamedTuple):
    """Some rows under the running fit."""

    rows: Rows
    features: Features
    curve: Marginals
    q3: Responsibilities


@dataclass(frozen=True)
class Running:
    """The fit so far to `size` rows: estimates of AWAᵀ and AWY, of Σp, and of q2 and σ².

    The first two leave out a factor 1/`precision_unit`, so that they keep as σ changes.
    """

    size: int
    basis: Basis
    likelihood: Likelihood
    support: tuple[float, float]
    stated: float  # a typical known variance
    gram: Array
    projection: Array
    count: float

    @classmethod
    def of(cls, size: int, basis: Basis, state: State) -> "Running":
        """Scale up a state on some of the rows."""
        rows, scale = state.rows, size / len(state.rows)
        stated = float(np.median(rows.known_variance))
        weights = scale * state.weights * (state.likelihood.noise.typical + stated)
        sums = statistics(basis.features(rows.X), weights, state.q3.targets)
        likelihood = state.likelihood.update_share(state.q3, scale)
        count = scale * float(state.q3.counts.sum())
        return cls(size, basis, likelihood, rows.support, stated, *sums, count)

    @property
    def precision_unit(self) -> float:
        return self.likelihood.noise.typical + self.stated

    @cached_property
    def coefficients(self) -> Coefficients:
        unit = self.precision_unit
        return Coefficients.from_statistics(self.gram / unit, self.projection / unit)

    def judged(self, rows: Rows) -> Judged:
        """q3 for these rows."""
        features = self.basis.features(rows.X)
        curve = self.coefficients.marginals(features)
        rows = rows.with_support(*self.support).at_level(curve.mean)
        return Judged(rows, features, curve, self.likelihood.assign(rows, curve))

    def estimate(self, judged: Judged) -> "Running":
        """The fit if all the data were like these rows."""
        rows, q3, scale = judged.rows, judged.q3, self.size / len(judged.rows)
        weights = scale * self.likelihood.weights(rows, q3) * self.precision_unit
        gram, projection = statistics(judged.features, weights, q3.targets)
        likelihood = self.likelihood.update_share(q3, scale).update_noise(rows, q3, judged.curve)
        count = scale * float(q3.counts.sum())
        return replace(self, likelihood=likelihood, gram=gram, projection=projection, count=count)

    def towards(self, target: "Running", step: float) -> "Running":
        """The natural-gradient step: a weighted mean of the two sets of sums."""
        old, new = self.likelihood, target.likelihood
        count = self.count + step * (target.count - self.count)
        noise_step = min(step * target.count / count, 1.0) if count > 1e-9 else 0.0
        factor = 1 + noise_step * np.expm1(new.noise.logs[0] - old.noise.logs[0])
        tally = old.tally + step * (new.tally - old.tally)
        if old.family != new.family:
            before, after = old.family.widenings[-1], new.family.widenings[-1]
            old = old.with_widening(before + step * (after - before))
        return replace(
            self,
            likelihood=replace(old, noise=old.noise.scaled(factor), tally=tally),
            gram=self.gram + step * (target.gram - self.gram),
            projection=self.projection + step * (target.projection - self.projection),
            count=count,
        )

    def elbo(self, judged: Judged) -> float:
        """An unbiased estimate of the ELBO from these rows."""
        by_rows = self.likelihood.bound(judged.rows, judged.q3, judged.q3.misfit(judged.curve))
        shared = self.likelihood.cost + self.coefficients.divergence() + self.basis.kernel.cost()[0]
        return by_rows * self.size / len(judged.rows) - shared

    def elbo_terms(self, rows: Rows, features: Features, q3: Responsibilities) -> dict[str, float]:
        """That estimate by term, with q3 held as it is."""
        misfit = q3.misfit(self.coefficients.marginals(features))
        own = terms_of_readings(rows, self.likelihood, q3, misfit)
        terms = {name: term * self.size / len(rows) for name, term in own.items()}
        kernel = self.basis.kernel.cost()[0]
        return terms | {
            "γ": -self.likelihood.cost,
            "f": -self.coefficients.divergence(),
            "φ": -kernel,
        }

    def sums(self, readings: Readings) -> dict[str, Any]:
        """What a step averages: Σp, Σpe, APAᵀ and APy, in the units of `readings`."""
        variance = self.likelihood.noise.typical * readings.unit**2
        sums = {"n_hat": self.count, "Q": self.count * variance}
        return sums | {
            "S": self.gram * readings.unit**2,
            "s": readings.centred(self.projection) * readings.unit,
        }

    def rebased(self, basis: Basis, X: Array) -> "Running":
        """The same sums in another basis, through the linear map that fits best at X."""
        old, new = self.basis.features(X).values, basis.features(X).values
        change = np.linalg.lstsq(old.T, new.T, rcond=1e-8)[0].T
        gram, projection = change @ self.gram @ change.T, change @ self.projection
        return replace(self, basis=basis, gram=gram, projection=projection)

    def distance(self, other: "Running") -> tuple[float, float]:
        """Squared distance from `other`'s curve and σ: in posterior stds, and in units of σ."""
        mine = self.coefficients
        shift = mine.mean - other.coefficients.mean
        total = float(np.vdot(shift, mine.gram @ shift + shift)) / shift.shape[1]
        total += self.count * np.log(self.precision_unit / other.precision_unit) ** 2 / 2
        determined = len(shift) - float(np.vdot(mine.root, mine.root))
        return total / max(determined, 1.0), total / max(self.count, 1.0)
