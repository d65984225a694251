"""The base class of every page. docs/extending.md has a first example, and `Page` the hooks.

The hooks are static. Those that need a run get an `Outcome`: the run with the settings and the data
that made it, which later changes cannot reach.

Users' files
    `Upload.read` makes entries for the page's list of files, and `receive` makes the page's data
    from all the entries. `run` gets that as `own` while the setting `source` is "own". Put `FILES`
    in a `Group` of controls. pages/tables.py has all this for tables.

    List the settings that spoil data in `Settings.unspoiled`. For a new file, the player turns them
    off and sets all but the first group of controls to their defaults.

Review
    `SeriesExplorer` in tests/toy_page.py is the least page with both Review and Compare, and /field
    is a whole one. In pages/flags, `ReadingReview` lists what a `RobustGP` flagged, and
    `CellReview` what a `MultiViewSubspace` did. `series_problem(x, y)` makes the former's problem
    from arrays. End `run` with the model and its flags, and add a static `refit`:

        def run(settings, own):
            ...
            yield Keep("gp", gp)
            yield from ReadingReview(problem, plots=["fit"]).flags(gp)

        def refit(first, verdicts):  # in a worker; `first` is the Outcome without verdicts
            review, gp = first.kept(SUBJECT), first.kept("gp")
            snapshot = yield from review.refit(gp, verdicts)
            yield Frame("With your verdicts", ...)  # one frame; a Draw counts as part of it
            yield Keep("gp", gp)
            yield from review.flags(gp, verdicts)

    The player does the rest. Downloads, `tap`, `detail` and `model_of` get an `Outcome` in which
    what the refit kept replaces what the run kept. Its `verdicts` are for
    `tables.verdicts.decided_by` and `pages.flags.script.gp_script`.

Compare
    Declare `pinned = Pinned("likelihood", ...)` with the names of the model's settings, and put
    "pinned" in a `Group`. The pinned run has these of its own, and shares the data and verdicts.
    Then add a static `compare`. For curves, call `plots.pinned.add_pinned_layers(figure)` in the
    scene and return `compare_curves(...)`; `disagreement` words the sentence for any two sets of
    flags. The last frames' `stats` are shown side by side.

A solver's updates
    Give the `Scene` its `equations`, and each `Frame` the key of one and a `Working`.
    pages/working.py makes that from a solver's `elbo_terms`, and pages/multiview is an example. For
    a clicked point, the static `work_out(settings, own, point)` yields an `Arithmetic` for each
    step; a worker repeats the run for it.

The user's own code
    Pass `code={"model": ...}` to the `Explorer`, and declare `own_model = OwnCode(...)`. `run` then
    gets it from `settings.own("model")`.
"""

from typing import Any

import panel as pn
from panel.viewable import Layoutable, Viewer

from inlier_explorer.player.notebook import Still, load_panel
from inlier_explorer.player.page import Page
from inlier_explorer.player.shell import Shell

_LAYOUT = [name for name in Layoutable.param if name not in ("name", "design")]


class Explorer(Page, Layoutable, Viewer):
    """A page as a Panel component.

    Keyword arguments are its settings, `controls`, `plots`, and Panel's layout arguments, such as
    `height` and `sizing_mode`. Assigning to `.settings` later starts a new run.
    """

    def __init__(self, **arguments: Any) -> None:
        self._may_fill_window = not arguments.keys() & {*_LAYOUT, "controls", "plots"}
        if "width" not in arguments:
            arguments.setdefault("sizing_mode", "stretch_width")
        super().__init__(**{"margin": 0, **arguments})

    def __panel__(self) -> pn.viewable.Viewable:
        return self._shell(None)

    def _shell(self, still: Still | None) -> Shell:
        layout = {name: self.param[name] for name in _LAYOUT}
        return Shell(self, self._may_fill_window, still, **layout)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        load_panel()
        return self._shell(Still())._repr_mimebundle_(include, exclude)
