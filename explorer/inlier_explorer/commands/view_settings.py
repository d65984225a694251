"""`MultiViewSubspace`'s settings as flags, and its messages in terms of those flags."""

import argparse
from typing import TYPE_CHECKING, Any

from inlier_explorer.commands import model_flags

if TYPE_CHECKING:
    from inlier_solvers.core.findings import Finding

# By the estimator's names: the value's name, its type, and help. The estimator checks the values.
FLAGS: dict[str, tuple[str, type, str]] = {
    "max_rank": ("N", int, "the most factors (default: 30)"),
    "noise": ("MODEL", str, "auto (default), heavy-tailed, hdp, shared, per-view or gaussian"),
    "scale": ("SCALE", str, "auto (default), linear, sqrt, log, degrees or radians"),
    "feature_noise": ("KIND", str, "a view's columns have equal or separate noise (default: auto)"),
    "method": ("NAME", str, "fast (default), or paper for the paper's updates alone"),
    "max_iter": ("N", int, "the most iterations (default: 500)"),
    "tol": ("NATS", float, "stop when an iteration gains less for each cell (default: 1e-5)"),
}
_IF_REAL = "If they are real, say so in a file of --verdicts."
_REMEDIES = {
    "not_converged": "Raise --max-iter.",
    "rank_at_cap": "Raise --max-rank, unless you want no more factors.",
    "missing_code": "If it is one, name it with --missing.",
    "coded_cells": f"If it is one, name it with --missing. {_IF_REAL}",
    "off_scale": "If they are real, fit with --scale linear.",
    "contradicted_bounds": "If they are wrong, say so in a file of --verdicts.",
    "low_gaps": "Write those cells as bounds, such as <0.05.",
    "heavy_tails_not_in_paper": "Leave out --method paper and --feature-noise equal.",
    "not_for_paper": "Use --method fast.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the model", "Needed only where a warning asks for one.")
    for name, (metavar, kind, about) in FLAGS.items():
        group.add_argument(model_flags.as_flag(name), type=kind, metavar=metavar, help=about)
    group.add_argument(
        "--seed", type=int, metavar="N", help="the seed for finding factors (default: 0)"
    )


def settings(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: value for name in FLAGS if (value := getattr(arguments, name)) is not None}
    if arguments.seed is not None:
        if not 0 <= arguments.seed < 2**32:
            raise ValueError(f"--seed is {arguments.seed}; give 0 to {2**32 - 1}.")
        given["random_state"] = arguments.seed
    return given


def in_flags(message: Any) -> str:
    """One of the estimator's warnings or errors."""
    return model_flags.in_flags(message, _remedy)


def _remedy(finding: "Finding") -> str | None:
    if "noise" not in finding.values:
        return _REMEDIES.get(finding.code)
    scores = "See sample_scores.csv. " * (finding.code == "flags_in_samples")
    if finding.values["noise"] == "heavy-tailed":
        return scores + _IF_REAL
    return scores + "If they are real, fit with --noise heavy-tailed."
