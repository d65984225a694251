"""What `inlier-lab fit` says of its fits, briefly even if there are a thousand."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from inlier_data.parsing.names import listed
from inlier_explorer.commands import reading
from inlier_explorer.commands.gp_settings import in_flags
from inlier_explorer.tables.series_summary import describe, totals

if TYPE_CHECKING:
    from inlier_explorer.tables.many_series import ManySeries
    from inlier_explorer.tables.series_fit import Fit
    from inlier_solvers.core.findings import Finding

_IN_FULL = 3  # warnings of one kind
_WORST = 10  # series that get a line


def with_flags(fit: "Fit") -> "Fit":
    error = reading.with_flags(in_flags(fit.error))
    return replace(fit, error=error, warnings=tuple(map(_with_flags, fit.warnings)))


def _with_flags(finding: "Finding") -> "Finding":
    return type(finding)(finding.code, in_flags(finding))


def troubles(data: "ManySeries", fits: Sequence["Fit"]) -> Iterator[str]:
    """Every series that failed, and the warnings. Many of one kind are folded."""
    failed: dict[str, list[str]] = {}
    warned: dict[str, list[tuple[str, Finding]]] = {}
    for name, error in data.unreadable.items():
        failed.setdefault(error, []).append(name)
    for one, fit in zip(data.series, fits, strict=True):
        if fit.error:
            failed.setdefault(fit.error, []).append(one.name)
        for warning in fit.warnings:
            warned.setdefault(warning.code, []).append((one.name, warning))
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
