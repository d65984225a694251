"""The sections on the robust GP paper: Figures S1 to S3, and Tables S1 and S2."""

from dataclasses import replace
from typing import Any

import holoviews as hv

from inlier_explorer.papers.race import BATCH_SIZE, cold_svi
from inlier_explorer.papers.sweep_results import MEASURES, Results, Sheet, plus_minus
from inlier_explorer.papers.sweeps import SVI_CASES, Sweep
from inlier_explorer.papers.trials import GRID, true_curve
from inlier_explorer.plots import style
from inlier_explorer.plots.gp_parts import plot_elbo, plot_fit
from inlier_explorer.plots.sweep import chart, how_to_read, legend
from inlier_explorer.report.document import Figure, Section
from inlier_solvers.metrics import mae


def sweep_section(results: Results) -> Section:
    sweep = results.sweep
    statistic = "mean ± standard deviation" if sweep.is_table else "median ± standard error"
    section = Section(
        sweep.name,
        sweep.title,
        [" ".join([_setting(sweep), *results.remarks()])],
        {f"{label}, {statistic}": results.sheet(measure) for measure, label in MEASURES.items()},
        files={
            f"{sweep.name}.csv": results.fits_csv(),
            f"{sweep.name}-summary.csv": results.summary_csv(),
        },
    )
    if sweep.name == SVI_CASES.name:
        return _with_times_and_fits(section, results)
    keys = [key for measure in MEASURES for key in legend(sweep, measure)]
    return replace(
        section,
        figures=[Figure(label, chart(results, each)) for each, label in MEASURES.items()],
        legend=list(dict.fromkeys(keys)),
        caption=how_to_read(sweep),
    )


def _setting(sweep: Sweep) -> str:
    sample, swept = sweep.sample, sweep.cases[0].changes
    parts = [
        "" if "n_inliers" in swept else f"{sample.n_inliers} inliers",
        f"{sample.noise_type.capitalize()} noise of {sample.noise:g}",
        "" if "outlier_type" in swept else f"outliers of the {sample.outlier_type} type",
        "" if "outlier_ratio" in swept else f"outlier ratio {sample.outlier_ratio:.0%}",
    ]
    return f"Neal's curve: {', '.join(filter(None, parts))}."


def _with_times_and_fits(section: Section, results: Results) -> Section:
    sweep = results.sweep
    seconds = [
        [case.label]
        + [plus_minus(*results.shown("cpu_seconds", at, m)) for m in range(len(sweep.methods))]
        for at, case in enumerate(sweep.cases)
    ]
    header = ["Data", *(method.label for method in sweep.methods)]
    return replace(
        section,
        paragraphs=[*section.paragraphs, "The tables are for each solver's default settings."],
        sheets={**section.sheets, "CPU seconds, median ± standard error": Sheet(header, seconds)},
        figures=_stochastic_fits(sweep),
        caption=f"SVI from a cold start, with minibatches of {BATCH_SIZE} points.",
    )


def _stochastic_fits(sweep: Sweep) -> list[Figure]:
    """The first repeat of each case, from a cold start."""
    figures = []
    for trial in list(sweep.trials())[: len(sweep.cases) * len(sweep.methods) : len(sweep.methods)]:
        X, y = trial.points()
        gp = cold_svi().fit(X, y)
        truth = hv.Curve((GRID[:, 0], true_curve()), label="Truth")
        dashed = {"color": style.GREEN, "line_dash": "dashed"}
        fit = plot_fit(gp, X, y) * truth.opts(backend="bokeh", **dashed)
        fit.opts(hv.opts.Scatter(size=3), hv.opts.Overlay(legend_position="top"), backend="bokeh")
        error = mae(gp.predict(GRID), true_curve())
        figures += [
            Figure(f"{len(y):,} points: MAE {error:.3f}", _rendered(fit)),
            Figure(
                f"{len(y):,} points: each minibatch's estimate of the ELBO",
                _rendered(plot_elbo(gp)),
            ),
        ]
    return figures


def _rendered(plot: Any) -> Any:
    figure = hv.render(plot, backend="bokeh")
    figure.update(sizing_mode="stretch_both", width=None, height=None, toolbar_location=None)
    return figure
