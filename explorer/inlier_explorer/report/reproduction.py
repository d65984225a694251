"""Runs the papers' experiments, and reports on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from inlier_explorer.papers.sweep_results import Results
from inlier_explorer.papers.sweeps import SWEEPS
from inlier_explorer.papers.trials import KL_DEFINITION, MAE_DEFINITION, run_trial
from inlier_explorer.report import multiview
from inlier_explorer.report.document import Section, html, markdown
from inlier_explorer.report.regression import sweep_section

Each = Callable[[Callable[[Any], Any], Sequence[Any], str], list[Any]]  # runs a named list of tasks


def documents(sections: Sequence[Section], repeats: int, seed: int) -> dict[str, str]:
    """The report in both formats, by file name."""
    seeds = f"seeds {seed} to {seed + repeats - 1}" if repeats > 1 else f"seed {seed} alone"
    introduction = [
        f"Inlier Lab {version('inlier-lab')} computed these with "
        f"`inlier-lab reproduce --repeats {repeats} --seed {seed}`: {seeds}. Numbers under "
        "“published” are from the supplement of Lu et al., “Robust and Scalable Gaussian Process "
        "Regression and Its Applications” (CVPR 2023). Bold marks the best among methods with "
        "the same search.",
        "“The paper's algorithm” is `method=\"paper\"`: one start, then the paper's updates. "
        '“Ours” is `method="batch"`, which adds restarts, further moves and wider noise '
        "models. Ours was developed on this generator.",
        f"{KL_DEFINITION} {MAE_DEFINITION}",
    ]
    return {
        "results.md": markdown(introduction, sections),
        "report.html": html(introduction, sections),
    }


def run_experiment(name: str, repeats: int, seed: int, each: Each) -> Section:
    if name == multiview.NAME:
        tasks = multiview.tasks(range(seed, seed + repeats))
        return multiview.section(tasks, each(multiview.compare, tasks, name))
    sweep = replace(SWEEPS[name], sample=replace(SWEEPS[name].sample, seed=seed), repeats=repeats)
    return sweep_section(Results(sweep, each(run_trial, list(sweep.trials()), name)))
