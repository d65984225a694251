"""/svi: Figure S3 of the robust GP paper, live. The solver sees one minibatch at a time."""

import numpy as np

from inlier_explorer.pages.svi.run import run, work_out
from inlier_explorer.pages.svi.settings import SVISettings
from inlier_explorer.player.explorer import Explorer
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.plots.curve import Window
from inlier_explorer.plots.neal import WINDOW
from inlier_explorer.protocol.events import Tap, Updates, View

QUICK_POINTS = 10_000


class SVIExplorer(Explorer):
    """Watch stochastic inference. Keyword arguments are settings, such as `n_points=10**6`."""

    route = "svi"
    settings_type = SVISettings
    plot_names = ("fit", "race", "outcome", "noise", "seen", "size", "share")
    run = staticmethod(run)
    work_out = staticmethod(work_out)

    @staticmethod
    def is_heavy(settings: SVISettings, _own: None) -> bool:
        return settings.n_points > QUICK_POINTS

    @staticmethod
    def tap(outcome: Outcome, tap: Tap) -> dict[str, int]:
        """The nearest reading of the minibatch on screen."""
        if (batch := outcome.kept(f"batch {tap.frame}")) is None:
            return {}
        data = outcome.settings.sample().make()
        across, down = (
            (data.x[batch] - tap.x) / tap.x_per_pixel,
            (data.y[batch] - tap.y) / tap.y_per_pixel,
        )
        return {"point": int(batch[np.hypot(across, down).argmin()])}

    @staticmethod
    def detail(outcome: Outcome, view: View) -> Updates:
        """The last frame redrawn for the visible range: on much data, the band is very thin."""
        ring = {}
        if view.point is not None:
            data, one = outcome.settings.sample().make(), slice(view.point, view.point + 1)
            ring = {"picked": {"x": data.x[one], "y": data.y[one]}}
        if not view.is_last or view.zoom is None or (model := outcome.kept("model")) is None:
            return ring
        (left, right), (bottom, top) = sorted(view.zoom[:2]), sorted(view.zoom[2:])
        window = Window((left, right), (bottom, top), 600, x_read=WINDOW.x_range)
        return {"curve": window.curve(model), "field": window.field(model, 400), **ring}
