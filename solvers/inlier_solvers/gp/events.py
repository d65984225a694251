"""What a finished fit found: each reading's score, and the events of a series."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from inlier_solvers.core.arrays import Array
from inlier_solvers.core.times import Clock
from inlier_solvers.gp.answer import outlier_score
from inlier_solvers.gp.problem import STUCK, Problem
from inlier_solvers.gp.search.spikes import LONGEST_SPIKE
from inlier_solvers.gp.snapshot import Snapshot


@dataclass(frozen=True)
class Findings:
    """Each is computed when first read, since the data may be too large to hold twice."""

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
        mean, variance = model.curve.predict(rows.X)
        noise = model.noise.variance(rows.X, mean[:, 0]) + rows.known_variance
        return outlier_score(rows.Y - mean, noise + variance)

    @cached_property
    def events(self) -> pd.DataFrame | None:
        """Runs of flagged readings, and steps, in order. None if there are several inputs.

        `rows` counts an event's readings. `size` is their mean distance from the curve, or the
        height of the step, in the units of the first output.
        """
        if self.problem.X.shape[1] > 1:
            return None
        order = np.argsort(self.problem.X[:, 0], kind="stable")
        x = np.asarray(self.problem.X[order, 0], dtype=float)
        y = np.asarray(self.problem.y[order], dtype=float).reshape(len(x), -1)[:, 0]
        curve = self.answer.model.predict(x)[0].reshape(len(x), -1)[:, 0]
        is_flagged = self.answer.inlier_probability[order] < 0.5
        state = is_flagged * (1 + (self.answer.regime[order] == STUCK))

        firsts = np.flatnonzero(np.diff(state, prepend=-1))
        counts = np.diff(firsts, append=len(x))
        sizes = np.add.reduceat((y - curve) / np.repeat(counts, counts), firsts)
        kinds = np.where(
            state[firsts] == 2, "stuck", np.where(counts > LONGEST_SPIKE, "fault", "spike")
        )
        runs = {"kind": kinds, "start": x[firsts], "end": x[firsts + counts - 1], "rows": counts}
        flagged = pd.DataFrame({**runs, "size": sizes})[state[firsts] > 0]

        after = np.searchsorted(x, self.answer.model.steps).clip(1, len(x) - 1)
        if self.problem.verdicts is not None:  # the user has seen the jumps to cleared readings
            is_right = self.problem.verdicts[order] == 1
            after = after[~(is_right[after] | is_right[after - 1])]
        steps = {"kind": "step", "start": x[after], "end": x[after], "rows": 0}
        stepped = pd.DataFrame({**steps, "size": curve[after] - curve[after - 1]})
        events = pd.concat([flagged, stepped]).sort_values(
            "start", kind="stable", ignore_index=True
        )
        if self.clock:
            for column in ("start", "end"):
                events[column] = self.clock.restored(events[column].to_numpy())
        return events
