"""A student's script, with a slip in one update."""

from inlier_explorer import MultiViewExplorer
from inlier_solvers import MultiViewSubspace


def view_sticks(rho, E_alpha):
    counts = rho.sum(axis=(0, 1))
    return counts + 1, counts.cumsum() + E_alpha


updates = {"view_sticks": view_sticks}
model = MultiViewSubspace(method="paper", max_rank=3, max_iter=3, updates=updates)
MultiViewExplorer(model=model, n_views=2, n_samples=30, n_features=10).servable()
