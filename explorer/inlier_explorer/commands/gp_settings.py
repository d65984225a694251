"""`RobustGP`'s settings as flags, and its messages in terms of those flags."""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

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
    "length_scale": _flag(
        "LENGTH",
        "follow nothing narrower than this, in x's units or as 6h or 30D; once, or once an input",
        action="append",
    ),
    "period": _flag(
        "LENGTH",
        "a season, in x's units or as 1D, 1W or 1Y; repeat for several; none for no season",
        action="append",
    ),
    "noise": _flag("KIND", "constant, or varying with x or the level"),
    "noise_std": _flag(
        "STD", "the inliers' noise, in y's units; once, or once a --y", action="append", type=float
    ),
    "inlier_prior": _flag(
        ("A", "B"), "the Beta prior on the share of inliers (default: 10 1)", nargs=2, type=float
    ),
    "likelihood": _flag("NAME", "mixture (default), gaussian, student-t, laplace or two-gaussians"),
    "method": _flag("NAME", "markov, batch, svi, or paper for the paper's updates alone"),
    "kernel": _flag("NAME", "rbf, matern32 or matern52"),
    "n_inducing": _flag("N", "inducing inputs", type=_or_auto(int)),
    "batch_size": _flag("N", "rows in a step of svi", type=_or_auto(int)),
    "step_decay": _flag("POWER", "how fast svi's steps shrink, 0 to 2", type=_or_auto(float)),
    "n_init": _flag("N", "starts to try", type=_or_auto(int)),
    "max_iter": _flag("N", "the most iterations of one climb", type=int),
    "tol": _flag("NATS", "a climb ends when an iteration gains less", type=_or_auto(float)),
}
# Plain words, such as "noise", are settings only where they are given a value or are listed.
_SETTING = re.compile(
    rf"\b({'|'.join(FLAGS)})=|\b({'|'.join(name for name in FLAGS if '_' in name)})\b"
    r"|(?<=[Ll]eave )(method), (noise|kernel)\b"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the model", "Each is found from the data unless given.")
    for name, options in FLAGS.items():
        group.add_argument(_as_flag(name), **options)
    group.add_argument("--seed", type=int, metavar="N", help="for subsets of rows (default: 0)")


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
        word = texts[0].casefold() if len(texts) == 1 else ""
        words = {"none": None, "auto": "auto"}
        periods = (parse_length("--period", text, inputs[0]) for text in texts)
        given["period"] = words[word] if word in words else list(periods)
    noises = _for_each("--noise-std", given.get("noise_std", [None]), len(arguments.y), "--y")
    return [{**given, "noise_std": noise} for noise in noises]


def in_flags(message: str) -> str:
    """A message of the estimator's, for someone who has never seen its Python."""

    def flags(match: re.Match[str]) -> str:
        return ", ".join(map(_as_flag, filter(None, match.groups()))) + " " * bool(match[1])

    message = _SETTING.sub(flags, message).replace("RobustGP", "The model")
    return message.replace("; None learns it", "")


def _as_flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _for_each(flag: str, values: list[Any], count: int, what: str) -> list[Any]:
    if len(values) not in (1, count):
        raise ValueError(f"{flag} is given {len(values)} times; give it once, or once a {what}.")
    return values * (count // len(values))
