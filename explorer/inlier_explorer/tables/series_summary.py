"""What the fits of a table's series found, in a few sentences."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from inlier_explorer.tables.durations import written_length

if TYPE_CHECKING:
    from inlier_explorer.tables.many_series import ManySeries
    from inlier_explorer.tables.series_fit import Fit

_EVENTS = {"spike": "spike", "fault": "fault", "stuck": "stuck run", "step": "step"}


def totals(data: "ManySeries", fits: Sequence["Fit"]) -> str:
    fitted = [fit for fit in fits if not fit.error]
    flagged, size = sum(fit.flagged for fit in fitted), sum(fit.size for fit in fitted)
    failed = len(fits) - len(fitted) + len(data.unreadable)
    return f"Flagged {flagged:,} of {size:,} readings in {len(fitted):,} series." + (
        f" {failed:,} more could not be fitted." if failed else ""
    )


def describe(data: "ManySeries", fit: "Fit") -> str:
    beyond = " beyond the stated errors" if data.err else ""
    periods = ", ".join(written_length(period, data.inputs[0]) for period in fit.periods)
    kinds = Counter([] if fit.events is None else fit.events["kind"].tolist())
    events = ", ".join(
        f"{count:,} {_EVENTS.get(kind, kind)}{'s' * (count > 1)}" for kind, count in kinds.items()
    )
    parts = [
        f"Flagged {fit.flagged:,} of {fit.size:,} readings as outliers.",
        events and f"Events: {events}.",
        f"Noise{beyond}: {fit.noise_std:.3g}.",
        periods and f"Period: {periods}.",
        f"Scale: {fit.scale}." * (fit.scale != "linear"),
        f"Method: {fit.method}.",
    ]
    return " ".join(filter(None, parts))
