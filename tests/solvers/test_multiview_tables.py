"""Tables as they really come: wide is not wrong, bad samples are named, and doubts are voiced."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from inlier_data.views import CASES, NOISE_KINDS, TABLE_KINDS, Noise, make_views
from inlier_solvers import MultiViewSubspace
from inlier_solvers.lowrank.gaussians import triangle
from inlier_solvers.metrics import rrse
from inlier_solvers.multiview import samples
from inlier_solvers.multiview.tails import Tails
from shared_data import shared_file


def fit(views, *arguments, verdicts=None, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return MultiViewSubspace(*arguments, **options).fit(views, verdicts=verdicts)


def flags(model, view=0):
    return model.outlier_probability_[view] > 0.5


def generated(*noises, n=120, d=40, seed=0):
    return make_views(noises, n, d, rank=3, seed=seed)


def said(model, words):
    return [message for message in model.warnings_ if words in message]


SIGNAL = generated(Noise()).clean[0]
DRAW = np.random.default_rng(0).normal(size=SIGNAL.shape)
WIDE = {
    "sparse counts": generated(Noise("counts", amplitude=0.2)).observed[0],
    "counts": generated(Noise("counts", amplitude=5)).observed[0],
    "mostly zero": generated(Noise("zeros", ratio=0.8)).observed[0],
    "skewed": np.exp(SIGNAL + 0.3 * DRAW),
    "skewed noise": SIGNAL + 0.3 * np.exp(DRAW),
}


@pytest.mark.parametrize(
    ("kind", "scale"),
    [*((kind, "linear") for kind in WIDE), ("counts", "auto"), ("skewed", "auto")],
)
def test_wide_features_keep_their_values_and_get_factors(kind, scale):
    table, hidden = WIDE[kind], np.random.default_rng(1).random(SIGNAL.shape) < 0.1
    model = fit([np.where(hidden, np.nan, table)], scale=scale)
    assert model.scale_ == ["log"] if scale == "auto" else model.noise_models_ == ["heavy-tailed"]
    assert model.rank_ >= 2
    assert flags(model).mean() < 0.01
    errors = [np.abs(fill - table)[hidden].mean() for fill in (model.repaired_[0], table.mean(0))]
    assert errors[0] < 0.9 * errors[1]


@pytest.mark.parametrize("kind", ["counts", "mostly zero", "skewed noise"])
def test_errors_among_wide_features_are_found_in_old_and_new_samples(kind):
    table, rng = WIDE[kind], np.random.default_rng(1)
    wrong = rng.random(table.shape) < 0.02
    spoiled = table + wrong * np.ptp(table, axis=0) * rng.choice([-2, 2, 1e9], table.shape)
    for scale in ("auto", "linear"):
        model = fit([spoiled], scale=scale)
        assert flags(model)[wrong].mean() > 0.95 and flags(model)[~wrong].mean() < 0.015
    usual, gross = model.noise_components_[0]
    assert gross.gross and gross.weight == pytest.approx(flags(model).mean()) == 1 - usual.weight
    assert np.median(np.abs(model.transform([spoiled]) - model.factors_)) < 0.02


def test_each_view_gets_the_model_that_suits_it():
    data = generated(Noise("opaque-block", amplitude=3), Noise("zeros", ratio=0.8), d=60)
    model = fit(data.observed)
    assert model.noise_models_ == ["hdp", "heavy-tailed"]
    assert np.mean(flags(model) == data.views[0].is_outlier) > 0.99
    assert flags(model, 1).mean() < 0.005 and rrse(model.reconstruction_[0], data.clean[0]) < 0.002


def test_where_the_papers_mixture_holds_the_default_is_that_mixture():
    views = generated(*CASES["mixed"]).observed
    assert_array_equal(fit(views).reconstruction_, fit(views, "hdp").reconstruction_)


@pytest.mark.parametrize("noise", ["auto", "heavy-tailed"])
def test_wild_errors_confined_to_one_feature_are_not_its_tail(noise):
    table = SIGNAL + 0.1 * DRAW
    table[:15, 3] += 5 if noise == "auto" else 1e9
    model = fit([table], noise)
    assert flags(model)[:15, 3].all() and flags(model).sum() == 15
    assert rrse(model.reconstruction_[0], SIGNAL) < 0.002


def test_a_subgroup_that_passes_for_errors_gets_a_warning_whose_remedy_works():
    view = generated(Noise("subgroup", ratio=0.1)).views[0]
    with pytest.warns(UserWarning, match='pile up.*mostly in samples.*noise="heavy-tailed"'):
        assert flags(MultiViewSubspace().fit([view.observed]))[view.subgroup].all()
    model = fit([view.observed], "heavy-tailed")
    assert not flags(model).any() and not model.warnings_
    assert_allclose(model.reconstruction_[0][view.subgroup], view.clean[view.subgroup], atol=0.5)


@pytest.mark.parametrize("related", [True, False])
def test_an_absent_view_is_filled_no_worse_than_by_column_means(related):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(2, 80, 12))
    first, second = (
        np.exp(factors[at] @ rng.normal(size=(12, 60)) / 8 + 0.2 * rng.normal(size=(80, 60)))
        for at in (0, int(not related))
    )
    model = fit([first, np.where(np.arange(80)[:, None] < 50, np.nan, second)])
    ours, means = (
        rrse(fill, second[:50])
        for fill in (model.repaired_[1][:50], np.tile(second[50:].mean(axis=0), (50, 1)))
    )
    assert ours < (0.7 if related else 1.02) * means
    spread = np.hypot(model.reconstruction_std_[1], model.noise_std_[1])[:50]
    assert 0.88 < np.mean(np.abs(model.repaired_[1] - second)[:50] < 2 * spread) < 0.99


@pytest.mark.parametrize("kind", ["failed-sample", "swap"])
@pytest.mark.parametrize("noise", ["auto", "heavy-tailed"])
def test_spoiled_samples_score_highest_in_their_view(kind, noise):
    data = generated(Noise(kind, 0.5), Noise(strength=0.5), Noise(strength=0.5))
    spoiled, views = data.views[0].is_outlier.any(axis=1), data.observed
    views[0][np.flatnonzero(~spoiled)[0]] = np.nan
    score = fit(views, noise).sample_outlier_score_
    assert score.shape == (120, 3) and score[np.flatnonzero(~spoiled)[0], 0] == 0
    assert score[spoiled, 0].min() > max(8, score[~spoiled, 0].max())


@pytest.mark.parametrize("table", [WIDE["sparse counts"], SIGNAL + 0.3 * DRAW])
def test_an_empty_sample_is_suspect_where_zero_is_an_ordinary_value(table):
    score = fit([table * (np.arange(120) != 7)[:, None]], max_iter=6).sample_outlier_score_
    assert np.flatnonzero(score > 6).tolist() == [7]


def test_samples_that_are_only_noisier_than_others_are_not_suspect():
    loudness = np.exp(0.5 * np.random.default_rng(1).normal(size=(120, 1)))
    assert fit([SIGNAL + 0.2 * loudness * DRAW], max_iter=6).sample_outlier_score_.max() < 6


def test_a_failed_sample_is_no_factor_for_sequencing_depth():
    table = (8 + SIGNAL / 2 + 0.3 * DRAW) * (np.arange(120) != 7)[:, None]
    assert not said(fit([table], "heavy-tailed"), "total")


@pytest.mark.parametrize("case", CASES)
def test_errors_that_the_model_expects_raise_no_warning(case):
    assert fit(generated(*CASES[case]).observed).warnings_ == []


def test_erasing_the_non_zero_values_is_warned_of():
    assert said(fit([WIDE["mostly zero"]], "hdp"), "most non-zero values")


@pytest.mark.parametrize("code", [-200, -1, 9999, 0])
def test_a_code_for_missing_is_named(code):
    table = 25 + SIGNAL / 2 + 0.1 * DRAW
    assert not said(fit([table]), "code")
    table[::9, :3] = code
    assert said(fit([table]), f"{code} looks like a code for missing: it fills 42 cells")


@pytest.mark.parametrize("kind", ["sparse counts", "mostly zero"])
def test_true_zeros_are_no_code(kind):
    assert not said(fit([np.log1p(WIDE[kind])], max_iter=4), "code")


def test_a_rank_of_zero_or_at_the_cap_is_warned_of():
    assert said(fit([DRAW]), "rank 0")
    assert said(fit([SIGNAL + 0.1 * DRAW], max_rank=2), "Raise max_rank")
    assert not fit([SIGNAL + 0.1 * DRAW], method="paper", max_rank=4).warnings_


def test_a_factor_for_sequencing_depth_is_warned_of_until_totals_are_divided_out():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.exp(3 + SIGNAL / 5 + rng.normal(0, 0.5, (120, 1))))
    assert said(fit([counts]), "follows each sample's total")
    assert not said(fit([counts / counts.sum(axis=1, keepdims=True)]), "total")


def test_gaps_that_cannot_be_filled_are_warned_of():
    rng = np.random.default_rng(1)
    gaps = np.where(rng.random(DRAW.shape) < 0.1, np.nan, 0)
    model = fit([SIGNAL + 0.3 * DRAW + gaps, rng.normal(size=DRAW.shape) + gaps])
    assert [message[:15] for message in model.warnings_] == ["View 1: filling"]


def test_gaps_below_a_limit_of_detection_are_warned_of():
    table = generated(Noise(), n=12, d=300).observed[0] + np.linspace(20, 26, 300)
    assert said(fit([np.where(table < 22, np.nan, table)]), "limit of detection")
    assert not said(fit([np.where(table * 1e3 % 1 < 0.3, np.nan, table)]), "limit of detection")


@pytest.mark.parametrize("noise", ["hdp", "heavy-tailed"])
def test_verdicts_overrule_the_model(noise):
    table = SIGNAL + 0.1 * DRAW
    table[[5, 6], [1, 2]] += 30, 3
    verdicts = np.full(table.shape, np.nan)
    verdicts[6, 2], verdicts[7, 3] = 1, 0
    free, told = fit([table], noise), fit([table], noise, verdicts=[verdicts])
    assert np.argwhere(flags(free)).tolist() == [[5, 1], [6, 2]]
    deciders = told.changed_cells_.set_index(["sample", "feature"])["decided_by"]
    assert (deciders[5, 1], deciders[7, 3]) == ("model", "user") and not flags(told)[6, 2]
    assert told.converged_ and told.repaired_[0][6, 2] == table[6, 2]
    assert told.reconstruction_[0][6, 2] > free.reconstruction_[0][6, 2] + 0.02

    table[7, 3] = -1e6  # a wrong cell's value has no say
    assert_array_equal(fit([table], noise, verdicts=[verdicts]).repaired_, told.repaired_)


@pytest.mark.parametrize("warm", [False, True])
def test_a_confirmed_subgroup_becomes_signal(warm):
    view = generated(Noise("subgroup", ratio=0.1)).views[0]
    model = fit([view.observed], "hdp") if warm else MultiViewSubspace("hdp")
    refit(model, [view.observed], [np.where(view.subgroup, 1, np.nan)])
    assert not flags(model).any()
    assert_allclose(model.reconstruction_[0][view.subgroup], view.clean[view.subgroup], atol=0.5)


def refit(model, views, verdicts):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.set_params(warm_start=True).fit(views, verdicts=verdicts)


@pytest.mark.parametrize("noise", ["hdp", "shared", "heavy-tailed"])
def test_a_warm_refit_is_short_and_as_good_as_a_new_fit(noise):
    table = SIGNAL + 0.1 * DRAW
    table[[5, 6], [1, 2]] += 30, 3
    verdicts = np.full(table.shape, np.nan)
    verdicts[6, 2], verdicts[7, 3] = 1, 0
    cold = fit([table], noise, verdicts=[verdicts])
    warm = refit(fit([table], noise), [table], [verdicts])
    assert warm.converged_ and warm.n_iter_ < 0.7 * cold.n_iter_
    assert warm.elbo_[0] > cold.elbo_[0] + 1000
    assert flags(warm)[[5, 6, 7], [1, 2, 3]].tolist() == [True, False, True]
    assert warm.elbo_[-1] > cold.elbo_[-1] - 5
    assert rrse(warm.reconstruction_[0][7:], SIGNAL[7:]) < 1.2 * rrse(
        cold.reconstruction_[0][7:], SIGNAL[7:]
    )


def test_a_warm_start_begins_anew_on_other_views_or_settings_or_a_withdrawn_verdict():
    table, verdicts = SIGNAL + 0.1 * DRAW, np.where(DRAW > 3, 0, np.nan)
    model = fit([table], verdicts=[verdicts])
    assert_array_equal(refit(model, [table], None).elbo_, fit([table]).elbo_)
    assert_array_equal(refit(model, [table[1:]], None).elbo_, fit([table[1:]]).elbo_)
    assert refit(model.set_params(max_rank=1), [table[1:]], None).rank_ == 1


def test_tails_recover_a_student_t_and_the_rate_of_errors():
    rng = np.random.default_rng(0)
    residuals = np.column_stack([2 * rng.standard_t(3, 20_000), rng.normal(0, 0.1, 20_000)])
    wrong = rng.random(residuals.shape) < 0.05
    residuals = np.where(wrong, rng.uniform(-1, 1, wrong.shape) * [200, 10], residuals)
    tails = Tails.fitted(residuals, np.full(2, 1e-6))
    assert_array_equal(tails.degrees, [[3, 30], [3, 30]])
    assert_allclose([*tails.scale, tails.rate], [2, 0.1, 0.05], rtol=0.13)
    assert tails.gross_probability(residuals).mean() == pytest.approx(0.05, rel=0.05)


def test_a_held_out_residual_is_that_of_a_refit_without_the_cell():
    views = generated(Noise(strength=0.5), n=3000, d=8).observed
    *_, last = MultiViewSubspace("gaussian", max_rank=3, feature_noise="equal").iterate(views)
    fitted = last.posterior
    subspace, ((tile, weight),) = (
        fitted.subspace.with_new_factors(fitted.weights),
        fitted.weights(0),
    )
    residual = subspace.leave_one_out(0, tile, weight, weight[0])[0]
    refit = subspace.with_new_factors(lambda _: [(tile, weight * (np.arange(8) != 2))])
    assert_allclose(residual[:, 2], refit.residual(0, tile)[:, 2], rtol=0.02, atol=0.01)
    assert np.abs(residual[:, 2] - subspace.residual(0, tile)[:, 2]).max() > 0.3


def test_a_samples_evidence_is_its_gaussian_marginal_likelihood():
    rng = np.random.default_rng(0)
    loadings, x, prior = rng.normal(size=(3, 7)), rng.normal(size=7), rng.uniform(0.5, 2, 3)
    precision = (loadings @ loadings.T)[triangle(3)][None]
    found = samples._log_evidence(precision, (loadings @ x)[None], prior)
    covariance = loadings.T / prior @ loadings + np.eye(7)
    ratio = stats.multivariate_normal(cov=covariance).logpdf(x) - stats.norm.logpdf(x).sum()
    assert found == pytest.approx(ratio)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    kinds=st.lists(st.sampled_from(NOISE_KINDS + TABLE_KINDS), min_size=1, max_size=3),
    n=st.sampled_from([1, 2, 9, 40]),
    d=st.sampled_from([1, 3, 20]),
    missing=st.sampled_from([0, 0.4]),
    noise=st.sampled_from(["auto", "heavy-tailed"]),
    change=st.sampled_from([np.rint, np.square, np.sign, lambda view: 1e-7 * view]),
)
def test_any_small_table_is_repaired_only_where_flagged(kinds, n, d, missing, noise, change):
    data = generated(*(Noise(kind, missing=missing) for kind in kinds), n=n, d=d)
    views = [change(view) for view in data.observed]
    if np.isnan(views).all():
        return
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        model = fit(views, noise, max_iter=50)
        results = [*model.repaired_, model.sample_outlier_score_, model.transform(views)]
        changed = model.to_frames()["changed_cells"]
    assert all(np.isfinite(result).all() for result in results)
    kept = ~np.isnan(views) & (np.array(model.outlier_probability_) <= 0.5)
    assert_array_equal(np.array(model.repaired_)[kept], np.array(views)[kept])
    assert len(changed) == np.count_nonzero(~kept & ~np.isnan(views))


def read(*names):
    return {n: pd.read_csv(shared_file(f"real/tables/{n}.csv"), index_col=0) for n in names}


def test_real_mice_keep_the_fat_of_their_diet():
    results = fit(read("nutrimouse_gene", "nutrimouse_lipid")).to_frames()
    assert "C18.3n.3" not in set(results["changed_cells"]["feature"])
    assert len(results["changed_cells"]) < 0.01 * 40 * 141


def test_real_tumours_keep_her2_and_their_swapped_samples_are_named():
    results = fit(read("tcga_mrna_two_swapped", "tcga_mirna", "tcga_protein")).to_frames()
    assert "HER2" not in set(results["changed_cells"]["feature"])
    assert {"A0SX", "A0CS"} < set(results["sample_outlier_score"].iloc[:, 0].nlargest(3).index)
