"""What can be set on /network."""

from collections.abc import Mapping
from typing import Any, ClassVar

import param

from inlier_explorer.pages import choices
from inlier_explorer.pages.tables import READING, FileSettings
from inlier_explorer.player.settings import (
    FILES,
    OWN,
    Clicks,
    Column,
    Columns,
    Group,
    OptionalNumber,
    Pinned,
)
from inlier_explorer.tables.network_columns import NetworkColumns

GENERATED, VLINDER = "generated", "vlinder"
NETWORK, ALONE, NO_TIME = "network", "alone", "no-time"
# Links hold a drag's fault by its place here, so add to the end.
DRAGGED = {
    "A drift": "drift",
    "An offset": "offset",
    "A gain error": "gain",
    "A frozen sensor": "stuck",
    "An outage": "outage",
}
_GENERATOR = ("n_sensors", "n_times", "shared", "noise", "outlier_ratio")
_SPOILING = ("faults", "drag", "drags", "seed")
_COLUMNS = ("time", "sensor", "readings", "quantity", "ignore", "by", "group")
_MORE_MODEL = ("scale", "period", "lowest", "highest", "max_gap")


class NetworkSettings(FileSettings):
    source = param.Selector(
        objects={"Generated": GENERATED, "Thermometers in Flanders": VLINDER, "Your table": OWN},
        label="Data",
        doc="A network whose truth is known, a real one, or the table that you uploaded.",
    )
    n_sensors = param.Integer(
        12, bounds=(2, 50), label="Sensors", doc="How many sensors watch the same weather."
    )
    n_times = param.Integer(
        720,
        bounds=(100, 20_000),
        softbounds=(100, 2000),
        step=20,
        label="Hours",
        doc="The length of the record. Each sensor reads once an hour.",
    )
    shared = param.Number(
        0.95,
        bounds=(0, 1),
        step=0.01,
        label="Shared signal",
        doc="The share of each sensor's signal that the others see too. The rest is its own.",
    )
    noise = param.Number(
        0.05,
        bounds=(0.01, 1),
        step=0.01,
        label="Noise level",
        doc="The scatter of good readings, in standard deviations of the signal.",
    )
    outlier_ratio = param.Number(
        0.01,
        bounds=(0, 0.3),
        step=0.01,
        label="Outlier ratio",
        doc="The share of all readings that are single spikes.",
    )
    faults = param.ListSelector(
        ["drift", "stuck", "outage"],
        objects={
            "drift": "drift",
            "offset": "offset",
            "gain": "gain",
            "frozen": "stuck",
            "outage": "outage",
            "storm": "storm",
        },
        label="Events",
        doc="Each strikes one sensor for a while, but for the storm: all see that, and it is real.",
    )
    drag = param.Selector(
        objects=dict(DRAGGED),
        label="A drag adds",
        doc="Drag along the chosen sensor's readings to spoil that stretch in this way.",
    )
    drags = Clicks(
        4,  # the sensor, the first and last step, and the place of the fault in `DRAGGED`
        label="Dragged faults",
        doc="Take back the faults that you have dragged onto the sensors.",
    )
    seed = choices.seed()

    time = Columns(label="Time", doc="The column of dates or numbers; or a date and a time of day.")
    sensor = Columns(
        label="Sensor", doc="In a long table, the column that names each row's sensor."
    )
    readings = Columns(
        label="Readings", doc="The columns to check. With none, all that hold readings."
    )
    quantity = Column(
        label="Quantity", doc="In a long table, a column that says what each row measures."
    )
    ignore = Columns(label="Leave out", doc="Columns or sensors that are not to be checked.")
    by = Column(label="Group by", doc="The column that tells several networks apart, if any.")
    group = Column(label="Network", doc="Which of the table's networks to fit.")

    model = param.Selector(
        objects={"Both papers": NETWORK, "Each sensor alone": ALONE, "No time": NO_TIME},
        label="Model",
        doc="Compare SensorNetwork with a RobustGP for each sensor, or with MultiViewSubspace.",
    )
    scale = param.Selector(
        objects={"Automatic": "auto", "Linear": "linear", "Square root": "sqrt", "Logarithm": "log",
                 "Degrees": "degrees"},
        label="Scale",
        doc="On which scale the noise is even. Degrees is for directions, such as the wind's.",
    )  # fmt: skip
    period = OptionalNumber(
        None,
        bounds=(0, 1e15),
        label="Period",
        doc="The length of a season, in the time's units (days for dates). 0 is none.",
    )
    lowest = OptionalNumber(
        None, bounds=(-1e300, 1e300), label="Lowest valid", doc="A reading below this is wrong."
    )
    highest = OptionalNumber(
        None, bounds=(-1e300, 1e300), label="Highest valid", doc="A reading above this is wrong."
    )
    max_gap = OptionalNumber(
        None,
        bounds=(0, 1e15),
        label="Longest fill",
        doc="Longer gaps stay empty. In the time's units (hours for dates). Empty fills them all.",
    )
    pinned = Pinned("model", *_MORE_MODEL)

    groups = (
        Group("Data", ("source", FILES, *_COLUMNS, *_GENERATOR, *_SPOILING)),
        Group("Model", ("model", "pinned")),
        Group("Reading the file", READING),
        Group("More model settings", _MORE_MODEL, folded=True),
    )
    unspoiled: ClassVar[dict[str, Any]] = {"faults": [], "drags": []}
    columns_in_use = _COLUMNS
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Every kind of fault": {"faults": [*DRAGGED.values(), "storm"]},
        "One sensor misses a drift": {
            "n_sensors": 8, "n_times": 480, "shared": 0.98, "outlier_ratio": 0, "seed": 2,
            "faults": ["drift"], "model": ALONE, "pinned": {"model": NETWORK},
        },
        "Without time, an offset hides": {
            "faults": ["offset"], "model": NO_TIME, "pinned": {"model": NETWORK},
        },
        "A storm is real": {"faults": ["storm"]},
        "Sensors that share little": {"shared": 0.3},
        "Real thermometers that freeze": {"source": VLINDER, "faults": []},
    }  # fmt: skip

    def hidden(self) -> set[str]:
        if self.source == OWN:
            names = {*_GENERATOR, *_SPOILING} | (set() if self.by else {"group"})
            names |= set() if self.sensor else {"quantity"}
        else:
            names = {*_COLUMNS, *(() if self.source == GENERATED else _GENERATOR)}
        return names | self.unused_reading() | set(() if self.model == NETWORK else _MORE_MODEL)

    def implied(self, changes: Mapping[str, Any]) -> Mapping[str, Any]:
        """A rival comes with the network's model pinned beside it. Drags belong to their data."""
        implied: dict[str, Any] = {"drags": []} if "source" in changes else {}
        beside = {"model": NETWORK}
        if changes.get("model") in (ALONE, NO_TIME) and not self.pinned:
            implied["pinned"] = beside
        elif changes.get("model") == NETWORK and self.pinned == beside:
            implied["pinned"] = {}
        return implied

    def columns(self) -> NetworkColumns:
        return NetworkColumns(
            time=self.time.splitlines(),
            sensor=self.sensor.splitlines(),
            values=self.readings.splitlines(),
            quantities=self.quantity.splitlines() if self.sensor else [],
            ignore=self.ignore.splitlines(),
            by=self.by.splitlines(),
        )
