"""Tell the row of column names from titles, export details, units and data."""

import re

import numpy as np
from numpy.typing import NDArray

from inlier_data.parsing.cells import Row
from inlier_data.parsing.dates import is_date_or_time
from inlier_data.parsing.numbers import bound_side, is_blank, is_number

_HEAD_COLUMNS = 40
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[°%/²³µ^$€£].*|[-–]|units?|[kmcnu]?(m|g|s|l|v|a|w|n|j|pa|hz|wh)|h|hr|min|sec|d"
    r"|seconds|minutes|hours|volts|met(er|re)s|celsius|kelvin|degrees|counts"
    r"|days?|years?|deg ?[cf]?|[cfk]|pp[mb]v?|mag|hpa|m?bar|db|rpm|psi|usd|eur|utc|y{2,4}-.*"
    r"|[dmy]{1,4}([-/.]?[dmy]{1,4}){2}( .*)?|hh?:mm.*",
    re.IGNORECASE,
)


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date_or_time(cell)


class Head:
    """The first rows of a file, with each cell classed as a value, text or blank."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        width = min(_HEAD_COLUMNS, max(len(cells) for _, cells in rows))
        self.cells = [[c.strip() for c in (cells + [""] * width)[:width]] for _, cells in rows]
        self.filled = np.array([[bool(cell) for cell in row] for row in self.cells])
        self.value = np.array([[is_value(cell) for cell in row] for row in self.cells])
        self.text = ~self.value & [[not is_blank(cell) for cell in row] for row in self.cells]
        body = np.flatnonzero(self.value.any(axis=1))
        body = body[len(body) // 2 :]
        self.used = np.asarray(self.filled[body].any(axis=0))
        self.numeric = self.value[body].sum(axis=0) > self.text[body].sum(axis=0)
        self.has_value = np.asarray(self.value[:, self.numeric].any(axis=1))
        self.has_word = np.asarray(self.text[:, self.numeric].any(axis=1))

    def locate(self, header_line: int | None) -> tuple[int | None, int]:
        """The positions of the header, if any, and of the first row of data."""
        header = self._find_header() if header_line is None else self._at_line(header_line)
        start = 0 if header is None else header + 1
        if self.numeric.any():
            # Below a header only units are skipped; without one, a title is.
            while start < len(self.rows) and not self.has_value[start]:
                if not (self._is_aside(start) or self._continues(header, start)):
                    break
                start += 1
        return header, start

    def _continues(self, header: int | None, row: int) -> bool:
        """Whether a name reaches down into this row, as a merged cell's does."""
        pairs = zip(self.cells[row], self.cells[header or 0], strict=True)
        return header is not None and any(cell and cell == name for cell, name in pairs)

    def _is_aside(self, row: int) -> bool:
        cells = self.rows[row][1]
        if len(cells) == 1 or not "".join(cells).strip("-: "):
            return True
        has_label = self.text[row, self.used & ~self.numeric].any() and self.filled[row].sum() > 1
        return bool(self.has_word[row] and (not has_label or self._is_units(row)))

    def _at_line(self, line: int) -> int | None:
        lines = [number for number, _ in self.rows]
        if line and line not in lines:
            raise ValueError(f"line {line}, given as the header, is empty or past the end.")
        return lines.index(line) if line else None

    def _find_header(self) -> int | None:
        if not self.numeric.any():
            return 0
        wide = self.filled[:, self.used].sum(axis=1) > self.used[1:].sum() / 2
        if self.used.sum() > 1:
            wide &= self.filled[:, 1:].any(axis=1)  # a title fills the first cell only
        is_data = wide & self.has_value & ~self.has_word
        # "Latitude,52.1" above the header looks like data too, but few such lines come in a row.
        sure = (
            row
            for row in np.flatnonzero(is_data)
            if self.value[row, self.filled[row].argmax()] or is_data[row : row + 12].all()
        )
        end = next(sure, len(self.rows) - 1)
        named = [int(row) for row in np.flatnonzero(wide & self.has_word) if row < end]
        named = [
            r for r in named if not (r - 1 in named and self._adjoins(r) and self._is_units(r))
        ]
        if named:  # a row of data with a word in it is not a second header
            named = [row for row in named if not self._is_spoilt_data(row, named[0], is_data)]
        first = int(is_data.argmax())
        if named:
            best = max(named, key=lambda row: (self._name_count(row), row))
            if self.used.sum() > 2 and best - 1 in named and self._is_second_line(best):
                best -= 1
            best = self.cells.index(self.cells[best])
            is_full = self.filled[best, self.used].mean() > 0.5
            if is_full or not self._names_by_value(first):
                return best
        return first if self._names_by_value(first) else None

    def _is_spoilt_data(self, row: int, earlier: int, is_data: NDArray[np.bool_]) -> bool:
        if self.value[row, 0] and self.value[row].sum() >= self.text[row].sum():
            return not self._names_by_value(row)
        follows_data = row > earlier and is_data[row - 1]
        has_gap = self.rows[row][0] > self.rows[row - 1][0] + 1
        return follows_data and not has_gap and self._name_count(row) <= self._name_count(earlier)

    def _is_second_line(self, row: int) -> bool:
        """Whether the line above names as many columns, so that this one holds units or data."""
        return self._adjoins(row) and self._name_count(row - 1) == self._name_count(row)

    def _adjoins(self, row: int) -> bool:
        """Whether the line above is laid out like this one, which a title with commas is not."""
        (above, upper), (line, lower) = self.rows[row - 1 : row + 1]
        below = self.rows[min(row + 1, len(self.rows) - 1)][0]
        is_prose = [all(cell.startswith(" ") for cell in cells[1:2]) for cells in (upper, lower)]
        is_wider = any(upper[max(len(lower), len(self.rows[-1][1])) :])
        return line - above <= max(below - line, 1) and not is_wider and is_prose != [True, False]

    def _name_count(self, row: int) -> int:
        return len(set(np.array(self.cells[row])[self.text[row] & self.used]))

    def _is_units(self, row: int) -> bool:
        units = [bool(_UNIT.fullmatch(cell)) for cell in self.cells[row] if cell]
        return sum(units) >= len(units) / 2 and self._name_count(row - 1) >= len(units)

    def _names_by_value(self, row: int) -> bool:
        """Whether the row names columns by values, such as years, dates or wavelengths."""

        def numbers(position: int) -> NDArray[np.float64]:
            cells = np.array(self.cells[position])[self.numeric & self.value[row]]
            try:
                return np.array([float(cell.replace(",", ".")) for cell in cells])
            except ValueError:
                return np.empty(0)

        def are_years(values: NDArray[np.float64]) -> bool:
            return bool(np.isin(values, np.arange(1800, 2101)).all())

        names = numbers(row)
        others = [numbers(other) for other in range(row + 1, min(row + 9, len(self.rows)))]
        if not others:
            return False
        dated = [is_date_or_time(c) and not is_number(c) for c in self.cells[row]] & self.numeric
        if dated.sum() > 1 and all(map(is_number, np.array(self.cells[row + 1])[dated])):
            return True
        bounds = [
            {c for c in self.cells[r] if bound_side(c)} for r in range(row, row + len(others) + 1)
        ]
        if len(bounds[0]) > 1 and not any(bounds[1:]):  # classes, such as "<63 µm" and ">63 µm"
            return not any(is_value(c) for c in set(self.cells[row]) - bounds[0])
        if len(names) < 2:
            return False
        if are_years(names) and np.diff(names).all():
            return not any(len(other) and are_years(other) for other in others)
        if np.array_equal(names, np.arange(len(names))):  # as pandas names them
            return len(names) > 2 or all((other % 1).any() for other in others)
        steps = np.diff(names)
        if len(names) > 2 and steps[0] != 0 and np.allclose(steps, steps[0]):
            return not any(len(o) > 2 and np.allclose(np.diff(o, 2), 0) for o in others)
        return len(names) > 7 and all(steps > 0) and not any(all(np.diff(o) > 0) for o in others)
