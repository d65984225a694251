"""The pages and plots of Inlier Lab. The names in `__all__` are the public API."""

from importlib import import_module as _import_module
from typing import Any

from inlier_explorer import catalog as _catalog

_ROUTES = {entry.class_name: route for route, entry in _catalog.PAGES.items()}
_FUNCTIONS = {
    "check_update": "inlier_explorer.papers.homework",
    "plot_fit": "inlier_explorer.plots.gp_parts",
    "plot_elbo": "inlier_explorer.plots.gp_parts",
    "plot_noise": "inlier_explorer.plots.view_parts",
    "plot_factors": "inlier_explorer.plots.view_parts",
    "plot_network": "inlier_explorer.plots.network_parts",
}
__all__ = [*_ROUTES, *_FUNCTIONS]


def __getattr__(name: str) -> Any:
    if name in _FUNCTIONS:
        return getattr(_import_module(_FUNCTIONS[name]), name)
    if name not in _ROUTES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _catalog.explorer_type(_ROUTES[name])
