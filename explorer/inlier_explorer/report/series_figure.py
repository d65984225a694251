"""One series' plot for the report, drawn by the worker that fitted it."""

import json
from dataclasses import dataclass
from typing import Any, Self

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.embed import json_item
from bokeh.models import BoxZoomTool, ColorBar, PlainText

from inlier_explorer.plots import style
from inlier_explorer.plots.gp_parts import plot_fit
from inlier_explorer.tables.regression import Array, TableProblem
from inlier_solvers.gp.estimator import RobustGP

_INLIERS_IN_ALL = 1_000_000  # shared among the series, so that the file stays quick to open
_INLIERS_EACH = (300, 30_000)
_MOST_ON_CANVAS = 20_000  # flags; more take WebGL


@dataclass(frozen=True)
class Drawing:
    """Called with a fit, it gives the plot as Bokeh's JSON."""

    x_types: dict[str, str]  # by name: NumPy's type for dates or times, else ""
    y_name: str
    max_points: int

    @classmethod
    def of(cls, problem: TableProblem, series: int) -> Self:
        types = {c.name: "M8[us]" * c.is_date or "m8[us]" * c.is_time for c in problem.x_columns}
        each = int(np.clip(_INLIERS_IN_ALL // series, *_INLIERS_EACH))
        return cls(types, problem.y_column.name, each)

    def __call__(self, gp: RobustGP, X: Array, y: Array) -> str:
        if X.shape[1] > 2:
            plot = self._against_the_fit(gp, X, y)
        else:
            inputs = {
                name: np.rint(seconds * 1e6).astype(kind) if kind else seconds
                for (name, kind), seconds in zip(self.x_types.items(), X.T, strict=True)
            }
            frame, readings = pd.DataFrame(inputs), pd.Series(y, name=self.y_name)
            if gp.clocks_:  # which would take dates without a zone for its own local time
                frame.isetitem(0, frame.iloc[:, 0].dt.tz_localize("UTC"))
            plot = plot_fit(gp, frame, readings, max_points=self.max_points)
        figure = hv.render(plot, backend="bokeh")
        is_crowded = (gp.inlier_probability_ < 0.5).sum() > _MOST_ON_CANVAS
        figure.update(sizing_mode="stretch_both", width=None, height=None, title=None)
        figure.output_backend = "webgl" if is_crowded else "canvas"
        # The wheel scrolls the page.
        zoom = figure.select_one(BoxZoomTool)
        figure.toolbar.update(active_scroll=None, active_drag=zoom, logo=None)
        for axis in figure.axis:  # Bokeh would read a column named "$$x$$" as TeX
            label = PlainText(axis.axis_label)
            axis.update(axis_label=label, axis_label_text_font_style="normal")
        for bar in figure.select(ColorBar):
            bar.title = PlainText(self.y_name)
        return json.dumps(json_item(figure), separators=(",", ":"))

    def _against_the_fit(self, gp: RobustGP, X: Array, y: Array) -> Any:
        """With three inputs or more there is no curve to draw."""
        points, flagged = np.column_stack([gp.predict(X), y]), gp.inlier_probability_ < 0.5
        inliers = points[~flagged][:: (~flagged).sum() // self.max_points + 1]
        axes = f"fitted {self.y_name}", self.y_name
        parts = [
            hv.Scatter(inliers, *axes, label="Inliers").opts(color=style.BLUE, alpha=0.6, size=5),
            hv.Scatter(points[flagged], *axes, label="Flagged").opts(color=style.RED, size=7),
            hv.Slope(1, 0).opts(color=style.INK, line_width=1),
        ]
        return hv.Overlay(parts).opts(legend_position="top_left", show_grid=True)
