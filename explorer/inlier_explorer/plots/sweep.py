"""A sweep as a HoloViews chart. A report draws it whole; a page draws it once, empty, and then
streams `layers` into its named sources, which costs a hundredth of drawing it anew."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from bokeh.models import FixedTicker, HoverTool, PlainText

from inlier_explorer.papers import paper
from inlier_explorer.papers.sweep_results import Results
from inlier_explorer.papers.sweeps import INDUCING, Sweep
from inlier_explorer.papers.trials import BASELINES, PAPERS, Method
from inlier_explorer.plots import style
from inlier_explorer.protocol.events import Key

COLORS = {
    "mixture": style.BLUE,
    "gaussian": style.GREY,
    "student-t": style.ORANGE,
    "laplace": style.PURPLE,
    "two-gaussians": style.RED,
}
Y_LABELS = {"kl": "KL (nats)", "mae": "MAE"}
# Smaller values are drawn at these, or a perfect match would flatten the rest of a log axis.
FLOORS = {"kl": 1e-3, "mae": 1e-4}
_CROSS: dict[str, Any] = {"marker": "x", "line_width": 2.5}


def _color(method: Method) -> str:
    return style.SKY if method == PAPERS else COLORS[method.likelihood]


def legend(sweep: Sweep, measure: str) -> list[Key]:
    """A baseline is named once: its mark tells which search it had."""
    names = {each.name: each.label for each in BASELINES}
    keys = [
        Key(names.get(each.name, each.label), _color(each), "dot" if each.is_searched else "cross")
        for each in sorted(sweep.methods, key=lambda each: each.likelihood != "mixture")
        if each.is_searched or each == PAPERS
    ]
    if any(each.name in names for each in sweep.methods):
        keys += [Key("with our search", "ink", "dot"), Key("with none", "ink", "cross")]
    if measure == "mae":
        keys.append(Key("oracle", style.GREEN, "dash"))
    if sweep.is_table:
        keys.append(Key("published", "ink", "ring"))
    if sweep.name == INDUCING.name and measure == "kl":
        keys.append(Key("enough, says the paper", "ink", "dash"))
    return keys


def how_to_read(sweep: Sweep) -> str:
    marks = "means ± standard deviation" if sweep.is_table else "medians ± bootstrap standard error"
    return (
        f"Large marks: {marks}, cut at the lowest fit. Faint dots: single fits. "
        f"Log axes; a KL under {FLOORS['kl']:g} is drawn there."
    )


def x_position(sweep: Sweep, case: int, method: int) -> float:
    """Methods stand side by side, so that their error bars do not hide each other."""
    gap = np.diff([each.x for each in sweep.cases]).min()
    width = 0.85 if sweep.is_table else 0.5
    offset = method - (len(sweep.methods) - 1) / 2
    return float(sweep.cases[case].x + offset * gap * min(width / len(sweep.methods), 0.1))


def y_limits(results: Results, measure: str) -> tuple[float, float]:
    """Rounded outwards to half decades, so that the axis seldom moves as results come in."""
    values = [getattr(score, measure) for score in results.scores]
    if measure == "mae":
        values += [results.shown("oracle_mae", 0, 0)[0]] if results.scores else []
    if published := results.sweep.published:
        values += [mean for row in published[measure].values() for mean, _ in row]
    halves = 2 * np.log10(np.maximum(values or [0.1, 1], FLOORS[measure]))
    return 10 ** (np.floor(halves.min()) / 2 - 0.08), 10 ** (np.ceil(halves.max()) / 2 + 0.08)


def layers(results: Results, measure: str) -> dict[str, Any]:
    """The updates that fill a `chart`: its sources and its vertical range, by name."""
    sweep, cases = results.sweep, range(len(results.sweep.cases))
    (bottom, top), floor = y_limits(results, measure), FLOORS[measure]
    updates: dict[str, Any] = {f"{measure}_range": {"start": bottom, "end": top}}
    for at, method in enumerate(sweep.methods):
        x = np.array([x_position(sweep, case, at) for case in cases])
        centre, spread = np.array([results.shown(measure, case, at) for case in cases]).T
        repeats = [results.values(measure, case, at) for case in cases]
        done, name = np.isfinite(centre), f"{measure}_{method.name}"
        lowest = np.array([min(values, default=np.nan) for values in repeats])
        line = {"x": x[done], "y": np.maximum(centre[done], floor)}
        updates[name] = {**line, "value": centre[done]}
        if not sweep.is_table:
            updates[f"{name}_line"] = line
        barred = np.isfinite(spread)
        updates[f"{name}_bars"] = {
            "x0": x[barred],
            "y0": np.maximum(centre - spread, lowest).clip(floor)[barred],
            "x1": x[barred],
            "y1": (centre + spread).clip(floor)[barred],
        }
        updates[f"{name}_repeats"] = {
            "x": np.repeat(x, list(map(len, repeats))),
            "y": np.concatenate(repeats).clip(floor),
        }
    if measure == "mae":
        # No sweep varies the inliers, so every case has the same oracle.
        oracle = np.full(2, results.shown("oracle_mae", 0, 0)[0]).clip(floor)
        updates["mae_oracle"] = {"x": np.array(_x_limits(sweep)), "y": oracle}
    return updates


def chart(results: Results, measure: str) -> Any:
    """The Bokeh figure that HoloViews makes. The source "<measure>_chosen" rings one fit."""
    import holoviews as hv
    import holoviews.plotting.bokeh

    sweep, data = results.sweep, layers(results, measure)
    data[f"{measure}_chosen"] = {"x": [], "y": []}

    def element(kind: Any, name: str, **options: Any) -> Any:
        columns: Mapping[str, Any] = data[name]
        keys = {hv.Curve: 1, hv.Points: 2, hv.Segments: 4}[kind]
        dimensions = list(columns)[:keys], list(columns)[keys:]
        return kind(columns, *dimensions).opts(
            backend="bokeh", hooks=[_naming(name, columns)], **options
        )

    parts = []
    if measure == "mae":
        parts.append(element(hv.Curve, "mae_oracle", color=style.GREEN, line_dash="dashed"))
    if sweep.name == INDUCING.name and measure == "kl":
        mark = {"color": style.INK, "line_dash": "dashed", "line_width": 1, "alpha": 0.6}
        parts.append(hv.VLine(paper.ENOUGH_INDUCING).opts(backend="bokeh", **mark))
    for at, method in reversed(list(enumerate(sweep.methods))):  # ours on top
        name, color = f"{measure}_{method.name}", _color(method)
        faint = {"size": 4, "alpha": 0.3, "line_color": None}
        parts.append(element(hv.Points, f"{name}_repeats", color=color, **faint))
        parts.append(element(hv.Segments, f"{name}_bars", color=color, line_width=2))
        if not sweep.is_table:
            dash, width = "solid" if method.is_searched else "dotted", 2.5 if at == 0 else 1.5
            line = {"color": color, "line_width": width, "line_dash": dash}
            parts.append(element(hv.Curve, f"{name}_line", **line))
        elif not method.is_searched:
            cases = range(len(sweep.cases))
            data[f"{name}_paper"] = {
                "x": [x_position(sweep, case, at) for case in cases],
                "y": [results.published(measure, case, at)[0] for case in cases],
            }
            hollow = {"size": 10, "fill_color": None, "line_width": 1.5}
            parts.append(element(hv.Points, f"{name}_paper", line_color=color, **hollow))
        mark = {"line_color": style.PAPER} if method.is_searched else _CROSS
        parts.append(element(hv.Points, name, color=color, size=8, **mark))
    box = {"size": 13, "marker": "square", "fill_color": None, "line_width": 1.5}
    parts.append(element(hv.Points, f"{measure}_chosen", line_color=style.INK, **box))

    overlay = hv.Overlay(parts).opts(
        backend="bokeh",
        logy=True,
        xlim=_x_limits(sweep),
        ylim=y_limits(results, measure),
        show_grid=True,
        show_legend=False,
        responsive=True,
        toolbar=None,
    )
    return _in_our_style(hv.render(overlay, backend="bokeh"), sweep, measure)


def _naming(name: str, columns: Mapping[str, Any]) -> Callable[[Any, Any], None]:
    def hook(plot: Any, _element: Any) -> None:
        # HoloViews leaves out the columns that only our own tooltips read.
        plot.handles["source"].update(name=name, data=dict(columns))

    return hook


def _x_limits(sweep: Sweep) -> tuple[float, float]:
    first, last = sweep.cases[0].x, sweep.cases[-1].x
    margin = 0.5 if sweep.is_table else 0.04 * (last - first)
    return first - margin, last + margin


def _in_our_style(figure: Any, sweep: Sweep, measure: str) -> Any:
    model = style.blank_figure("", "", y_axis_type="log").yaxis[0]
    decades = FixedTicker(ticks=[10.0**power for power in range(-3, 16)])
    ticker = decades if measure == "kl" else model.ticker
    figure.yaxis.update(ticker=ticker, formatter=model.formatter)
    figure.ygrid.ticker = ticker
    figure.y_range.name = f"{measure}_range"
    figure.xaxis.ticker = figure.xgrid.ticker = [case.x for case in sweep.cases]
    if sweep.is_table:
        figure.xaxis.major_label_overrides = {case.x: case.label for case in sweep.cases}
        figure.xgrid.ticker = [case.x + 0.5 for case in sweep.cases[:-1]]
    for axis, label in ((figure.xaxis, sweep.x_label), (figure.yaxis, Y_LABELS[measure])):
        axis.update(axis_label=PlainText(label), axis_label_standoff=2, major_tick_in=0)
    centres = {f"{measure}_{method.name}": method.label for method in sweep.methods}
    figure.tools = [
        HoverTool(renderers=[marks], tooltips=f"{centres[marks.data_source.name]}: @value")
        for marks in figure.renderers
        if hasattr(marks, "data_source") and marks.data_source.name in centres
    ]
    figure.toolbar.update(active_drag=None, active_scroll=None)
    figure.update(title=None, sizing_mode="stretch_both", min_border_top=4, min_border_left=66)
    return figure
