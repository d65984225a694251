"""The inliers' noise variance, which may follow an input, the curve's level or its volatility."""

from dataclasses import dataclass, field, replace
from functools import cache
from math import exp

import numpy as np

from inlier_solvers.core.arrays import Array

SMALLEST_VARIANCE = 1e-8  # in scaled units
_SLOPE_VARIANCE = 2.0
LEVEL = -1  # in place of an input's number: the noise follows the curve's level


@dataclass(frozen=True)
class Volatility:
    """A series' calm and lively stretches: a log variance, 0 where it is typical.

    `logs[i]` holds from `times[i − 1]` to `times[i]`; beyond the ends it is 0. `price` is what
    the ELBO pays for them, for each reading.
    """

    times: Array
    logs: Array
    price: float = 0.0

    def at(self, times: Array) -> Array:
        return self.logs[np.searchsorted(self.times, times)]

    def raised(self, low: float, high: float, log: float, price: float) -> "Volatility":
        """With one more lively stretch."""
        times = np.union1d(self.times, [low, high])
        logs = self.at(times) + log * ((times > low) & (times <= high))
        return Volatility(times, np.append(logs, 0), self.price + price)


@dataclass(frozen=True)
class Noise:
    """log σ² is piecewise linear in a covariate, with the values `logs` at `knots`.

    One knot is the paper's constant noise. Neighbouring logs differ by a shared slope plus N(0, 1),
    and `occam` is the cost of integrating them out. σ² is also multiplied by the volatility to the
    `exponent`, and `floor` is added to it.
    """

    logs: Array
    knots: Array = field(default_factory=lambda: np.zeros(1))
    covariate: int = 0
    occam: float = 0.0
    volatility: Volatility | None = None
    exponent: float = 0.0
    floor: float = 0.0
    is_fixed: bool = False

    @property
    def varies(self) -> bool:
        return len(self.logs) > 1

    @property
    def typical(self) -> float:
        return exp(sorted(self.logs)[len(self.logs) // 2]) + self.floor

    def variance(self, X: Array, level: Array) -> Array:
        """σ² at the rows of X, where the curve is at `level`."""
        if not (self.varies or self.volatility):
            return np.full(len(X), exp(self.logs[0]) + self.floor)
        logs = np.interp(self._covariate(X, level), self.knots, self.logs)
        if self.volatility:
            logs += self.exponent * self.volatility.at(X[:, 0])
        return np.exp(logs) + self.floor

    def design(self, X: Array, level: Array) -> Array:
        """The derivatives of log(σ² − floor) in `parameters`, (parameters, n)."""
        if not (self.varies or self.volatility):
            return np.ones((1, len(X)))
        covariate = self._covariate(X, level)
        hats = [np.interp(covariate, self.knots, one) for one in np.eye(len(self.knots))]
        return np.array(hats + ([self.volatility.at(X[:, 0])] if self.volatility else []))

    def scaled(self, factor: float) -> "Noise":
        """The same shape at another size, unless the user has fixed it."""
        if self.is_fixed:
            return self
        shift = max(np.log(max(factor, 1e-300)), np.log(SMALLEST_VARIANCE) - self.logs.min())
        return replace(self, logs=self.logs + shift)

    @property
    def parameters(self) -> Array:
        return np.append(self.logs, self.exponent) if self.volatility else self.logs

    def with_parameters(self, parameters: Array) -> "Noise":
        exponent = float(parameters[-1]) if self.volatility else 0.0
        return replace(self, logs=parameters[: len(self.logs)], exponent=exponent)

    def bounds(self) -> Array:
        """The least and the most of each parameter, (parameters, 2)."""
        if self.is_fixed:
            return np.column_stack([self.parameters] * 2)
        exponent = [[0.0, 1.0]] if self.volatility else []
        return np.array([[np.log(SMALLEST_VARIANCE), 28.0]] * len(self.logs) + exponent)

    def precision(self) -> Array:
        """Of the parameters' prior, which is flat in their overall size and in the exponent."""
        return _random_walk(len(self.logs), len(self.parameters))

    @property
    def cost(self) -> float:
        """What the ELBO pays for letting the noise vary."""
        if not self.varies:
            return 0.0
        return self.occam + float(self.parameters @ self.precision() @ self.parameters) / 2

    def _covariate(self, X: Array, level: Array) -> Array:
        return level if self.covariate == LEVEL else X[:, self.covariate]


@cache
def _random_walk(knots: int, parameters: int) -> Array:
    steps = np.diff(np.eye(parameters)[:knots], axis=0)
    return steps.T @ np.linalg.solve(np.eye(knots - 1) + _SLOPE_VARIANCE, steps)
