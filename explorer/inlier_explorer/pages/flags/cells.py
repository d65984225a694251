"""The cells that a `MultiViewSubspace` changed, and the samples that it suspects."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from inlier_explorer.pages.flags import listing
from inlier_explorer.pages.flags.listing import counted, to_the_noise, verdict_word
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.protocol.events import Event, Flag, Flags, Keep, Origin
from inlier_explorer.tables.regression import Array
from inlier_explorer.tables.verdicts import CODES, Verdict, Verdicts, is_on_column
from inlier_explorer.tables.view_findings import SUSPECT, usual_noise
from inlier_explorer.tables.views import TableViews
from inlier_solvers.multiview.estimator import MultiViewSubspace

AROUND = 4  # samples and features on each side of an entry that is brought into view


@dataclass(frozen=True, eq=False)
class CellReview:
    """A `Subject`. `data.views` are exactly what was fitted.

    `plot` draws each view, samples across and features down, in its box of `panels`: left, right,
    bottom, top.
    """

    data: TableViews
    plot: str
    panels: Sequence[Sequence[float]]
    name: str = "multiview"

    @cached_property
    def origin(self) -> Origin:
        data = self.data
        witnesses = [
            Verdicts.on_cell(data, view, row, column, "open").entries[0]
            for view, values in enumerate(data.views)
            for row, column in zip(
                *divmod(listing.witnesses(values.ravel()), values.shape[1]), strict=True
            )
        ]
        key = listing.fingerprint((data.names, data.features, list(data.labels)), *data.views)
        return Origin(key, ", ".join(sorted(data.names)), witnesses)

    def notes(self, verdicts: Verdicts) -> list[str]:
        return verdicts.notes([self.data])

    def matched(self, verdicts: Verdicts) -> set[int]:
        return verdicts.matched(self.data)

    def confirmed(self, witnesses: Verdicts) -> dict[int, bool]:
        return witnesses.confirmed(self.data)

    def refit(self, model: MultiViewSubspace, verdicts: Verdicts) -> Generator[Event, None, Any]:
        """Take the fitted `model` on from where it was. Returns the last snapshot."""
        model.warm_start = True
        known, sides = verdicts.for_cells(self.data), self.data.censored()
        return listing.refitted(model.iterate(self.data.frames(), verdicts=known, censored=sides))

    def flags(self, model: MultiViewSubspace, verdicts: Verdicts | None = None) -> Iterator[Event]:
        """Yield these after the last frame of a run, and of a refit: whole columns, samples, and
        then the cells that no verdict on a whole column or sample has settled.
        """
        judged = [_Judged(values.shape) for values in self.data.views]
        if verdicts:
            for index, view, named in verdicts.cells(self.data):
                judged[view].add(verdicts.entries[index], *named)
        entries, samples, cells, n_changed, n_suspect = [], [], [], 0, 0
        for view, (values, given) in enumerate(zip(self.data.views, judged, strict=True)):
            for column in np.flatnonzero(~np.isnan(given.columns)).tolist():
                verdict = verdict_word(given.columns[column])
                entries.append(replace(self._column(view, column), verdict=verdict))
            score = model.sample_outlier_score_[:, view]
            rows = np.flatnonzero((score > SUSPECT) | ~np.isnan(given.samples))
            samples.append((np.full(len(rows), view), rows, score[rows], given.samples[rows]))
            is_changed = (model.outlier_probability_[view] > 0.5) & ~np.isnan(values)
            rows, columns = at = np.nonzero((is_changed | (given.cells == 1)) & ~given.in_whole)
            errors = np.abs(values[at] - model.reconstruction_[view][at])
            sizes = np.nan_to_num(errors / _usual_noise(model, view)[columns])
            cells.append((np.full(len(rows), view), rows, columns, sizes, given.cells[at]))
            n_changed += is_changed.sum()
            n_suspect += int(np.sum((score > SUSPECT) & np.isnan(given.samples)))

        worst_samples, more_samples = _worst_first(samples)
        worst_cells, more_cells = _worst_first(cells)
        entries += [self._sample(*entry) for entry in worst_samples]
        entries += [self._cell(model, *entry) for entry in worst_cells]
        size = sum(np.count_nonzero(~np.isnan(values)) for values in self.data.views)
        summary = (
            f"{n_changed:,} of {size:,} cells are changed; "
            f"{counted(n_suspect, 'suspect sample')}, counted in each view."
        )
        if verdicts is None:
            yield Keep(SUBJECT, replace(self))
        yield Flags(self.origin, summary, entries, more_samples + more_cells, [self.plot])

    def column(self, whom: Verdict) -> Flag:
        view = self.data.names.index(whom["view"])
        return self._column(view, self.data.features[view].index(whom["column"]))

    def select(self, box: Sequence[float], pixel: Sequence[float]) -> Flag | None:
        """A click takes a cell. A drag takes the samples that it crosses, in those views."""
        data, boxes = self.data, []
        entries: list[Verdict] = []
        for view, (left, right, bottom, top) in enumerate(self.panels):
            if box[1] < left or box[0] >= right or box[3] <= bottom or box[2] > top:
                continue
            n, d = data.views[view].shape
            first, last = np.clip((np.array(box[:2]) - left) / (right - left) * n, 0, n - 1)
            if (box[0], box[2]) == (box[1], box[3]):
                row, column = int(first), int((top - box[2]) / (top - bottom) * d)
                detail = f"{data.views[view][row, column]:.10g} in {data.names[view]}"
                return self._flag(view, row, column, detail)
            for row in range(int(first), int(last) + 1):
                entries += Verdicts.on_cell(data, view, row, None, "open").entries
                boxes.append(self._box(view, row, None))
        if not entries:
            return None
        lows, highs = np.min(boxes, axis=0), np.max(boxes, axis=0)
        labels = list(dict.fromkeys(entry["sample"] for entry in entries))
        views = ", ".join(dict.fromkeys(entry["view"] for entry in entries))
        return Flag(
            f"Selected: {counted(len(labels), 'sample')}",
            f"{' to '.join(dict.fromkeys([labels[0], labels[-1]]))} in {views}",
            listing.about(Verdicts(tuple(entries))),
            [lows[0], highs[1], lows[2], highs[3]],
        )

    def _column(self, view: int, column: int) -> Flag:
        data = self.data
        name, n = data.features[view][column], len(data.labels)
        first, last = self._box(view, 0, column), self._box(view, n - 1, column)
        whom = {"view": data.names[view], "column": name}
        detail = f"All {counted(n, 'sample')} in {data.names[view]}"
        return Flag(f"Column {name}", detail, [whom], [first[0], *last[1:]], self.panels[view])

    def _sample(self, view: int, row: int, score: float, known: float) -> Flag:
        flag = self._flag(view, row, None, f"The whole sample in {self.data.names[view]}")
        return replace(flag, score=score, verdict=verdict_word(known))

    def _cell(
        self, model: MultiViewSubspace, view: int, row: int, column: int, size: float, known: float
    ) -> Flag:
        noise = _usual_noise(model, view)[column]
        both = self.data.views[view], model.reconstruction_[view]
        old, new = (to_the_noise(values[row, column], noise) for values in both)
        detail = f"{old}, where the fit is {new} · in {self.data.names[view]}"
        return replace(
            self._flag(view, row, column, detail), score=size, verdict=verdict_word(known)
        )

    def _flag(self, view: int, row: int, column: int | None, detail: str) -> Flag:
        data = self.data
        feature = "" if column is None else f", {data.features[view][column]}"
        whom = listing.about(Verdicts.on_cell(data, view, row, column, "open"))
        box, around = self._box(view, row, column), self._surroundings(view, row, column)
        return Flag(f"Sample {data.labels[row]}{feature}", detail, whom, box, around)

    def _surroundings(self, view: int, row: int, column: int | None) -> list[float]:
        def ends(middle: int, count: int) -> tuple[int, int]:
            first = max(min(middle - AROUND, count - 2 * AROUND - 1), 0)
            return first, min(first + 2 * AROUND, count - 1)

        n, d = self.data.views[view].shape
        rows, columns = ends(row, n), (None, None) if column is None else ends(column, d)
        first, last = (self._box(view, *corner) for corner in zip(rows, columns, strict=True))
        return [first[0], last[1], last[2], first[3]]

    def _box(self, view: int, row: int, column: int | None) -> list[float]:
        (left, right, bottom, top), (n, d) = self.panels[view], self.data.views[view].shape
        across = [left + (right - left) * edge / n for edge in (row, row + 1)]
        if column is None:
            return [*across, bottom, top]
        return [*across, *(top - (top - bottom) * edge / d for edge in (column + 1, column))]


class _Judged:
    """One view's verdicts: 1 is right, 0 is wrong, and NaN is none."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.cells = np.full(shape, np.nan, np.float32)
        self.samples, self.columns = (np.full(count, np.nan) for count in shape)
        self.in_whole = np.zeros(shape, bool)  # decided as a part of its sample or column

    def add(self, entry: Verdict, rows: np.ndarray, column: int | slice) -> None:
        code, is_on_sample = CODES[entry["verdict"]], isinstance(column, slice)
        if is_on_sample:
            self.samples[rows] = code
        elif is_on_column(entry):
            self.columns[column] = code
        self.cells[rows, column] = code
        self.in_whole[rows, column] = (is_on_sample or is_on_column(entry)) and not np.isnan(code)


def _worst_first(parts: Sequence[tuple[np.ndarray, ...]]) -> tuple[Iterator[Any], Counter[str]]:
    """The entries to list, and counts of the rest. Each part holds one view's columns, of which
    the last two are scores and verdicts.
    """
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    listed = listing.worst_first(columns[-2], columns[-1])
    entries = zip(*(column[listed].tolist() for column in columns), strict=True)
    return entries, listing.unlisted(columns[-1], listed)


def _usual_noise(model: MultiViewSubspace, view: int) -> Array:
    return usual_noise(model.noise_components_[view], model.noise_scales_[view])
