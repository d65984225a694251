"""Which rows of several tables are the same sample: found by an id column, or by their order."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from operator import eq
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from inlier_data.parsing.names import ID_NAME, listed, matching, plain_label, words
from inlier_data.parsing.notes import Routine
from inlier_data.tables import Table

Rows = NDArray[np.intp]

_COUNTER_NAME = re.compile(r"index|row|unnamed: 0|#", re.IGNORECASE)
_TAG_NAME = re.compile(r"\b(tag|no|nr|code|serial|ring|chip|animal|mouse|rat|specimen)$")
_EDGE_COLUMNS = 25  # a wide table's id, unless its name gives it away, is near one end
_FEWEST_ROWS = 10  # in fewer, measurements can look like ids by chance
_MOST_NUMBERINGS = 3  # more such columns are measurements, such as ranks
_CHANCE = 1e-3  # below it, shared whole numbers are taken for ids
_REMEDY = "Set “Id column”, or choose “Pair rows by order”."


class Kind(IntEnum):
    """What a column that tells rows apart holds. A later kind makes the better id."""

    COUNTER = 0
    DOUBTFUL_NUMBERS = 1  # not named as an id, and in row order or with repeats
    DATES = 2
    ID_IN_ROW_ORDER = 3
    NUMBERS = 4
    ID = 5


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    kind: Kind
    keys: set[Any]
    is_named: bool  # as an id is
    is_first: bool = False
    repeats: int = 0  # rows whose key an earlier row has

    @property
    def may_be_measured(self) -> bool:
        """Whole numbers are an id only if another table has much the same."""
        return self.kind in (Kind.DOUBTFUL_NUMBERS, Kind.NUMBERS)

    def overlap(self, other: "Candidate") -> float:
        return len(self.keys & other.keys) / max(min(len(self.keys), len(other.keys)), 1)

    def chance(self, other: "Candidate") -> float:
        """That two columns of measurements would share so many values, and repeat so few.

        Measurements coincide about as often within a table as between two of the same length.
        """
        shared, repeats = len(self.keys & other.keys), self.repeats + other.repeats
        between = 2 * len(self.keys) * len(other.keys) / (len(self.keys | other.keys) + shared) ** 2
        return float(bdtrc(shared - 1, shared + repeats, between)) if shared else 1.0


def find_ids(
    tables: Sequence[Table], given: Sequence[str | None], *, may_ask: bool = True
) -> list[str | None]:
    """Each table's id: the one given, the one that best matches the others', or else its own.

    Raises if whole numbers may be ids, and pairing the rows in another way would contradict them.
    """
    ids = [t.find(name) if name else None for t, name in zip(tables, given, strict=True)]
    if all(ids):
        return ids
    candidates = [_candidates(table, name) for table, name in zip(tables, ids, strict=True)]
    matches = []
    for first in candidates[0] if len(tables) > 1 else ():
        partners = [
            max(own, key=lambda c: _merit(first, c), default=None) for own in candidates[1:]
        ]
        if merit := min(_merit(first, partner) if partner else () for partner in partners):
            matches.append((merit, [first, *filter(None, partners)]))
    numbered = [match for match in matches if match[1][0].may_be_measured]
    if len(numbered) > _MOST_NUMBERINGS:
        matches = [match for match in matches if match not in numbered]
    best = max(matches, key=lambda match: match[0])[1] if matches else []
    if all(candidate.kind == Kind.COUNTER for candidate in best) and not any(ids):
        best = _shared_positions(tables) or best
    if may_ask and all(candidate.kind == Kind.COUNTER for candidate in best):
        _refuse_doubtful_ids(tables, candidates)
    if best:
        return [candidate.name for candidate in best]
    usable = ([c for c in own if not c.may_be_measured] for own in candidates)
    return [max(own, key=lambda c: c.kind).name if own else None for own in usable]


def numberings(table: Table) -> list[str]:
    """The columns of numbers that name rows, and so are not measurements."""
    named = [name for name in table.columns if _is_named(table, name)]
    found = [name for name in _at_edges(table) if _is_numbering(table, name)]
    if (first := _leading_tags(table)) and len(set(_keys(table, first))) > 0.9 * len(table):
        named.append(first)
    return named + (found if len(found) <= _MOST_NUMBERINGS else [])


def share_of_own_samples(
    table: Table, key: str | None, others: Sequence[tuple[Table, Any]]
) -> float:
    """The share of a table's ids that none of the other tables has in its id column."""
    if key is None or not all(name for _, name in others):
        return 0.0
    own = set(_keys(table, key))
    return len(own.difference(*(_keys(*other) for other in others))) / len(own)


def rows_by_id(tables: Sequence[Table], ids: Sequence[Any], notes: list[str]) -> list[Rows]:
    """For each table, every sample's row in it, or −1."""
    if len(tables) == 1:
        return [np.arange(len(tables[0]))]
    keys = [_keys(table, name) for table, name in zip(tables, ids, strict=True)]
    notes.append(Routine(f"Rows were matched by {' and '.join(map(repr, dict.fromkeys(ids)))}."))
    if all(own == keys[0] for own in keys):
        return [np.arange(len(table)) for table in tables]
    tally = Counter(key for own in keys for key in set(own))
    samples = list(dict.fromkeys(key for own in keys for key in own))
    rows = []
    for table, name, own in zip(tables, ids, keys, strict=True):
        place: dict[Any, int] = {}
        for row, key in enumerate(own):
            if key in place or key == "":
                fault = "is empty" if key == "" else f"repeats {table.where(place[key])}"
                cell = table.written(name)[row]
                raise ValueError(
                    f"{table.name}, {table.where(row)}: the id {cell!r} {fault}. Give that row "
                    f"its own {name!r}, or set another “Id column”, or “Pair rows by order”."
                )
            place[key] = row
        if all(tally[key] == 1 for key in own):
            raise ValueError(f"{table.name}: no id in {name!r} is in another table. {_REMEDY}")
        if len(own) < len(samples):
            notes.append(
                Routine(
                    f"{table.name} lacks {len(samples) - len(own):,} of the {len(samples):,} "
                    "samples; its cleaned table gains them, made up from the other views."
                )
            )
        rows.append(np.array([place.get(key, -1) for key in samples]))
    return rows


def rows_by_position(tables: Sequence[Table], notes: list[str]) -> list[Rows]:
    if len({len(table) for table in tables}) > 1:
        counts = ", ".join(f"{table.name} has {len(table):,}" for table in tables)
        raise ValueError(
            f"The tables have different numbers of rows: {counts}. Each row is one sample, so "
            "set an “Id column” for every table, or give them the same rows."
        )
    if len(tables) > 1:
        notes.append("Rows were paired by their order, not by an id column.")
    return [np.arange(len(table)) for table in tables]


def rows_of_samples(
    table: Table, key: str | None, views: Sequence[Table], ids: Sequence[Any], rows: Sequence[Rows]
) -> Rows:
    """Each of the views' samples' row in a table of labels, or −1. It may list more samples."""
    if key is None:
        return rows_by_position([table, max(views, key=len)], [])[0][rows[0]]
    place = {own: row for row, own in enumerate(_keys(table, key))}
    found = np.full(len(rows[0]), -1)
    for view, name, order in zip(views, ids, rows, strict=True):
        matches = np.array([place.get(own, -1) for own in _keys(view, name)])
        found[order >= 0] = matches[order[order >= 0]]
    if (found < 0).all():
        raise ValueError(f"{table.name}: no id in {key!r} is in another table. {_REMEDY}")
    return found


def refuse_contradicted_order(tables: Sequence[Table], features: Sequence[Sequence[str]]) -> None:
    """Labels such as a site and a season may name the rows together, and show them reordered."""
    first, *others = tables
    fitted = {name for own in features for name in own}
    names = [n for n in first.columns if n not in fitted and all(n in t.cells for t in others)]
    keys = [list(zip(*(_keys(table, name) for name in names), strict=True)) for table in tables]
    for table, own in zip(others, keys[1:], strict=True):
        if own != keys[0] and len({*own} & {*keys[0]}) > len(own) / 2:
            raise ValueError(
                f"{listed(names)} seem to name the rows, which {first.name} and {table.name} have "
                "in different orders. Add a column that joins them into one id, or choose “Pair "
                "rows by order”."
            )


def _shared_positions(tables: Sequence[Table]) -> list[Candidate]:
    """A column of decimals, such as a depth, of which all tables have much the same values."""
    found = []
    for name in _at_edges(tables[0]) if len(tables) > 1 else ():
        if not all(name in t.cells and t.holds_numbers(name) for t in tables):
            continue
        if whole_numbers(tables[0], name) is not None:
            continue
        keys = [_keys(table, name) for table in tables]
        alike = (sum(map(eq, k, keys[0])) / len(k) for k in keys if len(k) == len(keys[0]))
        if any(0.5 < share < 1 for share in alike):
            continue  # one measurement in one order, with a few cells corrected
        own = [Candidate(name, Kind.NUMBERS, set(each) - {""}, False) for each in keys]
        sizes = ((len(one.keys), len(table)) for one, table in zip(own, tables, strict=True))
        is_distinct = all(keys >= max(0.9 * rows, _FEWEST_ROWS) for keys, rows in sizes)
        if is_distinct and all(own[0].overlap(other) > 0.6 for other in own[1:]):
            found.append(own)
    return found[0] if 0 < len(found) <= _MOST_NUMBERINGS else []


def _refuse_doubtful_ids(tables: Sequence[Table], candidates: Sequence[list[Candidate]]) -> None:
    if len(tables) < 2:
        return
    numbers = [[c for c in own if c.may_be_measured] for own in candidates]
    suspects = [
        (first.name, other.name)
        for first in numbers[0]
        for other in numbers[1]
        if max(map(len, numbers)) <= _MOST_NUMBERINGS and first.chance(other) < 0.05
    ]
    leading = [_leading_tags(table) for table in tables[:2]]
    if leading[0] and leading[1] and matching(leading[0], [leading[1]]):
        suspects.append((leading[0], leading[1]))
    for ours, theirs in suspects:
        keys = _keys(tables[0], ours), _keys(tables[1], theirs)
        if keys[0] != keys[1]:
            raise ValueError(
                f"{ours!r} of {tables[0].name} and {theirs!r} of {tables[1].name} may be ids, but "
                f"they repeat or share too few values ({len({*keys[0]} & {*keys[1]}):,}) to be "
                f"sure. {_REMEDY}"
            )


def _leading_tags(table: Table) -> str | None:
    """The first column of numbers, if it looks like ear tags, and stands among decimals."""
    names = [n for n in _at_edges(table) if table.holds_numbers(n) and not _is_named(table, n)]
    if len(table) < _FEWEST_ROWS or len(names) < 3 or names[0] not in table.columns[:2]:
        return None
    whole = whole_numbers(table, names[0])
    if whole is None or len(set(whole)) < max(_FEWEST_ROWS, len(table) / 10):
        return None
    digits = np.char.str_len(whole.astype(str)) - len(".0")
    is_alike = np.median(digits) >= 4 and np.mean(digits == np.median(digits)) > 0.8
    if not (is_alike or _TAG_NAME.search(words(names[0]))):
        return None
    others = [whole_numbers(table, name) is not None for name in names[1:]]
    return names[0] if np.mean(others) < 0.25 else None


def _merit(first: Candidate, other: Candidate) -> tuple[float, ...]:
    """How well two tables' columns serve as one id; empty if they do not."""
    kinds, overlap = (first.kind, other.kind), first.overlap(other)
    same_name = bool(matching(first.name, [other.name]))
    if first.may_be_measured or other.may_be_measured:
        is_long = min(len(first.keys), len(other.keys)) >= _FEWEST_ROWS
        # Any dense column of counts overlaps a row counter.
        is_telling = is_long and (same_name or min(kinds) > Kind.COUNTER)
        fits = overlap > 0.8 and (is_telling or (same_name and first.is_first))
        # Many more pairs of columns have different names, so one of them is more often lucky.
        fits |= is_telling and first.chance(other) < (_CHANCE if same_name else _CHANCE**2)
    else:
        fits = overlap > 0.5 or (same_name and (overlap > 0 or first.is_named))
    named = first.is_named + other.is_named
    kind = max(kinds) if same_name else min(kinds)
    return (kind, overlap > 0.5, same_name, max(kinds), named, overlap) if fits else ()


def _candidates(table: Table, given: str | None) -> list[Candidate]:
    if known := given or next(iter(table.labels), None):
        return [Candidate(known, Kind.ID, set(_keys(table, known)), True)]
    edges = _at_edges(table)
    found = []
    for name in table.columns:
        is_named, is_numeric = _is_named(table, name), table.holds_numbers(name)
        if is_numeric and not is_named and name not in edges:
            continue
        # Nearly distinct: an id column with one slip should get a message, not be passed over.
        whole = whole_numbers(table, name)
        cells = table.cells.stored[name] if whole is None else whole
        distinct = len(set(cells.tolist()))
        is_distinct = distinct > 0.9 * len(cells)
        if not (is_named or (is_distinct and (whole is not None or not is_numeric))):
            continue
        in_order = whole is not None and whole[0] in (0, 1) and (np.diff(whole) == 1).all()
        is_counter = _COUNTER_NAME.fullmatch(name) or name == "column 1"
        if not is_distinct or (whole is not None and is_counter):
            kind = Kind.COUNTER
        elif table.holds_dates(name):
            kind = Kind.DATES
        elif is_named:
            kind = Kind.ID_IN_ROW_ORDER if in_order else Kind.ID
        elif not is_numeric:
            kind = Kind.ID
        else:
            kind = Kind.DOUBTFUL_NUMBERS if in_order or distinct < len(cells) else Kind.NUMBERS
        keys = set(_keys(table, name)) - {""}
        found.append(Candidate(name, kind, keys, is_named, name == edges[0], len(cells) - distinct))
    return found


def _is_named(table: Table, name: str) -> bool:
    is_index = name == "column 1" and "column 2" not in table.cells and len(table.cells) > 1
    return is_index or bool(ID_NAME.fullmatch(name))  # pandas and R write a nameless index


def _at_edges(table: Table) -> list[str]:
    names = table.columns
    return list(dict.fromkeys(names[:_EDGE_COLUMNS] + names[-_EDGE_COLUMNS:]))


def whole_numbers(table: Table, name: str) -> NDArray[np.float64] | None:
    """A column's filled cells, if those are most and all are whole.

    An array of floats has none, unless it is a DataFrame's way to leave some whole numbers out.
    """
    stored = table.cells.stored[name]
    if not table.holds_numbers(name) or (stored.dtype.kind == "f" and not np.isnan(stored).any()):
        return None
    try:
        values = table.numbers(name, packed_dates=False).values
    except ValueError:  # codes, not numbers
        return None
    values = values[~np.isnan(values)]
    return values if len(values) > len(table) / 2 and (values % 1 == 0).all() else None


def _is_numbering(table: Table, name: str) -> bool:
    """Whether the column holds each number of a range once, in any order."""
    whole = whole_numbers(table, name) if len(table) >= _FEWEST_ROWS else None
    return whole is not None and bool((np.diff(np.sort(whole)) == 1).all())


def _keys(table: Table, name: str) -> list[Any]:
    """Ids in a form that survives a spreadsheet: 007 is 7.0, and S1 is s1."""
    written = [*map(plain_label, table.written(name).tolist())]
    keys: list[Any] = [cell.casefold() for cell in written]
    if table.holds_dates(name) or table.holds_numbers(name):
        try:
            values = table.numbers(name).values.tolist()
        except ValueError:  # such as dates in an unknown order, which still match as text
            return written
        # Digits beyond a float's precision still tell ids apart.
        keys = [v if abs(v) < 2**53 else key for v, key in zip(values, keys, strict=True)]
    return keys if len(set(keys)) == len(set(written)) else written
