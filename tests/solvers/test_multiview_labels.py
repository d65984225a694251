"""Views in their containers: DataFrames, sparse matrices, AnnData and MuData."""

import io
import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from inlier_data.views import Noise, make_views
from inlier_solvers import MultiViewSubspace
from inlier_solvers.multiview import estimator

ARRAYS = make_views([Noise()] * 2, 60, [12, 9], rank=2).observed
ARRAYS[1][4, 5], ARRAYS[0][7, 1] = 40.0, np.nan
SAMPLES = pd.Index([f"s{number}" for number in range(60)], name="mouse")
GENES, LIPIDS = (pd.DataFrame(a, SAMPLES).add_prefix(p) for a, p in zip(ARRAYS, "gl", strict=True))
SHUFFLED = LIPIDS.sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def model():
    return MultiViewSubspace().fit({"genes": GENES, "lipids": SHUFFLED})


def factors_of(views):
    return MultiViewSubspace().fit(views).factors_


def test_rows_are_matched_by_their_labels(model):
    assert_allclose(model.factors_, factors_of(ARRAYS), atol=1e-9)
    numbered = [pd.DataFrame(ARRAYS[0]), pd.DataFrame(ARRAYS[1]).sample(frac=1, random_state=0)]
    assert_allclose(factors_of(numbered), model.factors_, atol=1e-9)


def test_rows_without_labels_are_matched_by_position(model):
    for first in (ARRAYS[0], pd.DataFrame(ARRAYS[0])):
        assert_allclose(factors_of([first, LIPIDS]), model.factors_, atol=1e-9)
    with pytest.warns(UserWarning, match="no row label in common"):
        assert_allclose(factors_of([GENES, LIPIDS.rename(str.upper)]), model.factors_, atol=1e-9)


def test_a_sample_that_one_view_lacks_is_filled_in_and_reported():
    with pytest.warns(UserWarning, match="lacks 1 of the 60 samples"):
        results = MultiViewSubspace().fit([GENES[1:], SHUFFLED[SHUFFLED.index != "s9"]]).to_frames()
    assert list(results["factors"].index) == [*SAMPLES[1:], "s0"]
    assert_allclose(results["repaired"][0].loc["s0"], GENES.loc["s0"], atol=0.5)


@pytest.mark.parametrize(
    ("views", "message"),
    [
        ([GENES, SHUFFLED.rename({"s1": "s2"})], "repeats the row labels 's2'"),
        ([GENES, LIPIDS[1:], ARRAYS[0]], "Give every view as a DataFrame"),
        ([GENES, LIPIDS.T], "Transpose"),
        ([sparse.csr_array((10**5, 10**5))], "most variable features"),
    ],
)
def test_views_that_cannot_be_matched_or_held_are_refused(views, message):
    with pytest.raises(ValueError, match=message):
        MultiViewSubspace().fit(views)


def test_transform_goes_by_the_names_of_columns_rows_and_views(model):
    expected = model.transform(ARRAYS)
    assert_allclose(model.transform(views=[GENES.iloc[:, ::-1], SHUFFLED]), expected)
    assert_allclose(model.transform({"lipids": LIPIDS, "genes": GENES}), expected)
    assert_allclose(model.transform({"genes": GENES}), model.transform([GENES, None]))
    with pytest.raises(ValueError, match=r"Lacking: 'g3'\. New: 'x'"):
        model.transform([GENES.rename(columns={"g3": "x"}), LIPIDS])
    with pytest.raises(ValueError, match="proteins"):
        model.transform({"proteins": GENES})


def test_results_carry_the_users_labels(model):
    results = pickle.loads(pickle.dumps(model)).to_frames()
    (cell,) = results["changed_cells"].itertuples()
    assert (cell.view, cell.sample, cell.feature, cell.old) == ("lipids", "s4", "l5", 40.0)
    assert cell.size == pytest.approx(400, rel=0.2)
    assert_frame_equal(results["repaired"]["lipids"], LIPIDS.replace(40.0, cell.new))
    assert results["repaired"]["genes"].loc["s7", "g1"] == model.reconstruction_[0][7, 1]
    signal = results["factors"] @ results["components"]["genes"] + model.means_[0]
    assert_frame_equal(signal, results["reconstruction"]["genes"])
    assert results["explained_variance_ratio"].loc["lipids", "factor_2"] > 0
    assert list(results["sample_outlier_score"]) == ["genes", "lipids"]


def test_results_outlive_edits_to_the_views_and_not_a_new_fit():
    table = ARRAYS[1].copy()
    model = MultiViewSubspace().fit([table])
    table[:] = 0
    assert model.repaired_[0][0, 0] == ARRAYS[1][0, 0] and len(model.changed_cells_) == 1
    assert model.fit(ARRAYS[:1]).changed_cells_.empty


def test_verdicts_go_by_labels_too():
    verdicts = pd.DataFrame({"l5": [1, np.nan], "l0": [np.nan, 0]}, ["s4", "s2"])
    views = {"genes": GENES, "lipids": SHUFFLED}
    model = MultiViewSubspace().fit(views, verdicts={"lipids": verdicts})
    assert model.to_frames()["outlier_probability"]["lipids"].loc["s4", "l5"] == 0
    by_user = model.changed_cells_.query("decided_by == 'user'")
    assert by_user[["sample", "feature"]].to_numpy().tolist() == [["s2", "l0"]]


@pytest.mark.parametrize(
    ("verdicts", "message"),
    [
        ([None], "a table or None for each"),
        ([np.ones((3, 3)), None], r"one value per reading, \(60, 12\)"),
        ([np.full((60, 12), 0.5), None], "give 1 for right"),
        ([pd.DataFrame({"g0": [1]}, ["nobody"]), None], "nobody"),
    ],
)
def test_bad_verdicts_are_refused(verdicts, message):
    with pytest.raises(ValueError, match=message):
        MultiViewSubspace().iterate([GENES, LIPIDS], verdicts=verdicts)


def test_set_output_gives_frames_alone_in_a_clone_and_in_a_pipeline():
    model = clone(MultiViewSubspace().set_output(transform="pandas"))
    factors = model.fit_transform([GENES, SHUFFLED])
    assert factors.index.equals(SAMPLES) and list(factors) == ["factor_1", "factor_2"]
    assert model.transform([None, SHUFFLED]).index.equals(SHUFFLED.index)
    pipeline = make_pipeline(StandardScaler(), MultiViewSubspace()).set_output(transform="pandas")
    assert pipeline.fit_transform(GENES).index.equals(SAMPLES)
    assert list(pipeline.get_feature_names_out()) == list(factors)
    with config_context(transform_output="pandas"):
        assert MultiViewSubspace().fit_transform(GENES).index.equals(SAMPLES)


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.coo_array])
def test_what_a_sparse_matrix_leaves_out_is_zero(container):
    table = np.maximum(ARRAYS[1], 0)
    model = MultiViewSubspace().fit(container(table))
    assert_array_equal(model.factors_, factors_of([table]))
    assert_array_equal(model.transform([container(table)]), model.transform([table]))


@pytest.mark.parametrize("real", [True, False])
def test_anndata_and_mudata_are_read_with_their_labels(model, real):
    def annotated(frame):
        X, obs, var = sparse.csr_matrix(frame.to_numpy()), frame.index, frame.columns
        if real:
            return pytest.importorskip("anndata").AnnData(X, frame[[]], frame.T[[]])
        return SimpleNamespace(X=X, obs_names=obs, var_names=var, isbacked=False, to_df=None)

    parts = {"genes": annotated(GENES), "lipids": annotated(SHUFFLED)}
    both = (
        pytest.importorskip("mudata").MuData(parts)
        if real
        else SimpleNamespace(mod=parts, obs_names=SAMPLES)
    )
    fitted = MultiViewSubspace().fit(both)
    assert fitted.to_frames()["factors"].index.equals(both.obs_names)
    assert_frame_equal(fitted.changed_cells_, model.changed_cells_)
    assert_allclose(fitted.transform(both), fitted.factors_, atol=0.01)
    assert MultiViewSubspace().fit(parts["lipids"]).changed_cells_["sample"].tolist() == ["s4"]


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_alone(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(estimator, "QUIET_SECONDS", 0)
    MultiViewSubspace().fit(ARRAYS)
    assert ("Fitting for" in stream.getvalue()) if terminal else not stream.getvalue()
