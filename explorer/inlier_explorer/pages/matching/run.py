"""One run of /matching, from settings to frames."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from inlier_data.pairs import Array
from inlier_explorer.pages.matching import drawing, scene
from inlier_explorer.pages.matching.contest import PEERS, Score, accuracy, robust_gp, score
from inlier_explorer.pages.matching.dataset import Dataset, Photo, make_dataset
from inlier_explorer.pages.matching.settings import MatchingSettings
from inlier_explorer.plots import style
from inlier_explorer.protocol.events import (
    Draw,
    Event,
    Facts,
    Frame,
    Keep,
    Notice,
    Picture,
    Progress,
    Scene,
    Table,
    Text,
)
from inlier_explorer.protocol.pacing import paced
from inlier_solvers.matching import iterate_matches

OURS = "Robust GP"
# Each method's row in the table, and the prefix of its facts.
ROWS = {
    OURS: ("Robust GP (this page)", ""),
    "Ratio test": ("Ratio test, under 0.8", "ratio_"),
    "RANSAC, H": ("Ratio test + RANSAC, H", "ransac_h_"),
    "MAGSAC, H": ("Ratio test + MAGSAC, H", "magsac_h_"),
    "RANSAC, F": ("Ratio test + RANSAC, F", "ransac_f_"),
    "MAGSAC, F": ("Ratio test + MAGSAC, F", "magsac_f_"),
    "MAGSAC, F, all": ("MAGSAC on all matches, F", "magsac_all_"),
}
# A field of Score, its heading, its format, and how to pick the best.
COLUMNS = (
    ("kept", "kept", ",", None),
    ("precision", "precision", ".3f", None),
    ("recall", "recall", ".3f", None),
    ("f1", "F1", ".3f", max),
    ("corner_error", "corner error (px)", ".2f", min),
    ("nsgd", "NSGD", ".4f", min),
    ("milliseconds", "ms", ".1f", None),
)


def run(settings: MatchingSettings, own: Sequence[Photo] | None) -> Iterator[Event]:
    yield Progress("Finding SIFT points")
    data = make_dataset(settings, own)
    candidates, count = data.candidates, len(data.candidates.points1)
    ratios = candidates.ratios if settings.ratio_prior else None
    # The fit is quick, and its answer decides which matches are worth drawing.
    steps = iterate_matches(candidates.points1, candidates.points2, ratios)
    snapshots = list(paced(steps, dense=32))
    result = snapshots[-1]
    drawn = drawing.choose_drawn(result.inliers)
    target = drawing.shrunk(data.photo2, drawing.PREVIEW_SIDE)

    def updates(probability: Array, warp: drawing.Warp | None) -> dict[str, Any]:
        move = warp or (lambda points: points * np.divide(data.photo2.size, data.photo1.size))
        warped = drawing.warp_image(data.photo1, data.photo2, move, drawing.PREVIEW_SIDE)
        if settings.overlay == "fringes":
            warped = drawing.fringes(warped, target)
        return {
            "lines": drawing.verdicts(data, drawn, probability),
            "arrows": drawing.arrows(data.photo1, data.photo2, warp),
            "warped": style.picture(warped),
        }

    yield Scene(
        scene.build,
        (data.labels is not None, settings.overlay),
        frames_per_second=float(np.clip(len(snapshots) / 7, 1, 8)),
        credit=_footnote(data, len(drawn)),
    )
    yield Keep("data", data)
    yield Keep("result", result)
    backdrop = Picture(drawing.grey(drawing.shrunk(data.photo1, drawing.PREVIEW_SIDE)))
    width, height = data.photo1.size
    yield Draw(
        {
            **drawing.side_by_side(data, drawn),
            "backdrop": {"image": [backdrop], "width": [width], "height": [height]},
            "methods": Text("Follows the fit."),
        }
    )
    if result.message:
        yield Notice(result.message)
    yield Frame(
        f"{count:,} candidates: every SIFT point with its nearest neighbour, and no ratio test",
        updates(np.full(count, 0.6), None),
        trace={"iteration": 0, "evidence": np.nan, "kept": np.nan, "noise": np.nan},
        stats=_stats(data, np.ones(count, dtype=bool)),
    )
    for before, snapshot in zip([snapshots[0], *snapshots], snapshots, strict=False):
        yield Frame(
            snapshot.phase,
            updates(snapshot.inlier_probability, None if snapshot.message else snapshot.warp),
            trace={
                "iteration": snapshot.iteration + 1,
                "evidence": snapshot.elbo,
                "kept": int(snapshot.inliers.sum()),
                "noise": snapshot.noise_std,
            },
            stats=_stats(data, snapshot.inliers),
            restart=snapshot.model != before.model and snapshot is not result,
        )

    facts = {"matches": count, "evidence": result.elbo, "noise": result.noise_std}
    if data.labels is not None and count:
        facts |= {"right": data.labels.right.sum(), "right_share": data.labels.right.mean()}
    yield Facts(facts | (yield from _compare(data, settings.ratio_prior)))


def _footnote(data: Dataset, drawn: int) -> str:
    parts = [f"{drawn} of {len(data.candidates.points1):,} matches are drawn."]
    if data.labels is not None:
        parts.append("A match is right within 3 px of the truth, and wrong beyond 10 px.")
    if data.pair.credit:
        parts.append(f"Images: {data.pair.credit}")
    return " ".join(parts)


def _stats(data: Dataset, kept: Any) -> dict[str, str]:
    scores = zip(("precision", "recall", "F1"), accuracy(kept, data.labels), strict=True)
    known = {name: f"{value:.2f}" for name, value in scores if not np.isnan(value)}
    return {"kept": f"{kept.sum():,}", **known}


def _compare(data: Dataset, ratio_prior: bool) -> Generator[Event, None, dict[str, float]]:
    """Fill the table as the methods finish, and return their facts."""
    methods = {OURS: lambda _: robust_gp(data.candidates, ratio_prior), **PEERS}
    scores: dict[str, Score] = {}
    for name, method in methods.items():
        yield Progress(f"Running {name}", len(scores) / len(methods))
        scores[name] = score(method, data.shrunk, data.labels, data.pair)
        yield Draw({"methods": _table(scores)})
    return {
        ROWS[name][1] + field: value
        for name, result in scores.items()
        for field, value in vars(result).items()
        if np.isfinite(value)
    }


def _table(scores: Mapping[str, Score]) -> Table:
    header, rows, strong = ["method"], [[ROWS[name][0]] for name in scores], []
    for field, heading, spec, pick in COLUMNS:
        values = [getattr(result, field) for result in scores.values()]
        if np.isnan(values).all():
            continue
        header.append(heading)
        for index, (row, value) in enumerate(zip(rows, values, strict=True)):
            row.append(format(value, spec) if np.isfinite(value) else "none")
            if pick and value and row[-1] == format(pick(values), spec):
                strong.append((index, len(row) - 1))
    return Table(header, rows, strong)
