"""One run of /multiview, from settings to frames."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from inlier_data.samples import CREDITS
from inlier_data.tables import Table
from inlier_data.views import ViewsData
from inlier_explorer.pages import own_model
from inlier_explorer.pages.flags.cells import CellReview
from inlier_explorer.pages.multiview import arithmetic, comparison, heat_maps, s_curve, scene
from inlier_explorer.pages.multiview.arithmetic import Cell
from inlier_explorer.pages.multiview.dataset import Dataset, make_dataset
from inlier_explorer.pages.multiview.drawing import Painter
from inlier_explorer.pages.multiview.equations import FAST, PAPER, TERMS
from inlier_explorer.pages.multiview.remedies import in_labels
from inlier_explorer.pages.multiview.settings import (
    DIGITS,
    GENERATED,
    WIDE_MODELS,
    MultiViewSettings,
)
from inlier_explorer.pages.tables import notices
from inlier_explorer.pages.working import Inspector, Step, without_summaries
from inlier_explorer.papers.noise_models import PAPER_ITERATIONS, estimator
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.protocol.events import (
    Arithmetic,
    Draw,
    Event,
    Facts,
    Frame,
    Keep,
    Notice,
    Scene,
)
from inlier_explorer.protocol.pacing import numbered
from inlier_explorer.tables.verdicts import Verdicts
from inlier_explorer.tables.view_findings import name_suspects
from inlier_solvers.metrics import rrae, rrse
from inlier_solvers.multiview.estimator import MultiViewSubspace

ALIVE = 1e-3  # the share of some view's variance that a factor must explain to count as in use
FLAGGED_ROWS = 1000  # the share of flagged cells is counted on about so many


def run(settings: MultiViewSettings, tables: Sequence[Table] | None) -> Iterator[Event]:
    data, model = make_dataset(settings, tables), _estimator(settings)
    truth, painter, inspector = data.truth, Painter(data), Inspector(list(model.updates or ()))
    cell = Cell.at(data, None) if settings.single_updates else None
    snapshots = _snapshots(model, data, settings.single_updates)

    yield _scene(settings, data, model)
    yield from notices(data.notes)
    errors = comparison.AGAINST_TRUTH if truth else comparison.ON_HELD_OUT
    yield Draw(
        {
            **painter.fixed(),
            "factor_range": {"start": 0.3, "end": model.max_rank + 0.7},
            "true_rank": {"location": settings.rank + 0.5 if truth else None},
            "comparison": comparison.table(model, errors, {}),
        }
    )
    if cell is None:
        steps: Iterator[Step] = (Step(*pair, {}) for pair in numbered(snapshots, 50, False))
    else:
        ours = _snapshots(own_model.without_updates(model), data, True) if model.updates else None
        steps, shapes = inspector.shown(snapshots, ours), [view.shape for view in data.views]
        yield Keep("shapes", shapes)
        yield Draw(heat_maps.picked(shapes, cell.point))
    for step in steps:
        facts = _facts(step.snapshot, data)
        if cell:
            appetites = {"alpha": step.snapshot.alpha[0], "gamma": step.snapshot.gamma or np.nan}
            inspector.note(step, appetites | {k: facts[k] for k in ("rrse", "atoms") if k in facts})
        yield _frame(step, facts, painter, cell, model.max_iter)
        yield from (Notice(alert, warning=True) for alert in step.alerts)
    yield from inspector.verdict()
    facts |= inspector.facts
    yield Keep("scales", painter.maps.scales)
    yield Keep("colors", painter.colors)
    yield from _findings(settings, model, data)
    yield from CellReview(data.problem, "maps", heat_maps.panels(len(data.views))).flags(model)

    if truth:
        facts |= _flags_against_truth(model, truth)
        facts |= yield from comparison.against_truth(model, truth)
    else:
        facts |= yield from comparison.on_held_out_cells(model, data.problem.exact_views())
    if not data.is_like_real_tables:
        picture, s_curve_errors = s_curve.recover(model.noise, settings.seed)
        facts |= s_curve_errors
        yield Draw(picture)
    yield Facts(facts)


def work_out(
    settings: MultiViewSettings, tables: Sequence[Table] | None, point: int
) -> Iterator[Arithmetic]:
    data = make_dataset(settings, tables)
    cell, snapshots = Cell.at(data, point), _snapshots(_estimator(settings), data, True)
    for index, snapshot in enumerate(without_summaries(snapshots)):
        yield arithmetic.work_out(snapshot, cell, index)


def refit(first: Outcome, verdicts: Verdicts) -> Iterator[Event]:
    review, model = first.kept(SUBJECT), first.kept("model")
    snapshot = yield from review.refit(model, verdicts)
    data = make_dataset(first.settings, first.own)
    painter = Painter(data)
    painter.colors = first.kept("colors")
    stats = _stats(_facts(snapshot, data))
    yield Frame("With your verdicts", painter.updates(snapshot, is_answer=True), stats=stats)
    yield from _findings(first.settings, model, data)
    yield from review.flags(model, verdicts)


def _estimator(settings: MultiViewSettings) -> MultiViewSubspace:
    """On generated views, the paper's models keep the paper's equal noise for all features."""
    if (own := own_model.chosen(settings)) is not None:
        return own
    chosen = settings.noise, settings.method, settings.max_rank
    if settings.source == GENERATED:
        return estimator(*chosen, "auto" if settings.noise in WIDE_MODELS.values() else "equal")
    model = estimator(*chosen, settings.feature_noise)
    most = (
        min(settings.max_iter, PAPER_ITERATIONS) if model.method == "paper" else settings.max_iter
    )
    return model.set_params(max_iter=most, tol=settings.tol, random_state=settings.random_state)


def _snapshots(model: MultiViewSubspace, data: Dataset, stepwise: bool) -> Iterator[Any]:
    views, censored = data.problem.frames(), data.problem.censored()
    try:
        return model.iterate(views, updates=stepwise, censored=censored)
    except ValueError as error:
        raise ValueError(in_labels(error)) from None


def _frame(
    step: Step, facts: dict[str, float], painter: Painter, cell: Cell | None, max_iter: int
) -> Frame:
    snapshot = step.snapshot
    is_answer = not snapshot.update and (snapshot.converged or snapshot.iteration == max_iter)
    updates = painter.updates(snapshot, is_answer)
    trace = {f"alpha{view}": alpha for view, alpha in enumerate(snapshot.alpha)}
    trace |= {"gamma": snapshot.gamma or np.nan, "iteration": step.index}
    trace |= {"elbo": snapshot.elbo / 1000, "flagged": 100 * facts["flagged_share"]}
    if step.ours is not None:
        trace["our_elbo"] = step.ours.elbo / 1000
        updates |= {} if is_answer else painter.beside(step.ours)
    return Frame(
        f"Iteration {snapshot.iteration}: {snapshot.phase}",
        updates,
        trace={**facts, **trace},
        stats=_stats(facts),
        equation=snapshot.update or ("start" if cell and not step.index else ""),
        working=step.working(arithmetic.work_out(snapshot, cell, step.index), TERMS)
        if cell
        else None,
    )


def _scene(settings: MultiViewSettings, data: Dataset, model: MultiViewSubspace) -> Scene:
    stepwise, step = settings.single_updates, "update" if settings.single_updates else "iteration"
    is_short = not data.is_like_real_tables and model.method == "fast"
    can_score = settings.rank > 0 if data.truth else data.clean is not None
    arguments: tuple[Any, ...] = tuple(data.names), data.truth is not None, can_score, step
    arguments += (stepwise and bool(model.updates),)
    if data.is_like_real_tables:
        arguments += data.color_by, tuple(data.groups.colors.items() if data.groups else ())
    return Scene(
        scene.build_for_tables if data.is_like_real_tables else scene.build,
        arguments,
        frames_per_second=0.5 if stepwise else 1.5 if is_short else 6,
        equations=(PAPER if model.method == "paper" else FAST) if stepwise else {},
        credit=_credit(settings, data),
    )


def _findings(
    settings: MultiViewSettings, model: MultiViewSubspace, data: Dataset
) -> Iterator[Event]:
    suspects = name_suspects(model.sample_outlier_score_, data.names, data.problem.labels)
    yield Keep("model", model)
    worded = str if settings.own("model") else in_labels  # which has no controls
    for doubt in model.warnings_:
        # The paper's updates are cut short on purpose, and no control would give them more time.
        is_meant = model.method == "paper" and doubt.code == "not_converged"
        yield Notice(doubt.statement) if is_meant else Notice(worded(doubt), warning=True)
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
    if data.clean is not None:
        fitted, clean = np.hstack([*map(snapshot.reconstruction, views)]), np.hstack(data.clean)
        known = ~np.isnan(clean)
        for name, error in (("rrse", rrse), ("rrae", rrae)):  # which mean nothing with no signal
            facts[name] = error(fitted[known], clean[known]) if clean[known].any() else np.nan
    return facts


def _stats(facts: dict[str, float]) -> dict[str, str]:
    stats = {
        "rank": f"{facts['rank']}",
        "atoms": f"{facts['atoms']}",
        "flagged": f"{facts['flagged_share']:.{1 if facts['flagged_share'] > 0.01 else 2}%}",
    }
    errors = [name for name in ("rrse", "rrae") if name in facts]
    return stats | {name.upper(): comparison.error_text(facts[name]) for name in errors}
