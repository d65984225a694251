"""The report of `inlier-lab fit`: one offline page that draws every series, the worst first."""

from collections.abc import Callable, Sequence

import pandas as pd

from inlier_explorer.report import listing
from inlier_explorer.tables.many_series import ManySeries
from inlier_explorer.tables.series_fit import Fit
from inlier_explorer.tables.series_summary import describe, totals

_HOW_TO_READ = (
    "The band should hold 95% of good readings. Drag across a plot to zoom. Every flag is drawn, "
    "and a long series' other readings are thinned."
)


def report(data: ManySeries, fits: Sequence[Fit], worded: Callable[[str], str]) -> str:
    """`worded` puts the names of options in a message into the reader's terms."""
    events = dict(list(data.events(fits).groupby("series")))
    series = [(name, Fit(worded(error)), None) for name, error in data.unreadable.items()]
    series += [(one.name, fits[i], events.get(i)) for i, one in enumerate(data.series)]
    series.sort(key=lambda one: one[1].badness, reverse=True)
    introduction = (
        listing.paragraph(f"{totals(data, fits)} {_HOW_TO_READ}")
        + listing.warnings(map(worded, data.warnings))
        + listing.notes(map(worded, data.notes))
    )
    entries = [_entry(data, *one) for one in series]
    return listing.page(data.table.name, "series", introduction, entries)


def _entry(data: ManySeries, name: str, fit: Fit, events: pd.DataFrame | None) -> listing.Entry:
    if fit.error:
        body = listing.warnings([f"Could not be fitted. {fit.error}"])
        return listing.Entry(name, "not fitted", "", body)
    body = (
        listing.paragraph(describe(data, fit))
        + listing.warnings(fit.warnings)
        + listing.plot(fit.figure)
        + ("" if events is None else listing.events_table(events))
    )
    alert = "has a warning" * bool(fit.warnings)
    return listing.Entry(name, listing.share(fit.flagged, fit.size), alert, body)
