"""What /field offers for download."""

from pathlib import PurePath

import numpy as np

from inlier_data.downloads import csv_text
from inlier_explorer.pages.field.run import FINE_CELLS, grid_of
from inlier_explorer.pages.flags.script import gp_script
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.tables.verdicts import decided_by


def map_file(outcome: Outcome) -> tuple[str, str]:
    gp, readings = outcome.awaited("gp"), outcome.settings.readings(outcome.own)
    problem, points = readings.problem, grid_of(readings, FINE_CELLS).points
    mean, std = gp.predict(points, return_std=True)
    places = dict(zip(problem.x_names, points.T, strict=True))
    text = csv_text({**places, "fitted": mean, "fitted_std": std})
    return f"{PurePath(problem.table.name).stem}-map.csv", text


def rows_file(outcome: Outcome) -> tuple[str, str]:
    """Every row. One that was not fitted gets the map's value, but no inlier probability."""
    gp, readings = outcome.awaited("gp"), outcome.settings.readings(outcome.own)
    problem, fitted = readings.problem, readings.fitted
    places = np.column_stack([column.values for column in problem.x_columns])
    placed = np.isfinite(places).all(axis=1)
    placed[list(readings.stray_rows)] = False
    mean, std, probability, used = np.full((4, len(places)), np.nan)
    mean[placed], std[placed] = gp.predict(places[placed], return_std=True)
    probability[fitted.rows], used[fitted.rows] = gp.inlier_probability_, fitted.y
    results = {
        "fitted": mean,
        "fitted_std": std,
        "inlier_probability": probability,
        "decided_by": decided_by(fitted, outcome.verdicts.for_rows(fitted)),
    }
    if not np.array_equal(readings.y, problem.y):
        results["value_after_spoiling"] = used
    text = problem.table.to_csv(results, problem.fitted_names)
    return f"{PurePath(problem.table.name).stem}-fitted.csv", text


def script_file(outcome: Outcome) -> tuple[str, str]:
    gp, readings = outcome.awaited("gp"), outcome.settings.readings(outcome.own)
    return "repeat_fit.py", gp_script(readings.fitted, gp, outcome.verdicts)
