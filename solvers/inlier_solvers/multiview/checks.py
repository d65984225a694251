"""When a fit should not be taken at its word: each check gives the finding and a remedy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from .containers import Labelled, listed
from .inputs import Array
from .snapshot import Snapshot
from .tails import column_medians

BY_CHANCE = 1e-3  # that any feature or sample of a view holds so many flags
PILE, LEAST_PILE = 4.0, 5  # times the view's rate of flags, and cells
LEAST_SHARE = 0.05  # of a feature or sample
LEAST_CODES = 3  # cells of a view
FOLLOWS, SAME_WAY, WIDE = 0.95, 0.9, 20  # correlation, share of the loadings, and features
NO_GAIN = 0.98  # of the column means' squared error
CENSORED, STANDARD_ERRORS = -0.25, 5.0  # rank correlation of a feature's level with its gaps


def findings(answer: Snapshot, data: Labelled, cap: int | None) -> list[str]:
    """`cap` is the user's limit on the rank, or None where the rank is not chosen."""
    found = list(data.notes)
    if answer.rank == 0 and cap != 0:
        found.append(
            "No factor was found (rank 0), so the reconstruction is each feature's mean. Check "
            "that rows are samples and match across views, and take logs of skewed data."
        )
    elif answer.rank and answer.rank == cap:
        found.append(
            f"The rank is at its cap of {cap}, so some signal may be treated as noise. "
            "Raise max_rank, unless you want no more factors."
        )
    for index, name in enumerate(data.names):
        view = _ViewCheck(answer, index, data.arrays[index], data.samples, data.features[index])
        found += [f"View {name!r}: {finding}" for finding in view.findings()]
    return found


@dataclass
class _ViewCheck:
    answer: Snapshot
    index: int
    values: Array
    samples: pd.Index
    features: pd.Index

    def findings(self) -> Iterator[str]:
        if not self.observed.any():
            return
        remedy = "If they are real, use the values as given, and try taking logs"
        if self.answer.noise_models[self.index] != "heavy-tailed":
            remedy = 'If they are real, fit with noise="heavy-tailed"'
        yield from self._missing_codes()
        for finding in (*self._erased_features(), *self._piles()):
            yield f"{finding} {remedy}."
        yield from self._total_factor()
        if not self.observed.all():
            yield from self._useless_filling()
            yield from self._censoring()

    @cached_property
    def observed(self) -> Array:
        return ~np.isnan(self.values)

    @cached_property
    def flagged(self) -> Array:
        return self.answer.flagged_by_model(self.index)

    def _features(self, which: Array) -> str:
        return _named("feature", self.features[which])

    def _samples(self, which: Array) -> str:
        return _named("sample", self.samples[which])

    def _erased_features(self) -> Iterator[str]:
        non_zero = self.observed & (self.values != 0)
        flags, count = (self.flagged & non_zero).sum(axis=0), non_zero.sum(axis=0)
        erased = (flags >= LEAST_PILE) & (2 * flags > count) & (count < self.observed.sum(axis=0))
        if erased.any():
            yield f"most non-zero values are flagged in {self._features(erased)}."

    def _piles(self) -> Iterator[str]:
        features, samples = (self._piled(axis) for axis in (0, 1))
        if features.size:
            # Errors seldom pick the same samples in feature after feature; a subgroup does.
            hits = self.flagged[:, features].sum(axis=1)
            group = np.flatnonzero(hits > max(1, len(features) / 2))
            where = f", mostly in {self._samples(group)}" if group.size else ""
            yield (
                f"flags pile up in {self._features(features)}{where}. "
                "They may mark a real group of samples."
            )
        elif samples.size:
            yield (
                f"flags pile up in {self._samples(samples)}, which may have "
                "failed or be a real group; see sample_outlier_score_."
            )

    def _piled(self, axis: int) -> Array:
        """Features (axis 0) or samples with far more flags than the rest, the worst first."""
        flags, count = self.flagged.sum(axis=axis), self.observed.sum(axis=axis)
        elsewhere = (flags.sum() - flags + 1) / (count.sum() - count + 2)
        piled = np.flatnonzero(
            (flags >= LEAST_PILE) & (flags > np.maximum(PILE * elsewhere, LEAST_SHARE) * count)
        )
        chance = bdtrc(flags[piled] - 1, count[piled], elsewhere[piled])
        piled = piled[chance < BY_CHANCE / len(flags)]
        return piled[np.argsort(-flags[piled], kind="stable")]

    def _missing_codes(self) -> Iterator[str]:
        """A whole number that recurs as a feature's extreme, apart from all its other values."""
        for extreme in (np.fmin, np.fmax):
            ends = extreme.reduce(self.values, axis=0).astype(float)
            whole = np.flatnonzero(ends == np.rint(ends))
            cells = _cells_apart(self.values[:, whole], ends[whole])
            codes = pd.DataFrame({"code": ends[whole], "cells": cells}, index=whole)
            for code, found in codes[cells > 0].groupby("code"):
                if found["cells"].sum() >= LEAST_CODES:
                    yield (
                        f"{code:g} looks like a code for missing: it fills "
                        f"{found['cells'].sum():,} cells of "
                        f"{self._features(found.index)}, far from the other values. "
                        "If it is one, replace it with NaN."
                    )

    def _total_factor(self) -> Iterator[str]:
        if self.answer.rank == 0 or len(self.features) < WIDE or np.nanmin(self.values) < 0:
            return
        loadings, factors = self.answer.loadings[self.index], self.answer.factors
        usable = self.observed & ~self.flagged
        expected = usable @ self.answer.means[self.index]
        rows = expected > 0
        totals = np.sum(self.values, axis=1, where=usable, dtype=float)[rows] / expected[rows]
        if rows.sum() < WIDE or totals.std() == 0:
            return
        ranks = pd.DataFrame(np.column_stack([totals, factors[rows]])).rank().to_numpy().T
        # By ranks, or one failed sample would make the correlation.
        for number, (factor, loading) in enumerate(zip(ranks[1:], loadings, strict=True), 1):
            one_way = max(np.mean(loading >= 0), np.mean(loading <= 0)) > SAME_WAY
            if one_way and factor.std() > 0 and abs(np.corrcoef(factor, ranks[0])[0, 1]) > FOLLOWS:
                yield (
                    f"factor {number} only follows each sample's total. If that is sequencing "
                    "depth or the amount of material, divide each sample by its total first."
                )
                return

    def _useless_filling(self) -> Iterator[str]:
        if self.answer.rank and self.answer.filling_error(self.index) > NO_GAIN:
            yield (
                "filling is no better than column means, judged on cells left out one at a time. "
                "Treat the filled values as unknown, or add views that relate to this one."
            )

    def _censoring(self) -> Iterator[str]:
        """Gaps that are commoner in low features lie below a limit of detection."""
        present = self.observed[self.observed.any(axis=1)].mean(axis=0)
        features = pd.DataFrame({"gaps": 1 - present, "level": self.answer.means[self.index]})
        correlation = features[present > 0].corr("spearman").iloc[0, 1]
        if correlation < min(CENSORED, -STANDARD_ERRORS / np.sqrt(np.count_nonzero(present))):
            yield (
                "low features have the most gaps, as under a limit of detection. Gaps are filled "
                "with typical values, which are then too high. Fill those yourself with a low "
                "value, above all where a feature is absent from a whole group."
            )


def _named(noun: str, labels: pd.Index) -> str:
    return f"{noun}{'s' if len(labels) > 1 else ''} {listed(labels)}"


def _cells_apart(values: Array, ends: Array) -> Array:
    """Per feature, how many cells equal its end, if that lies apart from its other values."""
    others = np.where(values == ends, np.nan, values)
    low, high = (extreme.reduce(others, axis=0) for extreme in (np.fmin, np.fmax))
    gap = np.fmin(np.abs(low - ends), np.abs(high - ends))
    spread = column_medians(np.abs(others - column_medians(others)))
    count = np.count_nonzero(values == ends, axis=0)
    rest = np.count_nonzero(~np.isnan(others), axis=0)
    varied = (spread > 0) & (rest >= 2 * LEAST_PILE)
    # A zero is most often a true count, so it must lie further off, and be the exception.
    apart = np.where(ends == 0, (gap > 3 * (high - low)) & (count < rest), gap > high - low)
    lone_negative = (ends < 0) & (low >= 0) & (count > 1) & ((gap > spread) | (low == 0))
    return count * (varied & (apart | lone_negative))
