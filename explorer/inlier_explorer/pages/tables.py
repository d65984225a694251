"""What the pages that read tables share: the upload, its settings and its preview."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import param

from inlier_data.tables import MAX_TABLE_BYTES, Table, read_table
from inlier_explorer.player import events
from inlier_explorer.player.settings import Settings
from inlier_explorer.player.uploads import File, Loaded, Upload

DETECT = {"decimal": "auto", "date_order": "auto"}  # how a new file is read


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


def upload(label: str = "Upload a table", most: int = 1) -> Upload:
    help_text = f"CSV, TSV or xlsx, up to {MAX_TABLE_BYTES >> 20} MB. It is held in memory only."
    accept = ".csv,.tsv,.txt,.xlsx,.dat,.gz"
    return Upload(label, help_text, accept, _read, MAX_TABLE_BYTES, max_files=most, most=most)


def _read(files: Sequence[File]) -> list[Loaded]:
    return [loaded(read_table(file.content, file.name)) for file in files]


def loaded(table: Table) -> Loaded:
    return Loaded(table.name, f"{len(table):,} × {len(table.columns):,}", table)


def from_frame(frame: pd.DataFrame, **roles: str | None) -> tuple[Table, dict[str, str]]:
    """A DataFrame as a table, with the real column name for each role that was given one."""
    table = Table.from_frame(pd.DataFrame(frame))
    return table, {role: table.find(str(name)) for role, name in roles.items() if name is not None}


def preview(table: Table, rows: int = 4, columns: int = 30) -> events.Table:
    names = table.columns[:columns]
    cells = [[str(cell)[:40] for cell in table.cells[name][:rows]] for name in names]
    return events.Table(names, list(zip(*cells, strict=True)))
