"""One run of /regression, from settings to frames."""

import re
import warnings
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from inlier_data.tables import Table
from inlier_explorer.pages.regression import drawing, scene
from inlier_explorer.pages.regression.dataset import Dataset, make_dataset
from inlier_explorer.pages.regression.scores import Truth, against_plain_gp, on_held_out_rows
from inlier_explorer.pages.regression.settings import DAY, RegressionSettings
from inlier_explorer.player.events import Draw, Event, Facts, Frame, Keep, Notice, Scene, Text
from inlier_explorer.player.pacing import numbered
from inlier_explorer.player.settings import OWN
from inlier_explorer.plots.curve import Window, point_size
from inlier_explorer.plots.style import share_text, span
from inlier_solvers.gp.estimator import RobustGP
from inlier_solvers.gp.problem import FAULT, STUCK

MIXTURES = ("mixture", "two-gaussians")  # the likelihoods that have an inlier share
_TRUTH = "Green is the truth; the oracle is a GP given only the true inliers."
_NO_SHARE = "This likelihood has no separate group of outliers, so it has no share to learn."
_USUAL = ("default", "constant")  # the algorithm and the noise with which the page opens
_ARGUMENT = re.compile(
    r"\b(max_iter|n_init|noise_std|length_scale|n_inducing|method(?=,)|noise(?= and noise_std))\b"
)


class Fit(NamedTuple):
    gp: RobustGP
    snapshot: Any


def run(settings: RegressionSettings, table: Table | None) -> Iterator[Event]:
    data = make_dataset(settings, table)
    gp = RobustGP(**settings.solver_arguments(dates=data.dates))
    snapshots = gp.iterate(data.x[:, None], data.y, data.y_err, updates=settings.single_updates)
    truth = Truth(data, data.generator) if data.generator else None
    window = drawing.overview(data)
    shown = drawing.spread(np.arange(len(data.x)), drawing.ANIMATED_POINTS)

    layout = _layout(settings, data, gp)
    yield Scene(
        scene.build,
        (layout,),
        frames_per_second=0.7 if settings.single_updates else 12,
        equations=scene.EQUATIONS if settings.single_updates else {},
        credit=f"{_algorithm(gp)} {_TRUTH if truth else data.credit}".strip(),
    )
    yield from map(Notice, data.notes)
    if data.warning:
        yield Notice(data.warning, warning=True)
    yield Draw({**_axes(data, window), **_fixed_parts(settings, data, truth, shown)})
    yield Keep("data", data)
    if not layout.has_share:
        yield Draw({"share": Text(_NO_SHARE)})
    doubts: list[str] = []
    steps = numbered(_noting(snapshots, doubts), 120 if truth else 60, settings.single_updates)
    snapshot, frame = yield from _frames(steps, data, truth, window, shown, layout)
    yield Keep("fit", Fit(gp, snapshot))
    yield from (Notice(text, warning=True) for text in doubts)

    is_flagged = gp.inlier_probability_ < 0.5
    if not truth:
        window = drawing.overview(data, ~is_flagged)
    yield from _frame_the_inliers(data, snapshot, window, shown)
    if len(shown) < len(data.x):
        whole = [*(edge * data.x_unit for edge in window.x_range), *window.y_range]
        updates = {**frame.updates, **drawing.close_up(data, snapshot, whole)}
        is_thinned = len(data.x) > drawing.ZOOMED_POINTS
        caption = frame.caption + ". Zoom in to see every reading" * is_thinned
        yield replace(frame, caption=caption, updates=updates, restart=False)
    facts = {**_findings(snapshot), "warnings": len(doubts)}
    if truth:
        facts |= truth.scores(snapshot) | truth.mistakes(is_flagged)
        facts |= yield from against_plain_gp(gp, data, truth, window)
    else:
        facts |= yield from on_held_out_rows(gp, data, window)
    yield Facts(facts)


def _layout(settings: RegressionSettings, data: Dataset, gp: RobustGP) -> scene.Layout:
    is_own_series = settings.source == OWN and data.is_series
    is_seasonal = settings.function == "seasons" if data.generator else settings.source == "co2"
    expects_season = settings.allows_seasons and (is_seasonal or bool(settings.period))
    is_series = not data.generator and data.is_series and settings.period != 0
    return scene.Layout(
        data.x_label,
        data.y_label,
        data.dates,
        has_truth=data.generator is not None,
        has_share=settings.likelihood in MIXTURES,
        step="update" if settings.single_updates else "iteration",
        shows_band=data.generator is not None and (settings.method, gp.noise) != _USUAL,
        has_strip=is_own_series or (settings.source != OWN and settings.fault != "none"),
        may_have_season=expects_season or (settings.allows_seasons and is_series),
        expects_season=expects_season,
    )


def _algorithm(gp: RobustGP) -> str:
    if gp.method == "paper":
        return "The paper's updates, and nothing else."
    if gp.likelihood != "mixture":
        return "A baseline's likelihood, with our search."
    is_papers_model = gp.method == "batch" and gp.noise == "constant"
    return "The paper's model, with our search." if is_papers_model else "Our model and search."


def _noting(snapshots: Iterator[Any], doubts: list[str]) -> Iterator[Any]:
    """Gathers the solver's warnings, with a control's label in the place of each argument."""
    while True:
        with warnings.catch_warnings(record=True, action="ignore") as caught:
            warnings.simplefilter("always", UserWarning)
            snapshot = next(snapshots, None)
        for warning in caught or ():
            text = str(warning.message).replace("RobustGP", "The model")
            doubts.append(_ARGUMENT.sub(_label, text))
        if snapshot is None:
            return
        yield snapshot


def _label(argument: re.Match[str]) -> str:
    name = "noise_model" if argument[0] == "noise" else argument[0]
    return f"“{RegressionSettings.param[name].label}”"


def _findings(snapshot: Any) -> dict[str, float]:
    is_flagged, periods = snapshot.inlier_probability < 0.5, snapshot.model.periods
    return {
        "points": len(is_flagged),
        "flagged": is_flagged.sum(),
        "flagged_share": is_flagged.mean(),
        "noise": snapshot.noise_std,
        "elbo": snapshot.elbo,
        "inducing": len(snapshot.inducing_inputs),
        "faulty": np.sum(snapshot.regime == FAULT),
        "stuck": np.sum(snapshot.regime == STUCK),
        "steps": len(snapshot.model.steps),
        "period": periods[0] if len(periods) else 0,
    }


def _axes(data: Dataset, window: Window) -> dict[str, Any]:
    return {**window.ranges(), "beyond": drawing.beyond_the_edge(data, window)}


def _fixed_parts(
    settings: RegressionSettings, data: Dataset, truth: Truth | None, shown: np.ndarray
) -> dict[str, Any]:
    reach = np.ptp(drawing.overview(data).y_range) / 4
    parts = {
        "points": drawing.points(data, shown),
        "point_marks": point_size(len(shown)),
        "curve_marks": drawing.line_width(len(data.x)),
        "residual_range": span([-reach, reach]),
    }
    if truth is None:
        return {**parts, "held_out": Text("Follows the fit.")}
    is_as_set = settings.recorded == "exact" and settings.noise
    return {
        **parts,
        "truth": {"x": truth.grid[:, 0], "y": truth.values},
        "true_noise": {"location": settings.noise if is_as_set else None},
        "true_share": {"location": np.asarray(data.is_inlier).mean()},
    }


def _frames(
    snapshots: Iterator[tuple[int, Any]],
    data: Dataset,
    truth: Truth | None,
    window: Window,
    shown: np.ndarray,
    layout: scene.Layout,
) -> Generator[Event, None, tuple[Any, Frame]]:
    """Returns the last snapshot and its frame."""
    elbos: list[float] = []
    start, highest_start, segments = 0, 0, 0
    for step, snapshot in snapshots:
        segments += snapshot.start != start
        start = snapshot.start
        # The first frame does not wait for the oracle.
        scores = truth.scores(snapshot, with_kl=bool(elbos)) if truth else {}
        elbos.append(snapshot.elbo)
        if len(elbos) % 16 == 1:
            yield _elbo_range(elbos)
        updates = window.updates(snapshot)
        if layout.has_strip:
            updates["regimes"] = drawing.regimes(data, snapshot, window.x_range)
        if layout.may_have_season:
            updates |= drawing.seasons(snapshot.model, updates["curve"], data.x_unit)
        frame = Frame(
            snapshot.phase,
            {
                **updates,
                "points": drawing.verdicts(data, shown, snapshot),
                "samples": drawing.samples(window, snapshot.model),
                "beta": drawing.beta_density(snapshot.beta),
                "flagged": {},
            },
            trace={
                "iteration": step,
                f"elbo{segments % 2}": snapshot.elbo,
                "noise": snapshot.noise_std,
                "kl": scores.get("kl", np.nan),
            },
            stats=_stats(snapshot, scores, data.dates),
            restart=start > highest_start,
            equation=snapshot.update,
        )
        highest_start = max(highest_start, start)
        yield frame
        if truth and len(elbos) == 1:
            yield Draw({"oracle": {"x": truth.grid[:, 0], "y": truth.oracle_curve[0]}})
    yield _elbo_range(elbos)
    return snapshot, frame


def _elbo_range(elbos: list[float]) -> Draw:
    """A start's first steps lie so far below the rest that they would hide the climb."""
    finite = [elbo for elbo in elbos if np.isfinite(elbo)] or [0.0]
    return Draw({"elbo_range": span([np.quantile(finite, 0.15), max(finite)], 0.15)})


def _stats(snapshot: Any, scores: dict[str, float], dates: bool) -> dict[str, str]:
    flagged = {"flagged": share_text(snapshot.inlier_probability < 0.5)}
    if len(periods := snapshot.model.periods):
        days = " days" if dates else ""
        flagged["period"] = ", ".join(f"{p / (DAY if dates else 1):.4g}" for p in periods) + days
    if not scores:
        return {**flagged, "σ": f"{snapshot.noise_std:.3g}"}
    return {
        **flagged,
        "MAE": f"{scores['mae']:.3f}",
        "precision": f"{scores['precision']:.2f}",
        "recall": f"{scores['recall']:.2f}",
    }


def _frame_the_inliers(
    data: Dataset, snapshot: Any, window: Window, shown: np.ndarray
) -> Iterator[Event]:
    verdicts = drawing.verdicts(data, shown, snapshot)
    largest = np.abs(verdicts["residual"][verdicts["p"] > 0.5]).max(initial=0)
    reach = 2 * max(largest, snapshot.noise_std)
    yield Draw({**_axes(data, window), "residual_range": span([-reach, reach])})
    if beyond := np.sum((data.y < window.y_range[0]) | (data.y > window.y_range[1])):
        yield Notice(f"{beyond:,} far reading(s) lie beyond the plot's edge, at the red triangles.")
