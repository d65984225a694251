"""What the models' flags share: how values are typed, and how a finding becomes a message."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from inlier_solvers.core.findings import Finding

SCALES = ("auto", "linear", "sqrt", "log", "degrees", "radians")


def as_flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def scale(text: str) -> str:
    if text not in SCALES:
        raise ValueError(f"--scale is {text!r}; choose from {', '.join(SCALES)}.")
    return text


def valid_range(*ends: str) -> tuple[float | None, float | None]:
    """An end that is "none" is open."""
    try:
        low, high = (None if end.strip().casefold() == "none" else float(end) for end in ends)
    except ValueError:
        low = high = math.nan
    if not (-math.inf if low is None else low) < (math.inf if high is None else high):
        raise ValueError(
            f"--valid-range is {' '.join(ends)}; give the lower limit and then the upper, as in "
            "0 100 or 0 none."
        )
    return None if low == -math.inf else low, None if high == math.inf else high


def periods(texts: Sequence[str], length: Callable[[str, str], Any]) -> Any:
    words, word = {"none": None, "auto": "auto"}, texts[0].casefold() if len(texts) == 1 else ""
    return words[word] if word in words else [length("--period", text) for text in texts]


def in_flags(message: Any, remedy: Callable[["Finding"], str | None] = lambda _: None) -> str:
    """An estimator's warning or error. `remedy` gives None where the estimator's own suits all."""
    from inlier_explorer.tables.findings import finding_in, worded

    if (finding := finding_in(message)) and finding.code == "bad_setting":
        name, value, wanted = (finding.values[key] for key in ("name", "value", "wanted"))
        shown = f"is {value!r}" if isinstance(value, str | int | float) else "cannot be used"
        return f"{as_flag(name)} {shown}; {wanted}."
    return worded(message, remedy)
