"""Rerun the papers' figures and tables, and write CSV files and an offline report."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from inlier_explorer.commands import output, parallel

EXPERIMENTS = ("inducing", "ratio", "type-table", "ratio-table", "svi", "noise-models")
MOST_REPEATS = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("results"),
        metavar="DIR",
        help="the folder for the results (default: results)",
    )
    parser.add_argument(
        "--repeats", type=int, default=10, metavar="N", help="data sets per point (default: 10)"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="the seed of the first repeat (default: 0)"
    )
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        choices=EXPERIMENTS,
        metavar="NAME",
        help=f"run only these, of {', '.join(EXPERIMENTS)}",
    )
    parallel.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if not 1 <= arguments.repeats <= MOST_REPEATS:
        raise ValueError(f"--repeats is {arguments.repeats}; give 1 to {MOST_REPEATS:,}.")
    if arguments.seed < 0:
        raise ValueError(f"--seed is {arguments.seed}; give 0 or more.")
    workers = parallel.workers(arguments)

    from inlier_explorer.commands.workers import each
    from inlier_explorer.report.reproduction import documents, run_experiment

    def write(files: Mapping[str, str]) -> None:
        output.write_files({arguments.out / name: text for name, text in files.items()})

    sections = []
    with workers:
        output.make_folder(arguments.out)
        for name in (name for name in EXPERIMENTS if name in (arguments.only or EXPERIMENTS)):
            sections.append(run_experiment(name, arguments.repeats, arguments.seed, each))
            write(sections[-1].files)  # kept, should a later experiment be interrupted
    write(documents(sections, arguments.repeats, arguments.seed))
    output.print_result(f"{arguments.out / 'report.html'}\n")
    return 0
