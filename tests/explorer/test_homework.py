"""`check_update` passes what is right, and names what is wrong."""

import numpy as np
import pytest
from scipy.special import digamma, softmax
from scipy.stats import norm

from inlier_explorer import check_update
from inlier_solvers.gp import equations as curves
from inlier_solvers.multiview import equations as views

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("name", [*curves.FORMULAS, *views.FORMULAS])
def test_our_own_functions_pass(name):
    assert check_update(name, (curves.FORMULAS | views.FORMULAS)[name].function)


def scores(E_e2, phi, E_xi, E_ln_xi, E_ln_pi):
    return phi @ E_ln_xi / 2 - E_e2[..., None] * (phi @ E_xi) / 2 + E_ln_pi


def naive(**given):
    odds = np.exp(scores(**given))
    return odds / odds.sum(axis=-1, keepdims=True)


def unwritten():
    raise NotImplementedError


def changed(function, **changes):
    return lambda **given: function(**given | {k: by(given) for k, by in changes.items()})


def by_bayes(y, mu_f, A_ii, sigma2, E_ln_gamma, E_ln_not_gamma, a):
    inlier = np.exp(E_ln_gamma - A_ii / (2 * sigma2)) * norm.pdf(y, mu_f, sigma2**0.5)
    return inlier / (inlier + np.exp(E_ln_not_gamma) / a)


def test_another_way_to_the_same_numbers_passes():
    assert check_update("indicators", by_bayes)


WRONG = [
    ("share", lambda p, B_a, B_b: (B_a + p.sum(), B_b + len(p)), "Your inliers is right"),
    ("indicators", changed(by_bayes, A_ii=lambda g: 0), "not depend on A_ii"),
    ("indicators", changed(by_bayes, a=lambda g: 1 / g["a"]), "multiply by a"),
    ("indicators", lambda **given: 1 - by_bayes(**given), "1 minus the right one"),
    ("noise", lambda **given: curves.noise(**given) ** 0.5, "square root"),
    ("noise", lambda y, mu_f, A_ii, p: np.mean(p * ((y - mu_f) ** 2 + A_ii)), "soft count"),
    ("curve", changed(curves.curve, p=lambda g: 1), "not depend on p"),
    ("kernel", lambda theta, L2: theta - 1e-3 * L2(theta)[1], "goes downhill"),
    ("kernel", lambda theta, L2: theta + 50 * L2(theta)[1], "overshoots"),
    ("responsibilities", unwritten, "still to be written"),
    ("responsibilities", lambda **given: np.exp(scores(**given)), "but for normalising"),
    ("responsibilities", lambda **given: softmax(scores(**given), 0), "sum to 1"),
    ("responsibilities", lambda **given: naive(**given).T, "must be (6, 11, 5)"),
    ("responsibilities", changed(naive, E_ln_pi=lambda g: 0), "not depend on E_ln_pi"),
    ("responsibilities", changed(naive, E_e2=lambda g: 2 * g["E_e2"]), "E_e2 were twice"),
    ("responsibilities", changed(naive, E_ln_xi=lambda g: np.log(g["E_xi"])), "use ln E[ξ]"),
    ("view_sticks", lambda **given: views.view_sticks(**given)[::-1], "w before r"),
    ("view_sticks", changed(views.view_sticks, E_alpha=lambda g: 1), "E_alpha, and it should"),
    ("alpha", lambda r, w, m0, n0: (5 + m0, n0 - np.log(w / (r + w)).sum()), "log of the mean"),
    ("alpha", lambda r, w, m0, n0: (5 + m0, n0 - sum(digamma(r) - digamma(r + w))), "ψ(w)"),
    ("atoms", changed(views.atoms, f0=lambda g: 0), "not depend on f0"),
    ("atoms", changed(views.atoms, f0=lambda g: 0), "Your e is right"),
    ("loadings", changed(views.loadings, E_lambda=lambda g: 0 * g["E_lambda"]), "on E_lambda"),
    (
        "factor_precisions",
        changed(views.factor_precisions, Sigma=lambda g: 0 * g["Sigma"]),
        "Sigma",
    ),
]


@pytest.mark.parametrize(("name", "function", "words"), WRONG)
def test_a_slip_is_named(name, function, words):
    check = check_update(name, function)
    assert not check and words in repr(check)


def test_the_students_own_exception_comes_through():
    with pytest.raises(ValueError, match="could not be broadcast"):
        check_update("view_sticks", lambda rho: rho + np.ones(2))
    with pytest.raises(ValueError, match="choose from"):
        check_update("rho", len)
