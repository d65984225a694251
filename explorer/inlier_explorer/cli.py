"""The `inlier-lab` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from inlier_explorer.commands.reading import tell

COMMANDS = ("serve", "fit", "network", "denoise", "reproduce", "sample")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "serve")
    parser = argparse.ArgumentParser(
        prog="inlier-lab", description="Robust Bayesian inference on dirty data."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('inlier-lab')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"inlier_explorer.commands.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run, words=words)
    arguments = parser.parse_args(words)
    try:
        return arguments.run(arguments)
    except (ValueError, OSError) as error:
        tell(f"inlier-lab: error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
