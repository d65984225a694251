"""A sweep's scores so far, summed up as numbers, tables, remarks and CSV."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from inlier_data.downloads import csv_text
from inlier_explorer.papers import paper
from inlier_explorer.papers.sweeps import INDUCING, RATIO_TABLE, TYPE_TABLE, Sweep
from inlier_explorer.papers.trials import Sample, Score

MEASURES = {"kl": "KL", "mae": "MAE"}
_RESAMPLES = 2000
_MOST_COLUMNS = 6


class Summary(NamedTuple):
    median: float
    standard_error: float  # of the median
    mean: float
    std: float


class Sheet(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    strong: Sequence[tuple[int, int]] = ()  # (row, column) of the best among like methods


@lru_cache(maxsize=4096)
def summarise(values: tuple[float, ...]) -> Summary:
    """The standard error is the bootstrap's: sd / √n is that of the mean, and one failed fit
    would blow it up while leaving the median alone."""
    if len(values) < 2:
        only = values[0] if values else np.nan
        return Summary(only, np.nan, only, np.nan)
    resampled = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values)))
    error = np.median(resampled, axis=1).std()
    return Summary(*map(float, (np.median(values), error, np.mean(values), np.std(values, ddof=1))))


def plus_minus(centre: float, spread: float) -> str:
    """Three decimals as in the paper, unless the numbers are very small or large."""
    if np.isnan(centre):
        return "…"
    size = np.nanmax([centre, spread])
    style = ".1e" if not 0.001 <= size < 1000 else ".4f" if size < 0.01 else ".3f"
    return f"{centre:{style}}" + ("" if np.isnan(spread) else f"±{spread:{style}}")


@dataclass(frozen=True)
class Results:
    sweep: Sweep
    scores: Sequence[Score]  # the first of `sweep.trials()`, in that order

    @cached_property
    def _cells(self) -> list[tuple[int, int]]:
        return list(np.ndindex(len(self.sweep.cases), len(self.sweep.methods)))

    def indices(self, case: int, method: int) -> range:
        """Where the finished repeats of one case and method stand in `scores`."""
        return range(case * len(self.sweep.methods) + method, len(self.scores), len(self._cells))

    def values(self, measure: str, case: int, method: int) -> tuple[float, ...]:
        return tuple(getattr(self.scores[index], measure) for index in self.indices(case, method))

    def summary(self, measure: str, case: int, method: int) -> Summary:
        return summarise(self.values(measure, case, method))

    def shown(self, measure: str, case: int, method: int) -> tuple[float, float]:
        """The centre and the error bar, of the kind that the paper gives for this sweep."""
        summary = self.summary(measure, case, method)
        return summary[2:] if self.sweep.is_table else summary[:2]

    def published(self, measure: str, case: int, method: int) -> tuple[float, float]:
        """The supplement's figures, for the methods that run its updates alone."""
        published, chosen = self.sweep.published, self.sweep.methods[method]
        if published is None or chosen.is_searched:
            return np.nan, np.nan
        return published[measure][chosen.likelihood][case]

    def sheet(self, measure: str) -> Sheet:
        """Laid out as the paper's table with its numbers beside ours, or by case and method."""
        return self._beside_the_paper(measure) if self.sweep.is_table else self._by_case(measure)

    def _beside_the_paper(self, measure: str) -> Sheet:
        cases, methods = range(len(self.sweep.cases)), range(len(self.sweep.methods))
        sources = (self.shown, self.published)
        columns = [[get(measure, case, m) for m in methods] for case in cases for get in sources]
        rows = [
            [method.label, *(plus_minus(*column[row]) for column in columns)]
            for row, method in enumerate(self.sweep.methods)
        ]
        is_searched = np.array([method.is_searched for method in self.sweep.methods])
        for row in np.flatnonzero(is_searched):
            rows[row][2::2] = [""] * len(cases)
        if measure == "mae":
            oracle = (plus_minus(*self.shown("oracle_mae", case, 0)) for case in cases)
            rows.append(["Oracle", *(cell for ours in oracle for cell in (ours, ""))])
        header = [text for c in self.sweep.cases for text in (f"{c.label}: our\xa0run", c.in_paper)]
        means = np.array(columns)[:, :, 0]
        best = [
            (int(alike[column[alike].argmin()]), at + 1)
            for at, column in enumerate(means)
            for alike in (np.flatnonzero(is_searched), np.flatnonzero(~is_searched))
            if np.isfinite(column[alike]).all()
        ]
        return Sheet(["Method", *header], rows, best)

    def _by_case(self, measure: str) -> Sheet:
        columns = {method.label: (measure, at) for at, method in enumerate(self.sweep.methods)}
        if measure == "mae":
            columns["Oracle"] = ("oracle_mae", 0)
        rows = [
            [case.label, *(plus_minus(*self.shown(of, at, m)) for of, m in columns.values())]
            for at, case in enumerate(self.sweep.cases)
        ]
        header = [self.sweep.x_label.capitalize(), *columns]
        if len(columns) > max(len(rows), _MOST_COLUMNS):
            header, *rows = map(list, zip(header, *rows, strict=True))
        return Sheet(header, rows)

    def remarks(self) -> list[str]:
        """What a reader needs in order to compare these results with the paper's."""
        sweep, remarks = self.sweep, []
        if sweep.name == INDUCING.name:
            remarks.append(
                f"The paper matches the exact GP past {paper.ENOUGH_INDUCING} inducing points. "
                "The grey curve is the cost of sparsity alone; the gap above it is the cost of not "
                "knowing which points are the inliers."
            )
        if sweep.name == TYPE_TABLE.name:
            remarks.append(
                "The supplement does not define its two structured outlier types or give its "
                "ratio, so the decoy curve and the burst, set beside its #1 and #2, are our own."
            )
            if sweep.sample.outlier_ratio >= 0.5:
                remarks.append(
                    "From 50% on, the decoy has as many points as the true curve, and no method "
                    "can tell which is meant: try 40%."
                )
        if sweep.name == RATIO_TABLE.name and self.scores:
            remarks.append(self._on_the_floor())
        if any(method.likelihood not in ("mixture", "gaussian") for method in sweep.methods):
            remarks.append(
                "The baselines are our variational versions, on the same core. Compare “our "
                "search” with ours, and “no search” with the paper's algorithm."
            )
        if unsettled := sum(not score.converged for score in self.scores):
            remarks.append(f"Fits that stopped before converging, and are counted: {unsettled}.")
        return remarks

    def _on_the_floor(self) -> str:
        sample, claimed = self.sweep.sample, paper.TABLE_S2["mae"]["mixture"][0][0]
        if sample != Sample(seed=sample.seed, outlier_ratio=sample.outlier_ratio):
            return "The paper's numbers are for its own data, and do not follow the controls."
        floor = self.summary("oracle_mae", 0, 0).mean
        relation = "below" if claimed < floor else "no better than"
        return (
            f"The paper's MAE of {claimed:.3f} at 10% is {relation} the {floor:.3f} that the "
            "oracle reaches on our generator, so we do not chase it."
        )

    def fits_csv(self) -> str:
        """A row for each fit, with all that is needed to repeat it."""
        return records_csv([_fit_record(score) for score in self.scores])

    def summary_csv(self) -> str:
        """A row for each case, method and measure."""
        records = []
        for measure in MEASURES:
            for case, method in self._cells[: len(self.scores)]:
                record = {
                    "case": self.sweep.cases[case].label,
                    "method": self.sweep.methods[method].name,
                    "measure": measure,
                    "repeats": len(self.indices(case, method)),
                    **self.summary(measure, case, method)._asdict(),
                }
                if self.sweep.is_table:
                    record["paper_mean"], record["paper_std"] = self.published(
                        measure, case, method
                    )
                records.append(record)
        return records_csv(records)


def _fit_record(score: Score) -> dict[str, Any]:
    trial = score.trial
    measures = {name: value for name, value in vars(score).items() if name != "trial"}
    method = trial.method
    settings = {
        "method": method.name,
        "likelihood": method.likelihood,
        "solver": method.solver,
        "n_inducing": trial.n_inducing,
    }
    return {**settings, **asdict(trial.sample), **measures}


def records_csv(records: Sequence[dict[str, Any]]) -> str:
    return csv_text({name: [record[name] for record in records] for name in records[0]})
