"""/svi: Figure S3 of the robust GP paper, live. The solver sees one minibatch at a time."""

from inlier_explorer.pages.svi.run import run
from inlier_explorer.pages.svi.settings import SVISettings
from inlier_explorer.player.explorer import Explorer
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.plots.curve import Window
from inlier_explorer.plots.neal import WINDOW
from inlier_explorer.protocol.events import Updates, View

QUICK_POINTS = 10_000


class SVIExplorer(Explorer):
    """Watch stochastic inference. Keyword arguments are settings, such as `n_points=10**6`."""

    route = "svi"
    settings_type = SVISettings
    plot_names = ("fit", "race", "outcome", "noise", "seen", "size", "share")
    run = staticmethod(run)

    @staticmethod
    def is_heavy(settings: SVISettings, _own: None) -> bool:
        return settings.n_points > QUICK_POINTS

    @staticmethod
    def detail(outcome: Outcome, view: View) -> Updates:
        """The last frame redrawn for the visible range: on much data, the band is very thin."""
        if not view.is_last or view.zoom is None or (model := outcome.kept("model")) is None:
            return {}
        (left, right), (bottom, top) = sorted(view.zoom[:2]), sorted(view.zoom[2:])
        window = Window((left, right), (bottom, top), 600, x_read=WINDOW.x_range)
        return {"curve": window.curve(model), "field": window.field(model, 400)}
