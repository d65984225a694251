"""What the lists of flagged readings and of flagged cells share."""

import hashlib
from collections import Counter
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from inlier_explorer.protocol.events import Progress
from inlier_explorer.tables.verdicts import Verdict, Verdicts

MOST_LISTED = 1000  # of those without a verdict; as they get one, the next move up
MOST_SELECTED = 20_000  # verdicts in one selection
HIT_PIXELS = 12
WITNESSES = 24  # of a series, or of each view


def fingerprint(names: Any, *arrays: np.ndarray) -> str:
    digest = hashlib.sha256(repr(names).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array, dtype=float).data)
    return digest.hexdigest()[:32]


def witnesses(values: np.ndarray) -> np.ndarray:
    """Indices from all over `values`, whose values differ: zeros would agree in any two files."""
    some = np.linspace(0, len(values) - 1, 100 * WITNESSES).astype(int)
    some = some[~np.isnan(values[some])]
    distinct = np.union1d(some[np.unique(values[some], return_index=True)[1]], some[-1:])
    spread = np.linspace(0, len(distinct) - 1, min(len(distinct), WITNESSES))
    return distinct[spread.round().astype(int)]


def worst_first(scores: np.ndarray, known: np.ndarray, most: int | None = None) -> np.ndarray:
    """The indices to list: the worst that are open, and the worst that have a verdict."""
    order = np.argsort(-scores, kind="stable")
    is_open = np.isnan(known[order])
    return order[np.where(is_open, is_open.cumsum(), (~is_open).cumsum()) <= (most or MOST_LISTED)]


def unlisted(known: np.ndarray, listed: np.ndarray) -> Counter[str]:
    """By verdict, how many entries `worst_first` has left out."""
    rest = np.delete(known, listed)
    counts = {"": np.isnan(rest), "right": rest == 1, "wrong": rest == 0}
    return Counter({word: int(among.sum()) for word, among in counts.items()})


def about(verdicts: Verdicts) -> list[Verdict]:
    """Whom these verdicts are on, without what they say."""
    if len(verdicts) > MOST_SELECTED:
        raise ValueError(f"Select at most {MOST_SELECTED:,} at a time.")
    return [{k: v for k, v in entry.items() if k != "verdict"} for entry in verdicts.entries]


def verdict_word(known: float) -> str:
    return "" if np.isnan(known) else "right" if known else "wrong"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (int(count) != 1)}"


def to_the_noise(value: float, noise_std: Any) -> str:
    """With two digits of the noise: more would mean nothing."""
    decimals = 1 - np.floor(np.log10(noise_std)) if noise_std > 0 else 15
    if decimals > 9 or abs(value) >= 1e12:
        return f"{value:.6g}"
    return f"{value:.{max(int(decimals), 0)}f}"


def refitted(snapshots: Iterator[Any]) -> Generator[Progress, None, Any]:
    """Drain a refit so that a newer verdict can cancel it. Returns its last snapshot."""
    for snapshot in snapshots:  # noqa: B007 - it is read after the loop
        yield Progress("Refitting")
    return snapshot
