"""A network and a belief as updates for the plots, at the detail that a screen can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from inlier_explorer.pages.network.beliefs import Belief
from inlier_explorer.pages.network.dataset import Dataset
from inlier_explorer.plots import style
from inlier_explorer.plots.curve import point_size
from inlier_explorer.plots.fault_map import pooled, usual_limits, usual_step
from inlier_explorer.plots.noise import shortened
from inlier_explorer.plots.thinning import extremes, spread
from inlier_solvers.gp.model import BAND

MAP_COLUMNS, LINE_POINTS, MOST_POINTS, MOST_FLAGGED = 1000, 2000, 4000, 4000
FACTOR_COLORS = (style.BLUE, style.ORANGE, style.GREEN, style.PURPLE, style.YELLOW)
NO_READING = 255  # in the map, whose chances run up to one less
NO_PINNED_CURVE: dict[str, Any] = {"pinned_curve": {"x": [], "mean": []}}


@dataclass(frozen=True)
class Painter:
    """Draws the whole record, or the part of it within `zoom`."""

    data: Dataset
    zoom: Sequence[float] | None = None

    @cached_property
    def rows(self) -> slice:
        """With one more at each end, so that lines reach the edges."""
        if self.zoom is None:
            return slice(None)
        first, end = self.data.x.searchsorted(sorted(self.zoom[:2]))
        return slice(max(first - 1, 0), end + 1)

    @property
    def x(self) -> np.ndarray:
        return self.data.x[self.rows]

    def fixed(self) -> dict[str, Any]:
        data, half = self.data, usual_step(self.data.x) / 2
        rows = [
            (0, len(data.names) - 1) if one.kind == "storm" else (one.sensor, one.sensor)
            for one in data.injections
        ]
        return {
            "x_range": {"start": data.x[0] - half, "end": data.x[-1] + half},
            "planted": {
                "left": [data.x[one.start] - half for one in data.injections],
                "right": [data.x[one.stop - 1] + half for one in data.injections],
                "bottom": [-last - 0.5 for _, last in rows],
                "top": [0.5 - first for first, _ in rows],
            },
        }

    def everything(self, belief: Belief, sensor: int) -> dict[str, Any]:
        chances = self._chances(belief)
        levels = np.nan_to_num(chances["image"] * (NO_READING - 1), nan=NO_READING)
        return {
            "chances": {**chances, "image": [levels.astype(np.uint8)]},
            **self.sensor(belief, sensor),
            **self._factors(belief),
        }

    def pinned(self, belief: Belief, sensor: int) -> dict[str, Any]:
        """Its flags fill the lower half of the map's rows."""
        chances = self._chances(belief)
        lines = np.zeros((len(chances["image"]), 2, chances["image"].shape[1]), np.uint8)
        lines[:, 0] = chances["image"] > 0.5
        mean = belief.expected[self.rows, sensor]
        shown = _outline(mean)
        return {
            "pinned_flags": {**chances, "image": [lines.reshape(-1, lines.shape[2])]},
            "pinned_curve": {"x": self.x[shown], "mean": mean[shown]},
        }

    def _chances(self, belief: Belief) -> dict[str, Any]:
        is_missing = np.isnan(self.data.values[self.rows])
        probability = np.where(is_missing, np.nan, belief.probability[self.rows])
        edges, image = pooled(self.x, probability, MAP_COLUMNS)
        return {"image": image[::-1], "x": [edges[0]], "width": [edges[-1] - edges[0]]}

    def sensor(self, belief: Belief, sensor: int) -> dict[str, Any]:
        data, x, at = self.data, self.x, (self.rows, sensor)
        y, chance, mean, std = (
            data.values[at],
            belief.probability[at],
            belief.expected[at],
            belief.std[at],
        )
        is_flagged, is_read = chance > 0.5, ~np.isnan(y)
        kept = np.flatnonzero(is_read & ~is_flagged)
        flagged = spread(np.flatnonzero(is_read & is_flagged), MOST_FLAGGED)
        shown = np.concatenate([kept[extremes(y[kept], MOST_POINTS // 2)], flagged])
        low, high = usual_limits(y[is_read], y[kept], mean)
        far = shown[(y[shown] < low) | (y[shown] > high)]
        line, fills = _outline(mean), spread(np.flatnonzero(is_flagged | ~is_read), MOST_FLAGGED)
        bias, truth = belief.bias[at], None if data.truth is None else data.truth[at]
        biased = np.union1d(line, spread(np.flatnonzero(np.diff(bias != 0)), MOST_FLAGGED))
        band = {"lower": (mean - BAND * std)[line], "upper": (mean + BAND * std)[line]}
        return {
            "sensor": {"count": len(data.names), "value": sensor},
            "sensor_name": {"text": shortened(data.names[sensor], 24)},
            "chosen_row": {"bottom": -sensor - 0.5, "top": -sensor + 0.5},
            "chosen_place": {"x": [], "y": []} if data.places is None else _place(data, sensor),
            "y_range": style.span([low, high], 0.05),
            "points": {"x": x[shown], "y": y[shown], "p": 1 - chance[shown]},
            "point_marks": {"size": point_size(len(shown))["size"] - 1.5},
            "beyond": {
                "x": x[far],
                "y": y[far].clip(low, high),
                "reading": y[far],
                "angle": np.pi * (y[far] < low),
            },
            "curve": {"x": x[line], "mean": mean[line], **band},
            "fills": {"x": x[fills], "y": belief.fill[at][fills]},
            "biased": {"x": x[biased], "y": np.where(bias != 0, mean + bias, np.nan)[biased]},
            "truth": {"x": [], "y": []} if truth is None else {"x": x[line], "y": truth[line]},
        }

    def _factors(self, belief: Belief) -> dict[str, Any]:
        """Each on a lane of its own, the strongest on top."""
        factors = belief.factors[:, : len(FACTOR_COLORS)]
        count, reach = factors.shape[1], np.ptp(factors, axis=0)
        middles = factors.min(axis=0) + reach / 2
        lanes = 0.95 * (factors[self.rows] - middles) / np.where(reach > 0, reach, 1)
        outlines = [_outline(lane) for lane in lanes.T]
        return {
            "lanes": {
                "x": [self.x[shown] for shown in outlines],
                "y": [lanes[shown, k] - k - 1 for k, shown in enumerate(outlines)],
                "color": FACTOR_COLORS[:count],
            },
            "lane_range": {"start": -max(count, 1) - 0.5, "end": -0.5},
            "no_factors": {"visible": count == 0 and not np.isnan(belief.elbo)},
        }


def leanings(data: Dataset, belief: Belief) -> dict[str, Any]:
    """Each sensor's variance by factor, as pieces of a bar or of a pie. The last is its own."""
    shown, others = np.hsplit(belief.shares, [len(FACTOR_COLORS)])
    parts = np.column_stack([shown, others.sum(axis=1), 1 - belief.shares.sum(axis=1)])
    ends, (count, pieces) = parts.cumsum(axis=1), parts.shape
    colors = [*FACTOR_COLORS[: shown.shape[1]], style.SKY, f"{style.GREY}50"]
    places = np.column_stack([np.zeros(count), -np.arange(count)])
    x, y = (places if data.places is None else data.places).repeat(pieces, axis=0).T
    turn = 1 if data.places is None else 2 * np.pi
    edges = {"start": turn * (ends - parts).ravel(), "end": turn * ends.ravel()}
    is_drawn = parts.ravel() > 1e-3
    columns = {"x": x, "y": y, **edges, "color": np.array(colors * count)}
    columns["name"] = np.repeat(data.names, pieces)
    return {"leanings": {name: values[is_drawn] for name, values in columns.items()}}


def _place(data: Dataset, sensor: int) -> dict[str, Any]:
    assert data.places is not None
    return {"x": data.places[[sensor], 0], "y": data.places[[sensor], 1]}


def _outline(values: np.ndarray) -> np.ndarray:
    return extremes(np.nan_to_num(values), LINE_POINTS // 2)
