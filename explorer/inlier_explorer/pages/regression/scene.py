"""The empty plots of /regression, and the equations that mark them."""

from bokeh.models import LinearColorMapper, Range1d, Span
from bokeh.plotting import figure
from bokeh.transform import transform

from inlier_explorer.player.events import Equation, Key, Plot
from inlier_explorer.plots import style
from inlier_explorer.plots.curve import CURVE_LEGEND, TRUTH_KEY, curve_figure, overlay

EQUATIONS = {
    "curve": Equation(
        r"\mu_m = \sigma^{-2} K_{mm} (K_{mm} + \sigma^{-2} K_{mn} P K_{nm})^{-1} K_{mn} P y",
        "q₁: refit the curve, with each point weighted by its inlier probability in P.",
        ["fit"],
    ),
    "share": Equation(
        r"q_2(\gamma) = \mathrm{Beta}(a + \hat{n},\; b + n - \hat{n}),"
        r"\quad \hat{n} = \mathrm{tr}\,P",
        "q₂: count the inliers, softly, to update the belief about their share γ.",
        ["share"],
    ),
    "indicators": Equation(
        r"p_i = \frac{\langle\gamma\rangle \langle N_i \rangle}"
        r"{\langle\gamma\rangle \langle N_i \rangle + \langle 1 - \gamma\rangle / a}",
        "q₃: for each point, weigh the Gaussian round the curve against the flat density 1/a.",
        ["fit"],
    ),
    "noise": Equation(
        r"\sigma^2 = \frac{(y - \mu_f)^T P (y - \mu_f) + \mathrm{tr}(P A)}{\hat{n}}",
        "Set the noise to the inliers' mean squared residual, plus the curve's own doubt A.",
        ["noise"],
    ),
    "kernel": Equation(
        r"\max_{\varphi, X_m} \; \log N(y \mid 0, K_y)"
        r" - \frac{\mathrm{tr}(P K_{f|f_m})}{2\sigma^2}",
        "Climb the bound's gradient in the kernel's settings φ and the inducing inputs.",
        ["fit", "elbo"],
    ),
}


def build(
    x_label: str, y_label: str, dates: bool, has_truth: bool, has_share: bool, step: str
) -> list[Plot]:
    # Two columns take turns, so that the line breaks at each restart.
    traces = style.Traces("iteration", "elbo0", "elbo1", "kl", "noise")
    elbo = style.blank_figure(step, "nats", y_range=style.named_range("elbo_range"))
    for column in ("elbo0", "elbo1"):
        traces.draw(elbo, "iteration", column)
    noise = traces.figure("noise", "σ", x_label=step, y_axis_type="log")
    noise.add_layout(_true_value("true_noise", "width"))
    fit = _fit_figure(x_label, y_label, dates)
    legend = [
        *CURVE_LEGEND,
        *([TRUTH_KEY, Key("oracle", style.YELLOW, "line", "oracle", False)] if has_truth else []),
        Key("plain GP", style.GREY, "dash", "plain", has_truth),
        Key("samples", style.BLUE, "line", "samples", False),
        Key("new readings", style.ORANGE, "area", "readings", False),
    ]
    height = 12 if has_truth else 8
    share = _share_figure() if has_share else None
    hint = "Click to add or remove a point; drag to zoom."
    plots = [
        Plot("fit", "The fit", fit, 8, height, legend=legend, tap=True, zoom=True, hint=hint),
        Plot("elbo", "ELBO, which it climbs", elbo, height=3),
        Plot("noise", "Noise of the inliers", noise, height=3),
        Plot("share", "The inlier share", share, height=3),
    ]
    if has_truth:
        kl = traces.figure("kl", "KL (nats)", x_label=step, y_axis_type="log")
        return [*plots, Plot("kl", "KL to the oracle", kl, height=3)]
    return [
        *plots,
        Plot("residual_plot", "Residuals", _residual_figure(fit, x_label, dates), 8, 4),
        Plot("held_out", "Error on held-out rows", height=3),
    ]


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
    flagged = style.source("flagged", "x", "y")
    plot.scatter("x", "y", source=flagged, size=3, fill_color=style.RED, line_color=None)
    overlay(plot, "oracle", style.YELLOW, "solid")
    overlay(plot, "plain", style.GREY)
    return plot


def _share_figure() -> figure:
    plot = style.blank_figure(
        "share of inliers γ", "belief", x_range=Range1d(0, 1), y_range=Range1d(0, 1.1)
    )
    density = style.source("beta", "share", "density")
    plot.varea("share", 0, "density", source=density, color=style.BLUE, alpha=0.3)
    plot.line("share", "density", source=density, color=style.BLUE, line_width=2)
    plot.add_layout(_true_value("true_share", "height"))
    return plot


def _residual_figure(fit: figure, x_label: str, dates: bool) -> figure:
    plot = style.blank_figure(
        x_label,
        "reading − fit",
        x_range=fit.x_range,
        y_range=style.named_range("residual_range"),
        x_axis_type="datetime" if dates else "linear",
    )
    plot.min_border_left = fit.min_border_left = 64
    plot.min_border_right = 30  # as wide as the toolbar above
    points = fit.select_one({"name": "points"})
    points.data.update({"residual": []})
    colors = transform("p", LinearColorMapper(style.PROBABILITY, low=0, high=1))
    plot.scatter("x", "residual", source=points, size=3, fill_color=colors, line_color=None)
    return plot
