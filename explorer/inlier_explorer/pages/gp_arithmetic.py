"""Each update of the robust GP worked out for one reading, with the solver's own numbers."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from inlier_explorer.pages.gp_equations import OTHER_TERMS, TERMS
from inlier_explorer.pages.working import Step, factor, listed, number, results, right, table
from inlier_explorer.protocol.events import Arithmetic, Table, Working
from inlier_solvers.core.formulas import Calculation

Worked = tuple[dict[str, Any], str, Table | None]  # the symbols' values, a sentence and a table
NEAREST = 4  # inducing inputs in a table
_NOT_THE_PAPERS = (
    "This model is not the paper's, so the equation shows only the idea of its update. For the "
    "numbers, set “Algorithm” to The paper's and “Likelihood” to the mixture."
)


def working(step: Step, x: float, y: float) -> Working:
    labels = TERMS if "outliers" in step.snapshot.elbo_terms else OTHER_TERMS
    return step.working(work_out(step.snapshot, x, y, step.index), labels)


def work_out(snapshot: Any, x: float, y: float, index: int) -> Arithmetic:
    subject = f"the reading {number(y)} at x = {number(x)}"
    if not snapshot.calculations:
        fitted = float(snapshot.model.predict(np.array([[x]]))[0][0])
        text = f"The curve there is {number(fitted)}, and σ is {number(snapshot.noise_std)}."
        is_other = snapshot.update not in ("", "start")
        return Arithmetic(index, subject, f"{text} {_NOT_THE_PAPERS}" if is_other else text)
    places, (one,) = snapshot.places, snapshot.calculations
    distance = np.where(places[:, 1] == y, np.abs(places[:, 0] - x), np.inf)
    if not distance.min(initial=np.inf) <= 1e-9 * (abs(x) + np.abs(places[:, 0]).max(initial=0)):
        why = "is left out of this fit" if snapshot.batch is None else "is not in this batch"
        return Arithmetic(index, subject, f"It {why}, so it adds nothing to this step.")
    values, text, rows = _WORKINGS[one.name](one, int(distance.argmin()))
    return Arithmetic(index, subject, text, rows, {k: listed(v) for k, v in values.items()})


def _lines(lines: Mapping[str, tuple[str, Any]], one: Calculation, at: Any = ()) -> Table:
    """A sum a line, with the result last. The user's follows it."""
    rows = [[name, sum_, number(value)] for name, (sum_, value) in lines.items()]
    strong = [(len(rows) - 1, 2)]
    for symbol, value in one.result.items() if one.ours is not None else ():
        strong.append((len(rows), 2))
        rows.append([f"{symbol}, yours", "", number(np.asarray(value)[at])])
    return Table([], rows, strong)


def _share(one: Calculation, i: int) -> Worked:
    (p, B_a, B_b), (inliers, outliers) = one.given.values(), right(one).values()
    n, n_hat = len(p), p.sum()
    lines = {
        "n̂": (f"{number(p[i])} + the other {n - 1} p", n_hat),
        "inliers": (f"{number(B_a)} + {number(n_hat)}", inliers),
        "outliers": (f"{number(B_b)} + {n} − {number(n_hat)}", outliers),
        "E[γ]": (
            f"{number(inliers)} / {number(inliers + outliers)}",
            inliers / (inliers + outliers),
        ),
    }
    values = {"p": p[i], "n": n, "n_hat": n_hat, "B_a": B_a, "B_b": B_b, "gamma": lines["E[γ]"][1]}
    return values, f"It counts as {number(p[i])} of an inlier.", _lines(lines, one)


def _indicators(one: Calculation, i: int) -> Worked:
    given, sigma2 = one.given, one.given["sigma2"]
    y, mu, A, a = (given[name][i] for name in ("y", "mu_f", "A_ii", "a"))
    g, not_g = np.exp([given["E_ln_gamma"], given["E_ln_not_gamma"]])
    density = np.exp(-((y - mu) ** 2) / (2 * sigma2)) / np.sqrt(2 * np.pi * sigma2)
    N = density * np.exp(-A / (2 * sigma2))
    inlier, outlier, p = g * N, not_g / a, right(one)["p"][i]
    lines = {
        "N(y | μ, σ²)": (f"N({number(y)} | {number(mu)}, {number(sigma2)})", density),
        "⟨N⟩": (f"{number(density)} × exp(−{number(A)} / {number(2 * sigma2)})", N),
        "as an inlier": (f"{number(g)} × {number(N)}", inlier),
        "as an outlier": (f"{number(not_g)} / {number(a)}", outlier),
        "p": (f"{number(inlier)} / ({number(inlier)} + {number(outlier)})", p),
    }
    values = {"y_i": y, "mu_f": mu, "A_ii": A, "a": a, "sigma2": sigma2, "g": g, "not_g": not_g}
    text = f"It lies {number(abs(y - mu) / sigma2**0.5)} σ from the curve."
    return values | {"N_i": N, "p": p}, text, _lines(lines, one, i)


def _noise(one: Calculation, i: int) -> Worked:
    y, mu, A, p = one.given.values()
    parts, sigma2 = p * ((y - mu) ** 2 + A), right(one)["sigma2"]
    own = f"{number(p[i])} × [({number(y[i])} − {factor(mu[i])})² + {number(A[i])}]"
    lines = {
        "its part": (own, parts[i]),
        "the sum": (f"over {len(y)} readings", parts.sum()),
        "σ²": (f"{number(parts.sum())} / {number(p.sum())}", parts.sum() / p.sum()),
    }
    values = {"y_i": y[i], "mu_f": mu[i], "A_ii": A[i], "p": p[i], "n_hat": p.sum()}
    is_held = not np.isclose(sigma2, lines["σ²"][1], rtol=1e-6, atol=0)
    text = f"{'σ is held at' if is_held else 'By the equation, σ is'} {number(sigma2**0.5)}."
    return values | {"sigma2": sigma2}, text, _lines(lines, one)


def _curve(one: Calculation, i: int) -> Worked:
    (K_mm, K_mn, y, p, sigma2), (mu_m, A_m) = one.given.values(), right(one).values()
    weight, near = p[i] / sigma2, np.sort(np.argsort(-K_mn[:, i])[:NEAREST])
    Sigma = np.linalg.inv(K_mm + K_mn * p @ K_mn.T / sigma2)
    rows = {
        "its column of K_mn": K_mn[:, i],
        "times p y / σ²": K_mn[:, i] * weight * y[i],
        f"sum over {len(y)} readings": K_mn @ (p * y) / sigma2,
        "its part of μ_m": K_mm @ Sigma @ K_mn[:, i] * weight * y[i],
    }
    text = (
        f"Its weight is p / σ² = {number(p[i])} / {number(sigma2)} = {number(weight)}, and its "
        f"centred y is {number(y[i])}. These inducing points are the nearest."
    )
    values = {"K_mm": K_mm[0], "K_mn": K_mn[:, i], "K_nm": K_mn[:, i], "y": y[i], "P": p[i]}
    values |= {"sigma2": sigma2, "Sigma": Sigma.diagonal(), "mu_m": mu_m, "A_m": A_m.diagonal()}
    return values, text, table("inducing point", rows, results(one, mu_m="μ_m"), near)


def _kernel(one: Calculation, i: int) -> Worked:
    both = one.given, one.result
    lines = {
        "kernel's std": [each["kernel_std"] for each in both],
        "length scale": [np.ravel(each["length_scale"])[0] for each in both],
        "σ": [each["sigma2"] ** 0.5 for each in both],
        "its part of the trace": [e["p"][i] * e["leftover"][i] / (2 * e["sigma2"]) for e in both],
        "tr(P K) / 2σ²": [each["p"] @ each["leftover"] / (2 * each["sigma2"]) for each in both],
    }
    after = one.result
    values = {
        "phi": [lines["kernel's std"][1], lines["length scale"][1]],
        "X_m": np.sort(after["X_m"][:, 0]),
    }
    values |= {"sigma2": after["sigma2"], "P": after["p"][i], "K_left": after["leftover"][i]}
    old, new = (each["X_m"] for each in both)
    text = f"The {len(old)} inducing inputs are chosen anew, and are now {len(new)}."
    if len(old) == len(new):
        text = f"The {len(new)} inducing inputs move by up to {number(np.abs(new - old).max())}."
    rows = [[name, *map(number, pair)] for name, pair in lines.items()]
    return values, text, Table(["", "before", "after"], rows)


def _natural_gradient(one: Calculation, i: int) -> Worked:
    given, rho, scale = one.given, one.given["rho"], one.given["scale"]
    p, a, y = given["p"][i], given["features"][:, i], given["centred_y"][i]
    e, k = (given["y"][i] - given["mu_f"][i]) ** 2 + given["A_ii"][i], int(np.abs(a).argmax())

    def picked(sums: Mapping[str, Any]) -> list[float]:
        return [sums["n_hat"], sums["Q"], sums["S"][k, k], sums["s"][k]]

    old, estimate, new = map(picked, (given["old"], given["estimate"], one.result))
    lines = {
        "this reading's": p * np.array([1, e, a[k] ** 2, a[k] * y]),
        f"the batch's × {number(scale)}": estimate,
        "before": old,
        "after": new,
    }
    text = (
        f"After = {number(1 - rho)} × before + {number(rho)} × the batch's. Then σ² = "
        f"{number(new[1])} / {number(new[0])} = {number(new[1] / max(new[0], 1e-300))}."
    )
    header = ["", "Σp", "Σp e", f"Σp a², entry {k + 1}", f"Σp a y, entry {k + 1}"]
    rows = [[name, *map(number, row)] for name, row in lines.items()]
    values = {"rho": rho, "scale": scale, "sums": new, "estimate": estimate}
    values |= {"p": p, "e_i": e, "a_i": a, "y_i": y}
    return values, text, Table(header, rows, [(3, column) for column in range(1, 5)])


_WORKINGS: dict[str, Callable[[Calculation, int], Worked]] = {
    "share": _share,
    "indicators": _indicators,
    "noise": _noise,
    "curve": _curve,
    "kernel": _kernel,
    "natural_gradient": _natural_gradient,
}
