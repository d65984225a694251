"""What a cell can be: a value on some scale, a bound, a code, or a copy of another."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.exceptions import ConvergenceWarning

from inlier_solvers import MultiViewSubspace
from inlier_solvers.core.codes import find_codes, find_column_codes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

RNG = np.random.default_rng(0)
SIGNAL = RNG.normal(size=(120, 2)) @ RNG.normal(size=(2, 20)) / 2**0.5
DRAW, LOTS = RNG.normal(size=SIGNAL.shape), RNG.random(SIGNAL.shape)
NOISY, HIDDEN = SIGNAL + 0.2 * DRAW, LOTS < 0.1
NOISES = ["auto", "heavy-tailed"]


def fit(table, *arguments, censored=None, verdicts=None, **settings):
    model = MultiViewSubspace(*arguments, **settings)
    return model.fit([table], censored=[censored], verdicts=[verdicts])


def flags(model):
    return model.outlier_probability_[0] > 0.5


def codes(model):
    return [finding.code for finding in model.warnings_]


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def test_a_fit_on_the_log_scale_is_that_of_the_logs_with_the_jacobian():
    logs, model = fit(NOISY, "hdp"), fit(np.exp(NOISY), "hdp", scale="log")
    assert model.scale_ == ["log"] and logs.scale_ == ["linear"]
    assert model.elbo_[-1] == pytest.approx(logs.elbo_[-1] - NOISY.sum(), abs=1e-4)
    assert_allclose(model.factors_, logs.factors_, atol=1e-6)


@pytest.mark.parametrize("noise", NOISES)
def test_results_on_the_log_scale_are_means_in_the_users_units(noise):
    table, mean = np.exp(SIGNAL + 0.5 * DRAW), np.exp(SIGNAL + 0.5**2 / 2)
    table[3, 4], table[5, 6] = 1e6, -2
    model = fit(np.where(HIDDEN, np.nan, table), noise, scale="log")
    fitted = model.reconstruction_[0]
    assert np.argwhere(flags(model)).tolist() == [[3, 4], [5, 6]]
    assert np.mean(fitted / mean) == pytest.approx(1.02, abs=0.05)  # a median would give 0.9
    assert_allclose(np.median(model.noise_std_[0] / fitted), 0.5, rtol=0.1)
    assert 0.88 < np.mean(np.abs(fitted - mean) < 2 * model.reconstruction_std_[0]) < 0.99
    assert_allclose(model.means_[0], fitted.mean(axis=0))
    at_means = model.noise_components_[0][0].std * model.noise_scales_[0]
    assert_allclose(at_means, 0.5 * model.means_[0], rtol=0.25)
    again = model.inverse_transform(model.transform([np.where(HIDDEN, np.nan, table)]))[0]
    assert np.quantile(np.abs(again / fitted - 1), 0.9) < 0.1
    assert np.isfinite(model.changed_cells_["size"]).all()


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(
    ("scale", "turn", "origin"), [("degrees", 360, 0), ("radians", 2 * np.pi, -np.pi)]
)
def test_directions_wrap(noise, scale, turn, origin):
    truth = origin + (0.15 * SIGNAL + 0.01 * DRAW) % 1 * turn
    table = np.where(HIDDEN, np.nan, truth)
    table[5, 6] = origin + 2.8 * turn
    model = fit(table, noise, scale=scale)
    filled = model.repaired_[0]
    assert flags(model)[5, 6] and flags(model).sum() < 4
    assert filled.min() >= origin and filled.max() <= origin + turn
    assert rms(((filled - truth) / turn + 0.5)[HIDDEN] % 1 - 0.5) < 0.02


def test_each_view_may_be_given_a_scale():
    views = {"level": NOISY, "amount": np.exp(NOISY)}
    assert MultiViewSubspace(scale={"amount": "sqrt"}).fit(views).scale_ == ["linear", "sqrt"]
    with pytest.raises(ValueError, match="scale is 'cube'"):
        MultiViewSubspace(scale=["log", "cube"]).fit(views)
    with pytest.raises(ValueError, match="a name for each of the views"):
        MultiViewSubspace(scale=["log"]).fit(views)


def test_a_stated_scale_that_cannot_hold_many_values_is_warned_of():
    assert "off_scale" in codes(fit(NOISY + 1, scale="log"))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("noise", ["auto", "hdp"])
def test_a_quantity_that_rests_at_zero_never_passes_it(sign, noise):
    table = np.where(HIDDEN, np.nan, np.maximum(NOISY + 1, 0))
    table[5, 6], table[:, 0] = -50, NOISY[:, 0]
    model = fit(sign * table, noise, scale="linear")
    for result in (model.repaired_, model.reconstruction_, model.inverse_transform(model.factors_)):
        assert (sign * result[0][:, 1:]).min() == 0 and (sign * result[0][:, 0]).min() < -0.1


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("side", [-1, 1])
def test_bounds_are_neither_empty_nor_exact(noise, side):
    limit = np.quantile(NOISY, 0.5 + 0.15 * side, axis=0)
    beyond = side * (NOISY - limit) > 0
    table = np.where(beyond, limit, NOISY)
    model = fit(table, noise, censored=side * beyond)
    ours, empty, exact = (
        rms((one.reconstruction_[0] - SIGNAL)[beyond])
        for one in (model, fit(np.where(beyond, np.nan, table), noise), fit(table, noise))
    )
    assert ours < 0.8 * empty and ours < 0.3 * exact
    assert_array_equal(model.repaired_[0][beyond], table[beyond])
    assert model.rank_ == 2 and not model.warnings_
    assert np.median(model.noise_std_[0]) == pytest.approx(0.2, rel=0.1)
    assert rms(model.transform([table], censored=[side * beyond]) - model.factors_) < 0.05


def test_bounds_that_say_nothing_leave_the_bound_of_the_other_cells():
    empty = fit(np.where(HIDDEN, np.nan, NOISY), "gaussian")
    vague = fit(np.where(HIDDEN, 12.0, NOISY), "gaussian", censored=-1 * HIDDEN)
    # Only the independence of q(truth) and q(signal) costs anything.
    assert 0 < empty.elbo_[-1] - vague.elbo_[-1] < 0.1 * HIDDEN.sum()


@pytest.mark.parametrize("noise", NOISES)
def test_a_bound_that_the_others_contradict_is_kept_named_and_not_followed(noise):
    table, sides = NOISY.copy(), np.zeros(NOISY.shape)
    table[5, 6], sides[5, 6] = 500, 1
    model = fit(table, noise, censored=sides)
    (finding,) = model.warnings_
    assert (finding.code, finding.values["samples"]) == ("contradicted_bounds", [5])
    assert model.repaired_[0][5, 6] == 500 and rms(model.reconstruction_[0] - SIGNAL) < 0.1
    told = fit(table, noise, censored=sides, verdicts=np.where(sides, 0, np.nan))
    assert abs(told.repaired_[0][5, 6] - SIGNAL[5, 6]) < 0.3 and not told.warnings_


def test_bounds_follow_their_rows_and_columns():
    first, second = pd.DataFrame(NOISY[:, :10]), pd.DataFrame(NOISY[:, 10:]).add_prefix("c")
    first.index = second.index = [f"s{row}" for row in range(120)]
    sides, second = -1 * (second < -0.5), second.clip(lower=-0.5)
    model = MultiViewSubspace().fit([first, second], censored=[None, sides])
    for given in (sides, sides[::-1].to_numpy()):
        turned = MultiViewSubspace().fit([first, second[::-1]], censored=[None, given])
        assert_allclose(turned.factors_, model.factors_, atol=1e-9)
    mirrored = model.transform(
        [first, second.iloc[:, ::-1]], censored={1: sides.to_numpy()[:, ::-1]}
    )
    assert_allclose(mirrored, model.transform([first, second], censored={1: sides}))


@pytest.mark.parametrize(
    ("censored", "settings", "message"),
    [
        (HIDDEN, {}, "booleans"),
        (pd.DataFrame(HIDDEN), {}, "booleans"),
        (2 * HIDDEN, {}, r"censored\[0\]\[\d+, \d+\] is 2"),
        (np.ones(3 * [2]), {}, "shape"),
        (1 * HIDDEN, {"method": "paper"}, "no update for a bound"),
    ],
)
def test_bad_bounds_are_refused(censored, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(NOISY, censored=censored, **settings)


@pytest.mark.parametrize("code", [7999, -7999, -9999, -200])
def test_a_code_is_no_reading_even_in_most_of_a_column(code):
    coded = np.zeros(NOISY.shape, dtype=bool)
    coded[20:100, 3], coded[7, 4] = True, True
    model = fit(np.where(coded, code, NOISY))
    assert_array_equal(flags(model), coded)
    assert_allclose(model.repaired_, fit(np.where(coded, np.nan, NOISY)).repaired_)
    (finding,) = model.warnings_
    assert (finding.code, finding.values["value"], finding.values["cells"]) == (
        "coded_cells",
        code,
        81,
    )
    assert rms(model.transform([np.where(coded, code, NOISY)]) - model.factors_) < 0.01


def test_a_code_that_the_user_confirms_is_a_reading():
    table = NOISY.copy()
    table[:5, 3] = 9999
    told = fit(table, verdicts=np.where(table == 9999, 1, np.nan))
    assert (told.repaired_[0][:5, 3] == 9999).all() and "coded_cells" not in codes(told)


def test_the_search_of_a_table_finds_the_codes_of_each_column():
    rng = np.random.default_rng(0)
    table = np.rint(rng.lognormal(0, 1, (60, 400)) * rng.choice([0.3, 3, 100, 3000], 400))
    table = np.where(
        rng.random(table.shape) < rng.choice([0, 0.1, 0.7], 400),
        rng.choice([-1, -99, 999, 7999], 400),
        table,
    )
    expected = {at: find_codes(column).tolist() for at, column in enumerate(table.T)}
    found = {at: own.tolist() for at, own in find_column_codes(table).items()}
    assert found == {at: own for at, own in expected.items() if own} and len(found) > 50


@pytest.mark.parametrize(("usual", "wild"), [(5, 999), (0, 999), (1013.2, 0), (5, -1e9)])
@pytest.mark.parametrize("others", [NOISY, np.exp(NOISY)])
def test_a_wild_value_in_a_constant_column_is_flagged(usual, wild, others):
    column = np.where(np.arange(120) % 50 == 7, wild, usual)
    model = fit(np.column_stack([others, column]))
    assert_array_equal(flags(model)[:, -1], column == wild)
    assert (model.repaired_[0][:, -1] == usual).all()


def test_rare_values_of_sparse_or_binary_columns_are_not_wild():
    sparse = np.round(np.log1p(RNG.poisson(0.05 * np.exp(SIGNAL))), 4)
    varied = sparse[:, sparse.any(axis=0)]
    for table in (sparse, (varied - varied.mean(axis=0)) / varied.std(axis=0)):
        assert flags(fit(table, max_iter=30)).sum() <= 0.05 * np.count_nonzero(sparse)
    assert not flags(fit(np.column_stack([NOISY / 100, 1 + (LOTS[:, 0] < 0.03)])))[:, -1].any()


@pytest.mark.parametrize("table", [NOISY, NOISY * np.geomspace(1, 1e4, 20)])
def test_constant_columns_change_nothing_else(table):
    table = np.where(HIDDEN, np.nan, table)
    alone, model = fit(table), fit(np.column_stack([table, np.tile([0, 7, 1e6], (120, 10))]))
    assert (model.rank_, model.noise_models_) == (alone.rank_, alone.noise_models_)
    assert model.scale_ == alone.scale_ and codes(model) == codes(alone)
    assert (
        rms((model.reconstruction_[0][:, :20] - alone.reconstruction_[0]) / alone.noise_std_[0])
        < 0.05
    )
    assert_allclose(model.noise_components_[0][0].std, alone.noise_components_[0][0].std, 0.02)


@pytest.mark.parametrize("rows", [np.tile(np.arange(120), 2), np.r_[:120, [7] * 60]])
def test_repeated_rows_count_once(rows):
    table = np.where(HIDDEN, np.nan, NOISY)
    table[7, 3] = 9
    once, model = fit(table), fit(table[rows])
    assert model.noise_components_ == once.noise_components_ and not model.warnings_
    assert_allclose(model.repaired_[0], once.repaired_[0][rows])
    assert_array_equal(model.sample_outlier_score_, once.sample_outlier_score_[rows])
    assert len(model.changed_cells_) == flags(once)[rows].sum() > 1

    verdicts = np.full(table[rows].shape, np.nan)
    verdicts[7, 3], verdicts[127, 0] = 1, 0
    told = model.set_params(warm_start=True).fit([table[rows]], verdicts=[verdicts])
    assert not flags(told)[rows == 7, 3].any() and flags(told)[[7, 127], 0].tolist() == [0, 1]


def test_coarse_rows_that_agree_by_chance_all_count():
    table = np.rint(NOISY[:, :3] / 2)
    assert_allclose(fit(table, "gaussian", max_rank=0).means_[0], table.mean(axis=0), atol=0.05)
    assert len(next(MultiViewSubspace().iterate([table])).posterior.subspace.factors.mean) > 110


@pytest.mark.parametrize("settings", [{"method": "paper"}, {"feature_noise": "equal"}])
def test_the_papers_model_takes_every_cell_as_a_number(settings):
    model = fit(np.exp(NOISY), max_rank=1, max_iter=20, noise="gaussian", **settings)
    assert model.scale_ == ["linear"] and model.reconstruction_[0].min() < 0
    assert_allclose(
        model.factors_ @ model.components_[0] + model.means_[0], model.reconstruction_[0]
    )


@pytest.mark.parametrize("library", ["polars", "xarray"])
def test_other_libraries_tables_are_read_as_those_of_pandas(library):
    module = pytest.importorskip(library)
    frame = pd.DataFrame(np.where(HIDDEN, np.nan, NOISY + 30 * (LOTS > 0.995))).add_prefix("c")
    if library == "polars":
        table = module.DataFrame(frame.to_dict("list")).fill_nan(None)
        mirrored, whole = table[:, ::-1], table
    else:
        frame.index = pd.Index([f"s{row}" for row in range(120)], name="sample")
        table = module.DataArray(frame)
        mirrored, whole = table[:, ::-1], frame.to_xarray()
    expected = MultiViewSubspace().fit(frame)
    for views in (table, [table], whole):
        model = MultiViewSubspace().fit(views)
        assert_frame_equal(model.changed_cells_, expected.changed_cells_)
        assert_allclose(model.transform(mirrored), expected.transform(frame))


def test_an_xarray_dataset_of_tables_holds_a_view_in_each():
    xarray = pytest.importorskip("xarray")
    parts = {"a": (("sample", "i"), NOISY[:, :8]), "b": (("j", "sample"), NOISY[:, 8:].T)}
    model = MultiViewSubspace().fit(xarray.Dataset(parts))
    assert model.view_names_ == ["a", "b"]
    assert_allclose(
        model.factors_, MultiViewSubspace().fit(np.hsplit(NOISY, [8])).factors_, atol=1e-9
    )


def test_a_finding_is_the_warning_and_its_parts():
    with pytest.warns(ConvergenceWarning) as caught:
        model = MultiViewSubspace(max_iter=2).fit(NOISY)
    (finding,) = pickle.loads(pickle.dumps(model)).warnings_
    assert [str(one.message) for one in caught] == [f"{finding.statement} {finding.remedy}"]
    assert (finding.code, finding.values) == ("not_converged", {"iterations": 2})
    assert "max_iter" in finding.remedy and "max_iter" not in finding.statement


SKEWED_FACTORS = np.exp(SIGNAL[:, :2]) @ LOTS[:2] + 0.05 * DRAW + 0.2


@pytest.mark.parametrize(
    ("table", "scale"),
    [
        (np.exp(NOISY), "log"),
        (np.random.default_rng(0).poisson(5 * np.exp(SIGNAL)), "log"),
        (np.square(NOISY + 2.5), "sqrt"),
        ((50 * SIGNAL + 4 * DRAW) % 360, "degrees"),
        ((SIGNAL + 0.1 * DRAW) % (2 * np.pi) - np.pi, "radians"),
        (NOISY + 8 + 100 * LOTS * (LOTS < 0.2), "linear"),  # errors on one side are no skew
        (SKEWED_FACTORS, "linear"),
        (np.clip(180 + 60 * NOISY, 0, 360), "linear"),
        (360 * LOTS, "linear"),
        (np.exp(NOISY) - 0.2, "linear"),  # no log can hold what is really negative
    ],
)
def test_the_scale_is_found(table, scale):
    model = MultiViewSubspace(max_iter=1).fit(np.where(HIDDEN[::-1], np.nan, table))
    assert model.scale_ == [scale]


def test_counts_are_kept_and_filled_with_no_negative_value():
    rate = np.exp(1.3 * SIGNAL + 1)
    counts = np.random.default_rng(0).poisson(rate)
    model = fit(np.where(HIDDEN, np.nan, counts))
    assert flags(model).mean() < 0.001 and model.repaired_[0].min() >= 0
    linear = fit(np.where(HIDDEN, np.nan, counts), scale="linear")
    ours, theirs = (np.abs(one.repaired_[0] - rate)[HIDDEN].mean() for one in (model, linear))
    assert ours < 0.8 * theirs


def test_samples_of_two_very_different_sizes_are_both_kept():
    table = NOISY * np.where(np.arange(120) % 5 < 2, 1e7, 1)[:, None]
    assert flags(fit(np.abs(table) - 1, "heavy-tailed", scale="linear")).mean() < 0.02


def test_rare_species_follow_the_scale_of_their_view():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(100, 3)) @ rng.normal(size=(3, 60)) / 3**0.5
    counts = rng.poisson(np.exp(0.7 + rng.normal(size=60) + signal))
    model = fit(counts)
    assert np.mean(np.median(counts, axis=0) == 0) > 0.1
    assert model.scale_ == ["log"] and not flags(model).any()


def test_a_fill_on_the_log_scale_stays_near_its_features_readings():
    model = fit(np.exp(NOISY), scale="log")
    far = model.inverse_transform(50 * model.factors_)[0]
    assert_allclose(far.max(axis=0), 3 * np.exp(NOISY).max(axis=0))
