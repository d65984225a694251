"""`check_update` passes what is right, and names what is wrong."""

import numpy as np
import pytest
from scipy.special import digamma, softmax

from inlier_explorer import check_update
from inlier_solvers.multiview import equations as views

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("name", [*views.FORMULAS])
def test_our_own_functions_pass(name):
    assert check_update(name, getattr(views, name))


def scores(E_e2, phi, E_xi, E_ln_xi, E_ln_pi):
    return phi @ E_ln_xi / 2 - E_e2[..., None] * (phi @ E_xi) / 2 + E_ln_pi


def naive(**given):
    odds = np.exp(scores(**given))
    return odds / odds.sum(axis=-1, keepdims=True)


def unwritten():
    raise NotImplementedError


def changed(function, **changes):
    return lambda **given: function(**given | {k: by(given) for k, by in changes.items()})


WRONG = [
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
