"""From the bytes of a text file to numbered rows of cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data.parsing.cells import Row
from inlier_data.parsing.dates import is_date_or_time
from inlier_data.parsing.header import is_value

# In order of preference: a file with semicolons may hold commas too, but rarely the reverse.
_SEPARATORS = ("\t", ";", "|", ",")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MOST_CELL_BYTES = 200
_LINE = re.compile(r".*\n")
_DAY_AND_NUMBER = re.compile(r"\S*\d\s+[\d.]+")  # two cells, though the second may be an hour
_QUOTED = re.compile(r'(?<![^\s,;|])"((?:[^"]|"")*+)"(?![^\s,;|])')


class TextFile:
    """A table separated by commas, semicolons, tabs, bars or spaces."""

    def __init__(self, content: bytes, encoding: str | None) -> None:
        self.notes: list[str] = []
        text = self._decode(content, encoding).removeprefix("\ufeff")
        if "\0" in text[:8]:
            raise ValueError("this is not a text table. Save it as 'CSV UTF-8' or .xlsx.")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if "\0" in text:  # loggers pad with these after a power cut
            text = text.replace("\0", "")
        self._text = text if text[-1:] == "\n" != text[-2:-1] else text.rstrip("\n") + "\n"
        head = "\n".join(line[0][:-1][:2000] for line in islice(_LINE.finditer(self._text), 400))
        lines = _sample_lines(head)
        self.separator = _find_separator(lines)
        mark = re.escape(self.separator)
        # In `1, 2, "a"` the spaces belong to the separator; otherwise they belong to the cell.
        self._padded = self.separator == " " or bool(
            re.search(rf'{mark} +"[^"\n{mark}]', head)
            or not re.search(rf"{mark}[^ \n]", "\n".join(lines))
        )

    def _decode(self, content: bytes, encoding: str | None) -> str:
        from charset_normalizer import from_bytes

        if encoding:
            try:
                return content.decode(encoding)
            except (UnicodeError, LookupError) as error:
                raise ValueError(f"“Encoding” {encoding} does not fit ({error}).") from None
        # Its scores suit prose, not symbols and digits. So none rules an encoding out, and
        # cp1252, which fits nearly any bytes, comes last.
        matches = from_bytes(
            content, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False
        )
        match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
        if match is None:
            raise ValueError("this is not UTF-8, UTF-16 or Western text. Set “Encoding”.")
        if match.encoding == "cp1252":
            self.notes.append("Read as Western text (cp1252). Set “Encoding” if letters are wrong.")
        return str(match)

    def rows(self) -> Iterator[Row]:
        """Each row with the line that it starts on. A quote that opens no cell is kept as text."""
        unread = (line[0] for line in _LINE.finditer(self._text))
        if self.separator == " ":
            unread = (line.replace("\t", " ").strip() + "\n" for line in unread)
        taken: list[str] = []  # the lines of the row in hand
        put_back: list[str] = []

        def take() -> str | None:
            taken.append(put_back.pop() if put_back else next(unread, ""))
            return taken[-1] or None

        number, has_told = 1, False
        while True:
            reader = csv.reader(
                iter(take, None),  # type: ignore[arg-type]
                delimiter=self.separator,
                skipinitialspace=self._padded,
                strict=True,
            )
            try:
                for cells in reader:
                    if len(taken) > 1 and self._are_separate_rows(taken):
                        break
                    yield number, cells
                    number += len(taken)
                    taken.clear()
                else:
                    return
            except csv.Error:
                pass
            if not has_told:
                has_told = True
                self.notes.append(f'The stray quote (") on line {number} was kept as text.')
            yield number, self._split_around_stray_quotes(taken[0])
            number += 1
            put_back += [line for line in taken[:0:-1] if line]
            taken.clear()

    def _are_separate_rows(self, lines: list[str]) -> bool:
        """Whether lines between two quotes are rows of their own, as between two ditto marks."""
        first, *others = (
            [is_value(cell.strip()) for cell in self._split_around_stray_quotes(line)]
            for line in lines
            if line.strip()
        )
        alike = [len(row) == len(first) > 1 and any(np.logical_and(row, first)) for row in others]
        return sum(alike) > len(alike) / 2

    def _split_around_stray_quotes(self, line: str) -> list[str]:
        mark = re.escape(self.separator)
        cell = rf'(?:"((?!{mark})(?:[^"]|"")*)"|([^{mark}]*)){mark}' + " *" * self._padded
        found = re.findall(cell, line.rstrip("\n") + self.separator)
        return [quoted.replace('""', '"') or bare for quoted, bare in found]

    def columns(self, head: list[Row]) -> list[NDArray[np.bytes_]] | None:
        """All cells from the first of these rows on, at pandas' speed, if they are a plain grid."""
        if self._padded or len({len(cells) for _, cells in head}) > 1:
            return None
        mark, above = re.escape(self.separator), head[0][0] - 1
        inner_quote = rf'"(?<=[^"\n{mark}]")[^"\n{mark}]'
        if '"' in self._text and (self._text.count('"') % 2 or re.search(inner_quote, self._text)):
            return None
        content, separator = self._text.encode(), self.separator.encode()
        file = io.BytesIO(content)
        start = sum(map(len, islice(file, above)))
        sizes = np.array([list(map(len, cells)) for _, cells in head]).max(axis=0) + 4
        while sizes.max() <= _MOST_CELL_BYTES:
            file.seek(start)
            types = {place: f"S{size}" for place, size in enumerate(sizes)}
            try:
                frame = pd.read_csv(
                    file, sep=self.separator, header=None, dtype=types, na_filter=False
                )
            except ValueError:  # a row that is too long
                return None
            grid = [np.ascontiguousarray(frame[place], kind) for place, kind in types.items()]
            is_cut = np.array([c.view(np.uint8)[c.itemsize - 1 :: c.itemsize].any() for c in grid])
            if is_cut.any():
                sizes[is_cut] *= 3
                continue
            # Short rows, empty lines and cells of several lines show in the counts.
            quoted = sum(_count(cells, separator) for cells in grid) if b'"' in content else 0
            body = np.frombuffer(content, np.uint8, offset=start)
            rows, gaps = _count(body, b"\n"), _count(body, separator) - quoted
            return grid if rows == len(frame) and gaps == rows * (len(grid) - 1) else None
        return None


def _count(text: NDArray[Any], character: bytes) -> int:
    return int(np.count_nonzero(text.view(np.uint8) == ord(character)))


def _sample_lines(head: str) -> list[str]:
    """Rows from past any title, with each quoted cell reduced to a number or a word."""

    def reduced(quoted: re.Match[str]) -> str:
        return "0" if is_value(quoted[1].strip()) else "text"

    lines = [line.strip(" ") for line in _QUOTED.sub(reduced, head).split("\n")]
    filled = list(filter(None, lines))
    lines = [line for line in filled if not line.startswith("#")]
    if len(lines) < 2 and filled and filled[-1].startswith("#"):  # every row's label may start so
        lines = filled
    return lines[len(lines) // 2 :][-40:]


def _find_separator(lines: list[str]) -> str:
    def lines_split_by(separator: str) -> int:
        rows = (line.split(separator) for line in lines)
        return sum(len(row) > 1 and any(is_value(cell.strip()) for cell in row) for row in rows)

    counts = {separator: lines_split_by(separator) for separator in _SEPARATORS}
    most = max(counts.values())
    if most > 0.3 * len(lines):
        return next(separator for separator, count in counts.items() if count >= 0.6 * most)
    moments = (line for line in lines if not _DAY_AND_NUMBER.fullmatch(line))
    if lines_split_by(" ") > len(lines) / 2 and not any(map(is_date_or_time, moments)):
        return " "
    return max(reversed(_SEPARATORS), key=lambda mark: sum(mark in line for line in lines))
