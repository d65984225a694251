"""What a finished fit says of each reading, worked out when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from inlier_solvers.core.arrays import Array
from inlier_solvers.core.scales import nearest_turn
from inlier_solvers.core.times import Clock
from inlier_solvers.gp.answer import outlier_score
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.rows import STUCK
from inlier_solvers.gp.snapshot import Snapshot
from inlier_solvers.series.events import list_events


@dataclass(frozen=True)
class Results:
    """They wait, since the data may be too large to hold twice."""

    problem: Problem
    answer: Snapshot
    clock: Clock | None

    @cached_property
    def outlier_score(self) -> Array:
        """SVI has so many rows that leaving one out changes next to nothing."""
        if self.answer.outlier_score is not None:
            return self.answer.outlier_score
        model = self.answer.model
        rows = self.problem.rows(scaling=model.scaling)
        curve = model.curve.predict(rows.X)
        return outlier_score(model.likelihood, rows.at_level(curve.mean), curve)

    @cached_property
    def events(self) -> pd.DataFrame | None:
        """Of the first output. None if there are several inputs."""
        problem, model = self.problem, self.answer.model
        if problem.X.shape[1] > 1:
            return None
        order = np.argsort(problem.X[:, 0], kind="stable")
        x = np.asarray(problem.X[order, 0], dtype=float)
        y = np.asarray(problem.y[order], dtype=float).reshape(len(x), -1)[:, 0]
        curve = model.predict(x)[0].reshape(len(x), -1)[:, 0]
        after = np.searchsorted(x, model.steps).clip(1, len(x) - 1)
        if problem.verdicts is not None:  # the user has seen the jumps to cleared readings
            is_right = problem.verdicts[order] == 1
            after = after[~(is_right[after] | is_right[after - 1])]
        misses, heights = y - curve, curve[after] - curve[after - 1]
        if turn := model.scaling.scale.turn:
            misses, heights = (nearest_turn(one, 0 * one, turn) for one in (misses, heights))
        is_flagged, regime = self.answer.inlier_probability[order] < 0.5, self.answer.regime[order]
        return list_events(x, misses, is_flagged, regime == STUCK, (after, heights), self.clock)
