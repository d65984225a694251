"""What a multi-view fit found, worded for people who have never seen the estimator's Python."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

SUSPECT = 6.0  # robust standard deviations, in `sample_outlier_score_`
_NAMED = 5  # suspect samples of one view


class Suspect(NamedTuple):
    score: float
    view: int
    row: int


class Loading(NamedTuple):
    size: float  # in the feature's standard deviations, and so from −1 to 1
    view: int
    feature: int


def highest_scores(scores: np.ndarray, count: int) -> list[Suspect]:
    """From `sample_outlier_score_`, the worst first, whether or not they pass `SUSPECT`."""
    worst = np.argsort(-scores, axis=None, kind="stable")[:count]
    rows, views = np.unravel_index(worst, scores.shape)
    return list(map(Suspect, scores[rows, views].tolist(), views.tolist(), rows.tolist()))


def name_suspects(scores: np.ndarray, views: Sequence[str], samples: Any) -> list[str]:
    """A sentence for each view that has suspect samples."""
    sentences = []
    for name, own in zip(views, scores.T, strict=True):
        if count := int((own > SUSPECT).sum()):
            worst = highest_scores(own[:, None], min(count, _NAMED))
            named = ", ".join(f"{samples[one.row]} (score {one.score:.0f})" for one in worst)
            more = f" and {count - _NAMED:,} more" if count > _NAMED else ""
            sentences.append(f"Suspect in {name}: sample{'s' * (count > 1)} {named}{more}.")
    if sentences:
        sentences[-1] += " Such a sample may have failed, been swapped, or just be unusual."
    return sentences


def usual_noise(components: Sequence[Any], scales: np.ndarray) -> np.ndarray:
    """Each feature's standard deviation without gross errors; 0 in a view that never varies."""
    usual = [part for part in components if not part.gross] or components
    weight = sum(part.weight for part in usual)
    return np.sqrt(sum(part.weight * part.std**2 / weight for part in usual)) * scales


def top_loadings(
    factors: np.ndarray,
    loadings: Sequence[np.ndarray],
    noise_stds: Sequence[np.ndarray],
    factor: int,
    count: int,
) -> list[Loading]:
    """The features of all views that follow a factor most closely, whatever their units."""
    found: list[Loading] = []
    for view, (own, noise) in enumerate(zip(loadings, noise_stds, strict=True)):
        parts = own * factors.std(axis=0)[:, None]
        whole = np.sqrt(np.square(parts).sum(axis=0) + noise**2)
        scaled = parts[factor] / np.where(whole > 0, whole, np.inf)
        found += [Loading(scaled[at], view, at) for at in np.argsort(-abs(scaled))[:count]]
    return sorted(found, key=lambda one: -abs(one.size))[:count]
