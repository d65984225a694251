"""The inputs on which `check_update` tries an update, and the slips that it knows by sight."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.special import digamma, expit

from inlier_data.curves import make_curve
from inlier_data.views import Noise, make_views
from inlier_solvers.core.formulas import Formulas
from inlier_solvers.gp import equations as curves
from inlier_solvers.gp.estimator import RobustGP
from inlier_solvers.multiview import equations as views
from inlier_solvers.multiview.estimator import MultiViewSubspace

Given = Mapping[str, Any]
_AT_FULL_SIZE = "It is right on small, tame data; this happens on data with gross errors."
# A vague prior is too small to be missed, so the first case has these in its place.
_PRIORS = {"a0": 0.7, "b0": 1.3, "c0": 0.7, "d0": 1.3, "e0": 0.7, "f0": 1.3}
_PRIORS |= {"m0": 1.7, "n0": 0.6, "g0": 1.7, "h0": 0.6, "E_alpha": 1.9, "E_gamma": 1.9}


class Slip(NamedTuple):
    function: Callable[..., Any]
    message: str


def formulas_with(name: str) -> Formulas:
    papers = [curves.FORMULAS, views.FORMULAS]
    for formulas in papers:
        if name in formulas:
            return formulas
    names = ", ".join(one for formulas in papers for one in formulas)
    raise ValueError(f"There is no update {name!r}; choose from {names}.")


def cases(name: str) -> Iterator[tuple[str, Given]]:
    """Inputs from real fits, each with what to tell a student whose function breaks on it."""
    if name in curves.FORMULAS:
        yield "", _in_a_fit_of_a_curve(name, 30, turn=1)
        yield _AT_FULL_SIZE, _in_a_fit_of_a_curve(name, 100, turn=12)
        return
    yield "", _with_all_terms_telling(_in_a_fit_of_views(name, 11, [7, 6], 0.5, turn=0))
    yield _AT_FULL_SIZE, _in_a_fit_of_views(name, 60, [20, 24], 500, turn=5)


def faults_of_a_step(given: Given, result: Given) -> Iterator[str]:
    (before, gradient), after = given["L2"](given["theta"]), given["L2"](result["theta"])[0]
    step = result["theta"] - given["theta"]
    if not step.any():
        yield "You return theta as it was. Move it up the gradient."
    elif after < before:
        cause = "It goes downhill: add the gradient, since L2 is to be maximised."
        if step @ gradient > 0:
            cause = "It starts uphill but overshoots. Shorten it until L2 rises."
        yield f"Your step lowers the bound by {before - after:.4g} nats. {cause}"


def _in_a_fit_of_a_curve(name: str, inliers: int, turn: int) -> Given:
    data, seen = make_curve(n_inliers=inliers, outlier_ratio=0.4), []

    def noting(**given: Any) -> Any:
        seen.append(given)
        return curves.FORMULAS[name].function(**given)

    gp = RobustGP(method="paper", n_inducing=9, inlier_prior=(7, 2), tol=0, updates={name: noting})
    for _ in gp.iterate(data.x[:, None], 3 * data.y):
        if len(seen) > turn:
            break
    return seen[min(turn, len(seen) - 1)]


def _in_a_fit_of_views(name: str, n: int, widths: list[int], amplitude: float, turn: int) -> Given:
    """No two axes are equally long, so a mix-up of them shows."""
    noises = [Noise(strength=0.3), Noise("sparse", 0.3, 0.2, amplitude)]
    model = MultiViewSubspace(method="paper", max_rank=3, tol=0)
    steps = model.iterate(make_views(noises, n, widths, rank=2).observed, updates=True)
    own = (step.calculations[-1].given for step in steps if step.update == name)
    return next(islice(own, turn, None))


def _with_all_terms_telling(given: Given) -> Given:
    changed = {name: _PRIORS.get(name, value) for name, value in given.items()}
    if "phi" in given:  # as it starts, it only picks
        soft = np.random.default_rng(0).dirichlet(
            np.ones(given["phi"].shape[-1]), given["phi"].shape[:-1]
        )
        changed["phi"] = (given["phi"] + soft) / 2
    return changed


def _with(function: Callable[..., Any], **changes: Callable[[Given], Any]) -> Callable[..., Any]:
    """Our function, with other values in the place of some symbols."""
    return lambda **given: function(**given | {k: change(given) for k, change in changes.items()})


def _doubt_as_noise(A_ii: np.ndarray, sigma2: float, **given: Any) -> np.ndarray:
    total = sigma2 + A_ii
    log_inlier = -(np.log(2 * np.pi * total) + (given["y"] - given["mu_f"]) ** 2 / total) / 2
    return expit(given["E_ln_gamma"] + log_inlier - given["E_ln_not_gamma"] + np.log(given["a"]))


def _outer(means: np.ndarray) -> np.ndarray:
    return means[:, :, None] * means[:, None, :]


def _stick_slips(function: Callable[..., Any], index: str) -> list[Slip]:
    def own_count_too(**given: Any) -> Any:
        taken, left = function(**given)
        return taken, left + taken - 1

    def earlier_ones(**given: Any) -> Any:
        taken, left = function(**given)
        return taken, (taken - 1).cumsum() - (taken - 1) + left[-1]

    return [
        Slip(
            own_count_too,
            f"Your sum over the later ones takes in {index} itself. Start at {index} + 1.",
        ),
        Slip(
            earlier_ones,
            f"You add up those before {index}. What is left of a stick goes to those after it.",
        ),
    ]


def _concentration_slips(function: Callable[..., Any], left: str) -> list[Slip]:
    def with_logs(logs: Callable[[Any, Any], Any]) -> Callable[..., Any]:
        def slipped(**given: Any) -> Any:
            a, b, _, rate = given.values()
            return function(**given)[0], rate - logs(a, b).sum()

        return slipped

    return [
        Slip(
            with_logs(lambda a, b: np.log(b / (a + b))),
            "You take the log of the mean. The mean of the log has digammas.",
        ),
        Slip(
            with_logs(lambda a, b: digamma(a) - digamma(a + b)),
            f"You use the share that a break takes. Use what it leaves, with ψ({left}).",
        ),
        Slip(
            with_logs(lambda a, b: digamma(a + b) - digamma(b)),
            "You add the expected logs. They are negative, and must be subtracted.",
        ),
    ]


_LOG_OF_MEAN = "You use ln E[ξ] where the equation has E[ln ξ], which is given as E_ln_xi."
_NO_COVARIANCE = "You use the outer product of the means. {} also holds the covariance."
_ALL = "You divide by the number of readings. Divide by the soft count of the inliers, Σp."
_VARIANCE = "sigma2 is a variance, and you use it as a standard deviation."
SLIPS = {
    "share": [
        Slip(
            _with(curves.share, p=lambda g: 1.0 * (g["p"] > 0.5)),
            "You count the p above 0.5. Add up the p themselves.",
        )
    ],
    "indicators": [
        Slip(
            _with(curves.indicators, a=lambda g: 1 / g["a"]),
            "You multiply by a. The outliers' density is 1 / a.",
        ),
        Slip(
            _with(
                curves.indicators,
                A_ii=lambda g: g["A_ii"] * g["sigma2"],
                sigma2=lambda g: g["sigma2"] ** 2,
            ),
            _VARIANCE,
        ),
        Slip(_with(curves.indicators, sigma2=lambda g: g["sigma2"] ** 2), _VARIANCE),
        Slip(
            _doubt_as_noise,
            "You add A_ii to the noise, as a prediction would. In q3 it adds to the squared error.",
        ),
    ],
    "noise": [Slip(lambda **given: curves.noise(**given) * given["p"].mean(), _ALL)],
    "curve": [
        Slip(
            _with(curves.curve, p=lambda g: g["p"] ** 2),
            "You weight by p twice. P stands once between K_mn and K_nm.",
        )
    ],
    "loadings": [
        Slip(_with(views.loadings, E_RR=lambda g: _outer(g["E_R"])), _NO_COVARIANCE.format("E_RR"))
    ],
    "factors": [
        Slip(_with(views.factors, E_LL=lambda g: _outer(g["E_L"])), _NO_COVARIANCE.format("E_LL"))
    ],
    "responsibilities": [
        Slip(_with(views.responsibilities, E_ln_xi=lambda g: np.log(g["E_xi"])), _LOG_OF_MEAN)
    ],
    "pointers": [Slip(_with(views.pointers, E_ln_xi=lambda g: np.log(g["E_xi"])), _LOG_OF_MEAN)],
    "view_sticks": _stick_slips(views.view_sticks, "t"),
    "shared_sticks": _stick_slips(views.shared_sticks, "k"),
    "alpha": _concentration_slips(views.alpha, "w"),
    "gamma": _concentration_slips(views.gamma, "s2"),
}
