"""One run of /regression, from settings to frames, and its refit with the user's verdicts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from inlier_data.tables import Table
from inlier_explorer.pages import gp_arithmetic, own_model
from inlier_explorer.pages.gp_equations import PAPER, SEARCH
from inlier_explorer.pages.regression import drawing, scene
from inlier_explorer.pages.regression.dataset import Dataset, make_dataset, review_of
from inlier_explorer.pages.regression.frames import Film
from inlier_explorer.pages.regression.remedies import in_labels
from inlier_explorer.pages.regression.scores import against_plain_gp, on_held_out_rows
from inlier_explorer.pages.regression.settings import RegressionSettings
from inlier_explorer.pages.tables import notices
from inlier_explorer.pages.working import Inspector, Step, without_summaries
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.player.settings import OWN
from inlier_explorer.plots.curve import Window, point_size
from inlier_explorer.plots.style import span
from inlier_explorer.protocol.events import (
    Arithmetic,
    Draw,
    Event,
    Facts,
    Keep,
    Notice,
    Scene,
    Text,
)
from inlier_explorer.protocol.pacing import numbered, quietly
from inlier_explorer.tables.verdicts import Verdicts
from inlier_solvers.gp.estimator import RobustGP
from inlier_solvers.gp.rows import FAULT, NO_READING, STUCK

MIXTURES = ("mixture", "two-gaussians")  # the likelihoods that have an inlier share
_ORACLE = "Green is the truth; the oracle is a GP given only the true inliers."
_NO_SHARE = "This likelihood has no separate group of outliers, so it has no share to learn."


class Fit(NamedTuple):
    gp: RobustGP
    snapshot: Any
    window: Window


def run(settings: RegressionSettings, table: Table | None) -> Iterator[Event]:
    data = make_dataset(settings, table)
    gp, is_stepwise = _estimator(settings, data), settings.single_updates
    snapshots = _snapshots(gp, data, is_stepwise)
    film = Film(data, drawing.overview(data), _layout(settings, data))
    truth, inspector = film.truth, Inspector(list(gp.updates or ()))
    credit = _ORACLE if film.layout.has_oracle else data.credit
    yield Scene(
        scene.build,
        (film.layout,),
        frames_per_second=0.7 if is_stepwise else 12,
        equations=(PAPER if gp.method == "paper" else SEARCH) if is_stepwise else {},
        credit=f"{_algorithm(settings, gp)} {credit}".strip(),
    )
    yield from notices(data.notes)
    if data.warning:
        yield Notice(data.warning, warning=True)
    yield Draw(_fixed_parts(settings, film))
    yield Keep("data", data)
    # A first iteration would spoil or mislead a prediction. The paper's steps have their own start.
    if not (settings.teaches_the_paper or (is_stepwise and gp.method == "paper")):
        yield film.opening()

    if is_stepwise:
        ours = _snapshots(own_model.without_updates(gp), data, True) if gp.updates else None
        steps = _noted(inspector, inspector.shown(snapshots, ours))
        yield Draw(drawing.picked(data, data.telling_point))
    else:
        steps = (Step(*pair, {}) for pair in numbered(snapshots, 120 if truth else 60, False))
    snapshot, last = yield from film.frames(steps)
    yield from inspector.verdict()
    film = film.round_the_inliers(snapshot)
    yield Keep("fit", Fit(gp, snapshot, film.window))
    yield from _doubts(settings, gp)
    yield film.axes(snapshot)
    if film.layout.is_long:
        yield replace(film.answer(snapshot, last.caption), trace=last.trace)
    yield from review_of(settings, table, data, film.layout.has_residuals).flags(gp)

    facts = {**_findings(snapshot), "warnings": len(gp.warnings_), **inspector.facts}
    if truth:
        facts |= truth.scores(snapshot) | truth.mistakes(gp.inlier_probability_ < 0.5)
        facts |= yield from against_plain_gp(gp, data, truth, film.window)
    else:
        facts |= yield from on_held_out_rows(gp, data, film.window)
    yield Keep("facts", facts)
    yield Facts(facts)


def work_out(settings: RegressionSettings, table: Table | None, point: int) -> Iterator[Arithmetic]:
    data = make_dataset(settings, table)
    if not 0 <= point < len(data.x):
        raise ValueError(f"These data have no reading number {point + 1:,}.")
    snapshots = _snapshots(_estimator(settings, data), data, True)
    for index, snapshot in enumerate(without_summaries(snapshots)):
        yield gp_arithmetic.work_out(snapshot, data.x[point], data.y[point], index)


def refit(first: Outcome, verdicts: Verdicts) -> Iterator[Event]:
    review, data, (gp, _, window) = map(first.kept, (SUBJECT, "data", "fit"))
    snapshot = yield from quietly(review.refit(gp, verdicts))
    if data.warning:
        yield Notice(data.warning, warning=True)
    yield from _doubts(first.settings, gp)
    film = Film(data, window, _layout(first.settings, data))
    yield film.answer(snapshot, "With your verdicts")
    yield Keep("fit", Fit(gp, snapshot, window))
    yield from review.flags(gp, verdicts)


def _estimator(settings: RegressionSettings, data: Dataset) -> RobustGP:
    return own_model.chosen(settings) or RobustGP(**settings.solver_arguments(dates=data.dates))


def _snapshots(gp: RobustGP, data: Dataset, is_stepwise: bool) -> Iterator[Any]:
    """The page words the estimator's warnings in its own terms."""
    return quietly(
        gp.iterate(data.inputs, data.y, data.y_err, censored=data.censored, updates=is_stepwise)
    )


def _noted(inspector: Inspector, steps: Iterator[Step]) -> Iterator[Step]:
    for step in steps:
        snapshot = step.snapshot
        trusted = np.mean(snapshot.inlier_probability >= 0.5)
        inspector.note(step, {"noise": snapshot.noise_std, "trusted": trusted})
        yield step


def _layout(settings: RegressionSettings, data: Dataset) -> scene.Layout:
    is_own_series = settings.source == OWN and data.is_series
    is_seasonal = settings.has_seasons if data.generator else settings.source == "co2"
    expects_season = settings.allows_seasons and (is_seasonal or bool(settings.period))
    is_series = not data.generator and data.is_series and settings.period != 0
    return scene.Layout(
        data.x_label + " (UTC)" * (data.dates and data.utc_offsets is not None),
        data.y_label,
        data.dates,
        has_truth=data.has_truth,
        has_oracle=data.generator is not None and data.generator.is_like_the_papers,
        has_share=(settings.own("model") or settings).likelihood in MIXTURES,
        step="update" if settings.single_updates else "iteration",
        shows_band=data.generator is not None and not settings.is_like_the_papers,
        shows_field=not is_own_series,
        has_bounds=data.censored is not None,
        is_long=len(data.x) > drawing.ANIMATED_POINTS,
        has_strip=is_own_series or (settings.source != OWN and settings.fault != "none"),
        may_have_season=expects_season or (settings.allows_seasons and is_series),
        expects_season=expects_season,
        beside_ours=settings.single_updates and {"model", "updates"} <= {*settings.code_in_use()},
    )


def _algorithm(settings: RegressionSettings, gp: RobustGP) -> str:
    if settings.own("model"):
        return "Your model."
    if gp.method == "paper":
        return "The paper's updates, and nothing else."
    if gp.likelihood != "mixture":
        return "A baseline's likelihood, with our search."
    is_papers_model = gp.method == "batch" and gp.noise == "constant"
    return "The paper's model, with our search." if is_papers_model else "Our model and search."


def _doubts(settings: RegressionSettings, gp: RobustGP) -> Iterator[Notice]:
    """The remedies for a user's own model are in Python, since it has no controls."""
    worded = str if settings.own("model") else in_labels
    return (Notice(worded(finding), warning=True) for finding in gp.warnings_)


def _findings(snapshot: Any) -> dict[str, float]:
    is_flagged, periods = snapshot.inlier_probability < 0.5, snapshot.model.periods
    return {
        "points": len(is_flagged),
        "flagged": is_flagged.sum(),
        "flagged_share": is_flagged.mean(),
        "noise": snapshot.noise_std,
        "elbo": snapshot.elbo,
        "inducing": len(snapshot.inducing_inputs),
        "faulty": np.isin(snapshot.regime, (FAULT, NO_READING)).sum(),
        "stuck": np.sum(snapshot.regime == STUCK),
        "steps": len(snapshot.model.steps),
        "period": periods[0] if len(periods) else 0,
    }


def _fixed_parts(settings: RegressionSettings, film: Film) -> dict[str, Any]:
    data, truth, reach = film.data, film.truth, np.ptp(film.window.y_range) / 4
    parts: dict[str, Any] = {
        **film.window.ranges(),
        "points": drawing.points(data, film.shown),
        "point_marks": point_size(len(film.shown)),
        "curve_marks": drawing.line_width(len(data.x)),
        "residual_range": span([-reach, reach]),
    }
    if film.layout.has_bounds:
        parts["bounds"] = drawing.bounds(data)
    if not film.layout.has_share:
        parts["share"] = Text(_NO_SHARE)
    if truth is None:
        return {**parts, "held_out": Text("Follows the fit.")}
    is_as_set = data.generator and settings.recorded == "exact" and settings.noise
    return {
        **parts,
        "truth": {"x": truth.grid[:, 0] * data.x_unit, "y": truth.values},
        "true_noise": {"location": settings.noise if is_as_set else None},
        "true_share": {"location": np.asarray(data.is_inlier).mean()},
    }
