"""A Python script that repeats a `RobustGP` fit, with the user's verdicts."""

import numpy as np

from inlier_explorer.tables.regression import TableProblem
from inlier_explorer.tables.verdicts import Verdicts
from inlier_solvers.gp.estimator import RobustGP

_DATE_IMPORTS = """from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd"""
_DATES = """zones = [timezone(timedelta(seconds=offset)) for offset in offsets]
    X = pd.DataFrame(list(map(datetime.fromtimestamp, inputs[0], zones)), dtype=object)"""


def gp_script(problem: TableProblem, gp: RobustGP, verdicts: Verdicts) -> str:
    """It holds the readings as they were fitted, and needs no file."""
    known, settings = verdicts.for_rows(problem), gp.get_params(deep=False)
    defaults = RobustGP().get_params() | {"warm_start": gp.warm_start}
    arguments = [f"{name}={value!r}" for name, value in settings.items() if value != defaults[name]]
    has_dates = problem.inputs is not problem.X
    offsets = np.zeros(len(problem.y)) if problem.utc_offsets is None else problem.utc_offsets
    columns = {
        "offsets": offsets if has_dates else None,
        **{"y": problem.y, "y_err": problem.y_err, "censored": problem.censored, "verdicts": known},
    }
    others = {name: values for name, values in columns.items() if values is not None}
    rows = np.column_stack([problem.X, *others.values()]).tolist()
    lines = "\n".join(",".join(map(repr, row)) for row in rows)

    given = "X, y" + "".join(f", {name}={name}" for name in ("y_err", "censored") if name in others)
    fit = f"gp = RobustGP({', '.join(arguments)}).fit({given})"
    names = [ascii(c.name) + " (seconds since 1970)" * c.is_date for c in problem.x_columns]
    names += ["its clock's seconds ahead of UTC"] * has_dates + [ascii(problem.y_column.name)]
    names += ["its error"] * ("y_err" in others)
    names += ["its side (-1 is below, 1 above, 0 exact)"] * ("censored" in others)
    if known is not None:
        fit += f"\n    gp.set_params(warm_start=True).fit({given}, verdicts=verdicts)"
        names.append("your verdict (1 is right, 0 wrong, nan none)")
    return f'''{_DATE_IMPORTS if has_dates else "import numpy as np"}

from inlier_solvers import RobustGP


def fit(readings):
    *inputs, {", ".join(others)} = np.loadtxt(readings.split(), delimiter=",", ndmin=2).T
    {_DATES if has_dates else "X = np.column_stack(inputs)"}
    {fit}
    flagged = (gp.inlier_probability_ < 0.5).sum()
    print(f"{{flagged}} of {{len(y)}} readings flagged; noise {{gp.noise_std_:.4g}}")
    return gp


# Columns: {", ".join(names)}.
gp = fit("""
{lines}
""")
'''
