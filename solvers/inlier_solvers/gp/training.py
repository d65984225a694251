"""The user's training data, checked, and without what would only mislead a fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inlier_solvers.core.arrays import Array, Codes, Index, Mask
from inlier_solvers.core.copies import find_copies
from inlier_solvers.core.statements import checked_censoring, checked_verdicts
from inlier_solvers.core.times import Clock, LocalTime
from inlier_solvers.gp.problem import LONGEST_SERIES
from inlier_solvers.gp.snapshot import Snapshot


@dataclass(frozen=True)
class Training:
    """If copies of rows were left out, `firsts` are the user's rows that stayed, and `places` says
    where each of the user's rows is now. If constant outputs were, `constants` holds them, with
    NaN for the others.
    """

    X: Array
    y: Array
    y_err: Array | None = None
    censored: Codes | None = None
    verdicts: Array | None = None
    clock: Clock | None = None  # of a single input
    local_time: LocalTime | None = None
    firsts: Index | None = None
    places: Index | None = None
    constants: Array | None = None

    @classmethod
    def checked(cls, X: Array, y: Array, y_err: Any, censored: Any, verdicts: Any) -> "Training":
        verdicts = checked_verdicts(verdicts, (len(y),))
        if verdicts is not None and (verdicts == 0).all():
            raise ValueError("verdicts calls every row wrong, which leaves nothing to fit.")
        return cls(X, y, stated_errors(y_err, y), stated_bounds(censored, y), verdicts)

    def without_copies(self) -> "Training":
        """A verdict on any copy holds for all, and "wrong" comes before "right"."""
        found = find_copies(self.X, self.y) if len(self.y) <= LONGEST_SERIES else None
        if found is None:
            return self
        firsts, places = found
        y_err = None if self.y_err is None else self.y_err[firsts]
        censored = None if self.censored is None else self.censored[firsts]
        verdicts = None if self.verdicts is None else np.full(len(firsts), np.nan)
        if verdicts is not None and self.verdicts is not None:
            np.fmin.at(verdicts, places, self.verdicts)
        kept = self.X[firsts], self.y[firsts], y_err, censored, verdicts
        return Training(*kept, self.clock, self.local_time, firsts, places)

    def without_constants(self) -> "Training":
        """A constant would pull the kernel and the noise of the other outputs towards nothing."""
        if self.y.ndim == 1:
            return self
        varies = self.y.min(axis=0) < self.y.max(axis=0)
        if varies.all() or not varies.any():
            return self
        return replace(self, y=self.y[:, varies], constants=np.where(varies, np.nan, self.y[0]))

    def for_all_rows(self, values: Any) -> Any:
        return values if self.places is None or values is None else values[self.places]

    def as_given(self, snapshot: Snapshot) -> Snapshot:
        """With the copies that were left out."""
        if self.firsts is None:
            return snapshot
        if snapshot.batch is not None:
            return replace(snapshot, batch=self.firsts[snapshot.batch])
        names = "inlier_probability", "regime", "outlier_score"
        return replace(
            snapshot, **{name: self.for_all_rows(getattr(snapshot, name)) for name in names}
        )

    @property
    def fitted_outputs(self) -> Mask | slice:
        return slice(None) if self.constants is None else np.isnan(self.constants)

    def for_all_outputs(self, values: Any, is_spread: bool = False) -> Any:
        """With the constants that were left out, whose spread is 0. Outputs are the last axis."""
        if self.constants is None:
            return values
        whole = np.tile(self.constants * (not is_spread), (*np.shape(values)[:-1], 1))
        whole[..., self.fitted_outputs] = values
        return whole


def stated_errors(y_err: Any, y: Array) -> Array | None:
    """`y_err` as (n,). One number stands for every reading."""
    if y_err is None:
        return None
    _needs_one_output("y_err", y)
    errors = np.asarray(y_err, dtype=float)
    if errors.shape not in ((), (len(y),), (len(y), 1)):
        raise ValueError(f"y_err has shape {errors.shape}; give one value per row, ({len(y)},).")
    errors = np.broadcast_to(errors.reshape(-1), len(y))
    bad = np.flatnonzero(~(np.isfinite(errors) & (errors >= 0)))
    if len(bad):
        raise ValueError(
            f"y_err[{bad[0]}] is {errors[bad[0]]}; give finite standard deviations of 0 or more, "
            "or leave such rows out."
        )
    return errors


def stated_bounds(censored: Any, y: Array) -> Codes | None:
    if (sides := checked_censoring(censored, (len(y),))) is not None:
        _needs_one_output("censored", y)
    return sides


def _needs_one_output(name: str, y: Array) -> None:
    if y.size != len(y):
        raise ValueError(f"{name} needs a single output, but y has {y.shape[1]}; fit each alone.")
