"""One run of /multiview, from settings to frames."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from inlier_data.samples import CREDITS
from inlier_data.tables import Table
from inlier_data.views import ViewsData
from inlier_explorer.pages.flags.cells import CellReview
from inlier_explorer.pages.multiview import comparison, heat_maps, s_curve, scene
from inlier_explorer.pages.multiview.dataset import Dataset, make_dataset
from inlier_explorer.pages.multiview.drawing import Painter
from inlier_explorer.pages.multiview.remedies import in_labels
from inlier_explorer.pages.multiview.settings import (
    DIGITS,
    GENERATED,
    WIDE_MODELS,
    MultiViewSettings,
)
from inlier_explorer.pages.tables import notices
from inlier_explorer.papers.noise_models import PAPER_ITERATIONS, Score, estimator
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.protocol.events import Draw, Event, Facts, Frame, Keep, Notice, Scene
from inlier_explorer.protocol.pacing import numbered
from inlier_explorer.tables.verdicts import Verdicts
from inlier_explorer.tables.view_findings import name_suspects
from inlier_solvers.multiview.estimator import MultiViewSubspace

ALIVE = 1e-3  # the share of some view's variance that a factor must explain to count as in use
FLAGGED_ROWS = 1000  # the share of flagged cells is counted on about so many


def run(settings: MultiViewSettings, tables: Sequence[Table] | None) -> Iterator[Event]:
    data, model = make_dataset(settings, tables), _estimator(settings)
    truth, stepwise = data.truth, settings.single_updates
    try:
        views, censored = data.problem.frames(), data.problem.censored()
        snapshots = model.iterate(views, updates=stepwise, censored=censored)
    except ValueError as error:
        raise ValueError(in_labels(error)) from None
    if stepwise:  # the snapshot that closes an iteration repeats its last update
        snapshots = _without_summaries(snapshots)
    painter = Painter(data)

    yield _scene(settings, data)
    yield from notices(data.notes)
    errors = comparison.AGAINST_TRUTH if truth else comparison.ON_HELD_OUT
    yield Draw(
        {
            **painter.fixed(),
            "factor_range": {"start": 0.3, "end": settings.max_rank + 0.7},
            "true_rank": {"location": settings.rank + 0.5 if truth else None},
            "comparison": comparison.table(model, errors, {}),
        }
    )
    for step, snapshot in numbered(snapshots, 50, stepwise):
        facts = _facts(snapshot, data)
        trace = {f"alpha{view}": alpha for view, alpha in enumerate(snapshot.alpha)}
        trace |= {"gamma": snapshot.gamma or np.nan, "iteration": step}
        is_last = snapshot.converged or snapshot.iteration == model.max_iter
        yield Frame(
            f"Iteration {snapshot.iteration}: {snapshot.phase}",
            painter.updates(snapshot, is_last and not snapshot.update),
            trace={
                **facts,
                **trace,
                "elbo": snapshot.elbo / 1000,
                "flagged": 100 * facts["flagged_share"],
            },
            stats=_stats(facts),
            equation=snapshot.update,
        )
    yield Keep("scales", painter.maps.scales)
    yield Keep("colors", painter.colors)
    yield from _findings(model, data)
    yield from CellReview(data.problem, "maps", heat_maps.panels(len(data.views))).flags(model)

    if truth:
        facts |= _flags_against_truth(model, truth)
        facts |= yield from comparison.against_truth(model, truth)
    else:
        facts |= yield from comparison.on_held_out_cells(model, data.problem.exact_views())
    if not data.is_like_real_tables:
        picture, s_curve_errors = s_curve.recover(settings.noise, settings.seed)
        facts |= s_curve_errors
        yield Draw(picture)
    yield Facts(facts)


def refit(first: Outcome, verdicts: Verdicts) -> Iterator[Event]:
    review, model = first.kept(SUBJECT), first.kept("model")
    snapshot = yield from review.refit(model, verdicts)
    data = make_dataset(first.settings, first.own)
    painter = Painter(data)
    painter.colors = first.kept("colors")
    stats = _stats(_facts(snapshot, data))
    yield Frame("With your verdicts", painter.updates(snapshot, is_answer=True), stats=stats)
    yield from _findings(model, data)
    yield from review.flags(model, verdicts)


def _estimator(settings: MultiViewSettings) -> MultiViewSubspace:
    """On generated views, the paper's models keep the paper's equal noise for all features."""
    chosen = settings.noise, settings.method, settings.max_rank
    if settings.source == GENERATED:
        return estimator(*chosen, "auto" if settings.noise in WIDE_MODELS.values() else "equal")
    model = estimator(*chosen, settings.feature_noise)
    most = (
        min(settings.max_iter, PAPER_ITERATIONS) if model.method == "paper" else settings.max_iter
    )
    return model.set_params(max_iter=most, tol=settings.tol, random_state=settings.random_state)


def _scene(settings: MultiViewSettings, data: Dataset) -> Scene:
    stepwise, step = settings.single_updates, "update" if settings.single_updates else "iteration"
    is_short = not data.is_like_real_tables and settings.method == "fast"
    arguments: tuple[Any, ...] = tuple(data.names), data.truth is not None, settings.rank > 0, step
    if data.is_like_real_tables:
        arguments += data.color_by, tuple(data.groups.colors.items() if data.groups else ())
    return Scene(
        scene.build_for_tables if data.is_like_real_tables else scene.build,
        arguments,
        frames_per_second=0.5 if stepwise else 1.5 if is_short else 6,
        equations=scene.EQUATIONS if stepwise else {},
        credit=_credit(settings, data),
    )


def _findings(model: MultiViewSubspace, data: Dataset) -> Iterator[Event]:
    suspects = name_suspects(model.sample_outlier_score_, data.names, data.problem.labels)
    yield Keep("model", model)
    for doubt in model.warnings_:
        # The paper's updates are cut short on purpose, and no control would give them more time.
        is_meant = model.method == "paper" and doubt.code == "not_converged"
        yield Notice(doubt.statement) if is_meant else Notice(in_labels(doubt), warning=True)
    if data.is_like_real_tables:
        yield Draw({"samples": {"count": max(model.rank_ - 1, 1), "value": 0}})
    elif suspects:  # which no plot lists
        yield Notice(" ".join(suspects))


def _flags_against_truth(model: MultiViewSubspace, truth: ViewsData) -> dict[str, float]:
    """The shares of true errors and of a subgroup's cells that are flagged, and how far down its
    view's list of suspects the last failed or swapped sample is.
    """
    errors, subgroup, places = [], [], []
    scores = model.sample_outlier_score_.T
    for view, probability, score in zip(
        truth.views, model.outlier_probability_, scores, strict=True
    ):
        if view.noise.kind in ("failed-sample", "swap"):
            places += [np.sum(score >= own) for own in score[view.is_outlier.any(axis=1)]]
        else:
            errors += list(probability[view.is_outlier] > 0.5)
        if view.subgroup is not None:
            subgroup += list(probability[view.subgroup] > 0.5)
    shares = {"errors_flagged": errors, "subgroup_flagged": subgroup}
    facts = {name: float(np.mean(flags)) for name, flags in shares.items() if flags}
    return facts | ({"spoiled_place": max(places)} if places else {})


def _without_summaries(snapshots: Iterator[Any]) -> Iterator[Any]:
    """The start, every single update, and the answer."""
    yield (snapshot := next(snapshots))
    for snapshot in snapshots:
        if snapshot.update:
            yield snapshot
    if not snapshot.update:
        yield snapshot


def _credit(settings: MultiViewSettings, data: Dataset) -> str:
    if data.truth:
        return (
            "An atom is one Gaussian width, with one colour in every plot. "
            "Similar samples and features lie side by side."
        )
    scaled = "Each feature is coloured about its own median."
    return f"{scaled} Data: {CREDITS['digits']}" if settings.source == DIGITS else scaled


def _facts(snapshot: Any, data: Dataset) -> dict[str, float]:
    views = range(len(data.views))
    users = Counter(part.atom for parts in snapshot.noise_components for part in parts)
    rows = slice(None, None, len(data.views[0]) // FLAGGED_ROWS + 1)
    flagged = np.hstack([snapshot.outlier_probability(view, rows) > 0.5 for view in views])
    facts = {
        "rank": snapshot.rank,
        "live_factors": int((snapshot.factor_strengths.max(axis=0) > ALIVE).sum()),
        "atoms": len(users),
        "shared_atoms": sum(count > 1 for count in users.values()),
        "components": users.total(),
        "flagged_share": flagged.mean(),
        "iterations": snapshot.iteration,
        "elbo": snapshot.elbo,
    }
    if data.truth:
        fitted = [snapshot.reconstruction(view) for view in views]
        score = Score.of(fitted, data.truth, snapshot.rank, len(users))
        facts |= {"rrse": score.rrse, "rrae": score.rrae}
    return facts


def _stats(facts: dict[str, float]) -> dict[str, str]:
    stats = {
        "rank": f"{facts['rank']}",
        "atoms": f"{facts['atoms']}",
        "flagged": f"{facts['flagged_share']:.{1 if facts['flagged_share'] > 0.01 else 2}%}",
    }
    errors = [name for name in ("rrse", "rrae") if name in facts]
    return stats | {name.upper(): comparison.error_text(facts[name]) for name in errors}
