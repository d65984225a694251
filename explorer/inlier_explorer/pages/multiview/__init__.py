"""/multiview: NIID-MSL on generated views, real digits or the user's tables."""

from collections.abc import Sequence
from typing import Any, ClassVar

from inlier_data.downloads import zip_bytes
from inlier_data.tables import Table
from inlier_explorer.pages import tables
from inlier_explorer.pages.multiview.dataset import MOST_VIEWS, as_tables, check_size, table_problem
from inlier_explorer.pages.multiview.run import run
from inlier_explorer.pages.multiview.settings import GENERATED, MultiViewSettings
from inlier_explorer.player.explorer import Explorer
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.uploads import Received

QUICK_CELLS = 100_000
MOST_CHOICES = 200  # columns in a drop-down list


def results_file(outcome: Outcome) -> tuple[str, bytes]:
    files = table_problem(outcome.settings, outcome.own).result_files(outcome.awaited("model"))
    return "multiview-results.zip", zip_bytes(files)


class MultiViewExplorer(Explorer):
    """Watch `MultiViewSubspace` find what several views share, and the noise of each.

    `views` is your own data: a list of (samples, features) arrays or DataFrames, or a dict of
    them by name. Other keyword arguments are the page's settings, such as `max_rank=5`.
    """

    route = "multiview"
    settings_type = MultiViewSettings
    plot_names = (
        "maps", "noise", "atoms", "error", "elbo", "strengths", "sticks", "comparison",
        "concentrations", "s_curve",
    )  # fmt: skip
    upload = tables.upload("Add a table for each view", MOST_VIEWS)
    downloads: ClassVar = {"Cleaned tables, factors and noise (zip)": results_file}
    run = staticmethod(run)
    model_of = staticmethod(lambda outcome: outcome.awaited("model"))

    def __init__(self, views: Any = None, **settings: Any) -> None:
        super().__init__(**settings)
        if views is not None:
            check_size(given := as_tables(views))
            self.load([tables.loaded(table) for table in given])
            table_problem(self.settings, self.own)  # bad views fail here, not later in the page

    @staticmethod
    def is_heavy(settings: MultiViewSettings, _own: Any) -> bool:
        cells = settings.n_views * settings.n_samples * settings.n_features
        return settings.source != GENERATED or cells > QUICK_CELLS

    @staticmethod
    def receive(views: Sequence[Table]) -> Received:
        check_size(views)
        names = list(dict.fromkeys(name for table in views for name in table.columns))
        common = [name for name in names[:MOST_CHOICES] if all(t.has(name) for t in views)]
        choices = {"id_column": ["", *common], "ignore": ["", *names[:MOST_CHOICES]]}
        settings = {"id_column": "", "ignore": "", "by_position": False, "noise": "auto"}
        return Received(views, settings | tables.DETECT, tables.preview(views[-1]), choices)
