import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inlier_data.views import Noise, make_views
from inlier_explorer import plot_factors, plot_noise
from inlier_explorer.plots.groups import Groups
from inlier_solvers import MultiViewSubspace

IDS = pd.Index([f"s{row}" for row in range(80)])
DATA = make_views([Noise("sparse", ratio=0.1), Noise("swap")], 80, 40, rank=3)


@pytest.fixture(scope="module")
def model():
    rna, fat = (pd.DataFrame(view, IDS).add_prefix("g") for view in DATA.observed)
    rna.iloc[0, 0] = 1e9
    with pytest.warns(UserWarning, match="pile up"):
        return MultiViewSubspace("hdp").fit({"rna": rna, "{fat}": fat})


def test_the_drawn_noise_is_a_density_that_the_residuals_follow(model):
    layout = plot_noise(model)
    for panel in layout:
        bars, mixture = panel.Area.Residuals, panel.Curve.Mixture.dframe().dropna()
        assert np.trapezoid(bars["density"], bars["residual"]) == pytest.approx(1, abs=0.02)
        peak = np.abs(bars["residual"]) < 0.1
        curve = np.interp(bars["residual"][peak], mixture["residual"], mixture["density"])
        assert_allclose(bars["density"][peak].mean(), curve.mean(), rtol=0.15)
    assert len(layout) == 2 and hv.render(layout)


def test_samples_take_their_labels_by_index_and_suspects_are_ringed(model, tmp_path):
    labels = pd.Series(np.where(np.arange(80) < 30, "treated", "control"), IDS)[:0:-1]
    layout = plot_factors(model, labels, factors=(3, 1))
    points = layout.Overlay.Samples.Points
    assert list(points.Treated["sample"]) == list(IDS[1:30])
    assert_array_equal(points.Treated.array([0, 1]), model.factors_[1:30, [2, 0]])
    assert set(points.Suspect["sample"]) >= set(IDS[DATA.views[1].is_outlier.any(axis=1)])
    shares = layout.HeatMap.Variance_explained["variance"]
    assert_allclose(shares, 100 * model.explained_variance_ratio_.ravel())
    hv.save(layout + plot_noise(model), tmp_path / "both.html")


def test_a_top_loading_is_the_features_correlation_with_the_factor(model):
    bars = plot_factors(model).Bars.Factor_2
    for name, size in zip(bars["feature"], bars["loading"], strict=True):
        feature, view = name.split(" · ")
        clean = DATA.clean[view != "rna"][:, int(feature[1:])]
        assert size == pytest.approx(np.corrcoef(clean, model.factors_[:, 1])[0, 1], abs=0.1)


def test_one_factor_is_drawn_and_bad_requests_are_refused(model):
    one = MultiViewSubspace().fit(make_views([Noise()], 30, 20, rank=1).observed)
    assert hv.render(plot_factors(one))
    with pytest.raises(ValueError, match="two different ones from 1 to"):
        plot_factors(model, factors=(0, 1))
    with pytest.raises(ValueError, match=r"shape \(2,\); give \(80,\)"):
        plot_factors(model, ["a", "b"])


def test_many_numbers_become_ranges_and_rare_labels_are_pooled():
    ages = Groups.of([*range(50), None])
    assert list(ages.colors)[::4] == ["0 to 9", "40 to 49"] and ages.members[-1] == "(no label)"
    assert list(Groups.of(["10", "2", "2"]).colors) == ["2", "10"]
    words = Groups.of([*"abcdefghijkl" * 2, "rare"])
    assert len(words.colors) == 13 and words.members[-1] == "(others)"
