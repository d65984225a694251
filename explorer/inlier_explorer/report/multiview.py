"""The section on the multi-view paper: its noise models, side by side."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import holoviews as hv
import numpy as np

from inlier_data.views import CASES, make_views
from inlier_explorer.papers import noise_models
from inlier_explorer.papers.noise_models import MODELS, SVD, Score
from inlier_explorer.papers.sweep_results import Sheet, records_csv
from inlier_explorer.plots import style
from inlier_explorer.plots.view_parts import plot_factors, plot_noise
from inlier_explorer.protocol.events import Key
from inlier_explorer.report.document import Figure, Section

NAME = "noise-models"
Task = tuple[str, int]  # a noise case and a seed
_EXAMPLE = "mixed"
_COLORS = dict(
    zip(MODELS, (style.BLUE, style.ORANGE, style.GREEN, style.PURPLE, style.GREY), strict=True)
)


def tasks(seeds: Iterable[int]) -> list[Task]:
    return [(case, seed) for seed in seeds for case in CASES]


def compare(task: Task) -> dict[str, Score]:
    case, seed = task
    # The baselines are expected to fail, and the CSV gives each fit's rank.
    with warnings.catch_warnings(action="ignore"):
        return dict(noise_models.compare(make_views(CASES[case], seed=seed)))


def section(done: Sequence[Task], scores: Sequence[Mapping[str, Score]]) -> Section:
    records = [
        {"case": case, "seed": seed, "model": model, **asdict(score), "atoms": score.atoms or ""}
        for (case, seed), by_model in zip(done, scores, strict=True)
        for model, score in by_model.items()
    ]
    cases = list(dict.fromkeys(case for case, _ in done))

    def medians(measure: str, models: Iterable[str] = MODELS) -> np.ndarray:
        """(cases, models)."""
        found = [[s for task, s in zip(done, scores, strict=True) if task[0] == c] for c in cases]
        values = [[[getattr(s[m], measure) for s in each] for m in models] for each in found]
        return np.median(values, axis=2)

    errors = {measure.upper(): medians(measure) for measure in ("rrse", "rrae")}
    sheets = {
        f"{name}, median (bold is within 1% of the best)": _sheet(cases, values)
        for name, values in errors.items()
    }
    mixtures = [model for model in MODELS if model not in (SVD, "gaussian")]
    atoms = [[f"{count:g}" for count in row] for row in medians("atoms", mixtures)]
    sheets["Distinct noise components, median"] = Sheet(
        ["Noise", *(MODELS[model] for model in mixtures)],
        [[case, *row] for case, row in zip(cases, atoms, strict=True)],
    )
    return Section(
        NAME,
        "Multi-view: the noise models",
        [_setting(cases[0]), _verdict(errors["RRSE"])],
        sheets,
        [Figure(name, _chart(cases, name, values)) for name, values in errors.items()]
        + _example(done[0][1]),
        [Key(label, _COLORS[model], "dot") for model, label in MODELS.items()],
        "RRSE and RRAE are medians on a log axis, coloured as in the legend above; further left is "
        f"better. The other plots show one NIID-MSL fit of the case “{_EXAMPLE}”.",
        {f"{NAME}.csv": records_csv(records)},
    )


def _example(seed: int) -> list[Figure]:
    model = noise_models.estimator("hdp").fit(make_views(CASES[_EXAMPLE], seed=seed).observed)
    plots = {"Variance explained": plot_factors(model).HeatMap.Variance_explained}
    plots |= {f"Noise of view {view}": plot for view, plot in enumerate(plot_noise(model))}
    figures = [Figure(title, hv.render(plot, backend="bokeh")) for title, plot in plots.items()]
    for _, drawn in figures:
        drawn.update(sizing_mode="stretch_both", width=None, height=None, title=None)
        drawn.update(toolbar_location=None, output_backend="canvas")
        drawn.toolbar.update(active_scroll=None, active_drag=None)
    return figures


def _setting(case: str) -> str:
    data = make_views(CASES[case])
    (samples, rank), features = data.factors.shape, data.clean[0].shape[1]
    return (
        f"NIID-MSL (Yue et al., TNNLS 2019) and its baselines, on {len(data.clean)} generated "
        f"views of {samples} samples and {features} features, with rank {rank}. The noise cases "
        "are our own, so no published numbers stand beside these. SVD alone is told the rank. "
        "RRSE is Σ(estimate − truth)² / Σ truth², and RRAE is Σ|estimate − truth| / Σ|truth|."
    )


def _verdict(errors: np.ndarray) -> str:
    by_model = dict(zip(MODELS, errors.T, strict=True))
    ratios = {model: by_model["hdp"] / by_model[model] for model in ("shared", "per-view")}
    spans = (f"{r.min():.3f} to {r.max():.3f} times that of {MODELS[m]}" for m, r in ratios.items())
    return f"Over the cases, NIID-MSL's RRSE is {', and '.join(spans)}."


def _sheet(cases: Sequence[str], values: np.ndarray) -> Sheet:
    """Models within 1% of the best count as tied with it."""
    cells = [[f"{value:#.3g}" for value in row] for row in values]
    is_best = values <= 1.01 * values.min(axis=1, keepdims=True)
    best = [(int(row), int(column) + 1) for row, column in np.argwhere(is_best)]
    rows = [[case, *row] for case, row in zip(cases, cells, strict=True)]
    return Sheet(["Noise", *MODELS.values()], rows, best)


def _chart(cases: Sequence[str], label: str, values: np.ndarray) -> Any:
    plot = style.blank_figure(label, "", x_axis_type="log", y_range=(len(cases) - 0.5, -0.5))
    rows = np.arange(len(cases))
    plot.yaxis.update(ticker=rows.tolist(), major_label_overrides=dict(enumerate(cases)))
    plot.ygrid.ticker = (rows + 0.5).tolist()
    for at, color in enumerate(_COLORS.values()):
        plot.scatter(values[:, at], rows + 0.15 * (at - 2), color=color, size=6)
    return plot
