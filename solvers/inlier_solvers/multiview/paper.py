"""method="paper": one initialisation, then the updates of `equations.py` in turn.

Arrays lie as in the paper, features by samples, with the views stacked. A *group* of views has one
mixture: each view is a group, except in the baseline that has one mixture for all (eq. 58).
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import entr

from inlier_solvers.core.densities import LOG_2PI
from inlier_solvers.core.formulas import Calculation, Calculator
from inlier_solvers.lowrank.gaussians import Gaussians, triangle
from inlier_solvers.lowrank.relevance import VAGUE_SHAPE

from . import equations, rank
from .errors import Histogram
from .feature_noise import FeatureNoise
from .inference import tolerance_for
from .inputs import RIGHT, Array, View
from .intake import Intake
from .latent import completed
from .mixture import PRECISION_RATE, starting_variances
from .posterior import Posterior
from .snapshot import Snapshot
from .state import State
from .subspace import RELEVANCE_RATE, Subspace
from .variational import Breaks, Gamma, Normals
from .view_noise import ViewNoise

COMPONENTS = 5  # T. Every component starts on an atom of its own, so K is T times the groups.
CONCENTRATION = Gamma(1.0, 1.0)  # the prior of α and of γ
FACTOR_PRECISION = Gamma(VAGUE_SHAPE, RELEVANCE_RATE)


class PaperFit:
    """q of eq. 6. An update replaces arrays and never writes into them, so snapshots stay true."""

    xi: Gamma
    phi: Array
    rho: list[Array]
    pi: list[Breaks]
    alphas: list[Gamma]
    beta: Breaks
    gamma: Gamma

    def __init__(
        self,
        views: list[View],
        model: str,
        max_rank: int,
        seed: int,
        own: Mapping[str, Callable[..., Any]],
    ) -> None:
        """All the factors start on the data's leading directions, with loadings of zero."""
        start = State.start(views, model)
        self.views, self.model, self.features = views, model, list(start.features)
        self.calculate = Calculator(equations.FORMULAS, own)
        edges = np.cumsum([0, *(view.shape[1] for view in views)]).tolist()
        self.rows = [slice(*pair) for pair in pairwise(edges)]
        self.groups = [slice(0, edges[-1])] if model == "shared" else self.rows

        # Numbers are in the user's units, or in 1e±30 of them where their squares might overflow.
        units = np.array([view.scaling.typical_unit for view in views])
        self.units = units / 1e30 ** np.rint(np.log10(units).mean() / 30)
        self.loading_priors = [Gamma(VAGUE_SHAPE, RELEVANCE_RATE * u**2) for u in self.units]
        self.atom_prior = Gamma(VAGUE_SHAPE, PRECISION_RATE * np.exp(2 * np.log(self.units).mean()))
        self._read_views()

        n, size = views[0].shape[0], rank.largest(views, max_rank)
        directions = rank.leading_directions(start, size, seed) if size else np.empty((n, 0))
        self.R = _nearly_certain(directions.astype(float), 1.0)
        self.L = [
            _nearly_certain(np.zeros((view.shape[1], size)), unit)
            for view, unit in zip(views, self.units, strict=True)
        ]
        self.tau = Gamma(*np.full((2, size), n / 2))
        self.lambdas = [
            Gamma(*np.outer([1, unit**2], np.full(size, view.shape[1] / 2)))
            for view, unit in zip(views, self.units, strict=True)
        ]
        self.means = np.zeros(edges[-1])
        self.mean_variances = self._for_features(self.units**2 / n)
        self._fit_mean_precisions()
        self._start_noise()

    def run(self, intake: Intake, max_iter: int, tol: float, updates: bool) -> Iterator[Snapshot]:
        """A snapshot of the start, then one per iteration; the last one is the answer."""

        def snapshot(iteration: int, phase: str, **details: Any) -> Snapshot:
            terms = self.elbo_terms()
            elbo = sum(terms.values())
            return Snapshot(self.posterior(), intake, iteration, phase, elbo, terms, **details)

        yield (first := snapshot(0, f"starting with all {self.R.mu.shape[1]} factors unloaded"))
        elbo, tolerance = first.elbo, tolerance_for(self.views, tol)
        for iteration in range(1, max_iter + 1):
            for name, phase, update in self._updates():
                update()
                calculations = self.calculate.take()
                if updates:
                    yield snapshot(iteration, phase, update=name, calculations=calculations)
            last = snapshot(iteration, "refining signal and noise")
            # Only a wrong update can lower the bound, and that is no sign of having arrived.
            if abs(last.elbo - elbo) < tolerance:
                yield snapshot(iteration, "converged", converged=True)
                return
            elbo = last.elbo
            yield last

    def _updates(self) -> Iterator[tuple[str, str, Callable[[], None]]]:
        yield "loadings", "fitting each feature's loadings", self._update_loadings
        yield "factors", "fitting each sample's factors", self._update_factors
        yield "means", "fitting each feature's mean", self._update_means
        yield "loading_precisions", "weighing each factor in each view", self._update_lambda
        yield "factor_precisions", "setting each factor's scale", self._update_tau
        if any(feature.separate for feature in self.features):
            yield "levels", "fitting each feature's noise level", self._update_levels
        if self.model != "gaussian":
            yield "responsibilities", "sharing each error among components", self._update_rho
            yield "view_sticks", "breaking each view's stick", self._update_pi
            yield "alpha", "each view's appetite for components", self._update_alpha
        if self.model == "hdp":
            yield "pointers", "pointing each component at an atom", self._update_phi
            yield "shared_sticks", "breaking the stick that the views share", self._update_beta
            yield "gamma", "the appetite for atoms", self._update_gamma
        yield "atoms", "fitting each atom's precision", self._update_xi

    # The signal

    def _update_loadings(self) -> None:
        x, W, R = self.x, self.W, {"E_R": self.R.mu, "E_RR": self.R.second_moment}
        self.L = [
            Normals(*self.calculate("loadings", x=x[rows], W=W[rows], **R, E_lambda=prior.mean))
            for rows, prior in zip(self.rows, self.lambdas, strict=True)
        ]
        self._forget_errors()

    def _update_factors(self) -> None:
        stacked = Normals.stacked(self.L)
        L = {"E_L": stacked.mu, "E_LL": stacked.second_moment}
        self.R = Normals(*self.calculate("factors", x=self.x, W=self.W, **L, E_tau=self.tau.mean))
        self._forget_errors()

    def _update_means(self) -> None:
        """The paper takes centred data. Here a mean is a loading on a factor that is always 1."""
        if any(view.has_latent_cells for view in self.views):
            subspace, ones = self._subspace(), np.ones(len(self.means))
            self.views = [completed(v, at, subspace, ones) for at, v in enumerate(self.views)]
            self._read_views()
        W, prior = self.W, self._for_features([one.mean[0] for one in self.mean_precisions])
        left = self.values - np.vstack([one.mu for one in self.L]) @ self.R.mu.T
        self.mean_variances = 1 / (W.sum(axis=1) + prior)
        self.means = self.mean_variances * ((W * left).sum(axis=1) + prior * self.origins)
        self._fit_mean_precisions()
        self._forget_errors()
        given = {"left": left - self.origins[:, None], "W": W, "E_lambda": prior}
        self.calculate.note(Calculation("means", given, {"mean": self.means - self.origins}))

    def _update_lambda(self) -> None:
        self.lambdas = [
            Gamma(*self.calculate("loading_precisions", mu=L.mu, Sigma=L.Sigma, a0=a0, b0=b0))
            for L, (a0, b0) in zip(self.L, self.loading_priors, strict=True)
        ]

    def _update_tau(self) -> None:
        R, (c0, d0) = self.R, FACTOR_PRECISION
        self.tau = Gamma(*self.calculate("factor_precisions", mu=R.mu, Sigma=R.Sigma, c0=c0, d0=d0))

    # The noise

    def _update_levels(self) -> None:
        totals = (self.W * self.squared_errors).sum(axis=1)
        self.features = [
            FeatureNoise.fitted(view, totals[rows] / old.precision, old.precision)
            if old.separate
            else old
            for view, rows, old in zip(self.views, self.rows, self.features, strict=True)
        ]

    def _update_rho(self) -> None:
        atoms, rho = {"E_xi": self.xi.mean, "E_ln_xi": self.xi.log_mean}, []
        for rows, E_e2, phi, pi in zip(self.groups, self.E_e2, self.phi, self.pi, strict=True):
            given = {"E_e2": E_e2, "phi": phi, **atoms, "E_ln_pi": pi.log_weights}
            rho.append(self.calculate("responsibilities", **given) * self.observed[rows, :, None])
        self.rho = rho

    def _update_pi(self) -> None:
        self.pi = [
            Breaks(*self.calculate("view_sticks", rho=rho, E_alpha=alpha.mean))
            for rho, alpha in zip(self.rho, self.alphas, strict=True)
        ]

    def _update_alpha(self) -> None:
        m0, n0 = CONCENTRATION
        self.alphas = [Gamma(*self.calculate("alpha", r=r, w=w, m0=m0, n0=n0)) for r, w in self.pi]

    def _update_phi(self) -> None:
        given = {"E_xi": self.xi.mean, "E_ln_xi": self.xi.log_mean}
        given["E_ln_beta"] = self.beta.log_weights
        pairs = zip(self.rho, self.E_e2, strict=True)
        self.phi = np.array([self.calculate("pointers", rho=r, E_e2=e, **given) for r, e in pairs])

    def _update_beta(self) -> None:
        self.beta = Breaks(*self.calculate("shared_sticks", phi=self.phi, E_gamma=self.gamma.mean))

    def _update_gamma(self) -> None:
        (s1, s2), (g0, h0) = self.beta, CONCENTRATION
        self.gamma = Gamma(*self.calculate("gamma", s1=s1, s2=s2, g0=g0, h0=h0))

    def _update_xi(self) -> None:
        e0, f0 = self.atom_prior
        given = {"rho": self.rho, "phi": self.phi, "E_e2": self.E_e2, "e0": e0, "f0": f0}
        self.xi = Gamma(*self.calculate("atoms", **given))

    # Expectations

    @property
    def x(self) -> Array:
        return (self.values - self.means[:, None]) * self.observed

    @property
    def W(self) -> Array:
        """Each entry's expected precision, Σ_tk ρ φ E ξ."""
        parts = [rho @ (phi @ self.xi.mean) for rho, phi in zip(self.rho, self.phi, strict=True)]
        return np.vstack(parts) * self._levels

    @cached_property
    def squared_errors(self) -> Array:
        """Eq. 57, as a sum of positive terms that cannot cancel, and what rounding adds."""
        L, R, over = Normals.stacked(self.L), self.R, ((1, 2), (1, 2))
        squared = np.square(self.x - L.mu @ R.mu.T) + (self.mean_variances + self.floor)[:, None]
        squared += np.tensordot(L.second_moment, R.Sigma, over)
        return squared + np.tensordot(L.Sigma, R.outer, over)

    @property
    def E_e2(self) -> list[Array]:
        """By group, as its mixture sees them. A cell known to be right shows a typical error."""
        squared = self.squared_errors * self._levels
        for view, rows in zip(self.views, self.rows, strict=True):
            if view.verdicts is not None and view.counts.any():
                squared[rows][view.verdicts.T == RIGHT] = np.median(
                    squared[rows][self.observed[rows]]
                )
        return [squared[rows] for rows in self.groups]

    def elbo_terms(self) -> dict[str, float]:
        """E ln p of the data in the user's units; then E ln p − E ln q of each factor of q."""
        counts = np.array([rho.sum(axis=(0, 1)) for rho in self.rho])
        data = np.vdot(counts, self.phi @ self.xi.log_mean) - LOG_2PI * counts.sum()
        data = (data - np.vdot(self.W, self.squared_errors)) / 2
        for view, unit, feature in zip(self.views, self.units, self.features, strict=True):
            data += view.log_jacobian + view.counts.sum() * np.log(unit) + feature.bound
        means = zip(self._mean_rows(), self.mean_precisions, self.loading_priors, strict=True)
        terms = {
            "data": data,
            "L": sum(map(Normals.bound, self.L, self.lambdas)),
            "R": self.R.bound(self.tau),
            "means": sum(rows.bound(own) + own.bound(prior) for rows, own, prior in means),
            "λ": sum(map(Gamma.bound, self.lambdas, self.loading_priors)),
            "τ": self.tau.bound(FACTOR_PRECISION),
            "ξ": self.xi.bound(self.atom_prior),
        }
        if self.model != "gaussian":
            entropy = sum(entr(rho).sum() for rho in self.rho)
            terms["Z"] = np.vdot(counts, [pi.log_weights for pi in self.pi]) + entropy
            terms["π"] = sum(map(Breaks.bound, self.pi, self.alphas))
            terms["α"] = sum(alpha.bound(CONCENTRATION) for alpha in self.alphas)
        if self.model == "hdp":
            terms["C"] = (self.phi @ self.beta.log_weights).sum() + entr(self.phi).sum()
            terms["β"] = self.beta.bound(self.gamma)
            terms["γ"] = self.gamma.bound(CONCENTRATION)
        return {name: float(term) for name, term in terms.items()}

    # The start, and the way back to standardised views

    def posterior(self) -> Posterior:
        noise = [self._noise_of(view) for view in range(len(self.views))]
        is_hdp = self.model == "hdp"
        weights = dict(enumerate(self.beta.weights.tolist())) if is_hdp else {}
        gamma = float(self.gamma.mean) if is_hdp else None
        return Posterior(self.views, self._subspace(), noise, {}, self.model, weights, gamma)

    def _read_views(self) -> None:
        unit = self._for_features(self.units)
        values = np.vstack([view.dense().T for view in self.views]) * unit[:, None]
        self.values, self.observed = np.nan_to_num(values), ~np.isnan(values)
        self.origins = unit * np.concatenate([view.scaling.origin for view in self.views])
        self.floor = unit**2 * np.concatenate([view.scaling.floor for view in self.views])

    def _start_noise(self) -> None:
        """Equally likely components, with widths spread over the errors, on an atom each."""
        # The unloaded factors' variance is no noise: with it, no component would start narrow.
        squared = (np.square(self.x) + (self.mean_variances + self.floor)[:, None]) * self._levels
        start = [squared[rows] for rows in self.groups]
        errors = [squared[rows][self.observed[rows]] for rows in self.groups]
        histograms = [Histogram.joined([Histogram(np.ones(len(one)), one)]) for one in errors]
        variances = [starting_variances(one, COMPONENTS) for one in histograms]
        size = 1 if self.model == "gaussian" else max(map(len, variances))
        variances = [
            own[:size] if len(own) >= size else starting_variances(histogram, size)
            for own, histogram in zip(variances, histograms, strict=True)
        ]
        precision = 1 / np.concatenate(variances)
        self.phi = np.eye(len(precision)).reshape(len(variances), size, -1)
        self.rho = [
            equations.responsibilities(E_e2, phi, precision, np.log(precision), np.zeros(size))
            * self.observed[rows, :, None]
            for rows, E_e2, phi in zip(self.groups, start, self.phi, strict=True)
        ]
        self.xi = Gamma(*equations.atoms(self.rho, self.phi, start, *self.atom_prior))
        self.alphas, self.gamma = [CONCENTRATION] * len(self.groups), CONCENTRATION
        self.pi = [Breaks(*equations.view_sticks(rho, CONCENTRATION.mean)) for rho in self.rho]
        self.beta = Breaks(*equations.shared_sticks(self.phi, CONCENTRATION.mean))

    def _mean_rows(self) -> list[Normals]:
        """By view, about the user's zero."""
        mu, Sigma = (self.means - self.origins)[:, None], self.mean_variances[:, None, None]
        return [Normals(mu[rows], Sigma[rows]) for rows in self.rows]

    def _fit_mean_precisions(self) -> None:
        self.mean_precisions = [
            Gamma(*equations.loading_precisions(rows.mu, rows.Sigma, *prior))
            for rows, prior in zip(self._mean_rows(), self.loading_priors, strict=True)
        ]

    def _forget_errors(self) -> None:
        self.__dict__.pop("squared_errors", None)

    def _for_features(self, by_view: Any) -> Array:
        return np.repeat(by_view, [view.shape[1] for view in self.views])

    @property
    def _levels(self) -> Array:
        return np.concatenate([feature.precision for feature in self.features])[:, None]

    def _subspace(self) -> Subspace:
        dtype, n = self.views[0].dtype, len(self.R.mu)
        loadings = tuple(
            _packed(self.means[rows], self.mean_variances[rows], L, unit, dtype)
            for rows, L, unit in zip(self.rows, self.L, self.units, strict=True)
        )
        parts = zip(self.mean_precisions, self.lambdas, self.units, strict=True)
        relevance = [np.append(first.mean, rest.mean) * unit**2 for first, rest, unit in parts]
        return Subspace.under(
            np.array([*relevance, np.append(1.0, self.tau.mean)]),
            _packed(np.ones(n), np.zeros(n), self.R, 1.0, dtype),
            loadings,
            tuple(view.scaling.origin for view in self.views),
        )

    def _noise_of(self, view: int) -> ViewNoise:
        group, feature = view * (self.model != "shared"), self.features[view]
        counts, phi = self.rho[group].sum(axis=(0, 1)), self.phi[group]
        level = self.pi[group].log_weights + phi @ self.xi.log_mean / 2
        precision = phi @ self.xi.mean * self.units[view] ** 2
        if not counts.any():  # a view with nothing in it
            counts, precision = np.eye(len(counts))[0], np.ones(len(counts))
        used = counts > min(0.01, counts.max() / 2)
        parts = level[used], precision[used], counts[used], phi.argmax(axis=1)[used]
        alpha = float(self.alphas[group].mean)
        return ViewNoise(*parts, feature.precision, feature.separate, alpha)


def _nearly_certain(mu: Array, unit: float) -> Normals:
    return Normals(mu, np.tile(rank.NEW_VARIANCE * unit**2 * np.eye(mu.shape[1]), (len(mu), 1, 1)))


def _packed(first: Array, variance: Array, rest: Normals, unit: float, dtype: type) -> Gaussians:
    """With a first column that is independent of the rest."""
    size = rest.mu.shape[1]
    parts = variance, np.zeros((len(first), size)), rest.Sigma[(slice(None), *triangle(size))]
    covariance: Array = (np.column_stack(parts) / unit**2).astype(dtype)
    return Gaussians(np.column_stack([first, rest.mu]) / unit, covariance, np.nan)
