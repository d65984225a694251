"""Fitting one network of a table, in whichever process it is sent to."""

import warnings
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from inlier_explorer.tables.findings import finding_in
from inlier_explorer.tables.network_results import NetworkFit

Quantities = Mapping[str, Any]  # a table for each quantity


@dataclass(frozen=True, eq=False)
class NetworkTask:
    """All that a worker needs, without the table."""

    frames: Quantities
    verdicts: Quantities | None
    censored: Quantities | None
    settings: Mapping[str, Any]
    first_new: int = 0  # the step from which events are news
    is_alone: bool = False  # if so, the estimator may show its own progress

    def before_the_news(self) -> Self:
        def cut(tables: Quantities | None) -> Any:
            return tables and {name: own[: self.first_new] for name, own in tables.items()}

        frames = {name: own.iloc[: self.first_new] for name, own in self.frames.items()}
        verdicts, censored = cut(self.verdicts), cut(self.censored)
        return replace(self, frames=frames, verdicts=verdicts, censored=censored, first_new=0)


def fit_network(task: NetworkTask) -> NetworkFit:
    try:
        fit = _fit(task)
    except ValueError as error:
        return NetworkFit(finding_in(error) or str(error))
    except Exception as error:  # whatever one network does, the others are kept
        return NetworkFit(f"{type(error).__name__}: {error}")
    return replace(fit, events=fit.events.assign(is_new=_are_new(fit.events, task)))


def _fit(task: NetworkTask) -> NetworkFit:
    from inlier_solvers import SensorNetwork  # slow to load, so bad input is refused first

    model, stated = SensorNetwork(**task.settings), (task.verdicts, task.censored)
    with warnings.catch_warnings(action="ignore"):  # the model keeps those that matter
        if task.is_alone:
            model.fit(task.frames, *stated)
        else:
            deque(model.iterate(task.frames, *stated), maxlen=0)
    return NetworkFit.of(model, task.frames)


def _are_new(events: pd.DataFrame, task: NetworkTask) -> NDArray[np.bool_]:
    """An event that began earlier and goes on is news too, unless the earlier readings showed it.

    A slow drift is found only some time after its start.
    """
    is_new = events["end"].to_numpy() >= task.first_new
    going_on = np.flatnonzero(is_new & (events["start"].to_numpy() < task.first_new))
    if not len(going_on) or (earlier := fit_network(task.before_the_news())).error:
        return is_new
    known = earlier.events[earlier.events["kind"] != "spike"]
    for at, event in zip(going_on, events.iloc[going_on].itertuples(), strict=True):
        is_alike = (known["kind"] == "silent") == (event.kind == "silent")
        overlaps = (known["sensor"] == event.sensor) & (known["end"] >= event.start)
        is_new[at] = not (is_alike & overlaps).any()
    return is_new
