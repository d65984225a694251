"""The `inlier-lab` command."""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from inlier_explorer.commands.reading import tell

COMMANDS = ("serve", "fit", "network", "denoise", "reproduce", "sample")
# argparse takes -9999 for a value, but -1e30, -9,99 and -inf for options.
_NEGATIVE = re.compile(r"-(\.?\d.*|inf(inity)?)", re.IGNORECASE)
_PLAIN_NEGATIVE = re.compile(r"-\d*\.?\d+")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="inlier-lab", description="Robust Bayesian inference on dirty data."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('inlier-lab')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"inlier_explorer.commands.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "serve")
    arguments = make_parser().parse_args([*map(_as_value, words)], argparse.Namespace(words=words))
    try:
        return arguments.run(arguments)
    except (ValueError, OSError) as error:
        tell(f"inlier-lab: error: {_worded(error)}")
        return 1
    except KeyboardInterrupt:
        return 130


def _as_value(word: str) -> str:
    """With a space before it, no number passes for an option."""
    return f" {word}" if _NEGATIVE.fullmatch(word) and not _PLAIN_NEGATIVE.fullmatch(word) else word


def _worded(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)
