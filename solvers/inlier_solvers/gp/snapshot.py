"""What every method yields: the state of a fit, in the user's units."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from inlier_solvers.core.arrays import Array, Index
from inlier_solvers.gp.backends import Backend, Curve
from inlier_solvers.gp.backends.features import SparseCurve
from inlier_solvers.gp.backends.state_space import StateSpaceCurve
from inlier_solvers.gp.inference import State, Step
from inlier_solvers.gp.likelihoods import Likelihood
from inlier_solvers.gp.noise import Noise
from inlier_solvers.gp.problem import Problem, Rows
from inlier_solvers.gp.scaling import Scaling

Result = TypeVar("Result")


@dataclass(frozen=True)
class Model:
    """A curve, the likelihood that judges readings, and the inliers' noise, in the user's units.

    `flat` says that y was given as (n,). Beyond `support` there are only outliers.
    """

    curve: Curve
    likelihood: Likelihood
    noise: Noise
    scaling: Scaling
    flat: bool
    support: tuple[float, float]

    @property
    def noise_std(self) -> float | Array:
        """The typical σ."""
        std = self.noise.typical**0.5 * self.scaling.unit_at(0 * self.scaling.y_scale[None])[0]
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
        """Mean and standard deviation of f, without noise, each shaped like y."""
        mean, variance = self.curve.predict(self.scaling.inputs(X))
        std = np.sqrt(variance)[:, None] * self.scaling.unit_at(mean)
        return self._shaped(self.scaling.restored(mean)), self._shaped(std)

    def predict_noise_std(self, X: Array) -> Array:
        """The inliers' σ at X, shaped like y."""
        X = self.scaling.inputs(X)
        mean = self.curve.predict(X)[0]
        std = np.sqrt(self.noise.variance(X, mean[:, 0]))
        return self._shaped(std[:, None] * self.scaling.unit_at(mean))

    def trend(self, X: Array) -> Array:
        """The mean without its seasons."""
        X = self.scaling.inputs(X)
        mean = self.curve.predict(X)[0]
        if isinstance(self.curve, StateSpaceCurve):
            mean = mean - self.curve.season(X)[:, None]
        return self._shaped(self.scaling.restored(mean))

    def inlier_probability(self, X: Array, y: Array, y_err: Array | None = None) -> Array:
        """The chance that each reading is an inlier, (n,). Doubt about f counts as noise."""
        rows = Rows.of(self.scaling, X, y, y_err)
        return self.judge(rows, *self.curve.predict(rows.X))

    def inlier_field(self, X: Array, y_values: Array) -> Array:
        """The inlier probability of any reading at any input, (len(y_values), len(X))."""
        X, count = np.reshape(X, (len(X), -1)), len(y_values)
        mean, variance = self.curve.predict(self.scaling.inputs(X))
        rows = Rows.of(self.scaling, np.tile(X, (count, 1)), np.repeat(y_values, len(X)))
        field = self.judge(rows, np.tile(mean, (count, 1)), np.tile(variance, count))
        return field.reshape(count, len(X))

    def judge(self, rows: Rows, mean: Array, variance: Array) -> Array:
        """The inlier probability of rows at which f has this mean and variance.

        Doubt about f counts as noise. In an empty end it counts as error, as in Eq. S5, so a
        reading there is right only if it is on a curve that is still well known.
        """
        is_beyond = (rows.X[:, 0] < self.support[0]) | (rows.X[:, 0] > self.support[1])
        rows = replace(rows.with_support(-np.inf, np.inf), level=mean[:, 0])
        error = np.square(rows.Y - mean).mean(axis=1) + variance * is_beyond
        probability = self.likelihood.assign(rows, error, variance * ~is_beyond).probability
        return np.where(rows.confirmed, 1.0, probability)

    def sample(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """Draws of f: (count, len(X)), with a last axis of outputs if y had one."""
        draws = self.curve.sample(self.scaling.inputs(X), count, rng)
        return self._shaped(self.scaling.restored(draws))

    def _shaped(self, values: Array) -> Array:
        return values[..., 0] if self.flat else values


@dataclass(frozen=True)
class Ending:
    """What a warm start needs of the last state, and of the least-squares fit that followed it."""

    rows: Rows
    backend: Backend
    likelihood: Likelihood
    probability: Array
    error: Array
    mean_parameters: Array
    mean_noise: Noise

    @classmethod
    def of(cls, state: State, mean: State) -> "Ending":
        backend = state.backend.with_parameters(state.backend.parameters)  # without its features
        tuned = mean.backend.parameters, mean.likelihood.noise
        rows = replace(state.rows)  # without what it has cached
        return cls(rows, backend, state.likelihood, state.q3.probability, state.error, *tuned)


@dataclass(frozen=True)
class Snapshot:
    """One moment of a fit. `iteration`, `phase` and `elbo` are public; the rest is internal."""

    phase: str
    elbo: float
    model: Model
    inlier_probability: Array  # of all rows, or of those in `batch`
    regime: NDArray[np.int8]  # of the same rows; see `problem.ORDINARY`
    method: str
    iteration: int = 0  # the estimator counts these
    start: int = 0  # changes at each restart, and returns to the winner's at the end
    update: str = ""  # "curve", "share", "indicators", "noise", "kernel"; "" is a whole iteration
    searching: bool = False  # a warm-up step, which may lower the ELBO and is not in `elbo_`
    converged: bool = False  # read from the last snapshot only
    outlier_score: Array | None = None  # in the last snapshot, unless it is left to `Model`
    ending: Ending | None = None  # in the last snapshot, except by SVI
    batch: Index | None = None
    step_size: float | None = None
    points_seen: int | None = None

    @classmethod
    def of(cls, problem: Problem, state: State, phase: str, **details: Any) -> "Snapshot":
        """A fit to a subset is a warm-up, and its ELBO is scaled up to all the rows."""
        rows, likelihood, curve = state.rows, state.likelihood, state.posterior.curve
        flat = problem.y.ndim == 1
        model = Model(curve, likelihood, likelihood.noise, rows.scaling, flat, rows.support)
        probability, regime = np.where(rows.confirmed, 1.0, state.q3.probability), rows.regime
        if len(rows) == len(problem):
            probability, regime = unsorted(rows, probability), unsorted(rows, regime)
        else:
            phase = f"On {len(rows):,} of the points. {phase}"
            details |= {"searching": True, "batch": rows.index}
        method = "markov" if isinstance(curve, StateSpaceCurve) else "batch"
        if problem.method in ("paper", "svi"):
            method = problem.method
        elbo = state.elbo * (len(problem) / len(rows))
        return cls(phase, elbo, model, probability, regime, method, **details)

    @property
    def noise_std(self) -> float | Array:
        return self.model.noise_std

    @property
    def inducing_inputs(self) -> Array:
        """(m, d); empty for the state-space back end."""
        curve, scaling = self.model.curve, self.model.scaling
        if isinstance(curve, SparseCurve):
            return scaling.x_centre + curve.basis.inducing * scaling.x_scale
        return np.empty((0, len(scaling.x_scale)))

    @property
    def beta(self) -> tuple[float, float] | None:
        """(a, b) of q2, with excluded rows as outliers; None for a baseline with no share."""
        likelihood = self.model.likelihood
        if likelihood.family.outliers is None:
            return None
        excluded = np.mean(self.regime != 0)
        judged = sum(likelihood.tally)
        return likelihood.beta[0], likelihood.beta[1] + judged * excluded / max(1 - excluded, 1e-9)


def unsorted(rows: Rows, values: NDArray) -> NDArray:
    """One value for each row, back in the user's order."""
    result = np.empty_like(values)
    result[rows.index] = values
    return result


def last_phase(converged: bool) -> str:
    return "Converged" if converged else "Stopped before converging"


def narrate(
    problem: Problem, steps: Generator[Step, None, Result], phase: str, start: int, **details: Any
) -> Generator[Snapshot, None, Result]:
    """Turns steps into snapshots, and passes on their result."""
    while True:
        try:
            state, update = next(steps)
        except StopIteration as end:
            return end.value
        if problem.updates or not update:
            yield Snapshot.of(problem, state, phase, start=start, update=update, **details)
