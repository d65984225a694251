"""From a workbook to numbered rows of cells. Numbers stay typed; dates become ISO text."""

import html
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any, NamedTuple, Self
from xml.etree import ElementTree

from inlier_data.parsing.cells import Row, TypedNumber
from inlier_data.parsing.header import is_value

MAX_SHEET_CELLS = 50_000_000
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .xls
RECALCULATE = "Open the file in Excel or LibreOffice and save it, to store what the formulas give."

_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)><[vfi]')
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?P<kind>[^>]*)>\s*<f[^>]*?(?:/>|>(?P<formula>[^<]*)</f>)'
    rb"\s*(?:<v>(?P<result>[^<]*))?"
)
_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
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
            sheets = (book.get_sheet_by_name(n, load_merged_cells=True) for n in wanted)
            grids = ((sheet.name, _grid(sheet)) for sheet in sheets)
            self.name, self._grid = first = next(grids)
            if not _holds_data(self._grid):
                self.name, self._grid = next((g for g in grids if _holds_data(g[1])), first)
            formulas = _formulas_without_results(content, self.name)
        self.notes = []
        if len(wanted) > 1:
            self.notes.append(
                f"Read the sheet {self.name!r}, one of: {', '.join(names)}. “Sheet” picks another."
            )
        if formulas:
            self._show(formulas)

    def _show(self, formulas: dict[tuple[bytes, bytes], str]) -> None:
        """Each formula stands in its cell as text, and so is neither empty nor 0."""
        for (letters, line), formula in formulas.items():
            self._grid += [[] for _ in range(int(line) - len(self._grid))]
            cells, column = self._grid[int(line) - 1], _column_number(letters)
            cells += [""] * (column - len(cells))
            cells[column - 1] = formula
        width = max(map(len, self._grid))
        self._grid = [cells + [""] * (width - len(cells)) for cells in self._grid]
        first = b"".join(next(iter(formulas))).decode()
        self.notes.append(
            f"{len(formulas):,} formula(s) were saved without their results (first: {first}). "
            + RECALCULATE
        )

    def rows(self) -> Iterator[Row]:
        styles = [_ColumnStyle.of(cells) for cells in zip(*self._grid, strict=True)]
        for line, cells in enumerate(self._grid, 1):
            yield line, list(map(_as_text, cells, styles))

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
    except (zipfile.BadZipFile, ElementTree.ParseError, CalamineError) as error:
        raise ValueError(
            f"this is damaged, has a password, or is not an .xlsx workbook ({error})."
        ) from None


def _visible_first(book: Any) -> list[str]:
    from python_calamine import SheetVisibleEnum

    sheets = sorted(book.sheets_metadata, key=lambda s: s.visible != SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets]


def _grid(sheet: Any) -> list[list]:
    """The cells from A1 on. A merged cell's value holds for each of its rows."""
    grid = sheet.to_python(False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for cells in grid[top + 1 : bottom + 1]:
            cells[left : left + 1] = grid[top][left : left + 1]
    return grid


def _formulas_without_results(content: bytes, sheet: str) -> dict[tuple[bytes, bytes], str]:
    """By column letters and line. Programs that write workbooks cannot compute formulas.

    They leave the result out or, like XlsxWriter, store 0 and ask for a recalculation.
    """
    if not content.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if _BOOK not in archive.namelist():  # .xlsb
            return {}
        book, links = (ElementTree.fromstring(archive.read(part)) for part in (_BOOK, _LINKS))
        entry = next(e for e in book.iterfind(".//{*}sheet") if e.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        part = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        found = list(_FORMULA.finditer(archive.read(posixpath.join("xl", part).lstrip("/"))))
    is_stale = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
    if not (is_stale and all(cell["result"] in (None, b"", b"0") for cell in found)):
        found = [cell for cell in found if not cell["result"] and b't="str"' not in cell["kind"]]
    texts = (html.unescape((cell["formula"] or b"").decode()) or "…" for cell in found)
    return {(cell[1], cell[2]): f"={text}" for cell, text in zip(found, texts, strict=True)}


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))


def _holds_data(grid: list[list]) -> bool:
    """Tells a sheet of data from a cover sheet."""
    style = _ColumnStyle()
    rows = (row for row in grid[:200] if any(is_value(_as_text(c, style).strip()) for c in row))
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
            height = max(map(int, last_row.values()), default=0)
            if _column_number(column) * height > MAX_SHEET_CELLS:
                raise ValueError(
                    f"a sheet reaches to cell {column.decode()}{height}, over the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Copy the table to a new workbook."
                )


class _ColumnStyle(NamedTuple):
    """A column's dates and times share one format, in which midnight keeps its time."""

    has_clocks: bool = False  # times without a day
    has_moments: bool = False  # times with one
    timespec: str = "seconds"

    @classmethod
    def of(cls, cells: Sequence[object]) -> Self:
        kinds = set(map(type, cells))
        is_fine = any(cell.microsecond for cell in cells if isinstance(cell, datetime | time))
        return cls(time in kinds, datetime in kinds, "milliseconds" if is_fine else "seconds")


def _as_text(cell: Any, style: _ColumnStyle) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float | int):
        return TypedNumber.of(cell)
    if isinstance(cell, date):
        moment = datetime.fromisoformat(cell.isoformat())
        if not (style.has_clocks and cell.year <= 1900):
            return moment.isoformat(" ", style.timespec) if style.has_moments else str(cell)
        cell = moment - _SERIAL_ZERO  # 25:00 in the format h:mm
    if isinstance(cell, timedelta):
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' * (cell.days < 0)}{hours:02}{str(rest)[1:]}"
    if isinstance(cell, time):
        return cell.isoformat(style.timespec)
    return cell.value  # an error, such as #N/A
