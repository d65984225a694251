"""The Kalman filter and smoother on one piece of a series (Durbin and Koopman 2012, chapter 4).

The first entry of the state is f. Several columns of readings share the covariances, so the
outputs and any regressors pass through together, as (columns, n).
"""

from typing import NamedTuple

import numpy as np

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends.recursions import (
    LinearRecursion,
    Steps,
    predicted_covariances,
    product,
)


class Message(NamedTuple):
    """Passed between pieces: the filter's (a, P) forwards, or the smoother's (r, N) backwards."""

    vectors: Array  # (columns, k)
    matrix: Array  # (k, k)


class Filter:
    """Step i weighs reading i, then moves on to the next reading's time."""

    def __init__(
        self, transition: Array, added: Array, weights: Array, columns: Array, start: Message
    ) -> None:
        precision = np.zeros_like(transition)
        precision[0, 0] = weights
        steps = Steps(transition, added, precision)
        covariances = predicted_covariances(start.matrix[..., None], steps)
        self.transition, self.weights, self.covariance = transition, weights, covariances[..., :-1]
        self.shrink = 1 / (1 + weights * self.covariance[0, 0])
        self.precision = weights * self.shrink  # of the innovations, 1/F
        self.carried = np.einsum("ijn,jn->in", transition, self.covariance[:, 0])
        gain = self.carried * self.precision
        self.closed_loop = transition.copy()  # L = A − K e₀ᵀ
        self.closed_loop[:, 0] -= gain
        self.recursion = LinearRecursion(self.closed_loop)

        inputs = np.empty((len(columns), len(weights) + 1, len(transition)))
        inputs[:, 0] = start.vectors
        for i, row in enumerate(gain):
            np.multiply(columns, row, out=inputs[:, 1:, i])
        states = self.recursion.forward(inputs)
        self.states, self.innovations = states[:, :-1], columns - states[:, :-1, 0]
        self.end = Message(states[:, -1].copy(), covariances[..., -1].copy())


class Smoother:
    """The backward pass, for the columns `mixing` @ those of the filter."""

    def __init__(self, filtered: Filter, mixing: Array, end: Message) -> None:
        self.filtered, self.mixing = filtered, mixing
        order, _, count = filtered.transition.shape
        innovations = mixing @ filtered.innovations
        inputs = np.zeros((len(mixing), count + 1, order))
        inputs[:, :-1, 0], inputs[:, -1] = innovations * filtered.precision, end.vectors
        self.pulls = filtered.recursion.backward(inputs)

        # Nᵢ = e₀e₀ᵀ/F + Lᵀ Nᵢ₊₁ L is linear in the entries of N.
        loop = filtered.closed_loop
        squared = np.einsum("ijn,kln->ikjln", loop, loop).reshape(order**2, order**2, count)
        inputs = np.zeros((1, count + 1, order**2))
        inputs[0, :-1, 0], inputs[0, -1] = filtered.precision, end.matrix.ravel()
        stiffness = LinearRecursion(squared).backward(inputs)[0].T.reshape(order, order, -1)
        self.stiffness = np.ascontiguousarray(stiffness[..., 1:])
        self.start = Message(self.pulls[:, 0].copy(), stiffness[..., 0].copy())

        cross = filtered.carried * filtered.shrink
        learnt = np.einsum("in,ijn,jn->n", cross, self.stiffness, cross)
        self.residuals = innovations * filtered.shrink
        for i, row in enumerate(cross):
            self.residuals -= self.pulls[:, 1:, i] * row
        self.variance = np.maximum(filtered.covariance[0, 0] * filtered.shrink - learnt, 0)
        self.others = filtered.shrink + filtered.weights * learnt  # 1 − w var, without cancelling

    def gradients(self, outputs: int) -> tuple[Array, Array]:
        """Of the log evidence, in each step's transition and added covariance (Koopman 1993)."""
        filtered, after = self.filtered, self.pulls[:, 1:].transpose(1, 2, 0)

        def summed(others: Array) -> Array:
            return (after @ others.swapaxes(0, 1)).transpose(1, 2, 0)

        states = np.tensordot(self.mixing, filtered.states, 1)
        inner = summed(self.pulls[:, :-1]) - outputs * product(self.stiffness, filtered.closed_loop)
        by_transition = summed(states) + product(inner, filtered.covariance)
        return by_transition, (summed(self.pulls[:, 1:]) - outputs * self.stiffness) / 2
