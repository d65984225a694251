"""One run of /sweeps: a frame for each case of each repeat."""

from collections.abc import Iterator
from typing import Any

from inlier_explorer.pages.sweeps import scene
from inlier_explorer.pages.sweeps.opening import opened
from inlier_explorer.pages.sweeps.settings import SweepsSettings
from inlier_explorer.papers import trials
from inlier_explorer.papers.sweep_results import MEASURES, Results
from inlier_explorer.plots.neal import WINDOW
from inlier_explorer.plots.sweep import how_to_read, layers
from inlier_explorer.protocol.events import (
    Draw,
    Event,
    Facts,
    Frame,
    Keep,
    Progress,
    Scene,
    Table,
    Text,
)
from inlier_explorer.protocol.pacing import in_background


def run(settings: SweepsSettings, _own: None) -> Iterator[Event]:
    sweep = settings.plan()
    yield Scene(
        scene.build,
        (sweep.name, tuple(sweep.methods)),
        frames_per_second=12,
        credit=how_to_read(sweep),
    )
    definitions = Text(f"{trials.KL_DEFINITION} {trials.MAE_DEFINITION}")
    yield Draw({**WINDOW.ranges(), "definitions": definitions})

    scores: list[trials.Score] = []
    for index, trial in enumerate(sweep.trials()):
        fit = trials.start(trial)
        for progress in in_background(fit, f"Fit {index + 1} of {len(sweep)}"):
            yield Progress(progress.text, index / len(sweep))
        scores.append(trials.score(trial, fit))
        results = Results(sweep, tuple(scores))
        yield Keep(f"fit {index}", fit.last)
        step, method = divmod(index, len(sweep.methods))
        if method == 0 and step <= sweep.featured:
            yield Draw(opened(results, index, fit.last))
        if method == len(sweep.methods) - 1:
            yield Keep("results", results)
            yield _frame(results)
    yield Facts(_facts(results))


def _frame(results: Results) -> Frame:
    sweep, done = results.sweep, len(results.scores)
    repeat = results.scores[-1].trial.sample.seed - sweep.sample.seed + 1
    updates: dict[str, Any] = {}
    if sweep.is_table:
        updates["remarks"] = Text(" ".join(results.remarks()))
    for measure in MEASURES:
        updates |= layers(results, measure)
        if sweep.is_table:
            updates[f"{measure}_table"] = Table(*results.sheet(measure))
    stats = {"repeat": f"{repeat} of {sweep.repeats}", "fits": f"{done} of {len(sweep)}"}
    return Frame(sweep.title, updates, stats=stats)


def _facts(results: Results) -> dict[str, float]:
    """Named like "mixture_kl_15" (ours), "paper_kl_15" and "paper_student_t_mae_80"."""
    facts = {}
    for at, case in enumerate(results.sweep.cases):
        place = case.label.rstrip("%").lower()
        facts[f"oracle_mae_{place}"] = results.shown("oracle_mae", at, 0)[0]
        for index, method in enumerate(results.sweep.methods):
            for measure in MEASURES:
                name = f"{method.name.replace('-', '_')}_{measure}_{place}"
                facts[name] = results.shown(measure, at, index)[0]
    return facts
