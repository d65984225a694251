"""One run of /svi: a frame for each minibatch, then the batch solver on the same data."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import chain, groupby, pairwise
from typing import Any

import numpy as np

from inlier_data.curves import CurveData
from inlier_explorer.pages import gp_arithmetic
from inlier_explorer.pages.gp_equations import SEARCH
from inlier_explorer.pages.svi import scene
from inlier_explorer.pages.svi.settings import SVISettings
from inlier_explorer.pages.working import Inspector, Step, without_summaries
from inlier_explorer.papers.race import BatchRace, cold_svi, curve_error
from inlier_explorer.papers.trials import GRID, Timed, true_curve
from inlier_explorer.plots.curve import point_size
from inlier_explorer.plots.neal import WINDOW
from inlier_explorer.protocol.events import (
    Arithmetic,
    Draw,
    Event,
    Facts,
    Frame,
    Keep,
    Scene,
    Table,
)
from inlier_explorer.protocol.pacing import in_background, paced
from inlier_solvers.gp.snapshot import Snapshot

MOST_DOTS = 5000  # more points than this are drawn as a density
_HINT = "Deeper blue: likelier an inlier. Green dashes: the truth. Grey dashes: one pass over all."


def run(settings: SVISettings, _own: None) -> Iterator[Event]:
    data = settings.sample().make()
    fit, is_stepwise = _fit(settings, data), settings.single_updates
    equations = {name: SEARCH[name] for name in ("indicators", "natural_gradient") if is_stepwise}
    yield Scene(scene.build, (is_stepwise,), 0.7 if is_stepwise else 8, equations, _HINT)
    yield Draw(
        {
            **WINDOW.ranges(),
            "truth": {"x": GRID[:, 0], "y": true_curve()},
            "point_marks": point_size(min(settings.batch_size, len(data.y))),
            "one_pass": {"location": len(data.y)},
            "true_noise": {"location": settings.noise or None},
            "true_share": {"location": data.is_inlier.mean()},
        }
    )
    facts = yield from _frames(fit, data, settings.noise, is_stepwise)
    rows = [_outcome("SVI", facts["seconds"], facts["mae"])]
    yield Draw({"outcome": Table([], rows)})
    if settings.race:
        facts |= yield from _race(data, rows)
    yield Facts(facts)


def work_out(settings: SVISettings, _own: None, point: int) -> Iterator[Arithmetic]:
    data = settings.sample().make()
    if not 0 <= point < len(data.y):
        raise ValueError(f"These data have no reading number {point + 1:,}.")
    for index, snapshot in enumerate(without_summaries(_fit(settings, data))):
        yield gp_arithmetic.work_out(snapshot, data.x[point], data.y[point], index)


def _fit(settings: SVISettings, data: CurveData) -> Timed:
    decay = "auto" if settings.schedule == "auto" else settings.decay
    gp = cold_svi(min(settings.batch_size, len(data.y)), decay)
    return Timed(gp, data.x[:, None], data.y, settings.single_updates)


def _frames(
    fit: Timed, data: CurveData, true_noise: float, is_stepwise: bool
) -> Generator[Event, None, dict[str, float]]:
    frames: list[Frame] = []
    batch = np.arange(0)
    steps: Iterator[Any] = chain(_worth_showing(fit, is_stepwise), [None])
    for (step, seconds), following in pairwise(steps):
        snapshot = step.snapshot
        batch = batch if snapshot.batch is None else snapshot.batch
        frames.append(_frame(snapshot, seconds, data, batch))
        if is_stepwise:
            frames[-1] = _worked_out(frames[-1], step, data, batch)
            yield Keep(f"batch {len(frames) - 1}", batch.astype(np.int32))
        if following is None:
            frames[-1] = replace(frames[-1], caption=_verdict(curve_error(snapshot), true_noise))
        if len(frames) % 16 == 1:
            yield _ranges(frames, len(data.y), true_noise)
        yield frames[-1]
        if len(frames) == 1:
            yield Draw(_all_the_data(data))
    yield _ranges(frames, len(data.y), true_noise)
    yield Keep("model", snapshot.model)
    last = frames[-1].trace
    return {
        "mae": last["error"],
        "noise": last["noise"],
        "share": last["share"],
        "seconds": last["seconds"],
        "steps": last["step"],
        "points_seen": last["seen"],
        "passes": last["seen"] / len(data.y),
        "batch_inliers": len(batch) * data.is_inlier.mean(),
    }


def _verdict(error: float, noise: float) -> str:
    """From the truth, which the page knows: a solver can come to rest on a wrong curve."""
    if not noise:
        return f"Finished: the curve is {error:.2g} from the truth"
    if error > noise:
        return f"Finished, but lost: the curve is {error:.2g} from the truth, more than the noise"
    return f"Finished: the curve is {error:.2g} from the truth, within the noise"


def _worth_showing(fit: Timed, is_stepwise: bool) -> Iterator[tuple[Step, float]]:
    """Each phase is thinned by itself, so that the short ones at the end are not skipped."""
    stamped = ((step, fit.seconds) for step in Inspector().steps(fit))
    for _, phase in groupby(stamped, key=lambda pair: pair[0].snapshot.phase):
        # A minibatch's two updates are shown or skipped together.
        by_batch = (list(own) for _, own in groupby(phase, lambda pair: pair[0].snapshot.iteration))
        yield from chain.from_iterable(paced(by_batch, dense=20 if is_stepwise else 40))


def _worked_out(frame: Frame, step: Step, data: CurveData, batch: np.ndarray) -> Frame:
    """For the minibatch's reading that is most in doubt, until the user picks one."""
    point = batch[[np.abs(frame.updates["points"]["p"] - 0.5).argmin()]]  # type: ignore[index]
    x, y = data.x[point], data.y[point]
    return replace(
        frame,
        updates={**frame.updates, "picked": {"x": x, "y": y}},
        equation=step.snapshot.update,
        working=gp_arithmetic.working(step, x[0], y[0]),
    )


def _frame(snapshot: Snapshot, seconds: float, data: CurveData, batch: np.ndarray) -> Frame:
    """The answer has judged every point; its frame still shows only the last minibatch."""
    probability = snapshot.inlier_probability
    probability = probability[batch] if snapshot.batch is None else probability
    inliers, outliers = snapshot.beta or (np.nan, np.nan)
    error, seen = curve_error(snapshot), snapshot.points_seen or 0
    return Frame(
        snapshot.phase,
        {
            **WINDOW.updates(snapshot),
            "points": {"x": data.x[batch], "y": data.y[batch], "p": probability.astype(np.float32)},
        },
        trace={
            "step": snapshot.iteration + 1,
            "seen": seen,
            "size": snapshot.step_size or np.nan,
            "noise": float(snapshot.noise_std),
            "share": inliers / (inliers + outliers),
            "seconds": max(
                seconds, 1e-4
            ),  # a coarse clock may read 0, which a log axis cannot show
            "error": error,
        },
        stats={"seen": f"{seen:,}", "σ": f"{snapshot.noise_std:.3f}", "MAE": f"{error:.4f}"},
    )


def _ranges(frames: list[Frame], points: int, true_noise: float) -> Draw:
    """Bokeh's own ranges would leave out the dashed marks."""

    def with_mark(column: str, mark: float) -> dict[str, float]:
        values = [frame.trace[column] for frame in frames] + ([mark] if mark else [])
        return {"start": min(values) / 1.4, "end": max(values) * 1.4}

    return Draw(
        {"seen_range": with_mark("seen", points), "noise_range": with_mark("noise", true_noise)}
    )


def _all_the_data(data: CurveData) -> dict[str, Any]:
    if len(data.y) <= MOST_DOTS:
        return {"all_points": {"x": data.x, "y": data.y}}
    (left, right), (bottom, top) = WINDOW.x_range, WINDOW.y_range
    bins = int(np.clip(np.sqrt(len(data.y) / 4), 80, 300))
    counts = np.histogram2d(data.y, data.x, bins, (WINDOW.y_range, WINDOW.x_range))[0]
    shade = np.sqrt(counts / counts.max())  # the root keeps the thinly spread outliers visible
    box = {"x": [left], "y": [bottom], "width": [right - left], "height": [top - bottom]}
    return {"density": {"image": [(255 * shade).astype(np.uint8)], **box}}


def _race(data: CurveData, rows: list[list[str]]) -> Generator[Event, None, dict[str, float]]:
    race = BatchRace(data)
    for progress in in_background(race.steps(), "Timing the batch solver"):
        yield progress
        yield Draw(_race_so_far(race))
    label = "Batch" if race.points == len(data.y) else f"Batch on {race.points:,}"
    seconds, error = race.seconds[-1], race.errors[-1]
    row = _outcome(label + (", cut off" if race.ran_out else ""), seconds, error)
    yield Draw({**_race_so_far(race), "outcome": Table([], [*rows, row])})
    return {"batch_mae": error, "batch_seconds": seconds}


def _race_so_far(race: BatchRace) -> dict[str, Any]:
    line = {"seconds": np.maximum(race.seconds, 1e-4), "error": np.array(race.errors)}
    return {"batch_race": line, "batch_end": {name: column[-1:] for name, column in line.items()}}


def _outcome(solver: str, seconds: float, error: float) -> list[str]:
    return [solver, f"{seconds:.2f} s", f"{error:.4f}"]
