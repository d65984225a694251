"""Values that a logger writes where it has no reading, such as −9999."""

import numpy as np

from inlier_solvers.core.arrays import Array, Mask
from inlier_solvers.core.tables import strips

# Out of range on a Campbell logger, the ends of 16-bit numbers, and four nines or more.
_WELL_KNOWN = (6999, 7999, 32767, 32768, 65535, *(10**digits - 1 for digits in range(4, 10)))
_FEWEST_REPEATS = 3


def bulk(values: Array) -> Mask:
    """Values whose distance from the median comes before a fourfold jump, and within 100 MAD."""
    distance = np.abs(values - np.median(values))
    upper = np.sort(distance[distance > 0])
    upper = upper[(len(upper) - 1) // 2 :]
    if len(upper) == 0:
        return np.ones(len(values), dtype=bool)
    jumps = np.flatnonzero(upper[1:] / 4 > upper[:-1])
    return distance <= min(upper[jumps[0]] if len(jumps) else np.inf, 100 * upper[0])


def find_codes(y: Array) -> Array:
    """Among finite readings, however many of them the codes are."""
    values, counts = np.unique(y, return_counts=True)
    is_code = _piled_at_a_known_code(values, counts) | _repeated_far_away(values, counts)
    return values[is_code & (counts >= _FEWEST_REPEATS)]


def find_column_codes(table: np.ndarray) -> dict[int, Array]:
    """By column, for those that hold any. NaN is an empty cell."""
    may_hold = np.concatenate([_may_hold_codes(table[:, strip]) for strip in strips(table)])
    columns = {at: table[:, at].astype(float) for at in np.flatnonzero(may_hold).tolist()}
    found = {at: find_codes(y[~np.isnan(y)]) for at, y in columns.items()}
    return {at: codes for at, codes in found.items() if len(codes)}


def _may_hold_codes(table: np.ndarray) -> Mask:
    """Spares most columns of a wide table the search: no value repeats, or none is far enough."""
    ordered = np.sort(np.ascontiguousarray(table.T, dtype=float))
    later = ordered[:, _FEWEST_REPEATS - 1 :]
    repeats = (later == ordered[:, : later.shape[1]]) & (later != 0)
    gaps = np.diff(ordered)
    step, steps = np.min(gaps, axis=1, where=gaps > 0, initial=1e300), (gaps > 0).sum(axis=1)
    is_wide = np.nansum(gaps, axis=1) / 20 > step * (steps // 2 - 1)
    is_large = (repeats & (np.abs(later) >= min(_WELL_KNOWN))).any(axis=1)
    return (repeats.any(axis=1) & is_wide) | is_large


def _piled_at_a_known_code(values: Array, counts: np.ndarray) -> Mask:
    """A logger's range ends at its code, so real readings may come close. Prices end in 99 too."""
    is_known = np.isin(np.abs(values), _WELL_KNOWN)
    others = values[~is_known]
    if len(others) == 0 or not is_known.any() or np.mean(others % 100 == 99) > 0.2:
        return np.zeros(len(values), dtype=bool)
    is_beyond = (values < others[0]) | (values > others[-1])
    nearest = np.searchsorted(others, values).clip(max=len(others) - 1)
    is_apart = np.abs(values - others[nearest]) > np.ptp(others)
    return is_known & is_beyond & (is_apart | (counts > 3 * counts[~is_known][nearest]))


def _repeated_far_away(values: Array, counts: np.ndarray) -> Mask:
    """Any value but 0 that lies alone, far from all those that vary."""
    if len(values) < 6:
        return np.zeros(len(values), dtype=bool)
    usual = values[bulk(values)]
    is_far = np.abs(values - np.median(usual)) > 20 * np.ptp(usual)
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    is_alone = np.minimum(gaps[:-1], gaps[1:]) > np.ptp(usual)
    return is_far & is_alone & (counts >= np.count_nonzero(is_far) / 2) & (values != 0)
