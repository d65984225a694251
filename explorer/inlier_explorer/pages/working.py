"""What the pages share for “Inside one iteration”: the ELBO's changes, and numbers as text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from inlier_explorer.protocol.events import Arithmetic, Event, Notice, Table, Working
from inlier_explorer.protocol.pacing import numbered
from inlier_solvers.core.formulas import Calculation

LISTED = 6  # values of an array
NOTHING = 1e-12  # of the ELBO's terms: a change that is only rounding
ROUNDING = 1e-8  # of the ELBO's terms, by which a right update may seem to lower it


def number(value: Any) -> str:
    """Enough digits to check a product by hand."""
    value = float(value)
    text = f"{value:.0f}" if 1e4 <= abs(value) < 1e8 else f"{value + 0.0:.4g}"
    return text.replace("e+", "e").replace("-", "−")


def factor(value: Any) -> str:
    """As it must stand after an operator."""
    return f"({number(value)})" if value < 0 else number(value)


def listed(values: Any) -> str:
    values = np.ravel(values)
    return ", ".join(map(number, values[:LISTED])) + ", …" * (len(values) > LISTED)


def table(
    index: str, rows: Mapping[str, Any], results: Mapping[str, Any], shown: Any = slice(None)
) -> Table:
    """A column for each `shown` value of an index, such as t. The results are stressed."""
    whole = {**rows, **results}
    numbers = 1 + np.arange(len(next(iter(whole.values()))))[shown]
    cells = [[label, *map(number, np.asarray(values)[shown])] for label, values in whole.items()]
    columns = range(1, len(cells[0]))
    strong = [(row, column) for row in range(len(rows), len(cells)) for column in columns]
    return Table([index, *map(str, numbers)], cells, strong)


def results(calculation: Calculation, at: Any = (), **labels: str) -> dict[str, Any]:
    """Rows for `table`, by the label of each symbol. The user's results stand beside ours."""
    rows = {}
    for symbol, label in labels.items():
        own = np.atleast_1d(np.asarray(calculation.result[symbol])[at])
        if calculation.ours is None:
            rows[label] = own
        else:
            rows[f"{label}, ours"] = np.atleast_1d(np.asarray(calculation.ours[symbol])[at])
            rows[f"{label}, yours"] = own
    return rows


def right(calculation: Calculation) -> Mapping[str, Any]:
    """What the equation gives, whoever's function ran."""
    return calculation.ours or calculation.result


@dataclass(frozen=True)
class Step:
    """A snapshot, and what it changed. `ours` is that of the run without the user's updates."""

    index: int
    snapshot: Any
    changes: Mapping[str, float]
    ours: Any = None
    alerts: Sequence[str] = ()

    def working(self, arithmetic: Arithmetic | None, labels: Mapping[str, str]) -> Working:
        terms = {labels.get(name, name): change for name, change in self.changes.items() if change}
        return Working(self.index, self.snapshot.elbo, terms, arithmetic, " ".join(self.alerts))


def without_summaries(snapshots: Iterable[Any]) -> Iterator[Any]:
    """The snapshot that closes an iteration repeats its last update, unless it is the answer."""
    before: Any = None
    summary = None
    for snapshot in snapshots:
        follows_update = before is not None and before.update and not snapshot.update
        is_repeat = follows_update and (
            snapshot.elbo == before.elbo or before.update == "natural_gradient"
        )
        summary = snapshot if is_repeat else None
        if summary is None:
            yield snapshot
        before = snapshot
    if summary is not None:
        yield summary


@dataclass
class Inspector:
    """Follows the single updates of a fit. `own` names those that are the user's."""

    own: Sequence[str] = ()
    facts: dict[str, float] = field(default_factory=dict)
    """Each update's first gain, and the steps at which the user's first parts and first falls."""
    _was_seen: bool = False
    _was_compared: bool = False  # an optimiser's step has no one right answer

    def shown(self, snapshots: Iterable[Any], ours: Iterable[Any] | None) -> Iterator[Step]:
        """Thinned if the run is long. The alert of a skipped step comes with the next one."""
        alerts: list[str] = []

        def noting() -> Iterator[Step]:
            for step in self.steps(snapshots, ours):
                alerts.extend(step.alerts)
                yield step

        for _, step in numbered(noting(), 0, single_updates=True):
            yield replace(step, alerts=alerts.copy())
            alerts.clear()

    def steps(self, snapshots: Iterable[Any], ours: Iterable[Any] | None = None) -> Iterator[Step]:
        before = other = None
        others = chain(without_summaries(ours or ()), repeat(None))
        for index, snapshot in enumerate(without_summaries(snapshots)):
            other, changes = next(others) or other, _changes(before, snapshot)
            if changes:
                self.facts.setdefault(f"gain_{snapshot.update}", sum(changes.values()))
                self.facts.setdefault(f"data_gain_{snapshot.update}", changes.get("data", 0.0))
            yield Step(index, snapshot, changes, other, [*self._alerts(index, snapshot, changes)])
            before = snapshot

    def note(self, step: Step, facts: Mapping[str, float]) -> None:
        """For a lesson to quote how things stood after each update's first turn."""
        for name, value in facts.items():
            self.facts.setdefault(f"{name}_after_{step.snapshot.update or 'start'}", value)

    def verdict(self) -> Iterator[Event]:
        if self._was_seen and not self.facts.keys() & {"parts_at", "falls_at"}:
            names = " and ".join(map(repr, self.own))
            agreed = "never parted from ours, and " * self._was_compared
            yield Notice(f"Your {names} {agreed}never lowered the ELBO.")

    def _alerts(self, index: int, snapshot: Any, changes: Mapping[str, float]) -> Iterator[str]:
        if snapshot.update not in self.own:
            return
        self._was_seen = True
        self._was_compared |= any(one.ours for one in snapshot.calculations)
        where = f"At update {index}, your {snapshot.update!r}"
        if "parts_at" not in self.facts and (gap := _gap(snapshot.calculations)):
            self.facts["parts_at"] = index
            yield f"{where} first parts from ours: {gap}."
        gain, size = sum(changes.values()), sum(map(abs, snapshot.elbo_terms.values()))
        if "falls_at" not in self.facts and gain < -ROUNDING * size:
            self.facts["falls_at"] = index
            yield f"{where} first lowers the ELBO, by {number(-gain)} nats. No right update can."


def _changes(before: Any, after: Any) -> dict[str, float]:
    """A search may leap between two updates, so the GP's snapshots bring the earlier terms."""
    earlier = getattr(after, "terms_before", before and before.elbo_terms)
    if not (earlier and after.update):
        return {}
    changes = {name: term - earlier.get(name, 0.0) for name, term in after.elbo_terms.items()}
    least = NOTHING * sum(map(abs, earlier.values()))
    return {name: change * (abs(change) > least) for name, change in changes.items()}


def _gap(calculations: Sequence[Calculation]) -> str:
    for view, one in enumerate(calculations, 1):
        if difference := one.difference():
            symbol, at = difference
            own, ours = (np.asarray(result[symbol])[at] for result in (one.result, right(one)))
            name = f"{symbol}{list(at) or ''}" + f" of view {view}" * (len(calculations) > 1)
            return f"{name} is {own:.6g}, and ours is {ours:.6g}"
    return ""
