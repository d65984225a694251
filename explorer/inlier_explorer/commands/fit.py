"""Fit curves to a table, and mark its outliers."""

import argparse
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inlier_explorer.commands import fit_messages, gp_settings, output, parallel, reading

if TYPE_CHECKING:
    from inlier_explorer.tables.many_series import ManySeries
    from inlier_explorer.tables.series_fit import Fit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def columns(flag: str, about: str, required: bool = False) -> None:
        parser.add_argument(flag, action="append", required=required, metavar="COL", help=about)

    def file(flag: str, about: str) -> None:
        parser.add_argument(flag, type=Path, metavar="FILE", help=about)

    file("file", "CSV, TSV, xlsx, Parquet or NetCDF")
    columns("--x", "an input, such as the time; repeat for several", required=True)
    columns("--y", "the readings; repeat to fit several, each alone", required=True)
    columns("--err", "each reading's known standard deviation; give one for each --y")
    columns("--by", "fit each group alone; repeat if several columns make a group")
    file("--verdicts", "readings that you know to be right or wrong, as a page saves them")
    file("--at", "predict at this file's rows")
    file("--out", "the rows with their results (default: standard output)")
    parser.add_argument(
        "--details",
        action="store_true",
        help="add the local noise, the 95%% band, an outlier score and the repaired reading",
    )
    file("--events", "write the spikes, faults, stuck stretches and steps as CSV")
    file("--report", "write an offline HTML page that draws each series, the worst first")
    parallel.add_arguments(parser)
    reading.add_reading_arguments(parser)
    gp_settings.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from inlier_data.downloads import guard_note
    from inlier_explorer.commands.network_hint import network_hint
    from inlier_explorer.tables.network_columns import FEWEST_SENSORS

    workers = parallel.workers(arguments)
    _check_outputs(arguments)
    data = _read(arguments)
    reading.tell(*data.notes, *(f"Warning: {warning}" for warning in data.warnings))
    if len(data.series) >= FEWEST_SENSORS:
        reading.tell(*network_hint(arguments.file, data.table, data.x))
    if arguments.events and len(data.inputs) > 1:
        raise ValueError(f"--events needs one input, such as time; --x gives {len(data.inputs)}.")

    fits = _fit(data, arguments, workers)
    if len(data.y) == len(fits) == 1 and fits[0].error:
        raise ValueError(fits[0].error)
    reading.tell(*fit_messages.troubles(data, fits))
    if all(fit.error for fit in fits):
        raise ValueError("No series could be fitted.")
    reading.tell(*fit_messages.summary(data, fits))

    rows, files = data.to_csv(fits, arguments.details), {}
    if arguments.out:
        files[arguments.out] = rows
    if arguments.events:
        files[arguments.events] = data.events_csv(fits)
    if arguments.report:
        from inlier_explorer.report.series import report

        files[arguments.report] = report(data, fits, reading.with_flags)
    output.write_files(files)
    if not arguments.out:
        output.print_result(rows)
    reading.tell(*filter(None, [guard_note([rows])]))
    return 0


def _check_outputs(arguments: argparse.Namespace) -> None:
    inputs = [path for path in (arguments.file, arguments.at, arguments.verdicts) if path]
    flags: dict[Path, str] = {}
    for name, kind in (("out", "csv"), ("events", "csv"), ("report", "html")):
        if (path := getattr(arguments, name)) is None:
            continue
        flag = f"--{name}"
        output.check_writable([path], inputs, flag)
        if path.suffix.lower() in {".xlsx", ".xls", ".tsv", ".csv", ".pdf"} - {f".{kind}"}:
            better = path.with_suffix(f".{kind}")
            raise ValueError(f"The result is {kind.upper()}, so use {flag} {better}.")
        if flags.setdefault(path.resolve(), flag) != flag and not path.is_char_device():
            raise ValueError(f"{flags[path.resolve()]} and {flag} are both {path}. Name two files.")


def _read(arguments: argparse.Namespace) -> "ManySeries":
    from inlier_explorer.tables.many_series import ManySeries
    from inlier_explorer.tables.verdicts import Verdicts

    verdicts = Verdicts.read(arguments.verdicts) if arguments.verdicts else None
    table = reading.read(arguments.file, arguments)
    at = reading.read(arguments.at, arguments, layout=False) if arguments.at else None
    err, by = arguments.err or (), arguments.by or ()
    return ManySeries(table, arguments.x, arguments.y, err, by, at, verdicts)


def _fit(
    data: "ManySeries", arguments: argparse.Namespace, workers: AbstractContextManager[None]
) -> Sequence["Fit"]:
    settings = dict(zip(data.y, gp_settings.settings(arguments, data.inputs), strict=True))

    # The solver is slow to load, so bad input is refused first.
    from inlier_explorer.commands.workers import each
    from inlier_explorer.tables.series_fit import Task, check_settings, fit_series

    try:
        for own in settings.values():
            check_settings(own, len(data.inputs))
    except ValueError as error:
        raise ValueError(gp_settings.in_flags(error)) from None
    drawings: list[Any] = [None] * len(data.series)
    if arguments.report:
        from inlier_explorer.report.series_figure import Drawing

        drawings = [Drawing.of(one.problem, len(data.series)) for one in data.series]
    is_alone = len(data.series) == 1 and not arguments.scheduler
    tasks = [
        Task.of(one, settings[one.problem.y_column.name], draw, is_alone)
        for one, draw in zip(data.series, drawings, strict=True)
    ]
    with workers:
        fits = [fit_series(tasks[0])] if is_alone else each(fit_series, tasks, "Fitting series")
    return list(map(fit_messages.with_flags, fits))
