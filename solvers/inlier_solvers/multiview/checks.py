"""When a fit should not be taken at its word: each check gives the finding and a remedy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from inlier_solvers.core.findings import Finding

from .containers import Labelled, listed
from .inputs import Array
from .intake import ViewIntake, blanked, left_out
from .non_readings import coded_cells
from .snapshot import Snapshot
from .tails import column_medians

BY_CHANCE = 1e-3  # that any feature or sample of a view holds so many flags
PILE, LEAST_PILE = 4.0, 5  # times the view's rate of flags, and cells
LEAST_SHARE = 0.05  # of a feature or sample
LEAST_CODES = 3  # cells of a view
OFF_SCALE = 0.1  # of a feature
FOLLOWS, SAME_WAY, WIDE = 0.95, 0.9, 20  # correlation, share of the loadings, and features
NO_GAIN = 0.98  # of the column means' squared error
CENSORED, STANDARD_ERRORS = -0.25, 5.0  # rank correlation of a feature's level with its gaps
NONE = np.empty(0, dtype=int)


def findings(answer: Snapshot, data: Labelled, cap: int | None) -> list[Finding]:
    """`cap` is the user's limit on the rank, or None where the rank is not chosen."""
    found, rows = [*_of_whole_fit(answer, cap), *data.notes], answer.intake.distinct
    for index, name in enumerate(data.names):
        view = _ViewCheck(
            answer, index, data.arrays[index][rows], data.samples[rows], data.features[index]
        )
        found += [
            Finding(
                one.code, f"View {name!r}: {one.statement}", one.remedy, view=name, **one.values
            )
            for one in view.findings()
        ]
    return found


def _of_whole_fit(answer: Snapshot, cap: int | None) -> Iterator[Finding]:
    if not answer.converged:
        yield Finding(
            "not_converged",
            f"The fit was still improving after {answer.iteration} iterations.",
            "Raise max_iter.",
            iterations=answer.iteration,
        )
    if answer.rank == 0 and cap != 0:
        yield Finding(
            "no_factor",
            "No factor was found (rank 0), so the reconstruction is each feature's mean.",
            "Check that rows are samples, and that they match across views.",
        )
    elif answer.rank and answer.rank == cap:
        yield Finding(
            "rank_at_cap",
            f"The rank is at its cap of {cap}, so some signal may be treated as noise.",
            "Raise max_rank, unless you want no more factors.",
            cap=cap,
        )


@dataclass
class _ViewCheck:
    """Of the distinct samples."""

    answer: Snapshot
    index: int
    given: Array
    samples: pd.Index
    features: pd.Index

    def findings(self) -> Iterator[Finding]:
        yield from self._non_readings()
        if not self.observed.any():
            return
        yield from self._missing_codes()
        yield from self._erased_features()
        yield from self._piles()
        yield from self._contradicted_bounds()
        yield from self._total_factor()
        if np.isnan(self.values).any():
            yield from self._useless_filling()
            yield from self._low_gaps()

    @cached_property
    def intake(self) -> ViewIntake:
        return self.answer.intake.views[self.index]

    @cached_property
    def verdicts(self) -> Array | None:
        return self.answer.posterior.views[self.index].verdicts

    @cached_property
    def values(self) -> Array:
        """Those that were fitted."""
        return blanked(self.given, left_out(self.intake.rejected, self.verdicts))

    @cached_property
    def observed(self) -> Array:
        return ~np.isnan(self.values) & (self.intake.sides is None or self.intake.sides == 0)

    @cached_property
    def flagged(self) -> Array:
        return self.answer.posterior.flagged(self.index)

    def _features(self, which: Array) -> str:
        return _named("feature", self.features[which])

    def _samples(self, which: Array) -> str:
        return _named("sample", self.samples[which])

    def _finding(
        self, code: str, statement: str, remedy: str, features: Array, **values: Any
    ) -> Finding:
        return Finding(code, statement, remedy, features=self.features[features].tolist(), **values)

    def _perhaps_real(self, code: str, statement: str, features: Array, samples: Array) -> Finding:
        noise = self.answer.noise_models[self.index]
        remedy = 'If they are real, fit with noise="heavy-tailed".'
        if noise == "heavy-tailed":
            remedy = "If they are real, say so in verdicts."
        if code == "flags_in_samples":
            remedy = f"See sample_outlier_score_. {remedy}"
        labels = self.samples[samples].tolist()
        return self._finding(code, statement, remedy, features, samples=labels, noise=noise)

    def _non_readings(self) -> Iterator[Finding]:
        """A few are flagged like any error. Codes are named, and so are many on the wrong scale."""
        if (rejected := self.intake.rejected) is None:
            return
        rejected = rejected if self.verdicts is None else rejected & np.isnan(self.verdicts)
        coded = rejected & coded_cells(self.given, self.intake.codes)
        for code in np.unique(self.given[coded]).tolist():
            yield self._code("coded_cells", code, (coded & (self.given == code)).sum(axis=0))
        beyond = (rejected & ~coded & self.intake.scales.cannot_hold(self.given)).sum(axis=0)
        many = (beyond >= LEAST_PILE) & (beyond > OFF_SCALE * (~np.isnan(self.given)).sum(axis=0))
        if many.any():
            scale = self.intake.scales.names[many][0]
            statement = (
                f"{beyond[many].sum():,} values of {self._features(many)} cannot be on the "
                f"{scale} scale, and are flagged."
            )
            remedy = 'If they are real, fit with scale="linear".'
            yield self._finding("off_scale", statement, remedy, many, scale=scale)

    def _code(self, kind: str, code: float, cells: Array) -> Finding:
        where = f"it fills {cells.sum():,} cells of {self._features(cells > 0)}"
        statement = f"{code:g} looks like a code for missing: {where}, far from the other values."
        remedy = "If it is one, replace it with NaN."
        if kind == "coded_cells":
            statement += " They are flagged, and left out of the fit."
            remedy = "If they are real, say so in verdicts."
        return self._finding(kind, statement, remedy, cells > 0, value=code, cells=int(cells.sum()))

    def _erased_features(self) -> Iterator[Finding]:
        non_zero = self.observed & (self.values != 0)
        flags, count = (self.flagged & non_zero).sum(axis=0), non_zero.sum(axis=0)
        erased = (flags >= LEAST_PILE) & (2 * flags > count) & (count < self.observed.sum(axis=0))
        if erased.any():
            statement = f"most non-zero values are flagged in {self._features(erased)}."
            yield self._perhaps_real("erased_features", statement, erased, NONE)

    def _piles(self) -> Iterator[Finding]:
        features, samples = (self._piled(axis) for axis in (0, 1))
        if features.size:
            # Errors seldom pick the same samples in feature after feature; a subgroup does.
            hits = self.flagged[:, features].sum(axis=1)
            group = np.flatnonzero(hits > max(1, len(features) / 2))
            where = f", mostly in {self._samples(group)}" if group.size else ""
            statement = (
                f"flags pile up in {self._features(features)}{where}. "
                "They may mark a real group of samples."
            )
            yield self._perhaps_real("flags_in_features", statement, features, group)
        elif samples.size:
            statement = (
                f"flags pile up in {self._samples(samples)}, which may have failed or be a real "
                "group."
            )
            yield self._perhaps_real("flags_in_samples", statement, NONE, samples)

    def _contradicted_bounds(self) -> Iterator[Finding]:
        if self.intake.sides is None:
            return
        cells = self.answer.posterior.contradicted_bounds(self.index)
        if count := int(cells.sum()):
            samples, features = map(np.unique, np.nonzero(cells))
            statement = (
                f"the other values contradict {count:,} bound{'s' * (count > 1)} of "
                f"{self._features(features)}, in {self._samples(samples)}. A bound is always kept."
            )
            remedy, labels = (
                "If they are wrong, say so in verdicts.",
                self.samples[samples].tolist(),
            )
            yield self._finding("contradicted_bounds", statement, remedy, features, samples=labels)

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

    def _missing_codes(self) -> Iterator[Finding]:
        """A whole number that recurs as a feature's extreme, apart from all its other values.

        It is too close to them to be left out unasked, as those of `core.codes` are.
        """
        values = self.values if self.intake.sides is None else blanked(self.values, ~self.observed)
        for extreme in (np.fmin, np.fmax):
            ends, cells = (
                extreme.reduce(values, axis=0).astype(float),
                np.zeros(values.shape[1], int),
            )
            whole = np.flatnonzero(ends == np.rint(ends))
            cells[whole] = _cells_apart(values[:, whole], ends[whole])
            for code in np.unique(ends[cells > 0]).tolist():
                if cells[ends == code].sum() >= LEAST_CODES:
                    yield self._code("missing_code", code, cells * (ends == code))

    def _total_factor(self) -> Iterator[Finding]:
        if self.answer.rank == 0 or len(self.features) < WIDE or np.nanmin(self.values) < 0:
            return
        loadings = self.answer.loadings[self.index]
        factors = self.answer.factors[self.answer.intake.distinct]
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
                yield Finding(
                    "total_factor",
                    f"factor {number} only follows each sample's total.",
                    "If that is sequencing depth or the amount of material, divide each sample by "
                    "its total first.",
                    factor=number,
                )
                return

    def _useless_filling(self) -> Iterator[Finding]:
        if (
            self.answer.rank
            and (error := self.answer.posterior.filling_error(self.index)) > NO_GAIN
        ):
            yield Finding(
                "useless_filling",
                "filling is no better than column means, judged on cells left out one at a time.",
                "Treat the filled values as unknown, or add views that relate to this one.",
                error=error,
            )

    def _low_gaps(self) -> Iterator[Finding]:
        """Gaps that are commoner in low features lie below a limit of detection."""
        seen = ~np.isnan(self.values)
        present = seen[seen.any(axis=1)].mean(axis=0)
        features = pd.DataFrame({"gaps": 1 - present, "level": self.answer.means[self.index]})
        correlation = features[present > 0].corr("spearman").iloc[0, 1]
        if correlation < min(CENSORED, -STANDARD_ERRORS / np.sqrt(np.count_nonzero(present))):
            yield Finding(
                "low_gaps",
                "low features have the most gaps, as under a limit of detection. Gaps are filled "
                "with typical values, which are then too high.",
                "Put the limit in those cells, and −1 in censored.",
                correlation=float(correlation),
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
