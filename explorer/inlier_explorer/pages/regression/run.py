"""One run of /regression, from settings to frames."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from inlier_data.tables import Table
from inlier_explorer.pages.regression import drawing, scene
from inlier_explorer.pages.regression.dataset import Dataset, make_dataset
from inlier_explorer.pages.regression.scores import Truth, against_plain_gp, on_held_out_rows
from inlier_explorer.pages.regression.settings import RegressionSettings
from inlier_explorer.player.events import Draw, Event, Facts, Frame, Keep, Notice, Scene, Text
from inlier_explorer.player.pacing import numbered
from inlier_explorer.plots.curve import Window, point_size
from inlier_explorer.plots.style import share_text, span
from inlier_solvers.gp.estimator import RobustGP

MIXTURES = ("mixture", "two-gaussians")  # the likelihoods that have an inlier share
_TRUTH = "Green is the truth; the oracle is a GP given only the true inliers."
_NO_SHARE = "This likelihood has no separate group of outliers, so it has no share to learn."


class Fit(NamedTuple):
    gp: RobustGP
    snapshot: Any


def run(settings: RegressionSettings, table: Table | None) -> Iterator[Event]:
    data = make_dataset(settings, table)
    gp = RobustGP(**settings.solver_arguments(dates=data.dates))
    snapshots = gp.iterate(data.x[:, None], data.y, data.y_err, updates=settings.single_updates)
    truth = Truth(data, data.generator) if data.generator else None
    window = drawing.overview(data)
    shown = drawing.spread(np.arange(len(data.x)), drawing.ANIMATED_POINTS)

    step = "update" if settings.single_updates else "iteration"
    has_share = settings.likelihood in MIXTURES
    yield Scene(
        scene.build,
        (data.x_label, data.y_label, data.dates, truth is not None, has_share, step),
        frames_per_second=0.7 if settings.single_updates else 12,
        equations=scene.EQUATIONS if settings.single_updates else {},
        credit=data.credit or (_TRUTH if truth else ""),
    )
    yield from map(Notice, data.notes)
    yield Draw({**window.ranges(), **_fixed_parts(settings, data, truth, shown)})
    yield Keep("data", data)
    if not has_share:
        yield Draw({"share": Text(_NO_SHARE)})
    steps = numbered(snapshots, 120 if truth else 60, settings.single_updates)
    snapshot, frame = yield from _frames(steps, data, truth, window, shown)
    yield Keep("fit", Fit(gp, snapshot))

    is_flagged = gp.inlier_probability_ < 0.5
    if len(shown) < len(data.x):
        flagged = drawing.spread(np.flatnonzero(is_flagged), drawing.MOST_FLAGGED)
        yield replace(
            frame,
            caption=f"Done. This shows {len(shown):,} of the points, and the flagged ones",
            updates={**frame.updates, "flagged": drawing.points(data, flagged)},
            restart=False,
        )
    facts = {
        "points": len(data.x),
        "flagged": is_flagged.sum(),
        "flagged_share": is_flagged.mean(),
        "noise": snapshot.noise_std,
        "elbo": snapshot.elbo,
        "inducing": len(snapshot.inducing_inputs),
    }
    if truth:
        facts |= truth.scores(snapshot) | (yield from against_plain_gp(gp, data, truth, window))
    else:
        yield from _frame_the_inliers(data, snapshot, ~is_flagged, shown)
        facts |= yield from on_held_out_rows(gp, data, window)
    yield Facts(facts)


def _fixed_parts(
    settings: RegressionSettings, data: Dataset, truth: Truth | None, shown: np.ndarray
) -> dict[str, Any]:
    parts = {"points": drawing.points(data, shown), "point_marks": point_size(len(shown))}
    if truth is None:
        spread = np.ptp(drawing.overview(data).y_range) / 4
        return {
            **parts,
            "held_out": Text("Follows the fit."),
            "residual_range": span([-spread, spread]),
        }
    return {
        **parts,
        "truth": {"x": truth.grid[:, 0], "y": truth.values},
        "true_noise": {"location": settings.noise or None},
        "true_share": {"location": np.asarray(data.is_inlier).mean()},
    }


def _frames(
    snapshots: Iterator[tuple[int, Any]],
    data: Dataset,
    truth: Truth | None,
    window: Window,
    shown: np.ndarray,
) -> Generator[Event, None, tuple[Any, Frame]]:
    """Returns the last snapshot and its frame."""
    elbos: list[float] = []
    start, highest_start, segments = 0, 0, 0
    for step, snapshot in snapshots:
        segments += snapshot.start != start
        start = snapshot.start
        # The first frame does not wait for the oracle.
        scores = truth.scores(snapshot, with_kl=bool(elbos)) if truth else {}
        elbos.append(snapshot.elbo)
        if len(elbos) % 16 == 1:
            yield _elbo_range(elbos)
        frame = Frame(
            snapshot.phase,
            {
                **window.updates(snapshot),
                "points": drawing.verdicts(data, shown, snapshot),
                "samples": drawing.samples(window, snapshot.model),
                "beta": drawing.beta_density(snapshot.beta),
                "flagged": {},
            },
            trace={
                "iteration": step,
                f"elbo{segments % 2}": snapshot.elbo,
                "noise": snapshot.noise_std,
                "kl": scores.get("kl", np.nan),
            },
            stats=_stats(snapshot, scores),
            restart=start > highest_start,
            equation=snapshot.update,
        )
        highest_start = max(highest_start, start)
        yield frame
        if truth and len(elbos) == 1:
            yield Draw({"oracle": {"x": truth.grid[:, 0], "y": truth.oracle_curve[0]}})
    yield _elbo_range(elbos)
    return snapshot, frame


def _elbo_range(elbos: list[float]) -> Draw:
    """A start's first steps lie so far below the rest that they would hide the climb."""
    finite = [elbo for elbo in elbos if np.isfinite(elbo)] or [0.0]
    return Draw({"elbo_range": span([np.quantile(finite, 0.15), max(finite)], 0.15)})


def _stats(snapshot: Any, scores: dict[str, float]) -> dict[str, str]:
    flagged = {"flagged": share_text(snapshot.inlier_probability < 0.5)}
    if not scores:
        return {**flagged, "σ": f"{snapshot.noise_std:.3g}", "method": snapshot.method}
    return {
        **flagged,
        "MAE": f"{scores['mae']:.3f}",
        "precision": f"{scores['precision']:.2f}",
        "recall": f"{scores['recall']:.2f}",
    }


def _frame_the_inliers(
    data: Dataset, snapshot: Any, trusted: np.ndarray, shown: np.ndarray
) -> Iterator[Event]:
    window = drawing.overview(data, trusted)
    residuals = np.abs(drawing.verdicts(data, shown, snapshot)["residual"])
    reach = 3 * max(residuals[trusted[shown]].max(initial=0), snapshot.noise_std)
    yield Draw({**window.ranges(), "residual_range": span([-reach, reach])})
    if beyond := np.sum((data.y < window.y_range[0]) | (data.y > window.y_range[1])):
        yield Notice(
            f"{beyond:,} far reading(s) lie beyond the plot's edge; the download has them."
        )
