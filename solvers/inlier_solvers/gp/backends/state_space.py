"""The back end for one input: a Matérn process in state-space form, exact in O(n)."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from inlier_solvers.core.arrays import Array, Index
from inlier_solvers.gp.backends import LeaveOneOut, matern
from inlier_solvers.gp.backends.features import inverse_root
from inlier_solvers.gp.backends.kalman import Filter, Message, Smoother
from inlier_solvers.gp.backends.recursions import LinearRecursion
from inlier_solvers.gp.backends.seasons import Seasons
from inlier_solvers.gp.kernels import Kernel
from inlier_solvers.gp.noise import Volatility

PIECE = 32_768  # longer series are smoothed piece by piece, still exactly, to save memory
_SEASON_PRIOR_VARIANCE = 4.0


@dataclass(frozen=True)
class StateSpace:
    """A Matérn process at sorted `times`, which starts afresh at each of `breaks`.

    Its driving noise is multiplied by the volatility to the `exponent`, and `seasons` add to it.
    """

    kernel: Kernel
    times: Array
    breaks: Array = field(default_factory=lambda: np.empty(0))
    volatility: Volatility | None = None
    exponent: float = 1.0
    seasons: Seasons | None = None

    @property
    def order(self) -> int:
        return matern.ORDERS[self.kernel.name]

    @property
    def parameters(self) -> Array:
        """The kernel's two logs, the exponent, and those of any seasons."""
        seasonal = self.seasons.logs if self.seasons else np.empty(0)
        return np.concatenate([self.kernel.logs, [self.exponent], seasonal])

    def with_parameters(self, parameters: Array) -> "StateSpace":
        kernel, exponent = self.kernel.with_logs(parameters), float(parameters[2])
        seasons = self.seasons and replace(self.seasons, logs=parameters[3:])
        return replace(self, kernel=kernel, exponent=exponent, seasons=seasons)

    def bounds(self) -> Array:
        seasonal = np.tile([-12.0, 4.0], (len(self.parameters) - 3, 1))
        return np.vstack([self.kernel.bounds(), [0.0, 1.5], seasonal])

    def cost(self) -> tuple[float, Array]:
        """A length scale that the gaps cannot resolve is only noise by another name."""
        cost, gradient = self.kernel.cost()
        unresolved = 6 * self._usual_gap / float(self.kernel.length_scales[0])
        cost += unresolved + 2 * (self.exponent - 1) ** 2
        gradient = np.append(gradient - [0, unresolved], 4 * (self.exponent - 1))
        if self.volatility:
            cost += self.volatility.price * len(self.times)
        if self.seasons is None:
            return cost, gradient
        offsets = self.seasons.logs - self.seasons.prior_mean
        cost += self.seasons.occam + float(offsets @ offsets) / (2 * _SEASON_PRIOR_VARIANCE)
        return cost, np.append(gradient, offsets / _SEASON_PRIOR_VARIANCE)

    def curvature(self, freedom: float) -> Array:
        """Dense readings fix variance / ℓ^(2 order − 1) far better than either factor."""
        ridge = np.array([1, 1 - 2 * self.order])
        lively = np.var(self.volatility.logs) if self.volatility else 0.0
        seasonal = np.square(self.seasons.design).sum(axis=0) / 4 if self.seasons else []
        curvature = np.diag(
            np.concatenate([[0, 1 + freedom / 20, 4 + freedom * lively / 2], seasonal])
        )
        curvature[:2, :2] += freedom / 3 * np.outer(ridge, ridge)
        return curvature

    def condition(self, Y: Array, weights: Array) -> "StateSpacePosterior":
        return StateSpacePosterior(self, Y, weights)

    @cached_property
    def _usual_gap(self) -> float:
        return usual_gap(self.times)

    @property
    def stationary(self) -> Array:
        return self.kernel.variance * matern.stationary_covariance(self.order)

    def steps(self, rows: slice) -> tuple[Array, Array, Array, Array]:
        """From each of these times to the next: A, Q, the scaled gap and the log volatility."""
        last = len(self.times) - 1
        times = self.times[np.minimum(np.arange(rows.start, min(rows.stop, last + 1) + 1), last)]
        gaps = np.diff(times) * (np.sqrt(2 * self.order - 1) / self.kernel.length_scales[0])
        is_break = np.diff(np.searchsorted(self.breaks, times)) > 0
        gaps = np.where(is_break, matern.FORGOTTEN, np.minimum(gaps, matern.FORGOTTEN))
        lively = self.volatility.at(times[1:]) * ~is_break if self.volatility else 0 * gaps
        transition, added = matern.discretise(self.order, gaps)
        added *= self.kernel.variance * np.exp(self.exponent * lively)
        return transition, added, gaps, lively


def usual_gap(times: Array) -> float:
    """The median time between sorted readings that are not simultaneous."""
    gaps = np.diff(times[:10_000])
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 0.0


class StateSpacePosterior:
    """The exact posterior. The regressors' coefficients are integrated out by generalised least
    squares on their innovations (Durbin and Koopman 2012, section 6.2.3), for one output.
    """

    def __init__(self, backend: StateSpace, Y: Array, weights: Array) -> None:
        self.backend, self.Y = backend, Y
        self.weights = np.where(weights > 1e-30, weights, 0.0)  # subnormal products are slow
        self.residual, self.variance = np.empty(Y.shape), np.empty(len(Y))
        self._others = np.empty(len(Y))
        self._pieces = [slice(first, first + PIECE) for first in range(0, len(Y), PIECE)]
        self._smooth(*self._filter())

    @property
    def curve(self) -> "StateSpaceCurve":
        return StateSpaceCurve(
            self.backend, self.Y, self.weights, self.coefficients, self.residual, self.variance
        )

    def leave_one_out(self) -> LeaveOneOut:
        return LeaveOneOut(self.residual / self._others[:, None], self.variance / self._others)

    def gradient(self) -> Array:
        if len(self._pieces) > 1:
            raise ValueError(f"The gradient takes at most {PIECE:,} readings.")
        backend, smoother, outputs = self.backend, self._smoother, self.Y.shape[1]
        transition, added, gaps, lively = self._steps
        by_transition, by_added = smoother.gradients(outputs)
        transition_rate, added_rate = matern.rates(transition)
        added_rate *= backend.kernel.variance * np.exp(backend.exponent * lively)
        by_gap = (by_transition * transition_rate + by_added * added_rate).sum(axis=(0, 1))
        by_size = (by_added * added).sum(axis=(0, 1))
        pulls, stiffness = smoother.start
        by_first = np.vdot(pulls.T @ pulls - outputs * stiffness, backend.stationary) / 2
        gradient = np.array([by_size.sum() + by_first, -by_gap @ gaps, by_size @ lively])
        if backend.seasons is None:
            return gradient
        squares = np.square(smoother.mixing[:, outputs:]).sum(axis=0)  # E β²
        return np.append(gradient, (squares - 1) @ backend.seasons.design)

    def _filter_piece(self, rows: slice, start: Message | None) -> Filter:
        backend, columns = self.backend, self.Y[rows].T
        if backend.seasons:
            columns = np.vstack([columns, backend.seasons.regressors(backend.times[rows])])
        start = start or Message(np.zeros((len(columns), backend.order)), backend.stationary)
        self._steps = backend.steps(rows)
        return Filter(*self._steps[:2], self.weights[rows], columns, start)

    def _filter(self) -> tuple[list[Message | None], Filter, Array]:
        """Sets the evidence. Returns each piece's start, the last piece, and the mixing matrix.

        Its rows make the columns y − Φβ̂, and Φ times a root of the covariance of β.
        """
        outputs, starts = self.Y.shape[1], list[Message | None]([None])
        gram, log_shrink = np.zeros((1, 1)), 0.0
        for rows in self._pieces:
            filtered = self._filter_piece(rows, starts[-1])
            whitened = filtered.innovations * np.sqrt(filtered.precision)
            gram, log_shrink = (
                gram + whitened @ whitened.T,
                log_shrink + np.log(filtered.shrink).sum(),
            )
            starts.append(filtered.end)
        self.evidence = float(outputs * log_shrink - gram[:outputs, :outputs].trace()) / 2
        mixing, self.coefficients = np.eye(len(gram)), np.empty(0)
        if self.backend.seasons:
            root, log_determinant = inverse_root(gram[1:, 1:], 1.0)
            self.coefficients = root.T @ (root @ gram[0, 1:])
            self.evidence += float(self.coefficients @ gram[0, 1:] - log_determinant) / 2
            mixing[0, 1:], mixing[1:, 1:] = -self.coefficients, root
        return starts[:-1], filtered, mixing

    def _smooth(self, starts: list[Message | None], filtered: Filter, mixing: Array) -> None:
        outputs, order = self.Y.shape[1], self.backend.order
        end = Message(np.zeros((len(mixing), order)), np.zeros((order, order)))
        for rows, start in zip(self._pieces[::-1], starts[::-1], strict=True):
            if rows is not self._pieces[-1]:
                filtered = self._filter_piece(rows, start)
            smoother = Smoother(filtered, mixing, end)
            seasonal = np.square(smoother.residuals[outputs:]).sum(axis=0)
            self.residual[rows] = smoother.residuals[:outputs].T
            self.variance[rows] = smoother.variance + seasonal
            others = smoother.others - self.weights[rows] * seasonal
            self._others[rows], end = np.maximum(others, 1e-6 * smoother.others), smoother.start
        self._smoother = smoother


@dataclass
class StateSpaceCurve:
    """The prior and its weighted readings. New times join the series as readings of no weight."""

    backend: StateSpace
    Y: Array
    weights: Array
    coefficients: Array  # of the regressors
    residual: Array
    variance: Array
    # A plot asks for the curve, the noise and the trend at the same times, and one pass serves all.
    _last_prediction: tuple[Array, Array, Array] | None = field(default=None, init=False)

    @property
    def kernel(self) -> Kernel:
        return self.backend.kernel

    def predict(self, X: Array) -> tuple[Array, Array]:
        last = self._last_prediction
        if last is None or not np.array_equal(last[0], X):
            backend, Y, weights, asked = self._joined(X[:, 0])
            fit = self if backend is self.backend else backend.condition(Y, weights)
            last = X.copy(), Y[asked] - fit.residual[asked], fit.variance[asked]
            self._last_prediction = last
        return last[1].copy(), last[2].copy()

    def season(self, X: Array) -> Array:
        """The periodic part of the mean, (n,)."""
        if self.backend.seasons is None:
            return np.zeros(len(X))
        first = self.backend.seasons.trend_terms
        return self.coefficients[first:] @ self.backend.seasons.regressors(X[:, 0])[first:]

    def sample(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """Matheron's rule: a prior draw, plus the fit to what that draw leaves of the readings."""
        (backend, Y, weights, asked), outputs = self._joined(X[:, 0]), self.Y.shape[1]
        draws = _draw_prior(backend, count * outputs, rng)
        noise = rng.standard_normal(draws.shape) / np.sqrt(np.where(weights, weights, 1))[:, None]
        left = np.tile(Y, count) - draws - noise
        for columns in np.split(np.arange(count * outputs), count if backend.seasons else 1):
            fitted = backend.condition(left[:, columns], weights)
            draws[:, columns] += left[:, columns] - fitted.residual
        return draws[asked].reshape(len(X), count, outputs).swapaxes(0, 1)

    def _joined(self, new: Array) -> tuple[StateSpace, Array, Array, Index]:
        """The prior, readings and weights with the times that they lack, and where `new` is."""
        times = self.backend.times
        at = np.searchsorted(times, new).clip(max=len(times) - 1)
        missing = np.unique(new[times[at] != new])
        if len(missing) == 0:
            return self.backend, self.Y, self.weights, at
        slots = np.searchsorted(times, missing)
        backend = replace(self.backend, times=np.insert(times, slots, missing))
        Y, weights = np.insert(self.Y, slots, 0, axis=0), np.insert(self.weights, slots, 0)
        return backend, Y, weights, np.searchsorted(backend.times, new)


def _draw_prior(backend: StateSpace, count: int, rng: np.random.Generator) -> Array:
    """Draws of f, (n, count)."""
    size, order = len(backend.times), backend.order
    transition, added, *_ = backend.steps(slice(0, size))
    covariance = np.concatenate([backend.stationary[None], np.moveaxis(added, -1, 0)])
    # The entries span many powers of ten, or are all zero, so factor the correlation instead.
    spread = np.sqrt(np.einsum("nii->ni", covariance))[..., None] + 1e-100
    correlation = covariance / spread / spread.swapaxes(1, 2) + 1e-10 * np.eye(order)
    shocks = (
        spread * np.linalg.cholesky(correlation) @ rng.standard_normal((size + 1, order, count))
    )
    draws = LinearRecursion(transition).forward(shocks.transpose(2, 0, 1).copy())[:, :-1, 0]
    if backend.seasons:
        regressors = backend.seasons.regressors(backend.times)
        draws += rng.standard_normal((count, len(regressors))) @ regressors
    return draws.T
