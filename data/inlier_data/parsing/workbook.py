"""From a workbook to numbered rows of cells. Numbers stay typed; dates become ISO text."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

from inlier_data.parsing.cells import Row, TypedNumber
from inlier_data.parsing.header import is_value

MAX_SHEET_CELLS = 50_000_000
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .xls

_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)><[vfi]')
_SERIAL_ZERO = datetime(1899, 12, 31)


class Sheet:
    """The sheet of that name, or else the first visible one that holds data."""

    separator = ""

    def __init__(self, content: bytes, name: str | None, max_unpacked_bytes: int) -> None:
        with _opened(content) as book:
            _refuse_huge_workbook(content, max_unpacked_bytes)
            names = _visible_first(book)
            wanted = [n for n in names if (name or n).casefold() == n.casefold()]
            if not wanted:
                raise ValueError(f"no sheet is named {name!r}. It has: {', '.join(names)}.")
            grids = ((n, book.get_sheet_by_name(n).to_python(False)) for n in wanted)
            self.name, self._grid = first = next(grids)
            if not _holds_data(self._grid):
                self.name, self._grid = next((g for g in grids if _holds_data(g[1])), first)
        self.notes = []
        if len(wanted) > 1:
            self.notes.append(
                f"Read the sheet {self.name!r}, one of: {', '.join(names)}. “Sheet” picks another."
            )

    def rows(self) -> Iterator[Row]:
        clocks = {i for row in self._grid for i, cell in enumerate(row) if isinstance(cell, time)}
        for line, cells in enumerate(self._grid, 1):
            yield line, [_as_text(cell, i in clocks) for i, cell in enumerate(cells)]

    def columns(self, head: list[Row]) -> None:
        """Bytes would lose the cells' types, so a sheet is read by rows."""


def sheet_names(content: bytes) -> list[str]:
    """A workbook's sheets, the hidden ones last. Any other file has none."""
    if not content.startswith(SIGNATURES):
        return []
    with _opened(content) as book:
        return _visible_first(book)


@contextmanager
def _opened(content: bytes) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        yield CalamineWorkbook.from_filelike(io.BytesIO(content))
    except (zipfile.BadZipFile, CalamineError) as error:
        raise ValueError(
            f"this is damaged, has a password, or is not an .xlsx workbook ({error})."
        ) from None


def _visible_first(book: Any) -> list[str]:
    from python_calamine import SheetVisibleEnum

    sheets = sorted(book.sheets_metadata, key=lambda s: s.visible != SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets]


def _holds_data(grid: list[list]) -> bool:
    """Tells a sheet of data from a cover sheet."""
    rows = (row for row in grid[:200] if any(is_value(_as_text(cell).strip()) for cell in row))
    return len(list(islice(rows, 3))) == 3


def _refuse_huge_workbook(content: bytes, max_unpacked_bytes: int) -> None:
    """A sheet is loaded as a full rectangle, so one stray value far away can fill the memory."""
    if not content.startswith(b"PK"):  # an .xls sheet has at most 17 million cells
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > max_unpacked_bytes:
            limit = max_unpacked_bytes >> 20
            raise ValueError(f"this workbook unpacks to over {limit:,} MB. Save the sheet as CSV.")
        for name in archive.namelist():
            last_row = {cell[1]: cell[2] for cell in _FILLED_CELL.finditer(archive.read(name))}
            column = max(last_row, key=lambda letters: (len(letters), letters), default=b"")
            width = sum((letter - 64) * 26**i for i, letter in enumerate(column[::-1]))
            height = max(map(int, last_row.values()), default=0)
            if width * height > MAX_SHEET_CELLS:
                raise ValueError(
                    f"a sheet reaches to cell {column.decode()}{height}, over the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Copy the table to a new workbook."
                )


def _as_text(cell: object, among_times: bool = False) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float | int):
        return TypedNumber.of(cell)
    if among_times and isinstance(cell, date) and cell.year <= 1900:  # 25:00 in the format h:mm
        cell = datetime.fromisoformat(cell.isoformat()) - _SERIAL_ZERO
    if isinstance(cell, timedelta):
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' * (cell.days < 0)}{hours:02}{str(rest)[1:]}"
    return str(cell)
