"""`RobustGP`'s settings as flags, and its messages in terms of those flags."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from inlier_explorer.commands import model_flags
from inlier_explorer.commands.model_flags import as_flag
from inlier_explorer.tables.durations import parse_length

if TYPE_CHECKING:
    from inlier_data.tables import Column


def _or_auto(kind: Callable[[str], Any]) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        return text if text == "auto" else kind(text)

    return number


def _flag(metavar: Any, about: str, **options: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": about, **options}


# By the estimator's names. It checks the values, and holds the defaults.
FLAGS = {
    "scale": _flag(
        "SCALE",
        "linear, sqrt, log, degrees or radians; one for all, or for each --y",
        action="append",
    ),
    "valid_range": _flag(
        ("LOW", "HIGH"),
        "a reading outside is wrong; none is no limit; one for all, or for each --y",
        action="append",
        nargs=2,
    ),
    "length_scale": _flag(
        "LENGTH",
        "follow nothing narrower than this, in x's units or as 6h or 30D; "
        "one for all, or for each --x",
        action="append",
    ),
    "period": _flag(
        "LENGTH",
        "a season, in x's units or as 1D, 1W or 1Y; repeat for several; none for no season",
        action="append",
    ),
    "noise": _flag("KIND", "constant, or varying with x or the level"),
    "noise_std": _flag(
        "STD",
        "the inliers' noise, in y's units; one for all, or for each --y",
        action="append",
        type=float,
    ),
    "inlier_prior": _flag(
        ("A", "B"), "the Beta prior on the share of inliers (default: 10 1)", nargs=2, type=float
    ),
    "likelihood": _flag("NAME", "mixture (default), gaussian, student-t, laplace or two-gaussians"),
    "method": _flag("NAME", "markov, batch, svi, or paper for the paper's updates alone"),
    "kernel": _flag("NAME", "rbf, matern32 or matern52"),
    "n_inducing": _flag("N", "the number of inducing points", type=_or_auto(int)),
    "batch_size": _flag("N", "rows in a step of svi", type=_or_auto(int)),
    "step_decay": _flag("POWER", "how fast svi's steps shrink, 0 to 2", type=_or_auto(float)),
    "n_init": _flag("N", "the number of initialisations to try", type=_or_auto(int)),
    "max_iter": _flag("N", "the most iterations from one initialisation", type=int),
    "tol": _flag("NATS", "stop when an iteration gains less", type=_or_auto(float)),
}
_DEFAULTS = "Leave out --method, --noise and --noise-std."
_REMEDIES = {
    "not_converged": "Look at it, and raise --max-iter or leave out any setting that you gave.",
    "too_few_points": "Give it at least {fewest}, or state --noise-std.",
    "wraps_around": "If they are angles, give --scale {scale}.",
    "below_resolution": _DEFAULTS,
    "one_value": "If that is a code for a missing reading, name it with --missing. If the others "
    f"are real: {_DEFAULTS}",
    "markov_needs_one_input": "Leave out --method.",
    "period_needs_state_space": "Give one --x, and leave out --method, --kernel and --n-inducing.",
    "varying_noise_conflict": "Leave out --noise, or else --method and --noise-std.",
    "nothing_in_range": "Check --valid-range.",
    "scale_needs_positive": "Choose another --scale.",
    "too_many_rows": "Use --method svi.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the model", "Each is found from the data unless given.")
    for name, options in FLAGS.items():
        group.add_argument(as_flag(name), **options)
    group.add_argument(
        "--seed", type=int, metavar="N", help="the seed for choosing subsets of rows (default: 0)"
    )


def settings(arguments: argparse.Namespace, inputs: Sequence["Column"]) -> list[dict[str, Any]]:
    """The estimator's arguments for each --y. Dates and times are fitted in seconds."""
    given = {name: value for name in FLAGS if (value := getattr(arguments, name)) is not None}
    if arguments.seed is not None:
        if arguments.seed < 0:
            raise ValueError(f"--seed is {arguments.seed}; give 0 or more.")
        given["random_state"] = arguments.seed
    if texts := given.get("length_scale"):
        pairs = zip(_for_each("--length-scale", texts, len(inputs), "input"), inputs, strict=True)
        given["length_scale"] = [parse_length("--length-scale", *pair) for pair in pairs]
    if texts := given.get("period"):
        length = partial(parse_length, column=inputs[0])
        given["period"] = model_flags.periods(texts, length)
    ranges: list[Any] = [model_flags.valid_range(*ends) for ends in given.get("valid_range", [])]
    of_each = {
        "noise_std": given.get("noise_std", [None]),
        "scale": [*map(model_flags.scale, given.get("scale", ["auto"]))],
        "valid_range": ranges or [None],
    }
    count = len(arguments.y)
    of_each = {name: _for_each(as_flag(name), own, count, "--y") for name, own in of_each.items()}
    return [given | {name: own[at] for name, own in of_each.items()} for at in range(count)]


def in_flags(message: Any) -> str:
    """One of the estimator's warnings or errors."""
    return model_flags.in_flags(
        message, lambda one: _REMEDIES.get(one.code, "").format(**one.values)
    )


def _for_each(flag: str, values: list[Any], count: int, what: str) -> list[Any]:
    if len(values) not in (1, count):
        raise ValueError(f"{flag} is given {len(values)} times; give it once, or once a {what}.")
    return values * (count // len(values))
