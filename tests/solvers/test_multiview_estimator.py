"""The estimator's interface: snapshots, new samples, and what it refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from inlier_data.views import CASES, make_views
from inlier_solvers import MultiViewSubspace
from inlier_solvers.metrics import rrse
from inlier_solvers.multiview import inputs, settings
from inlier_solvers.multiview.view_noise import ViewNoise

DATA = make_views(CASES["mixed, missing"], 120, 40, rank=3)
VIEWS = DATA.observed


@pytest.fixture(scope="module")
def model():
    return MultiViewSubspace().fit(VIEWS)


@pytest.mark.parametrize("updates", [False, True])
def test_watching_a_fit_does_not_change_it(model, updates):
    watched = MultiViewSubspace()
    snapshots = list(watched.iterate(VIEWS, updates=updates))
    whole = [snapshot for snapshot in snapshots if not snapshot.update]
    assert [snapshot.iteration for snapshot in whole] == list(range(model.n_iter_ + 1))
    assert_array_equal([snapshot.elbo for snapshot in whole], model.elbo_)
    assert_array_equal(watched.reconstruction_, model.reconstruction_)
    assert_array_equal(snapshots[-1].reconstruction(1), model.reconstruction_[1])
    assert snapshots[0].rank == 0 and snapshots[-1].phase == "converged"


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_every_snapshot_describes_a_whole_model(method):
    for snapshot in MultiViewSubspace(method=method, max_iter=8).iterate(VIEWS, updates=True):
        assert snapshot.phase and snapshot.gamma > 0 and min(snapshot.alpha) > 0
        assert snapshot.factor_strengths.shape == (3, snapshot.rank)
        assert 0.5 < sum(snapshot.atom_weights.values()) < 1
        for components in snapshot.noise_components:
            assert sum(part.weight for part in components) == pytest.approx(1)
            assert {part.atom for part in components} <= set(snapshot.atom_weights)


def test_a_snapshot_gives_some_samples_as_it_gives_all(monkeypatch):
    monkeypatch.setattr(inputs, "TILE_ENTRIES", 1000)
    *_, last = MultiViewSubspace().iterate(VIEWS)
    for samples in (np.array([117, 3, 60]), slice(20, 70, 7)):
        for result in (last.outlier_probability, last.reconstruction):
            assert_allclose(result(1, samples), result(1)[samples], atol=1e-12)


def test_transform_and_its_inverse_give_the_reconstruction(model):
    assert_allclose(
        model.inverse_transform(model.transform(VIEWS)), model.reconstruction_, atol=0.02
    )
    assert_allclose(model.factors_.mean(axis=0), 0, atol=1e-12)
    assert (np.diff(model.explained_variance_ratio_.sum(axis=0)) <= 0).all()


def test_new_samples_are_cleaned_even_when_a_view_is_absent():
    model = MultiViewSubspace().fit([view[:90] for view in VIEWS])
    new, clean = [view[90:] for view in VIEWS], [view[90:] for view in DATA.clean]
    assert rrse(model.inverse_transform(model.transform(new)), clean) < 0.005
    assert rrse(model.inverse_transform(model.transform([None, *new[1:]]))[0], clean[0]) < 0.01
    assert_allclose(model.transform([v[:1] for v in new]), model.transform(new)[:1], atol=1e-3)


def test_a_fitted_model_pickles_clones_and_refits(model):
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.outlier_probability_, model.outlier_probability_)
    assert_array_equal(clone(model).fit_transform(VIEWS), model.factors_)
    assert [view.shape for view in copy.fit(VIEWS[:1]).outlier_probability_] == [(120, 40)]


def test_frames_masks_and_lists_are_read_as_arrays_and_left_unchanged(model):
    before = [view.copy() for view in VIEWS]
    masked = np.ma.array(np.nan_to_num(VIEWS[1]), mask=np.isnan(VIEWS[1]))
    views = (pd.DataFrame(VIEWS[0]).astype("Float64"), masked, VIEWS[2].tolist())
    assert_allclose(
        MultiViewSubspace().fit(views).reconstruction_, model.reconstruction_, atol=1e-8
    )
    assert_array_equal(VIEWS, before)


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = MultiViewSubspace(max_iter=2).fit(VIEWS)
    assert (model.converged_, model.n_iter_) == (False, 2)


def test_results_need_a_fit():
    assert not hasattr(MultiViewSubspace(), "reconstruction_")
    with pytest.raises(NotFittedError):
        MultiViewSubspace().transform(VIEWS)


@pytest.mark.parametrize(
    ("views", "message"),
    [
        ([np.ones((5, 2)), np.ones((4, 2))], "view 0 has 5, view 1 has 4"),
        ([], "non-empty list"),
        ([np.ones(5)], r"View 0 has shape \(5,\)"),
        ([np.ones((5, 2)), np.ones((5, 0))], "View 1 has shape"),
        ([[[1, np.inf]]], "infinite at row 0, column 1"),
        ([pd.DataFrame({"name": ["a"]})], "text columns"),
        ([pd.DataFrame({"day": pd.to_datetime(["2020-01-01"])})], "real numbers"),
        ([np.ones((2, 2), complex)], "real numbers"),
        ([np.full((3, 3), np.nan)], "nothing to fit"),
        ([1e80 * VIEWS[0], VIEWS[1]], "Rescale"),
    ],
)
def test_bad_views_are_refused_at_once_with_the_cause(views, message):
    with pytest.raises(ValueError, match=message):
        MultiViewSubspace().iterate(views)


@pytest.mark.parametrize(
    "setting",
    [{"noise": "t"}, {"method": "em"}, {"max_rank": 2.5}, {"max_iter": 0}, {"tol": -1}],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} is"):
        MultiViewSubspace(**setting).fit(VIEWS)


def test_the_papers_method_refuses_more_entries_than_it_can_hold(monkeypatch):
    monkeypatch.setattr(settings, "MOST_PAPER_ENTRIES", 1000)
    with pytest.raises(ValueError, match="14,400"):
        MultiViewSubspace(method="paper").fit(VIEWS)


def test_new_samples_must_match_the_fitted_views(model):
    with pytest.raises(ValueError, match=r"\[40, 40\] features"):
        model.transform(VIEWS[:2])
    with pytest.raises(ValueError, match=r"\(samples, 3\)"):
        model.inverse_transform(np.ones((4, 2)))


@pytest.mark.parametrize(
    ("stds", "weights", "gross"),
    [
        ([1, 2], [0.5, 0.5], [0, 0]),
        ([1, 30], [0.4, 0.6], [0, 1]),
        ([0.01, 1], [0.05, 0.95], [0, 0]),  # a few exact entries do not make the rest outliers
        ([1, 20, 1e4], [0.8, 0.1, 0.1], [0, 1, 1]),
        ([1, 5, 1e9], [0.9, 0.1, 1e-5], [0, 1, 1]),
        ([1, 4, 10, 30], [0.5, 0.25, 0.2, 0.05], [0, 0, 0, 1]),
    ],
)
def test_gross_components_are_those_far_wider_than_the_usual_noise(stds, weights, gross):
    unused = np.zeros(len(stds))
    noise = ViewNoise(unused, 1 / np.square(stds), np.array(weights), unused, unused, False, 1.0)
    assert_array_equal(noise.is_gross, gross)
