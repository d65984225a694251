"""The inliers' noise variance, which may follow an input, the curve's level or its volatility."""

from dataclasses import dataclass, field, replace
from functools import cache
from math import exp

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.series.volatility import Volatility

SMALLEST_VARIANCE = 1e-8  # in scaled units
KNOTS = 5
VARYING_COST = 3.0  # minus the log prior odds that the noise follows a given covariate
_SLOPE_VARIANCE = 2.0
LEVEL = -1  # in place of an input's number: the noise follows the curve's level


@dataclass(frozen=True)
class Noise:
    """log σ² is piecewise linear in a covariate, with the values `logs` at `knots`.

    One knot is the paper's constant noise. Neighbouring logs differ by a shared slope plus N(0, 1),
    and `occam` is the cost of integrating them out. σ² is also multiplied by the volatility to the
    `exponent`.
    """

    logs: Array
    knots: Array = field(default_factory=lambda: np.zeros(1))
    covariate: int = 0
    occam: float = 0.0
    volatility: Volatility | None = None
    exponent: float = 0.0
    is_fixed: bool = False

    @property
    def varies(self) -> bool:
        return len(self.logs) > 1

    @property
    def typical(self) -> float:
        lively = self.exponent * self.volatility.median if self.volatility else 0.0
        return exp(sorted(self.logs)[len(self.logs) // 2] + lively)

    def variance(self, X: Array, level: Array) -> Array:
        """σ² at the rows of X, where the curve is at `level`."""
        if not (self.varies or self.volatility):
            return np.full(len(X), exp(self.logs[0]))
        logs = np.interp(self._covariate(X, level), self.knots, self.logs)
        if self.volatility:
            logs += self.exponent * self.volatility.at(X[:, 0])
        return np.exp(logs)

    def design(self, X: Array, level: Array) -> Array:
        """The derivatives of log σ² in `parameters`, (parameters, n)."""
        if not (self.varies or self.volatility):
            return np.ones((1, len(X)))
        covariate = self._covariate(X, level)
        hats = [np.interp(covariate, self.knots, one) for one in np.eye(len(self.knots))]
        return np.array(hats + ([self.volatility.at(X[:, 0])] if self.volatility else []))

    def constant(self) -> "Noise":
        return replace(self, logs=np.array([np.median(self.logs)]), knots=np.zeros(1), occam=0.0)

    def following(self, covariate: int, values: Array, least: float) -> "Noise":
        """With knots at `least` apart, and flat unless it follows that covariate already. They are
        spaced half by rank and half by value, so that a long tail gets knots of its own.
        """
        values = np.sort(values)
        places = np.linspace(0, 1, len(values)) + (values - values[0]) / (np.ptp(values) or 1)
        knots = np.interp(np.linspace(0, places[-1], KNOTS), places, values)
        knots = knots[np.diff(knots, prepend=-np.inf) > least]
        logs = np.full(len(knots), np.median(self.logs))
        logs = np.interp(knots, self.knots, self.logs) if covariate == self.covariate else logs
        return replace(self, logs=logs, knots=knots, covariate=covariate)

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
