"""Stochastic inference. Its speed and memory at scale are in tests/benchmarks/gp_speed.py."""

import tracemalloc
import warnings
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inlier_data.curves import make_curve
from inlier_solvers import RobustGP
from inlier_solvers.gp.arguments import make_problem
from inlier_solvers.gp.families import FAMILIES as LIKELIHOODS
from inlier_solvers.gp.inference import update_curve, update_indicators, update_noise, update_share
from inlier_solvers.gp.paper import initialise
from inlier_solvers.gp.svi import Running
from inlier_solvers.gp.svi_schedule import minibatches
from inlier_solvers.gp.training import Training
from inlier_solvers.metrics import mae

pytestmark = pytest.mark.filterwarnings("error")

GRID = np.linspace(-2.5, 2.5, 300)[:, None]
DATA = make_curve(n_inliers=1000, outlier_ratio=0.7)
X, TRUTH = DATA.x[:, None], DATA.truth(GRID[:, 0])


def test_a_full_step_on_all_rows_is_the_batch_update_and_minibatches_estimate_it():
    problem = make_problem(RobustGP(method="paper").get_params(), Training(X, DATA.y))
    state = initialise(problem, problem.rows(), 0.5, 0.3)
    running = Running.of(len(X), state.backend.basis, state)

    stepped = running.towards(running.estimate(running.judged(state.rows)), 1.0)
    judged = update_indicators(state)
    expected = update_curve(update_noise(update_share(judged)))
    assert_allclose(stepped.coefficients.mean, expected.posterior.coefficients.mean, atol=1e-7)
    assert_allclose(stepped.likelihood.beta, expected.likelihood.beta)

    thirds = [running.judged(state.rows[part]) for part in np.split(np.arange(len(X)), 3)]
    assert_allclose(np.mean([running.estimate(one).gram for one in thirds], axis=0), stepped.gram)
    assert np.mean([running.elbo(one) for one in thirds]) == pytest.approx(judged.elbo)


def test_a_pass_meets_every_row_once_and_each_batch_spans_the_file():
    batches = list(islice(minibatches(1000, 50, np.random.default_rng(0)), 20))
    assert_array_equal(np.sort(np.concatenate(batches)), np.arange(1000))
    assert max(np.diff(batch).max() for batch in batches) < 60


@pytest.mark.parametrize("ratio", [0.4, 0.7])
def test_it_is_within_a_tenth_of_the_batch_error_on_the_paper_s_cases_even_if_sorted(ratio):
    data = make_curve(n_inliers=1000, outlier_ratio=ratio, seed=1)
    batch = mae(RobustGP(method="batch").fit(data.x[:, None], data.y).predict(GRID), TRUTH)
    for order, cold in (np.argsort(data.x), False), (np.argsort(data.y), True):
        model = RobustGP(method="svi", cold_start=cold).fit(data.x[order, None], data.y[order])
        assert mae(model.predict(GRID), TRUTH) < 1.1 * batch
        assert np.mean((model.inlier_probability_ > 0.5) == data.is_inlier[order]) > 0.95


def test_from_a_cold_start_the_field_tightens_around_the_curve():
    snapshots = list(RobustGP(method="svi", cold_start=True, batch_size=256).iterate(X, DATA.y))
    noise = [snapshot.noise_std for snapshot in snapshots]
    assert noise[0] > 2 * noise[12] > 4 * noise[-1]
    assert noise[-1] == pytest.approx(0.1, rel=0.1)
    assert [snapshot.points_seen for snapshot in snapshots[:3]] == [256, 512, 768]
    assert all(len(s.inlier_probability) == len(s.batch) == 256 for s in snapshots[:-1])
    assert len(snapshots[-1].inlier_probability) == len(X)


@pytest.mark.parametrize(("decay", "batch_size"), [(0, 1), (0, 256), (2, 1), (2, 256)])
def test_both_extremes_of_the_schedule_stay_finite(decay, batch_size):
    model = RobustGP(method="svi", cold_start=True, step_decay=decay, batch_size=batch_size)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        snapshots = list(model.iterate(X, DATA.y))
    assert snapshots[9].step_size == pytest.approx(10.0**-decay)
    assert np.isfinite([(s.elbo, s.noise_std, *s.beta) for s in snapshots]).all()
    assert np.isfinite(model.predict(GRID, return_std=True)).all()


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_every_likelihood_reaches_its_batch_fit(likelihood):
    data = make_curve(n_inliers=1100, outlier_ratio=0.1)
    fits = [
        RobustGP(likelihood, method, "rbf").fit(data.x[:, None], data.y)
        for method in ("batch", "svi")
    ]
    (mean, std), other = fits[0].predict(GRID, return_std=True), fits[1].predict(GRID)
    assert mae(other, mean) < std.mean()
    assert fits[1].noise_std_ == pytest.approx(fits[0].noise_std_, rel=0.03)


def test_the_seed_fixes_the_result():
    fits = [RobustGP(method="svi", random_state=seed).fit(X, DATA.y).elbo_ for seed in (1, 1, 2)]
    assert_array_equal(fits[0], fits[1])
    assert fits[0][0] != fits[2][0]


@pytest.mark.slow
def test_a_memory_map_is_not_copied(tmp_path):
    rng, size = np.random.default_rng(0), 1_000_000
    mapped = np.lib.format.open_memmap(tmp_path / "table.npy", "w+", np.float32, (size, 2))
    mapped[:, 0] = np.linspace(0, 3, size)
    mapped[:, 1] = np.sin(mapped[:, 0]) + 0.1 * rng.normal(size=size)
    mapped[::2, 1] = rng.uniform(-5, 5, size // 2)
    mapped.flush()
    table = np.load(tmp_path / "table.npy", mmap_mode="r")
    tracemalloc.start()
    try:
        model = RobustGP(method="svi", n_inducing=8).fit(table[:, :1], table[:, 1])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3 * model.inlier_probability_.nbytes  # a copy in doubles would add two of those
    assert_allclose(model.predict([[0.5], [2.0]]), np.sin([0.5, 2.0]), atol=0.003)


@pytest.mark.parametrize(("method", "used"), [("auto", "svi"), ("batch", "batch")])
def test_large_inputs_are_searched_on_a_subset_and_fitted_on_all_rows(method, used):
    data = make_curve(n_inliers=5500)
    model = RobustGP(method=method).fit(data.x[:, None], data.y)
    assert model.method_ == used
    assert len(model.inlier_probability_) == 11_000
    assert mae(model.predict(GRID), TRUTH) < 0.007
