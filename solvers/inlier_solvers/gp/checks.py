"""Checks a finished fit against its own assumptions."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.spatial import KDTree

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.core.findings import Finding
from inlier_solvers.core.recording import Recording
from inlier_solvers.core.scales import TURNS, nearest_turn
from inlier_solvers.gp.backends import Marginals
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.rows import FAULT, NO_READING, STUCK, Rows
from inlier_solvers.gp.snapshot import Snapshot

FEWEST_POINTS = 15
_MOST_ROWS = 40_000
_MANY = 0.05  # of the rows; fewer flags than this are worth no warning
_DEFAULTS = "Leave method, noise and noise_std at their defaults."


@dataclass(frozen=True)
class Evidence:
    """The fit at evenly spaced rows, less codes and those that the user has judged."""

    rows: Rows
    flagged: Mask
    in_stretch: Mask  # faulty or stuck
    residual: Array  # of the first output, scaled
    miss: Array  # the same before any change of scale, in ranges of y
    std: Array  # of the noise and the curve together
    is_stuck: Mask
    is_known: Mask  # the curve is surer than a reading

    @property
    def has_many_flags(self) -> bool:
        return self.flagged.sum() >= max(_MANY * len(self.rows), 5)

    @property
    def share(self) -> float:
        return float(self.flagged.mean())

    @property
    def summary(self) -> str:
        return f"The model flagged {self.share:.0%} of the readings"


def check_fit(problem: Problem, answer: Snapshot) -> Iterator[Finding]:
    if not answer.converged:
        yield Finding(
            "not_converged",
            "The model did not converge, so the fit may be off.",
            "Look at it, and raise max_iter or leave any setting that was fixed by hand to its "
            "default.",
        )
    is_unread = answer.regime == NO_READING
    verdicts = np.nan if problem.verdicts is None else problem.verdicts
    if count := np.count_nonzero(is_unread & (verdicts == 1)):
        yield Finding(
            "out_of_reach",
            f"The model kept {count:,} reading(s) that you call right, but its curve ignores "
            "them: they lie too far from all the others. If they are real, fit them by themselves.",
            count=count,
        )
    if (share := np.count_nonzero(is_unread & np.isnan(verdicts)) / len(problem)) > 0.5:
        codes = answer.model.scaling.codes
        cause = f"the code {', '.join(f'{code:g}' for code in codes)}" if len(codes) else "invalid"
        statement = f"{share:.0%} of the readings are {cause}. The curve is a guess there."
        yield Finding("mostly_unread", statement, share=share, codes=codes.tolist())
    if answer.open_end:
        yield Finding(
            "open_end",
            "The series jumps near its end, and the readings since cannot tell a fault from a "
            f"true step: the chance of a fault is {answer.open_end:.0%}. Check the sensor, or fit "
            "again when there are more readings.",
            probability=answer.open_end,
        )
    if len(problem) < FEWEST_POINTS:
        yield Finding(
            "too_few_points",
            f"The model has too few points ({len(problem)}) to tell the curve, the noise and the "
            "outliers apart.",
            f"Give it at least {FEWEST_POINTS}, or fix noise_std.",
            count=len(problem),
            fewest=FEWEST_POINTS,
        )
    elif problem.likelihood == "mixture" and (evidence := _evidence(problem, answer)):
        yield from islice(filter(None, (check(evidence) for check in _CHECKS)), 1)


def _evidence(problem: Problem, answer: Snapshot) -> Evidence | None:
    model = answer.model
    rows = problem.rows(np.arange(0, len(problem), len(problem) // _MOST_ROWS + 1), model.scaling)
    rows = rows[~rows.excluded & ~rows.confirmed].sorted()
    if len(rows) < FEWEST_POINTS or np.ptp(rows.Y[:, 0]) == 0:
        return None
    (mean, variance), turn = model.curve.predict(rows.X), model.scaling.turn
    noise = model.likelihood.variance(rows.at_level(mean)) * model.likelihood.inflation
    regime = answer.regime[rows.index]
    in_stretch = (regime == FAULT) | (regime == STUCK)
    flagged = answer.inlier_probability[rows.index] < 0.5
    residual = ((rows.Y if turn is None else nearest_turn(rows.Y, mean, turn)) - mean)[:, 0]
    residual[rows.sides * residual < 0] = 0
    std = np.sqrt(variance + noise)
    fitted = model.fitted(rows, Marginals(mean, variance))[:, 0]
    miss = (rows.y[:, 0] - fitted) / model.scaling.y_range[0] if turn is None else residual
    is_stuck = regime == STUCK
    return Evidence(rows, flagged, in_stretch, residual, miss, std, is_stuck, variance < noise)


def _wraps_around(fit: Evidence) -> Finding | None:
    y = fit.rows.y[:, 0]
    name = next((name for name, turn in TURNS.items() if 0.95 < np.ptp(y) / turn <= 1.001), None)
    if name is None or fit.rows.X.shape[1] > 1 or fit.rows.scaling.scale.turn:
        return None
    changes = np.abs(np.diff(y[(y > y.min()) & (y < y.max())])) / TURNS[name]  # less any dropouts
    if np.count_nonzero(changes > 0.85) < 3 + np.count_nonzero(np.abs(changes - 0.6) < 0.15):
        return None
    return Finding(
        "wraps_around",
        "The readings jump between their two extremes, as an angle does that wraps around. The "
        "model takes those jumps for steps or outliers.",
        f'If they are angles, set scale="{name}".',
        scale=name,
    )


def _below_resolution(fit: Evidence) -> Finding | None:
    if not fit.has_many_flags or fit.in_stretch.sum() > fit.flagged.sum() / 2:
        return None
    resolution = Recording.of(fit.rows.y[:, 0]).rounding
    if np.median(fit.std) * fit.rows.scaling.typical_unit[0] >= resolution / 4:
        return None
    return Finding(
        "below_resolution",
        f"{fit.summary}, with a noise level below the data's resolution of {resolution:.3g}. "
        "Rounded, counted or mostly zero readings are likely being taken for outliers.",
        _DEFAULTS,
        share=fit.share,
        resolution=resolution,
    )


def _one_value(fit: Evidence) -> Finding | None:
    kept = fit.rows.y[~fit.flagged, 0]
    if not fit.has_many_flags or len(kept) == 0 or np.mean(kept == np.median(kept)) < 0.9:
        return None
    value = float(np.median(kept))
    return Finding(
        "one_value",
        f"{fit.summary}, and kept little but those that equal {value:.6g}.",
        "If that is a code for a missing reading, remove those rows. If the others are real, leave "
        "method, noise and noise_std at their defaults.",
        share=fit.share,
        value=value,
    )


def _stuck(fit: Evidence) -> Finding | None:
    share = float(fit.is_stuck.mean())
    if share < 0.1 or share < fit.share / 2:
        return None
    return Finding(
        "stuck",
        f"The model flagged {share:.0%} of the readings as stuck, since they repeat one value for "
        "too long. The curve is a guess there. If the sensor really rests, mark them as right.",
        share=share,
    )


def _few_changes(fit: Evidence) -> Finding | None:
    count = np.count_nonzero(np.diff(fit.rows.y[~fit.flagged, 0]))
    if fit.rows.X.shape[1] > 1 or not 0 < count < min(5, len(fit.rows) / 8):
        return None
    return Finding(
        "few_changes",
        f"The readings jump {count} time(s), and otherwise repeat one value. That is too little to "
        "tell a true step from a fault, such as another unit. Look at the jumps.",
        count=count,
    )


def _whole_group(fit: Evidence) -> Finding | None:
    """Flagged readings that agree with their neighbours are no rubbish, but another curve."""
    flagged, rows = fit.flagged, fit.rows
    if flagged.sum() < max(0.1 * len(rows), 5):
        return None
    X, y = rows.X[flagged], rows.Y[flagged, 0]
    pair, near = KDTree(X).query(X, k=2)[1], 2 * np.median(fit.std[~flagged].tolist() or 0)
    agrees = np.abs(y[pair[:, 0]] - y[pair[:, 1]]) < near
    by_chance = np.abs(y - np.roll(y, len(y) // 2)) < near
    is_grouped = fit.in_stretch[flagged].mean() > 0.5
    if not is_grouped and agrees.mean() < 0.6 - 0.1 * by_chance.mean():
        return None
    return Finding(
        "whole_group",
        f"{fit.summary}, and they agree with each other: a whole era or group lies off the curve. "
        "If it is real, as with another unit, site or regime, fit it by itself or add the input "
        "that sets it apart.",
        share=fit.share,
    )


def _no_curve(fit: Evidence) -> Finding | None:
    kept = ~fit.flagged
    y = fit.rows.Y[kept, 0]
    scaling = fit.rows.scaling
    plain = y if scaling.scale.turn else fit.rows.y[kept, 0] / scaling.y_range[0]
    least = min(0.05, 20 / max(len(y), 1))  # of the variance; many rows can show a faint curve
    if len(y) >= 3 and (np.ptp(y) == 0 or fit.miss[kept].var() < (1 - least) * plain.var()):
        return None
    if kept.sum() >= 3 and fit.flagged.any() and y.std() < 0.1 * fit.rows.Y[:, 0].std():
        return None  # a constant that stands out from its outliers is a finding
    return Finding(
        "no_curve",
        "The model found no curve: a constant explains y about as well. Check the choice of "
        "columns; otherwise y does not depend on them, or the inliers are too few or too noisy "
        "to find.",
    )


def _hugging(fit: Evidence) -> Finding | None:
    """Scattered outliers are no denser just outside the band than a little farther out."""
    distance = np.abs(fit.residual / fit.std)[fit.flagged & ~fit.in_stretch & fit.is_known]
    near, farther = np.count_nonzero(distance < 6), np.count_nonzero(np.abs(distance - 8) < 2)
    excess = near - farther > 3 * np.sqrt(near + farther)
    if not fit.has_many_flags or not (excess and near > fit.flagged.sum() / 3):
        return None
    return Finding(
        "hugging",
        f"{fit.summary}, and most of them hug the curve. They are more likely skewed or "
        "heavy-tailed noise, or detail that the curve misses, than errors. Look at them.",
        share=fit.share,
    )


def _one_sided(fit: Evidence) -> Finding | None:
    above = np.mean(fit.residual[fit.flagged] > 0) if fit.flagged.any() else 0.5
    if fit.rows.scaling.outliers is not None:
        return None  # the user has said which way errors go
    if fit.flagged.sum() < max(0.1 * len(fit.rows), 5) or abs(above - 0.5) < 0.4:
        return None
    side = "above" if above > 0.5 else "below"
    return Finding(
        "one_sided",
        f"{fit.summary}, nearly all {side} the curve. Unless errors go only that way, y is skewed "
        "or mixes two groups, which are best fitted apart.",
        share=fit.share,
        side=side,
    )


# Each is a likelier cause than those after it, so one is enough.
_CHECKS = (
    _wraps_around,
    _below_resolution,
    _one_value,
    _stuck,
    _few_changes,
    _whole_group,
    _no_curve,
    _hugging,
    _one_sided,
)
