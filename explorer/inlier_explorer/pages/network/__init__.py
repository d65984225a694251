"""/network: `SensorNetwork` on a generated network, a real one or the user's table."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar

import pandas as pd

from inlier_data.parsing.names import unique_names
from inlier_data.tables import Table
from inlier_explorer.pages import tables
from inlier_explorer.pages.network import closer, exports
from inlier_explorer.pages.network.dataset import own_problem
from inlier_explorer.pages.network.run import refit, run
from inlier_explorer.pages.network.settings import ALONE, GENERATED, NetworkSettings
from inlier_explorer.player.settings import OWN
from inlier_explorer.player.uploads import Received
from inlier_explorer.tables.groups import group_rows
from inlier_explorer.tables.network_columns import NetworkColumns

QUICK_CELLS = 15_000
MOST_CHOICES = 2_100  # in a drop-down list
_LISTS = ("time", "sensor", "readings", "ignore")


class NetworkExplorer(tables.TableExplorer):
    """Watch `SensorNetwork` check each sensor against the others.

    `table` is your own data: a DataFrame with a column for each sensor, whose index or `time`
    column is the time; or a long one, with `sensor` and `readings` columns. Columns that are not
    named are found. Other keyword arguments are the page's settings, such as `n_sensors=20`.
    """

    route = "network"
    settings_type = NetworkSettings
    plot_names = ("map", "sensor", "factors", "loadings", "elbo", "scores", "visits")
    upload = tables.file_upload()
    downloads: ClassVar = {exports.RESULTS_LABEL: exports.results_file}
    replays_scrub = True
    run = staticmethod(run)
    refit = staticmethod(refit)
    tap = staticmethod(closer.tap)
    detail = staticmethod(closer.detail)
    compare = staticmethod(closer.compare)
    compared_in = staticmethod(closer.compared_in)
    model_of = staticmethod(lambda outcome: outcome.awaited("answer").model)

    def __init__(self, table: pd.DataFrame | None = None, **settings: Any) -> None:
        for name in _LISTS:
            if isinstance(settings.get(name), list | tuple):
                settings[name] = "\n".join(map(str, settings[name]))
        super().__init__(**settings)
        if table is not None:
            frame, told = _with_its_time(pd.DataFrame(table), bool(settings.get("time")))
            self.load([tables.loaded(Table.from_frame(frame))], **told)
            own_problem(self.settings, self.own)  # a bad column fails here, not later in the page

    @staticmethod
    def is_heavy(settings: NetworkSettings, table: Table | None) -> bool:
        if settings.source == OWN and isinstance(table, Table):
            return len(table) * len(table.columns) > QUICK_CELLS
        is_large = settings.n_sensors * settings.n_times > QUICK_CELLS
        return is_large or settings.source != GENERATED or settings.model == ALONE

    @staticmethod
    def receive(values: Sequence[Table]) -> Received:
        (table,) = values
        names = table.columns[:MOST_CHOICES]
        choices = {name: ["", *names] for name in (*_LISTS, "quantity", "by")}
        settings = {**dict.fromkeys(choices, ""), "group": ""}
        with suppress(ValueError):  # the run says what is missing
            found = NetworkColumns().completed(table, [])
            settings |= {"time": "\n".join(found.time), "sensor": "\n".join(found.sensor)}
            settings["quantity"] = found.quantity_column or ""
            if found.sensor:
                sensors = [" ".join(labels) for labels in group_rows(table, found.sensor)]
                choices["ignore"] = ["", *sensors[:MOST_CHOICES], *names]
        return Received(table, settings, tables.preview(table), choices)


def _with_its_time(frame: pd.DataFrame, is_named: bool) -> tuple[pd.DataFrame, dict[str, str]]:
    """An index of times becomes a column. So do row numbers, if no column holds the time."""
    if frame.index.nlevels > 1:
        return frame.reset_index(), {}
    if frame.index.name is None and frame.index.dtype.kind in "iu":
        with suppress(ValueError):
            if is_named or NetworkColumns().completed(Table.from_frame(frame), []).time:
                return frame, {}
    name = unique_names([*map(str, frame.columns), str(frame.index.name or "time")])[-1]
    return frame.rename_axis(name).reset_index(), {} if is_named else {"time": name}
