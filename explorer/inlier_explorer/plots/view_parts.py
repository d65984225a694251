"""A fitted `MultiViewSubspace` as HoloViews objects, for notebooks, dashboards and reports."""

from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import norm
from sklearn.utils.validation import check_is_fitted

from inlier_explorer.plots import style
from inlier_explorer.plots.elements import overlay, styled
from inlier_explorer.plots.groups import Groups
from inlier_explorer.plots.noise import ATOM_PALETTE, AtomColors
from inlier_explorer.tables.view_findings import SUSPECT, top_loadings, usual_noise
from inlier_solvers.multiview.estimator import MultiViewSubspace

_BINS, _CURVE_POINTS = 61, 301
_REACH = (5, 100)  # of a histogram, in standard deviations of the usual noise
_MOST_CELLS = 1_000_000  # counted in a histogram
_TOP_LOADINGS = 10


def plot_noise(mv: MultiViewSubspace) -> Any:
    """Each view's residuals under its fitted noise, as a Layout with an Overlay for each view.

    An Overlay holds `Area.Residuals`, a Curve for each component, and their sum, `Curve.Mixture`.
    Components that views share have one colour. The residuals are `mv.residuals_`.
    """
    check_is_fitted(mv)
    colors = AtomColors()(mv.noise_components_)
    views = [view for view, parts in enumerate(mv.noise_components_) if parts]
    if not views:
        raise ValueError("Nothing varies in these views, so there is no noise to draw.")
    layout = hv.Layout([_noise(mv, view, colors) for view in views]).cols(3)
    return layout.opts(backend="bokeh", shared_axes=False)


def plot_factors(
    mv: MultiViewSubspace, labels: ArrayLike | None = None, factors: tuple[int, int] = (1, 2)
) -> Any:
    """A Layout of the samples on two factors, the variance explained, and the top loadings.

    `factors` count from 1. `labels` colour the samples; a Series is matched to them by its index.
    Suspect samples are ringed. At rank 1, the second axis is the sample's position.
    """
    check_is_fitted(mv)
    if mv.rank_ == 0:
        raise ValueError("The fit found no factor (rank_ is 0), so there is nothing to draw.")
    chosen = [1] if mv.rank_ == 1 and tuple(factors) == (1, 2) else list(factors)
    if len({*factors}) != 2 or len(factors) != 2 or not {*chosen} <= {*range(1, mv.rank_ + 1)}:
        raise ValueError(f"factors is {factors!r}; give two different ones from 1 to {mv.rank_}.")
    parts = [_samples(mv, labels, chosen), _variance(mv), *(_loadings(mv, k) for k in chosen)]
    return hv.Layout(parts).cols(2).opts(backend="bokeh", shared_axes=False)


def _view_names(mv: MultiViewSubspace) -> list[str]:
    return [name if isinstance(name, str) else f"view {name}" for name in mv.view_names_]


def _noise(mv: MultiViewSubspace, view: int, colors: Any) -> Any:
    residuals, parts = mv.residuals_[view], mv.noise_components_[view]
    residuals = residuals[:: residuals.size // _MOST_CELLS + 1]
    residuals = residuals[np.isfinite(residuals)]
    usual = float(usual_noise(parts, np.ones(1))[0])
    furthest = np.quantile(np.abs(residuals), 0.9999) if residuals.size else 0.0
    reach = np.arcsinh(np.clip(1.1 * furthest / usual, *_REACH))
    edges, grid = (
        usual * np.sinh(np.linspace(-reach, reach, n)) for n in (_BINS + 1, _CURVE_POINTS)
    )
    count = max(residuals.size, 1)
    heights = np.histogram(residuals, edges)[0] / count / np.diff(edges)
    densities = [part.weight * norm.pdf(grid, scale=part.std) for part in parts]
    total = np.sum(densities, axis=0)
    foot, top = 0.5 / count / np.diff(edges).max(), 2 * max(total.max(), heights.max())

    def curve(density: np.ndarray, label: str) -> Any:
        shown = np.where(density > foot / 1000, density, np.nan)
        return hv.Curve((grid, shown), "residual", "density", label=label)

    steps = edges.repeat(2)[1:-1], np.maximum(heights, foot).repeat(2), np.full(2 * _BINS, foot)
    frame = {"width": 380, "height": 330, "logy": True, "ylim": (foot, top), "show_grid": True}
    bars = hv.Area(steps, "residual", ["density", "foot"], label="Residuals")
    elements = [styled(bars, style.GREY, alpha=0.35, line_alpha=0, **frame)]
    for part, density in zip(parts, densities, strict=True):
        label = f"σ {part.std:.3g}: {100 * part.weight:.3g}%{', gross' * part.gross}"
        elements.append(styled(curve(density, label), colors[part.atom], line_width=3))
    elements.append(styled(curve(total, "Mixture"), style.INK, line_width=1))
    title = _title(f"{_view_names(mv)[view]}: {mv.noise_models_[view]}")
    return overlay(elements).opts(backend="bokeh", title=title, legend_cols=2)


def _title(text: str) -> str:
    """HoloViews fills in the braces of a title."""
    return text.replace("{", "(").replace("}", ")")


def _groups(samples: pd.Index, labels: Any) -> Groups:
    if labels is None:
        return Groups({"Samples": style.BLUE}, np.full(len(samples), "Samples", object))
    is_keyed = isinstance(labels, pd.Series) and not labels.index.equals(samples)
    if is_keyed and samples.isin(labels.index).any():
        labels = labels[~labels.index.duplicated()].reindex(samples)
    elif is_keyed and not any(isinstance(i, pd.RangeIndex) for i in (samples, labels.index)):
        raise ValueError("The index of labels holds none of the fitted samples.")
    if np.shape(labels) != (len(samples),):
        raise ValueError(f"labels has shape {np.shape(labels)}; give ({len(samples)},).")
    return Groups.of(labels)


def _samples(mv: MultiViewSubspace, labels: Any, chosen: list[int]) -> Any:
    samples, groups = mv.sample_names_, _groups(mv.sample_names_, labels)
    table = pd.DataFrame({f"factor {k}": mv.factors_[:, k - 1] for k in chosen})
    if len(chosen) == 1:
        table["position"] = np.arange(len(samples))
    plane = list(table)
    table["sample"], table["score"] = [*map(str, samples)], mv.sample_outlier_score_.max(axis=1)
    frame = {"width": 560, "height": 400, "padding": 0.06, "show_grid": True, "tools": ["hover"]}
    size = float(np.clip(90 / len(table) ** 0.5, 3, 8))

    def points(rows: Any, label: str) -> Any:
        return hv.Points(table[rows], plane, ["sample", "score"], label=label)

    parts = [
        styled(points(groups.members == name, name), color, size=size, alpha=0.8, **frame)
        for name, color in groups.colors.items()
    ]
    rings = points(table["score"] > SUSPECT, "Suspect")
    parts.append(styled(rings, style.INK, size=size + 7, fill_alpha=0))
    side = {"legend_position": "right", "legend_opts": {"border_line_width": 0, "spacing": 0}}
    return hv.Overlay(parts, label="Samples").opts(backend="bokeh", **side)


def _variance(mv: MultiViewSubspace) -> Any:
    cells = [
        (str(factor), name, 100 * share)
        for name, shares in zip(_view_names(mv), mv.explained_variance_ratio_, strict=True)
        for factor, share in enumerate(shares, 1)
    ]
    share = hv.Dimension("variance", unit="%")
    shape = {"width": 560, "height": 400, "invert_yaxis": True, "tools": ["hover"]}
    scale = {"cmap": "Blues", "clim": (0, None), "colorbar": True, "clabel": "% of a view"}
    ticks = {"fontsize": {"xticks": "6.5pt"}} if mv.rank_ > 20 else {}
    heat = hv.HeatMap(cells, ["factor", "view"], share, label="Variance explained")
    return heat.opts(backend="bokeh", **shape, **scale, **ticks)


def _loadings(mv: MultiViewSubspace, factor: int) -> Any:
    noises = [*map(usual_noise, mv.noise_components_, mv.noise_scales_)]
    top = top_loadings(mv.factors_, mv.components_, noises, factor - 1, _TOP_LOADINGS)
    names, features = _view_names(mv), mv.feature_names_
    rows = [
        (
            f"{features[one.view][one.feature]}" + f" · {names[one.view]}" * (len(names) > 1),
            one.size,
            ATOM_PALETTE[one.view % len(ATOM_PALETTE)],
        )
        for one in top
    ]
    loading = hv.Dimension("loading", label="loading, in the feature's standard deviations")
    bars = hv.Bars(rows[::-1], "feature", [loading, "color"], label=f"Factor {factor}")
    frame = {"width": 560, "height": 280, "invert_axes": True, "ylim": (-1, 1), "xlabel": ""}
    title = f"Top loadings of factor {factor}"
    return bars.opts(backend="bokeh", color="color", line_alpha=0, title=title, **frame)
