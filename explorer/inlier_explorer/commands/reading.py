"""What the commands that read tables share: their options, and how they talk to the user."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from inlier_data.parsing.options import DATE_ORDERS, DECIMAL_MARKS

if TYPE_CHECKING:
    from inlier_data.tables import Table

FORMATS = {".parquet": "parquet", ".pq": "parquet", ".nc": "netcdf", ".nc4": "netcdf"}

_FLAGS = {
    "Decimal mark": "--decimal",
    "Date order": "--date-order",
    "Header line": "--header",
    "Sheet": "--sheet",
    "Encoding": "--encoding",
    "Missing codes": "--missing",
    "Group by": "--by",
    "Id column": "--id",
    "Pair rows by order": "--by-position",
    "Fit anyway": "--include",
    "Layout": "--layout",
    "Long columns": "--long-columns",
    "Time": "--time",
    "Sensor": "--sensor",
    "Readings": "--value",
    "Add rows": "--add-rows",
    "Quantity": "--quantity",
}


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="CODE",
        help="a number or word that means no value, such as -200; repeat for several",
    )
    group = parser.add_argument_group("reading files", "Needed only where a message asks for one.")
    group.add_argument("--decimal", choices=DECIMAL_MARKS, help="the decimal mark")
    group.add_argument("--date-order", choices=DATE_ORDERS, help="how to read 01/02/2024")
    group.add_argument(
        "--header", type=int, metavar="LINE", help="the line with the column names; 0 for none"
    )
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or cp1252")


def read(path: Path, arguments: argparse.Namespace, *, layout: bool = True) -> "Table":
    """Without `layout`, --header and --sheet are taken to be meant for another file."""
    from inlier_data.h5ad import read_h5ad
    from inlier_data.netcdf import read_netcdf
    from inlier_data.parquet import read_parquet
    from inlier_data.tables import read_table_file

    if (suffix := path.suffix.lower()) == ".h5mu":
        raise ValueError(f"{path.name} is a MuData file; save each of its modalities as .h5ad.")
    names = ["decimal", "date_order", "encoding", *(["header", "sheet"] if layout else [])]
    options = {name: getattr(arguments, name) for name in names}
    readers: dict[str, Callable[..., Table]]
    readers = {".h5ad": read_h5ad, "parquet": read_parquet, "netcdf": read_netcdf}
    read_file = readers.get(FORMATS.get(suffix, suffix), read_table_file)
    return read_file(path, missing=tuple(arguments.missing), **options)


def with_flags(message: str) -> str:
    """Put each option's flag in the place of its label on a page."""
    for label, flag in _FLAGS.items():
        message = message.replace(f"“{label}”", flag)
    return message


def tell(*messages: str) -> None:
    """Standard output is kept for results."""
    for message in messages:
        print(with_flags(message), file=sys.stderr)
