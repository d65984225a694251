"""What the server adds to a frame: another sensor, a zoom, a click's answer, a pinned run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from inlier_explorer.pages.network.beliefs import Belief
from inlier_explorer.pages.network.dataset import Dataset
from inlier_explorer.pages.network.drawing import NO_PINNED_CURVE, Painter
from inlier_explorer.pages.network.settings import DRAGGED
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.plots import style
from inlier_explorer.plots.pinned import disagreement
from inlier_explorer.protocol.events import Comparison, Key, Tap, Updates, View

_KEYS = (Key("what the pinned run expects; on the map, its flags", style.PURPLE),)


def tap(outcome: Outcome, tap: Tap) -> Mapping[str, Any]:
    if (data := outcome.kept("data")) is None:
        return {}
    if tap.x_end is not None:
        return _spoiled(outcome.settings, data, tap.scrub or 0, sorted([tap.x, tap.x_end]))
    if tap.plot == "loadings" and data.places is not None:
        pixels = (data.places - (tap.x, tap.y)) / (tap.x_per_pixel, tap.y_per_pixel)
        return {"scrub": np.hypot(*pixels.T).argmin()}
    return {"scrub": _within(data, round(-tap.y))}


def detail(outcome: Outcome, view: View) -> Updates:
    data, answer = outcome.kept("data"), outcome.kept("answer")
    if data is None:
        return {}
    if answer is not None and view.frame >= answer.frame:
        belief = answer.belief
    else:
        belief = outcome.kept(f"frame {view.frame}") or Belief.blank("", data.values.shape)
    painter = Painter(data, view.zoom)
    draw = painter.everything if view.zoom else painter.sensor  # the frame has the whole map
    return {**draw(belief, _within(data, view.scrub or 0)), **NO_PINNED_CURVE}


def compare(present: Outcome, pinned: Outcome, zoom: Sequence[float] | None) -> Comparison:
    is_read = ~np.isnan(present.kept("data").values)
    ours, theirs = (each.kept("answer").belief.is_flagged[is_read] for each in (present, pinned))
    updates = compared_in(present, pinned, View(0, True, zoom=zoom))
    return Comparison(disagreement(ours, theirs, "readings"), updates, _KEYS)


def compared_in(present: Outcome, pinned: Outcome, view: View) -> Updates:
    data = present.kept("data")
    sensor = present.kept("answer").sensor if view.scrub is None else _within(data, view.scrub)
    return Painter(data, view.zoom).pinned(pinned.kept("answer").belief, sensor)


def _spoiled(settings: Any, data: Dataset, sensor: int, ends: Sequence[float]) -> dict[str, Any]:
    first, end = data.x.searchsorted(ends).tolist()
    if first == end:
        return {}
    drag = [_within(data, sensor), first, end - 1, list(DRAGGED.values()).index(settings.drag)]
    return {"settings": {"drags": [*settings.drags, drag]}}


def _within(data: Dataset, sensor: int) -> int:
    return min(max(sensor, 0), len(data.names) - 1)
