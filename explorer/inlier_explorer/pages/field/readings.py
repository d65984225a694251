"""Scattered readings of a 2-D field: spoiling them, scoring a map, and the grid to draw it on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from scipy.ndimage import binary_fill_holes
from scipy.spatial import KDTree

from inlier_data import samples, tissue
from inlier_data.tables import Table
from inlier_explorer.tables.regression import Array, TableProblem

FEWEST_READINGS = 10
FAULT_OFFSET = 3.0  # of a faulty region, in standard deviations of the readings
STRAY_GAP = 3  # a stray coordinate lies this many widths of the map away from all the rest


@dataclass(frozen=True, eq=False)
class Readings:
    """A table's complete rows. Only `X` and `y`, of the rows that are `seen`, reach a solver."""

    problem: TableProblem
    values: Array  # after any spoiling
    is_spoiled: np.ndarray
    seen: np.ndarray
    truth: Array | None = None  # free of noise, where a generator knows it
    outlier_range: tuple[float, float] | None = None
    credit: str = ""
    stray_rows: Sequence[int] = ()  # of the table; left out for their coordinates

    @classmethod
    def from_table(cls, table: Table, x: str, y: str, value: str) -> Self:
        if len({table.find(name) for name in (x, y, value)}) < 3:
            raise ValueError(f"Choose three different columns; got {x}, {y} and {value}.")
        problem = TableProblem.from_table(table, [x, y], value, as_map=True)
        for column in problem.x_columns:
            if column.is_date or column.is_time:
                raise ValueError(f"{column.name!r} holds dates or times; choose two coordinates.")
            if np.ptp(column.values[problem.rows]) == 0:
                raise ValueError(f"{column.name!r} never varies; choose two coordinates that do.")
        is_stray = np.any([_is_stray(coordinate) for coordinate in problem.X.T], axis=0)
        stray_rows = problem.rows[is_stray].tolist()
        if stray_rows:
            place = "{:.10g}, {:.10g}".format(*problem.X[is_stray][0])
            note = (
                f"{len(stray_rows):,} reading(s) lie far from all the others, as a code for a "
                f"missing coordinate would (first: {table.where(stray_rows[0])}, at {place}). "
                "They are left off the map, and kept in the output."
            )
            problem = replace(problem.subset(problem.rows[~is_stray]), notes=[*problem.notes, note])
        if len(problem.y) < FEWEST_READINGS:
            raise ValueError(
                f"{table.name} has {len(problem.y)} complete rows; a map needs {FEWEST_READINGS}."
            )
        nothing = np.zeros(len(problem.y), bool)
        return cls(problem, problem.y, nothing, ~nothing, stray_rows=stray_rows)

    @property
    def X(self) -> Array:
        return self.problem.X[self.seen]

    @property
    def y(self) -> Array:
        return self.values[self.seen]

    @property
    def censored(self) -> np.ndarray | None:
        sides = self.problem.censored
        return None if sides is None else (sides * ~self.is_spoiled)[self.seen]

    @property
    def fitted(self) -> TableProblem:
        """Just what reaches the solver."""
        rows = self.problem.rows[self.seen]
        return replace(self.problem, rows=rows, X=self.X, y=self.y, censored=self.censored)

    def spoiled(
        self, ratio: float, kind: str = "scattered", noise: float = 0, gap: float = 0, seed: int = 0
    ) -> Self:
        """Replace a share `ratio` at random or shift it as one "region", and drop a share `gap`.

        `noise` is the std of added Gaussian noise, as a share of the readings' own.
        """
        rng, original, places = np.random.default_rng(seed), self.problem.y, self.problem.X
        low, high = np.quantile(original, (0.005, 0.995))
        spread = original.clip(low, high).std() or 1.0
        margin = (high - low) / 4 or 1.0
        values = original + noise * spread * rng.standard_normal(len(original))
        least, most = self.outlier_range or (low - margin, high + margin)
        wrong = rng.uniform(least, most, len(original))
        order = rng.permutation(len(original))
        if kind == "region":
            order = _nearness(places, places[order.argmin()])
            wrong = values + FAULT_OFFSET * spread
        is_spoiled = order < round(ratio * len(original))
        seen = _nearness(places, np.median(places, axis=0)) >= round(gap * len(original))
        values = np.where(is_spoiled, wrong, values)
        return replace(self, values=values, is_spoiled=is_spoiled, seen=seen)

    def answers(self) -> tuple[Array, Array]:
        """Where to score a map, and against what: the truth, or else the readings that we hid."""
        if self.truth is not None:
            return self.problem.X, self.truth
        hidden = self.is_spoiled | ~self.seen
        return self.problem.X[hidden], self.problem.y[hidden]


def _is_stray(coordinate: Array) -> np.ndarray:
    """Which lie beyond a wide gap at either end: at most two distinct values there, or 1%."""
    values = np.unique(coordinate)
    few = max(2, len(values) // 100)
    if len(values) < FEWEST_READINGS:
        return np.zeros(len(coordinate), bool)
    is_wide = np.diff(values) > STRAY_GAP * (values[-1 - few] - values[few])
    low = values[np.flatnonzero(is_wide[:few]).max(initial=-1) + 1]
    high = values[-2 - np.flatnonzero(is_wide[::-1][:few]).max(initial=-1)]
    return (coordinate < low) | (coordinate > high)


def _nearness(places: Array, centre: Array) -> np.ndarray:
    """Each place's rank by its distance from `centre`."""
    return np.hypot(*((places - centre) / places.std(axis=0)).T).argsort().argsort()


@cache
def station_readings() -> Readings:
    readings = Readings.from_table(samples.stations(), "longitude", "latitude", "temperature (°C)")
    return replace(readings, credit=f"Data: {samples.CREDITS['stations']}")


def tissue_readings(n_spots: int = 2000, seed: int = 0) -> Readings:
    # A stream of its own, or the spots' noise would be the same draws as the noise added later.
    slide = tissue.make_tissue(n_spots, outlier_ratio=0, seed=seed + 1_000_000)
    names = ["x (mm)", "y (mm)", "log expression"]
    frame = pd.DataFrame(np.column_stack([slide.points, slide.values]), columns=names)
    return replace(
        Readings.from_table(Table.from_frame(frame, "tissue"), *names),
        truth=slide.truth(slide.points),
        outlier_range=tissue.OUTLIER_RANGE,
        credit=tissue.CREDIT,
    )


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells over the readings. Only those `covered` are mapped: near readings, or between them."""

    corner: Array
    size: Array
    covered: np.ndarray  # (rows, columns), bottom row first
    points: Array  # the centres of the covered cells

    @classmethod
    def over(cls, places: Array, cells: int, shape: float) -> Self:
        """About `cells` cells, in a box that is drawn `shape` times as wide as high."""
        low, extent = places.min(axis=0), np.ptp(places, axis=0)
        drawn = np.sqrt([shape, 1 / shape])  # the box at unit area, where distances look right
        tree = KDTree(np.unique((places - low) / extent * drawn, axis=0))
        spacing = np.quantile(tree.query(tree.data[:: tree.n // 5000 + 1], 2)[0][:, 1], 0.95)
        reach = max(1.5 * spacing, 0.03)
        margin = min(reach, 0.05) / drawn
        counts = np.ceil(cells**0.5 * drawn).astype(int)
        x, y = (
            (np.arange(count) + 0.5) / count * (1 + 2 * edge) - edge
            for count, edge in zip(counts, margin, strict=True)
        )
        centres = np.stack(np.meshgrid(x, y), axis=-1)
        covered = binary_fill_holes(tree.query(centres * drawn)[0] < reach)
        corner, size = low - margin * extent, (1 + 2 * margin) * extent
        return cls(corner, size, covered, low + centres[covered] * extent)

    def image(self, values: Array) -> Array:
        """Values at `points` as a picture, with NaN elsewhere."""
        image = np.full(self.covered.shape, np.nan)
        image[self.covered] = values
        return image
