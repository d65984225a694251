"""A fitted `RobustGP` as HoloViews objects, for users' own notebooks, dashboards and reports."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import holoviews as hv
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from inlier_data.parsing.names import unique_names
from inlier_explorer.plots import given, style
from inlier_explorer.plots.curve import point_size
from inlier_explorer.plots.elements import overlay, sized, styled
from inlier_explorer.plots.thinning import extremes
from inlier_solvers.core.times import as_numbers, find_clocks
from inlier_solvers.gp.estimator import RobustGP

Array = NDArray[np.float64]

_CURVE_POINTS = 300  # evenly spaced; a curve with finer detail is also drawn at the readings
_MAP_POINTS = 120  # along each side
_REACH = 2  # a flag further from the inliers than this many times their range is off the scale
_PROBABILITY, _UPPER, _READING = _OWN_NAMES = "inlier_probability", "band_top", "true_reading"


def plot_fit(
    gp: RobustGP, X: ArrayLike, y: ArrayLike, *, max_points: int = 20_000, responsive: bool = False
) -> Any:
    """The readings, their flags and the fit, as an Overlay; a Layout of them for several outputs.

    With one input, it holds `Area.Band` (95% of inliers, beyond any `y_err`), `Scatter.Inliers`,
    `Curve.Fit` and `Scatter.Flagged`. Flags far off the scale also get a marker at its edge. With
    two inputs, it holds `Image.Fit`, `Points.Inliers` and `Points.Flagged`.

    Rows that were fitted keep their flags, in any order or selection; the model judges the others.
    Text and dates are read as the explorers read them. Inliers are thinned to about `max_points`.
    Flagged readings never are. A `responsive` plot takes the width that it is given.
    """
    check_is_fitted(gp)
    if max_points < 10:
        raise ValueError(f"max_points is {max_points}; give 10 or more.")
    fitted_names = getattr(gp, "feature_names_in_", None)
    if isinstance(X, pd.DataFrame) and fitted_names is not None and [*X] != [*fitted_names]:
        raise ValueError(f"X has the columns {[*X]}; the fit had {[*fitted_names]}.")
    axes, outputs, inputs, values, places = _rows(gp, _columns(X), _columns(y))
    # A fitted row's flag also rests on its error, its neighbours and the user's verdict.
    probability, is_new = gp.inlier_probability_[places], places < 0
    if is_new.any():
        new = _as_fitted(gp, inputs[is_new])
        probability[is_new] = gp.predict_inlier_probability(new, values[is_new])

    plots, draw = [], _series if len(axes) == 1 else _map
    for output, name in enumerate(outputs):
        unnamed = "y" if len(outputs) == 1 else f"y{output + 1}"
        taken = [*_OWN_NAMES, *(axis.dimension.name for axis in axes)]
        dimension = hv.Dimension(unique_names([*taken, _label(name, unnamed)])[-1])
        readings = _Readings(inputs, values[:, output], probability, dimension, output)
        plots.append(draw(gp, axes, readings, max_points, responsive))
    return plots[0] if len(plots) == 1 else hv.Layout(plots).cols(1)


def plot_elbo(gp: Any, *, responsive: bool = False) -> Any:
    """The ELBO of the start that won, as a Curve. It takes a `MultiViewSubspace` too."""
    check_is_fitted(gp, "elbo_")
    curve = hv.Curve((np.arange(1, len(gp.elbo_) + 1), gp.elbo_), "iteration", "ELBO")
    frame = {**sized(400, 350, responsive), "padding": 0.05, "show_grid": True}
    whole = curve["iteration"].tolist() if len(curve) < 8 else None  # else Bokeh ticks at 1.5
    ticks = {"xticks": whole, "yformatter": "%.9g"}
    return styled(curve, style.BLUE, line_width=2, tools=["hover"], **frame, **ticks)


@dataclass(frozen=True)
class _Axis:
    """An input, as the numbers that the model takes and as the user's own dates."""

    dimension: Any
    numbers: Array
    clock: Any

    def shown(self, numbers: Array) -> Any:
        if self.clock is None:
            return numbers
        if self.clock.is_duration:
            return self.clock.restored(numbers).to_numpy()
        whole = np.floor(numbers)  # a clock restores whole ticks, which may be days
        rest = (numbers - whole) * pd.Timedelta(1, self.clock.unit).total_seconds() * 1e6
        stamps = self.clock.restored(whole).tz_localize(None).to_numpy()
        return stamps + np.rint(rest).astype("m8[us]")


@dataclass(frozen=True)
class _Readings:
    """One output's complete rows."""

    X: Array
    y: Array
    probability: Array
    dimension: Any
    output: int

    @property
    def flagged(self) -> NDArray[np.bool_]:
        return self.probability < 0.5

    def own(self, prediction: Array) -> Array:
        return prediction.reshape(len(prediction), -1)[:, self.output]


class _Rows(NamedTuple):
    """The complete ones, as the model takes them."""

    axes: list[_Axis]
    outputs: pd.Index
    X: Array
    y: Array
    places: NDArray[np.intp]  # among the fitted rows, or −1


def _rows(gp: RobustGP, X: pd.DataFrame, y: pd.DataFrame) -> _Rows:
    """Where text can be read in several ways, the way that gives the fitted rows."""
    if len(X) != len(y):
        raise ValueError(f"X has {len(X):,} rows, and y has {len(y):,}.")
    best: _Rows | None = None
    refusal: ValueError | None = None
    for read in _readers(gp, X, y):
        try:
            rows = read()
        except ValueError as error:
            refusal = refusal or error
            continue
        found = np.count_nonzero(rows.places >= 0)
        if found == len(rows.places):
            return rows
        # Without the fit's evidence, only the plain reading will do.
        if found > (np.count_nonzero(best.places >= 0) if best else 0 if refusal else -1):
            best = rows
    if best is None:
        raise refusal or ValueError
    return best


def _readers(gp: RobustGP, X: pd.DataFrame, y: pd.DataFrame) -> Iterator[Any]:
    def as_on_a_page(options: dict[str, str]) -> _Rows:
        joined = given.with_times_joined(X, options) if X.shape[1] > gp.n_features_in_ else X
        inputs = given.parsed(joined, "X", options, is_x=True)
        return _complete(gp, inputs, given.parsed(y, "y", options, is_x=False))

    if all(given.is_parsed(column) for frame in (X, y) for _, column in frame.items()):
        yield partial(_complete, gp, X, y)
    yield from (partial(as_on_a_page, options) for options in given.spellings(X, y))


def _complete(gp: RobustGP, X: pd.DataFrame, y: pd.DataFrame) -> _Rows:
    axes, values = _axes(gp, X), y.to_numpy(dtype=float, na_value=np.nan)
    inputs = np.column_stack([axis.numbers for axis in axes])
    complete = np.isfinite(inputs).all(axis=1) & np.isfinite(values).all(axis=1)
    if not complete.any():
        raise ValueError("No row has both its inputs and its reading, so there is nothing to draw.")
    inputs, values = inputs[complete], values[complete]
    fitted = np.column_stack([gp.X_train_, gp.y_train_])
    if fitted.shape[1] != len(axes) + y.shape[1]:
        raise ValueError(f"y has {y.shape[1]} columns; the fit had {fitted.shape[1] - len(axes)}.")
    slack = np.append(1e-9 * np.ptp(gp.X_train_, axis=0), np.zeros(y.shape[1]))
    places = given.places_among(np.hstack([inputs, values]), fitted, slack)
    return _Rows(axes, y.columns, inputs, values, places)


def _columns(values: Any) -> pd.DataFrame:
    is_labelled = isinstance(values, pd.DataFrame | pd.Series | pd.Index)
    return pd.DataFrame(values if is_labelled else np.asarray(values))


def _label(name: Any, unnamed: str) -> str:
    return name if isinstance(name, str) and name else unnamed


def _axes(gp: RobustGP, frame: pd.DataFrame) -> list[_Axis]:
    if frame.shape[1] != gp.n_features_in_:
        raise ValueError(f"X has {frame.shape[1]} columns, but the fit had {gp.n_features_in_}.")
    if frame.shape[1] > 2:
        raise ValueError(
            f"plot_fit draws one input or two, and X has {frame.shape[1]}. "
            "Plot y against gp.predict(X) instead."
        )
    fitted_names = list(getattr(gp, "feature_names_in_", frame.columns))
    # The pages and the command fit dates as seconds since 1970.
    in_seconds = {i: replace(c, unit="s") for i, c in find_clocks(frame).items()}
    clocks = in_seconds | gp.clocks_
    numbers = as_numbers(frame, clocks).to_numpy(dtype=float, na_value=np.nan)
    for i in in_seconds.keys() - gp.clocks_.keys():
        fitted = gp.X_train_[:, i]
        if np.nanmin(numbers[:, i]) > fitted.max() or np.nanmax(numbers[:, i]) < fitted.min():
            raise ValueError(f"Column {i} of X holds dates, but was fitted as numbers.")
    names = ["x"] if frame.shape[1] == 1 else ["x1", "x2"]
    return [
        _Axis(hv.Dimension(_label(fitted_names[i], name)), numbers[:, i], clocks.get(i))
        for i, name in enumerate(names)
    ]


def _as_fitted(gp: RobustGP, X: Array) -> Any:
    """scikit-learn warns when the columns' names go missing."""
    return pd.DataFrame(X, columns=gp.feature_names_in_) if hasattr(gp, "feature_names_in_") else X


def _series(
    gp: RobustGP, axes: list[_Axis], readings: _Readings, max_points: int, responsive: bool
) -> Any:
    (axis,), x, y, flagged = axes, readings.X[:, 0], readings.y, readings.flagged
    across, up = axis.dimension, readings.dimension
    grid, mean = _curve(gp, readings, max_points)
    at = _as_fitted(gp, grid[:, None])
    lower, upper = map(readings.own, gp.predict_interval(at))
    inliers = np.flatnonzero(~flagged)
    inliers = inliers[np.argsort(x[inliers], kind="stable")]
    inliers = inliers[extremes(y[inliers], max_points // 2)]

    def scatter(rows: NDArray, label: str) -> Any:
        columns = axis.shown(x[rows]), y[rows], readings.probability[rows]
        return hv.Scatter(columns, across, [up, _PROBABILITY], label=label)

    frame = {**sized(750, 350, responsive), "show_grid": True, "padding": (0.01, 0.06)}
    band = hv.Area((axis.shown(grid), lower, upper), across, [up, _UPPER], label="Band")
    fit = hv.Curve((axis.shown(grid), mean), across, up, label="Fit")
    size = point_size(len(inliers))["size"] - 1
    # A few flags must stand out; a crowd of them would paint the whole plot.
    crowd = float(np.interp(np.log10(flagged.sum() + 1), (3.3, 5), (0, 1)))
    flag_style = {"size": size + 2 - 2.5 * crowd, "alpha": 1 - 0.7 * crowd, "tools": ["hover"]}
    parts = [
        styled(band, style.GREY, alpha=0.3, line_alpha=0, **frame),
        styled(scatter(inliers, "Inliers"), style.BLUE, alpha=0.6, size=size),
        styled(fit, style.INK, line_width=1.5 if len(grid) < 2000 else 0.5),
        styled(scatter(flagged, "Flagged"), style.RED, **flag_style),
    ]
    # Neither a fill code nor the band's bulge in a gap may flatten the curve.
    trusted = np.concatenate([y[inliers], [np.median(lower), np.median(upper)]])
    low, high = trusted.min() - _REACH * np.ptp(trusted), trusted.max() + _REACH * np.ptp(trusted)
    is_far = flagged & ((y < low) | (y > high))
    edges = style.span(np.append(trusted, y[~is_far & flagged]), margin=0.08)
    if is_far.any():
        parts.append(_off_scale(axis, readings, is_far, edges["start"], edges["end"]))
    if is_far.any() or lower.min() < low or upper.max() > high:
        view = style.span(list(edges.values()), margin=0.03)
        parts[0].opts(backend="bokeh", ylim=(view["start"], view["end"]))
    return overlay(parts).opts(backend="bokeh", hooks=frame["hooks"])


def _off_scale(axis: _Axis, readings: _Readings, rows: NDArray, low: float, high: float) -> Any:
    y = readings.y[rows]
    markers = hv.Scatter(
        (axis.shown(readings.X[rows, 0]), y.clip(low, high), y),
        axis.dimension,
        [readings.dimension, _READING],
        label="Off scale",
    )
    angle = (hv.dim(_READING) < low) * 180
    tooltips = [("reading", f"@{_READING}")]
    return styled(
        markers, style.RED, marker="triangle", angle=angle, size=9, hover_tooltips=tooltips
    )


def _curve(gp: RobustGP, readings: _Readings, max_points: int) -> tuple[Array, Array]:
    """Inputs at which straight lines follow the curve, and the curve there."""
    x = readings.X[:, 0]
    even = np.linspace(x.min(), x.max(), _CURVE_POINTS)
    grid = np.union1d(even, x)
    mean = readings.own(gp.predict(_as_fitted(gp, grid[:, None])))
    kept = np.unique(np.searchsorted(grid, even))
    if np.abs(np.interp(grid, grid[kept], mean[kept]) - mean).max() > 0.003 * np.ptp(mean):
        kept = np.union1d(kept, extremes(mean, max_points // 2))
    return grid[kept], mean[kept]


def _map(
    gp: RobustGP, axes: list[_Axis], readings: _Readings, max_points: int, responsive: bool
) -> Any:
    plane, value = [axis.dimension for axis in axes], readings.dimension
    spans = (style.span(x, 0.02) for x in readings.X.T)
    sides = [np.linspace(span["start"], span["end"], _MAP_POINTS) for span in spans]
    grid = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)
    mean = readings.own(gp.predict(_as_fitted(gp, grid))).reshape(_MAP_POINTS, _MAP_POINTS)
    inliers = np.flatnonzero(~readings.flagged)
    inliers = np.sort(np.random.default_rng(0).permutation(inliers)[:max_points])

    def points(rows: NDArray, label: str) -> Any:
        places = (axis.shown(x) for axis, x in zip(axes, readings.X[rows].T, strict=True))
        columns = *places, readings.y[rows], readings.probability[rows]
        return hv.Points(columns, plane, [value, _PROBABILITY], label=label)

    shown = (axis.shown(side) for axis, side in zip(axes, sides, strict=True))
    image = hv.Image((*shown, mean), plane, value, label="Fit", rtol=0.01)
    scale = {"cmap": "viridis", "clim": tuple(style.span(mean, 0).values())}
    frame = {**sized(560, 460, responsive), "colorbar": True, "clabel": value.label}
    dots: dict[str, Any] = {"size": point_size(len(inliers))["size"], "tools": ["hover"]}
    parts = [
        image.opts(backend="bokeh", show_legend=False, **scale, **frame),
        points(inliers, "Inliers").opts(
            backend="bokeh", color=value.name, line_color=style.INK, line_width=0.4, **scale, **dots
        ),
        styled(
            points(readings.flagged, "Flagged"),
            style.RED,
            **dots | {"marker": "diamond", "size": dots["size"] + 5, "line_color": style.PAPER},
        ),
    ]
    return overlay(parts).opts(backend="bokeh", hooks=frame["hooks"])
