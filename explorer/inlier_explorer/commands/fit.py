"""Fit a curve to a table, and mark its outliers."""

import argparse
from pathlib import Path

from inlier_explorer.commands import output, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV or xlsx")
    parser.add_argument(
        "--x", action="append", required=True, metavar="COL", help="an input; repeat for several"
    )
    parser.add_argument("--y", required=True, metavar="COL", help="the readings")
    parser.add_argument("--err", metavar="COL", help="each reading's known standard deviation")
    parser.add_argument("--at", type=Path, metavar="FILE", help="predict at this file's rows")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
    reading.add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from inlier_explorer.experiments.table_fit import TableProblem

    if arguments.out:
        _check_output(arguments.out, [path for path in (arguments.file, arguments.at) if path])
    table = reading.read(arguments.file, arguments)
    problem = TableProblem.from_table(table, arguments.x, arguments.y, arguments.err)
    reading.tell(*problem.notes)
    prediction = None
    if arguments.at:
        prediction = problem.at(reading.read(arguments.at, arguments, layout=False))
        reading.tell(*prediction.notes)

    from inlier_solvers import RobustGP  # slow to load, so bad input is refused first

    with reading.plain_warnings():
        model = RobustGP().fit(problem.X, problem.y, y_err=problem.y_err)
        text = (prediction or problem).to_csv(model)
    beyond = " beyond the stated errors" if arguments.err else ""
    reading.tell(
        f"Flagged {(model.inlier_probability_ < 0.5).sum():,} of {len(problem.y):,} readings as "
        f"outliers. Noise{beyond}: {model.noise_std_:.3g}. Method: {model.method_}."
    )
    if arguments.out:
        output.write_files({arguments.out: text})
    else:
        output.print_csv(text)
    return 0


def _check_output(path: Path, inputs: list[Path]) -> None:
    output.check_writable([path], inputs)
    if path.suffix.lower() in (".xlsx", ".xls", ".tsv"):
        raise ValueError(f"The result is CSV, so use --out {path.with_suffix('.csv')}.")
