"""One run of /multiview, from settings to frames."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from inlier_data.samples import CREDITS
from inlier_data.tables import Table
from inlier_explorer.experiments.noise_models import Score, estimator
from inlier_explorer.pages.multiview import comparison, s_curve, scene
from inlier_explorer.pages.multiview.dataset import Dataset, make_dataset
from inlier_explorer.pages.multiview.drawing import Painter
from inlier_explorer.pages.multiview.settings import DIGITS, MultiViewSettings
from inlier_explorer.player.events import Draw, Event, Facts, Frame, Keep, Notice, Scene
from inlier_explorer.player.pacing import numbered
from inlier_explorer.player.settings import OWN

ALIVE = 1e-3  # the share of some view's variance that a factor must explain to count as in use
FLAGGED_ROWS = 1000  # the share of flagged cells is counted on about so many


def run(settings: MultiViewSettings, tables: Sequence[Table] | None) -> Iterator[Event]:
    data = make_dataset(settings, tables)
    truth, stepwise = data.truth, settings.single_updates
    levels = "equal" if truth else "auto"
    model = estimator(settings.noise, settings.method, settings.max_rank, levels)
    snapshots = model.iterate(data.views, updates=stepwise)
    if stepwise:  # the snapshot that closes an iteration repeats its last update
        snapshots = _without_summaries(snapshots)
    painter, unit = Painter(data), "update" if stepwise else "iteration"

    yield Scene(
        scene.build,
        (tuple(data.names), truth is not None, settings.rank > 0, unit),
        frames_per_second=0.5 if stepwise else 1.5 if truth and model.method == "fast" else 6,
        equations=scene.EQUATIONS if stepwise else {},
        credit=_credit(settings, data),
    )
    yield from map(Notice, data.notes)
    errors = comparison.AGAINST_TRUTH if truth else comparison.ON_HELD_OUT
    yield Draw(
        {
            **painter.fixed(),
            "factor_range": {"start": 0.3, "end": settings.max_rank + 0.7},
            "true_rank": {"location": settings.rank + 0.5 if truth else None},
            "comparison": comparison.table(errors, {}),
        }
    )
    for step, snapshot in numbered(snapshots, 50, stepwise):
        facts = _facts(snapshot, data)
        trace = {f"alpha{view}": alpha for view, alpha in enumerate(snapshot.alpha)}
        trace |= {"gamma": snapshot.gamma or np.nan, "iteration": step}
        yield Frame(
            f"Iteration {snapshot.iteration}: {snapshot.phase}",
            painter.updates(snapshot),
            trace={
                **facts,
                **trace,
                "elbo": snapshot.elbo / 1000,
                "flagged": 100 * facts["flagged_share"],
            },
            stats=_stats(facts),
            equation=snapshot.update,
        )
    yield Keep("model", model)
    if not model.converged_:
        yield Notice(f"The fit was still improving when it stopped at {model.n_iter_} iterations.")
    if settings.source == OWN:
        yield from map(Notice, model.warnings_)

    if truth:
        facts |= yield from comparison.against_truth(model, truth)
        picture, s_curve_errors = s_curve.recover(settings.noise, settings.seed)
        facts |= s_curve_errors
        yield Draw(picture)
    else:
        facts |= yield from comparison.on_held_out_cells(model, data.views)
    yield Facts(facts)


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
        "flagged": f"{facts['flagged_share']:.1%}",
    }
    errors = [name for name in ("rrse", "rrae") if name in facts]
    return stats | {name.upper(): comparison.error_text(facts[name]) for name in errors}
