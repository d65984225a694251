"""A network's events, listed for the review panel, sensor by sensor."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from inlier_data.parsing.names import plain_label
from inlier_explorer.pages.flags import listing
from inlier_explorer.pages.flags.listing import counted, verdict_word
from inlier_explorer.pages.flags.readings import NEIGHBOURS, ReadingReview, departure
from inlier_explorer.pages.network.beliefs import Belief
from inlier_explorer.protocol.events import Flag, Flags, Origin
from inlier_explorer.tables.network import Network, TableNetworks
from inlier_explorer.tables.network_results import NetworkFit
from inlier_explorer.tables.verdicts import Verdict, Verdicts

PLOT = "sensor"
FEWEST_LISTED = 20  # of one sensor's events without a verdict, however many sensors there are
WITNESSED_SENSORS = 64  # each with three values or more
_TITLES = {"stuck": "Frozen", "gain": "Gain error"}


@dataclass(frozen=True, eq=False)
class SensorReview(ReadingReview):
    """One sensor's part: what is selected on the plot is its readings."""

    index: int = 0
    sensor: str = ""

    def select(self, box: Sequence[float], pixel: Sequence[float]) -> Flag | None:
        found = super().select(box, pixel) if len(self.problem.y) else None
        return found and replace(found, scrub=self.index)

    def column(self, whom: Verdict) -> Flag:
        if not len(self.problem.y):
            raise ValueError(f"{self.sensor} has no readings.")
        return replace(super().column(whom), title=f"All of {self.sensor}", scrub=self.index)

    def listed(
        self, steps: np.ndarray, events: pd.DataFrame, belief: Belief, verdicts: Verdicts, most: int
    ) -> tuple[list[Flag], Counter[str]]:
        """Its events, cut where the verdicts change, and what was cleared; and counts of the rest.

        `steps` places each reading among the network's times.
        """
        order, problem = self._order, self.problem
        steps, y = steps[order], problem.y[order]
        known = verdicts.for_rows(problem) if verdicts else None
        known = np.full(len(y), np.nan) if known is None else known[order]
        whole, in_whole = self._whole_column(verdicts)
        events = events.sort_values("rows")  # a spike within a drift is a part of it
        number, kinds = np.zeros(len(y), int), ["cleared", *events["kind"]]
        ends = steps.searchsorted(events["start"]), steps.searchsorted(events["end"], "right")
        for own, (first, end) in enumerate(zip(*ends, strict=True), 1):
            number[first:end] = own
        number[known == 1] = 0
        is_listed = ((number > 0) | (known == 1)) & ~in_whole[order]
        state = is_listed * (1 + 3 * number + np.nan_to_num(known, nan=2))
        edges = np.flatnonzero(np.diff(state, prepend=-1, append=-1))
        if not is_listed.any():
            return whole, Counter()
        residuals = np.nan_to_num(y - belief.expected[steps, self.index])
        scores = np.nan_to_num(np.abs(residuals) / belief.std[steps, self.index])
        totals = np.add.reduceat(np.minimum(scores, 10), edges[:-1])
        firsts, lasts, totals = (a[state[edges[:-1]] > 0] for a in (edges[:-1], edges[1:], totals))
        chosen = listing.worst_first(totals, known[firsts], most)
        entries = []
        for first, end in zip(firsts[chosen], lasts[chosen], strict=True):
            rows, kind, x = order[first:end], kinds[number[first]], self._drawn[order, 0]
            tied = order[x.searchsorted(x[first]) : x.searchsorted(x[end - 1], "right")]
            reach = max(NEIGHBOURS, end - first)
            size = f", {len(rows):,} readings" if len(rows) > 1 else ""
            entries.append(
                Flag(
                    f"{self.sensor}: {_TITLES.get(kind, kind.capitalize())}{size}",
                    f"{self._stretch(rows)} · {departure(y[first:end], residuals[first:end])}",
                    self._about(rows, among=tied),
                    self._box(rows),
                    [x[max(first - reach, 0)], x[min(end + reach, len(x) - 1)], 0, 1],
                    score=scores[first:end].max(),
                    verdict=verdict_word(known[first]),
                    scrub=self.index,
                )
            )
        return whole + entries, listing.unlisted(known[firsts], chosen)


@dataclass(frozen=True, eq=False)
class NetworkReview:
    """A `Subject`, with a part for each sensor."""

    tables: TableNetworks
    network: Network  # the one of them that is fitted
    identity: str  # of the readings, before any was spoiled by a drag

    def __getitem__(self, index: int) -> SensorReview:
        sensor, problem = self.network.sensors[index], self.network.problem(index)
        return SensorReview(problem, [PLOT], group=sensor.group, index=index, sensor=sensor.name)

    @cached_property
    def origin(self) -> Origin:
        count = len(self.network.sensors)
        witnesses: list[Verdict] = []
        some = np.unique(np.linspace(0, count - 1, WITNESSED_SENSORS).astype(int))
        for part in map(self.__getitem__, some):
            own = part.origin.witnesses if len(part.problem.y) else []
            witnesses += own[:: int(np.clip(len(some) // 2, 1, listing.WITNESSES // 3))]
        return Origin(self.identity, self.network.table.name, witnesses)

    @property
    def name(self) -> str:
        return PurePath(self.network.table.name).stem

    def notes(self, verdicts: Verdicts) -> list[str]:
        return verdicts.notes(self._problems(verdicts))

    def matched(self, verdicts: Verdicts) -> set[int]:
        return set().union(*map(verdicts.matched, self._problems(verdicts)))

    def confirmed(self, witnesses: Verdicts) -> dict[int, bool]:
        found = (witnesses.confirmed(problem) for problem in self._problems(witnesses))
        return {index: agrees for each in found for index, agrees in each.items()}

    def flags(self, fit: NetworkFit, belief: Belief, verdicts: Verdicts) -> Flags:
        """The sensors in the order of their need for a visit."""
        network, unlisted = self.network, Counter[str]()
        entries: list[Flag] = []
        events = fit.events[~fit.events["kind"].isin(["silent", "step"])]
        most = listing.MOST_LISTED
        if len(events) > most:
            most = max(most // events["sensor"].nunique(), FEWEST_LISTED)
        for index in fit.sensors["sensor"].tolist():
            sensor = network.sensors[index]
            steps = sensor.steps[np.isfinite(sensor.column.values[sensor.rows])]
            own, given = events[events["sensor"] == index], _perhaps_on(sensor, verdicts)
            if len(steps) and (len(own) or given):
                listed, rest = self[index].listed(steps, own, belief, given, most)
                entries, unlisted = entries + listed, unlisted + rest
        is_read = ~np.isnan(network.values)
        summary = (
            f"{np.sum(belief.is_flagged & is_read):,} of {is_read.sum():,} readings are flagged, "
            f"in {counted(len(events), 'event')}."
        )
        return Flags(self.origin, summary, entries, unlisted, [PLOT], selects_stretches=True)

    def _problems(self, verdicts: Verdicts) -> Iterator[Any]:
        for index, sensor in enumerate(self.network.sensors):
            if _perhaps_on(sensor, verdicts):
                yield self.network.problem(index)


def _perhaps_on(sensor: Any, verdicts: Verdicts) -> Verdicts:
    """Without those that plainly name another sensor of a long table, which is quick to see."""

    def agrees(entry: Verdict) -> bool:
        named = entry.get("group", {}).items()
        return all(sensor.group.get(name) in (None, plain_label(label)) for name, label in named)

    return Verdicts(tuple(filter(agrees, verdicts.entries)))
