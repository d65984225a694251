"""What /field offers for download."""

from pathlib import PurePath

import numpy as np

from inlier_data.downloads import csv_text
from inlier_explorer.pages.field.run import FINE_CELLS, grid_of
from inlier_explorer.player.outcome import Outcome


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
    problem = readings.problem
    places = np.column_stack([column.values for column in problem.x_columns])
    placed, fitted_rows = np.isfinite(places).all(axis=1), problem.rows[readings.seen]
    placed[list(readings.stray_rows)] = False
    mean, std, probability, used = np.full((4, len(places)), np.nan)
    mean[placed], std[placed] = gp.predict(places[placed], return_std=True)
    probability[fitted_rows], used[fitted_rows] = gp.inlier_probability_, readings.y
    results = {"fitted": mean, "fitted_std": std, "inlier_probability": probability}
    if not np.array_equal(readings.y, problem.y):
        results["value_after_spoiling"] = used
    return f"{PurePath(problem.table.name).stem}-fitted.csv", problem.table.to_csv(results)
