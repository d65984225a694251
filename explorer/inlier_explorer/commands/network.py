"""Check a network of sensors against each other, and write a data set that one can publish."""

import argparse
import hashlib
import json
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inlier_data.parsing.names import listed
from inlier_explorer.commands import model_flags, network_settings, output, parallel, reading

if TYPE_CHECKING:
    from inlier_explorer.tables.network import TableNetworks
    from inlier_explorer.tables.network_results import NetworkFit, NetworkResults
    from inlier_explorer.tables.verdicts import Verdicts

FORMATS = ("csv", "parquet", "netcdf")
NEW_EVENTS = 3  # the exit code; 1 is an error, and 2 a misuse of flags
_MOST_LINES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def columns(*flags: str, metavar: str = "COL", about: str) -> None:
        group.add_argument(*flags, action="append", default=[], metavar=metavar, help=about)

    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV, xlsx, Parquet or NetCDF")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the folder for the results"
    )
    parser.add_argument(
        "--format", choices=FORMATS, help="the format of the results (default: as FILE)"
    )
    parser.add_argument(
        "--add-rows", action="store_true", help="also fill the times that the table has no row for"
    )
    parser.add_argument(
        "--since",
        metavar="TIME",
        help="report only what is new from this time on, or in the last 1D or 6h, and exit with "
        f"{NEW_EVENTS} if anything is",
    )
    parser.add_argument(
        "--verdicts",
        type=Path,
        metavar="FILE",
        help="readings that you know to be right or wrong, as a page saves them",
    )
    group = parser.add_argument_group("the columns", "Each is found unless given, and may repeat.")
    columns("--time", about="the time; several may make one, as a date and a time of day do")
    columns("--sensor", about="in a long table, the name of each row's sensor")
    columns("--value", "--columns", metavar="PATTERN", about="the readings, as in 'soil_*'")
    columns("--ignore", metavar="PATTERN", about="columns or sensors to leave as they are")
    columns(
        "--quantity",
        metavar="NAME=PATTERN",
        about="the columns that measure one thing; or a long table's column that names it",
    )
    columns("--by", about="fit each group as a network of its own")
    network_settings.add_arguments(parser)
    parallel.add_arguments(parser)
    reading.add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from inlier_data.downloads import guard_note
    from inlier_explorer.tables.network_results import NetworkResults, result_names
    from inlier_explorer.tables.times import parse_moment
    from inlier_explorer.tables.verdicts import Verdicts

    workers, file_format = parallel.workers(arguments), _format(arguments)
    inputs = {"input": arguments.file, "verdicts": arguments.verdicts}
    inputs = {role: path for role, path in inputs.items() if path}
    provenance = {role: _described(path) for role, path in inputs.items()}
    verdicts = Verdicts.read(arguments.verdicts) if arguments.verdicts else Verdicts()
    data = _read(arguments)
    quantities = list(dict.fromkeys(name for one in data.networks for name in one.quantities))
    settings = network_settings.settings(arguments, data.time, quantities)
    since = None
    if arguments.since is not None:
        since = parse_moment("--since", arguments.since, data.table, data.time)
    reading.tell(*data.notes, *data.verdict_notes(verdicts))
    if since is not None and all(one.times[-1] < since for one in data.networks):
        reading.tell(f"Warning: the file ends before {arguments.since}. Has its logger stopped?")
    names = result_names(file_format)
    output.make_folder(arguments.out)
    output.check_writable((arguments.out / name for name in names), inputs.values())

    results = NetworkResults(data, _fit(data, settings, verdicts, since, arguments, workers))
    if not results.fitted:
        raise ValueError(model_flags.in_flags(results.fits[0].error))

    from inlier_explorer.report.network import report

    files = results.files(file_format)
    guarded = guard_note(text for text in files.values() if isinstance(text, str))
    files["report.html"] = report(results, reading.with_flags, arguments.since)
    command = shlex.join(["inlier-lab", *arguments.words])
    files["run.json"] = results.record(
        settings, command=command, **provenance, since=arguments.since, files=names
    )
    stale = _earlier_files(arguments.out, inputs.values()) - set(names)
    output.write_files({arguments.out / name: content for name, content in files.items()})
    for name in sorted(stale):
        (arguments.out / name).unlink()
        reading.tell(f"Removed {arguments.out / name}, which was of an earlier run.")
    reading.tell(*_troubles(results), *_summary(results, arguments.since), *filter(None, [guarded]))
    reading.tell(f"Wrote {len(files)} files to {arguments.out}. Start with report.html.")
    return NEW_EVENTS if since is not None and len(results.events) else 0


def _format(arguments: argparse.Namespace) -> str:
    from inlier_data import netcdf, parquet

    chosen = arguments.format or reading.FORMATS.get(arguments.file.suffix.lower(), "csv")
    if chosen != "csv":
        {"parquet": parquet, "netcdf": netcdf}[chosen].require()
    return chosen


def _described(path: Path) -> dict[str, Any]:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a file, so it cannot be read and given a checksum.")
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return {"name": path.name, "bytes": path.stat().st_size, "sha256": checksum}


def _read(arguments: argparse.Namespace) -> "TableNetworks":
    from inlier_explorer.tables.absent_rows import count_absent, with_absent_rows
    from inlier_explorer.tables.network import TableNetworks
    from inlier_explorer.tables.network_columns import NetworkColumns

    roles = ("time", "sensor", "value", "quantity", "ignore", "by")
    columns = NetworkColumns(*(getattr(arguments, role) for role in roles))
    data = TableNetworks.from_table(reading.read(arguments.file, arguments), columns)
    if arguments.add_rows:
        return with_absent_rows(data)
    if count := count_absent(data):
        note = (
            f"At its usual interval, the table lacks {count:,} row(s). “Add rows” fills those too."
        )
        return replace(data, notes=[*data.notes, note])
    return data


def _fit(
    data: "TableNetworks",
    settings: Mapping[str, Any],
    verdicts: "Verdicts",
    since: float | None,
    arguments: argparse.Namespace,
    workers: AbstractContextManager[None],
) -> Sequence["NetworkFit"]:
    from inlier_explorer.commands.workers import each, on_one_thread
    from inlier_explorer.tables.network_fit import NetworkTask, fit_network

    is_alone = len(data.networks) == 1 and not arguments.scheduler
    tasks = [
        NetworkTask(
            network.frames(),
            network.verdicts(verdicts),
            network.censored(),
            network_settings.of_network(settings, network.quantities),
            0 if since is None else int(network.times.searchsorted(since)),
            is_alone,
        )
        for network in data.networks
    ]
    if is_alone:
        return [on_one_thread(fit_network, tasks[0])]
    with workers:
        return each(fit_network, tasks, "Fitting networks")


def _earlier_files(folder: Path, inputs: Collection[Path]) -> set[str]:
    """Those that an earlier run in this folder says that it wrote, perhaps in another format."""
    from inlier_explorer.tables.network_results import result_names

    with suppress(OSError, ValueError, KeyError, TypeError):
        written = set(json.loads((folder / "run.json").read_bytes())["files"])
        paths = (folder / name for each in FORMATS for name in written & {*result_names(each)})
        return {p.name for p in paths if p.is_file() and not any(map(p.samefile, inputs))}
    return set()


def _troubles(results: "NetworkResults") -> Iterator[str]:
    warned: dict[str, list[tuple[str, str]]] = {}
    for network, fit in zip(results.data.networks, results.fits, strict=True):
        if fit.error:
            yield f"Could not fit {network.name}, whose rows are unchecked. {fit.error}"
        for finding in fit.warnings:
            warned.setdefault(finding.code, []).append((network.name, finding))
    for alike in warned.values():
        for name, warning in alike[:_MOST_LINES]:
            yield f"Warning, {name}: {warning}" if name else f"Warning: {warning}"
        if len(alike) > _MOST_LINES:
            yield f"run.json has {len(alike) - _MOST_LINES:,} more such warnings."


def _summary(results: "NetworkResults", since: str | None) -> Iterator[str]:
    from inlier_explorer.tables import network_summary as summary

    yield summary.totals(results)
    if since is None:
        lines = summary.visits(results)
        yield f"Sensors in need of a visit: {len(lines):,}."
    else:
        lines = summary.news(results)
        if known := summary.going_on(results):
            yield f"Known before, and still going on: {listed(known)}."
        yield f"New events since {since}: {len(results.events):,}."
    yield from (f"  {line}" for line in lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        yield f"  and {len(lines) - _MOST_LINES:,} more."
