"""Runs the papers' experiments, and writes their files."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from inlier_explorer.commands.output import write_files
from inlier_explorer.experiments.sweep_results import Results
from inlier_explorer.experiments.sweeps import SWEEPS
from inlier_explorer.experiments.trials import KL_DEFINITION, MAE_DEFINITION, run_trial
from inlier_explorer.experiments.workers import each
from inlier_explorer.report import multiview
from inlier_explorer.report.document import Section, html, markdown
from inlier_explorer.report.regression import sweep_section


def reproduce(names: Sequence[str], repeats: int, seed: int, out: Path) -> Path:
    """Each experiment's CSV files are written as it ends. Returns the report's path."""
    out.mkdir(parents=True, exist_ok=True)
    sections = []
    for name in names:
        sections.append(_section(name, repeats, seed))
        write_files({out / file_name: text for file_name, text in sections[-1].files.items()})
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
    write_files({out / "results.md": markdown(introduction, sections)})
    write_files({out / "report.html": html(introduction, sections)})
    return out / "report.html"


def _section(name: str, repeats: int, seed: int) -> Section:
    if name == multiview.NAME:
        tasks = multiview.tasks(range(seed, seed + repeats))
        return multiview.section(tasks, each(multiview.compare, tasks, name))
    sweep = replace(SWEEPS[name], sample=replace(SWEEPS[name].sample, seed=seed), repeats=repeats)
    return sweep_section(Results(sweep, each(run_trial, list(sweep.trials()), name)))
