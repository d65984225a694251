"""Take up a finished fit again, with more of the user's verdicts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .inputs import Array, View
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

    def is_kept_by(self, verdicts: list[Array | None]) -> bool:
        """Whether no verdict of this fit is withdrawn or reversed."""
        return all(
            view.verdicts is None
            or (new is not None and ((new == view.verdicts) | np.isnan(view.verdicts)).all())
            for view, new in zip(self.state.views, verdicts, strict=True)
        )

    def resumed(self, arrays: list[Array], verdicts: list[Array | None]) -> State:
        """`arrays` are the same views, with NaN in the cells that are known to be wrong."""
        views, screens = list(self.state.views), dict(self.state.screens)
        for index, (array, known) in enumerate(zip(arrays, verdicts, strict=True)):
            if known is None:
                continue
            old = views[index]
            views[index] = View.standardise(array, old.scaling, old.dtype, known)
            if index in screens:
                screens[index] = screens[index].reopened(views[index])
                views[index] = views[index].without(screens[index].left_out)
        state = replace(self.state, views=views, screens=screens)
        return state.with_new_noise().with_new_feature_noise().with_new_noise()
