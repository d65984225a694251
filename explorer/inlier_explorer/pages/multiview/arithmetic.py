"""Each update of NIID-MSL worked out for one cell, with the numbers that the solver used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import digamma

from inlier_explorer.pages.multiview.dataset import Dataset
from inlier_explorer.pages.working import factor, listed, number, results, right, table
from inlier_explorer.protocol.events import Arithmetic, Table
from inlier_solvers.core.formulas import Calculation

Worked = tuple[dict[str, Any], str, Table | None]  # the symbols' values, a sentence and a table
BEST_ATOMS = 4
IN_USE = 0.01  # cells


@dataclass(frozen=True)
class Cell:
    """A point of this page counts cells feature by feature, through all the views."""

    data: Dataset
    point: int
    view: int
    feature: int
    sample: int
    stacked: int  # its feature, among those of all views

    @classmethod
    def at(cls, data: Dataset, point: int | None) -> Self:
        point = _telling_point(data.views) if point is None else point
        stacked, sample = divmod(point, len(data.views[0]))
        starts = np.cumsum([0, *(view.shape[1] for view in data.views)])
        if not 0 <= stacked < starts[-1]:
            raise ValueError(f"These views have no cell number {point + 1:,}.")
        view = int(np.searchsorted(starts, stacked, "right")) - 1
        return cls(data, point, view, stacked - int(starts[view]), sample, stacked)

    @property
    def value(self) -> float:
        return float(self.data.views[self.view][self.sample, self.feature])

    def __str__(self) -> str:
        problem = self.data.problem
        feature = self.feature + 1 if self.data.truth else problem.features[self.view][self.feature]
        return (
            f"{self.data.names[self.view]}, feature {feature}, sample {problem.labels[self.sample]}"
        )


def _telling_point(views: Sequence[np.ndarray]) -> int:
    """A cell that lies well off its feature's median, until the user picks one."""
    table = np.ma.masked_invalid(np.hstack(views).T)
    distance = np.abs(table - np.ma.median(table, axis=1)[:, None])
    distance = (distance / np.ma.median(distance)).filled(-1).ravel()
    order = np.argsort(distance, kind="stable")
    return int(order[-1 - np.count_nonzero(distance >= 0) // 40])


def work_out(snapshot: Any, cell: Cell, index: int) -> Arithmetic:
    if not snapshot.calculations:
        return Arithmetic(index, str(cell), _as_it_stands(snapshot, cell))
    # An update is worked out once for each view, or once for all of them.
    calculations, at = snapshot.calculations, (cell.feature, cell.sample)
    is_stacked = len(calculations) < len(cell.data.views)
    one = calculations[0 if is_stacked else cell.view]
    if snapshot.update == "atoms":
        is_stacked = len(one.given["rho"]) < len(cell.data.views)
    group = 0 if is_stacked else cell.view
    values, text, rows = _WORKINGS[snapshot.update](
        one, (cell.stacked, cell.sample) if is_stacked else at, group
    )
    if np.isnan(cell.value):
        text = f"This cell is missing, so its ρ and W count as 0. {text}"
    return Arithmetic(index, str(cell), text, rows, {k: listed(v) for k, v in values.items()})


def _as_it_stands(snapshot: Any, cell: Cell) -> str:
    row = np.array([cell.sample])
    signal = snapshot.reconstruction(cell.view, row)[0, cell.feature]
    if np.isnan(cell.value):
        return f"It is missing, and would be filled with {number(signal)}."
    chance = snapshot.outlier_probability(cell.view, row)[0, cell.feature]
    return (
        f"Observed {number(cell.value)} = recovered {factor(signal)} + residual "
        f"{factor(cell.value - signal)}. Its chance of being a gross error is {chance:.3f}."
    )


def _regression(one: Calculation, at: tuple[int, int], _group: int) -> Worked:
    """The loadings' update, and that of the factors, which is the same with i and j exchanged."""
    given, (i, j) = one.given, at
    x, W = given["x"][at], given["W"][at]
    if one.name == "loadings":
        row, other, mean, square, prior = i, j, "E_R", "E_RR", "E_lambda"
        weighted, own, name = (given["W"][i] * given["x"][i]), "i", "E[R]"
    else:
        row, other, mean, square, prior = j, i, "E_L", "E_LL", "E_tau"
        weighted, own, name = (given["W"][:, j] * given["x"][:, j]), "j", "E[L]"
    Sigma, mu, total = right(one)["Sigma"][row], right(one)["mu"][row], weighted @ given[mean]
    values = {"x": x, "W": W, mean: given[mean][other], square: given[square][other].diagonal()}
    values |= {prior: given[prior], f"mu_{own}": mu, f"Sigma_{own}": Sigma.diagonal()}
    if not len(mu):
        return values, "There are no factors.", None
    rows = {
        name: given[mean][other],
        f"this cell's W x {name}": W * x * given[mean][other],
        f"sum over {len(weighted):,} cells": total,
        "first row of Σ": Sigma[0],
    }
    text = (
        f"W x = {number(W)} × {factor(x)} = {number(W * x)}. The first entry of μ is the first row "
        f"of Σ times the sums: {number(Sigma[0, 0])} × {factor(total[0])}"
        f"{' + …' * (len(mu) > 1)} = {number(mu[0])}."
    )
    return values, text, table("factor r", rows, results(one, row, mu="μ"))


def _means(one: Calculation, at: tuple[int, int], _group: int) -> Worked:
    W, left, prior = (one.given[name][at[0]] for name in ("W", "left", "E_lambda"))
    mean, j = one.result["mean"][at[0]], at[1]
    text = (
        f"This cell adds W y = {number(W[j])} × {factor(left[j])} = {number(W[j] * left[j])} above "
        f"and {number(W[j])} below. Over all samples, the mean is {number(W @ left)} / "
        f"({number(W.sum())} + {number(prior)}) = {number(mean)}."
    )
    return {"W": W[j], "left": left[j], "mean_precision": prior, "mean": mean}, text, None


def _precisions(one: Calculation, at: tuple[int, int], _group: int) -> Worked:
    is_lambda, (shape, rate) = one.name == "loading_precisions", right(one)
    mu, variance = one.given["mu"], np.einsum("irr->ir", one.given["Sigma"])
    squares, row = (mu**2 + variance).sum(axis=0), at[0 if is_lambda else 1]
    names = ("width", "L_squares") if is_lambda else ("samples", "R_squares")
    values = {**right(one), names[0]: len(mu), names[1]: squares}
    values |= {f"{name}0": one.given[f"{name}0"] for name in (shape, rate)}
    rows = {
        f"this {'feature' if is_lambda else 'sample'}'s μ² + Σ": (mu**2 + variance)[row],
        f"sum over {len(mu):,}": squares,
    }
    mean = {f"E[{'λ' if is_lambda else 'τ'}]": one.result[shape] / one.result[rate]}
    text = f"{shape} = {len(mu)} / 2 + {number(values[f'{shape}0'])}, and {rate} is half the sum."
    return values, text, table("factor r", rows, results(one, **{rate: rate}) | mean)


def _responsibilities(one: Calculation, at: tuple[int, int], _group: int) -> Worked:
    given, E_e2, rho = one.given, one.given["E_e2"][at], right(one)["rho"][at]
    level, precision = given["phi"] @ given["E_ln_xi"] / 2, given["phi"] @ given["E_xi"]
    total = level - precision * E_e2 / 2 + given["E_ln_pi"]
    rows = {
        "Σ φ E[ξ]": precision,
        "½ Σ φ E[ln ξ]": level,
        "−½ Σ φ E[ξ] E[e²]": -precision * E_e2 / 2,
        "E[ln π]": given["E_ln_pi"],
        "sum of these three": total,
    }
    values = {**given, "E_e2": E_e2, "rho": rho, "phi": given["phi"].max(axis=1)}
    values |= {name: given[name][given["phi"].argmax(axis=1)] for name in ("E_xi", "E_ln_xi")}
    text = f"E[e²] = {number(E_e2)}. Each ρ is exp(sum), divided so that they add up to 1."
    return values, text, table("component t", rows, results(one, at, rho="ρ"))


def _view_sticks(one: Calculation, at: tuple[int, int], _group: int) -> Worked:
    rho, E_alpha = one.given["rho"], one.given["E_alpha"]
    counts = rho.sum(axis=(0, 1))
    rows = {
        "this cell's ρ": rho[at],
        "Σ ρ over the cells": counts,
        "Σ ρ of later ones": _later(counts),
    }
    text = f"r is the sum plus 1, and w that of the later ones plus E[α] = {number(E_alpha)}."
    values = {**right(one), "rho": rho[at], "rho_s": rho[at][1:], "E_alpha": E_alpha}
    return values, text, table("component t", rows, results(one, r="r", w="w"))


def _shared_sticks(one: Calculation, _at: tuple[int, int], _group: int) -> Worked:
    users, E_gamma = one.given["phi"].sum(axis=(0, 1)), one.given["E_gamma"]
    rows = {"Σ φ over the components": users, "Σ φ of later atoms": _later(users)}
    text = f"s¹ is the sum plus 1, and s² that of the later ones plus E[γ] = {number(E_gamma)}."
    first = one.given["phi"][0, 0]
    values = {**right(one), "E_gamma": E_gamma, "phi": first, "phi_l": first[1:]}
    return values, text, table("atom k", rows, results(one, s1="s¹", s2="s²"))


def _concentration(one: Calculation, _at: tuple[int, int], _group: int) -> Worked:
    (taken, left, shape0, rate0), (shape, rate) = one.given.values(), right(one)
    letter, count, stick, labels, index = (
        ("α", "T", "pi_left", ("r", "w", "E[ln(1 − π′)]"), "component t")
        if one.name == "alpha"
        else ("γ", "K", "beta_left", ("s¹", "s²", "E[ln(1 − β′)]"), "atom k")
    )
    logs, (top, bottom) = digamma(left) - digamma(taken + left), right(one).values()
    text = (
        f"{shape} = {len(taken)} + {number(shape0)} = {number(top)}, and {rate} = {number(rate0)} "
        f"− {factor(logs.sum())} = {number(bottom)}. So E[{letter}] = {number(top / bottom)}."
    )
    if one.ours is not None:
        text += f" Yours: {', '.join(f'{k} = {number(v)}' for k, v in one.result.items())}."
    values = {**one.given, **right(one), count: len(taken), stick: logs}
    return values, text, table(index, {labels[0]: taken, labels[1]: left}, {labels[2]: logs})


def _pointers(one: Calculation, at: tuple[int, int], _group: int) -> Worked:
    given, t = one.given, int(one.given["rho"][at].argmax())
    count, squares = given["rho"][..., t].sum(), np.vdot(given["rho"][..., t], given["E_e2"])
    parts = count * given["E_ln_xi"] / 2, -squares * given["E_xi"] / 2, given["E_ln_beta"]
    rows = {"E[ξ]": given["E_xi"]}
    rows |= zip(("½ Σρ E[ln ξ]", "−½ Σρ E[e²] E[ξ]", "E[ln β]"), parts, strict=True)
    rows["their sum, less the largest"] = sum(parts) - np.max(sum(parts))
    text = (
        f"This cell is mostly in component {t + 1}, which has Σρ = {number(count)} and "
        f"Σρ E[e²] = {number(squares)}. These are its best atoms."
    )
    best = np.sort(np.argsort(-sum(parts))[:BEST_ATOMS])
    values = {
        **given,
        "rho": given["rho"][at],
        "E_e2": given["E_e2"][at],
        "phi": right(one)["phi"][t],
    }
    values |= {name: values[name][best] for name in ("E_xi", "E_ln_xi", "E_ln_beta", "phi")}
    return values, text, table("atom k", rows, results(one, t, phi="φ"), best)


def _atoms(one: Calculation, at: tuple[int, int], group: int) -> Worked:
    rho, E_e2 = (one.given[name][group][at] for name in ("rho", "E_e2"))
    phi, (e, f), priors = one.given["phi"][group], right(one).values(), ("e0", "f0")
    rows = {
        "this cell's Σ ρ φ": rho @ phi,
        "Σ ρ φ over all cells": 2 * (e - one.given["e0"]),
        "Σ ρ φ E[e²]": 2 * (f - one.given["f0"]),
    }
    width = {"σ = √(f / e)": np.sqrt(one.result["f"] / one.result["e"])}
    used = rows["Σ ρ φ over all cells"] > IN_USE
    values = {"e": e[used], "f": f[used], "rho": rho, "phi": phi[rho.argmax(), used], "E_e2": E_e2}
    text = f"This cell brings E[e²] = {number(E_e2)}. e and f are half the sums, plus the prior's."
    values |= {name: one.given[name] for name in priors}
    return values, text, table("atom in use, k", rows, results(one, e="e", f="f") | width, used)


def _later(counts: np.ndarray) -> np.ndarray:
    return np.array([counts[at + 1 :].sum() for at in range(len(counts))])


_WORKINGS: dict[str, Callable[[Calculation, tuple[int, int], int], Worked]] = {
    "loadings": _regression,
    "factors": _regression,
    "means": _means,
    "loading_precisions": _precisions,
    "factor_precisions": _precisions,
    "responsibilities": _responsibilities,
    "view_sticks": _view_sticks,
    "alpha": _concentration,
    "pointers": _pointers,
    "shared_sticks": _shared_sticks,
    "gamma": _concentration,
    "atoms": _atoms,
}
