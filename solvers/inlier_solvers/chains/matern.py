"""Matérn processes as Markov chains.

With time in units of ℓ / √(2k − 1), the process of order k solves (d/dt + 1)ᵏ f = white noise.
The state is f, (d/dt + 1) f, ..., in which the transition has a closed form. Every state is padded
to three entries, so that one compiled loop serves all orders.
"""

from functools import cache
from math import factorial
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc

from inlier_solvers.core.arrays import Array, Index

ORDERS = {"matern12": 1, "matern32": 2, "matern52": 3}
SIZE = 3
FORGOTTEN = 300.0  # a gap across which nothing is remembered


class Steps(NamedTuple):
    """The move to reading i is x ← A x + N(0, Q), with the A and Q of `kinds[i]`.

    Most series have only a few distinct gaps. Kind 0 forgets the past and draws from the prior, as
    the move to the first reading does.
    """

    transitions: Array  # (kinds, SIZE, SIZE)
    added: Array
    kinds: Index


def distinct_gaps(times: Array) -> tuple[Array, Index]:
    """The gaps of sorted times, to six digits and after an infinite one, and each move's kind."""
    digits, powers = np.frexp(np.diff(times))
    gaps, kinds = np.unique(np.ldexp(np.rint(digits * 2**23) / 2**23, powers), return_inverse=True)
    return np.append(np.inf, gaps), np.append(0, kinds + 1)


def usual_gap(times: Array) -> float:
    """The median time between sorted readings that are not simultaneous."""
    gaps = np.diff(times[:10_000])
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 0.0


@cache
def stationary_covariance(order: int) -> Array:
    """∫ e^−2t t^a t^b / (a! b!) dt for the states' powers a and b, scaled so that var f = 1."""
    covariance = np.zeros((SIZE, SIZE))
    for i, j in np.ndindex(order, order):
        a, b = order - 1 - i, order - 1 - j
        covariance[i, j] = factorial(a + b) / (factorial(a) * factorial(b) * 2 ** (a + b))
    return covariance / covariance[0, 0]


def discretise(order: int, gaps: Array) -> tuple[Array, Array]:
    """The transition A and the added covariance Q across each gap, both (n, SIZE, SIZE).

    Entry (i, j) of Q is the stationary one times the incomplete gamma function
    P(2 order − 1 − i − j, 2 gap). The usual P∞ − A P∞ Aᵀ would lose every digit on a short gap.
    """
    terms = [np.where(gaps < FORGOTTEN, np.exp(-gaps), 0.0)]  # e^−gap gap^k / k!
    for k in range(1, 2 * order - 1):
        terms.append(terms[-1] * gaps / k)
    shares = [-np.expm1(-2 * gaps) if order == 1 else gammainc(2 * order - 1, 2 * gaps)]
    for k in range(2 * order - 2, 0, -1):
        shares.append(shares[-1] + 2**k * terms[0] * terms[k])

    transition, added = np.zeros((2, len(gaps), SIZE, SIZE))
    for i in range(order):
        for j in range(order):
            added[:, i, j] = shares[i + j]
            if j >= i:
                transition[:, i, j] = terms[j - i]
    return transition, added * stationary_covariance(order)


def rates(order: int, transition: Array) -> tuple[Array, Array]:
    """The derivatives of `discretise` in the gap."""
    by_transition = -transition
    by_transition[:, :-1] += transition[:, 1:]
    driven = transition[:, :, order - 1]
    density = 2 * stationary_covariance(order)[order - 1, order - 1]
    return by_transition, density * driven[:, :, None] * driven[:, None]
