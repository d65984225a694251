"""/multiview: NIID-MSL on generated views, real digits or the user's tables."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from inlier_data.layouts import looks_long
from inlier_data.parsing.options import LAYOUTS
from inlier_data.tables import Table
from inlier_explorer.pages import own_model, tables
from inlier_explorer.pages.multiview import closer, exports
from inlier_explorer.pages.multiview.dataset import as_tables, check_size, make_dataset
from inlier_explorer.pages.multiview.run import refit, run, work_out
from inlier_explorer.pages.multiview.settings import (
    AS_ABOVE,
    GENERATED,
    TABLES,
    MultiViewSettings,
)
from inlier_explorer.player.uploads import Received
from inlier_explorer.plots.groups import MOST_GROUPS
from inlier_solvers.multiview.estimator import MultiViewSubspace

QUICK_CELLS = 100_000
FIRST_CHOICES, LAST_CHOICES = 200, 25  # of each table's columns, in a drop-down list
OWN_MODEL = {"noise": "auto", "max_rank": 30}  # the estimator's defaults


class MultiViewExplorer(tables.TableExplorer):
    """Watch `MultiViewSubspace` find what several views share, and the noise of each.

    `views` is your own data: a list of (samples, features) arrays or DataFrames, or a dict of
    them by name. `truth` is their clean version, to score the fit. `model` is your own
    `MultiViewSubspace`, perhaps with `updates`. Other keyword arguments are the page's settings,
    such as `max_rank=5`, `color_by="diet"` or `ignore=["age", "batch"]`.
    """

    route = "multiview"
    settings_type = MultiViewSettings
    plot_names = (
        "maps", "noise", "atoms", "error", "elbo", "strengths", "sticks", "comparison",
        "concentrations", "s_curve", "samples", "loadings", "suspects",
    )  # fmt: skip
    offers_network = True
    upload = tables.file_upload("Add a table for each view", len(TABLES))
    downloads: ClassVar = {
        exports.RESULTS_LABEL: exports.results_file,
        "Python code that repeats the fit": exports.script_file,
    }
    run = staticmethod(run)
    refit = staticmethod(refit)
    work_out = staticmethod(work_out)
    tap = staticmethod(closer.tap)
    detail = staticmethod(closer.detail)
    compare = staticmethod(closer.compare)
    model_of = staticmethod(lambda outcome: outcome.awaited("model"))

    def __init__(
        self, views: Any = None, *, model: Any = None, truth: Any = None, **settings: Any
    ) -> None:
        for name in ("ignore", "include", "long_columns"):
            if isinstance(settings.get(name), list | tuple):
                settings[name] = "\n".join(map(str, settings[name]))
        code = own_model.as_code(model, MultiViewSubspace)
        if truth is not None:
            if views is None:
                raise ValueError("truth holds the clean version of your views, so give those too.")
            code["truth"] = as_tables(truth)
        super().__init__(code=code, **own_model.implied(code) | settings)
        if views is not None:
            check_size(given := as_tables(views))
            self.load([tables.loaded(table) for table in given])
            make_dataset(self.settings, self.own)  # bad views fail here, not later in the page

    def standing(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Python may name any column, though the lists offer only some. An id that an added table
        lacks becomes that of the tables that have it.
        """
        kept = super().standing(chosen)
        views = [view for view in self.own if isinstance(view, Table)]
        for name in chosen.keys() & {"ignore", "include", "color_by"} if views else ():
            offered = self.received.choices[name]
            columns = chosen[name].splitlines()
            kept[name] = "\n".join(
                c for c in columns if c in offered or any(view.has(c) for view in views)
            )
        if (key := chosen.get("id_column")) and "id_column" not in kept:
            holders = [f"id{at}" for at, view in enumerate(views, 1) if view.has(key)]
            if holders and len(holders) == len(views):
                return {**kept, "id_column": key}
            return {**dict.fromkeys(holders, key), **kept}
        return kept

    @staticmethod
    def is_heavy(settings: MultiViewSettings, _own: Any) -> bool:
        cells = settings.n_views * settings.n_samples * settings.n_features
        return settings.source != GENERATED or cells > QUICK_CELLS

    @staticmethod
    def receive(views: Sequence[Table]) -> Received:
        check_size(views)
        offered = [[*t.columns[:FIRST_CHOICES], *t.columns[-LAST_CHOICES:]] for t in views]
        words = [(t, n) for t, own in zip(views, offered, strict=True) for n in own]
        words = [(table, name) for table, name in words if not table.holds_numbers(name)]
        names = [*dict.fromkeys([name for _, name in words] + [n for own in offered for n in own])]
        common = [name for name in offered[0] if all(name in table.cells for table in views)]
        choices = {key: ["", *names] for key in ("ignore", "include", "long_columns", "color_by")}
        choices["id_column"] = ["", *dict.fromkeys(common)]
        settings: dict[str, Any] = dict.fromkeys(choices, "")
        settings["color_by"] = next((name for t, name in words if _holds_groups(t, name)), "")
        for number in TABLES:
            is_offered = 1 < len(views) >= number
            own = dict.fromkeys(offered[number - 1] if is_offered else ())
            choices |= {f"id{number}": [AS_ABOVE, *own], f"layout{number}": [AS_ABOVE, *LAYOUTS]}
            settings |= dict.fromkeys((f"id{number}", f"layout{number}"), AS_ABOVE * is_offered)
        return Received(views, settings | OWN_MODEL, tables.preview(views[-1]), choices)


def _holds_groups(table: Table, name: str) -> bool:
    count = len({*table.written(name)} - {""})
    return 2 <= count <= min(2 * MOST_GROUPS, len(table) / 2) and not looks_long(table)
