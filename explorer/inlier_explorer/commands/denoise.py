"""Denoise tables that describe the same samples, one table for each view."""

import argparse
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inlier_data.parsing.names import listed
from inlier_data.parsing.options import LAYOUTS
from inlier_explorer.commands import output, reading, view_settings

if TYPE_CHECKING:
    from inlier_explorer.tables.views import TableViews


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", type=Path, nargs="+", metavar="FILE", help="CSV, TSV, xlsx or h5ad"
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the folder for the results"
    )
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
        "--include",
        action="append",
        default=[],
        metavar="COL",
        help="fit a column that was taken for codes or for part of a sample sheet",
    )
    parser.add_argument(
        "--layout",
        action="append",
        choices=LAYOUTS,
        help="what a row holds; give it once, or once for each file (default: samples-in-rows)",
    )
    parser.add_argument(
        "--long-columns",
        type=lambda names: [name.strip() for name in names.split(",")],
        default=[],
        metavar="SAMPLE,FEATURE,VALUE[,VIEW]",
        help="the columns of a long table (default: found)",
    )
    parser.add_argument(
        "--verdicts",
        type=Path,
        metavar="FILE",
        help="cells that you know to be right or wrong, as the page saves them",
    )
    reading.add_reading_arguments(parser)
    view_settings.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from inlier_data.downloads import guard_note
    from inlier_explorer.tables.verdicts import Verdicts

    settings = view_settings.settings(arguments)
    verdicts = Verdicts.read(arguments.verdicts) if arguments.verdicts else Verdicts()
    problem = _read(arguments)
    known = verdicts.for_cells(problem)
    reading.tell(*problem.notes, *verdicts.notes([problem]))
    output.make_folder(arguments.out)
    inputs = [*arguments.files, *filter(None, [arguments.verdicts])]
    output.check_writable((arguments.out / name for name in problem.result_names(known)), inputs)

    model = _fit(problem, settings, known)
    _tell_findings(problem, model)
    files = problem.result_files(model, known)
    output.write_files({arguments.out / name: text for name, text in files.items()})
    reading.tell(*filter(None, [guard_note(files.values())]))
    _clear_earlier_results(arguments.out, problem.names, files, inputs)
    reading.tell(f"Factors: {model.rank_}. Wrote {len(files)} files to {arguments.out}.")
    return 0


def _clear_earlier_results(
    folder: Path, views: Collection[str], written: Collection[str], inputs: Collection[Path]
) -> None:
    """What an earlier run said of these views is wrong now. Other views' results may be wanted."""
    from inlier_explorer.tables.views import VIEW_FILES

    others = []
    for kind in VIEW_FILES:
        for path in folder.glob(f"*_{kind}.csv"):
            if path.name in written or not path.is_file() or any(map(path.samefile, inputs)):
                continue
            if path.name.removesuffix(f"_{kind}.csv") in views:
                path.unlink()
                reading.tell(f"Removed {path}, which was of an earlier run.")
            else:
                others.append(path.name)
    if others:
        reading.tell(f"Warning: {folder} also holds another run's {listed(sorted(others))}.")


def _read(arguments: argparse.Namespace) -> "TableViews":
    from inlier_explorer.commands.network_hint import network_hint
    from inlier_explorer.tables.views import TableViews

    tables = [reading.read(path, arguments) for path in arguments.files]
    hints = (network_hint(*pair) for pair in zip(arguments.files, tables, strict=True))
    reading.tell(*next(filter(None, hints), []))
    return TableViews.from_tables(
        tables,
        arguments.id,
        by_position=arguments.by_position,
        ignore=arguments.ignore,
        include=arguments.include,
        layout=arguments.layout,
        long_columns=arguments.long_columns,
    )


def _fit(problem: "TableViews", settings: dict[str, Any], known: Any) -> Any:
    from inlier_solvers import MultiViewSubspace  # slow to load, so bad input is refused first

    try:
        # Only the last fit's warnings hold, and the model keeps those.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            views, censored = problem.frames(), problem.censored()
            model = MultiViewSubspace(**settings).fit(views, censored=censored)
            if known:
                model.set_params(warm_start=True).fit(views, verdicts=known, censored=censored)
    except ValueError as error:
        raise ValueError(view_settings.in_flags(error)) from None
    return model


def _tell_findings(problem: "TableViews", model: Any) -> None:
    import numpy as np

    from inlier_explorer.tables.view_findings import name_suspects

    changed = model.changed_cells_["view"].value_counts()
    for name, view, noise in zip(problem.names, problem.views, model.noise_models_, strict=True):
        flagged, filled = changed.get(name, 0), np.isfinite(view).sum()
        reading.tell(f"{name}: flagged {flagged:,} of {filled:,} cells. Noise model: {noise}.")
    reading.tell(*name_suspects(model.sample_outlier_score_, problem.names, problem.labels))
    reading.tell(*(f"Warning: {view_settings.in_flags(doubt)}" for doubt in model.warnings_))
