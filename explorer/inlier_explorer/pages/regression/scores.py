"""How good a fit is: against the truth where it is known, or else on held-out rows."""

from collections.abc import Generator
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from inlier_explorer.pages.regression.dataset import Dataset
from inlier_explorer.plots.curve import Window
from inlier_explorer.plots.thinning import spread
from inlier_explorer.protocol.events import Draw, Event, Table
from inlier_explorer.protocol.pacing import in_background
from inlier_solvers.gp.estimator import RobustGP
from inlier_solvers.gp.oracle import Oracle, fit_oracle
from inlier_solvers.metrics import gaussian_kl, mae, precision_recall_f1

FEWEST_TO_HOLD_OUT = 10
MOST_SCORED = 2000  # rows with a truth


class Truth:
    """Scores on a grid over the stretch where the inliers lie, or at the user's own rows."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        if curve := data.generator:
            self.grid = np.linspace(*curve.support, 200)[:, None]
            self.values = curve.truth(self.grid[:, 0])
        else:
            assert data.clean is not None
            rows = spread(data.order[~np.isnan(data.clean[data.order])], MOST_SCORED)
            self.grid, self.values = data.x[rows, None], data.clean[rows]

    @cached_property
    def oracle(self) -> Oracle | None:
        inliers = self._data.subset(np.asarray(self._data.is_inlier))
        is_wanted = self._data.generator and len(inliers.x) > 1
        return fit_oracle(inliers.x, inliers.y) if is_wanted else None

    @cached_property
    def oracle_curve(self) -> tuple[np.ndarray, np.ndarray]:
        unknown = np.full(len(self.grid), np.nan)
        return self.oracle.predict(self.grid) if self.oracle else (unknown, unknown)

    def scores(self, snapshot: Any, *, with_kl: bool = True) -> dict[str, float]:
        mean, std = snapshot.model.predict(self.grid)
        rows = slice(None) if snapshot.batch is None else snapshot.batch
        kept = snapshot.inlier_probability > 0.5
        precision, recall, _ = precision_recall_f1(kept, np.asarray(self._data.is_inlier)[rows])
        kl = gaussian_kl(*self.oracle_curve, mean, std) if with_kl else np.nan
        return {"mae": mae(mean, self.values), "precision": precision, "recall": recall, "kl": kl}

    def mistakes(self, is_flagged: np.ndarray) -> dict[str, float]:
        is_inlier = np.asarray(self._data.is_inlier)
        return {
            "wrong": np.sum(~is_inlier),
            "found": np.sum(is_flagged & ~is_inlier),
            "false_alarms": np.sum(is_flagged & is_inlier),
        }


def _plain(gp: RobustGP) -> RobustGP:
    return RobustGP(likelihood="gaussian", method=gp.method, kernel=gp.kernel, period=gp.period)


def against_plain_gp(
    gp: RobustGP, data: Dataset, truth: Truth, window: Window
) -> Generator[Event, None, dict[str, float]]:
    plain = _plain(gp)
    yield from in_background(plain.iterate(data.inputs, data.y), "Fitting a plain GP")
    yield Draw(
        {"plain": {"x": window.grid * window.x_unit, "y": plain.predict(window.grid[:, None])}}
    )
    return {
        "plain_mae": mae(plain.predict(truth.grid), truth.values),
        "oracle_mae": mae(truth.oracle_curve[0], truth.values),
    }


def on_held_out_rows(
    gp: RobustGP, data: Dataset, window: Window
) -> Generator[Event, None, dict[str, float]]:
    """Refit this model and a plain GP on four fifths of the rows, and test both on the rest."""
    if len(data.x) < FEWEST_TO_HOLD_OUT:
        yield Draw(
            {"held_out": Table([f"It takes {FEWEST_TO_HOLD_OUT} rows to hold some out."], [])}
        )
        return {}
    is_held = np.random.default_rng(0).permutation(len(data.x)) % 5 == 0
    if data.censored is not None and not data.censored[is_held].all():
        is_held &= data.censored == 0  # a bound has no value to compare with
    seen, held = data.subset(~is_held), data.subset(is_held)
    models = {"This model": clone(gp), "Plain GP": _plain(gp)}
    is_kept = gp.inlier_probability_[is_held] >= 0.5
    errors = {}
    for name, model in models.items():
        snapshots = model.iterate(seen.inputs, seen.y, seen.y_err, censored=seen.censored)
        yield from in_background(snapshots, "Scoring on held-out rows")
        misses = np.abs(model.predict(held.x[:, None]) - held.y)
        # A mean over all the rows would reward the model that best predicts −9999.
        errors[name] = np.median(misses), misses[is_kept].mean() if is_kept.any() else np.nan
    # No winner is marked: nobody knows which of the held-out rows are right.
    table = Table(
        ["", "median, all", "mean, unflagged"],
        [[name, *(f"{error:.3g}" for error in pair)] for name, pair in errors.items()],
    )
    plain = models["Plain GP"].predict(window.grid[:, None])
    yield Draw({"held_out": table, "plain": {"x": window.grid * window.x_unit, "y": plain}})
    return {"held_out": errors["This model"][0], "plain_held_out": errors["Plain GP"][0]}
