"""Matérn processes as Markov chains.

With time in units of ℓ / √(2k − 1), the process of order k solves (d/dt + 1)ᵏ f = white noise.
The state is f, (d/dt + 1) f, ..., in which the transition has a closed form.
"""

from functools import cache
from math import factorial

import numpy as np
from scipy.special import gammainc

from inlier_solvers.core.arrays import Array

ORDERS = {"matern12": 1, "matern32": 2, "matern52": 3}
FORGOTTEN = 300.0  # a gap across which nothing is remembered


@cache
def stationary_covariance(order: int) -> Array:
    """∫ e^−2t t^a t^b / (a! b!) dt for the states' powers a and b, scaled so that var f = 1."""
    powers = range(order - 1, -1, -1)
    covariance = np.array(
        [
            [factorial(a + b) / (factorial(a) * factorial(b) * 2 ** (a + b)) for b in powers]
            for a in powers
        ]
    )
    return covariance / covariance[0, 0]


def discretise(order: int, gaps: Array) -> tuple[Array, Array]:
    """The transition A and the added covariance Q across each gap, both (order, order, n).

    Entry (i, j) of Q is the stationary one times the incomplete gamma function
    P(2 order − 1 − i − j, 2 gap). The usual P∞ − A P∞ Aᵀ would lose every digit on a short gap.
    """
    terms = [np.where(gaps < FORGOTTEN, np.exp(-gaps), 0.0)]  # e^−gap gap^k / k!
    for k in range(1, 2 * order - 1):
        terms.append(terms[-1] * gaps / k)
    shares = [-np.expm1(-2 * gaps) if order == 1 else gammainc(2 * order - 1, 2 * gaps)]
    for k in range(2 * order - 2, 0, -1):
        shares.append(shares[-1] + 2**k * terms[0] * terms[k])

    transition = np.zeros((order, order, len(gaps)))
    added = np.empty_like(transition)
    for i, j in np.ndindex(order, order):
        added[i, j] = stationary_covariance(order)[i, j] * shares[i + j]
        if j >= i:
            transition[i, j] = terms[j - i]
    return transition, added


def rates(transition: Array) -> tuple[Array, Array]:
    """The derivatives of `discretise` in the gap."""
    by_transition = -transition
    by_transition[:-1] += transition[1:]
    driven = transition[:, -1]
    density = 2 * stationary_covariance(len(transition))[-1, -1]
    return by_transition, density * driven[:, None] * driven
