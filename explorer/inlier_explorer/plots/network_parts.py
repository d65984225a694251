"""A fitted `SensorNetwork` as HoloViews objects, for notebooks, dashboards and reports."""

from collections.abc import Sequence
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from inlier_explorer.plots import style
from inlier_explorer.plots.curve import point_size
from inlier_explorer.plots.elements import overlay, sized, styled
from inlier_explorer.plots.fault_map import FAULT_PALETTE, MISSING_COLOR, pooled, usual_limits
from inlier_explorer.plots.thinning import extremes
from inlier_solvers.gp.model import BAND
from inlier_solvers.network.estimator import SensorNetwork

_SHOWN, _MAP_COLUMNS, _MOST_LABELS = 3, 1500, 60


def plot_network(
    net: SensorNetwork,
    sensors: Any = None,
    *,
    max_points: int = 5_000,
    responsive: bool = False,
) -> Any:
    """A Layout: the chance of a fault by sensor and time, and under it an Overlay for each sensor.

    `sensors` names one or several; by default, they are the three most in need of a visit. With
    several quantities, a name may be (quantity, sensor). Each Overlay holds `Area.Band` and
    `Curve.Expected` (from the other sensors), `Scatter.Readings`, `Scatter.Flagged` and
    `Scatter.Fills`. Good readings are thinned to about `max_points`; flagged ones never are.
    """
    check_is_fitted(net)
    if max_points < 10:
        raise ValueError(f"max_points is {max_points}; give 10 or more.")
    columns, times = net.to_frames()["repaired"].columns, _times(net.times_)
    order, names = np.argsort(times, kind="stable"), _names(columns)
    size = sized(750, 230, responsive)
    parts = [_map(net, times[order], order, names, responsive)]
    for at in _chosen(net, columns, sensors):
        parts.append(_sensor(net, times[order], (order, at), names[at], max_points, size))
    return (
        hv.Layout(parts)
        .cols(1)
        .opts(backend="bokeh", **{"sizing_mode": "stretch_width"} if responsive else {})
    )


def _times(index: pd.Index) -> np.ndarray:
    """Dates are shown on their own clock, or in UTC if that changes from row to row."""
    if index.dtype.kind in "iufm":
        return index.to_numpy()
    dates = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    return pd.to_datetime(dates, utc=dates.dtype.kind != "M").tz_localize(None).to_numpy("M8[us]")


def _names(columns: pd.Index) -> list[str]:
    short = columns.get_level_values(-1)
    return (
        [f"{name[1]} {name[0]}" for name in columns] if short.has_duplicates else [*map(str, short)]
    )


def _chosen(net: SensorNetwork, columns: pd.Index, sensors: Any) -> list[int]:
    if sensors is None:
        worst = net.sensors_.head(_SHOWN)
        keys = [*worst["sensor"]]
        sensors = [*zip(worst["quantity"], keys, strict=True)] if "quantity" in worst else keys
    elif isinstance(sensors, str | tuple) or not np.iterable(sensors):
        sensors = [sensors] if sensors in [*columns] or not isinstance(sensors, tuple) else sensors
    chosen = []
    for name in sensors:
        found = [
            at
            for at, column in enumerate(columns)
            if name in (column, columns.get_level_values(-1)[at])
        ]
        if not found:
            raise ValueError(f"There is no sensor {name!r}; the first are {[*columns[:5]]}.")
        chosen += found
    return chosen


def _map(
    net: SensorNetwork, times: np.ndarray, order: np.ndarray, names: Sequence[str], responsive: bool
) -> Any:
    chances = np.where(np.isnan(net.readings_), np.nan, net.outlier_probability_)[order]
    edges, image = pooled(times.astype(float), chances, _MAP_COLUMNS)
    middles, count = (edges[1:] + edges[:-1]) / 2, len(names)
    x = middles.astype(times.dtype) if times.dtype.kind in "mM" else middles
    left, right = edges[[0, -1]].astype(x.dtype)
    chance = hv.Dimension("chance", label="chance of a fault")
    bounds = (left, 0.5 - count, right, 0.5)
    picture = hv.Image(image, ["time", "sensor"], chance, bounds=bounds, label="Faults")
    ticks = [(-row, name) for row, name in enumerate(names)][:: -(-count // _MOST_LABELS)]
    colors = {
        "cmap": list(FAULT_PALETTE),
        "clim": (0, 1),
        "clipping_colors": {"NaN": MISSING_COLOR},
    }
    frame = {**sized(750, 110 + 13 * len(ticks), responsive), "yticks": ticks, "xlabel": ""}
    title = "The chance of a fault; grey is no reading"
    return picture.opts(backend="bokeh", colorbar=True, title=title, **colors, **frame)


def _sensor(
    net: SensorNetwork,
    x: np.ndarray,
    at: tuple[np.ndarray, int],
    name: str,
    max_points: int,
    size: dict[str, Any],
) -> Any:
    y, mean, std = net.readings_[at], net.expected_[at], net.expected_std_[at]
    is_flagged, is_missing = net.outlier_probability_[at] > 0.5, np.isnan(y)
    kept = np.flatnonzero(~is_flagged & ~is_missing)
    low, high = usual_limits(y[~is_missing], y[kept], mean)
    limits = style.span([low, high], 0.06)
    kept = kept[extremes(y[kept], max_points // 2)]
    line, value = (
        extremes(np.nan_to_num(mean), max_points // 2),
        hv.Dimension(f"sensor {at[1]}", label=name),
    )

    def scatter(rows: np.ndarray, values: np.ndarray, label: str) -> Any:
        return hv.Scatter((x[rows], values[rows]), "time", value, label=label)

    edges = (mean - BAND * std)[line], (mean + BAND * std)[line]
    band = hv.Area((x[line], *edges), "time", [value, "band_top"], label="Band")
    frame = {**size, "ylim": (limits["start"], limits["end"]), "show_grid": True, "xlabel": ""}
    dot = point_size(len(kept))["size"] - 2
    parts = [
        styled(band, style.GREY, alpha=0.3, line_alpha=0, **frame),
        styled(
            hv.Curve((x[line], mean[line]), "time", value, label="Expected"),
            style.INK,
            line_width=1,
        ),
        styled(scatter(kept, y, "Readings"), style.BLUE, size=dot, alpha=0.7),
        styled(scatter(is_flagged, y, "Flagged"), style.RED, size=dot + 1, tools=["hover"]),
        styled(scatter(is_flagged | is_missing, net.repaired_[at], "Fills"), style.GREEN, size=dot),
    ]
    if (is_far := is_flagged & ((y < low) | (y > high))).any():
        far = scatter(is_far, y.clip(low, high), "Off scale")
        parts.append(styled(far, style.RED, marker="diamond", size=11))
    return overlay(parts).opts(backend="bokeh", hooks=size["hooks"])
