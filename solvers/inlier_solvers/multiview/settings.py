"""Checks the estimator's settings. A refusal holds a `Finding`, so that others can word it."""

from numbers import Integral, Real
from typing import TYPE_CHECKING

from inlier_solvers.core import scales
from inlier_solvers.core.findings import Finding, refuse_setting

from .containers import Labelled
from .inputs import Array

if TYPE_CHECKING:
    from .estimator import MultiViewSubspace

CHOICES = {
    "noise": ("auto", "hdp", "heavy-tailed", "shared", "per-view", "gaussian"),
    "method": ("fast", "paper"),
    "feature_noise": ("auto", "equal", "separate"),
}
LARGEST_RANK = 100
MOST_PAPER_ENTRIES = 20_000_000


def is_as_in_paper(model: "MultiViewSubspace") -> bool:
    """Whether the model is the paper's, which takes every cell as an exact number."""
    return model.method == "paper" or model.feature_noise == "equal"


def allows_heavy_tails(model: "MultiViewSubspace") -> bool:
    return model.noise in ("auto", "heavy-tailed") and not is_as_in_paper(model)


def check(model: "MultiViewSubspace") -> None:
    for name, choices in CHOICES.items():
        if getattr(model, name) not in choices:
            refuse_setting(name, getattr(model, name), f"choose from {choices}")
    if model.noise == "heavy-tailed" and not allows_heavy_tails(model):
        raise ValueError(
            Finding(
                "heavy_tails_not_in_paper",
                "Heavy tails give each feature a level of its own, and are not in the paper.",
                'Leave out method="paper" and feature_noise="equal".',
            )
        )
    if not isinstance(model.max_rank, Integral) or not 0 <= model.max_rank <= LARGEST_RANK:
        refuse_setting("max_rank", model.max_rank, f"give a whole number from 0 to {LARGEST_RANK}")
    if not isinstance(model.max_iter, Integral) or model.max_iter < 1:
        refuse_setting("max_iter", model.max_iter, "give a whole number of 1 or more")
    if not isinstance(model.tol, Real) or not model.tol >= 0:
        refuse_setting("tol", model.tol, "give a number of 0 or more")


def check_for_paper(data: Labelled, sides: list[Array | None]) -> None:
    entries, remedy = sum(array.size for array in data.arrays), 'Use method="fast".'
    if entries > MOST_PAPER_ENTRIES:
        statement = (
            f"The paper's method takes up to {MOST_PAPER_ENTRIES:,} entries, and these views have "
            f"{entries:,}."
        )
        raise ValueError(Finding("not_for_paper", statement, remedy))
    if any(own is not None for own in sides):
        statement = "The paper's method has no update for a bound, such as <0.05."
        raise ValueError(Finding("not_for_paper", statement, remedy))


def scale_names(model: "MultiViewSubspace", data: Labelled) -> list[str]:
    """For each view. The paper's noise models are linear, unless the user says otherwise."""
    names = [model.scale] * len(data.names)
    if isinstance(model.scale, list | tuple | dict):
        given = data.for_each_view("scale", model.scale, "a name")
        names = ["auto" if name is None else name for name in given]
    for name in names:
        if not isinstance(name, str) or name not in scales.NAMES:
            refuse_setting("scale", name, f"choose from {scales.NAMES}")
    default = "auto" if allows_heavy_tails(model) else "linear"
    return [default if name == "auto" else str(name) for name in names]
