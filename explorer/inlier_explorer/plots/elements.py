"""The look that the public plots share."""

from functools import partial
from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
import panel as pn

from inlier_explorer.plots import style

# As `hv.extension` would, so that `hv.opts` and `hv.save` work. The user's own choice stands.
if list(hv.Store.renderers) == ["bokeh"]:
    hv.Store.set_current_backend("bokeh")


def overlay(parts: list[Any]) -> Any:
    legend = {"location": "left", "margin": 0, "padding": 2, "spacing": 14, "border_line_width": 0}
    return hv.Overlay(parts).opts(backend="bokeh", legend_position="top", legend_opts=legend)


def styled(element: Any, color: str, **options: Any) -> Any:
    """Options sit on the elements, where they outlive being overlaid with the user's own."""
    if "matplotlib" in hv.Store.renderers:
        element = element.opts(backend="matplotlib", color=color, alpha=options.get("alpha", 1))
    if color == style.INK and pn.config.theme == "dark":
        color = style.LIGHT_INK
    return element.opts(backend="bokeh", color=color, show_legend=len(element) > 0, **options)


def sized(width: int, height: int, responsive: bool) -> dict[str, Any]:
    """A hook sets the width: as an option, it would forbid a later `.opts(responsive=True)`."""
    return {"height": height, "responsive": responsive, "hooks": [partial(_widen, width)]}


def _widen(width: int, plot: Any, element: Any) -> None:
    figure, usual = plot.state, type(plot).param.width.default
    if figure.sizing_mode == "fixed" and figure.width in (usual, width):
        figure.width = element.opts.get("plot", backend="bokeh").kwargs.get("width", width)
