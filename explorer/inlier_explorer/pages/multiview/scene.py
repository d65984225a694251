"""The empty plots of /multiview."""

from dataclasses import replace
from typing import Any

from bokeh.models import DataRange1d, Span

from inlier_explorer.pages.multiview import factors, heat_maps, s_curve
from inlier_explorer.plots import noise, style
from inlier_explorer.protocol.events import Key, Plot


def build_for_tables(
    names: tuple[str, ...],
    has_truth: bool,
    can_score: bool,
    step: str,
    beside_ours: bool,
    color_by: str,
    groups: tuple[tuple[str, str], ...],
) -> list[Plot]:
    """The findings come first, and how the noise was modelled below them."""
    usual = {plot.name: plot for plot in build(names, has_truth, can_score, step, beside_ours)}
    maps, height = usual["maps"], max(5, len(names) * 2 // 3)
    legend = [*maps.legend, Key("flagged, where few are", "ink", "ring")]
    return [
        replace(factors.samples_plot(groups, color_by), given=True),
        factors.loadings_plot(names),
        factors.suspects_plot(),
        replace(maps, width=8, height=height, legend=legend, given=True),
        replace(factors.variance_plot(names), height=height),
        replace(usual["noise"], width=7),
        replace(usual["atoms"], width=5),
        *(replace(usual[name], width=4) for name in ("error", "elbo", "sticks")),
        usual["comparison"],
        usual["concentrations"],
    ]


def build(
    names: tuple[str, ...], has_truth: bool, can_score: bool, step: str, beside_ours: bool
) -> list[Plot]:
    n_views = len(names)
    alphas = [f"alpha{view}" for view in range(n_views)]
    traces = style.Traces(
        "iteration", "elbo", "rrse", "rrae", "flagged", "gamma", "our_elbo", *alphas
    )
    residual = "residual" if has_truth else "residual / the view's spread"
    height = max(8, n_views)
    maps = [Key("−3 to +3 spreads", heat_maps.DIVERGING), Key("missing", "#000", "dot")]
    lines = [Key("atoms", noise.ATOM_PALETTE[:3]), Key("sum", "ink", "line", "mixtures")]
    lines += [Key("truth", "ink", "dash", "true_density")] if has_truth else []
    links = [Key("width: share of the view", style.GREY, "area")]
    histograms, atoms = noise.histogram_figure(n_views, residual), noise.atom_figure(n_views)
    elbo = traces.figure("elbo", "1000 nats", x_label=step)
    traces.draw(elbo, "iteration", "our_elbo", style.PURPLE)
    sides = [Key("yours", style.BLUE), Key("ours", style.PURPLE)] if beside_ours else []
    clicks: dict[str, Any] = {"tap": True, "hint": "Click a cell."} if step == "update" else {}
    title = "Observed = recovered + residual"
    plots = [
        Plot("maps", title, heat_maps.build(n_views), 5, height, legend=maps, zoom=True, **clicks),
        Plot("noise", "Noise as a mixture", histograms, 4, height, legend=lines),
        Plot("atoms", "Who shares what", atoms, 3, height, legend=links),
        _quality(traces, can_score, step),
        Plot("elbo", "ELBO", elbo, 3, legend=sides),
        _strengths(has_truth),
        Plot("sticks", "Stick weights", noise.stick_figure(n_views), 3),
    ]
    concentrations = style.blank_figure(step, "concentration", y_axis_type="log")
    for column in alphas:
        traces.draw(concentrations, "iteration", column, style.GREY)
    traces.draw(concentrations, "iteration", "gamma", style.INK)
    keys = [Key("γ: overall", "ink"), Key("α: each view", style.GREY)]
    scoring = (
        "Errors are against the clean signal. SVD alone is told the true rank."
        if has_truth
        else "A tenth of the cells are hidden and predicted. Errors are in column spreads."
    )
    plots += [
        Plot("comparison", "The models on the same data", None, 8, 4, caption=scoring),
        Plot("concentrations", "Appetite for more atoms", concentrations, 4, 4, legend=keys),
    ]
    return [*plots, s_curve.plot()] if has_truth else plots


def _quality(traces: style.Traces, can_score: bool, step: str) -> Plot:
    if not can_score:
        flagged = traces.figure("flagged", "% of cells", x_label=step)
        return Plot("error", "Flagged as gross errors", flagged, 3)
    errors = style.blank_figure(step, "error", y_axis_type="log")
    traces.draw(errors, "iteration", "rrse", style.INK)
    traces.draw(errors, "iteration", "rrae", style.GREY)
    keys = [Key("RRSE", "ink"), Key("RRAE", style.GREY)]
    return Plot("error", "Distance to the truth", errors, 3, legend=keys)


def _strengths(has_truth: bool) -> Plot:
    plot = style.blank_figure(
        "factor",
        "variance",
        x_range=style.named_range("factor_range"),
        y_range=DataRange1d(start=0),
    )
    plot.xaxis.ticker.min_interval = 1
    plot.scatter(1, 0.1, alpha=0)  # keeps the axes at rank 0
    bars, dots = (style.source(name, "factor", "share") for name in ("factor_bars", "factor_dots"))
    plot.vbar(
        "factor", 0.8, "share", source=bars, fill_color=style.GREY, line_color=None, alpha=0.6
    )
    plot.scatter("factor", "share", source=dots, size=4, fill_color=style.INK, line_color=None)
    plot.add_layout(
        Span(dimension="height", line_color=style.INK, line_dash="dashed", name="true_rank")
    )
    keys = [Key("a view", "ink", "dot"), *([Key("true rank", "ink", "dash")] if has_truth else [])]
    return Plot("strengths", "Factor strengths", plot, 3, legend=keys)
