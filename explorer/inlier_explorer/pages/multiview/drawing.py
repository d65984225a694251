"""Turns snapshots into the updates of /multiview's plots."""

from typing import Any

import numpy as np

from inlier_explorer.pages.multiview import factors, heat_maps
from inlier_explorer.pages.multiview.dataset import Dataset
from inlier_explorer.pages.multiview.heat_maps import HeatMaps, centre_and_spread, evenly
from inlier_explorer.plots import noise

HISTOGRAM_ENTRIES = 200_000


class Painter:
    """Holds what must stay the same from frame to frame: scales and colours."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        n_views, n = len(data.views), len(data.views[0])
        self._counted = [evenly(n, HISTOGRAM_ENTRIES // v.shape[1] + 1) for v in data.views]
        scales, reach = [centre_and_spread(view) for view in data.views], 4.0
        if truth := data.truth:
            for v, view in enumerate(truth.views):
                if view.noise.kind not in ("counts", "zeros"):  # which change the signal's scale
                    scales[v] = np.zeros_like(scales[v][0]), np.ones_like(scales[v][1])
            errors = np.abs(np.nan_to_num(np.hstack(data.views) - np.hstack(truth.clean)))
            reach = max(1.3 * float(np.quantile(errors, 0.999)), 0.1)
        self.maps = HeatMaps(data.problem, scales)
        self._histograms = noise.Histograms(n_views, reach)
        self.colors = noise.AtomColors()

    def fixed(self) -> dict[str, Any]:
        data = self._data
        fixed = {
            **self.maps.fixed(data.names),
            **self._histograms.truth([v.density for v in data.truth.views] if data.truth else []),
        }
        if data.is_like_real_tables:
            fixed["sample_points"] = factors.sample_points(data.problem.labels, data.groups)
        return fixed

    def updates(self, snapshot: Any, is_answer: bool) -> dict[str, Any]:
        data, errors, units = self._data, [], []
        for v, view in enumerate(data.views):
            rows, scales = self._counted[v], snapshot.noise_scales[v]
            errors.append(snapshot.residuals(v, view[rows], rows))
            units.append(1.0 if data.truth else float(np.median(self.maps.scales[v][1] / scales)))
        fitted = [snapshot.reconstruction(v, self.maps.samples) for v in range(len(data.views))]
        parts = snapshot.noise_components
        colors = self.colors(parts)
        return {
            **self.maps.updates(fitted),
            **self._histograms.updates(errors, parts, colors, units),
            **noise.atom_updates(parts, colors),
            **noise.stick_updates(
                parts, colors, snapshot.atom_weights, snapshot.alpha, snapshot.gamma
            ),
            **(
                self._findings(snapshot, is_answer)
                if data.is_like_real_tables
                else _strengths(snapshot.factor_strengths)
            ),
        }

    def beside(self, snapshot: Any) -> dict[str, Any]:
        """Another fit, as a fourth map."""
        views = range(len(self._data.views))
        fitted = [snapshot.reconstruction(view, self.maps.samples) for view in views]
        shown = {"start": 0, "end": len(heat_maps.COLUMNS)}
        return {"pinned": self.maps.images(fitted), "map_range": shown}

    def _findings(self, snapshot: Any, is_answer: bool) -> dict[str, Any]:
        data = self._data
        found = factors.Factors.of_snapshot(data.problem, snapshot, is_answer)
        marks: dict[str, Any] = {"x": [], "y": []}
        if is_answer:
            flagged = [snapshot.outlier_probability(v) > 0.5 for v in range(len(data.views))]
            # Many flags show well enough in the residual itself.
            few = [cells & (cells.sum() <= heat_maps.MOST_MARKS) for cells in flagged]
            marks = heat_maps.marks(few, heat_maps.COLUMNS.index("residual"))
        return {
            **found.updates(),
            "suspects": found.suspects(data.names),
            "variance_cells": factors.variance_cells(snapshot.factor_strengths),
            "flag_marks": marks,
        }


def _strengths(shares: np.ndarray) -> dict[str, Any]:
    numbers = np.arange(shares.shape[1]) + 1
    return {
        "factor_bars": {"factor": numbers, "share": shares.mean(axis=0)},
        "factor_dots": {"factor": np.tile(numbers, len(shares)), "share": shares.ravel()},
    }
