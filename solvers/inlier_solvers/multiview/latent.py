"""Cells that do not state their value: a bound gives only its side, and an angle not its turn.

Each becomes a latent variable with an update of its own, as in a Tobit model fitted by EM.
"""

from dataclasses import replace

import numpy as np

from inlier_solvers.core.scales import nearest_turn

from .inputs import Array, Tile, View
from .state import State
from .subspace import Subspace
from .view_noise import ViewNoise


def with_new_latent_cells(state: State) -> State:
    """The errors are stale after this, as after any update of the signal."""
    views, screens = list(state.views), dict(state.screens)
    for index, view in enumerate(state.views):
        if view.has_latent_cells:
            precision = ViewNoise.of(state, index).usual_precision
            views[index] = completed(view, index, state.subspace, precision)
            if index in screens:
                screens[index] = screens[index].with_values_of(views[index])
    return replace(state, views=views, screens=screens)


def completed(view: View, index: int, subspace: Subspace, precision: Array) -> View:
    """The view with its latent cells as the signal and the usual noise expect them.

    Under a cell's own share of the mixture, one that began as gross would stay so for ever.
    """
    turns = view.scales.turns / view.scaling.unit

    def complete(tile: Tile) -> Tile:
        signal = tile.values - subspace.residual(index, tile)
        if (angles := np.flatnonzero(turns[tile.columns])).size:
            values = tile.values.copy()
            turn = turns[tile.columns][angles]
            values[:, angles] = nearest_turn(values[:, angles], signal[:, angles], turn)
            tile = replace(tile, values=values)
        return tile.with_bounds_about(signal, precision[tile.columns] ** -0.5)

    return replace(view, tiles=[*map(complete, view.tiles)]) if view.has_latent_cells else view
