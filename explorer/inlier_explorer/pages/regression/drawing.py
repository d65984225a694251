"""A dataset and a model as updates for the plots, at the detail that a screen can show."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from inlier_data.curves import OUTLIER_X_RANGE, OUTLIER_Y_RANGE
from inlier_data.faults import FILL_CODE
from inlier_explorer.pages.regression.dataset import Dataset
from inlier_explorer.plots.curve import Window, point_size
from inlier_explorer.plots.style import span
from inlier_explorer.plots.thinning import extremes, spread
from inlier_explorer.tables.regression import part_of
from inlier_solvers.gp.rows import STUCK
from inlier_solvers.series.faults import LONGEST_SPIKE

ANIMATED_POINTS = 2500
ZOOMED_POINTS = 10_000
MOST_FLAGGED = 100_000
MOST_MARKS = 3000  # in a lane of the strip
CLOSE_UP_COLUMNS = 1500
LANES = ("step", "stuck", "fault", "spike")  # from the bottom up


def overview(data: Dataset, trusted: np.ndarray | None = None) -> Window:
    """All the data, but for readings so far from the `trusted` ones that they would flatten it."""
    if data.generator is not None:
        x, y = data.x, data.y[data.y != FILL_CODE]
        margin = 0.2  # room for the band
        if data.generator.is_like_the_papers:  # the axes stand still as the outliers come and go
            x, y, margin = np.append(x, OUTLIER_X_RANGE), np.append(y, OUTLIER_Y_RANGE), 0.06
        return Window(_limits(x, 0.02), _limits(y, margin), 320, x_read=_extent(data))
    usual = data.y if trusted is None or not trusted.any() else data.y[trusted]
    low, high = np.quantile(usual, (0.2, 0.8)) if trusted is None else (usual.min(), usual.max())
    is_long = len(data.x) > ANIMATED_POINTS  # and so needs all the height that it can get
    reach = (high - low) * (10 if trusted is None else 0.5 if is_long else 2) or np.inf
    near = data.y[(data.y >= low - reach) & (data.y <= high + reach)]
    detail = int(np.clip(len(data.x), 240, 1000))
    return Window(_limits(data.x, 0.01), _limits(near, 0.05), detail, data.x_unit, _extent(data))


def _extent(data: Dataset) -> tuple[float, float]:
    return data.x.min(), data.x.max()


def _limits(values: np.ndarray, margin: float) -> tuple[float, float]:
    limits = span(values, margin)
    return limits["start"], limits["end"]


def points(data: Dataset, chosen: np.ndarray) -> dict[str, np.ndarray]:
    return {"x": data.x[chosen] * data.x_unit, "y": data.y[chosen]}


def bounds(data: Dataset) -> dict[str, Any]:
    """Readings such as <0.05, each with a triangle that points to where the truth is."""
    assert data.censored is not None
    rows = spread(np.flatnonzero(data.censored), ANIMATED_POINTS)
    markers = np.where(data.censored[rows] < 0, "inverted_triangle", "triangle")
    return {**points(data, rows), "marker": markers}


def verdicts(data: Dataset, chosen: np.ndarray, snapshot: Any) -> dict[str, np.ndarray]:
    """The columns of "points" that change from frame to frame."""
    X, y = data.x[chosen, None], data.y[chosen]
    if not len(y):
        return {"p": y, "residual": y}
    residual = y - snapshot.model.predict(X)[0]
    if snapshot.batch is None:
        probability = snapshot.inlier_probability[chosen]
    elif is_on_stretches(snapshot):
        judged = np.full(len(data.x), np.nan)
        judged[snapshot.batch] = snapshot.inlier_probability
        residual[np.isnan(judged[chosen])] = np.nan
        probability = np.nan_to_num(judged[chosen], nan=0.5)
    else:
        stated = part_of(data.y_err, chosen), part_of(data.censored, chosen)
        probability = snapshot.model.inlier_probability(X, y, *stated)
    return {"p": probability.astype(np.float32), "residual": residual}


def is_on_stretches(snapshot: Any) -> bool:
    """A long series is searched on a few stretches, and that fit knows nothing between them."""
    return snapshot.batch is not None and snapshot.method == "markov"


def within_stretches(
    data: Dataset, snapshot: Any, curve: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The source "curve", with no line and no band where the next reading was not fitted."""
    following = data.x[data.order].searchsorted(curve["x"] / data.x_unit)
    is_fitted = np.isin(data.order[following.clip(max=len(data.x) - 1)], snapshot.batch)
    if not is_fitted.any():
        return curve
    # Bokeh breaks a line at NaN, but not an area.
    level = np.interp(curve["x"], curve["x"][is_fitted], curve["mean"][is_fitted])
    bands = {name: np.where(is_fitted, values, level) for name, values in curve.items()}
    return {**bands, "x": curve["x"], "mean": np.where(is_fitted, curve["mean"], np.nan)}


def samples(window: Window, model: Any) -> dict[str, list[np.ndarray]]:
    """The same random numbers in every frame, so that the draws move only as the posterior does."""
    x = np.linspace(*window.x_range, window.curve_points // 2)
    draws = model.sample(x[:, None], 4, np.random.default_rng(0))
    return {"x": [x * window.x_unit] * len(draws), "y": list(draws)}


def beta_density(beta: tuple[float, float] | None) -> dict[str, Any]:
    if beta is None:
        return {"share": [], "density": []}
    a, b = beta
    mean, std = a / (a + b), np.sqrt(a * b / (a + b + 1)) / (a + b)
    share = np.clip(mean + std * np.linspace(-5, 5, 61), 1e-6, 1 - 1e-6)
    log_density = (a - 1) * np.log(share) + (b - 1) * np.log1p(-share)
    return {"share": share.astype(np.float32), "density": np.exp(log_density - log_density.max())}


def regimes(data: Dataset, snapshot: Any, x_range: tuple[float, float]) -> dict[str, np.ndarray]:
    """The strip: a bar for each run of flagged readings, named as in `events_`, and each step."""
    if snapshot.batch is None:
        order, x = data.order, data.x[data.order]
    else:
        order = np.argsort(data.x[snapshot.batch], kind="stable")
        x = data.x[snapshot.batch][order]
    is_flagged, is_stuck = snapshot.inlier_probability[order] < 0.5, snapshot.regime[order] == STUCK
    stuck, runs = (
        np.flatnonzero(np.diff(is_flagged & kind, prepend=False, append=False)).reshape(-1, 2)
        for kind in (is_stuck, ~is_stuck)
    )
    is_long = runs[:, 1] - runs[:, 0] > LONGEST_SPIKE
    lanes = {"stuck": stuck, "fault": runs[is_long], "spike": runs[~is_long]}
    bars = {lane: (x[ends[:, 0]], x[ends[:, 1] - 1]) for lane, ends in lanes.items()}
    bars["step"] = (snapshot.model.steps,) * 2
    columns = []
    for lane, (left, right) in bars.items():
        shown = spread(np.flatnonzero((right >= x_range[0]) & (left <= x_range[1])), MOST_MARKS)
        columns.append([left[shown], right[shown], np.full(len(shown), LANES.index(lane))])
    left, right, lane_of = np.concatenate(columns, axis=1)
    return {"left": left * data.x_unit, "right": right * data.x_unit, "lane": lane_of}


def seasons(model: Any, curve: dict[str, np.ndarray], x_unit: float) -> dict[str, Any]:
    """The curve as a trend and a season, or a note that it has no season."""
    if not len(model.periods):
        return {"parts": {"x": [], "trend": [], "season": []}, "no_season": {"visible": True}}
    trend = model.trend(curve["x"][:, None] / x_unit)
    parts = {"x": curve["x"], "trend": trend, "season": curve["mean"] - trend}
    return {"parts": parts, "no_season": {"visible": False}}


def zoomed(data: Dataset, zoom: Sequence[float]) -> Window:
    left, right = sorted(edge / data.x_unit for edge in zoom[:2])
    bottom, top = sorted(zoom[2:])
    return Window((left, right), (bottom, top), CLOSE_UP_COLUMNS, data.x_unit, _extent(data))


def close_up(data: Dataset, snapshot: Any, zoom: Sequence[float]) -> dict[str, Any]:
    """The answer within the visible range: the curve at full detail, and every flagged point."""
    window = zoomed(data, zoom)
    left, right = window.x_range
    visible = data.order[(data.x[data.order] >= left) & (data.x[data.order] <= right)]
    is_flagged = snapshot.inlier_probability < 0.5
    kept = visible[~is_flagged[visible]]
    chosen = np.sort(visible)
    if len(visible) > ZOOMED_POINTS:
        peaks = kept[extremes(data.y[kept], ZOOMED_POINTS // 4)]
        chosen = np.union1d(peaks, spread(chosen, ZOOMED_POINTS // 2))
    flagged = np.setdiff1d(spread(visible[is_flagged[visible]], MOST_FLAGGED), chosen)
    updates = window.updates(snapshot, _telling_inputs(data.x[kept], snapshot.model, window))
    return {
        **updates,
        **seasons(snapshot.model, updates["curve"], data.x_unit),
        "curve_marks": line_width(len(visible)),
        "point_marks": point_size(len(chosen)),
        "points": {**points(data, chosen), **verdicts(data, chosen, snapshot)},
        "flagged": {**points(data, flagged), **verdicts(data, flagged, snapshot)},
        "regimes": regimes(data, snapshot, window.x_range),
    }


def line_width(count: int) -> dict[str, float]:
    """A thick line through a long series would hide its readings."""
    return {"line_width": float(np.interp(np.log10(max(count, 1)), (3, 4.3), (2, 0.6)))}


def _telling_inputs(x: np.ndarray, model: Any, window: Window) -> np.ndarray:
    """The window's grid, and the curve's peaks and troughs between its points."""
    if len(x) <= len(window.grid):
        return window.grid
    x = x[:: len(x) // MOST_FLAGGED + 1]
    return np.union1d(window.grid, x[extremes(model.predict(x[:, None])[0], len(window.grid))])


def picked(data: Dataset, point: int) -> dict[str, Any]:
    """The ring round the reading that is worked out."""
    one = slice(point, point + 1)
    return {"picked": {"x": data.x[one] * data.x_unit, "y": data.y[one]}}
