"""An estimator's findings, with their remedies in the reader's own terms."""

from collections.abc import Callable
from typing import Any

from inlier_solvers.core.findings import Finding


def finding_in(message: Any) -> Finding | None:
    """The estimator's warnings are findings, and its refusals of settings hold one."""
    inner = message.args[0] if isinstance(message, Exception) and message.args else message
    return inner if isinstance(inner, Finding) else None


def worded(message: Any, remedy: Callable[[Finding], str | None]) -> str:
    """With a remedy in the reader's own terms. `remedy` gives None where the solver's suits all."""
    if (finding := finding_in(message)) and (own := remedy(finding)):
        return f"{finding.statement} {own}"
    return str(message)
