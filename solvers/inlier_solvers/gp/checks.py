"""Checks a finished fit against its own assumptions, and words the warnings."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.spatial import KDTree
from sklearn.exceptions import ConvergenceWarning

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.gp.problem import FAULT, STUCK, Problem, Rows
from inlier_solvers.gp.scaling import Ties
from inlier_solvers.gp.snapshot import Snapshot

FEWEST_POINTS = 15
_MOST_ROWS = 40_000
_MANY = 0.05  # of the rows; fewer flags than this are worth no warning


@dataclass(frozen=True)
class Evidence:
    """The fit at evenly spaced rows, less fill codes and those that the user has judged."""

    rows: Rows
    flagged: Mask
    in_stretch: Mask  # faulty or stuck
    residual: Array  # of the first output, scaled
    std: Array  # of the noise and the curve together
    is_stuck: Mask
    is_known: Mask  # the curve is surer than a reading

    @property
    def has_many_flags(self) -> bool:
        return self.flagged.sum() >= max(_MANY * len(self.rows), 5)


def check_fit(problem: Problem, answer: Snapshot) -> Iterator[tuple[str, type[Warning]]]:
    if not answer.converged:
        yield (
            "RobustGP did not converge, so the fit may be off. Look at it, and raise max_iter or "
            "leave any setting that was fixed by hand to its default.",
            ConvergenceWarning,
        )
    if count := _out_of_reach(problem, answer):
        yield (
            f"RobustGP kept {count:,} reading(s) that you call right, but its curve ignores them: "
            "they lie too far from all the others. If they are real, fit them by themselves.",
            UserWarning,
        )
    if len(problem) < FEWEST_POINTS:
        yield (
            f"RobustGP has too few points ({len(problem)}) to tell the curve, the noise and the "
            f"outliers apart. Give it at least {FEWEST_POINTS}, or fix noise_std.",
            UserWarning,
        )
    elif problem.likelihood == "mixture" and (evidence := _evidence(problem, answer)):
        for message in islice(filter(None, (check(evidence) for check in _CHECKS)), 1):
            yield f"RobustGP {message}", UserWarning


def _out_of_reach(problem: Problem, answer: Snapshot) -> int:
    if problem.verdicts is None:
        return 0
    return int(np.count_nonzero(answer.regime[problem.verdicts == 1] == FAULT))


def _evidence(problem: Problem, answer: Snapshot) -> Evidence | None:
    model = answer.model
    rows = problem.rows(np.arange(0, len(problem), len(problem) // _MOST_ROWS + 1), model.scaling)
    rows = rows[~rows.excluded & ~rows.confirmed].sorted()
    if len(rows) < FEWEST_POINTS or np.ptp(rows.Y[:, 0]) == 0:
        return None
    mean, variance = model.curve.predict(rows.X)
    noise = model.noise.variance(rows.X, mean[:, 0]) + rows.known_variance
    regime = answer.regime[rows.index]
    in_stretch = np.isin(regime, (FAULT, STUCK))
    flagged = answer.inlier_probability[rows.index] < 0.5
    residual, std = (rows.Y - mean)[:, 0], np.sqrt(variance + noise)
    return Evidence(rows, flagged, in_stretch, residual, std, regime == STUCK, variance < noise)


def _wraps_around(fit: Evidence) -> str | None:
    y = fit.rows.y[:, 0]
    turn = next((one for one in (360, 2 * np.pi) if 0.95 * one < np.ptp(y) <= 1.001 * one), None)
    if turn is None or fit.rows.X.shape[1] > 1:
        return None
    changes = np.abs(np.diff(y[(y > y.min()) & (y < y.max())])) / turn  # less any dropouts
    if np.count_nonzero(changes > 0.85) < 3 + np.count_nonzero(np.abs(changes - 0.6) < 0.15):
        return None
    return (
        "saw y jump between its two extremes, as an angle does that wraps around. It takes those "
        "jumps for steps or outliers. Fit the angle's sine and cosine, or unwrap it first."
    )


def _below_resolution(fit: Evidence) -> str | None:
    resolution = Ties.of(fit.rows.y[:, 0]).resolution
    if not fit.has_many_flags or np.median(fit.std * fit.rows.unit) >= resolution / 4:
        return None
    return (
        f"flagged {fit.flagged.mean():.0%} of the readings, with a noise level below the data's "
        f"resolution of {resolution:.3g}. Rounded, counted or mostly zero readings are likely "
        "being taken for outliers. Leave method, noise and noise_std at their defaults."
    )


def _one_value(fit: Evidence) -> str | None:
    kept = fit.rows.y[~fit.flagged, 0]
    if not fit.has_many_flags or len(kept) == 0 or np.mean(kept == np.median(kept)) < 0.9:
        return None
    return (
        f"flagged {fit.flagged.mean():.0%} of the readings, and kept little but those that equal "
        f"{np.median(kept):.6g}. If y is mostly that value and the others are real, leave method "
        "and noise at their defaults; if it is a code for a missing reading, remove those rows."
    )


def _stuck(fit: Evidence) -> str | None:
    if fit.is_stuck.mean() < 0.1 or fit.is_stuck.sum() < fit.flagged.sum() / 2:
        return None
    return (
        f"flagged {fit.is_stuck.mean():.0%} of the readings as stuck, since they repeat one value "
        "for too long. The curve is a guess there. If the sensor really rests, mark them as right."
    )


def _whole_group(fit: Evidence) -> str | None:
    """Flagged readings that agree with their neighbours are no rubbish, but another curve."""
    flagged, rows = fit.flagged, fit.rows
    if flagged.sum() < max(0.1 * len(rows), 5):
        return None
    X, y = rows.X[flagged], rows.Y[flagged, 0]
    pair = KDTree(X).query(X, k=2)[1]
    agrees = np.abs(y[pair[:, 0]] - y[pair[:, 1]]) < 2 * np.median(fit.std[~flagged].tolist() or 0)
    by_chance = np.abs(y - np.roll(y, len(y) // 2)) < 2 * np.median(fit.std[~flagged].tolist() or 0)
    is_grouped = fit.in_stretch[flagged].mean() > 0.5
    if not is_grouped and agrees.mean() < 0.6 - 0.1 * by_chance.mean():
        return None
    return (
        f"flagged {flagged.mean():.0%} of the readings, and they agree with each other: a whole "
        "era or group lies off the curve. If it is real, as with another unit, site or regime, fit "
        "it by itself or add the input that sets it apart."
    )


def _no_curve(fit: Evidence) -> str | None:
    kept = ~fit.flagged
    y = fit.rows.Y[kept, 0]
    if kept.sum() >= 3 and (
        np.ptp(y) == 0 or np.square(fit.residual[kept]).mean() < 0.95 * y.var()
    ):
        return None
    if kept.sum() >= 3 and fit.flagged.any() and y.std() < 0.1 * fit.rows.Y[:, 0].std():
        return None  # a constant that stands out from its outliers is a finding
    return (
        "found no curve: a constant explains y about as well. Check the choice of columns; "
        "otherwise y does not depend on them, or the inliers are too few or too noisy to find."
    )


def _hugging(fit: Evidence) -> str | None:
    """Scattered outliers are no denser just outside the band than a little farther out."""
    distance = np.abs(fit.residual / fit.std)[fit.flagged & ~fit.in_stretch & fit.is_known]
    near, farther = np.count_nonzero(distance < 6), np.count_nonzero(np.abs(distance - 8) < 2)
    excess = near - farther > 3 * np.sqrt(near + farther)
    if not fit.has_many_flags or not (excess and near > fit.flagged.sum() / 3):
        return None
    return (
        f"flagged {fit.flagged.mean():.0%} of the readings, and most of them hug the curve. They "
        "are more likely skewed or heavy-tailed noise, or detail that the curve misses, than "
        "errors. Look at them; try the log of y, or leave the settings at their defaults."
    )


def _one_sided(fit: Evidence) -> str | None:
    above = np.mean(fit.residual[fit.flagged] > 0) if fit.flagged.any() else 0.5
    if fit.flagged.sum() < max(0.1 * len(fit.rows), 5) or abs(above - 0.5) < 0.4:
        return None
    return (
        f"flagged {fit.flagged.mean():.0%} of the readings, nearly all "
        f"{'above' if above > 0.5 else 'below'} the curve. Unless errors go only that way, y is "
        "skewed or mixes two groups. Try the log of y, or fit the groups apart."
    )


# Each is a likelier cause than those after it, so one is enough.
_CHECKS = (
    _wraps_around,
    _below_resolution,
    _one_value,
    _stuck,
    _whole_group,
    _no_curve,
    _hugging,
    _one_sided,
)
