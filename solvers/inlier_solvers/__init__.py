"""Robust Bayesian solvers. The names in `__all__` are the public API."""

from importlib import import_module
from typing import Any

_HOMES = {
    "RobustGP": "inlier_solvers.gp.estimator",
    "MultiViewSubspace": "inlier_solvers.multiview.estimator",
    "SensorNetwork": "inlier_solvers.network.estimator",
    "filter_matches": "inlier_solvers.matching",
    "iterate_matches": "inlier_solvers.matching",
}
__all__ = ["MultiViewSubspace", "RobustGP", "SensorNetwork", "filter_matches", "iterate_matches"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
