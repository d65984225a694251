import numpy as np
import pytest
from numpy.testing import assert_allclose

from inlier_data.curves import FUNCTIONS, OUTLIER_TYPES, make_curve


def points(data):
    return set(zip(data.x, data.y, data.is_inlier, strict=True))


def test_neal_has_the_published_formula_noise_and_ranges():
    data = make_curve(n_inliers=20_000, outlier_ratio=0.8)
    assert_allclose(data.truth([0, 1]), [1.4, 1.25 + 0.5 * np.sin(2.7)])
    good, bad = data.is_inlier, ~data.is_inlier
    assert (good.sum(), bad.sum()) == (20_000, 80_000)
    assert_allclose(np.std(data.y[good] - data.truth(data.x[good])), 0.1, rtol=0.02)
    for values, edge in [(data.x[good], 2.5), (data.x[bad], 4), (data.y[bad], 5)]:
        assert_allclose(np.quantile(values, [0, 0.25, 1]), [-edge, -edge / 2, edge], atol=0.05)


@pytest.mark.parametrize("outlier_type", OUTLIER_TYPES)
def test_a_higher_ratio_only_adds_outliers(outlier_type):
    few, many = (make_curve(outlier_ratio=r, outlier_type=outlier_type) for r in (0.2, 0.6))
    added = points(many) - points(few)
    assert points(few) < points(many)
    assert not any(is_inlier for _, _, is_inlier in added)


@pytest.mark.parametrize("function", [*FUNCTIONS])
def test_every_curve_lies_inside_the_outlier_box(function):
    data = make_curve(function, n_inliers=500, noise=0, outlier_ratio=0)
    assert_allclose(data.y, data.truth(data.x))
    assert np.abs(data.y).max() < 4
    assert np.ptp(data.y) > 2


def test_growing_noise_grows_and_heavy_tails_are_heavy():
    def residuals(noise_type):
        data = make_curve(n_inliers=20_000, noise_type=noise_type, outlier_ratio=0)
        return data.x, data.y - data.truth(data.x)

    x, residual = residuals("growing")
    assert residual[x > 2].std() > 4 * residual[x < -2].std()
    _, residual = residuals("heavy-tailed")
    assert np.mean(np.abs(residual) > 0.4) > 0.02


@pytest.mark.parametrize(
    "setting", [{"function": "nile"}, {"outlier_ratio": 1}, {"noise": -1}, {"n_inliers": 0}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        make_curve(**setting)


def test_readings_can_be_rounded_counted_or_mostly_zero():
    clean = {"n_inliers": 20_000, "outlier_ratio": 0}
    assert_allclose(make_curve(**clean, recorded="rounded").y, make_curve(**clean).y.round())
    counts = make_curve(**clean, recorded="counts")
    rate = counts.truth(counts.x)
    assert (counts.y % 1 == 0).all()
    assert_allclose([counts.y.mean(), np.var(counts.y - rate)], rate.mean(), rtol=0.05)
    zeros = make_curve(**clean, recorded="zeros")
    assert zeros.y.min() == 0 and np.mean(zeros.y == 0) == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize("fault", ["stuck", "stretch", "fill-code", "step"])
def test_a_fault_spoils_one_stretch_and_a_step_moves_the_truth(fault):
    clean, data = (make_curve(outlier_ratio=0, fault=each) for each in ("none", fault))
    good = data.is_inlier
    assert_allclose((data.y - data.truth(data.x))[good], (clean.y - clean.truth(clean.x))[good])
    assert (data.y != clean.y)[~good].all() and (data.y != clean.y).sum() > 5
    changes = np.count_nonzero(np.diff(good[np.argsort(data.x)]))
    assert changes == (0 if fault == "step" else 2)
