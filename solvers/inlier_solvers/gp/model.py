"""A fitted curve and its likelihood, answering in the user's units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.core.recording import natural_limits
from inlier_solvers.core.scales import LINEAR
from inlier_solvers.gp.backends import Curve, Marginals
from inlier_solvers.gp.backends.state_space import StateSpaceCurve
from inlier_solvers.gp.likelihoods import Likelihood
from inlier_solvers.gp.rows import Rows
from inlier_solvers.gp.scaling import Scaling

BAND = 1.96  # standard deviations either side, for 95%
_NODES, _WEIGHTS = hermegauss(7)


@dataclass(frozen=True)
class Model:
    """`flat` says that y was given as (n,). Beyond `support` there are only outliers.

    The curve that a user sees is the mean of the good readings, given f. No result leaves the
    `limits`, which are the least and the most of each output.
    """

    curve: Curve
    likelihood: Likelihood
    scaling: Scaling
    flat: bool
    support: tuple[float, float]
    limits: tuple[Any, Any]
    smearing: Array | float = 1.0

    def calibrated(self, rows: Rows, curve: Marginals, is_good: Mask) -> "Model":
        """Going back from a log or a root leans on the noise's tail. So the curve's total is made
        to match that of the good readings, which does not (a ratio form of smearing; Duan 1983).
        """
        if self.scaling.scale.lowest != 0 or rows.censored.any() or not is_good.any():
            return self
        fitted = self.fitted(rows, curve)[is_good].sum(axis=0)
        return replace(self, smearing=rows.y[is_good].sum(axis=0) / np.maximum(fitted, 1e-300))

    def fitted(self, rows: Rows, curve: Marginals) -> Array:
        """The curve (n, D), at rows where f has these marginals."""
        noise = self.likelihood.noise.variance(rows.X, curve.mean[:, 0]) * self.likelihood.inflation
        return self._reading(curve.mean, np.sqrt(noise + curve.variance)[:, None])

    def within_limits_of(self, good: Array) -> "Model":
        """With the limits that these readings (n, D) keep to. The paper's model knows of none."""
        if not self.likelihood.family.is_ours or self.scaling.scale.turn:
            return self
        low, high = np.transpose([natural_limits(y) for y in good.T])
        low, high = np.maximum(low, self.limits[0]), np.minimum(high, self.limits[1])
        return replace(self, limits=(low, high))

    @property
    def noise_std(self) -> float | Array:
        """The inliers' typical σ."""
        std = np.sqrt(self.likelihood.noise.typical * self.likelihood.inflation)
        std = np.hypot(std * self.scaling.typical_unit, self._rounding_std)
        return float(std[0]) if self.flat else std

    @property
    def periods(self) -> Array:
        seasons = self.curve.backend.seasons if isinstance(self.curve, StateSpaceCurve) else None
        return np.sort(seasons.periods if seasons else []) * self.scaling.x_scale[0]

    @property
    def steps(self) -> Array:
        """Where the curve starts afresh."""
        if not isinstance(self.curve, StateSpaceCurve):
            return np.empty(0)
        return self.scaling.x_centre[0] + self.curve.backend.breaks * self.scaling.x_scale[0]

    def predict(self, X: Array) -> tuple[Array, Array]:
        """Mean and standard deviation of the curve, without noise, each shaped like y."""
        f, f_std, noise_std = self._at(X)
        mean = self._reading(f, np.hypot(f_std, noise_std))
        if self._is_linear:
            return self._shaped(mean), self._shaped(f_std * self.scaling.y_scale)
        curves = np.array([self._reading(f + node * f_std, noise_std) for node in _NODES])
        spread = (curves - mean) / self.scaling.y_range
        variance = np.average(np.square(spread), axis=0, weights=_WEIGHTS)
        return self._shaped(mean), self._shaped(np.sqrt(variance) * self.scaling.y_range)

    def covariance(self, X: Array) -> Array:
        """Of the curve: (n, n), with a last axis of outputs if y had one.

        On a scale that is not linear, it has the curve's own variances and the correlations of f.
        """
        covariance, std = self.curve.covariance(self.scaling.inputs(X)), self.predict(X)[1]
        units = std.reshape(len(std), -1) / np.sqrt(covariance.diagonal().clip(1e-300))[:, None]
        return self._shaped(covariance[..., None] * units * units[:, None])

    def interval(self, X: Array, with_noise: bool) -> tuple[Array, Array]:
        """Where 95% of the curves lie, or of good readings. An angle's ends are not wrapped."""
        f, f_std, noise_std = self._at(X)
        half = BAND * np.hypot(f_std, noise_std * with_noise)
        if self.scaling.scale.turn:
            middle, half = self.scaling.restored(f), half * self.scaling.y_scale
            return self._shaped(middle - half), self._shaped(middle + half)
        if not with_noise:
            low, high = (self._reading(end, noise_std) for end in (f - half, f + half))
            return self._shaped(low), self._shaped(high)
        middle = self.scaling.restored(f)
        below, above = (
            np.hypot(self.scaling.restored(end) - middle, BAND * self._rounding_std)
            for end in (f - half, f + half)
        )
        return self._shaped(self._clipped(middle - below)), self._shaped(
            self._clipped(middle + above)
        )

    def predict_noise_std(self, X: Array) -> Array:
        """The inliers' σ at X, shaped like y."""
        f, _, noise_std = self._at(X)
        std = noise_std * self.scaling.y_scale
        if not self._is_linear:
            low, high = (
                self._clipped(self.scaling.restored(f + one * noise_std)) for one in (-1, 1)
            )
            std = (high - low) / 2
        return self._shaped(np.hypot(std, self._rounding_std))

    def trend(self, X: Array) -> Array:
        """The curve without its seasons."""
        f, _, noise_std = self._at(X)
        if isinstance(self.curve, StateSpaceCurve):
            f = f - self.curve.season(self.scaling.inputs(X))[:, None]
        return self._shaped(self._reading(f, noise_std))

    def sample(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """Draws of the curve: (count, len(X)), with a last axis of outputs if y had one."""
        draws = self.curve.sample(self.scaling.inputs(X), count, rng)
        return self._shaped(self._reading(draws, 0.0 if self._is_linear else self._at(X)[2]))

    def inlier_probability(
        self, X: Array, y: Array, y_err: Any = None, censored: Any = None
    ) -> Array:
        """The chance that each reading is an inlier, (n,)."""
        rows = Rows.of(self.scaling, X, y, y_err, censored)
        return self.judge(rows, self.curve.predict(rows.X))

    def inlier_field(self, X: Array, y_values: Array) -> Array:
        """The inlier probability of any reading at any input, (len(y_values), len(X))."""
        X, count = np.reshape(X, (len(X), -1)), len(y_values)
        mean, variance = self.curve.predict(self.scaling.inputs(X))
        rows = Rows.of(self.scaling, np.tile(X, (count, 1)), np.repeat(y_values, len(X)))
        field = self.judge(rows, Marginals(np.tile(mean, (count, 1)), np.tile(variance, count)))
        return field.reshape(count, len(X))

    def judge(self, rows: Rows, curve: Marginals) -> Array:
        """The inlier probability of rows at which f has these marginals.

        Doubt about f counts as noise. In an empty end it counts as error, as in Eq. S5, so a
        reading there is right only if it is on a curve that is still well known.
        """
        rows = rows.with_support(-np.inf, np.inf).at_level(curve.mean)
        probability = self.likelihood.assign(rows, curve).probability
        if self.likelihood.family.outliers:
            right, wrong = self.likelihood.log_densities(rows, curve)
            is_inside = (rows.X[:, 0] >= self.support[0]) & (rows.X[:, 0] <= self.support[1])
            is_inside &= ~rows.excluded
            probability[is_inside] = np.exp(right - np.logaddexp(right, wrong))[is_inside]
        return np.where(rows.confirmed, 1.0, probability)

    @property
    def _is_linear(self) -> bool:
        """Whether readings are f in other units, at least between the limits."""
        recording, scale = self.scaling.recording, self.scaling.scale
        is_piled = recording is not None and np.isfinite([recording.floor, recording.ceiling]).any()
        return scale.turn is not None or (scale == LINEAR and not is_piled)

    @property
    def _rounding_std(self) -> float:
        recording = self.scaling.recording
        is_learnt = not self.likelihood.noise.is_fixed
        return recording.rounding / (2 * np.pi) ** 0.5 if recording and is_learnt else 0.0

    def _at(self, X: Array) -> tuple[Array, Array, Array]:
        """The mean of f (n, D), and its standard deviation and the noise's (n, 1), all scaled."""
        X = self.scaling.inputs(X)
        mean, variance = self.curve.predict(X)
        noise = self.likelihood.noise.variance(X, mean[:, 0]) * self.likelihood.inflation
        return mean, np.sqrt(variance)[:, None], np.sqrt(noise)[:, None]

    def _reading(self, f: Array, std: Any) -> Array:
        return self._clipped(self.smearing * self.scaling.mean(f, std))

    def _clipped(self, values: Array) -> Array:
        if recording := self.scaling.recording:
            values = (
                values
                if self.scaling.scale.turn
                else values.clip(recording.floor, recording.ceiling)
            )
        return values.clip(*self.limits)

    def _shaped(self, values: Array) -> Array:
        return values[..., 0] if self.flat else values
