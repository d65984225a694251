"""A user's verdicts on readings and cells: their file, and the estimators' `verdicts=` arrays.

A verdict names its readings by the data's own x, coordinates or labels, never by row number, so
it survives added and reordered rows. Where two disagree, the later holds. docs/pages/review.md
gives the format.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inlier_data.parsing.names import matching, plain_label
from inlier_data.tables import Column
from inlier_explorer.tables.groups import labels_in
from inlier_explorer.tables.regression import Array, TableProblem

FORMAT, VERSION = "inlier-lab verdicts", 1
MAX_BYTES = 20 * 2**20
CODES = {"right": 1.0, "wrong": 0.0, "open": math.nan}  # "open" hands a reading back to the model

Verdict = dict[str, Any]  # one entry of the file, checked
Rows = NDArray[np.intp]

_ROW_KEYS = {"verdict", "column", "group", "at", "value"}
_CELL_KEYS = {"verdict", "view", "sample", "column", "value"}
_DIGITS = 1e-14  # a spreadsheet keeps 15 significant digits
_INSTANT = 1e-6  # seconds; dates are written to the microsecond
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class LabelledViews(Protocol):
    """Views with the names of their rows and columns, as `TableViews` has them."""

    @property
    def names(self) -> Sequence[str]: ...
    @property
    def views(self) -> Sequence[Array]: ...
    @property
    def features(self) -> Sequence[Sequence[str]]: ...
    @property
    def labels(self) -> Any: ...


@dataclass(frozen=True)
class Verdicts:
    """Verdicts in the order given. Adding two gives the first's, then the second's."""

    entries: tuple[Verdict, ...] = ()

    def __len__(self) -> int:
        return len(self.entries)

    def __add__(self, later: "Verdicts") -> "Verdicts":
        return Verdicts(self.entries + later.entries)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        with Path(path).open("rb") as file:
            return cls.from_json(file.read(MAX_BYTES + 1), Path(path).name)

    @classmethod
    def from_json(cls, content: bytes | str, name: str = "The verdict file") -> Self:
        if len(content) > MAX_BYTES:
            raise ValueError(f"{name} is over {MAX_BYTES // 2**20} MB, the limit for verdicts.")
        try:
            stored = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{name} is not a verdict file, which is JSON: {error}.") from None
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise ValueError(f'{name} is not a verdict file: it lacks "format": "{FORMAT}".')
        if stored.get("version") != VERSION:
            raise ValueError(
                f"{name} has format version {stored.get('version')!r}, and this release reads "
                f"version {VERSION}. Upgrade Inlier Lab."
            )
        return cls.from_entries(stored.get("verdicts"), name)

    @classmethod
    def from_entries(cls, entries: Any, name: str = "The verdicts") -> Self:
        """From the file's list of "verdicts", which is checked."""
        if not isinstance(entries, list | tuple):
            raise ValueError(f'{name}: "verdicts" must be a list.')
        for number, entry in enumerate(entries, 1):
            try:
                _check(entry)
            except ValueError as error:
                raise ValueError(f"{name}, verdict {number}: {error}.") from None
        return cls(tuple(entries))

    def without_repeats(self) -> "Verdicts":
        """Of several verdicts on the very same readings, only the last, which is what holds."""
        last: dict[str, Verdict] = {}
        for entry in reversed(self.entries):
            last.setdefault(json.dumps({**entry, "verdict": ""}, sort_keys=True), entry)
        return Verdicts(tuple(reversed(last.values())))

    def to_json(self) -> str:
        """The file's text, with a line for each verdict."""
        lines = ",\n".join(f"  {json.dumps(entry, ensure_ascii=False)}" for entry in self.entries)
        return f'{{"format": "{FORMAT}", "version": {VERSION}, "verdicts": [\n{lines}\n]}}\n'

    @classmethod
    def on_rows(
        cls,
        problem: TableProblem,
        rows: ArrayLike,
        verdict: str,
        group: Mapping[str, str] | None = None,
    ) -> Self:
        """One verdict on these rows of `problem.X`. With one input, neighbours become a range."""
        chosen = np.zeros(len(problem.y), bool)
        chosen[np.asarray(rows, dtype=np.intp)] = True
        common = {"verdict": verdict, "column": problem.y_column.name}
        shared = {**common, "group": dict(group)} if group else common
        entries: list[Verdict] = []
        if len(problem.x_columns) == 1:
            column, x = problem.x_columns[0], problem.X[:, 0]
            for first, last in _whole_stretches(x, chosen):
                ends = [_written(column, first), _written(column, last)]
                entries.append({**shared, "at": {column.name: ends}})
                chosen &= (x < first) | (x > last)
        for place, value in zip(problem.X[chosen], problem.y[chosen], strict=True):
            at = {c.name: _written(c, x) for c, x in zip(problem.x_columns, place, strict=True)}
            entries.append({**shared, "at": at, "value": float(value)})
        return cls.from_entries(entries)

    @classmethod
    def on_cell(
        cls, data: LabelledViews, view: int | None, sample: int, feature: int | None, verdict: str
    ) -> Self:
        """A verdict on one cell; with no `feature`, on the sample in that view, or in all."""
        entry: Verdict = {"verdict": verdict, "sample": str(data.labels[sample])}
        if view is not None:
            entry["view"] = data.names[view]
            if feature is not None:
                entry["column"] = data.features[view][feature]
                if np.isfinite(value := data.views[view][sample, feature]):
                    entry["value"] = float(value)
        return cls.from_entries([entry])

    def for_rows(self, problem: TableProblem) -> Array | None:
        """`RobustGP.fit`'s `verdicts`, or None if they leave every row to the model."""
        known = np.full(len(problem.y), np.nan)
        for index, rows in self.rows(problem):
            known[rows] = CODES[self.entries[index]["verdict"]]
        return None if np.isnan(known).all() else known

    def for_cells(self, data: LabelledViews) -> list[Array | None] | None:
        """`MultiViewSubspace.fit`'s `verdicts`, or None if they leave every cell to the model."""
        known: dict[int, Array] = {}
        for index, view, cells in self.cells(data):
            if view not in known:
                known[view] = np.full(data.views[view].shape, np.nan)
            known[view][cells] = CODES[self.entries[index]["verdict"]]
        known = {view: array for view, array in known.items() if not np.isnan(array).all()}
        return [known.get(view) for view in range(len(data.views))] if known else None

    def matched(self, data: TableProblem | LabelledViews) -> set[int]:
        """The indices of the verdicts that name anything in `data`."""
        found = self.rows(data) if isinstance(data, TableProblem) else self.cells(data)
        return {index for index, *_ in found}

    def confirmed(self, data: TableProblem | LabelledViews) -> dict[int, bool]:
        """For each verdict at whose place `data` has a value, whether that is its "value"."""
        places = Verdicts(tuple(without(entry, "value") for entry in self.entries))
        if isinstance(data, TableProblem):
            found = {index: data.y[rows] for index, rows in places.rows(data)}
        else:
            found = {index: data.views[view][cells] for index, view, cells in places.cells(data)}
        return {
            index: bool(_equal(values, self.entries[index]["value"]).any())
            for index, values in found.items()
            if not np.isnan(values).all()
        }

    def notes(self, fitted: Iterable[TableProblem | LabelledViews]) -> list[str]:
        """What to tell the user, if some verdicts match nothing in all that is `fitted`."""
        unused = set(range(len(self))).difference(*map(self.matched, fitted))
        if not unused:
            return []
        first = without(self.entries[min(unused)], "verdict")
        return [
            f"{len(unused):,} of {len(self):,} verdicts match nothing in these data, and are not "
            f"used (first: {json.dumps(first, ensure_ascii=False)})."
        ]

    def rows(self, problem: TableProblem) -> Iterator[tuple[int, Rows]]:
        """Each verdict that matches any rows of X, with those rows."""
        names = [column.name for column in problem.x_columns]
        y_name, columns = problem.y_column.name, problem.table.cells
        order = np.argsort(problem.X[:, 0], kind="stable")
        ordered = problem.X[order, 0]
        groups: dict[str, NDArray[Any]] = {}
        for index, entry in enumerate(self.entries):
            if entry.keys() & {"sample", "view"}:
                continue
            if matching(entry.get("column", y_name), columns) != [y_name]:
                continue
            limits = {}
            for name, place in entry.get("at", {}).items():
                if len(found := matching(name, names)) == 1:
                    axis = names.index(found[0])
                    if _is_date(place) == problem.x_columns[axis].is_date:
                        limits[axis] = _limits(place)
            if len(limits) < len(entry.get("at", {})):
                continue
            low, high = limits.get(0, (-np.inf, np.inf))
            rows = order[ordered.searchsorted(low) : ordered.searchsorted(high, "right")]
            for axis, (low, high) in limits.items():
                rows = rows[(low <= problem.X[rows, axis]) & (problem.X[rows, axis] <= high)]
            if "value" in entry:
                rows = rows[_equal(problem.y[rows], entry["value"])]
            for name, label in entry.get("group", {}).items():
                if name not in groups and problem.table.has(name):
                    groups[name] = labels_in(problem.table, problem.table.find(name), problem.rows)
                rows = (
                    rows[groups[name][rows] == plain_label(label)] if name in groups else rows[:0]
                )
            if len(rows):
                yield index, rows

    def cells(self, data: LabelledViews) -> Iterator[tuple[int, int, tuple[Rows, Any]]]:
        """Each verdict that matches any cells, with a view and an index into it."""
        samples: dict[str, list[int]] = {}
        loosely: dict[str, list[int]] = {}
        for row, label in enumerate(data.labels):
            samples.setdefault(plain_label(label), []).append(row)
            loosely.setdefault(_loose_label(label), []).append(row)
        columns = [{name: i for i, name in enumerate(own)} for own in data.features]
        for index, entry in enumerate(self.entries):
            if entry.keys() & {"at", "group"}:
                continue
            if is_on_column(entry):
                named = np.arange(len(data.labels))
            else:
                alike = loosely.get(_loose_label(entry["sample"]), [])
                named = np.array(
                    samples.get(plain_label(entry["sample"]), alike * (len(alike) == 1))
                )
            for view, name in enumerate(data.names if len(named) else ()):
                column = columns[view].get(entry["column"]) if "column" in entry else slice(None)
                if entry.get("view", name) != name or column is None:
                    continue
                rows = named
                if "value" in entry:
                    rows = rows[_equal(data.views[view][rows, column], entry["value"])]
                if len(rows):
                    yield index, view, (rows, column)


def is_on_column(entry: Verdict) -> bool:
    """Whether it is on all of a column's readings or cells."""
    return not entry.keys() & {"at", "sample"}


def decided_by(problem: TableProblem, known: Array | None) -> NDArray[np.object_]:
    """For each row of the table: "user", "model", or nothing if it was not fitted."""
    words = np.full(len(problem.table), "", dtype=object)
    words[problem.rows] = "model" if known is None else np.where(np.isnan(known), "model", "user")
    return words


def _whole_stretches(x: Array, chosen: NDArray[np.bool_]) -> list[tuple[float, float]]:
    """The ranges of x, over two values or more, in which every reading is chosen."""
    values, position = np.unique(x, return_inverse=True)
    is_whole = np.bincount(position, ~chosen) == 0
    edges = np.flatnonzero(np.diff(is_whole, prepend=False, append=False)).reshape(-1, 2)
    return [(values[first], values[end - 1]) for first, end in edges if end - first > 1]


def _written(column: Column, x: float) -> float | str:
    if not column.is_date:
        return float(x)
    return (_EPOCH + timedelta(seconds=float(x))).replace(tzinfo=None).isoformat()


def _loose_label(label: Any) -> str:
    """Tables that are matched may spell an id differently: S1 and s1, or 007 and 7.0."""
    return plain_label(label).casefold().lstrip("0").removesuffix(".0")


def without(entry: Verdict, key: str) -> Verdict:
    return {name: value for name, value in entry.items() if name != key}


def _equal(values: Array, value: float) -> NDArray[np.bool_]:
    return np.abs(values - value) <= _DIGITS * abs(value)


def _is_date(place: Any) -> bool:
    return isinstance(place[0] if isinstance(place, list) else place, str)


def _limits(place: Any) -> tuple[float, float]:
    """The least and greatest x that a value, or a range of two, covers."""
    first, last = place if isinstance(place, list) else (place, place)
    if not _is_date(place):
        return first - _DIGITS * abs(first), last + _DIGITS * abs(last)
    is_whole_day = len(last) <= len("2000-01-01")
    return _seconds(first) - _INSTANT, _seconds(last) + (
        86_400 - 2 * _INSTANT if is_whole_day else _INSTANT
    )


def _seconds(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f"{text!r} is not a date such as 2024-03-09T14:30; write numbers without quotes"
        ) from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= np.finfo(float).max.item()


def _check(entry: Any) -> None:
    if not isinstance(entry, dict) or not entry.keys() & {"at", "sample", "column"}:
        raise ValueError('give either "at" for readings, "sample" for cells, or a "column" alone')
    is_on_cells = "at" not in entry and entry.keys() & {"sample", "view"}
    known = _CELL_KEYS if is_on_cells else _ROW_KEYS
    if unknown := entry.keys() - known:
        raise ValueError(f"{min(unknown)!r} is not one of {', '.join(sorted(known))}")
    if entry.get("verdict") not in tuple(CODES):
        raise ValueError(f'"verdict" is {entry.get("verdict")!r}; give {", ".join(CODES)}')
    group = entry.get("group", {})
    if not isinstance(group, dict):
        raise ValueError('"group" must name columns, as in {"site": "A"}')
    if not all(type(label) in (str, int) for label in [entry.get("sample", ""), *group.values()]):
        raise ValueError("write the label of a sample or group in quotes")
    if not all(isinstance(entry.get(key, ""), str) for key in ("column", "view")):
        raise ValueError("write the name of a column or view in quotes")
    is_on_one = "at" in entry or {"sample", "column"} <= entry.keys()
    if "value" in entry and not (_is_number(entry["value"]) and is_on_one):
        raise ValueError('"value" must be the number in one reading or cell')
    if "at" in entry:
        if not isinstance(entry["at"], dict) or not entry["at"]:
            raise ValueError('"at" must name the inputs, as in {"x": 1.5}')
        for name, place in entry["at"].items():
            ends = place if isinstance(place, list) else [place, place]
            alike = all(map(_is_number, ends)) or all(isinstance(end, str) for end in ends)
            if len(ends) != 2 or not alike:
                raise ValueError(f"{name!r} must be a number, a date, or a range [first, last]")
            low, high = _limits(place)
            if low > high:
                raise ValueError(f"the range of {name!r} ends before it starts")
