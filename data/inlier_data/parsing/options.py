"""What a user can tell the table reader when a file can be read in two ways.

A message names an option by its label in curly quotes, such as “Header line”. A page has a
control with that label, and a command prints its flag in the label's place.
"""

from dataclasses import dataclass

DECIMAL_MARKS = {"point": ".", "comma": ","}
DATE_ORDERS = ("dmy", "mdy", "ymd")
LAYOUTS = ("samples-in-rows", "features-in-rows", "long")


@dataclass(frozen=True)
class ReadOptions:
    """`None` leaves the choice to the reader."""

    decimal: str | None = None  # a key of DECIMAL_MARKS
    date_order: str | None = None  # one of DATE_ORDERS
    header: int | None = None  # the line with the column names, from 1; 0 if there is none
    sheet: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()  # codes for "no value", such as -200 or ND

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise ValueError(f"“Decimal mark” is {self.decimal!r}; choose point or comma.")
        if self.date_order not in (None, *DATE_ORDERS):
            raise ValueError(f"“Date order” is {self.date_order!r}; choose dmy, mdy or ymd.")
        if self.header is not None and self.header < 0:
            raise ValueError(f"“Header line” is {self.header}; give a line number, or 0 for none.")


class AmbiguousCell(ValueError):
    """A cell with two readings. `row` counts from 0 in its column; `option` settles it."""

    def __init__(self, message: str, row: int = 0, option: str = "") -> None:
        super().__init__(message)
        self.row = row
        self.option = option
