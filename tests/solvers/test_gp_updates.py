"""The paper's equations as plain functions: they are what the fit does, and can be replaced."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from inlier_data.curves import make_curve
from inlier_solvers import RobustGP
from inlier_solvers.gp import equations

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

DATA = make_curve(n_inliers=50, outlier_ratio=0.3)
X, Y = DATA.x[:, None], 40 + 7 * DATA.y
CLOSED_FORM = ["share", "indicators", "noise", "curve"]


def steps(y=Y, verdicts=None, **updates):
    gp = RobustGP(method="paper", max_iter=4, updates=updates or None)
    return [step for step in gp.iterate(X, y, verdicts=verdicts, updates=True) if step.update]


@pytest.mark.parametrize("name", CLOSED_FORM)
@pytest.mark.parametrize("y", [Y, np.column_stack([Y, np.sin(DATA.x) - DATA.y])], ids=["1", "2"])
def test_each_equation_as_written_repeats_the_fit(name, y):
    verdicts = np.r_[0, 1, np.full(len(Y) - 2, np.nan)]
    ours, own = steps(y, verdicts), steps(y, verdicts, **{name: getattr(equations, name)})
    assert_allclose([step.elbo for step in own], [step.elbo for step in ours], atol=1e-3)
    assert_allclose(own[-1].model.predict(X), ours[-1].model.predict(X), rtol=1e-3)


def test_the_symbols_are_in_the_users_units_and_order():
    by_name = {step.update: step for step in steps()}
    given, step = by_name["indicators"].calculations[0].given, by_name["indicators"]
    assert_allclose(given["y"], Y)
    assert_allclose(given["mu_f"], step.model.predict(X)[0])
    assert_allclose(given["a"].min(), np.ptp(Y))
    assert_allclose(step.calculations[0].result["p"], step.inlier_probability, atol=1e-12)
    step = by_name["curve"]
    at_inducing = step.model.predict(step.inducing_inputs)[0] - np.median(Y)
    assert_allclose(step.calculations[0].result["mu_m"], at_inducing, atol=0.1 * Y.std())


def test_only_the_noise_step_moves_the_noise_and_the_terms_add_up():
    found = steps()
    assert [step.update for step in found[:6]] == ["start", *CLOSED_FORM, "kernel"]
    for before, after in pairwise(found):
        assert (after.noise_std != before.noise_std) == (after.update == "noise")
        assert sum(after.elbo_terms.values()) == pytest.approx(after.elbo)
        assert after.terms_before == before.elbo_terms and abs(after.elbo_terms["other"]) < 1e-9
    step = found[-3]
    given, sigma2 = step.calculations[0].given, step.calculations[0].result["sigma2"]
    squares = (Y - given["mu_f"]) ** 2 + given["A_ii"]
    inliers = -given["p"] @ (np.log(2 * np.pi * sigma2) + squares / sigma2) / 2
    assert step.elbo_terms["data"] == pytest.approx(inliers)


def test_a_wrong_curve_is_not_mended_by_the_kernels_step():
    def unweighted(K_mm, K_mn, y, p, sigma2):
        return equations.curve(K_mm, K_mn, y, np.ones_like(p), sigma2)

    right, wrong = (
        RobustGP(method="paper", max_iter=30, updates=updates).fit(X, Y)
        for updates in (None, {"curve": unweighted})
    )
    errors = [np.abs(gp.predict(X) - Y)[DATA.is_inlier].mean() for gp in (right, wrong)]
    assert errors[1] > 1.5 * errors[0]


def test_a_plain_gradient_step_climbs_the_kernels_bound():
    def ascent(theta, L2):
        bound, gradient = L2(theta)
        nudge = 1e-6 * np.eye(len(theta))[1]
        assert (L2(theta + nudge)[0] - bound) / 1e-6 == pytest.approx(
            gradient[1], rel=0.01, abs=0.01
        )
        return theta + 1e-3 * gradient

    found = steps(kernel=ascent)
    gains = [sum(s.elbo_terms.values()) - sum(s.terms_before.values()) for s in found[5::5]]
    assert min(gains) > 0 and len(gains) == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "auto"}, 'need method="paper"'),
        ({"likelihood": "laplace"}, "Leave out likelihood"),
        ({"updates": {"sigma": len}}, "choose from share"),
        ({"updates": {"indicators": lambda y: 2 + 0 * y}}, "between 0 and 1"),
    ],
)
def test_updates_that_cannot_serve_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        RobustGP(**{"method": "paper", "updates": {"noise": equations.noise}} | settings).fit(X, Y)


def test_a_natural_gradient_step_is_a_weighted_mean_of_sums():
    gp = RobustGP(method="svi", batch_size=30, cold_start=True)
    step = next(s for s in gp.iterate(X, Y, updates=True) if s.update == "natural_gradient")
    given, result = step.calculations[0].given, step.calculations[0].result
    A, p, squares = given["features"], given["p"], (given["y"] - given["mu_f"]) ** 2 + given["A_ii"]
    own = {"n_hat": p.sum(), "Q": p @ squares, "S": A * p @ A.T, "s": A * p @ given["centred_y"]}
    for name, total in own.items():
        mean = (1 - given["rho"]) * given["old"][name] + given["rho"] * given["scale"] * total
        assert_allclose(result[name], mean, atol=1e-6)
    assert sum(step.terms_before.values()) < step.elbo
