"""The report of `inlier-lab network`: each sensor against what its neighbours expect of it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from inlier_explorer.report import listing
from inlier_explorer.report.network_figures import (
    OVERVIEW_KEYS,
    SENSOR_KEYS,
    overview,
    sensor_figure,
)
from inlier_explorer.tables import network_summary as summary
from inlier_explorer.tables.network import Network
from inlier_explorer.tables.network_results import (
    FAIL,
    MISSING,
    NetworkFit,
    NetworkResults,
)

_MOST_PLOTS = 300
_POINTS_IN_ALL = 400_000  # shared among the plots, so that the file stays quick to open
_POINTS_EACH = (1_000, 30_000)
_MOST_ROWS = 60  # of the overview
_HOW_TO_READ = (
    "Below, each sensor is drawn over what its neighbours expect of it, and under that is the "
    "difference, in which a drift or an offset shows. A fill has a 95% band. A reading beyond the "
    "scale is drawn at the edge. Drag across a plot to zoom."
)


def report(results: NetworkResults, worded: Callable[[str], str], since: str | None = None) -> str:
    """`worded` puts the names of options in a message into the reader's terms."""
    rows = [(one, fit, row) for one, fit in results.fitted for row in fit.sensors.itertuples()]
    rows.sort(key=lambda each: (not (since and _new_events(*each).size), not each[2].needs_visit))
    points = int(np.clip(_POINTS_IN_ALL // min(len(rows), _MOST_PLOTS), *_POINTS_EACH))
    entries = [
        _entry(*each, points if rank < _MOST_PLOTS else 0, since) for rank, each in enumerate(rows)
    ]
    troubles = [
        f"{network.name}: " * bool(network.name) + message
        for network, fit in zip(results.data.networks, results.fits, strict=True)
        for message in (
            [f"Could not be fitted. {worded(fit.error)}"]
            if fit.error
            else map(worded, fit.warnings)
        )
    ]
    found = f"Sensors in need of a visit: {len(summary.visits(results)):,}."
    if since is not None:
        found += f" New events since {since}: {len(results.events):,}."
    shown = [(network, fit, row.sensor) for network, fit, row in rows[:_MOST_ROWS]]
    introduction = (
        listing.paragraph(f"{summary.totals(results)} {found}")
        + listing.warnings(troubles)
        + listing.notes(map(worded, results.data.notes))
        + listing.plot(overview(shown), f"{4.5 + 0.95 * len(shown):.1f}em", OVERVIEW_KEYS)
        + listing.paragraph(_HOW_TO_READ + _what_is_left_out(results, len(rows), points))
    )
    return listing.page(results.data.table.name, "sensor", introduction, entries)


def _what_is_left_out(results: NetworkResults, sensors: int, points: int) -> str:
    is_thinned = any(len(network.times) > points for network, _ in results.fitted)
    return (
        " Long records are thinned to their highs and lows." * is_thinned
        + f" The overview has the worst {_MOST_ROWS} sensors." * (sensors > _MOST_ROWS)
        + f" Only the worst {_MOST_PLOTS} have a plot." * (sensors > _MOST_PLOTS)
    )


def _new_events(network: Network, fit: NetworkFit, row: Any) -> Any:
    return fit.events[fit.events["is_new"] & (fit.events["sensor"] == row.sensor)]


def _entry(
    network: Network, fit: NetworkFit, row: Any, points: int, since: str | None
) -> listing.Entry:
    counts = np.bincount(
        fit.flags[network.sensors[row.sensor].steps, row.sensor], None, MISSING + 1
    )
    readings, events = counts.sum() - counts[MISSING], _new_events(network, fit, row)
    described = summary.flagged(counts)
    if counts[MISSING]:
        described += f" Missing: {counts[MISSING]:,}."
    if row.reason and not row.needs_visit:
        described += f" Note: {row.reason}."
    if len(events):
        described += f" {'New events' if since else 'Events'}: {summary.kinds(events)}."
    ends = {end: network.written_times(events[end].to_numpy()) for end in ("start", "end")}
    plot = ""
    if points:
        plot = listing.plot(sensor_figure(network, fit, row.sensor, points), "23em", SENSOR_KEYS)
    body = (
        listing.warnings([f"Needs a visit: {row.reason}."] * bool(row.needs_visit))
        + listing.paragraph(described)
        + plot
        + listing.events_table(events.assign(**ends), "new events" if since else "events")
    )
    status = listing.share(counts[FAIL], readings) if readings else "silent"
    alert = "needs a visit" * bool(row.needs_visit)
    return listing.Entry(summary.title(network, row.sensor), status, alert, body)
