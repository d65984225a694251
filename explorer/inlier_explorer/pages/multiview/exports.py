"""What /multiview offers for download."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from inlier_data.downloads import zip_bytes
from inlier_explorer.pages.own_model import refuse_script
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.review import SUBJECT
from inlier_solvers.multiview.estimator import MultiViewSubspace

RESULTS_LABEL = """Repaired tables, and all results (zip)
“Repaired” keeps your values, and replaces only wrong and missing cells.
“Cleaned” is the model's value in every cell, even one marked Right."""
_README = """Use the repaired tables as your data. Each of your tables has these files:

*_repaired.csv
    Your own values. Only the cells that are wrong or missing are replaced by the model's.
    A cell that you marked Right is kept.
*_cleaned.csv
    The model's value in EVERY cell, even one that you marked Right: the shared signal alone,
    without noise. These are not your measurements.
*_outlier_probability.csv
    For each cell, the probability that it is wrong. Over 0.5, it is replaced.

changed_cells.csv lists the wrong cells, and sample_scores.csv says how suspect each sample is.
The manual's page "Commands" describes the rest.
"""


def results_file(outcome: Outcome) -> tuple[str, bytes]:
    problem, model = outcome.awaited(SUBJECT).data, outcome.awaited("model")
    files = problem.result_files(model, outcome.verdicts.for_cells(problem))
    repaired_first = sorted(files, key=lambda name: not name.endswith("_repaired.csv"))
    ordered = {"README.txt": _README, **{name: files[name] for name in repaired_first}}
    return "multiview-results.zip", zip_bytes(ordered)


def script_file(outcome: Outcome) -> tuple[str, str]:
    """It holds the views as they were fitted, and needs no file."""
    refuse_script(outcome.settings)
    problem, model = outcome.awaited(SUBJECT).data, outcome.awaited("model")
    usual = MultiViewSubspace(warm_start=model.warm_start).get_params()
    arguments = [f"{k}={value!r}" for k, value in model.get_params().items() if value != usual[k]]
    views = "".join(
        f'views[{name!a}] = table({features!a}, """\n{_lines(view)}\n""")\n'
        for name, features, view in zip(problem.names, problem.features, problem.views, strict=True)
    )
    fit, given = "", "views"
    if sides := problem.censored():
        fit += "# Cells that are bounds, by row and column: -1 is below, and 1 is above.\n"
        fit += _cells("censored", problem.names, sides, (-1, 1))
        given += ", censored=censored"
    fit += f"model = MultiViewSubspace({', '.join(arguments)}).fit({given})\n"
    if known := outcome.verdicts.for_cells(problem):
        fit += "\n# Your verdicts, by row and column: 1 is right, and 0 is wrong.\n"
        fit += _cells("verdicts", problem.names, known, (1, 0))
        fit += f"model.set_params(warm_start=True).fit({given}, verdicts=verdicts)\n"
    script = f"""import numpy as np
import pandas as pd

from inlier_solvers import MultiViewSubspace

samples = {list(problem.labels)!a}
views = {{}}


def table(columns, rows):
    return pd.DataFrame(np.loadtxt(rows.split(), delimiter=",", ndmin=2), samples, columns)


{views}
{fit}print(f"{{len(model.changed_cells_)}} cells flagged; {{model.rank_}} factors")
"""
    return "repeat_fit.py", script


def _cells(variable: str, views: Sequence[str], tables: Sequence[Any], codes: Sequence[int]) -> str:
    """Code that sets a table for each view, with NaN in the cells that have none of the `codes`."""
    lines = f"{variable} = {{name: np.full(view.shape, np.nan) for name, view in views.items()}}\n"
    for name, own in zip(views, tables, strict=True):
        for code in codes:
            if own is not None and (own == code).any():
                rows, columns = (at.tolist() for at in np.nonzero(own == code))
                lines += f"{variable}[{name!a}][{rows}, {columns}] = {code}\n"
    return lines


def _lines(view: np.ndarray) -> str:
    return "\n".join(",".join(map(repr, row)) for row in view.tolist())
