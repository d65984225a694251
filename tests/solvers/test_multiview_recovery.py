"""What the default fit finds in data whose truth is known."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

from benchmarks.multiview_peers import found_structure, oracle, robust_pca, true_structure
from inlier_data.views import CASES, NOISE_KINDS, Noise, corrupt, make_views
from inlier_solvers import MultiViewSubspace
from inlier_solvers.metrics import rrse
from inlier_solvers.multiview import inputs
from shared_data import shared_file


def error(model, clean, units=(1, 1, 1)):
    views = [view / unit for view, unit in zip(model.reconstruction_, units, strict=False)]
    return rrse(np.hstack(views), np.hstack(clean))


@pytest.fixture(scope="module")
def mixed():
    data = make_views(CASES["mixed"], seed=11)
    return data, MultiViewSubspace().fit(data.observed)


@pytest.mark.parametrize("case", CASES)
def test_each_noise_case_is_recovered_nearly_as_well_as_by_the_oracle(case):
    data, model = make_views(CASES[case], seed=20), MultiViewSubspace()
    snapshots = list(model.iterate(data.observed))
    allowed = 1.6 if "mixture" in case else 1.2
    assert error(model, data.clean) < allowed * rrse(oracle(data), np.hstack(data.clean))
    assert (model.rank_, model.converged_) == (5, True)
    assert found_structure(model) == true_structure(data)
    assert all(b.elbo >= a.elbo for a, b in pairwise(snapshots) if b.rank <= a.rank)


def test_components_have_the_true_widths_and_weights():
    model = MultiViewSubspace().fit(make_views(CASES["mixture"]).observed)
    found = [[(part.std, part.weight) for part in view] for view in model.noise_components_]
    truth = [[(0.1, 0.8), (1, 0.2)], [(0.1, 0.7), (3, 0.3)], [(0.3, 0.6), (3, 0.4)]]
    assert_allclose(found, truth, rtol=0.06)


def test_the_fast_method_agrees_with_the_papers_updates(mixed):
    data, fast = mixed
    paper = MultiViewSubspace(method="paper").fit(data.observed)
    assert error(paper, fast.reconstruction_) < 0.02 * error(fast, data.clean)
    assert_allclose(paper.explained_variance_ratio_[:, 5:], 0, atol=1e-4)
    difference = np.hstack(paper.outlier_probability_) - np.hstack(fast.outlier_probability_)
    assert np.abs(difference).mean() < 0.002


def test_the_baselines_differ_as_their_models_do(mixed):
    data, hdp = mixed
    shared, separate, gaussian = (
        MultiViewSubspace(noise).fit(data.observed) for noise in ("shared", "per-view", "gaussian")
    )
    assert found_structure(shared) == [[0, 1, 2]] * 3
    assert found_structure(separate) == [[0], [1, 2], [3, 4]]
    assert found_structure(gaussian) == [[0], [1], [2]]
    assert not np.any(gaussian.outlier_probability_)
    assert error(separate, data.clean) == pytest.approx(error(hdp, data.clean), rel=0.02)
    assert 1.3 * error(hdp, data.clean) < error(shared, data.clean) < error(gaussian, data.clean)


def test_outlier_probabilities_are_calibrated(mixed):
    data, model = mixed
    assert not model.outlier_probability_[0].any()
    probability, truth = model.outlier_probability_[1], data.views[1].is_outlier
    for low, high in pairwise([0, 0.05, 0.5, 0.95, 1]):
        chosen = (probability >= low) & (probability <= high)
        assert truth[chosen].mean() == pytest.approx(probability[chosen].mean(), abs=0.1)


def test_the_reconstructions_band_covers_the_signal(mixed):
    data, model = mixed
    misses = np.abs(np.hstack(model.reconstruction_) - np.hstack(data.clean))
    assert 0.92 < np.mean(misses < 1.96 * np.hstack(model.reconstruction_std_)) < 0.97


@pytest.mark.parametrize("case", ["iid", "sparse 30%", "mixture, missing", "opaque block"])
def test_pure_noise_has_rank_zero(case):
    assert MultiViewSubspace().fit(make_views(CASES[case], rank=0).observed).rank_ == 0


def test_views_in_different_units_are_recovered_as_well(mixed):
    (data, same), units = mixed, (1e5, 1, 1e-4)
    model = MultiViewSubspace().fit([v * k for v, k in zip(data.observed, units, strict=True)])
    assert error(model, data.clean, units) == pytest.approx(error(same, data.clean), rel=0.01)
    assert model.noise_components_[0][0].std == pytest.approx(0.3e5, rel=0.03)
    assert found_structure(model) == [[0], [1, 2], [3, 4]]


@pytest.mark.parametrize("decades", [0.5, 8])
def test_features_in_different_units_are_recovered_as_well(mixed, decades):
    (data, same), units = mixed, 10 ** np.random.default_rng(0).uniform(0, decades, (3, 100))
    model = MultiViewSubspace().fit(list(data.observed * units[:, None]))
    assert error(model, data.clean, units) < 1.05 * error(same, data.clean)
    assert_allclose(model.noise_components_[0][0].std * model.noise_scales_[0], 0.3 * units[0], 0.2)
    assert_array_equal(same.noise_scales_, 1)


def test_feature_means_of_any_size_are_found(mixed):
    (data, centred), means = mixed, np.random.default_rng(0).normal(1e9, 100, (3, 1, 100))
    model = MultiViewSubspace().fit(list(data.observed + means))
    assert rrse(model.reconstruction_ - means, data.clean) < 1.3 * error(centred, data.clean)
    assert_allclose(model.means_, np.mean(model.reconstruction_, axis=1), atol=1e-4, rtol=0)


@pytest.mark.parametrize("value", [1e9, -1e300, -9999, 8])
def test_one_wild_entry_is_flagged_and_changes_nothing_else(mixed, value):
    data, untouched = mixed
    views = [view.copy() for view in data.observed]
    views[0][3, 4] = views[1][5, 6] = value
    model = MultiViewSubspace().fit(views)
    assert error(model, data.clean) < 1.01 * error(untouched, data.clean)
    assert np.argwhere(model.outlier_probability_[0] > 0.5).tolist() == [[3, 4]]
    assert_allclose(model.outlier_probability_[1].mean(), 0.3, atol=0.02)


def test_constant_and_empty_rows_columns_and_views_are_filled_in(mixed):
    data, untouched = mixed
    views = [view.copy() for view in data.observed]
    views[0][0], views[1][1] = 2.0, np.nan
    views[0][:, 0], views[0][:, 1], views[0][:, 2], views[0][7, 2] = 7.0, np.nan, 0.0, 1e9
    views += [np.ones((200, 3)), np.full((200, 2), np.nan)]
    for view in views:
        view[2] = np.nan
    model = MultiViewSubspace().fit(views)
    filled = model.reconstruction_
    assert model.rank_ == 5 and all(np.isfinite(view).all() for view in filled)
    assert (filled[0][:, 0] == 7).all() and (filled[3] == 1).all()
    assert_allclose(filled[0][:, 2], 0, atol=0.01)
    assert rrse(filled[1][1], data.clean[1][1]) < 0.01
    assert_allclose(filled[2][2], 0, atol=0.05)  # the signal's true mean
    assert model.reconstruction_std_[2][2].mean() > 0.8
    assert rrse(filled[2][3:], data.clean[2][3:]) < 1.1 * rrse(
        untouched.reconstruction_[2], data.clean[2]
    )
    assert model.noise_components_[3:] == [[], []]


@pytest.mark.parametrize("widths", [[100, 2, 40], [100]])
def test_a_view_narrower_than_the_rank_and_a_single_view_work(widths):
    data = make_views([Noise("sparse")] * len(widths), 200, widths)
    model = MultiViewSubspace().fit(data.observed)
    assert model.rank_ == 5
    assert error(model, data.clean) < 1.2 * rrse(oracle(data), np.hstack(data.clean))


def test_a_private_factor_is_credited_to_its_view_alone():
    rng = np.random.default_rng(0)
    views = make_views(CASES["iid"], 200, [100, 100, 6], rank=2).observed
    views[2] += np.outer(rng.normal(size=200), rng.normal(size=6))
    shares = MultiViewSubspace().fit(views).explained_variance_ratio_
    assert shares.shape == (3, 3) and np.count_nonzero(shares[:2].max(axis=0) < 1e-3) == 1
    assert_allclose(shares.sum(axis=1), [1 - 0.09 / v.var(axis=0).mean() for v in views], atol=0.02)


def test_a_cap_equal_to_the_rank_leaves_the_noise_its_true_width():
    data = make_views(CASES["opaque block"], seed=1)
    model = MultiViewSubspace(max_rank=5).fit(data.observed)
    assert model.noise_components_[0][0].std == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize("single_precision", [False, True])
def test_noiseless_data_with_outliers_is_recovered_exactly(monkeypatch, single_precision):
    if single_precision:
        monkeypatch.setattr(inputs, "SINGLE_PRECISION_FROM", 0)
    data = make_views([Noise("sparse", 0)] * 3, 100, 40)
    model = MultiViewSubspace().fit(data.observed)
    assert model.rank_ == 5 and error(model, data.clean) < 1e-8


def test_rounding_to_whole_numbers_is_not_mistaken_for_outliers():
    data = make_views([Noise(strength=0.2)] * 2, rank=1)
    model = MultiViewSubspace().fit([np.rint(v + 100).astype(np.uint8) for v in data.observed])
    assert model.rank_ == 1 and not np.any(model.outlier_probability_)


def test_a_real_table_in_mixed_units_has_its_errors_found_and_its_gaps_filled():
    table = load_wine().data
    draw, spread = np.random.default_rng(0).random(table.shape), table.std(axis=0)
    gaps, errors = draw < 0.1, draw > 0.97
    model = MultiViewSubspace().fit(np.where(gaps, np.nan, table + 10 * spread * errors))
    flagged = model.outlier_probability_[0] > 0.5
    assert flagged[errors].all() and flagged[~errors].mean() < 0.02
    assert np.mean(((model.reconstruction_[0] - table) / spread)[gaps | errors] ** 2) < 0.7


@pytest.mark.parametrize("seed", range(40))
def test_any_small_table_gives_a_finite_answer_and_a_rising_bound(seed):
    rng = np.random.default_rng(seed)
    noises = [
        Noise(rng.choice(NOISE_KINDS), rng.choice([0, 0.1]), missing=rng.choice([0, 0.3]))
        for _ in range(rng.integers(1, 4))
    ]
    data = make_views(noises, rng.choice([2, 9, 40]), rng.choice([1, 3, 20], len(noises)), 3, seed)
    changes = [np.rint, np.exp, lambda view: np.maximum(view, 0), lambda view: 1e-7 * view]
    views = [changes[rng.integers(4)](view) for view in data.observed]
    model = MultiViewSubspace(rng.choice(["hdp", "shared", "per-view"]), max_iter=30)
    snapshots = list(model.iterate(views))
    assert all(b.elbo > a.elbo - 1e-8 for a, b in pairwise(snapshots) if b.rank <= a.rank)
    results = [*model.reconstruction_, *model.reconstruction_std_, model.transform(views)]
    assert all(np.isfinite(result).all() for result in results)
    assert all(((p >= 0) & (p <= 1)).all() for p in model.outlier_probability_)


def test_real_faces_are_recovered_better_than_by_robust_pca():
    faces = np.load(shared_file("faces/yaleb.npz"))["images"][:3] / 255
    noises = Noise(strength=0.05), Noise("salt-and-pepper", 0, 0.2), Noise("block", 0, 0.07, 1)
    views = [corrupt(*pair).observed.reshape(64, -1) for pair in zip(faces, noises, strict=True)]
    clean = list(faces.reshape(3, 64, -1))
    model = MultiViewSubspace(max_rank=10, tol=1e-3).fit(views)
    assert error(model, clean) < rrse(robust_pca(np.hstack(views)), np.hstack(clean))
