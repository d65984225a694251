"""/sweeps: the figures and tables of the robust GP paper's supplement, filling in live."""

from dataclasses import replace
from typing import ClassVar

from inlier_explorer.pages.sweeps.opening import nearest_fit, opened
from inlier_explorer.pages.sweeps.run import run
from inlier_explorer.pages.sweeps.settings import SweepsSettings
from inlier_explorer.papers.sweep_results import Results
from inlier_explorer.player.explorer import Explorer
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.protocol.events import Tap, Updates, View


def _up_to(outcome: Outcome, frames: int) -> Results:
    """The results that the first `frames` frames draw. A worker may have sent more."""
    results = outcome.kept("results")
    return replace(results, scores=results.scores[: frames * len(results.sweep.methods)])


def _so_far(outcome: Outcome) -> tuple[Results, str]:
    """The results, and a file name that says if the sweep is stopped or still running."""
    if not (frames := outcome.frame_count):
        raise ValueError("No point of the sweep is finished yet; try again in a moment.")
    results = _up_to(outcome, frames)
    is_whole = len(results.scores) == len(results.sweep)
    return results, results.sweep.name + ("" if is_whole else "-unfinished")


def fits_file(outcome: Outcome) -> tuple[str, str]:
    results, name = _so_far(outcome)
    return f"{name}.csv", results.fits_csv()


def summary_file(outcome: Outcome) -> tuple[str, str]:
    results, name = _so_far(outcome)
    return f"{name}-summary.csv", results.summary_csv()


class SweepsExplorer(Explorer):
    """Rerun the paper's experiments. Keyword arguments are settings, such as `sweep="ratio"`."""

    route = "sweeps"
    settings_type = SweepsSettings
    plot_names = ("kl", "mae", "fit", "chosen", "definitions", "mae_table", "kl_table", "remarks")
    downloads: ClassVar = {"Every fit (CSV)": fits_file, "The summary (CSV)": summary_file}
    run = staticmethod(run)

    @staticmethod
    def is_heavy(_settings: SweepsSettings, _own: None) -> bool:
        return True

    @staticmethod
    def tap(outcome: Outcome, tap: Tap) -> dict[str, int]:
        if tap.frame < 0 or not outcome.frame_count:
            return {}
        return {"point": nearest_fit(_up_to(outcome, tap.frame + 1), tap)}

    @staticmethod
    def detail(outcome: Outcome, view: View) -> Updates:
        results = outcome.kept("results")
        if results is None or view.point is None or not 0 <= view.point < len(results.scores):
            return {}
        return opened(results, view.point, outcome.kept(f"fit {view.point}"))
