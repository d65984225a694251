"""The estimator's warnings and errors, with this page's controls as their remedies."""

from typing import Any

from inlier_explorer.tables.findings import worded
from inlier_solvers.core.findings import Finding

_IF_REAL = "If they are real, mark them as right in Review."
_REMEDIES = {
    "not_converged": "Raise “Most iterations”.",
    "rank_at_cap": "Raise “Rank cap”, unless you want no more factors.",
    "missing_code": "If it is one, choose it under “Missing codes”.",
    "coded_cells": f"If it is one, choose it under “Missing codes”. {_IF_REAL}",
    "off_scale": _IF_REAL,
    "contradicted_bounds": "If they are wrong, mark them so in Review.",
    "low_gaps": "Write those cells as bounds, such as <0.05.",
    "heavy_tails_not_in_paper": "Set “Method” to Fast, and “Feature noise” to Suit the data.",
    "not_for_paper": "Set “Method” to Fast.",
}


def in_labels(message: Any) -> str:
    return worded(message, _remedy)


def _remedy(finding: Finding) -> str | None:
    if "noise" not in finding.values:
        return _REMEDIES.get(finding.code)
    if finding.values["noise"] == "heavy-tailed":
        return _IF_REAL
    scores = "See Review. " * (finding.code == "flags_in_samples")
    return scores + "If they are real, set “Noise model” to Heavy tails."
