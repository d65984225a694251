"""The empty plots of /regression."""

from dataclasses import replace
from typing import Any, NamedTuple

from bokeh.models import Label, LinearColorMapper, Range1d, Span
from bokeh.plotting import figure
from bokeh.transform import dodge, transform

from inlier_explorer.pages.regression.drawing import LANES
from inlier_explorer.plots import style
from inlier_explorer.plots.curve import CURVE_LEGEND, TRUTH_KEY, curve_figure, overlay
from inlier_explorer.plots.pinned import add_pinned_layers
from inlier_explorer.protocol.events import Key, Plot

_LEFT_BORDER = 72  # pixels; the same for all the plots along x, so that they line up
_LANE_COLORS = (style.GREEN, style.PURPLE, style.ORANGE, style.RED)


class Layout(NamedTuple):
    """What is known of a run before it starts, and decides which plots it has."""

    x_label: str
    y_label: str
    dates: bool
    has_truth: bool
    has_oracle: bool  # an exact plain GP is no yardstick for counts, steps or seasons
    has_share: bool
    step: str
    shows_band: bool  # for new readings
    shows_field: bool  # in a series' gaps, it would fill the plot
    is_long: bool  # a trend would hide its readings, and samples cost more than a refit
    has_strip: bool
    has_bounds: bool
    may_have_season: bool
    expects_season: bool  # if not, the season's plot lies below the first screen
    beside_ours: bool = False  # the user's updates are running

    @property
    def has_residuals(self) -> bool:
        return self.expects_season or not self.has_truth


def build(layout: Layout) -> list[Plot]:
    step = layout.step
    # Two columns take turns, so that the line breaks at each restart.
    traces = style.Traces(
        "iteration", "elbo0", "elbo1", "kl", "mae", "noise", "our_elbo", "our_noise"
    )
    elbo = style.blank_figure(step, "nats", y_range=style.named_range("elbo_range"))
    for column in ("elbo0", "elbo1"):
        traces.draw(elbo, "iteration", column)
    noise = traces.figure("noise", "σ", x_label=step, y_axis_type="log")
    traces.draw(elbo, "iteration", "our_elbo", style.PURPLE)
    traces.draw(noise, "iteration", "our_noise", style.PURPLE)
    sides = [Key("yours", style.BLUE), Key("ours", style.PURPLE)] if layout.beside_ours else []
    noise.add_layout(_true_value("true_noise", "width"))
    share = _share_figure() if layout.has_share else None
    high = 4 if step == "update" else 3  # the equations leave room for three
    plots = [
        *_along_x(layout),
        Plot("elbo", "ELBO, which it climbs", elbo, height=high, legend=sides),
        Plot("noise", "The inliers' noise", noise, height=high),
        Plot("share", "The inlier share", share, height=high),
    ]
    if layout.has_oracle:
        kl = traces.figure("kl", "KL (nats)", x_label=step, y_axis_type="log")
        return [*plots, Plot("kl", "KL to the oracle", kl, height=3)]
    if layout.has_truth:
        error = traces.figure("mae", "MAE", x_label=step, y_axis_type="log")
        return [*plots, Plot("error", "Distance from the truth", error, height=3)]
    return [*plots, Plot("held_out", "Error on held-out rows", height=3)]


def _along_x(layout: Layout) -> list[Plot]:
    """The fit, and the plots beneath it that share its x axis."""
    fit = _fit_figure(layout.x_label, layout.y_label, layout.dates)
    if layout.has_oracle:
        overlay(fit, "oracle", style.YELLOW)
    oracle = Key("oracle", style.YELLOW, "dash", "oracle", False)
    legend = [
        *(
            replace(key, shown=layout.shows_field) if key.layer == "field_layer" else key
            for key in CURVE_LEGEND
        ),
        *[TRUTH_KEY] * layout.has_truth,
        *[oracle] * layout.has_oracle,
        Key("plain GP", style.GREY, "dash", "plain", layout.has_truth and not layout.shows_band),
        *[Key("samples", style.BLUE, "line", "samples", False)] * (not layout.is_long),
        Key("new readings", style.ORANGE, "area", "readings", layout.shows_band),
    ]
    beneath: list[Plot] = []
    last: list[Plot] = []
    if layout.has_bounds:
        bounds = style.source("bounds", "x", "y", "marker")
        look: dict[str, Any] = {"size": 11, "fill_color": None, "line_color": style.INK}
        fit.scatter("x", "y", marker="marker", source=bounds, name="bounds", **look)
        legend.append(Key("a bound, pointing to its truth", "ink", "triangle", "bounds"))
    if layout.has_strip:
        strip = Plot("strip", "Regimes", _strip_figure(fit, layout), 8, 2)
        # The first screen has room for two, and a season needs its remainder.
        (last if layout.expects_season else beneath).append(strip)
    if layout.may_have_season:
        shown = layout.expects_season or not layout.is_long
        legend.append(Key("trend", style.YELLOW, "line", "trend", shown))
        title = "Season: the fit less its trend"
        season = _season_figure(fit, layout)
        if layout.expects_season:
            beneath.append(Plot("season_plot", title, season, 8, 2))
        else:
            last.append(Plot("season_plot", title, season, 8, 3))
    if layout.has_residuals:
        title = "Remainder" if layout.expects_season else "Residuals"
        beneath.append(Plot("residual_plot", title, _residual_figure(fit, layout), 8, 2))
    if beneath:
        fit.min_border_left = _LEFT_BORDER
    height = max(12 - sum(plot.height for plot in beneath), 8)
    hint = "Click to add or remove a point; drag to zoom."
    if layout.step == "update":
        hint = "Click a reading to work it out."
    main = Plot("fit", "The fit", fit, 8, height, legend=legend, tap=True, zoom=True, hint=hint)
    return [main, *beneath, *last]


def _true_value(name: str, dimension: str) -> Span:
    return Span(
        dimension=dimension, line_color=style.GREEN, line_dash="dashed", line_width=2, name=name
    )


def _fit_figure(x_label: str, y_label: str, dates: bool) -> figure:
    plot = curve_figure(x_label, y_label, dates=dates)
    curve = plot.select_one({"name": "curve"})
    curve.data.update({"reading_lower": [], "reading_upper": []})
    behind = {"name": "readings", "level": "underlay", "color": style.ORANGE, "alpha": 0.3}
    plot.varea("x", "reading_lower", "reading_upper", source=curve, **behind)
    samples = style.source("samples", "x", "y")
    plot.multi_line("x", "y", source=samples, color=style.BLUE, alpha=0.6, name="samples")
    flagged = style.source("flagged", "x", "y", "residual")
    plot.scatter("x", "y", source=flagged, size=3, fill_color=style.RED, line_color=None)
    add_pinned_layers(plot)
    overlay(plot, "plain", style.GREY)
    return plot


def _share_figure() -> figure:
    plot = style.blank_figure(
        "share of inliers γ", "belief", x_range=Range1d(0, 1), y_range=Range1d(0, 1.1)
    )
    plot.yaxis.ticker = plot.ygrid.ticker = [0, 0.5, 1]
    density = style.source("beta", "share", "density")
    plot.varea("share", 0, "density", source=density, color=style.BLUE, alpha=0.3)
    plot.line("share", "density", source=density, color=style.BLUE, line_width=2)
    plot.add_layout(_true_value("true_share", "height"))
    return plot


def _beneath(fit: figure, layout: Layout, y_label: str, **options: Any) -> figure:
    """It borrows the fit's x axis, and shows only its grid lines."""
    x_axis_type = "datetime" if layout.dates else "linear"
    plot = style.blank_figure("", y_label, x_range=fit.x_range, x_axis_type=x_axis_type, **options)
    plot.xaxis.visible = False
    plot.xaxis.ticker.desired_num_ticks = fit.xaxis.ticker.desired_num_ticks
    plot.yaxis.ticker.desired_num_ticks = 3
    plot.min_border_left, plot.min_border_right = _LEFT_BORDER, 30  # the fit has a toolbar
    return plot


def _strip_figure(fit: figure, layout: Layout) -> figure:
    plot = _beneath(fit, layout, "", y_range=Range1d(-0.5, len(LANES) - 0.5))
    plot.yaxis.ticker = plot.ygrid.ticker = list(range(len(LANES)))
    plot.yaxis.major_label_overrides = dict(enumerate(LANES))
    colors = transform("lane", LinearColorMapper(_LANE_COLORS, low=-0.5, high=len(LANES) - 0.5))
    bars = style.source("regimes", "left", "right", "lane")
    bottom, top = dodge("lane", -0.35), dodge("lane", 0.35)
    plot.quad("left", "right", top, bottom, source=bars, color=colors, line_width=2)
    return plot


def _season_figure(fit: figure, layout: Layout) -> figure:
    parts = style.source("parts", "x", "trend", "season")
    trend = fit.line("x", "trend", source=parts, color=style.YELLOW, line_width=2, name="trend")
    trend.glyph.name = "curve_marks"
    plot = _beneath(fit, layout, "season")
    plot.line("x", "season", source=parts, color=style.BLUE)
    place = {"x": 8, "y": 8, "x_units": "screen", "y_units": "screen"}
    note = {"text": "This fit has no season.", "text_font_size": "13px", "text_color": style.GREY}
    plot.add_layout(Label(name="no_season", **place, **note))
    return plot


def _residual_figure(fit: figure, layout: Layout) -> figure:
    plot = _beneath(fit, layout, "y − fit", y_range=style.named_range("residual_range"))
    points, flagged = (fit.select_one({"name": name}) for name in ("points", "flagged"))
    points.data.update({"residual": []})
    colors = transform("p", LinearColorMapper(style.PROBABILITY, low=0, high=1))
    plot.scatter("x", "residual", source=points, size=3, fill_color=colors, line_color=None)
    plot.scatter("x", "residual", source=flagged, size=3, fill_color=style.RED, line_color=None)
    return plot
