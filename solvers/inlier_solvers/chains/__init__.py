"""Sequential algorithms, compiled by Numba: arrays in, arrays out.

The compiled functions are reached through this module, which imports Numba on first use. So a fit
that needs none of them never waits for it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from inlier_solvers.chains.kalman import simulate, smooth, whiten
    from inlier_solvers.chains.switching import filter_regimes, smooth_regimes
    from inlier_solvers.chains.tracks import sweep_tracks

_HOMES = {
    **dict.fromkeys(("simulate", "smooth", "whiten"), "kalman"),
    **dict.fromkeys(("filter_regimes", "smooth_regimes"), "switching"),
    "sweep_tracks": "tracks",
}
__all__ = ["filter_regimes", "simulate", "smooth", "smooth_regimes", "sweep_tracks", "whiten"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
