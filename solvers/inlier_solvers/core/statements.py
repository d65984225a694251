"""Checks what a user states of the readings: verdicts, bounds, and the valid range."""

from typing import Any

import numpy as np

from inlier_solvers.core.arrays import Array, Codes
from inlier_solvers.core.findings import refuse_setting


def checked_verdicts(value: Any, shape: tuple[int, ...], name: str = "verdicts") -> Array | None:
    """1 is right, 0 is wrong, and NaN is open. None if nothing is decided."""
    if value is None:
        return None
    verdicts = _shaped(name, value, shape)
    is_known = np.isin(verdicts, (0, 1)) | np.isnan(verdicts)
    _refuse(name, verdicts, ~is_known, "give 1 for right, 0 for wrong, or NaN")
    return None if np.isnan(verdicts).all() else verdicts


def checked_censoring(value: Any, shape: tuple[int, ...], name: str = "censored") -> Codes | None:
    """−1 says that the truth is below the reading, 1 above, and 0 or NaN that it is exact."""
    if value is None:
        return None
    if np.asarray(value).dtype == bool:
        raise ValueError(f"{name} holds booleans, which name no side; give −1 below, and 1 above.")
    sides = np.nan_to_num(_shaped(name, value, shape))
    remedy = "give −1 where the truth is below the reading, 1 above, and 0 where it is exact"
    _refuse(name, sides, ~np.isin(sides, (-1, 0, 1)), remedy)
    return sides.astype(np.int8) if sides.any() else None


def checked_range(value: Any) -> tuple[float, float]:
    """None, for either end or for both, is no limit."""
    try:
        low, high = (None, None) if value is None else value
        low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    except (TypeError, ValueError):
        low = high = np.nan
    if not low < high:
        refuse_setting("valid_range", value, "give a low end, and then a higher one")
    return low, high


def _shaped(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    values = np.asarray(value, dtype=float)
    if values.shape != shape:
        raise ValueError(f"{name} has shape {values.shape}; give one value per reading, {shape}.")
    return values


def _refuse(name: str, values: Array, is_bad: np.ndarray, remedy: str) -> None:
    if is_bad.any():
        at = tuple(np.argwhere(is_bad)[0])
        raise ValueError(f"{name}[{', '.join(map(str, at))}] is {values[at]}; {remedy}.")
