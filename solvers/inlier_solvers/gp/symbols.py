"""A state under the paper's symbols, for `equations.py`, and the way back from their results."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import entr

from inlier_solvers.core.arrays import Array, Index
from inlier_solvers.core.densities import LOG_2PI
from inlier_solvers.core.formulas import Calculation
from inlier_solvers.core.scales import LINEAR
from inlier_solvers.gp.backends import Marginals
from inlier_solvers.gp.backends.features import Coefficients
from inlier_solvers.gp.backends.inducing import Inducing, InducingPosterior
from inlier_solvers.gp.equations import FORMULAS
from inlier_solvers.gp.families import FAMILIES
from inlier_solvers.gp.inference import State
from inlier_solvers.gp.likelihoods import Likelihood, Responsibilities
from inlier_solvers.gp.rows import Rows

NUGGET = 1e-3  # of the kernel's variance


def is_papers(rows: Rows, likelihood: Likelihood) -> bool:
    """Whether the paper's equations describe these readings and this likelihood."""
    noise, family, paper = likelihood.noise, likelihood.family, FAMILIES["mixture"]
    is_mixture = (family.inliers, family.outliers) == (paper.inliers, paper.outliers)
    is_exact = not (rows.known_variance.any() or rows.sides.any())
    is_constant = not (noise.varies or noise.volatility)
    return is_mixture and is_exact and is_constant and rows.scaling.scale is LINEAR


def terms_of_readings(
    rows: Rows, likelihood: Likelihood, q3: Responsibilities, misfit: Array
) -> dict[str, float]:
    """The sum over the readings in the ELBO, by term."""
    whole = likelihood.bound(rows, q3, misfit)
    if not likelihood.family.outliers:
        return {"data": whole}
    p = q3.probability
    terms = {"Z": float(q3.tally @ likelihood.log_shares + (entr(p) + entr(1 - p)).sum())}
    if not is_papers(rows, likelihood):
        return {"data": whole - terms["Z"], **terms}
    variance, outputs = likelihood.variance(rows), rows.y.shape[1]
    inliers = p @ rows.log_jacobian - outputs / 2 * (p @ (LOG_2PI + np.log(variance)))
    inliers = float(inliers - outputs / 2 * (misfit / variance).sum())
    return {"data": inliers, "outliers": whole - inliers - terms["Z"], **terms}


def elbo_terms(state: State) -> dict[str, float]:
    """Eq. 11: the readings' terms, and minus each divergence from a prior."""
    terms = terms_of_readings(state.rows, state.likelihood, state.q3, state.misfit)
    kernel = state.backend.cost()[0]
    terms |= {"γ": -state.likelihood.cost, "f": kernel - state.curve_cost, "φ": -kernel}
    return terms | {"other": state.elbo - sum(terms.values())}


@dataclass(frozen=True)
class Readings:
    """The rows that the mixture judges. One output is in the user's units; several are scaled."""

    rows: Rows
    likelihood: Likelihood

    @cached_property
    def judged(self) -> Index:
        """In the user's order."""
        order = np.argsort(self.rows.index, kind="stable")
        return order[~self.rows.excluded[order]]

    @property
    def unit(self) -> float:
        return float(self.rows.scaling.y_scale[0]) if self._has_one_output else 1.0

    @property
    def sigma2(self) -> float:
        return self.likelihood.noise.typical * self.unit**2

    @property
    def places(self) -> Array:
        """Each one's first input and output, by which a page finds it."""
        scaling, rows = self.rows.scaling, self.rows[self.judged]
        return np.column_stack(
            [scaling.x_centre[0] + rows.X[:, 0] * scaling.x_scale[0], rows.y[:, 0]]
        )

    def centred(self, scaled: Array) -> Array:
        return self.unit * (scaled[:, 0] if self._has_one_output else scaled)

    def about(self, curve: Marginals) -> dict[str, Any]:
        centre = self.rows.scaling.y_centre[0] if self._has_one_output else 0.0
        y, mu_f = (centre + self.centred(one[self.judged]) for one in (self.rows.Y, curve.mean))
        return {"y": y, "mu_f": mu_f, "A_ii": curve.variance[self.judged] * self.unit**2}

    def for_indicators(self, curve: Marginals) -> dict[str, Any]:
        shares = dict(
            zip(("E_ln_gamma", "E_ln_not_gamma"), self.likelihood.log_shares, strict=True)
        )
        a = self.unit * np.exp(-self.likelihood.log_uniform(self.rows)[self.judged])
        return {**self.about(curve), "sigma2": self.sigma2, **shares, "a": a}

    @property
    def _has_one_output(self) -> bool:
        return self.rows.y.shape[1] == 1


@dataclass(frozen=True)
class InSymbols:
    """Of a state for which `covers` holds."""

    state: State

    @staticmethod
    def covers(state: State) -> bool:
        is_sparse = isinstance(state.backend, Inducing)
        return is_sparse and state.faults is None and is_papers(state.rows, state.likelihood)

    @cached_property
    def readings(self) -> Readings:
        return Readings(self.state.rows, self.state.likelihood)

    def given(self, name: str) -> dict[str, Any]:
        """The arguments of a closed-form update."""
        state, readings = self.state, self.readings
        p, curve = state.q3.probability[readings.judged], state.posterior.marginals
        if name == "share":
            return {"p": p, "B_a": state.likelihood.prior[0], "B_b": state.likelihood.prior[1]}
        if name == "indicators":
            return readings.for_indicators(curve)
        if name == "noise":
            return {**readings.about(curve), "p": p}
        K_mn = readings.unit * self._root @ self._backend.features.values[:, readings.judged]
        y = readings.centred(state.rows.Y[readings.judged])
        return {
            "K_mm": self._root @ self._root.T,
            "K_mn": K_mn,
            "y": y,
            "p": p,
            "sigma2": readings.sigma2,
        }

    def calculation(self, name: str, after: State) -> Calculation:
        """Of one of our own updates, which led from this state to that one."""
        if name == "kernel":
            return Calculation(name, self._hyperparameters, InSymbols(after)._hyperparameters)
        formula, given = FORMULAS[name], self.given(name)
        result = formula.named(formula.function(**given))
        if name == "noise":  # which the user may have fixed
            result = {"sigma2": InSymbols(after).readings.sigma2}
        return Calculation(name, given, result)

    def with_result(self, name: str, result: Any) -> State:
        state, likelihood, readings = self.state, self.state.likelihood, self.readings
        if name == "share":
            tally = np.subtract(result, likelihood.prior)
            return replace(state, likelihood=replace(likelihood, tally=tally))
        if name == "indicators":
            p = np.zeros(len(state.rows))
            p[readings.judged] = result
            return replace(state, q3=likelihood.assign(state.rows, state.posterior.marginals, p))
        if name == "noise":
            noise = likelihood.noise.scaled(float(result) / readings.sigma2)
            return replace(state, likelihood=likelihood.with_noise(noise))
        return self._with_curve(*result)

    def _with_curve(self, mu_m: Array, A_m: Array) -> State:
        state, backend, whiten = self.state, self._backend, np.linalg.inv(self._root)
        variances, axes = np.linalg.eigh(whiten @ (A_m + A_m.T) @ whiten.T / 2)
        variances = np.maximum(variances, 1e-15)
        gram = axes / variances @ axes.T - np.eye(len(axes))
        mean, root = (whiten @ mu_m).reshape(len(axes), -1), (axes * np.sqrt(variances)).T
        posterior = copy(state.posterior)
        assert isinstance(posterior, InducingPosterior)
        posterior.coefficients = Coefficients(mean, root, gram, -float(np.log(variances).sum()))
        posterior.marginals = posterior.coefficients.marginals(backend.features)
        posterior.weights, posterior.residual = (
            state.weights,
            state.rows.Y - posterior.marginals.mean,
        )
        cost = posterior.coefficients.divergence() + backend.cost()[0]
        return replace(state, posterior=posterior, curve_cost=cost)

    @property
    def _backend(self) -> Inducing:
        assert isinstance(self.state.backend, Inducing)
        return self.state.backend

    @cached_property
    def _root(self) -> Array:
        """Takes the whitened coefficients u to the inducing variables f_m.

        The true K_mm is too near singular for eq. 14 as it is written. But the fit is the same for
        any invertible map, so this one is the root of K_mm with a nugget, turned to match u.
        """
        basis, unit = self._backend.basis, self.readings.unit
        variances, axes = np.linalg.eigh(basis.kernel(basis.inducing, basis.inducing))
        root = axes * np.sqrt(np.abs(variances) + NUGGET * basis.kernel.variance) @ axes.T
        left, _, right = np.linalg.svd(basis.whitener)
        return unit * root @ (left @ right).T

    @property
    def _hyperparameters(self) -> Mapping[str, Any]:
        basis, scaling = self._backend.basis, self.state.rows.scaling
        at = self.readings.judged
        return {
            "kernel_std": basis.kernel.variance**0.5 * self.readings.unit,
            "length_scale": basis.kernel.length_scales * scaling.x_scale,
            "X_m": scaling.x_centre + basis.inducing * scaling.x_scale,
            "sigma2": self.readings.sigma2,
            "leftover": self._backend.features.leftover[at] * self.readings.unit**2,
            "p": self.state.q3.probability[at],
        }
