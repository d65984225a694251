"""Points from `fit` and `denoise` to `network`, for a table that is many series on one clock."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from inlier_data.tables import Table
from inlier_explorer.tables.network_columns import suggest_network


def network_hint(path: Path, table: Table, x: Sequence[str] = ()) -> list[str]:
    """A message, or none. `x`, if given, is what the user fits against."""
    columns = suggest_network(table)
    if columns is None or not set(x) <= set(columns.time):
        return []
    flags = [("--time", name) for name in columns.time]
    flags += [("--sensor", name) for name in columns.sensor]
    words = ["inlier-lab", "network", str(path), *(word for pair in flags for word in pair)]
    return [
        f"{table.name} holds many series on one clock. If they are sensors, this checks them "
        "against each other and over time, and so also finds drifts and offsets:\n"
        f"  {shlex.join(words)} --out network"
    ]
