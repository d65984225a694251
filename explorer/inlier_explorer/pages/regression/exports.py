"""What /regression offers for download."""

from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from inlier_data.tables import Table
from inlier_explorer.pages.flags.script import gp_script
from inlier_explorer.pages.own_model import refuse_script
from inlier_explorer.pages.regression.dataset import Dataset
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.tables.regression import TableProblem, curve_at, input_matrix
from inlier_explorer.tables.verdicts import decided_by
from inlier_solvers.gp.estimator import RobustGP


def rows_file(outcome: Outcome) -> tuple[str, str]:
    gp, problem = outcome.awaited("fit").gp, outcome.awaited(SUBJECT).problem
    data, known = outcome.kept("data"), outcome.verdicts.for_rows(problem)
    results = _results(
        problem, gp, known, data.rows >= 0 if outcome.own is not None else slice(None)
    )
    if outcome.own is None:
        return "fitted.csv", _points_csv(data, results)
    name = f"{PurePath(outcome.own.name).stem}-fitted.csv"
    return name, problem.table.to_csv(results, problem.fitted_names)


def script_file(outcome: Outcome) -> tuple[str, str]:
    refuse_script(outcome.settings)
    gp, problem = outcome.awaited("fit").gp, outcome.awaited(SUBJECT).problem
    return "repeat_fit.py", gp_script(problem, gp, outcome.verdicts)


def _results(
    problem: TableProblem, gp: RobustGP, known: np.ndarray | None, in_table: Any
) -> dict[str, Any]:
    """For every row of the table. One that a click removed gets the curve, but is not judged."""
    judged = replace(problem, rows=problem.rows[in_table])
    results: dict[str, Any] = curve_at(gp, input_matrix(problem.x_columns))
    for name in ("inlier_probability", "outlier_score"):
        results[name] = np.full(len(problem.table), np.nan)
        results[name][judged.rows] = getattr(gp, f"{name}_")[in_table]
    results["decided_by"] = decided_by(judged, None if known is None else known[in_table])
    return results


def _points_csv(data: Dataset, results: dict[str, Any]) -> str:
    x = pd.to_datetime(data.x, unit="s") if data.dates else data.x
    table = Table.from_frame(pd.DataFrame({data.x_label: x, data.y_label: data.y}))
    truth = {} if data.is_inlier is None else {"true_inlier": data.is_inlier.astype(int)}
    return table.to_csv(results | truth)
