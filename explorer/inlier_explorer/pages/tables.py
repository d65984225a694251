"""What the pages that read tables share: the upload, how a file is read, and its preview.

A page derives from `TableExplorer` with `upload = file_upload()`, and its settings from
`FileSettings`. It lists `READING` in a group, hides `unused_reading()`, and passes each table
through `reading` before it uses it.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import pandas as pd
import param

from inlier_data.parsing import numbers
from inlier_data.parsing.cells import decoded
from inlier_data.parsing.notes import Routine
from inlier_data.parsing.workbook import sheet_names
from inlier_data.tables import MAX_TABLE_BYTES, Table, read_table
from inlier_explorer.player.explorer import Explorer
from inlier_explorer.player.settings import OWN, Column, OptionalInteger, Settings
from inlier_explorer.player.uploads import File, Loaded, Offer, Received, Upload
from inlier_explorer.protocol import events
from inlier_explorer.tables.groups import group_rows
from inlier_explorer.tables.network_columns import suggest_network

DETECT = {"decimal": "auto", "date_order": "auto"}  # how a new file is read
# The settings that decide which cells a file has, at the values for a new file.
LAYOUT = {"sheet": "", "header": None, "encoding": "auto", "missing": ""}
READING = (*LAYOUT, *DETECT)
MOST_GROUPS = 5000  # in the list of series
FIRST_SHEET = "First with data"
_NETWORK = Offer(
    "network",
    "This looks like many sensors on one clock. The Network page (NetworkExplorer) checks each "
    "against the others, and so finds drifts and offsets.",
    "Open it there",
)
ENCODINGS = {
    "Detect": "auto",
    "UTF-8": "utf-8-sig",
    "UTF-16": "utf-16",
    "Western": "cp1252",
    "Western (old Mac)": "mac-roman",
    "Western (DOS)": "cp850",
    "Central European": "cp1250",
    "Cyrillic": "cp1251",
    "Greek": "cp1253",
    "Turkish": "cp1254",
    "Hebrew": "cp1255",
    "Arabic": "cp1256",
    "Baltic": "cp1257",
    "Vietnamese": "cp1258",
    "Thai": "cp874",
    "Japanese": "cp932",
    "Chinese (simplified)": "gb18030",
    "Chinese (traditional)": "cp950",
    "Korean": "cp949",
}


class TableSettings(Settings):
    """What settles a file that can be read in two ways."""

    decimal = param.Selector(
        objects={"Detect": "auto", "Point: 1,234.5": "point", "Comma: 1.234,5": "comma"},
        label="Decimal mark",
        doc="Needed only where a number such as 1,234 can be read in two ways.",
    )
    date_order = param.Selector(
        objects={"Detect": "auto", "Day first": "dmy", "Month first": "mdy", "Year first": "ymd"},
        label="Date order",
        doc="Needed only where a date such as 01/02/2024 can be read in two ways.",
    )

    def reading(self, table: Table) -> Table:
        """The table, to be parsed as these settings say."""
        told = {option: getattr(self, option) for option in DETECT}
        told = {option: value for option, value in told.items() if value != "auto"}
        return replace(table, options=replace(table.options, **told)) if told else table


@dataclass(frozen=True)
class Refused:
    """In the place of a table that cannot be used as it was read. A run shows the reason."""

    reason: str

    def __len__(self) -> int:
        return 0


class FileSettings(TableSettings):
    """Also what settles where a file's table is, and how its text is encoded."""

    sheet = Column(label="Sheet", doc="The sheet of the workbook that holds the table.")
    header = OptionalInteger(
        None,
        bounds=(0, 100_000),
        label="Header line",
        doc="The line with the column names, or 0 if there is none. Empty finds it.",
    )
    encoding = param.Selector(
        objects=ENCODINGS, label="Encoding", doc="Needed only where letters come out wrong."
    )
    missing = Column(
        label="Missing codes", doc="A number or word in the file that means no value, such as -200."
    )

    def unused_reading(self) -> set[str]:
        """Those of `READING` that have no effect."""
        if self.source != OWN:
            return set(READING)
        return {"encoding"} if self.sheet else {"sheet"}

    def reading(self, table: Table) -> Table:
        if isinstance(table, Refused):
            raise ValueError(table.reason)
        if self.missing and not table.options.missing:  # a DataFrame is never read again
            table = replace(table, options=replace(table.options, missing=(self.missing,)))
        return super().reading(table)


@dataclass(frozen=True, eq=False, kw_only=True)
class _LoadedFile(Loaded):
    """A table with its file, so that it can be read again in another way."""

    file: File = field(repr=False)
    layout: Mapping[str, Any]
    sheets: Sequence[str]


def _read_file(file: File, layout: Mapping[str, Any] = LAYOUT) -> _LoadedFile:
    sheets: list[str] = []
    value: Table | Refused
    heading: Sequence[str] = ()
    try:
        sheets = sheet_names(file.content)
        value = read_table(
            file.content,
            file.name,
            sheet=layout["sheet"] if layout["sheet"] in sheets else None,
            header=layout["header"],
            encoding=None if layout["encoding"] == "auto" else layout["encoding"],
            missing=(layout["missing"],) if layout["missing"] else (),
        )
        summary, heading = loaded(value).summary, value.columns
    except ValueError as error:
        reason = f"{file.name}: {str(error).removeprefix(f'{file.name}: ')}"
        value, summary = Refused(reason), "not read"
    return _LoadedFile(
        file.name, summary, value, heading=heading, file=file, layout=layout, sheets=sheets
    )


def file_upload(label: str = "Upload a table", most: int = 1) -> Upload:
    """A file that cannot be read stays loaded, since a setting may mend it."""
    return Upload(
        label,
        f"CSV, TSV or xlsx, up to {MAX_TABLE_BYTES >> 20} MB. It is held in memory only.",
        ".csv,.tsv,.txt,.xlsx,.xls,.dat,.gz",
        lambda files: [*map(_read_file, files)],
        MAX_TABLE_BYTES,
        max_files=most,
        most=most,
    )


class TableExplorer(Explorer):
    """A page that reads its files again when one of the `LAYOUT` settings changes."""

    offers_network: ClassVar[bool] = False  # for a table that is plainly many series on one clock

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.settings.on_change(self._follow_layout)
        if "by" in self.settings.param:
            self.settings.param.watch(self._list_groups, ["source", "by"], onlychanged=False)

    def combine(self, loaded: Sequence[Loaded]) -> Received:
        values = [each.value for each in loaded]
        refusal = next((value for value in values if isinstance(value, Refused)), None)
        try:
            received = Received(None) if refusal is not None else super().combine(loaded)
        except ValueError as error:
            if not _files(loaded):
                raise
            refusal = Refused(str(error))
        tables = [value for value in values if isinstance(value, Table)]
        if refusal is not None:
            own = refusal if self.upload and self.upload.most == 1 else [refusal]
            columns = [n for n, p in self.settings.param.objects().items() if isinstance(p, Column)]
            blank = {name: "" for name in columns if name not in LAYOUT}
            shown = preview(tables[-1]) if tables else None
            received = Received(own, blank, shown, {name: [""] for name in blank})
        elif self.offers_network and len(tables) == 1 and suggest_network(tables[0]):
            received = replace(received, offer=_NETWORK)
        sheets = dict.fromkeys(name for each in _files(loaded) for name in each.sheets)
        choices = {"sheet": [FIRST_SHEET, *sheets], "missing": ["", *_possible_codes(tables)]}
        settings = {**received.settings, **LAYOUT, **DETECT, "sheet": FIRST_SHEET * bool(sheets)}
        return replace(received, settings=settings, choices={**received.choices, **choices})

    def standing(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """The list of missing codes is only a guess."""
        return {**super().standing(chosen), "missing": chosen.get("missing", "")}

    def _list_groups(self, *_events: Any) -> None:
        """The setting `group` chooses among the labels in the column `by`."""
        settings, table = self.settings, self.own
        if settings.source != OWN or not isinstance(table, Table):
            return
        groups = group_rows(table, settings.by) if table.has(settings.by) else {}
        labels = [label for (label,) in groups] or [""]
        choices = {**self.received.choices, "group": labels[:MOST_GROUPS]}
        self.received = replace(self.received, choices=choices)
        if settings.group not in labels:
            settings.group = labels[0]

    def _layout(self) -> dict[str, Any]:
        layout = {name: getattr(self.settings, name) for name in LAYOUT}
        return {**layout, "sheet": ""} if layout["sheet"] == FIRST_SHEET else layout

    def _follow_layout(self, *events: Any) -> None:
        layout = self._layout()
        stale = [each for each in _files(self.loaded) if each.layout != layout]
        if self.settings.source != OWN or not stale:
            return
        again: dict[Loaded, Loaded] = {
            each: replace(_read_file(each.file, layout), heading=each.heading) for each in stale
        }
        loaded = [again.get(each, each) for each in self.loaded]
        self.adopt(loaded, self.combine(loaded), is_reread=True)


def _files(loaded: Sequence[Loaded]) -> list[_LoadedFile]:
    return [each for each in loaded if isinstance(each, _LoadedFile)]


def _possible_codes(tables: Sequence[Table], most: int = 30) -> list[str]:
    """Cells that may mean "no value": words among numbers, and repeated extremes."""
    found: Counter[str] = Counter()
    for table in tables:
        for name in table.columns[:50]:
            step = len(table) // 2000 + 1
            cells = decoded(table.cells.stored[name][::step])
            counts = Counter(str(cell).strip().removesuffix(".0") for cell in cells)
            values = pd.to_numeric(pd.Series([*counts], [*counts]), errors="coerce").dropna()
            if values.empty:
                continue
            extremes = [cell for cell in (values.idxmin(), values.idxmax()) if counts[cell] > 1]
            others = (cell for cell in counts if cell not in values.index)
            words = [c for c in others if not (numbers.is_number(c) or c.lower() in numbers.BLANKS)]
            found.update({cell: counts[cell] for cell in extremes + words})
    told = [code for table in tables for code in table.options.missing]
    return list(dict.fromkeys(told + [cell for cell, _ in found.most_common(most)]))


def loaded(table: Table) -> Loaded:
    return Loaded(table.name, f"{len(table):,} × {len(table.columns):,}", table)


def from_frame(frame: pd.DataFrame, **roles: str | None) -> tuple[Table, dict[str, str]]:
    """A DataFrame as a table, with the real column name for each role that was given one."""
    table = Table.from_frame(pd.DataFrame(frame))
    return table, {role: table.find(str(name)) for role, name in roles.items() if name is not None}


def notices(notes: Sequence[str]) -> Iterator[events.Notice]:
    """Advice on the layout means that rows may have been fitted as samples when they are not."""
    for note in notes:
        yield events.Notice(note, warning="“Layout”" in note, routine=isinstance(note, Routine))


def preview(table: Table, rows: int = 4, columns: int = 30) -> events.Table:
    names = table.columns[:columns]
    cells = [
        [str(cell)[:40] for cell in decoded(table.cells.stored[name][:rows])] for name in names
    ]
    return events.Table(names, list(zip(*cells, strict=True)))
