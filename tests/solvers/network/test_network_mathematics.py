"""The fast algebra against dense formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import cholesky_banded
from scipy.stats import multivariate_normal

from inlier_data.networks import make_network
from inlier_solvers.chains.banded import inverse_diagonal
from inlier_solvers.chains.episodes import AGREES, Residual, best_endings, left_out
from inlier_solvers.network.bands import Bands
from inlier_solvers.network.factors import fit_factors
from inlier_solvers.network.process import Process
from inlier_solvers.network.smoother import Smoother, gap_variance
from inlier_solvers.network.start import static_factors
from inlier_solvers.network.weather import Weather

SENSORS, LEVEL_VARIANCE = 4, 1e5  # the means' flat prior, nearly


@pytest.fixture(scope="module")
def case():
    return fitted_case((12.0,))


def fitted_case(periods):
    """A fitted process, a table with gaps, and the dense covariance of all its cells."""
    bands = Bands.of(95, SENSORS, periods)
    table = make_network(SENSORS, bands.size, noise=0.2).clean / 4
    table[:, 1] = np.roll(table[:, 1], 2)
    process = Process.fit(table, 0 * table, bands, static_factors(table))

    precisions = np.zeros((len(process.gains), SENSORS, SENSORS), dtype=complex)
    for band, one in zip(bands.bands, process.factors, strict=True):
        covariance = one.loadings @ one.loadings.conj().T + np.diag(one.own)
        precisions[band.bins] += band.weights[:, None, None] * np.linalg.inv(covariance)
    precisions *= process.gains[:, :, None] * process.gains[:, None]
    precisions[-1] = precisions[-1].real  # the shortest wave has no phase
    precisions[0] = np.eye(SENSORS) / LEVEL_VARIANCE / bands.size
    kernel = np.fft.irfft(np.linalg.inv(precisions), bands.size, axis=0)
    lags = np.subtract.outer(*[np.arange(bands.size)] * 2)
    dense = kernel[lags].transpose(0, 2, 1, 3).reshape(table.size, -1)

    gappy = np.where(np.random.default_rng(0).random(table.shape) < 0.1, np.nan, table)
    gappy[20:40, 0] = gappy[60:64] = np.nan
    return process, table, gappy, dense


def conditioned(dense, values, is_hidden):
    gain = np.linalg.solve(
        dense[np.ix_(~is_hidden, ~is_hidden)], dense[np.ix_(~is_hidden, is_hidden)]
    ).T
    covariance = dense[np.ix_(is_hidden, is_hidden)] - gain @ dense[np.ix_(~is_hidden, is_hidden)]
    return gain @ values[~is_hidden], covariance.diagonal()


def test_the_smoother_gives_the_dense_mean(case):
    process, table, gappy, dense = case
    mean = conditioned(dense, table.ravel(), np.isnan(gappy).ravel())[0]
    filled = Smoother(process, gappy).mean(np.zeros(table.shape), 200)
    assert_allclose(filled[np.isnan(gappy)], mean, atol=0.01)


def test_its_draws_have_the_dense_variance(case):
    process, table, gappy, dense = case
    variance = conditioned(dense, table.ravel(), np.isnan(gappy).ravel())[1]
    smoother = Smoother(process, gappy)
    draws = np.array(
        [smoother.scatter(0 * table, 50, seed)[np.isnan(gappy)] for seed in range(200)]
    )
    ratios = np.square(draws).mean(axis=0) / variance
    assert ratios.mean() == pytest.approx(1, abs=0.06) and np.abs(ratios - 1).max() < 0.4


def test_a_short_gap_of_one_sensor_has_nearly_the_dense_variance():
    process, table, _, dense = fitted_case(())
    is_gap = np.zeros(table.shape, dtype=bool)
    is_gap[[5, 30, 31, 32, 33], 2] = True
    variance = conditioned(dense, table.ravel(), is_gap.ravel())[1]
    assert_allclose(gap_variance(process.own_spectrum, is_gap)[is_gap], variance, rtol=0.2)


def test_the_expectation_is_the_dense_mean_given_the_other_sensors(case):
    process, table, _, dense = case
    mean = conditioned(dense, table.ravel(), np.arange(table.size) % SENSORS == 1)[0]
    difference = np.fft.rfft(process.expected(table)[:, 1] - mean)
    is_told = process.bands.season == 0  # the sensor's own mean and season are added to it
    assert_allclose(difference[is_told][1:], 0, atol=1e-4)


def test_bands_share_out_every_frequency():
    bands = Bands.of(2000, 10, (24.0, 168.0))
    total = sum(np.bincount(one.bins, one.weights, len(bands.season)) for one in bands.bands)
    assert_allclose(total[1:], 1, atol=1e-6)


@pytest.mark.parametrize("rank", [0, 1, 5])
def test_factor_analysis_finds_the_rank_and_the_own_variances(rank):
    rng, own = np.random.default_rng(rank), np.geomspace(0.2, 2, 30)
    table = rng.standard_normal((2000, rank)) @ rng.standard_normal((rank, 30))
    factors = fit_factors(np.cov((table + rng.standard_normal((2000, 30)) * own**0.5).T), 2000)
    assert factors.rank == rank
    assert_allclose(factors.own, own, rtol=0.2)
    inverse = np.linalg.inv(factors.loadings @ factors.loadings.T + np.diag(factors.own))
    assert_allclose(factors.precisions, inverse.diagonal())


def test_the_doubt_of_an_extrapolation_is_that_of_a_bayesian_regression():
    slow, is_learnt = np.random.default_rng(0).standard_normal((20, 4)), np.arange(20) < 15
    doubt = Weather.without(0, slow, (np.arange(20) + 0.5) / 20).doubt(
        slice(15, 20), is_learnt, 0.01
    )
    design = np.column_stack([np.ones(20), slow[:, 1:]])
    precision = design[:15].T @ design[:15] / (20 * 0.01) + np.diag([1 / 100, 3, 3, 3])
    asked = design[15:].mean(axis=0)
    assert doubt**2 == pytest.approx(asked @ np.linalg.solve(precision, asked), rel=1e-4)


def test_the_banded_inverse_has_the_dense_diagonal():
    banded = np.random.default_rng(0).random((4, 30)) + np.array([[6], [0], [0], [0]])
    dense = sum(np.diag(row[: 30 - at], -at) for at, row in enumerate(banded))
    inverse = np.linalg.inv(dense + np.tril(dense, -1).T)
    assert_allclose(inverse_diagonal(cholesky_banded(banded, lower=True)), inverse.diagonal())


@pytest.fixture
def gaussian_residual():
    rng = np.random.default_rng(0)
    times, noise = np.sort(rng.uniform(0, 40, 40)), np.full(40, 0.1)
    dense = np.exp(-np.abs(times[:, None] - times) / 3) + np.diag(noise)
    decay, never = np.exp(-np.diff(times, prepend=-np.inf) / 3), np.full(40, -50.0)
    arrays = (
        rng.multivariate_normal(0 * times, dense),
        0 * times,
        1 + 0 * times,
        decay,
        1 - decay**2,
        noise,
    )
    return Residual(times, *arrays, never, never, -50.0, 1e8, -np.log(2 * np.pi) / 2), dense


def test_with_no_episode_the_chain_has_the_dense_evidence(gaussian_residual):
    residual, dense = gaussian_residual
    last = best_endings(residual)[-1, 0]
    assert (last["kind"], last["start"]) == (AGREES, 0)
    assert last["score"] == pytest.approx(multivariate_normal(cov=dense).logpdf(residual.values))


def test_each_reading_is_predicted_as_by_the_dense_gp_without_it(gaussian_residual):
    residual, dense = gaussian_residual
    (mean, variance), inverse = left_out(residual, np.ones(40)), np.linalg.inv(dense)
    assert_allclose(residual.values - mean, inverse @ residual.values / inverse.diagonal())
    assert_allclose(variance + residual.noise, 1 / inverse.diagonal())
