"""/regression: the robust GP on a test function, a real sample or the user's table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from inlier_data.tables import Table
from inlier_explorer.pages import own_model, tables
from inlier_explorer.pages.regression import drawing, exports
from inlier_explorer.pages.regression.dataset import make_dataset
from inlier_explorer.pages.regression.run import refit, run, work_out
from inlier_explorer.pages.regression.settings import GENERATED, RegressionSettings
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.settings import OWN
from inlier_explorer.player.uploads import Received
from inlier_explorer.plots.pinned import compare_curves
from inlier_explorer.protocol.events import Comparison, Tap, Updates, View
from inlier_explorer.tables.columns import joined_inputs, suggest_columns
from inlier_solvers.gp.estimator import RobustGP

OWN_DATA = ("function", "noise_type", "outlier_type")
HIT_PIXELS = 6
QUICK_POINTS = 10_000


class RegressionExplorer(tables.TableExplorer):
    """Watch `RobustGP` fit a curve. Give a DataFrame and column names to fit your own data.

    `truth` names a column of clean values to score the fit, and `model` is your own `RobustGP`,
    perhaps with `updates`. `function`, `noise_type` and `outlier_type` may be your own functions.
    Other keyword arguments are the page's settings, such as `outlier_ratio=0.8`.
    """

    route = "regression"
    settings_type = RegressionSettings
    plot_names = (
        "fit", "elbo", "noise", "share", "kl", "residual_plot", "held_out", "strip", "season_plot",
        "error",
    )  # fmt: skip
    offers_network = True
    upload = tables.file_upload()
    downloads: ClassVar = {
        "Rows with their results (CSV)": exports.rows_file,
        "Python code that repeats the fit": exports.script_file,
    }
    run = staticmethod(run)
    refit = staticmethod(refit)
    work_out = staticmethod(work_out)
    model_of = staticmethod(lambda outcome: outcome.awaited("fit").gp)

    def __init__(
        self,
        frame: pd.DataFrame | None = None,
        x: str | None = None,
        y: str | None = None,
        err: str | None = None,
        *,
        truth: str | None = None,
        model: RobustGP | None = None,
        **settings: Any,
    ) -> None:
        code = own_model.as_code(model, RobustGP)
        code |= {name: settings.pop(name) for name in OWN_DATA if callable(settings.get(name))}
        if frame is None and truth is not None:
            raise ValueError("truth names a column of your table, so give the table too.")
        super().__init__(code=code, **own_model.implied(code) | settings)
        if frame is not None:
            table, columns = tables.from_frame(frame, x=x, y=y, err=err, truth=truth)
            self.load([tables.loaded(table)], **columns)
            make_dataset(self.settings, table)  # a bad column fails here, not later in the page
        self.settings.param.watch(self._forget_clicks, ["source", "x", "y", "group", "clicks"])

    def _forget_clicks(self, *events: Any) -> None:
        """Clicks belong to the axes on which they were made. The user's table keeps its own."""
        changed = {event.name: event.new for event in events}
        if "clicks" not in changed and changed.get("source") != OWN:
            self.settings.clicks = []

    @staticmethod
    def is_heavy(settings: RegressionSettings, table: Table | None) -> bool:
        if settings.source == GENERATED:
            points = settings.n_inliers / (1 - settings.outlier_ratio)
            return points > QUICK_POINTS / 3 or (settings.n_inducing or 0) > 64
        is_large = len(table or ()) > QUICK_POINTS
        return is_large or settings.method in ("batch", "paper") or settings.n_inducing is not None

    @staticmethod
    def receive(values: Sequence[Table]) -> Received:
        (table,) = values
        x, y = suggest_columns(table)
        settings = {
            "x": x,
            "y": y,
            "err": "",
            "truth": "",
            "by": "",
            "group": "",
            "second_period": None,
        }
        optional = ["", *table.columns]
        choices = {
            "x": [*table.columns, *joined_inputs(table)],
            "y": table.columns,
            "err": optional,
            "truth": optional,
            "by": optional,
        }
        return Received(table, settings, tables.preview(table), choices)

    @staticmethod
    def tap(outcome: Outcome, tap: Tap) -> Mapping[str, Any]:
        if (data := outcome.kept("data")) is None:
            return {}
        x, x_per_pixel = tap.x / data.x_unit, tap.x_per_pixel / data.x_unit
        pixels = np.hypot((data.x - x) / x_per_pixel, (data.y - tap.y) / tap.y_per_pixel)
        nearest = int(pixels.argmin())
        if outcome.settings.single_updates:
            return {"point": nearest}
        if pixels[nearest] < HIT_PIXELS:
            click = [float(data.x[nearest]), float(data.y[nearest]), 0]
        else:
            click = [_to_the_pixel(x, x_per_pixel), _to_the_pixel(tap.y, tap.y_per_pixel), 1]
        return {"settings": {"clicks": [*outcome.settings.clicks, click]}}

    @staticmethod
    def detail(outcome: Outcome, view: View) -> Updates:
        data = outcome.kept("data")
        ring = {} if data is None or view.point is None else drawing.picked(data, view.point)
        if not view.is_last or view.zoom is None or (fit := outcome.kept("fit")) is None:
            return ring
        return {**drawing.close_up(data, fit.snapshot, view.zoom), **ring}

    @staticmethod
    def compare(present: Outcome, pinned: Outcome, zoom: Sequence[float] | None) -> Comparison:
        data, fit = present.kept("data"), present.kept("fit")
        window = drawing.zoomed(data, zoom) if zoom else fit.window
        comparison = compare_curves(fit.gp, pinned.kept("fit").gp, data.x, data.y, window)
        ours, theirs = ((each.kept("facts") or {}).get("held_out") for each in (present, pinned))
        if ours is None or theirs is None:
            return comparison
        errors = f"Median error on held-out rows: {ours:.3g}, and the pinned {theirs:.3g}."
        return replace(comparison, text=f"{comparison.text} {errors}")


def _to_the_pixel(value: float, per_pixel: float) -> float:
    """Short numbers keep links short."""
    return round(value, -math.floor(math.log10(per_pixel)))
