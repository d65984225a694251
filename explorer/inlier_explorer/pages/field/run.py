"""One run of /field, from settings to frames."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from inlier_data.tables import Table as DataTable
from inlier_explorer.pages.field import scene
from inlier_explorer.pages.field.readings import Grid, Readings
from inlier_explorer.pages.field.settings import FieldSettings
from inlier_explorer.pages.flags.listing import to_the_noise
from inlier_explorer.pages.flags.readings import ReadingReview
from inlier_explorer.pages.tables import notices
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.player.settings import OWN
from inlier_explorer.plots.style import share_text, span
from inlier_explorer.plots.thinning import spread
from inlier_explorer.protocol.events import (
    Draw,
    Event,
    Facts,
    Frame,
    Keep,
    Notice,
    Scene,
    Table,
    Text,
)
from inlier_explorer.protocol.pacing import in_background, paced
from inlier_explorer.tables.verdicts import Verdicts
from inlier_solvers.gp.estimator import RobustGP
from inlier_solvers.metrics import precision_recall_f1

SHOWN_READINGS = 6000
SCORED_PLACES = 5000
ROUGH_CELLS, FINE_CELLS = 4000, 40_000
LISTED_SUSPECTS = 50


def grid_of(readings: Readings, cells: int) -> Grid:
    width, height = np.ptp(readings.problem.X, axis=0)
    shape = scene.Axes.of(readings.problem).x_unit * width / height
    return Grid.over(readings.problem.X, cells, shape)


def run(settings: FieldSettings, own: DataTable | None) -> Iterator[Event]:
    readings = settings.readings(own)
    X, y = readings.X, readings.y
    gp = RobustGP(
        settings.likelihood, n_inducing=settings.n_inducing or "auto", noise=settings.noise_model
    )
    snapshots = gp.iterate(X, y, censored=readings.censored)
    axes, rough = scene.Axes.of(readings.problem), grid_of(readings, ROUGH_CELLS)
    shown = spread(np.arange(len(y)), SHOWN_READINGS)

    yield Scene(
        scene.build,
        (axes, readings.truth is not None, len(readings.answers()[1]) > 0),
        frames_per_second=10,
        credit=readings.credit,
    )
    if settings.source == OWN:
        yield from notices(readings.problem.notes)
    if len(shown) < len(y):
        drawn = f"{len(shown):,} of them are drawn, and at the end the suspect ones too"
        yield Notice(f"All {len(y):,} readings are fitted; {drawn}.", routine=True)
    size = float(np.clip(240 / len(shown) ** 0.5, 3.5, 12))
    yield Draw(
        {
            "points": {"x": X[shown, 0], "y": X[shown, 1], "value": y[shown]},
            "reading_marks": {"size": size},
            "beyond_marks": {"size": size + 3},
            "verdict_marks": {"size": 0.65 * size},
            "value_colors": _colors(readings.problem.y),
            "scores": Text("Follows the fit."),
            "suspects": Text("Follows the fit."),
        }
    )
    highest_start = 0
    for snapshot in paced(snapshots, dense=64):
        yield replace(
            _frame(snapshot, readings, shown, rough), restart=snapshot.start > highest_start
        )
        highest_start = max(highest_start, snapshot.start)
    yield Keep("gp", gp)

    fine, is_flagged = grid_of(readings, FINE_CELLS), gp.inlier_probability_ < 0.5
    review = ReadingReview(readings.fitted, plots=("readings", "map"))
    yield from _answer("The answer", snapshot, gp, readings, review, fine, settings)
    yield from review.flags(gp)
    std = gp.predict(rough.points, return_std=True)[1]
    facts = {
        "readings": len(y),
        "flagged": is_flagged.sum(),
        "flagged_share": is_flagged.mean(),
        "noise": gp.noise_std_,
        "usual_std": np.median(std),
    }
    if not readings.seen.all():
        facts["gap_std"] = gp.predict(readings.problem.X[~readings.seen], return_std=True)[1].mean()
    yield Facts(facts | (yield from _against_plain_gp(readings, gp, fine)))


def refit(first: Outcome, verdicts: Verdicts) -> Iterator[Event]:
    review, gp, readings = first.kept(SUBJECT), first.kept("gp"), first.settings.readings(first.own)
    snapshot = yield from review.refit(gp, verdicts)
    yield Keep("gp", gp)
    fine = grid_of(readings, FINE_CELLS)
    yield from _answer("With your verdicts", snapshot, gp, readings, review, fine, first.settings)
    yield from review.flags(gp, verdicts)


def _answer(
    title: str,
    snapshot: Any,
    gp: RobustGP,
    readings: Readings,
    review: ReadingReview,
    grid: Grid,
    settings: FieldSettings,
) -> Iterator[Event]:
    X, y, flagged = readings.X, readings.y, np.flatnonzero(gp.inlier_probability_ < 0.5)
    shown = np.union1d(spread(np.arange(len(y)), SHOWN_READINGS), spread(flagged, SHOWN_READINGS))
    frame, p = _frame(snapshot, readings, shown, grid), gp.inlier_probability_[shown]
    points = {"x": X[shown, 0], "y": X[shown, 1], "value": y[shown], "p": p.astype(np.float32)}
    caption = f"{title}: {len(flagged):,} of {len(y):,} readings are suspect"
    # The outliers in a user's own table may have set the colours so far.
    is_clean = settings.source != OWN or len(flagged) == len(y)
    colors = _colors(readings.problem.y if is_clean else np.delete(y, flagged))
    beyond = _beyond(readings, flagged, colors)
    yield replace(frame, caption=caption, updates={**frame.updates, "points": points, **beyond})
    yield Draw({"value_colors": colors, "suspects": _suspects(review, gp, flagged)})


def _beyond(readings: Readings, flagged: np.ndarray, colors: dict[str, float]) -> dict[str, Any]:
    """Flagged readings past an end of the colour bar, which would pass for ones at that end."""
    X, y = readings.X[flagged], readings.y[flagged]
    above, below = y > colors["high"], y < colors["low"]
    counts = [f"▼ {below.sum():,} below the bar, down to {y.min():.4g}."] if below.any() else []
    counts += [f"▲ {above.sum():,} above the bar, up to {y.max():.4g}."] if above.any() else []
    rows = spread(np.flatnonzero(above | below), SHOWN_READINGS)
    markers = np.where(above[rows], "triangle", "inverted_triangle")
    return {
        "beyond": {"x": X[rows, 0], "y": X[rows, 1], "value": y[rows], "marker": markers},
        "readings": Text(" ".join(counts) or "No suspect reading lies beyond the colour bar."),
    }


def _colors(values: np.ndarray) -> dict[str, float]:
    limits = span(np.quantile(values, (0.005, 0.995)), margin=0)
    return {"low": limits["start"], "high": limits["end"]}


def _image(grid: Grid, values: np.ndarray) -> dict[str, list[Any]]:
    (x, y), (width, height) = grid.corner, grid.size
    return {"image": [grid.image(values)], "x": [x], "y": [y], "width": [width], "height": [height]}


def _frame(snapshot: Any, readings: Readings, shown: np.ndarray, grid: Grid) -> Frame:
    if snapshot.batch is None:
        probability = snapshot.inlier_probability[shown]
    else:
        probability = snapshot.model.inlier_probability(readings.X[shown], readings.y[shown])
    mean, std = snapshot.model.predict(grid.points)
    is_flagged = snapshot.inlier_probability < 0.5
    inducing = snapshot.inducing_inputs
    # They may wander off the map, which would stretch its axes.
    inducing = inducing[((inducing > grid.corner) & (inducing < grid.corner + grid.size)).all(1)]
    return Frame(
        snapshot.phase,
        {
            "points": {"p": probability.astype(np.float32)},
            "mean": _image(grid, mean),
            "std": _image(grid, std),
            "doubt_colors": {"high": float(f"{np.quantile(std, 0.99):.2g}")},
            "inducing": {"x": inducing[:, 0], "y": inducing[:, 1]},
        },
        trace={"iteration": snapshot.iteration, "flagged": 100 * is_flagged.mean()},
        stats={
            "flagged": share_text(is_flagged),
            "σ": f"{snapshot.noise_std:.3g}",
            "inducing": str(len(snapshot.inducing_inputs)),
            "ELBO": f"{snapshot.elbo:,.0f}",
        },
    )


def _suspects(review: ReadingReview, gp: RobustGP, flagged: np.ndarray) -> Table | Text:
    if not len(flagged):
        return Text("No reading is flagged.")
    problem = review.problem
    X, y = problem.X[flagged], problem.y[flagged]
    fitted, listed = gp.predict(X), []
    for index in np.argsort(-np.abs(y - fitted))[:LISTED_SUSPECTS]:
        place = (f"{number:.10g}" for number in X[index])
        values = (to_the_noise(number, gp.noise_std_) for number in (y[index], fitted[index]))
        listed.append([review.label(flagged[index]), *place, *values])
    return Table(["", *(column.name for column in problem.x_columns), "reading", "map"], listed)


def _against_plain_gp(
    readings: Readings, gp: RobustGP, grid: Grid
) -> Generator[Event, None, dict[str, float]]:
    plain = gp
    if gp.likelihood != "gaussian":
        plain = RobustGP("gaussian", n_inducing=gp.n_inducing, noise=gp.noise)
        snapshots = plain.iterate(readings.X, readings.y, censored=readings.censored)
        yield from in_background(snapshots, "Fitting a plain GP")
    yield Draw({"plain": _image(grid, plain.predict(grid.points))})

    places, answers = readings.answers()
    if not len(answers):
        hint = "Nobody knows the true map. Add outliers or a gap to score it on what they hide."
        yield Draw({"scores": Text(hint)})
        return {}
    some = spread(np.arange(len(answers)), SCORED_PLACES)
    misses = [np.abs(model.predict(places[some]) - answers[some]) for model in (gp, plain)]
    # Hidden readings may be faulty themselves: the median ignores those, and nobody wins.
    has_truth = readings.truth is not None
    errors = [each.mean() if has_truth else np.median(each) for each in misses]
    facts = {"mae": misses[0].mean(), "plain_mae": misses[1].mean()}
    rows = [
        ["Error of this model", f"{errors[0]:.3g}"],
        ["Error of a plain GP", f"{errors[1]:.3g}"],
    ]
    if (is_spoiled := readings.is_spoiled[readings.seen]).any():
        precision, recall, _ = precision_recall_f1(gp.inlier_probability_ < 0.5, is_spoiled)
        facts |= {"precision": precision, "recall": recall}
        rows.append(["Outliers caught", f"{recall:.0%}"])
    yield Draw({"scores": Table([], rows, [(int(np.argmin(errors)), 1)] if has_truth else [])})
    return facts
