"""Lists what was found in a series: runs of flagged readings, and steps."""

import numpy as np
import pandas as pd

from inlier_solvers.core.arrays import Array, Index, Mask
from inlier_solvers.core.times import Clock
from inlier_solvers.series.faults import LONGEST_SPIKE


def list_events(
    times: Array,
    misses: Array,
    is_flagged: Mask,
    is_stuck: Mask,
    steps: tuple[Index, Array],
    clock: Clock | None,
) -> pd.DataFrame:
    """`misses` are the readings less the curve. `steps` has the reading after each, and its size.

    `rows` counts an event's readings. `size` is their mean miss, or the height of the step.
    """
    state = is_flagged * (1 + is_stuck)
    firsts = np.flatnonzero(np.diff(state, prepend=-1))
    counts = np.diff(firsts, append=len(times))
    sizes = np.add.reduceat(misses / np.repeat(counts, counts), firsts)
    kinds = np.where(
        state[firsts] == 2, "stuck", np.where(counts > LONGEST_SPIKE, "fault", "spike")
    )
    runs = {
        "kind": kinds,
        "start": times[firsts],
        "end": times[firsts + counts - 1],
        "rows": counts,
    }
    flagged = pd.DataFrame({**runs, "size": sizes})[state[firsts] > 0]

    at, heights = times[steps[0]], steps[1]
    stepped = pd.DataFrame({"kind": "step", "start": at, "end": at, "rows": 0, "size": heights})
    events = pd.concat([flagged, stepped]).sort_values("start", kind="stable", ignore_index=True)
    for column in ("start", "end") if clock else ():
        assert clock is not None
        events[column] = clock.restored(events[column].to_numpy())
    return events
