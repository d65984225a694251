"""`MultiViewSubspace`'s settings as flags, and its messages in terms of those flags."""

import argparse
import re
from typing import Any

# By the estimator's names: the value's name, its type, and help. The estimator checks the values.
FLAGS: dict[str, tuple[str, type, str]] = {
    "max_rank": ("N", int, "the most factors (default: 30)"),
    "noise": ("MODEL", str, "auto (default), heavy-tailed, hdp, shared, per-view or gaussian"),
    "feature_noise": ("KIND", str, "a view's columns have equal or separate noise (default: auto)"),
    "method": ("NAME", str, "fast (default), or paper for the paper's updates alone"),
    "max_iter": ("N", int, "the most iterations (default: 500)"),
    "tol": ("NATS", float, "stop when an iteration gains less for each cell (default: 1e-5)"),
}
_NAMES = "|".join(FLAGS)
# Plain words, such as "noise", are settings only with a value or at the start of a refusal.
_SETTING = re.compile(rf'\b({_NAMES})="([\w-]+)"|(^(?:{_NAMES})(?= is )|\bmax_(?:rank|iter)\b)')
_PHRASES = {
    "sample_outlier_score_": "sample_scores.csv",
    "replace it with NaN": "name it with --missing",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the model", "Needed only where a warning asks for one.")
    for name, (metavar, kind, about) in FLAGS.items():
        group.add_argument(_as_flag(name), type=kind, metavar=metavar, help=about)
    group.add_argument("--seed", type=int, metavar="N", help="for finding factors (default: 0)")


def settings(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: value for name in FLAGS if (value := getattr(arguments, name)) is not None}
    if arguments.seed is not None:
        if not 0 <= arguments.seed < 2**32:
            raise ValueError(f"--seed is {arguments.seed}; give 0 to {2**32 - 1}.")
        given["random_state"] = arguments.seed
    return given


def in_flags(message: str) -> str:
    def flag(match: re.Match[str]) -> str:
        return _as_flag(match[3]) if match[3] else f"{_as_flag(match[1])} {match[2]}"

    for python, plain in _PHRASES.items():
        message = message.replace(python, plain)
    return _SETTING.sub(flag, message)


def _as_flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
