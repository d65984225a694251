import numpy as np
from numpy.testing import assert_allclose

from inlier_data.views import CASES, Noise, make_views
from inlier_explorer.papers.noise_models import MODELS, Score, compare, truncated_svd


def test_mixtures_per_view_beat_every_simpler_model_on_mixed_noise():
    scores = dict(compare(make_views(CASES["mixed"], 100, 40, rank=3, seed=1)))
    assert list(scores) == list(MODELS)
    assert scores["hdp"].rrse < 0.8 * scores["shared"].rrse
    assert scores["hdp"].rrse < 0.1 * min(scores["gaussian"].rrse, scores["svd"].rrse)
    assert_allclose(scores["hdp"].rrse, scores["per-view"].rrse, rtol=0.1)
    assert scores["hdp"].atoms < scores["per-view"].atoms


def test_truncated_svd_equals_the_dense_formula():
    views = make_views([Noise()] * 2, 40, [8, 12], rank=3).observed
    table = np.hstack(views)
    left, values, right = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    fitted = truncated_svd(views, 3)
    assert [view.shape for view in fitted] == [(40, 8), (40, 12)]
    expected = table.mean(axis=0) + left[:, :3] * values[:3] @ right[:3]
    assert_allclose(np.hstack(fitted), expected, atol=1e-6)


def test_truncated_svd_fills_in_missing_entries():
    data = make_views([Noise("missing", 0.01, ratio=0.3)] * 2, 80, 30, rank=2)
    assert Score.of_svd(data).rrse < 1e-3


def test_standardised_svd_does_not_depend_on_units():
    first, second = make_views([Noise()] * 2, 40, 10, rank=2).observed
    plain = truncated_svd([first, second], 2, standardise=True)
    scaled = truncated_svd([first * 1e5, second], 2, standardise=True)
    assert_allclose(scaled[1], plain[1], atol=1e-8)
