"""From a click on a chart to the fit behind it."""

from dataclasses import replace
from typing import Any

import numpy as np

from inlier_explorer.papers.sweep_results import MEASURES, Results
from inlier_explorer.papers.trials import GRID, oracle_curve, true_curve
from inlier_explorer.plots.curve import point_size
from inlier_explorer.plots.neal import WINDOW
from inlier_explorer.plots.sweep import FLOORS, x_position
from inlier_explorer.protocol.events import Tap, Text
from inlier_solvers.gp.snapshot import Snapshot

_CENTRE_PIXELS = 4  # a median's mark is this large, and covers the repeats beneath it


def nearest_fit(results: Results, tap: Tap) -> int:
    """The index of the fit nearest a click. A median or mean stands for its closest repeat."""
    sweep, measure = results.sweep, tap.plot
    pixels_per_log = -1 / np.log1p(-tap.y_per_pixel / tap.y)
    candidates = []
    for case, method in np.ndindex(len(sweep.cases), len(sweep.methods)):
        if not (indices := results.indices(case, method)):
            continue
        values = np.array(results.values(measure, case, method))
        centre = results.shown(measure, case, method)[0]
        across = (x_position(sweep, case, method) - tap.x) / tap.x_per_pixel
        up = np.log(np.maximum([centre, *values], FLOORS[measure]) / tap.y) * pixels_per_log
        distances = np.hypot(across, up)
        typical = indices[int(np.abs(values - centre).argmin())]
        candidates.append((distances[0] > _CENTRE_PIXELS, distances[0], typical))
        candidates += [(True, *pair) for pair in zip(distances[1:], indices, strict=True)]
    return min(candidates)[-1]


def opened(results: Results, index: int, snapshot: Snapshot) -> dict[str, Any]:
    """The updates that draw one fit, describe it, and box it on both charts."""
    sweep, score = results.sweep, results.scores[index]
    trial, case = score.trial, sweep.case_of(index)
    X, y = trial.points()
    x = x_position(sweep, sweep.cases.index(case), sweep.methods.index(trial.method))
    outliers = len(y) - trial.sample.n_inliers
    return {
        **replace(WINDOW, x_read=(X.min(), X.max())).updates(snapshot),
        "points": {"x": X[:, 0], "y": y, "p": snapshot.inlier_probability},
        "point_marks": {"size": point_size(len(y))["size"] - 1},
        "truth": {"x": GRID[:, 0], "y": true_curve()},
        "oracle": {"x": GRID[:, 0], "y": oracle_curve(trial.sample)[0]},
        **{
            f"{each}_chosen": {"x": [x], "y": [max(getattr(score, each), FLOORS[each])]}
            for each in MEASURES
        },
        "chosen": Text(
            f"{trial.method.label}, with {len(snapshot.inducing_inputs)} inducing points and "
            f"{outliers:,} outliers, seed\xa0{trial.sample.seed}. KL {score.kl:.3g}; "
            f"MAE {score.mae:.3f}, against the oracle's {score.oracle_mae:.3f}."
            + ("" if score.converged else " It stopped before converging.")
        ),
    }
