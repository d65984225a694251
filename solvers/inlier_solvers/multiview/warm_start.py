"""Take up a finished fit again, with more of the user's verdicts."""

from dataclasses import dataclass, replace
from typing import Any

from .inputs import Readings, View
from .latent import with_new_latent_cells
from .state import State


@dataclass(frozen=True)
class Finished:
    """Where a fit ended, and the settings that took it there."""

    state: State
    settings: dict[str, Any]

    @classmethod
    def of(cls, state: State, settings: dict[str, Any]) -> "Finished":
        """Each entry's bin is dropped: it takes memory, and a refit measures the errors anew."""
        errors = tuple(replace(view, slots=[]) for view in state.errors)
        return cls(replace(state, errors=errors), settings)

    def resumed(self, readings: list[Readings]) -> State:
        """From the same views, with their new verdicts."""
        views, screens = list(self.state.views), dict(self.state.screens)
        for index, (new, old) in enumerate(zip(readings, self.state.views, strict=True)):
            if new.verdicts is None:
                continue
            views[index] = View.standardise(new, old.scaling, old.dtype)
            if index in screens:
                screens[index] = screens[index].reopened(views[index])
                views[index] = views[index].without(screens[index].left_out)
        state = with_new_latent_cells(replace(self.state, views=views, screens=screens))
        return state.with_new_noise().with_new_feature_noise().with_new_noise()
