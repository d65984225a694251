import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from inlier_data.curves import make_curve
from inlier_explorer.pages.sweeps.opening import nearest_fit
from inlier_explorer.pages.sweeps.settings import SweepsSettings
from inlier_explorer.papers import sweeps
from inlier_explorer.papers.sweep_results import Results, summarise
from inlier_explorer.papers.trials import GRID, OURS, Sample, Score, Trial, run_trial
from inlier_explorer.plots.sweep import chart, layers, x_position, y_limits
from inlier_explorer.protocol.events import Tap
from inlier_solvers import RobustGP
from inlier_solvers.gp.oracle import fit_oracle
from page_runs import play


def invented(sweep, count=None):
    """Results with no fit behind them, and values that all differ."""
    values = np.exp(np.random.default_rng(0).normal(-2, 1, (len(sweep), 2)))
    pairs = zip(sweep.trials(), values, strict=True)
    return Results(sweep, [Score(t, mae, kl, 0.025, True, 0.1) for t, (mae, kl) in pairs][:count])


def read(text):
    return pd.read_csv(io.StringIO(text))


def test_a_trial_scores_the_public_estimator_by_the_stated_definitions():
    data = make_curve(outlier_ratio=0.3, seed=4)
    mean, std = RobustGP(method="batch").fit(data.x[:, None], data.y).predict(GRID, True)
    oracle = fit_oracle(data.x[data.is_inlier], data.y[data.is_inlier]).predict(GRID)
    f = oracle[0] + oracle[1] * np.linspace(-8, 8, 201)[:, None]
    log_p, log_q = stats.norm.logpdf(f, *oracle), stats.norm.logpdf(f, mean, std)
    kl = integrate.trapezoid(np.exp(log_p) * (log_p - log_q), f, axis=0).mean()

    score = run_trial(Trial(Sample(outlier_ratio=0.3, seed=4), OURS))
    assert score.kl == pytest.approx(kl, rel=1e-5)
    assert score.mae == pytest.approx(np.abs(mean - data.truth(GRID[:, 0])).mean())


def test_the_standard_error_is_the_medians_and_one_failed_fit_leaves_it_alone():
    values = np.random.default_rng(1).normal(size=400)
    assert summarise(tuple(values)).standard_error == pytest.approx(1.2533 / 20, rel=0.3)
    spoiled = summarise((*values[:19], 1e6))
    assert spoiled.standard_error < 1 < spoiled.std


@pytest.mark.parametrize("name", SweepsSettings.param.sweep.objects)
def test_every_control_that_is_shown_reaches_every_trial(name):
    chosen = {"noise": 0.3, "noise_type": "growing", "outlier_ratio": 0.2, "outlier_type": "burst"}
    settings = SweepsSettings(sweep=name, seed=7, repeats=3, **chosen)
    samples = [trial.sample for trial in settings.plan().trials()]
    assert {sample.seed for sample in samples} == {7, 8, 9}
    for control, value in chosen.items():
        taken = {getattr(sample, control) for sample in samples}
        assert len(taken) > 2 if control in settings.hidden() else taken == {value}


def test_the_ratio_sweep_takes_any_baselines_and_the_tables_take_all():
    def names(**settings):
        return [method.name for method in SweepsSettings(**settings).plan().methods]

    assert names(sweep="ratio", baselines=[]) == ["mixture", "paper"]
    both = ["mixture", "laplace", "paper", "paper-laplace"]
    assert names(sweep="ratio", baselines=["laplace"]) == both
    assert len(names(sweep="type-table", baselines=[])) == 10


def test_a_baseline_gets_the_same_search_as_the_row_that_heads_it():
    sample, methods = Sample(n_inliers=40), sweeps.RATIO.with_baselines(["laplace"]).methods
    data = sample.make()
    for method, solver in zip(methods, ["batch", "batch", "paper", "paper"], strict=True):
        fitted = RobustGP(method.likelihood, solver).fit(data.x[:, None], data.y).predict(GRID)
        error = np.abs(fitted - data.truth(GRID[:, 0])).mean()
        assert run_trial(Trial(sample, method)).mae == pytest.approx(error)


def test_a_whole_curve_comes_before_any_error_bar():
    sweep = sweeps.INDUCING
    one_round = len(sweep) // sweep.repeats
    first, second = (layers(invented(sweep, n * one_round), "kl") for n in (1, 2))
    assert len(first["kl_mixture"]["y"]) == len(sweep.cases)
    assert len(first["kl_mixture_bars"]["y0"]) == 0
    assert len(second["kl_mixture_bars"]["y0"]) == len(sweep.cases)


@pytest.mark.parametrize("sweep", [sweeps.INDUCING, sweeps.RATIO_TABLE], ids=lambda s: s.name)
def test_an_empty_chart_has_a_source_for_every_layer(sweep):
    figure = chart(Results(sweep, []), "mae")
    for name, update in layers(invented(sweep), "mae").items():
        model = figure.select_one({"name": name})
        assert set(model.data) == set(update) if hasattr(model, "data") else "start" in update


def test_the_summary_file_agrees_with_the_file_of_fits():
    results = invented(sweeps.RATIO_TABLE, 100)
    fits, summary = read(results.fits_csv()), read(results.summary_csv())
    fits["case"] = fits.outlier_ratio.map("{:.0%}".format)
    expected = fits.groupby(["case", "method"]).kl.agg(["median", "mean", "std", "count"])
    found = summary[summary.measure == "kl"].set_index(["case", "method"]).loc[expected.index]
    np.testing.assert_allclose(found[["median", "mean", "std", "repeats"]], expected)
    assert tuple(found.loc["80%", "paper"][["paper_mean", "paper_std"]]) == (0.753, 0.7)
    assert np.isnan(found.loc["80%", "mixture"].paper_mean)


def test_a_table_sets_the_paper_beside_us_and_stresses_the_best_of_like_methods():
    sheet = invented(sweeps.TYPE_TABLE).sheet("kl")
    cells = pd.DataFrame(sheet.rows, columns=sheet.header).set_index("Method")
    assert cells.loc["Gaussian (VFE), no search", "published #1"] == "457.143±416.136"
    assert list(cells.loc[["Ours", "The paper's algorithm"], "published #1"]) == ["", "0.022±0.022"]
    means = cells.map(lambda cell: float(cell.split("±")[0] or "nan")).to_numpy()
    searched = {(row, at + 1) for at, row in enumerate(means[:5].argmin(axis=0)) if at % 2 == 0}
    plain = {(5 + row, at + 1) for at, row in enumerate(means[5:].argmin(axis=0))}
    assert set(sheet.strong) == searched | plain


def test_the_remarks_say_where_the_paper_cannot_be_compared():
    assert "0.012 at 10% is below the 0.025" in invented(sweeps.RATIO_TABLE).remarks()[0]
    noisier = replace(sweeps.RATIO_TABLE, sample=Sample(noise=0.5))
    assert "do not follow the controls" in invented(noisier).remarks()[0]
    assert "are our own" in invented(sweeps.TYPE_TABLE).remarks()[0]


def test_a_click_finds_the_fit_under_it_on_a_log_axis():
    results = invented(replace(sweeps.RATIO, repeats=5))
    bottom, top = y_limits(results, "kl")
    per_pixel = (top / bottom) ** (1 / 900)
    for case, method in [(0, 0), (3, 4), (8, 2)]:
        indices = results.indices(case, method)
        by_size = sorted(indices, key=lambda index: results.scores[index].kl)
        for index in by_size[::2]:  # the lowest, the median and the highest
            x, y = x_position(results.sweep, case, method), results.scores[index].kl
            for pixels_off in (-2, 0, 2):
                at = y * per_pixel**pixels_off
                tap = Tap("kl", x, at, 0.15, at - at / per_pixel, 0)
                assert nearest_fit(results, tap) == index


def test_the_page_gives_the_numbers_of_the_plain_experiment(monkeypatch):
    monkeypatch.setitem(
        sweeps.SWEEPS, "ratio-table", sweeps.RATIO_TABLE.with_baselines(["gaussian"])
    )
    played = play("sweeps", sweep="ratio-table", repeats=1)
    results = played.kept["results"]
    assert len(played.frames) == 3 and len(results.scores) == 12
    for index in (0, 6):
        again = run_trial(results.scores[index].trial)
        assert (again.kl, again.mae) == (results.scores[index].kl, results.scores[index].mae)
    assert played.facts["mixture_mae_80"] < 0.1 < played.facts["gaussian_mae_80"]
    assert "KL(oracle ‖ fit)" in played.drawn["definitions"].text


def test_noiseless_clean_data_can_be_drawn_on_the_log_axes(monkeypatch):
    fewer = replace(sweeps.INDUCING, cases=sweeps.INDUCING.cases[1::5], featured=0)
    monkeypatch.setitem(sweeps.SWEEPS, fewer.name, fewer)
    played = play("sweeps", repeats=1, noise=0, outlier_ratio=0)
    last = played.frames[-1].updates
    for measure in ("kl", "mae"):
        y, limits = last[f"{measure}_mixture"]["y"], last[f"{measure}_range"]
        assert len(y) == 3 and 0 < limits["start"] <= y.min() <= y.max() <= limits["end"] < np.inf
