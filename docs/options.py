"""A MkDocs hook that lists the commands' options, in the words of their `--help`."""

import argparse
from collections import defaultdict
from importlib import import_module

from inlier_explorer.cli import COMMANDS

MARK = "<!-- options -->"


def on_page_markdown(markdown, **_):
    return markdown.replace(MARK, tables()) if MARK in markdown else markdown


def tables():
    """An option that several commands share is listed once, under all their names."""
    takers = defaultdict(list)
    for command in COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        import_module(f"inlier_explorer.commands.{command}").add_arguments(parser)
        for action in parser._actions:  # argparse has no public list of them
            takers[_row(action)].append(command)
    rows = defaultdict(list)
    for row, commands in takers.items():
        rows[tuple(commands)].append(row)
    return "\n\n".join(
        "\n".join(
            [f"## {', '.join(commands)}\n", "| Option | Meaning |", "|---|---|", *rows[commands]]
        )
        for commands in sorted(rows, key=len)
    )


def _row(action):
    value = action.metavar or (action.choices and "/".join(action.choices)) or action.dest.upper()
    values = [] if action.nargs == 0 else [value] if isinstance(value, str) else value
    name = " ".join([*action.option_strings[:1], *values])
    meaning = action.help.replace("%%", "%").replace("*", "\\*")
    return f"| `{name}` | {meaning} |"
