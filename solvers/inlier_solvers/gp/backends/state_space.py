"""The back end for one input: a Matérn process in state-space form, exact in O(n)."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from inlier_solvers import chains
from inlier_solvers.chains import matern
from inlier_solvers.core.arrays import Array, Index
from inlier_solvers.gp.backends import Marginals
from inlier_solvers.gp.backends.features import inverse_root
from inlier_solvers.gp.kernels import Kernel
from inlier_solvers.series.seasons import Seasons
from inlier_solvers.series.volatility import Volatility

_SEASON_PRIOR_VARIANCE = 4.0


class Timeline:
    """Sorted times, and what is worth keeping of them while a prior's parameters change."""

    def __init__(self, times: Array) -> None:
        self.times, self.usual_gap = times, matern.usual_gap(times)
        self.gaps, self.kinds = matern.distinct_gaps(times)
        self._regressors: tuple[object, Array] | None = None

    def regressors(self, seasons: Seasons) -> Array:
        key = seasons.periods, id(seasons.harmonics), seasons.edges, id(seasons.local_time)
        if self._regressors is None or self._regressors[0] != key:
            self._regressors, self._seasons = (key, seasons.regressors(self.times)), seasons
        return self._regressors[1]

    def __reduce__(self) -> tuple[type, tuple[Array]]:
        return Timeline, (self.times,)


@dataclass(frozen=True)
class StateSpace:
    """A Matérn process along a `timeline`, which starts afresh at each of `breaks`. Between those
    it varies about the `centres`.

    Its driving noise is multiplied by the volatility to the `exponent`, and `seasons` add to it.
    """

    kernel: Kernel
    timeline: Timeline
    breaks: Array = field(default_factory=lambda: np.empty(0))
    volatility: Volatility | None = None
    exponent: float = 1.0
    seasons: Seasons | None = None
    centres: Array = field(default_factory=lambda: np.zeros(1))

    @property
    def times(self) -> Array:
        return self.timeline.times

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
        exponent = [0.0, 1.5] if self.volatility else [self.exponent] * 2
        return np.vstack([self.kernel.bounds(), exponent, seasonal])

    def cost(self) -> tuple[float, Array]:
        """A length scale that the gaps cannot resolve is only noise by another name."""
        cost, gradient = self.kernel.cost()
        unresolved = 6 * self.timeline.usual_gap / float(self.kernel.length_scales[0])
        cost += unresolved + 2 * (self.exponent - 1) ** 2
        gradient = np.append(gradient - [0, unresolved], 4 * (self.exponent - 1))
        cost += self.volatility.cost if self.volatility else 0.0
        if self.seasons is None:
            return cost, gradient
        offsets = self.seasons.logs - self.seasons.prior_mean
        cost += self.seasons.occam + float(offsets @ offsets) / (2 * _SEASON_PRIOR_VARIANCE)
        return cost, np.append(gradient, offsets / _SEASON_PRIOR_VARIANCE)

    def curvature(self, freedom: float) -> Array:
        """Dense readings fix variance / ℓ^(2 order − 1) far better than either factor."""
        ridge = np.array([1, 1 - 2 * self.order])
        lively = np.mean(self.volatility.logs**2) if self.volatility else 0.0
        seasonal = np.square(self.seasons.design).sum(axis=0) / 4 if self.seasons else []
        curvature = np.diag(
            np.concatenate([[0, 1 + freedom / 20, 4 + freedom * lively / 2], seasonal])
        )
        curvature[:2, :2] += freedom / 3 * np.outer(ridge, ridge)
        return curvature

    def condition(self, Y: Array, weights: Array) -> "StateSpacePosterior":
        return StateSpacePosterior(self, Y, weights)

    @cached_property
    def scaled_gaps(self) -> Array:
        rate = np.sqrt(2 * self.order - 1) / self.kernel.length_scales[0]
        return np.minimum(self.timeline.gaps * rate, matern.FORGOTTEN)

    @cached_property
    def steps(self) -> matern.Steps:
        transitions, added = matern.discretise(self.order, self.scaled_gaps)
        kinds = self.timeline.kinds.copy()
        after = np.searchsorted(self.times, self.breaks, side="right")
        kinds[after[after < len(kinds)]] = 0
        return matern.Steps(transitions, self.kernel.variance * added, kinds)

    @cached_property
    def log_volatility(self) -> Array:
        """Of each move. Up to its first reading, a piece is drawn from the prior as it is."""
        if self.volatility is None:
            return np.zeros(len(self.times))
        read = np.append(self.volatility.times, np.inf)
        firsts = read[np.searchsorted(read, np.append(-np.inf, self.breaks))]
        is_later = self.times > firsts[np.searchsorted(self.breaks, self.times)]
        return self.volatility.at(self.times) * is_later

    @property
    def mean(self) -> Array:
        """Of the process at each time, (n, 1)."""
        return self.centres_at(self.times)[:, None]

    def centres_at(self, times: Array) -> Array:
        if not self.centres.any():
            return np.zeros(len(times))
        return self.centres[np.searchsorted(self.breaks, times)]

    @property
    def gains(self) -> Array:
        return np.exp(self.exponent * self.log_volatility)

    @property
    def regressors(self) -> Array:
        """Scaled so that their coefficients are N(0, 1)."""
        assert self.seasons is not None
        return self.timeline.regressors(self.seasons) * self.seasons.sizes


class StateSpacePosterior:
    """The exact posterior. The regressors' coefficients are integrated out by generalised least
    squares on their innovations (Durbin and Koopman 2012, section 6.2.3), for one output.

    `regression` is their fit to each reading, and `occam` the cost of having integrated them out.
    """

    def __init__(self, backend: StateSpace, Y: Array, weights: Array) -> None:
        self.backend, self.Y, self._centred = backend, Y, Y - backend.mean
        self.weights = np.where(weights > 1e-30, weights, 0.0)  # subnormal products are slow
        self.coefficients, self._root = np.empty(0), np.empty((0, 0))
        self.regression, self.occam = np.zeros(len(Y)), 0.0
        self._filtering = backend.steps, backend.gains, self.weights
        with_seasons = self._regress() if backend.seasons else None
        smoothed, without = chains.smooth(*self._filtering, self._columns())
        self.evidence = without if with_seasons is None else with_seasons
        outputs = Y.shape[1]
        spread = smoothed.residuals[:, outputs:]
        seasonal = np.einsum("ij,ij->i", spread, spread)
        self.marginals = Marginals(
            Y - smoothed.residuals[:, :outputs], smoothed.variance + seasonal
        )
        self.leverage = np.minimum(self.weights * seasonal, 0.75)  # of the regressors
        self._others = np.maximum(smoothed.others - self.weights * seasonal, 1e-6 * smoothed.others)

    @property
    def curve(self) -> "StateSpaceCurve":
        backend = replace(self.backend)  # without what it has cached
        return StateSpaceCurve(backend, self.Y, self.weights, self.coefficients, self.marginals)

    def leave_one_out(self) -> Marginals:
        mean, variance = self.marginals
        return Marginals(self.Y - (self.Y - mean) / self._others[:, None], variance / self._others)

    def gradient(self) -> Array:
        backend = self.backend
        smoothed = chains.smooth(*self._filtering, self._columns(), self.Y.shape[1])[0]
        transition_rate, added_rate = matern.rates(backend.order, backend.steps.transitions)
        by_gap = smoothed.by_transition * transition_rate
        by_gap += smoothed.by_added * added_rate * backend.kernel.variance
        by_length = -by_gap.sum(axis=(1, 2)) @ backend.scaled_gaps
        by_size = smoothed.by_log_gain
        gradient = np.array([by_size.sum(), by_length, by_size @ backend.log_volatility])
        if backend.seasons is None:
            return gradient
        squares = self.coefficients**2 + np.square(self._root).sum(axis=0)  # E β²
        return np.append(gradient, (squares - 1) @ backend.seasons.design)

    def best_prior(self, kernel: Kernel) -> StateSpace:
        """This one with another kernel, at the best of several length scales from two gaps up."""
        left, backend = self._centred - self.regression[:, None], self.backend

        def score(prior: StateSpace) -> float:
            whitened, occam = chains.whiten(prior.steps, prior.gains, self.weights, left)
            return -(left.shape[1] * occam + np.vdot(whitened, whitened)) / 2 - prior.cost()[0]

        shortest = max(2 * backend.timeline.usual_gap, 1e-7)
        lengths = (kernel.length_scales * 2.0 ** np.arange(-4, 8)[:, None]).clip(shortest, 1e3)
        kernels = (replace(kernel, length_scales=one) for one in np.unique(lengths, axis=0))
        return max((replace(backend, kernel=one) for one in kernels), key=score)

    def _regress(self) -> float:
        """Solves for the coefficients, and returns the evidence."""
        regressors = self.backend.regressors
        whitened, occam = chains.whiten(*self._filtering, np.hstack([self._centred, regressors]))
        gram = whitened.T @ whitened
        self._root, log_determinant = inverse_root(gram[1:, 1:], 1.0)
        self.coefficients = self._root.T @ (self._root @ gram[0, 1:])
        self.regression = regressors @ self.coefficients
        self.occam = log_determinant / 2
        left = whitened[:, 0] - whitened[:, 1:] @ self.coefficients
        return -float(occam + left @ left + self.coefficients @ self.coefficients) / 2 - self.occam

    def _columns(self) -> Array:
        """y − Φβ̂, and Φ times a root of the covariance of β."""
        if self.backend.seasons is None:
            return np.ascontiguousarray(self._centred)
        mixing = np.column_stack([self.coefficients, self._root.T])
        columns = self.backend.timeline.regressors(self.backend.seasons) @ (
            self.backend.seasons.sizes[:, None] * mixing
        )
        columns[:, 0] = self._centred[:, 0] - columns[:, 0]
        return columns


@dataclass
class StateSpaceCurve:
    """The prior and its weighted readings. New times join the series as readings of no weight."""

    backend: StateSpace
    Y: Array
    weights: Array
    coefficients: Array  # of the regressors
    marginals: Marginals
    # A plot asks for the curve, the noise and the trend at the same times, and one pass serves all.
    _last_prediction: tuple[Array, Array, Array] | None = field(default=None, init=False)

    @property
    def kernel(self) -> Kernel:
        return self.backend.kernel

    def predict(self, X: Array) -> Marginals:
        last = self._last_prediction
        if last is None or not np.array_equal(last[0], X):
            backend, Y, weights, asked = self._joined(X[:, 0])
            fit = self if backend is self.backend else backend.condition(Y, weights)
            last = X.copy(), fit.marginals.mean[asked], fit.marginals.variance[asked]
            self._last_prediction = last
        return Marginals(last[1].copy(), last[2].copy())

    def season(self, X: Array) -> Array:
        """The periodic part of the mean, (n,)."""
        if (seasons := self.backend.seasons) is None:
            return np.zeros(len(X))
        periodic = slice(seasons.trend_terms, None)
        return (
            seasons.regressors(X[:, 0])[:, periodic] @ (self.coefficients * seasons.sizes)[periodic]
        )

    def covariance(self, X: Array) -> Array:
        """Faint extra readings of weight ε move the mean by M = (C⁻¹ + εI)⁻¹ ε, which gives C."""
        times, places = np.unique(X[:, 0], return_inverse=True)
        backend, _, weights, asked = self._joined(times)
        backend, weights = replace(backend, centres=np.zeros(1)), weights.copy()
        faint = 0.5 / self.predict(times[:, None]).variance.sum()
        weights[asked] += faint
        moved = np.empty((len(times), len(times)))
        batches = len(times) if backend.seasons else len(times) // 50 + 1
        for columns in np.array_split(np.arange(len(times)), batches):
            readings = np.zeros((len(weights), len(columns)))
            readings[asked[columns], np.arange(len(columns))] = faint / weights[asked[columns]]
            moved[:, columns] = backend.condition(readings, weights).marginals.mean[asked]
        covariance = np.linalg.solve(np.eye(len(times)) - moved, moved) / faint
        return ((covariance + covariance.T) / 2)[np.ix_(places, places)]

    def sample(self, X: Array, count: int, rng: np.random.Generator) -> Array:
        """Matheron's rule: a prior draw, plus the fit to what that draw leaves of the readings."""
        (backend, Y, weights, asked), outputs = self._joined(X[:, 0]), self.Y.shape[1]
        draws = chains.simulate(backend.steps, backend.gains, count * outputs, rng)
        if backend.seasons:
            draws += backend.regressors @ rng.standard_normal((len(self.coefficients), count))
        noise = rng.standard_normal(draws.shape) / np.sqrt(np.where(weights, weights, 1))[:, None]
        left = np.tile(Y, count) - draws - noise
        for columns in np.split(np.arange(count * outputs), count if backend.seasons else 1):
            draws[:, columns] += backend.condition(left[:, columns], weights).marginals.mean
        return draws[asked].reshape(len(X), count, outputs).swapaxes(0, 1)

    def _joined(self, new: Array) -> tuple[StateSpace, Array, Array, Index]:
        """The prior, readings and weights with the times that they lack, and where `new` is."""
        times = self.backend.times
        at = np.searchsorted(times, new).clip(max=len(times) - 1)
        missing = np.unique(new[times[at] != new])
        if len(missing) == 0:
            return self.backend, self.Y, self.weights, at
        slots = np.searchsorted(times, missing)
        backend = replace(self.backend, timeline=Timeline(np.insert(times, slots, missing)))
        Y, weights = np.insert(self.Y, slots, 0, axis=0), np.insert(self.weights, slots, 0)
        return backend, Y, weights, np.searchsorted(backend.times, new)
