"""What `inlier-lab fit` says of its fits, briefly even if there are a thousand."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from inlier_data.parsing.names import listed
from inlier_explorer.commands.gp_settings import in_flags, written_length

if TYPE_CHECKING:
    from inlier_explorer.experiments.many_series import ManySeries
    from inlier_explorer.experiments.series_fit import Fit

_IN_FULL = 3  # warnings of one kind
_WORST = 10  # series that get a line
_EVENTS = {"spike": "spike", "fault": "fault", "stuck": "stuck run", "step": "step"}


def with_flags(fit: "Fit") -> "Fit":
    return replace(fit, error=in_flags(fit.error), warnings=tuple(map(in_flags, fit.warnings)))


def troubles(data: "ManySeries", fits: Sequence["Fit"]) -> Iterator[str]:
    """Every series that failed, and the warnings. Those that differ only in numbers are folded."""
    failed: dict[str, list[str]] = {}
    warned: dict[str, list[tuple[str, str]]] = {}
    for name, error in data.unreadable.items():
        failed.setdefault(error, []).append(name)
    for one, fit in zip(data.series, fits, strict=True):
        if fit.error:
            failed.setdefault(fit.error, []).append(one.name)
        for warning in fit.warnings:
            warned.setdefault(re.sub(r"[\d.,]+", "", warning), []).append((one.name, warning))
    for alike in warned.values():
        for name, warning in alike[:_IN_FULL]:
            yield f"Warning: {warning}" if len(fits) == 1 else f"Warning, {name}: {warning}"
        if others := [name for name, _ in alike[_IN_FULL:]]:
            yield f"The same warning holds for {listed(others)}."
    for error, names in failed.items():
        yield f"Could not fit {'; '.join(names)}. {error}"


def summary(data: "ManySeries", fits: Sequence["Fit"]) -> Iterator[str]:
    if len(fits) == len(data.y) == 1:
        yield describe(data, fits[0])
        return
    fitted = [(fit, one.name) for one, fit in zip(data.series, fits, strict=True) if not fit.error]
    yield totals(data, fits) + (f" The worst {_WORST}:" if len(fitted) > _WORST else "")
    for fit, name in sorted(fitted, key=lambda pair: pair[0].badness, reverse=True)[:_WORST]:
        yield f"  {name}: {describe(data, fit)}"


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
        f"Method: {fit.method}.",
    ]
    return " ".join(filter(None, parts))
