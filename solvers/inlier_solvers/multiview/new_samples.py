"""Find the factors of samples that were not in the fit, as robustly as the fit did."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from inlier_solvers.core.densities import student_t

from .inputs import Array, Tile, View
from .latent import completed
from .screen import Screen, held_out_residuals
from .subspace import Subspace, no_factors
from .view_noise import ViewNoise

MOST_ITERATIONS, TOLERANCE = 100, 1e-4
SCREENINGS = 2
DEGREES = 3.0


def new_factors(
    fitted: Subspace, noises: list[ViewNoise], screens: dict[int, Screen], whole: list[View]
) -> Array:
    """(n, 1 + rank) for views that are standardised as the fitted ones were."""
    n, whole, views = whole[0].shape[0], list(whole), list(whole)
    start = no_factors(n, fitted.rank, whole[0].dtype, 1 / fitted.relevance[-1, 1:])
    start.mean[:] = fitted.factors.mean.mean(axis=0)
    subspace = replace(fitted, factors=start)

    def student(view: int) -> Iterator[tuple[Tile, Array]]:
        precision = noises[view].usual_precision
        for tile in views[view].tiles:
            squared = subspace.squared_error(view, tile, views[view].scaling.floor)
            own = precision[tile.columns]
            weight = own * student_t(own * squared, DEGREES)[1]
            weight *= tile.missing is None or ~tile.missing
            yield tile, weight.astype(tile.values.dtype)

    def modelled(view: int) -> Iterator[tuple[Tile, Array]]:
        return noises[view].weights(subspace, view, views[view])

    # From the prior, a mixture can call every cell gross and stay there; a Student-t cannot.
    # Then, as in a fit, the cells of heavy-tailed views are judged, and after that only cleared.
    left_out = dict.fromkeys(screens, np.array(True))
    stages = [student, *[modelled] * (SCREENINGS if screens else 1)]
    for stage, weights in enumerate(stages if fitted.rank else [], 1):
        for _ in range(MOST_ITERATIONS):
            old = subspace.factors.mean
            subspace = replace(fitted, factors=fitted.infer_factors(weights, n))
            for view, noise in enumerate(noises):
                views[view] = completed(views[view], view, subspace, noise.usual_precision)
            if np.abs(subspace.factors.mean - old).max() < TOLERANCE:
                break
        for view, screen in screens.items() if stage < len(stages) else ():
            precision, least = noises[view].usual_precision, screen.least_scale
            whole[view] = completed(whole[view], view, subspace, precision)
            found = held_out_residuals(subspace, view, whole[view], weights(view), precision, least)
            left_out[view] = left_out[view] & screen.doubts(*found)
            views[view] = whole[view].without(left_out[view])
    return subspace.factors.mean
