"""The empty plots of /svi."""

from dataclasses import replace

from bokeh.models import LinearColorMapper, Range1d, Span
from bokeh.plotting import figure

from inlier_explorer.plots import style
from inlier_explorer.plots.curve import CURVE_LEGEND, TRUTH_KEY, curve_figure
from inlier_explorer.protocol.events import Key, Plot

_DENSITY = [f"{style.GREY}{alpha:02x}" for alpha in range(0, 200, 2)]


def build(is_stepwise: bool) -> list[Plot]:
    traces = style.Traces("step", "seen", "size", "noise", "share", "seconds", "error")

    def over_steps(column: str, label: str, **options: object) -> figure:
        return traces.figure(column, label, "step", "step", **options)

    seen = over_steps("seen", "points", y_axis_type="log", y_range=style.named_range("seen_range"))
    size = over_steps("size", "step size", y_axis_type="log")
    noise = over_steps("noise", "σ", y_axis_type="log", y_range=style.named_range("noise_range"))
    share = over_steps("share", "share", y_range=Range1d(0, 1.03))
    seen.yaxis.ticker = seen.ygrid.ticker = [10**power for power in range(9)]
    share.yaxis.ticker = share.ygrid.ticker = [0, 0.5, 1]
    for plot, name in ((seen, "one_pass"), (noise, "true_noise"), (share, "true_share")):
        color = style.GREY if plot is seen else style.GREEN
        mark = {"line_color": color, "line_dash": "dashed", "line_width": 2}
        plot.add_layout(Span(dimension="width", name=name, **mark))

    race = style.blank_figure("CPU seconds", "MAE", x_axis_type="log", y_axis_type="log")
    batch = style.source("batch_race", "seconds", "error")
    race.line("seconds", "error", source=batch, color=style.ORANGE, line_width=2)
    end = style.source("batch_end", "seconds", "error")
    race.scatter("seconds", "error", source=end, color=style.ORANGE, size=6)
    traces.draw(race, "seconds", "error")
    rivals = [Key("SVI", style.BLUE), Key("our batch solver, best so far", style.ORANGE)]

    legend = [*CURVE_LEGEND, TRUTH_KEY, Key("all the data", style.GREY, "dot", "all_data", False)]
    fit = Plot(
        "fit", "This minibatch, over the inlier field", _fit(), 8, 9, legend=legend, zoom=True
    )
    return [
        replace(fit, tap=True, hint="Click a reading to work it out.") if is_stepwise else fit,
        Plot("race", "Error against computing time", race, 4, 4, legend=rivals),
        Plot("outcome", "CPU time and error at the end", None, 4, 2),
        Plot("noise", "Noise of the inliers", noise, 4, 3),
        Plot("seen", "Points seen", seen, 4, 3),
        Plot("size", "How far each step moves", size, 4, 3),
        Plot("share", "Share of inliers", share, 4, 3),
    ]


def _fit() -> figure:
    plot = curve_figure()
    behind = {"name": "all_data", "level": "image"}
    plot.image(
        "image",
        "x",
        "y",
        "width",
        "height",
        source=style.source("density", "image", "x", "y", "width", "height"),
        color_mapper=LinearColorMapper(_DENSITY, low=0, high=255),
        **behind,
    )
    everything = style.source("all_points", "x", "y")
    faint = {"size": 3, "fill_color": style.GREY, "fill_alpha": 0.45, "line_color": None}
    plot.scatter("x", "y", source=everything, **faint, **behind)
    return plot
