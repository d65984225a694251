"""Error against computing time, for SVI and for the batch solver on the same data."""

from collections.abc import Iterator

import numpy as np

from inlier_data.curves import CurveData
from inlier_explorer.papers.trials import GRID, Timed, true_curve
from inlier_solvers.gp.estimator import RobustGP
from inlier_solvers.gp.snapshot import Snapshot
from inlier_solvers.metrics import mae

BATCH_SIZE = 256
# The batch solver holds several points × inducing arrays, and each of its steps reads them all.
MOST_BATCH_POINTS = 50_000
BATCH_SECONDS = 6.0


def curve_error(snapshot: Snapshot) -> float:
    return mae(snapshot.model.predict(GRID)[0], true_curve())


def cold_svi(batch_size: int = BATCH_SIZE, decay: float | str = "auto") -> RobustGP:
    return RobustGP(method="svi", batch_size=batch_size, step_decay=decay, cold_start=True)


class BatchRace:
    """The batch solver, within the limits above. The points are in random order already."""

    def __init__(self, data: CurveData) -> None:
        self.points = min(len(data.y), MOST_BATCH_POINTS)
        X, y = data.x[: self.points, None], data.y[: self.points]
        self._fit = Timed(RobustGP(method="batch"), X, y)
        self.seconds: list[float] = []
        self.errors: list[float] = []
        self.ran_out = False

    def steps(self) -> Iterator[None]:
        """Record the error of its best ELBO so far: its answer, had it been stopped there."""
        best = -np.inf
        for snapshot in self._fit:
            if snapshot.elbo >= best or snapshot.converged or not self.errors:
                best, error = snapshot.elbo, curve_error(snapshot)
            self.seconds.append(self._fit.seconds)
            self.errors.append(error)
            if self._fit.seconds > BATCH_SECONDS and not snapshot.converged:
                self.ran_out = True
                return
            yield
