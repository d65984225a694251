"""`SensorNetwork`'s settings as flags. Its findings name no setting, and need no rewording."""

import argparse
from collections.abc import Callable, Collection, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from inlier_data.parsing.names import listed
from inlier_explorer.commands import model_flags
from inlier_explorer.tables.durations import parse_length

if TYPE_CHECKING:
    from inlier_data.tables import Column


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the model", "Each is found from the data unless given.")
    group.add_argument(
        "--valid-range",
        action="append",
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="a reading outside is wrong; none is no limit; for one quantity, as in temp=-40 50",
    )
    group.add_argument(
        "--max-gap",
        metavar="LENGTH",
        help="leave longer gaps empty, as in 6h or 2D (default: fill)",
    )
    group.add_argument(
        "--scale",
        action="append",
        metavar="SCALE",
        help="linear, sqrt, log, degrees or radians; for one quantity, as in wind=degrees",
    )
    group.add_argument(
        "--period",
        action="append",
        metavar="LENGTH",
        help="a season, as in 1D or 1Y; repeat for several; none for no season",
    )


def settings(
    arguments: argparse.Namespace, time: "Column", quantities: Collection[str]
) -> dict[str, Any]:
    """Those that were given. A scale or a range is a dict by quantity."""

    def length(flag: str, text: str) -> Any:
        number = parse_length(flag, text, time)
        return timedelta(seconds=number) if time.is_date else number

    given: dict[str, Any] = {}
    if arguments.max_gap is not None:
        is_zero = arguments.max_gap.strip() == "0"
        nothing = timedelta(0) if time.is_date else 0.0
        given["max_gap"] = nothing if is_zero else length("--max-gap", arguments.max_gap)
    if arguments.period:
        given["period"] = model_flags.periods(arguments.period, length)
    if arguments.scale:
        scales = [[text] for text in arguments.scale]
        given["scale"] = _by_quantity("--scale", scales, quantities, model_flags.scale)
    if ranges := arguments.valid_range:
        read = model_flags.valid_range
        given["valid_range"] = _by_quantity("--valid-range", ranges, quantities, read)
    return given


def of_network(given: Mapping[str, Any], quantities: Collection[str]) -> dict[str, Any]:
    """A network may lack some of the table's quantities."""
    return {
        name: {q: own[q] for q in quantities if q in own} if isinstance(own, dict) else own
        for name, own in given.items()
    }


def _by_quantity(
    flag: str, given: list[list[str]], quantities: Collection[str], read: Callable[..., Any]
) -> dict[str, Any]:
    """One that names no quantity holds for all that have none of their own."""
    named: dict[str, Any] = {}
    for first, *rest in given:
        name, _, first = first.rpartition("=")
        if name and name not in quantities:
            raise ValueError(
                f"{flag} names {name!r}, but the quantities are {listed([*quantities])}. "
                "--quantity defines them."
            )
        if name in named:
            raise ValueError(
                f"{flag} is given twice. Name each one's quantity, as in temp={first}."
            )
        named[name] = read(first, *rest)
    return {name: own for name in quantities if (own := named.get(name, named.get("")))}
