"""Denoise tables that describe the same samples, one table for each view."""

import argparse
from pathlib import Path

from inlier_data.parsing.options import LAYOUTS
from inlier_explorer.commands import output, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", type=Path, nargs="+", metavar="FILE", help="CSV, TSV, xlsx or h5ad"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the results")
    pairing = parser.add_mutually_exclusive_group()
    pairing.add_argument(
        "--id",
        action="append",
        metavar="COL",
        help="match rows by this column; give it once, or once for each file (default: found)",
    )
    pairing.add_argument("--by-position", action="store_true", help="pair rows by their order")
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="COL", help="keep a column out of the fit"
    )
    parser.add_argument(
        "--layout",
        action="append",
        choices=LAYOUTS,
        help="give it once, or once for each file (default: samples-in-rows)",
    )
    parser.add_argument(
        "--long-columns",
        type=lambda names: [name.strip() for name in names.split(",")],
        default=[],
        metavar="SAMPLE,FEATURE,VALUE[,VIEW]",
        help="the columns of a long table (default: found)",
    )
    parser.add_argument(
        "--max-rank", type=int, default=10, metavar="N", help="the most factors (default: 10)"
    )
    reading.add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from inlier_explorer.experiments.table_views import TableViews

    tables = [reading.read(path, arguments) for path in arguments.files]
    problem = TableViews.from_tables(
        tables,
        arguments.id,
        by_position=arguments.by_position,
        ignore=arguments.ignore,
        layout=arguments.layout,
        long_columns=arguments.long_columns,
    )
    reading.tell(*problem.notes)
    arguments.out.mkdir(parents=True, exist_ok=True)
    output.check_writable((arguments.out / name for name in problem.result_names), arguments.files)

    from inlier_solvers import MultiViewSubspace  # slow to load, so bad input is refused first

    with reading.plain_warnings():
        model = MultiViewSubspace(max_rank=arguments.max_rank).fit(problem.views)
        files = problem.result_files(model)
    output.write_files({arguments.out / name: text for name, text in files.items()})

    for name, probability in zip(problem.names, model.outlier_probability_, strict=True):
        reading.tell(
            f"{name}: flagged {(probability > 0.5).sum():,} of {probability.size:,} cells."
        )
    limit = " (the most allowed; see --max-rank)" if model.rank_ == arguments.max_rank else ""
    reading.tell(f"Factors: {model.rank_}{limit}. Wrote {len(files)} files to {arguments.out}.")
    return 0
