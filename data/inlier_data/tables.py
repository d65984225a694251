"""Users' tables: read from text, a workbook or a DataFrame, and written back with results.

Cells are kept as they were written. Only the columns that are fitted are parsed, and only they
can change.
"""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from inlier_data.downloads import csv_text, unguarded
from inlier_data.parsing import dates, numbers, workbook
from inlier_data.parsing.cells import Cells, TypedNumber, decoded
from inlier_data.parsing.layout import find_table
from inlier_data.parsing.names import listed, matching, unique_names
from inlier_data.parsing.options import DECIMAL_MARKS, AmbiguousCell, ReadOptions
from inlier_data.parsing.text import TextFile

MAX_TABLE_BYTES = 50 * 2**20  # of an upload
MAX_FILE_BYTES = 2 * 2**30  # of a file on the user's own disk
MAX_FILE_CELLS = 200_000_000  # of a file that states its shape

_WORKBOOK_EXPANSION = 10  # a sheet's XML against the same table as text
# With a larger share of unreadable cells, the column is misunderstood rather than dirty.
_MAX_UNREADABLE = 0.2
_BARE_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_PADDED = re.compile(r"\s*0\d")  # a code, such as 007
_KIND_TESTS = {
    "time": dates.is_time_of_day,  # first, since "6 PM" is also a number with a unit
    "number": numbers.is_number,
    "date": dates.is_date_or_time,
}


@dataclass(frozen=True, eq=False)
class Column:
    """A column as floats, with NaN for empty cells. Dates are seconds since 1970 (UTC)."""

    name: str
    values: NDArray[np.float64]
    is_date: bool = False
    is_time: bool = False  # a time of day or a duration, in seconds
    notes: tuple[str, ...] = ()  # what the user should hear of, such as unreadable cells
    # Seconds that each row's clock is ahead of UTC: its local time is `values + utc_offsets`.
    # None if no cell names a zone other than UTC.
    utc_offsets: NDArray[np.float64] | None = None
    unreadable: Sequence[int] = ()  # the rows that are NaN, although their cell says something
    # −1 where the truth is below the value, as for <0.05; 1 where it is above; 0 where it is
    # exact. None if all are exact.
    censored: NDArray[np.int8] | None = None


def read_table(
    content: bytes, name: str, *, max_bytes: int = MAX_TABLE_BYTES, **options: Any
) -> "Table":
    """Read an uploaded file. `name` is for messages; `options` are those of `ReadOptions`.

    The content decides how it is read, since names such as .xls often lie.
    """
    settings = ReadOptions(**options)
    source: TextFile | workbook.Sheet
    try:
        if content.startswith(b"\x1f\x8b"):
            content = _unzipped(content, max_bytes)
        _require_size(len(content), max_bytes)
        if content.startswith(workbook.SIGNATURES):
            source = workbook.Sheet(content, settings.sheet, _WORKBOOK_EXPANSION * max_bytes)
        else:
            source = TextFile(content, settings.encoding)
        layout = find_table(source, settings.header)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    names = unique_names(unguarded(np.array(list(layout.columns), dtype=object)).tolist())
    cells = Cells(dict(zip(names, map(unguarded, layout.columns.values()), strict=True)))
    notes = source.notes + layout.notes
    return Table(name, cells, layout.lines, notes, settings, source.separator, units=layout.units)


def read_table_file(path: str | Path, **options: Any) -> "Table":
    """Read a file on disk, which may be far larger than an upload."""
    path = Path(path)
    try:
        _require_size(path.stat().st_size, MAX_FILE_BYTES)
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    return read_table(path.read_bytes(), path.name, max_bytes=MAX_FILE_BYTES, **options)


@dataclass(eq=False, repr=False)
class Table:
    """Named columns as the user wrote them. A column is parsed when it is first asked for."""

    name: str
    cells: Cells
    lines: NDArray[np.int64] | None = None  # where each row stands in its file
    notes: list[str] = field(default_factory=list)  # what the reader skipped or decided
    options: ReadOptions = field(default_factory=ReadOptions)
    separator: str = ""
    # Where the format says so: the columns that are not measurements, with the id first.
    labels: tuple[str, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)  # from the line below the header
    utc_offsets: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)  # of a DataFrame
    source: Any = None  # a DataFrame, or what else a writer needs to give the same form back
    _parsed: dict[tuple[str, bool, bool], Column] = field(default_factory=dict, init=False)
    _kinds: dict[str, str] = field(default_factory=dict, init=False)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, name: str = "the table", **options: Any) -> "Table":
        """Wrap a DataFrame. An index with a name, dates or labels becomes the first column."""
        if frame.empty:
            raise ValueError(f"{name} has no data: its shape is {frame.shape}.")
        if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
            frame = frame.reset_index(allow_duplicates=True)
        names = unique_names([str(label) for label in frame.columns])
        cells = dict(zip(names, (_frame_cells(s) for _, s in frame.items()), strict=True))
        offsets = {
            name: (s.dt.tz_localize(None) - s.dt.tz_convert(None)).dt.total_seconds().to_numpy()
            for name, (_, s) in zip(names, frame.items(), strict=True)
            if isinstance(s.dtype, pd.DatetimeTZDtype)
        }
        settings, source = ReadOptions(**options), frame.set_axis(names, axis=1)
        return cls(name, Cells(cells), options=settings, utc_offsets=offsets, source=source)

    def __len__(self) -> int:
        return len(next(iter(self.cells.stored.values())))

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    @cached_property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(dict(self.cells))

    def where(self, row: int) -> str:
        """A row's place, in the words that help a user to find it."""
        if self.lines is not None:
            return f"line {self.lines[row]}"
        return f"sample {self.cells[self.labels[0]][row]!r}" if self.labels else f"row {row + 1}"

    def has(self, name: str) -> bool:
        return len(matching(name, self.cells)) == 1

    def find(self, name: str) -> str:
        """The column's real name, given it in any letter case and with or without its unit."""
        found = matching(name, self.cells)
        if len(found) > 1:
            raise ValueError(f"{self.name}: {name!r} could be {listed(found)}. Name one.")
        if not found:
            raise ValueError(
                f"{self.name} has no column {name!r}. Its columns are {listed(self.columns)}."
            )
        return found[0]

    def holds_dates(self, name: str) -> bool:
        return self._kind(name) == "date"

    def holds_times(self, name: str) -> bool:
        return self._kind(name) == "time"

    def holds_numbers(self, name: str) -> bool:
        return self._kind(name) == "number"

    def is_empty(self, name: str) -> bool:
        return not self.sample(name) if self.is_text(name) else self._kind(name) == "text"

    def numbers(self, column: str, *, packed_dates: bool = True, bounds: bool = False) -> Column:
        """Parse a column. With `packed_dates`, numbers like 19580329 are dates.

        Without `bounds`, a cell such as <0.05 is unreadable, so that it never passes for exact.
        """
        key = self.find(column), packed_dates, bounds
        if (other := self._parsed.get((*key[:2], not bounds))) and _is_exact(other):
            return other
        if key not in self._parsed:
            try:
                self._parsed[key] = self._parse(*key)
            except AmbiguousCell as error:
                error.args = (f"{self._cell(key[0], error.row)} {error}.",)
                raise
        return self._parsed[key]

    def readings(self, column: str) -> Column:
        """A column of measurements: numbers, some of which may be bounds."""
        return self.numbers(column, packed_dates=False, bounds=True)

    def usable_columns(self) -> list[str]:
        """The columns of numbers or dates, judged by a sample of their cells."""
        return [name for name in self.cells if self._kind(name) != "text"]

    def to_csv(
        self, extra: Mapping[str, ArrayLike] | None = None, fitted: Collection[str] = ()
    ) -> str:
        """Every row as CSV, then the `extra` columns, which keep their names in a clash.

        Cells are as written, except that the `fitted` columns get decimal points.
        """
        extra = extra or {}
        names = unique_names([*extra, *self.cells])[len(extra) :]
        own = (self.plain_cells(n) if n in fitted else self.written(n) for n in self.cells)
        return csv_text({**dict(zip(names, own, strict=True)), **extra})

    def typed(self, replaced: Mapping[str, NDArray[Any]]) -> pd.DataFrame:
        """For formats that have types: a DataFrame's own, or else dates, numbers and text."""
        return pd.DataFrame(
            {n: replaced[n] if n in replaced else self._typed(n) for n in self.cells}
        )

    def _typed(self, name: str) -> Any:
        if isinstance(self.source, pd.DataFrame):
            return self.source[name].array
        if not self.is_text(name):
            return self.cells[name]
        with suppress(ValueError):
            if self.holds_dates(name) and not (column := self.numbers(name)).unreadable:
                in_utc = column.utc_offsets is not None
                return pd.to_datetime(np.rint(column.values * 1e6), unit="us", utc=in_utc)
            cells = self.plain_cells(name)
            if self.holds_numbers(name) and not any(map(_PADDED.match, cells)):
                return pd.to_numeric(cells)
        return self.written(name)

    def written(self, name: str, rows: Any = slice(None)) -> NDArray[np.object_]:
        """A column's cells as text, or those of some rows."""
        if (cells := self.cells.stored[name]).dtype.kind in "SO":
            return decoded(cells[rows])
        if cells.dtype.kind == "M":
            text = (self.source[name] if name in self.utc_offsets else pd.Series(cells)).astype(str)
        else:
            text = cells.astype(str)
        return np.where(pd.isna(cells), "", text)[rows].astype(object)

    def plain_cells(self, name: str) -> NDArray[np.object_]:
        """A column as written, but with decimal points and without thousands separators."""
        cells = self.written(name)
        if not self.holds_numbers(name) or self._bare_numbers(name) is not None:
            return cells
        values = self.readings(name).values
        return np.array(list(map(_plain, cells.tolist(), values.tolist())), dtype=object)

    def sample(self, name: str) -> list[str]:
        """Up to 50 cells that are not blank, from all over the column."""
        cells = self.cells.stored[name]
        step = len(cells) // 200 + 1
        if not all(cells[::step]):  # a sparse column's few cells may lie between the steps
            cells = cells[cells != ("" if cells.dtype == object else b"")]
        spread = decoded(cells[:: len(cells) // 200 + 1])
        stripped = (c if isinstance(c, TypedNumber) else c.strip() for c in spread)
        sample = [cell for cell in stripped if cell.lower() not in self.blanks]
        return sample[:: len(sample) // 50 + 1]

    @cached_property
    def blanks(self) -> frozenset[str]:
        """The texts that mean "no value". Codes that are numbers are found by their value."""
        codes = (code.strip().lower() for code in self.options.missing)
        return numbers.BLANKS.union(code for code in codes if not numbers.is_number(code))

    def is_text(self, name: str) -> bool:
        return self.cells.stored[name].dtype.kind in "OS"

    def _kind(self, name: str) -> str:
        """What most cells hold: "number", "date", "time" or, failing those, "text"."""
        if name not in self._kinds:
            if self.is_text(name):
                sample = self.sample(name)
                fitting = (kind for kind, test in _KIND_TESTS.items() if _most(sample, test))
                self._kinds[name] = next(fitting, "text")
            else:
                kind = "date" if self.cells[name].dtype.kind == "M" else "number"
                self._kinds[name] = "text" if pd.isna(self.cells[name]).all() else kind
        return self._kinds[name]

    def _cell(self, name: str, row: int) -> str:
        cell = str(self.cells[name][row])[:40]
        return f"{self.name}, {self.where(row)}: {cell!r} in column {name!r}"

    def _parse(self, name: str, packed_dates: bool, bounds: bool) -> Column:
        is_date, is_time = self.holds_dates(name), self.holds_times(name)
        notes = []
        coded, offsets, sides = np.zeros(len(self), bool), None, np.zeros(len(self), np.int8)
        if is_time:
            values, offsets = dates.parse_times(self._stripped(name))
        elif is_date:
            values, offsets = self._parse_dates(name)
            if self.is_text(name) and any(map(dates.has_short_year, self.sample(name))):
                notes.append(f"Two-digit years in {name!r} were read as 1969 to 2068.")
        else:
            values, sides = self._parse_numbers(name)
            for code, side in self._number_codes:
                coded |= (values == code) & (sides == side)
            values[coded if bounds else coded | (sides != 0)] = np.nan
            packed = dates.packed_dates(values, self._title(name)) if packed_dates else None
            if packed is not None:
                values, is_date = packed, True
        values[np.isinf(values)] = np.nan
        unread = np.flatnonzero(np.isnan(values) & ~coded)
        cells = decoded(self.cells.stored[name][unread])
        bad = unread[[str(cell).strip().lower() not in self.blanks for cell in cells]]
        notes += self._account_for_gaps(name, values, bad, "date" if is_date else "number")
        if offsets is not None and not np.nan_to_num(offsets).any():
            offsets = None
        sides[np.isnan(values)] = 0
        censored = sides if sides.any() else None
        return Column(name, values, is_date, is_time, (*notes,), offsets, bad.tolist(), censored)

    def _title(self, name: str) -> str:
        return f"{name} {self.units.get(name, '')}"

    def _parse_dates(self, name: str) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
        stored = self.cells.stored[name]
        if stored.dtype.kind == "M":
            seconds = (stored - np.datetime64(0, "s")) / np.timedelta64(1, "s")
            return seconds, self.utc_offsets.get(name)
        if (iso := _parse_filled(stored, dates.parse_iso)) is not None:
            return iso, None
        likely = dates.order_in(self._title(name))
        return dates.parse_dates(self._stripped(name), self.options.date_order, likely)

    @cached_property
    def _number_codes(self) -> list[tuple[float, int]]:
        """Each one's value and side, since <0.05 as a code leaves 0.05 alone."""
        codes = [code.strip() for code in self.options.missing]
        values = (numbers.parse_numbers([c], numbers.decimal_mark([c]) or ".")[0] for c in codes)
        return list(zip(values, map(numbers.bound_side, codes), strict=True))

    def _stripped(self, name: str) -> list[str]:
        return [cell.strip() for cell in self.cells[name].tolist()]

    def _bare_numbers(self, name: str) -> NDArray[np.float64] | None:
        """The values of a column that needs no interpreting; None for any other."""
        stored = self.cells.stored[name]
        if not self.is_text(name):
            return stored.astype(float)
        in_doubt = self.separator == ";" or "," in self._marks_in_use
        if self.options.decimal == "comma" or (in_doubt and not self.options.decimal):
            return None
        return _parse_filled(stored, numbers.parse_bare)

    def _parse_numbers(self, name: str) -> tuple[NDArray[np.float64], NDArray[np.int8]]:
        """The values, and the side of each on which the truth lies."""
        if (bare := self._bare_numbers(name)) is not None:
            return bare, np.zeros(len(bare), np.int8)
        cells = self.cells[name]
        typed = np.array([isinstance(cell, TypedNumber) for cell in cells.tolist()])
        text = [cell.strip() for cell in np.where(typed, "", cells).tolist()]
        values = numbers.parse_numbers(text, self._decimal_mark(text))
        values[typed] = cells[typed].astype(float)
        return values, numbers.bound_sides(text)

    def _account_for_gaps(
        self, name: str, values: NDArray[np.float64], bad: NDArray[np.intp], kind: str
    ) -> list[str]:
        """Report a few unreadable cells, and refuse a column with many."""
        if not len(bad):
            return []
        good = int(np.count_nonzero(~np.isnan(values)))
        problem = f"{self._cell(name, bad[0])} is not a {kind}"
        remedy = (
            "Choose another column, write its cells like 12.5 or 2024-01-31, or set "
            "“Missing codes”."
        )
        cell = str(self.cells[name][bad[0]]).strip()
        if numbers.is_number(cell) and numbers.bound_side(cell):
            problem = f"{self._cell(name, bad[0])} is not an exact number"
        elif good and cell.isalpha():
            remedy = f"If it means that there is no value, set “Missing codes” to {cell[:40]!r}."
        elif cell.startswith("="):
            problem = f"{self._cell(name, bad[0])} is a formula without its result"
            remedy = workbook.RECALCULATE
        if len(bad) > max(_MAX_UNREADABLE * (good + len(bad)), good > 1):
            raise ValueError(
                f"{problem} ({len(bad):,} such of {good + len(bad):,} cells). {remedy}"
            )
        more = f", as do {len(bad) - 1:,} more in that column" if len(bad) > 1 else ""
        return [f"{problem}, so it counts as empty{more}."]

    def _decimal_mark(self, cells: list[str]) -> str:
        """Told by the user, by the column's own cells, or else by the rest of the table."""
        if self.options.decimal:
            return DECIMAL_MARKS[self.options.decimal]
        if mark := numbers.decimal_mark(cells):
            return mark
        row = numbers.first_with_two_readings(cells)
        if row is None:
            return "."
        elsewhere = self._marks_in_use
        if elsewhere == {"."} or (not elsewhere and "." in cells[row] and self.separator != ";"):
            return "."
        if elsewhere == {","} and (self.separator == ";" or "," in cells[row]):
            return ","
        point, comma = (numbers.parse_numbers([cells[row]], mark)[0] for mark in ".,")
        raise AmbiguousCell(
            f"could be {point:g} (point) or {comma:g} (comma). Set “Decimal mark”", row, "decimal"
        )

    @cached_property
    def _marks_in_use(self) -> set[str]:
        samples = map(self.sample, filter(self.is_text, self.columns[:200]))
        written = ([c for c in sample if not isinstance(c, TypedNumber)] for sample in samples)
        return set(filter(None, map(numbers.decimal_mark, written)))


def _is_exact(column: Column) -> bool:
    """Whether it reads the same with and without bounds."""
    return column.censored is None and not column.unreadable


def require_cells(count: int, name: str) -> None:
    if count > MAX_FILE_CELLS:
        raise ValueError(
            f"{name} has {count:,} cells, over the limit of {MAX_FILE_CELLS:,}. Split the file."
        )


def _require_size(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(
            f"the table is larger than the limit of {limit >> 20:,} MB. "
            "Remove the columns that you do not need, or split the file."
        )


def _unzipped(content: bytes, most_bytes: int) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) as file:
            size = file.seek(most_bytes + 1)  # counts the bytes, and keeps none
            _require_size(size, most_bytes)
            file.seek(0)
            return file.read(size + 1)  # up to the checksum
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"this .gz file is damaged ({error}).") from None


def _parse_filled(
    cells: NDArray[Any], parse: Callable[[NDArray[np.bytes_]], NDArray[np.float64] | None]
) -> NDArray[np.float64] | None:
    """Try a fast path on the filled cells of a column that is stored as bytes."""
    if cells.dtype.kind != "S":
        return None
    filled = cells.astype("S1").view(np.uint8) > 0
    if filled.all():
        return parse(cells)
    found = parse(cells[filled])
    if found is None:
        return None
    values = np.full(len(cells), np.nan)
    values[filled] = found
    return values


def _frame_cells(series: pd.Series) -> NDArray[Any]:
    series = series.infer_objects()
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    if isinstance(series.dtype, pd.DatetimeTZDtype):
        series = series.dt.tz_convert(None)
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind in "iuf" and series.hasnans:
        return series.to_numpy(dtype=float, na_value=np.nan)
    if series.dtype.kind in "iufM":
        return series.to_numpy(copy=True)
    cells = (TypedNumber.of(cell) if pd.api.types.is_float(cell) else str(cell) for cell in series)
    return np.where(series.isna(), "", np.array(list(cells), dtype=object))


def _plain(cell: str, value: float) -> str:
    """A number in the notation of programs. A bound, or one with a unit, stays as written."""
    is_plain = _BARE_NUMBER.fullmatch(cell) and float(cell) == value
    if (
        is_plain
        or value != value
        or numbers.has_unit(cell.strip())
        or numbers.bound_side(cell.strip())
    ):
        return cell
    return repr(value).removesuffix(".0")


def _most(sample: list[str], test: Callable[[str], bool]) -> bool:
    """Whether the test holds for over half of the sample; five cells that agree settle it."""
    few = {bool(test(cell)) for cell in sample[:: len(sample) // 5 + 1]}
    return few.pop() if len(few) == 1 else sum(map(test, sample)) > len(sample) / 2
