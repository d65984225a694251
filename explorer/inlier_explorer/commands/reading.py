"""What the commands that read tables share: their options, and how they talk to the user."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from inlier_data.parsing.options import DATE_ORDERS, DECIMAL_MARKS

if TYPE_CHECKING:
    from inlier_data.tables import Table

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
    from inlier_data.tables import read_table_file

    if path.suffix.lower() == ".h5mu":
        raise ValueError(f"{path.name} is a MuData file; save each of its modalities as .h5ad.")
    names = ["decimal", "date_order", "encoding", *(["header", "sheet"] if layout else [])]
    options = {name: getattr(arguments, name) for name in names}
    read_file = read_h5ad if path.suffix.lower() == ".h5ad" else read_table_file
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
