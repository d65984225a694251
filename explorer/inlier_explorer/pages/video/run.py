"""One run of /video, from settings to frames."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inlier_data.media import Video
from inlier_explorer.pages.sketch import Sketch
from inlier_explorer.pages.video import dataset, scene
from inlier_explorer.pages.video.foreground import (
    ITERATIONS,
    Array,
    Clip,
    background_model,
    median_filtered,
)
from inlier_explorer.pages.video.settings import VideoSettings
from inlier_explorer.plots.components import component_discs
from inlier_explorer.plots.noise import AtomColors
from inlier_explorer.plots.panels import to_bytes
from inlier_explorer.protocol.events import (
    Draw,
    Event,
    Facts,
    Frame,
    Keep,
    Notice,
    Progress,
    Scene,
    Table,
)
from inlier_explorer.protocol.pacing import in_background
from inlier_solvers.metrics import precision_recall_f1
from inlier_solvers.multiview.snapshot import Snapshot

FRAMES_AT_ONCE = 25
THRESHOLDS = range(4, 121, 4)


class Answer(NamedTuple):
    frame: int  # of the player
    sketch: Sketch
    probability: Array


def run(settings: VideoSettings, own: Video | None) -> Iterator[Event]:
    footage = dataset.make_footage(settings, own)
    clip = Clip.of(footage.frames, settings.stabilise)
    views, shown = clip.views(), len(clip.frames) // 2
    snapshots = background_model(settings.noise_model, settings.max_rank).iterate(views)
    credit = dataset.CREDITS.get(settings.source, "")
    credit += " The visitor in red is synthetic." if settings.standing else ""
    arguments = (dataset.shape_of(clip), footage.truth is not None, tuple(settings.methods()))
    yield Scene(scene.build, arguments, frames_per_second=3, credit=credit)
    yield Keep("clip", clip)
    yield Draw({"detection": {"count": len(clip.frames), "value": shown}})
    yield Frame("The clip", {"pictures": dataset.pictures(clip, None, shown), "components": {}})
    palette = AtomColors()
    for index, snapshot in enumerate(snapshots, start=1):
        sketch = Sketch.of(snapshot)
        yield Keep(f"frame {index}", sketch)
        frame = Frame(
            f"Iteration {snapshot.iteration}: {snapshot.phase}",
            {
                "pictures": dataset.pictures(clip, sketch, shown),
                "components": component_discs(sketch.components, palette),
            },
            stats={"rank": str(snapshot.rank), "frames steadied": str(clip.moved.sum())},
        )
        yield frame
    probability = yield from _probability(clip, snapshot)
    yield Keep("answer", Answer(index + 1, sketch, probability))
    yield replace(
        frame,
        caption="The answer",
        updates={**frame.updates, "pictures": dataset.pictures(clip, sketch, shown, probability)},
    )
    if not any(component.gross for view in sketch.components for component in view):
        yield Notice("Nothing stands out from the usual noise, so the mask is empty.")
    facts = {"rank": snapshot.rank, **_scores(footage, probability > 127)}
    yield Facts(facts | (yield from _comparison(settings, footage, clip, views, probability > 127)))


def _probability(clip: Clip, snapshot: Snapshot) -> Generator[Event, None, Array]:
    """The solver's own, for the whole clip, as uint8: over 127 where it is over a half."""
    parts = []
    for start in range(0, len(clip.frames), FRAMES_AT_ONCE):
        yield Progress("Marking every frame", start / len(clip.frames))
        found = clip.detect(snapshot, slice(start, start + FRAMES_AT_ONCE))
        parts.append(to_bytes(found.probability))
    return np.concatenate(parts)


def _comparison(
    settings: VideoSettings, footage: dataset.Footage, clip: Clip, views: list[Array], own: Array
) -> Generator[Event, None, dict[str, float]]:
    """Each method is shown as soon as it is done, and `own` is the mask of the one on screen."""
    packed: dict[str, Array] = {}
    scores: dict[str, dict[str, float]] = {}

    def show(method: str, masks: Array) -> Iterator[Event]:
        packed[method], scores[method] = np.packbits(masks, axis=-1), _scores(footage, masks)
        in_order = [packed.get(method) for method in settings.methods().values()]
        yield Keep("rivals", in_order)
        rivals = dataset.side_by_side(clip, in_order, len(masks) // 2)
        yield Draw(
            {"rivals": rivals, "scores": _table(footage, settings.methods(), scores, threshold)}
        )

    threshold = settings.threshold
    yield from show(settings.noise_model, own)
    yield Progress("Taking the temporal median")
    distance = clip.median_distance()
    if (truth := footage.truth) is not None:
        threshold = max(THRESHOLDS, key=lambda t: precision_recall_f1(distance > t, truth)[2])
    yield from show("median", distance > threshold)
    for label, noise in settings.methods().items():
        if noise not in packed:
            fit = background_model(noise, settings.max_rank).iterate(views)
            snapshot = yield from in_background(fit, f"Fitting “{label}”", ITERATIONS)
            yield from show(noise, (yield from _probability(clip, snapshot)) > 127)
    return {
        f"{method.replace('-', '_')}_{name}": value
        for method, values in scores.items()
        for name, value in values.items()
    } | {"threshold": threshold}


def _scores(footage: dataset.Footage, masks: Array) -> dict[str, float]:
    filtered = median_filtered(masks)
    scores = {"raw_marked": masks.mean(), "marked": filtered.mean()}
    if footage.truth is not None:
        scores["raw_f"] = precision_recall_f1(masks, footage.truth)[2]
        scores["f"] = precision_recall_f1(filtered, footage.truth)[2]
    if footage.visitor is not None:
        scores["visitor"] = precision_recall_f1(filtered, footage.visitor)[1]
        scores["ghost"] = precision_recall_f1(filtered[0], footage.visitor.any(axis=0))[1]
    return scores


def _table(
    footage: dataset.Footage,
    methods: Mapping[str, str],
    scores: Mapping[str, Mapping[str, float]],
    threshold: int,
) -> Table:
    name, style = ("marked", ".1%") if footage.truth is None else ("f", ".3f")
    columns = {"raw": (f"raw_{name}", style), "filtered": (name, style)}
    if footage.visitor is not None:
        columns["visitor"] = ("visitor", ".0%")
    median = f"Median, at {threshold}" + ("" if footage.truth is None else " (best raw)")
    rows = [
        [
            median if method == "median" else label,
            *(format(scores[method][key], spec) for key, spec in columns.values()),
        ]
        for label, method in methods.items()
        if method in scores
    ]
    return Table(["", *columns], rows)
