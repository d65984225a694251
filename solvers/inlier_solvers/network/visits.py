"""The sensors in the order in which a technician should visit them."""

import numpy as np
import pandas as pd

from inlier_solvers.network.snapshot import FAIL, MISSING, Snapshot

_OFTEN, _RECENT = 0.05, 0.1  # of its readings; of the record
_WORDS = {
    "silent": "silent",
    "stuck": "stuck",
    "offset": "reading with an offset",
    "drift": "drifting",
    "gain": "reading with a wrong gain",
    "fault": "reading wrongly",
    "spike": "reading wrongly",
}


def rank_sensors(snapshot: Snapshot) -> pd.DataFrame:
    """What is wrong now comes first, then what was wrong lately or often. `sensor` is a number."""
    state, flags = snapshot.state, snapshot.flags[snapshot.state.readings.order]
    sharing = state.process.sharing()
    counts = (flags != MISSING).sum(axis=0)
    flagged = (flags == FAIL).sum(axis=0) / np.maximum(counts, 1)
    # A freeze of the logger that is over is no reason to visit its sensors.
    is_frozen, listed = state.readings.is_logger_frozen, snapshot.events
    own_share = (flags[~is_frozen] == FAIL).sum(axis=0) / np.maximum(counts, 1)
    frozen = np.append(0, np.cumsum(is_frozen))
    is_loggers = frozen[listed["end"] + 1] - frozen[listed["start"]] > 0.7 * listed["rows"]
    listed = listed[~(is_loggers & (listed["kind"] == "stuck") & (listed["end"] < len(flags) - 2))]
    events, rows = dict(list(listed.groupby("sensor"))), []
    for at in range(flags.shape[1]):
        own = events.get(at, snapshot.events.iloc[:0])
        read = np.flatnonzero(flags[:, at] != MISSING)
        is_disputed = state.blame.disputed[read, at] > 0.5
        urgency, reason = _need(
            own[own["kind"] != "step"], read, len(flags), own_share[at], is_disputed
        )
        if not reason and state.shares_nothing[at] and flags.shape[1] > 1:
            urgency, reason = 0.5, "shares nothing with the other sensors"
        rows.append((at, urgency >= 1, reason, counts[at], flagged[at], sharing[at], urgency))
    columns = ["sensor", "needs_visit", "reason", "readings", "flagged", "shared", "urgency"]
    table = pd.DataFrame(rows, columns=columns)
    table = table.sort_values(
        ["urgency", "flagged"], ascending=False, kind="stable", ignore_index=True
    )
    return table.drop(columns="urgency")


def _need(
    events: pd.DataFrame, read: np.ndarray, size: int, flagged: float, is_disputed: np.ndarray
) -> tuple[float, str]:
    if len(read) == 0:
        return 3.0, "has no readings"
    lasting = events[events["kind"] != "spike"]
    if len(open_ := lasting[lasting["end"] >= read[max(len(read) - 2, 0)]]):
        last = open_.loc[open_["end"].idxmax()]
        return 3 + last[
            "rows"
        ] / size, f"{_WORDS[last['kind']]} for the last {last['rows']:,} readings"
    if is_disputed[-1]:
        return 2.5, "disagrees with its only neighbour; either may be wrong"
    faults = lasting[lasting["kind"] != "silent"]
    if len(faults) == 0 and flagged < _OFTEN:
        return (0.6, "disagreed with its only neighbour") if is_disputed.any() else (0.0, "")
    if len(faults) == 0 or faults["rows"].sum() < flagged * len(read) / 2:
        return (
            1.0 if flagged >= _OFTEN else 0.7
        ) + flagged, f"{flagged:.1%} of its readings are wrong"
    worst = faults.loc[faults["rows"].idxmax()]
    is_recent = faults["rows"][
        faults["end"] >= (1 - _RECENT) * size
    ].sum() > _OFTEN * _RECENT * len(read)
    urgency = 2.0 if is_recent else 1.0 if flagged >= _OFTEN else 0.7
    return urgency + flagged / 2, f"was {_WORDS[worst['kind']]} for {worst['rows']:,} readings"
