"""The readings that a `RobustGP` flagged: events if there is one input, else one by one."""

from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from inlier_data.tables import Column, Table
from inlier_explorer.pages.flags import listing
from inlier_explorer.pages.flags.listing import counted, to_the_noise, verdict_word
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.plots.style import span
from inlier_explorer.protocol.events import Event, Flag, Flags, Keep, Origin
from inlier_explorer.tables.regression import Array, TableProblem
from inlier_explorer.tables.times import gp_events
from inlier_explorer.tables.verdicts import Rows, Verdict, Verdicts, is_on_column
from inlier_solvers.gp.estimator import RobustGP

NEIGHBOURS = 60  # readings shown round an entry; in a series, on each side
MOST_MARKED = 20_000
_MOST_SIGMAS = 10_000  # a larger score says nothing that the reading does not
_REACH = 20  # a flag further off than this many times its neighbours' range is off the scale
_NOUNS = {"stuck": "stuck run"}
_Listing = tuple[list[Flag], Counter[str], Counter[str]]  # entries, the unlisted, kinds of event


def series_problem(
    x: Array,
    y: Array,
    y_err: Array | None = None,
    *,
    names: tuple[str, str] = ("x", "y"),
    dates: bool = False,
    name: str = "series",
) -> TableProblem:
    """For readings that are not a table's rows. With `dates`, x is in seconds since 1970."""
    frame = pd.DataFrame(dict(zip(names, (x, y), strict=True)))
    problem = TableProblem.from_table(Table.from_frame(frame, name), *names)
    column = replace(problem.x_columns[0], values=x, is_date=dates)
    return replace(problem, x_columns=[column], X=x[:, None], y_err=y_err)


@dataclass(frozen=True, eq=False)
class ReadingReview:
    """A `Subject`. `problem` holds exactly the X, y and y_err that were fitted.

    `plots` draw y against one input, or the second input against the first. `residual_plot` draws
    the reading minus the fit.
    """

    problem: TableProblem
    plots: Sequence[str]
    residual_plot: str = ""
    group: Mapping[str, str] | None = None  # if the readings are one of a table's series
    identity: str = ""  # the origin's id, if verdicts should outlast edits to the readings

    @cached_property
    def origin(self) -> Origin:
        """Its witnesses are the table's own values, whatever was clicked or spoiled."""
        problem = self.problem
        rows = problem.rows[self._order]
        rows = rows[listing.witnesses(problem.y_column.values[rows])]
        X = np.column_stack([column.values[rows] for column in problem.x_columns])
        few = replace(problem, X=X, y=problem.y_column.values[rows])
        witnesses = [Verdicts.on_rows(few, [at], "open", self.group) for at in range(len(rows))]
        names = [column.name for column in (*problem.x_columns, problem.y_column)]
        key = self.identity or listing.fingerprint(names, problem.X, problem.y)
        return Origin(key, problem.table.name, sum(witnesses, Verdicts()).entries)

    @property
    def name(self) -> str:
        return PurePath(self.problem.table.name).stem

    def notes(self, verdicts: Verdicts) -> list[str]:
        return verdicts.notes([self.problem])

    def matched(self, verdicts: Verdicts) -> set[int]:
        return verdicts.matched(self.problem)

    def confirmed(self, witnesses: Verdicts) -> dict[int, bool]:
        table, first = self.problem.table, witnesses.entries[0] if witnesses else {}
        if "at" not in first:
            return {}
        x = list(first["at"]) if all(map(table.has, first["at"])) else self.problem.x_names
        try:
            return witnesses.confirmed(TableProblem.from_table(table, x, first["column"]))
        except ValueError:  # the table has no such column of numbers
            return {}

    def refit(self, gp: RobustGP, verdicts: Verdicts) -> Generator[Event, None, Any]:
        """Take the fitted `gp` on from where it was. Returns the last snapshot."""
        problem, gp.warm_start = self.problem, True
        stated = problem.y_err, verdicts.for_rows(problem), problem.censored
        return listing.refitted(gp.iterate(problem.inputs, problem.y, *stated))

    def flags(self, gp: RobustGP, verdicts: Verdicts | None = None) -> Iterator[Event]:
        """Yield these after the last frame of a run, and of a refit."""
        problem = self.problem
        known = verdicts.for_rows(problem) if verdicts else None
        known = np.full(len(problem.y), np.nan) if known is None else known
        is_flagged = gp.inlier_probability_ < 0.5
        scores = np.abs(np.nan_to_num(gp.outlier_score_)).clip(max=1e100)
        summary = f"{is_flagged.sum():,} of {len(problem.y):,} readings are flagged"
        list_them = self._events if self._is_series else self._readings
        whole, in_whole = self._whole_column(verdicts or Verdicts())
        is_listed = (is_flagged | (known == 1)) & ~in_whole
        entries, unlisted, kinds = list_them(gp, is_listed, known, scores)
        if self._is_series and kinds:
            summary += ": " + ", ".join(counted(n, _NOUNS.get(k, k)) for k, n in kinds.items())

        flagged = np.flatnonzero(is_flagged)
        marked = flagged[np.argsort(-scores[flagged])[:MOST_MARKED]]
        x, y = self._drawn[marked].T
        marks = {plot: {"x": x, "y": y} for plot in self.plots[:1]}
        if self.residual_plot and len(marked):
            marks[self.residual_plot] = {"x": x, "y": y - gp.predict(problem.X[marked])}
        if verdicts is None:
            yield Keep(SUBJECT, replace(self))  # without what is cached
        yield Flags(self.origin, f"{summary}.", whole + entries, unlisted, self.plots, marks,
                    selects_stretches=self._is_series)  # fmt: skip

    def column(self, whom: Verdict) -> Flag:
        name, n = self.problem.y_column.name, len(self.problem.y)
        about = {"column": name, "group": dict(self.group)} if self.group else {"column": name}
        detail = " · ".join([f"All {counted(n, 'reading')}", *(self.group or {}).values()])
        return Flag(f"Column {name}", detail, [about], self._box(slice(None)))

    def select(self, box: Sequence[float], pixel: Sequence[float]) -> Flag | None:
        left, right, bottom, top = box
        x, y = self._drawn.T
        if (left, bottom) == (right, top):
            pixels = np.hypot((x - left) / pixel[0], (y - bottom) / pixel[1])
            rows = np.flatnonzero(pixels <= min(pixels.min(), listing.HIT_PIXELS))[:1]
        else:
            is_level = self._is_series | ((bottom <= y) & (y <= top))
            rows = np.flatnonzero((left <= x) & (x <= right) & is_level)
        if not len(rows):
            return None
        if len(rows) == 1:
            detail = f"{self.problem.y[rows[0]]:.10g} at {self._place(rows[0])}"
        else:
            detail = self._stretch(rows) if self._is_series else ""
        whom = listing.about(Verdicts.on_rows(self.problem, rows, "open", self.group))
        return Flag(f"Selected: {counted(len(rows), 'reading')}", detail, whom, self._box(rows))

    def label(self, row: int) -> str:
        """What the table calls a reading: its first cell, unless that is fitted."""
        table, at = self.problem.table, self.problem.rows[row]
        first = table.columns[0]
        is_name = first not in self.problem.fitted_names and not table.is_empty(first)
        return str(table.cells[first][at])[:40] if is_name else table.where(at)

    def _whole_column(self, verdicts: Verdicts) -> tuple[list[Flag], np.ndarray]:
        """The entry for a verdict on the whole column, if any, and the readings that it decides."""
        entries, in_whole = [], np.zeros(len(self.problem.y), bool)
        for index, rows in verdicts.rows(self.problem):
            entry = verdicts.entries[index]
            in_whole[rows] = holds = is_on_column(entry) and entry["verdict"] != "open"
            if is_on_column(entry):
                entries = [replace(self.column(entry), verdict=entry["verdict"])] if holds else []
        return entries, in_whole

    def _readings(
        self, gp: RobustGP, is_listed: np.ndarray, known: Array, scores: Array
    ) -> _Listing:
        rows = np.flatnonzero(is_listed)
        listed = listing.worst_first(scores[rows], known[rows])
        rows, unlisted = rows[listed], listing.unlisted(known[rows], listed)
        if not len(rows):
            return [], unlisted, Counter()
        problem, unit = self.problem, np.ptp(self._drawn, axis=0)
        tree = KDTree(self._drawn / unit)
        reaches = tree.query(tree.data[rows], min(NEIGHBOURS, tree.n))[0][:, -1].clip(1e-3, 0.5)
        entries = []
        for row, fitted, reach in zip(rows, gp.predict(problem.X[rows]), reaches, strict=True):
            read, fit = (to_the_noise(v, gp.noise_std_) for v in (problem.y[row], fitted))
            box = self._box([row])
            entries.append(
                Flag(
                    self.label(row),
                    f"{read}, where the fit is {fit} · at {self._place(row)}",
                    self._about(np.array([row])),
                    box,
                    view=(box + reach * unit.repeat(2) * (-1, 1, -1, 1)).tolist(),
                    score=scores[row],
                    verdict=verdict_word(known[row]),
                )
            )
        return entries, unlisted, Counter()

    def _events(self, gp: RobustGP, is_listed: np.ndarray, known: Array, scores: Array) -> _Listing:
        """The fit's events, cut where the verdicts change; then what was cleared, and steps."""
        problem, order, events = self.problem, self._order, gp_events(gp, self.problem.X)
        assert events is not None
        x, is_step = problem.X[order, 0], events["kind"] == "step"
        runs = events[~is_step]
        number = np.searchsorted(runs["start"].to_numpy(float), x, "right")
        kinds = np.array(["cleared", *runs["kind"]])
        number[known[order] == 1] = 0
        state = is_listed[order] * (1 + 3 * number + np.nan_to_num(known[order], nan=2))
        edges = np.flatnonzero(np.diff(state, prepend=-1, append=-1))
        residuals = np.zeros(len(x))
        if is_listed.any():
            residuals[is_listed] = problem.y[is_listed] - gp.predict(problem.X[is_listed])
        # Not by scores: the band widens in a long fault, which would then pass for a mild one.
        totals = np.add.reduceat(np.abs(residuals[order]), edges[:-1])
        firsts, ends, totals = (a[state[edges[:-1]] > 0] for a in (edges[:-1], edges[1:], totals))
        listed = listing.worst_first(totals, known[order[firsts]])

        entries, is_trusted = [], gp.inlier_probability_ >= 0.5
        for first, end in zip(firsts[listed], ends[listed], strict=True):
            rows, kind = order[first:end], kinds[number[first]]
            size = f", {len(rows):,} readings" if len(rows) > 1 else ""
            tied = order[x.searchsorted(x[first]) : x.searchsorted(x[end - 1], "right")]
            box, view = self._box(rows), self._surroundings(first, end, is_trusted)
            if box[3] < view[2] or box[2] > view[3]:
                fitted = problem.y[rows] - residuals[rows]
                box[2:] = min(box[2], fitted.min()), max(box[3], fitted.max())
            entries.append(
                Flag(
                    _NOUNS.get(kind, kind).capitalize() + size,
                    f"{self._stretch(rows)} · {departure(problem.y[rows], residuals[rows])}",
                    self._about(rows, among=tied),
                    box,
                    view,
                    score=score if (score := scores[rows].max()) < _MOST_SIGMAS else None,
                    verdict=verdict_word(known[rows[0]]),
                )
            )
        for step in events[is_step][: listing.MOST_LISTED].itertuples():
            after = int(np.clip(x.searchsorted(step.start), 1, len(x) - 1))
            size = _three_digits(step.size)
            detail = f"{self._place(order[after])} · the fit moves by {size}; nothing is flagged"
            box = self._box(order[after - 1 : after + 1])
            view = self._surroundings(after, after, is_trusted)
            entries.append(Flag("Step", detail, [], box, view))
        found = [kind for kind in kinds[number[firsts]].tolist() if kind != "cleared"]
        unlisted = listing.unlisted(known[order[firsts]], listed)
        return entries, unlisted, Counter(found + ["step"] * int(is_step.sum()))

    def _about(self, rows: Rows, among: Rows | None = None) -> list[Any]:
        """`among` holds `rows` and all that share their x, so that the rest need not be read."""
        among = rows if among is None else among
        near = replace(self.problem, X=self.problem.X[among], y=self.problem.y[among])
        chosen = np.flatnonzero(np.isin(among, rows))[: listing.MOST_SELECTED]
        is_whole = len(rows) == len(among)
        return listing.about(
            Verdicts.on_rows(near, range(len(rows)) if is_whole else chosen, "open", self.group)
        )

    def _surroundings(self, first: int, end: int, is_trusted: np.ndarray) -> list[float]:
        """A fill code is left beyond the edge, or it would flatten its neighbours."""
        reach = max(NEIGHBOURS, end - first)
        rows = self._order[max(first - reach, 0) : end + reach]
        x, y = self._drawn[rows].T
        usual = y[is_trusted[rows]]
        if len(usual) and np.ptp(usual):
            y = y[np.abs(y - np.median(usual)) <= _REACH * np.ptp(usual)]
        return [*span(x, 0.02).values(), *span(y, 0.1).values()]

    def _box(self, rows: Any) -> list[float]:
        x, y = self._drawn[rows].T
        return [x.min(), x.max(), y.min(), y.max()]

    def _stretch(self, rows: Rows) -> str:
        x = self.problem.X[rows, 0]
        return " to ".join(dict.fromkeys(map(self._place, rows[[x.argmin(), x.argmax()]])))

    def _place(self, row: int) -> str:
        return ", ".join(
            _moment(x, column)
            if column.is_date
            else f"{x:.{7 if self._is_series and abs(x) < 1e4 else 10}g}"
            for column, x in zip(self.problem.x_columns, self.problem.X[row], strict=True)
        )

    @property
    def _is_series(self) -> bool:
        return self.problem.X.shape[1] == 1

    @cached_property
    def _order(self) -> Rows:
        return np.argsort(self.problem.X[:, 0], kind="stable")

    @cached_property
    def _drawn(self) -> Array:
        """(n, 2): where the plots have each reading. Bokeh counts dates in milliseconds."""
        problem = self.problem
        x = problem.X[:, 0] * (1000 if problem.x_columns[0].is_date else 1)
        return np.column_stack([x, problem.y if self._is_series else problem.X[:, 1]])


def departure(y: Array, residuals: Array) -> str:
    off = residuals[np.abs(residuals).argmax()]
    side = f"{_three_digits(abs(off))} {'above' if off > 0 else 'below'} the fit"
    if len(y) == 1:
        return f"{y[0]:.10g} is {side}"
    return f"up to {side}" if np.ptp(y) else f"all read {y[0]:.10g}"


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def _moment(seconds: float, column: Column) -> str:
    """Midnight is a day alone, unless the column's first dates have times of day."""
    text = str(np.datetime64(round(seconds * 1000), "ms")).replace("T", " ")
    text = text.removesuffix(".000").removesuffix(":00")
    if column.utc_offsets is not None:
        return f"{text} UTC"
    return text if np.nansum(column.values[:100] % 86_400) else text.removesuffix(" 00:00")
