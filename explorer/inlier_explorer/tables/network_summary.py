"""What the fits of a table's networks found, in a few sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from inlier_explorer.tables.network import Network
from inlier_explorer.tables.network_results import FAIL, MISSING, SUSPECT, NetworkResults


def totals(results: NetworkResults) -> str:
    columns = results.checked.values()
    counts = sum(np.bincount(own.flags, minlength=MISSING + 1) for own in columns)
    assert isinstance(counts, np.ndarray)
    filled = sum(np.count_nonzero((c.flags == MISSING) & np.isfinite(c.repaired)) for c in columns)
    sensors = sum(len(network.sensors) for network, _ in results.fitted)
    where = f"{sensors:,} sensor{'s' * (sensors > 1)}"
    if len(results.fits) > 1:
        where += f" in {len(results.fitted):,} networks"
    gaps = f" Filled {filled:,} of {counts[MISSING]:,} missing ones." * bool(counts[MISSING])
    return f"{flagged(counts, f' from {where}')}{gaps}"


def flagged(counts: np.ndarray, source: str = "") -> str:
    """`counts` has the number of cells with each flag."""
    suspect = f", and {counts[SUSPECT]:,} as suspect" * bool(counts[SUSPECT])
    readings = counts.sum() - counts[MISSING]
    return f"Flagged {counts[FAIL]:,} of {readings:,} readings{source} as wrong{suspect}."


def title(network: Network, sensor: int) -> str:
    return ", ".join(filter(None, [network.name, network.sensors[sensor].name]))


def visits(results: NetworkResults) -> list[str]:
    """A line for each sensor that needs one, the most urgent of each network first."""
    return [
        f"{title(network, row.sensor)}: {row.reason}"
        for network, fit in results.fitted
        for row in fit.sensors[fit.sensors["needs_visit"]].itertuples()
    ]


def news(results: NetworkResults) -> list[str]:
    """A line for each sensor that has new events."""
    lines = []
    for network, sensor, events in _events_by_sensor(results):
        if len(new := events[events["is_new"]]):
            (start,) = network.written_times([new["start"].min()])
            lines.append(f"{title(network, sensor)}: {kinds(new)}, from {start}")
    return lines


def going_on(results: NetworkResults) -> list[str]:
    """The sensors with an event that is no news, and has not ended."""
    return [
        title(network, sensor)
        for network, sensor, events in _events_by_sensor(results)
        if (~events["is_new"] & (events["end"] == len(network.times) - 1)).any()
    ]


def kinds(events: pd.DataFrame) -> str:
    counts = events["kind"].value_counts(sort=False)
    return ", ".join(f"{kind} ({n:,} times)" if n > 1 else kind for kind, n in counts.items())


def _events_by_sensor(results: NetworkResults) -> Iterator[tuple[Network, int, pd.DataFrame]]:
    for network, fit in results.fitted:
        events = dict(list(fit.events.groupby("sensor")))
        yield from ((network, at, events[at]) for at in fit.sensors["sensor"] if at in events)
