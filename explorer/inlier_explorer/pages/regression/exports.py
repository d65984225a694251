"""What /regression offers for download."""

from dataclasses import replace
from pathlib import PurePath
from types import SimpleNamespace

import numpy as np
import pandas as pd

from inlier_data.tables import Table
from inlier_explorer.experiments.table_fit import TableProblem
from inlier_explorer.pages.regression.dataset import Dataset, own_problem
from inlier_explorer.player.outcome import Outcome
from inlier_solvers.gp.estimator import RobustGP


def rows_file(outcome: Outcome) -> tuple[str, str]:
    gp, data, table = outcome.awaited("fit").gp, outcome.kept("data"), outcome.own
    if table is None:
        return "fitted.csv", points_csv(data, gp)
    rows = own_rows_csv(own_problem(outcome.settings, table), data, gp)
    return f"{PurePath(table.name).stem}-fitted.csv", rows


def script_file(outcome: Outcome) -> tuple[str, str]:
    gp = outcome.awaited("fit").gp
    return "repeat_fit.py", python_script(outcome.kept("data"), gp)


def own_rows_csv(problem: TableProblem, data: Dataset, gp: RobustGP) -> str:
    """Every row of the user's table. One that a click removed has no inlier probability."""
    from_table = data.rows >= 0
    fit = SimpleNamespace(
        predict=gp.predict, inlier_probability_=gp.inlier_probability_[from_table]
    )
    return replace(problem, rows=problem.rows[data.rows[from_table]]).to_csv(fit)


def points_csv(data: Dataset, gp: RobustGP) -> str:
    x = pd.to_datetime(data.x, unit="s") if data.dates else data.x
    table = Table.from_frame(pd.DataFrame({data.x_label: x, data.y_label: data.y}))
    mean, std = gp.predict(data.x[:, None], return_std=True)
    results = {"fitted": mean, "fitted_std": std, "inlier_probability": gp.inlier_probability_}
    if data.is_inlier is not None:
        results["true_inlier"] = data.is_inlier.astype(int)
    return table.to_csv(results)


def python_script(data: Dataset, gp: RobustGP) -> str:
    """A script that holds the points as they were fitted, clicks included, and needs no file."""
    defaults = RobustGP().get_params()
    changed = {name: value for name, value in gp.get_params().items() if value != defaults[name]}
    arguments = ", ".join(f"{name}={value!r}" for name, value in changed.items())
    columns = {"x": data.x, "y": data.y, **({} if data.y_err is None else {"y_err": data.y_err})}
    rows = np.column_stack(list(columns.values())).tolist()
    lines = "\n".join(",".join(map(repr, row)) for row in rows)
    return f'''import numpy as np

from inlier_solvers import RobustGP


def fit(points):
    {", ".join(columns)} = np.loadtxt(points.split(), delimiter=",", ndmin=2).T
    gp = RobustGP({arguments}).fit(x[:, None], y{", y_err=y_err" if "y_err" in columns else ""})
    flagged = (gp.inlier_probability_ < 0.5).sum()
    print(f"{{flagged}} of {{len(y)}} points flagged; noise {{gp.noise_std_:.4g}}")
    return gp


# x is {data.x_label!a}{" in seconds since 1970" if data.dates else ""}, and y is {data.y_label!a}.
gp = fit("""
{lines}
""")
'''
