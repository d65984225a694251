"""The estimator's warnings, with this page's controls as their remedies."""

from inlier_explorer.tables.findings import worded
from inlier_solvers.core.findings import Finding

_DEFAULTS = "“Algorithm”, “Inliers' noise” and “Fixed noise σ” at their defaults"
_REMEDIES = {
    "not_converged": "Look at it, and raise “Most iterations” or undo what was fixed by hand.",
    "too_few_points": "Give it at least {fewest}, or set “Fixed noise σ”.",
    "wraps_around": "If they are angles, set “Scale” to {scale}.",
    "below_resolution": f"Leave {_DEFAULTS}.",
    "one_value": "If that is a code for a missing reading, choose it under “Missing codes”. "
    f"If the others are real, leave {_DEFAULTS}.",
}


def in_labels(finding: Finding) -> str:
    return worded(finding, lambda one: _REMEDIES.get(one.code, "").format(**one.values))
