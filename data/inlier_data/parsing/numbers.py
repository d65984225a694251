"""Numbers as people write them: 1,234.5 and 1.234,5, 12 %, $3, (4.50) and <0.05."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

# Cells that say "no value", in lower case.
BLANKS = frozenset(
    {"", "-", "--", "---", "–", "—", ".", "..", "?", "na", "n/a", "n.a.", "nan", "nat", "<na>"}
    | {"null", "none", "missing", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
    | {"#null!", "#spill!", "#calc!"}
)

_SPACERS = " '’\u00a0\u202f\u2009"
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_SCALES = ("%", "‰", "k", "m", "b", "bn", "mio", "mn")
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩])"
_DRESSED = re.compile(
    rf"(?P<sign>[-+−–]?)(?P<prefix>{_CURRENCY}?)\s*(?P<inner_sign>[-−–]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_SPACERS}]*\d)?\.?(?:[eE][-+]?\d+)?)(?P<last_sign>-?)"
    rf"(?P<suffix>\s*(?:[%‰]|°[CF]?|{_CURRENCY})|\s+[^\W\d][\w/]{{0,5}})?"
)
_BOUND = re.compile(r"(?:(?P<below>=?[<＜≤⩽≦])|=?[>＞≥⩾≧])=?\s*")
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_GRAMMAR = {
    # Groups of two are Indian: 12,34,567.
    ".": re.compile(
        rf"(?:(?!0)\d{{1,3}}(?:,\d\d)*(?:[,{_SPACERS}]\d{{3}})+|\d*)(?:\.\d*)?{_EXPONENT}"
    ),
    ",": re.compile(rf"(?:(?!0)\d{{1,3}}(?:[.{_SPACERS}]\d{{3}})+|\d*)(?:,\d*)?{_EXPONENT}"),
}
_TO_PYTHON = {
    ".": str.maketrans("", "", "," + _SPACERS),
    ",": str.maketrans(",", ".", "." + _SPACERS),
}
_TWO_READINGS = re.compile(r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*")
_SAMPLE = 25
_FEW, _PIECE = 1000, 20_000  # cells: too few to gain from arrays; so many stay in the cache
_EXACT_DIGITS = 15
_POWERS_OF_TEN = (10 ** np.arange(_EXACT_DIGITS + 1, dtype=np.int64)).astype(float)


def is_blank(cell: str) -> bool:
    return cell.lower() in BLANKS


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(_possible_marks(cell))


def bound_side(cell: str) -> int:
    """−1 for a cell such as <0.05, whose truth is below its number, 1 for >100, and else 0."""
    match = _BOUND.match(cell)
    return 0 if match is None else -1 if match["below"] else 1


def bound_sides(cells: list[str]) -> NDArray[np.int8]:
    if not _BOUND.search("".join({cell[:2] for cell in cells})):
        return np.zeros(len(cells), np.int8)
    return np.array(list(map(bound_side, cells)), np.int8)


def has_unit(cell: str) -> bool:
    return _undress(cell)[2] != ""


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells call for; None if every cell can be read with both."""
    telling = (c for c in cells if ("." in c or "," in c) and not _TWO_READINGS.fullmatch(c))
    votes = Counter(m[0] for m in map(_possible_marks, islice(telling, _SAMPLE)) if len(m) == 1)
    return votes.most_common(1)[0][0] if votes else None


def first_with_two_readings(cells: Iterable[str]) -> int | None:
    """The position of the first cell like 1,234 or 1.234."""
    matches = (i for i, c in enumerate(cells) if _TWO_READINGS.fullmatch(c) and is_number(c))
    return next(matches, None)


def parse_numbers(cells: list[str], mark: str) -> NDArray[np.float64]:
    """The cells' values or limits, with NaN where one is no number in the column's usual unit."""
    plain = _parse_plain(cells, mark)
    if plain is not None:
        return plain
    values, units = np.full(len(cells), np.nan), np.full(len(cells), "", dtype=object)
    for row, cell in enumerate(cells):
        sign, digits, unit = _undress(cell)
        if digits and _GRAMMAR[mark].fullmatch(digits):
            values[row], units[row] = sign * float(digits.translate(_TO_PYTHON[mark])), unit
    read = ~np.isnan(values)
    if read.any():
        usual = Counter(units[read]).most_common(1)[0][0]
        # A bare 12 among dollars is 12 dollars, but a bare 0.5 among percentages may be 50%.
        bare_is_fine = (units == "") & (usual.lower() not in _SCALES)
        values[(units != usual) & ~bare_is_fine] = np.nan
    return values


def parse_bare(cells: NDArray[np.bytes_]) -> NDArray[np.float64] | None:
    """The fast path, for digits with a decimal point and nothing else; None for others."""
    if b"_" in cells.tobytes():  # float() accepts 1_000
        return None
    try:
        return np.concatenate(list(map(_floats, np.array_split(cells, len(cells) // _PIECE + 1))))
    except ValueError:
        return None


def _floats(cells: NDArray[np.bytes_]) -> NDArray[np.float64]:
    """As `astype(float)`, but five times as fast on short decimals such as -12.5.

    Their digits and their power of ten are both exact floats, so one division rounds rightly.
    """
    if len(cells) < _FEW or len(cells[0]) > _EXACT_DIGITS:
        return cells.astype(float)
    text = np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), -1).T.copy()
    digits = text - ord("0")
    is_digit, is_point, is_negative = digits < 10, text == ord("."), text[0] == ord("-")
    is_known = is_digit | is_point | (text == 0)
    is_known[0] |= is_negative
    whole, is_past_point = np.zeros(len(cells)), np.zeros(len(cells), bool)
    decimals = np.zeros(len(cells), np.uint8)
    for digit, counts, point in zip(digits * is_digit, is_digit, is_point, strict=True):
        whole *= counts * np.uint8(9) + np.uint8(1)
        whole += digit
        is_past_point |= point
        decimals += is_past_point & counts
    values = np.where(is_negative, -whole, whole) / _POWERS_OF_TEN.take(decimals, mode="clip")
    count, points = is_digit.sum(axis=0, dtype=np.uint8), is_point.sum(axis=0, dtype=np.uint8)
    others = ~is_known.all(axis=0) | (points > 1) | (count == 0) | (count > _EXACT_DIGITS)
    values[others] = cells[others].astype(float)
    return values


def _parse_plain(cells: list[str], mark: str) -> NDArray[np.float64] | None:
    """The fast path, for a column that holds only bare numbers and empty cells."""
    text = "\0".join(cells)
    if "_" in text or ("," if mark == "." else ".") in text:  # float() accepts 1_000
        return None
    if mark == ",":
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.array([np.nan if c.lower() in BLANKS else float(c) for c in cells])
    except ValueError:
        return None


def _undress(cell: str) -> tuple[float, str, str]:
    """Split a cell into sign, digits and unit. The digits are empty if it is not a number."""
    if not cell.isascii():
        cell = cell.translate(_FULL_WIDTH)
    if bound := _BOUND.match(cell):
        cell = cell[bound.end() :]
    bracketed = cell.startswith("(") and cell.endswith(")")  # an accountant's minus
    match = _DRESSED.fullmatch(cell[1:-1] if bracketed else cell)
    if match is None:
        return 1.0, "", ""
    negative = bracketed or match["sign"].strip("+") or match["inner_sign"] or match["last_sign"]
    unit = match["prefix"] + (match["suffix"] or "").strip()
    return -1.0 if negative else 1.0, match["digits"], unit


def _possible_marks(cell: str) -> list[str]:
    digits = _undress(cell)[1]
    return [mark for mark, grammar in _GRAMMAR.items() if digits and grammar.fullmatch(digits)]
