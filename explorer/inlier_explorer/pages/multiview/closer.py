"""A closer look at a finished run: a zoom, other factors, or a pinned run beside it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from inlier_explorer.pages.multiview import heat_maps
from inlier_explorer.pages.multiview.factors import Factors
from inlier_explorer.pages.multiview.heat_maps import HeatMaps
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.plots import style
from inlier_explorer.plots.pinned import disagreement
from inlier_explorer.protocol.events import Comparison, Key, Tap, Updates, View

_KEYS = (
    Key("flagged by the present alone", "ink", "ring"),
    Key("by the pinned alone", style.PURPLE, "ring"),
)


def tap(outcome: Outcome, tap: Tap) -> dict[str, Any]:
    shapes = outcome.kept("shapes")
    return {"point": heat_maps.point_at(shapes, tap.x, tap.y)} if shapes else {}


def detail(outcome: Outcome, view: View) -> Updates:
    shapes, updates = outcome.kept("shapes"), {}
    if shapes and view.point is not None:
        updates = heat_maps.picked(shapes, view.point)
    if not view.is_last or outcome.kept(SUBJECT) is None:
        return updates
    maps, model = _maps(outcome), outcome.kept("model")
    updates |= maps.close_up(model, view.zoom) if view.zoom else {}
    if view.scrub is not None:
        updates |= Factors.of_model(maps.data, model).updates(view.scrub)
    return updates


def compare(present: Outcome, pinned: Outcome, zoom: Sequence[float] | None) -> Comparison:
    """The pinned fit is a fourth heat map. Each fit's map rings the cells that it alone flags."""
    maps, other = _maps(present), pinned.kept("model")
    ours, theirs = (
        [probability > 0.5 for probability in outcome.kept("model").outlier_probability_]
        for outcome in (present, pinned)
    )
    pairs, column = list(zip(ours, theirs, strict=True)), heat_maps.COLUMNS.index
    updates: dict[str, Any] = {
        "map_range": {"start": 0, "end": len(heat_maps.COLUMNS)},
        "pinned": maps.images([view[maps.samples] for view in other.reconstruction_]),
        "only_present": heat_maps.marks([a & ~b for a, b in pairs], column("recovered")),
        "only_pinned": heat_maps.marks([b & ~a for a, b in pairs], column("pinned")),
    }
    if zoom:
        updates |= maps.close_up(other, zoom, pinned=True)
    return Comparison(disagreement(np.hstack(ours), np.hstack(theirs), "cells"), updates, _KEYS)


def _maps(outcome: Outcome) -> HeatMaps:
    return HeatMaps(outcome.kept(SUBJECT).data, outcome.kept("scales"))
