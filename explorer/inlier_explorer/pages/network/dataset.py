"""The network that /network fits: generated or real, and then spoiled; or the user's own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_data import networks, samples
from inlier_data.parsing.names import words
from inlier_data.tables import Table
from inlier_explorer.pages.flags.listing import fingerprint
from inlier_explorer.pages.network.settings import DRAGGED, GENERATED, NetworkSettings
from inlier_explorer.player.settings import OWN
from inlier_explorer.tables.network import Network, TableNetworks
from inlier_explorer.tables.network_columns import NetworkColumns
from inlier_solvers.core.arrays import Array

GEOGRAPHIC = ("longitude", "latitude")
_COORDINATES = {
    GEOGRAPHIC: ("lon|long|lng|longitude", "lat|latitude"),
    ("easting", "northing"): ("easting", "northing"),
}


@dataclass(frozen=True, eq=False)
class Dataset:
    """What is drawn and scored. Arrays are (times, sensors)."""

    x: Array  # the times as Bokeh counts them, which is milliseconds for dates
    values: Array
    names: tuple[str, ...]
    places: Array | None = None  # (sensors, 2)
    place_labels: tuple[str, ...] = ()
    injections: Sequence[networks.Injection] = ()
    is_wrong: NDArray[np.bool_] | None = None  # of a real network, only what was injected
    truth: Array | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """`network` is the one of `tables` that is fitted."""

    tables: TableNetworks
    network: Network
    data: Dataset
    identity: str  # of the readings, before any drag


def make_problem(settings: NetworkSettings, table: Table | None) -> Problem:
    return own_problem(settings, table) if settings.source == OWN else _example(settings)


def own_problem(settings: NetworkSettings, table: Table | None) -> Problem:
    if table is None:
        raise ValueError("There is no table yet: press “Upload a table”.")
    tables = TableNetworks.from_table(settings.reading(table), settings.columns())
    chosen = (one for one in tables.networks if [*one.group.values()] == [settings.group])
    network = next(chosen, tables.networks[0])
    data = _with_places(_drawn(network), network)
    return Problem(tables, network, data, fingerprint(data.names, data.x, data.values))


def _example(settings: NetworkSettings) -> Problem:
    if settings.source == GENERATED:
        example = networks.make_network(
            settings.n_sensors,
            settings.n_times,
            settings.shared,
            settings.noise,
            settings.outlier_ratio,
            settings.faults,
            settings.seed,
        )
    else:
        example = _vlinder().with_faults(settings.faults, settings.seed)
    identity, (times, sensors) = (
        fingerprint(settings.source, example.table.to_numpy()),
        example.table.shape,
    )
    kinds = list(DRAGGED.values())
    for sensor, first, last, kind in ([*map(int, drag)] for drag in settings.drags):
        # A drag on what other settings have since taken away does nothing.
        if (
            0 <= sensor < sensors
            and 0 <= first <= last
            and first < times
            and 0 <= kind < len(kinds)
        ):
            example = example.spoiled(kinds[kind], sensor, first, min(last + 1, times))
    table = Table.from_frame(example.table.rename_axis("time").reset_index(), settings.source)
    tables = TableNetworks.from_table(table, NetworkColumns(["time"], values=[*example.table]))
    (network,), places = tables.networks, example.coordinates
    assert places is not None
    data = replace(
        _drawn(network),
        places=places.to_numpy(),
        place_labels=tuple(places.columns),
        injections=example.injections,
        is_wrong=example.is_wrong,
        truth=example.truth if settings.source == GENERATED else None,
    )
    return Problem(tables, network, data, identity)


@cache
def _vlinder() -> networks.Network:
    readings, places = samples.vlinder()
    (frame,) = TableNetworks.from_table(readings).networks[0].frames().values()
    columns = {name: places.numbers(name).values for name in GEOGRAPHIC}
    return networks.Network.of(
        frame, pd.DataFrame(columns, places.written("station")).loc[frame.columns]
    )


def _drawn(network: Network) -> Dataset:
    names = tuple(sensor.name for sensor in network.sensors)
    return Dataset(network.times * (1000 if network.time.is_date else 1), network.values, names)


def _with_places(data: Dataset, network: Network) -> Dataset:
    """A long table may give each row's coordinates."""
    table = network.table
    numeric = [
        name for name in table.columns if network.columns.sensor and table.holds_numbers(name)
    ]
    for labels, patterns in _COORDINATES.items():
        found = [[name for name in numeric if re.fullmatch(p, words(name))] for p in patterns]
        if all(found):
            axes = pd.DataFrame({at: table.numbers(own[0]).values for at, own in enumerate(found)})
            places = np.array([axes.iloc[sensor.rows].median() for sensor in network.sensors])
            # Several quantities at one station would hide each other.
            if np.isfinite(places).all() and len(np.unique(places, axis=0)) == len(places):
                return replace(data, places=places, place_labels=labels)
    return data
