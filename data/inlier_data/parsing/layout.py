"""Find the table among a file's rows: below its title, header and units, above its footnotes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress, islice, repeat, zip_longest
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from inlier_data.parsing.cells import Row, decoded
from inlier_data.parsing.dates import is_date_or_time
from inlier_data.parsing.header import Head, is_value
from inlier_data.parsing.names import unique_names
from inlier_data.parsing.notes import Routine
from inlier_data.parsing.numbers import has_unit, is_blank
from inlier_data.parsing.text import TextFile
from inlier_data.parsing.workbook import Sheet

_HEAD_ROWS = 300
_TOTAL = re.compile(r"((grand |sub)?totals?|sum):?", re.IGNORECASE)
SUMMARY = re.compile(
    rf"{_TOTAL.pattern}|(mean|average|avg|median|std\.? ?(dev|err)?|standard (deviation|error)):?",
    re.IGNORECASE,
)
# These are also names of states, elements and dogs.
_MAYBE_SUMMARY = re.compile(
    r"(s\.?d\.?|sem?|min(imum)?|max(imum)?|n|count|var(iance)?|cv|range):?", re.IGNORECASE
)


@dataclass(frozen=True)
class Layout:
    columns: dict[str, NDArray[Any]]
    lines: NDArray[np.int64]
    notes: list[str]
    units: dict[str, str]


def find_table(source: TextFile | Sheet, header_line: int | None) -> Layout:
    """Cut the table out of the rows. `header_line` is None to search for it, and 0 for none."""
    rows = (row for row in source.rows() if "".join(row[1]).strip())
    head = list(islice(rows, _HEAD_ROWS + (header_line or 0)))
    if not head:
        raise ValueError("the file is empty.")
    if source.separator == " ":  # in "# mjd mag", the sign is not a column
        head = [(n, [f"# {c[1]}", *c[2:]] if c[0] == "#" and c[1:] else c) for n, c in head]
    if head[0][1][0] == "TOA5" and header_line in (None, 2):
        # A Campbell logger: its details, the names, the units, and how each column was sampled.
        header: int | None = 1
        start = sum(line <= head[0][0] + 3 for line, _ in head)
    else:
        header, start = Head(head).locate(header_line)
    data = [cells for _, cells in head[start:]]
    if not data:
        raise ValueError("there are no rows of data below the header.")

    names = [] if header is None else _header_cells(head[header][1], data, source.separator)
    width = len(names) or Counter(map(len, data)).most_common(1)[0][0]
    skipped = [line for i, (line, _) in enumerate(head[:start]) if i != header]
    asides = _Asides.among(data, names, source.separator)
    columns = source.columns(head[start:]) if len(data[0]) == width else None
    if columns and not asides.any_in(columns):
        lines = head[start][0] + np.arange(len(columns[0]))
    else:
        columns, lines = _gather(chain(head[start:], rows), asides, width, skipped)
    end = _end_of_data(columns)
    if end == 0:
        raise ValueError("there are no rows of data below the header.")

    notes = _layout_notes(None if header is None else head[header], skipped + lines[end:].tolist())
    below = head[header + 1][1] if header is not None and header + 1 < start else []
    parts = zip(names or [""] * width, chain(below, repeat("")), columns, strict=False)
    kept = [(n, unit, cells[:end]) for n, unit, cells in parts if n.strip() or any(cells[:end])]
    names = unique_names([name for name, _, _ in kept])
    found = {name: cells for name, (_, _, cells) in zip(names, kept, strict=True)}
    units = {name: unit for name, (_, unit, _) in zip(names, kept, strict=True) if unit}
    return Layout(found, lines[:end], notes, units)


def _header_cells(cells: list[str], data: list[list[str]], separator: str) -> list[str]:
    names = [cells[0].lstrip("# ") or cells[0], *cells[1:]]
    # R leaves the column of row names out of the header.
    one_more = all(len(row) == len(names) + 1 and row[-1] for row in data)
    labels = {row[0] for row in data if not is_date_or_time(row[0])}
    return ["", *names] if one_more and separator != "," and len(labels) == len(data) else names


def _row(columns: list[NDArray[Any]], position: int) -> list[str]:
    cells = (column[position] for column in columns)
    return [cell.decode() if isinstance(cell, bytes) else cell for cell in cells]


@dataclass(frozen=True)
class _Asides:
    """Tells which lines among the data are comments, or the header once more."""

    names: list[str]
    separator: str
    holds_values: list[bool]  # for each column

    @classmethod
    def among(cls, data: list[list[str]], names: list[str], separator: str) -> Self:
        rows = [cells for cells in data if not cells[0].startswith("#")] or data
        spread = zip_longest(*rows[:: len(rows) // 20 + 1], fillvalue="")
        columns = ([c.strip() for c in cells if c.strip()] for cells in islice(spread, 40))
        return cls(names, separator, [sum(map(is_value, c)) > len(c) / 2 for c in columns])

    def any_in(self, columns: list[NDArray[np.bytes_]]) -> bool:
        """Whether any row is to be skipped, judged first by the start of its first cell."""
        starts = columns[0].astype("S1").view(np.uint8)
        odd = (starts <= ord("#")) | (columns[0] == "".join(self.names[:1]).encode())
        rows = (_row(columns, position) for position in np.flatnonzero(odd).tolist())
        return any(self.has(row) or not "".join(row).strip() for row in rows)

    def has(self, cells: list[str]) -> bool:
        if self.separator == " " and (cells[0] == "#" or cells[0].startswith("# ")):
            return True
        return cells == self.names or (cells[0].startswith("# ") and not self.is_labelled(cells))

    def is_labelled(self, cells: list[str]) -> bool:
        """Whether a row that starts with # is data, as that of a well named "# 4" is."""
        if self.holds_values[0]:
            return False
        others = [cell.strip() for cell in cells[1:]]
        values = list(compress(others, self.holds_values[1:]))
        is_whole = len(cells) >= len(self.holds_values) and any(others)
        return any(map(is_value, values)) or (is_whole and all(map(is_blank, values)))


def _gather(
    rows: Iterator[Row], asides: _Asides, width: int, skipped: list[int]
) -> tuple[list[NDArray[Any]], NDArray[np.int64]]:
    """The columns, and the line of each row of data. The other lines are added to `skipped`."""
    flat: list[str] = []
    lines, separator = [], asides.separator
    for line, cells in rows:
        if asides.has(cells):
            skipped.append(line)
            continue
        if len(cells) != width:
            is_short_row = len(cells) < width and separator != " " and asides.is_labelled(cells)
            is_comment = cells[0].startswith(("#", "```")) and not is_short_row
            if is_comment or not any(is_value(c.strip()) for c in cells):
                skipped.append(line)
                continue
            if "".join(cells[width:]).strip() or separator == " ":
                raise ValueError(
                    f"line {line} has {len(cells)} cells, but the table has {width} columns. "
                    f"Put quotes around any cell that holds {separator!r}, or set “Header line”."
                )
            cells = (cells + [""] * width)[:width]
        flat += cells
        lines.append(line)
    return list(np.array(flat, dtype=object).reshape(-1, width).T), np.array(lines, dtype=np.int64)


def _end_of_data(columns: list[NDArray[Any]]) -> int:
    """The number of rows above any summaries and footnotes."""
    end = len(columns[0])
    if end < 2:
        return end
    typical = [cell.strip() for cell in _row(columns, (end - 1) // 2)]
    candidates = []  # from the last row upwards: the position and text of the first filled cell
    for row in (_row(columns, position) for position in range(end - 1, 0, -1)):
        (column, word), *rest = [(i, c.strip()) for i, c in enumerate(row) if c.strip()]
        is_footnote = is_value(typical[0]) and not rest and " " in word and not is_value(word)
        if not (is_footnote or SUMMARY.fullmatch(word) or _MAYBE_SUMMARY.fullmatch(word)):
            break
        candidates.append((column, word, row))
    above = end - len(candidates)
    words = [word for _, word, _ in candidates]
    for column, word, row in candidates:
        labels = [cell.strip() for cell in decoded(columns[column][:above][-1000:])]
        if not is_value(typical[column]):  # among labels, "average" may be one more label
            names_rows = len(set(labels)) == len(labels)
            has_gaps = any(cell and not own for cell, own in zip(typical, row, strict=True))
            is_apart = names_rows or has_gaps or _TOTAL.fullmatch(word)
            is_new = word not in labels and words.count(word) == 1
            if not (is_apart and is_new and any(map(SUMMARY.fullmatch, words))):
                break
        end -= 1
    return end


def _layout_notes(header: Row | None, skipped: list[int]) -> list[str]:
    notes = []
    if header is None:
        notes.append(
            "Found no column names, so they are 'column 1', 'column 2' and so on. "
            "Set “Header line” if there are some."
        )
    elif all(is_value(c.strip()) and not has_unit(c.strip()) for c in header[1][1:] or header[1]):
        notes.append(
            f"Took the values on line {header[0]} as column names. "
            "Set “Header line” to 0 if they are data."
        )
    if skipped:
        shown = ", ".join(map(str, skipped[:5])) + (", …" if len(skipped) > 5 else "")
        notes.append(Routine(f"Skipped as titles, units, summaries or notes: line {shown}."))
    return notes
