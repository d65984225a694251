"""/field: a dense map, its uncertainty and the suspect readings, from scattered readings."""

from collections.abc import Sequence
from typing import Any, ClassVar

import pandas as pd

from inlier_data.tables import Table
from inlier_explorer.pages import tables
from inlier_explorer.pages.field import exports
from inlier_explorer.pages.field.readings import FEWEST_READINGS
from inlier_explorer.pages.field.run import refit, run
from inlier_explorer.pages.field.settings import FieldSettings
from inlier_explorer.player.uploads import Received
from inlier_explorer.tables.columns import suggest_roles

QUICK_READINGS = 3000


class FieldExplorer(tables.TableExplorer):
    """Watch `RobustGP` map a 2-D field. Give a DataFrame and column names to map your own.

    Other keyword arguments are the page's settings, such as `source="tissue"`.
    """

    route = "field"
    settings_type = FieldSettings
    plot_names = (
        "readings", "map", "verdicts", "doubt", "scores", "plain_map", "suspects", "flagged",
    )  # fmt: skip
    upload = tables.file_upload()
    downloads: ClassVar = {
        "The map and its uncertainty (CSV)": exports.map_file,
        "Readings with their results (CSV)": exports.rows_file,
        "Python code that repeats the fit": exports.script_file,
    }
    run = staticmethod(run)
    refit = staticmethod(refit)
    model_of = staticmethod(lambda outcome: outcome.awaited("gp"))

    def __init__(
        self,
        frame: pd.DataFrame | None = None,
        x: str | None = None,
        y: str | None = None,
        value: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        if frame is not None:
            table, columns = tables.from_frame(frame, x=x, y=y, value=value)
            self.load([tables.loaded(table)], **suggest_roles(table, columns))
            self.settings.readings(table)  # a bad column fails here, not later in the page

    @staticmethod
    def is_heavy(settings: FieldSettings, table: Table | None) -> bool:
        size = settings.n_spots if settings.source == "tissue" else len(table or ())
        return size > QUICK_READINGS or (settings.n_inducing or 0) > 256

    @staticmethod
    def receive(values: Sequence[Table]) -> Received:
        (table,) = values
        if len(table) < FEWEST_READINGS:
            raise ValueError(f"{table.name} has {len(table)} rows; a map needs {FEWEST_READINGS}.")
        roles = suggest_roles(table, {})
        choices = dict.fromkeys(roles, table.columns)
        return Received(table, roles, tables.preview(table), choices)
