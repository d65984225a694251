"""One run of /images, from settings to frames."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from inlier_explorer.pages.choices import NOISE_MODELS
from inlier_explorer.pages.images import scene
from inlier_explorer.pages.images.dataset import CREDITS, Dataset, OwnView, make_dataset
from inlier_explorer.pages.images.settings import ImagesSettings
from inlier_explorer.pages.sketch import Sketch
from inlier_explorer.player.settings import OWN
from inlier_explorer.plots.components import component_discs
from inlier_explorer.plots.noise import AtomColors
from inlier_explorer.plots.panels import to_bytes
from inlier_explorer.protocol.events import Draw, Event, Facts, Frame, Keep, Scene, Table
from inlier_explorer.protocol.pacing import in_background, paced
from inlier_solvers.metrics import psnr, rrae, rrse
from inlier_solvers.multiview.estimator import MultiViewSubspace
from inlier_solvers.multiview.snapshot import Snapshot

ITERATIONS = 30  # the pictures settle long before the bound does
ORIGINALS = {"faces": "Clean", "pines": "As published", OWN: "As uploaded"}


class Scores(NamedTuple):
    rrse: float
    rrae: float
    psnr: float
    view_rrse: list[float]

    @classmethod
    def of(cls, snapshot: Snapshot, clean: Sequence[np.ndarray]) -> "Scores":
        fitted = [snapshot.reconstruction(view) for view in range(len(clean))]
        pair = [np.concatenate([view.ravel() for view in views]) for views in (fitted, clean)]
        with np.errstate(all="ignore"):  # a black view has no relative error
            return cls(
                rrse(*pair),
                rrae(*pair),
                psnr(pair[0], pair[1], peak=1),
                list(map(rrse, fitted, clean)),
            )

    def texts(self) -> list[str]:
        return [f"{self.rrse:.4f}", f"{self.rrae:.4f}", f"{self.psnr:.1f}"]


def solver(noise: str, max_rank: int) -> MultiViewSubspace:
    return MultiViewSubspace(noise, max_rank=max_rank, feature_noise="equal", max_iter=ITERATIONS)


def run(settings: ImagesSettings, own: Sequence[OwnView] | None) -> Iterator[Event]:
    data = make_dataset(settings, own)
    clean, views = data.clean.matrices(), data.clean.matrices(data.observed)
    snapshots = solver(settings.noise_model, settings.max_rank).iterate(views)
    has_truth = settings.source == "faces"
    original = ORIGINALS[settings.source]
    arguments = (tuple(data.clean.names), original, has_truth, settings.compare, data.shape)
    yield Scene(
        scene.build, arguments, frames_per_second=4, credit=CREDITS.get(settings.source, "")
    )
    yield Keep("data", data.compact())
    slider = {"count": data.count, "value": data.first_shown}
    yield Draw({"recovery": slider, **_tables(data, {}, has_truth)})
    yield Frame("The images", {"pictures": data.pictures(None, data.first_shown), "components": {}})
    palette = AtomColors()
    for index, snapshot in enumerate(paced(snapshots, dense=20), start=1):
        sketch, score = Sketch.of(snapshot), Scores.of(snapshot, clean)
        yield Keep(f"frame {index}", sketch)
        frame = Frame(
            f"Iteration {snapshot.iteration}: {snapshot.phase}",
            {
                "pictures": data.pictures(sketch, data.first_shown),
                "components": component_discs(sketch.components, palette),
            },
            trace={"iteration": snapshot.iteration, "rrse": score.rrse},
            stats={"rank": str(snapshot.rank), "RRSE": score.texts()[0], "PSNR": score.texts()[2]},
        )
        yield frame
    yield Keep(f"frame {index + 1}", sketch)
    yield replace(frame, caption="The answer")
    yield Keep("answer", _answer(data, snapshot))
    components = [component for view in snapshot.noise_components for component in view]
    facts = {
        **{name: getattr(score, name) for name in ("rrse", "rrae", "psnr")},
        **{f"rrse{view + 1}": value for view, value in enumerate(score.view_rrse)},
        "rank": snapshot.rank,
        "components": len(components),
        "variances": len({component.atom for component in components}),
    }

    scores, sketches = {settings.noise_model: score}, {settings.noise_model: sketch}
    for label, noise in NOISE_MODELS.items():
        if settings.compare and noise not in scores:
            fit = solver(noise, settings.max_rank).iterate(views)
            rival = yield from in_background(fit, f"Scoring “{label}”", ITERATIONS)
            scores[noise], sketches[noise] = Scores.of(rival, clean), Sketch.of(rival)
        yield Keep("rivals", sketches)
        rivals = data.side_by_side(sketches, data.first_shown)
        yield Draw({**_tables(data, scores, has_truth), "rivals": rivals})
    yield Keep("scores", scores)
    yield Facts(facts | {f"{noise.replace('-', '_')}_rrse": s.rrse for noise, s in scores.items()})


def _answer(data: Dataset, snapshot: Snapshot) -> dict[str, list[np.ndarray]]:
    """The solver's exact results, as 8-bit pictures."""
    results = {"recovered": snapshot.reconstruction, "outliers": snapshot.outlier_probability}
    views = range(len(data.observed))
    return {
        name: [to_bytes(data.clean.pictures(result(view), view)) for view in views]
        for name, result in results.items()
    }


def _tables(data: Dataset, scores: Mapping[str, Scores], has_truth: bool) -> dict[str, Any]:
    """With no truth there is no winner: the nearest model may just have kept the dirt."""
    names, overall, by_view = data.clean.names, [], []
    for label, noise in NOISE_MODELS.items():
        if score := scores.get(noise):
            overall.append([label, *score.texts()])
            by_view.append([label, *(f"{value:.4f}" for value in score.view_rrse)])
    best, best_by_view = (_best(overall, 3), _best(by_view)) if has_truth else ([], [])
    return {
        "scores": Table(["Noise model", "RRSE", "RRAE", "PSNR (dB)"], overall, best),
        "view_scores": Table(["Noise model", *names], by_view, best_by_view),
    }


def _best(rows: list[list[str]], higher_is_better: int | None = None) -> list[tuple[int, int]]:
    """The best cells of each column. Those that print alike tie."""
    if len(rows) < 2:
        return []
    values = np.array([row[1:] for row in rows], dtype=float)
    if higher_is_better:
        values[:, higher_is_better - 1] *= -1
    return [(row, column + 1) for row, column in np.argwhere(values == values.min(0)).tolist()]
