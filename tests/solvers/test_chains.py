"""The compiled loops against dense formulas and sums over all paths."""

import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from inlier_solvers import chains
from inlier_solvers.chains import matern
from inlier_solvers.chains.regimes import LEVELS, LONGEST_SHIFT, REGIMES, Rates, Readings

TIMES = np.cumsum(np.random.default_rng(0).exponential(0.2, 8))
NOISE, SPIKES, SPIKE_DENSITY = 0.01, 0.1, 0.05


def steps_of(order):
    gaps, kinds = matern.distinct_gaps(TIMES)
    return matern.Steps(*matern.discretise(order, gaps.clip(max=matern.FORGOTTEN)), kinds)


def covariance(order):
    r = np.abs(TIMES[:, None] - TIMES)
    return [1, 1 + r, 1 + r + r**2 / 3][order - 1] * np.exp(-r)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_whitening_is_the_inverse_cholesky_factor(order):
    weights, columns = np.linspace(1, 50, 8), np.random.default_rng(1).normal(size=(8, 3))
    whitened, log_determinant = chains.whiten(steps_of(order), np.ones(8), weights, columns)
    total = covariance(order) + np.diag(1 / weights)
    assert_allclose(whitened, np.linalg.solve(np.linalg.cholesky(total), columns), atol=1e-5)
    assert log_determinant == pytest.approx(np.linalg.slogdet(total * weights)[1], abs=1e-5)


def spikes_alone(y, order, jump_rate=0.0):
    """The chain with equal levels and no shoulder; with no jumps, it is the paper's mixture."""
    ones, none = np.ones(8), np.zeros(8, bool)
    is_open = np.arange(8) > 0
    repeats = 0 * ones, none, 0 * ones, 0 * ones, 0 * ones
    densities = SPIKE_DENSITY * ones, SPIKE_DENSITY * ones
    readings = Readings(
        y, np.zeros(8, np.int8), NOISE * ones, 0 * ones, *densities, *repeats, ~none, is_open
    )
    parts, stay = np.array([1 - SPIKES, 0, 0, SPIKES]), np.eye(2 * LONGEST_SHIFT + 1)[LONGEST_SHIFT]
    levels, jumps = np.ones(LEVELS), np.full(REGIMES, jump_rate)
    rates = Rates(parts, np.ones(3), stay, jumps, levels, levels, 10.0, 1.0, 3.0, 0.0)
    lattice = chains.filter_regimes(steps_of(order), readings, rates)
    return lattice.evidence, chains.smooth_regimes(lattice)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_without_jumps_the_beam_agrees_with_a_sum_over_all_indicators(order):
    def exact(y):
        choices = np.array([(True, *rest) for rest in product([True, False], repeat=7)])
        logs = np.array([log_joint(y, is_right) for is_right in choices])
        return logsumexp(logs), np.exp(logs - logsumexp(logs)) @ ~choices

    def log_joint(y, is_right):
        kept = covariance(order)[np.ix_(is_right, is_right)] + NOISE * np.eye(is_right.sum())
        rates = np.where(is_right, 1 - SPIKES, SPIKES * SPIKE_DENSITY)[1:]
        return stats.multivariate_normal(cov=kept).logpdf(y[is_right]) + np.log(rates).sum()

    clean = 0.5 * np.sin(TIMES)
    spoiled = clean + np.array([0, 0, 0.4, 0, 0, 2.5, 0, 0])
    (first, _), (second, spike) = exact(clean), exact(spoiled)
    (ours_first, _), (ours_second, found) = spikes_alone(clean, order), spikes_alone(spoiled, order)
    assert_allclose(found.spike, spike, atol=0.04)
    # The first reading has a prior of its own, which is the same in both.
    assert ours_second - ours_first == pytest.approx(second - first, abs=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_each_reading_s_probabilities_add_up_to_one(seed):
    y = np.cumsum(np.random.default_rng(seed).standard_cauchy(8)) / 5
    evidence, found = spikes_alone(y, 2, jump_rate=0.02)
    assert np.isfinite(evidence)
    assert_allclose(found.regimes.sum(axis=1) + found.spike, 1, atol=1e-5)


def test_the_paper_s_method_and_the_first_steps_of_ours_do_not_load_the_compiler():
    program = """
import sys, numpy as np
from inlier_solvers import RobustGP
X = np.linspace(0, 5, 50)[:, None]
RobustGP(method="paper").fit(X, np.sin(X[:, 0]))
next(RobustGP().iterate(X, np.sin(X[:, 0])))
sys.exit("numba" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
