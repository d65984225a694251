"""The paper's updates one by one, and the user's in their place."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone

from inlier_data.views import CASES, make_views
from inlier_solvers import MultiViewSubspace
from inlier_solvers.multiview import equations, inputs
from inlier_solvers.multiview.paper import PaperFit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

VIEWS = make_views(CASES["mixture, missing"], 25, [8, 5, 6], rank=2).observed
VIEWS = [VIEWS[0] + 3, 10 * VIEWS[1], VIEWS[2]]


def steps(**updates):
    model = MultiViewSubspace(method="paper", max_rank=3, max_iter=3, updates=updates)
    return list(model.iterate(VIEWS, updates=True))


def test_every_factor_of_q_has_a_step_and_the_rank_has_none():
    names = [step.update for step in steps() if step.iteration == 1 and step.update]
    assert names == [*[*equations.FORMULAS][:2], "means", *[*equations.FORMULAS][2:]]
    assert {step.rank for step in steps()} == {3}


def test_the_elbo_is_what_draws_from_q_make_of_equation_5():
    views = inputs.prepare([inputs.Readings.plain(view[:8, :3]) for view in VIEWS[:2]], "equal")
    fit, rng, draws = PaperFit(views, "gaussian", 1, 0, {}), np.random.default_rng(0), 40_000
    elbo = list(fit.run(None, 3, 0.0, False))[-1].elbo
    total = np.zeros(draws)

    def drawn(q, prior=None):
        nonlocal total
        values = q.rvs((draws, *np.shape(q.mean())), rng)
        gain = (prior.logpdf(values) if prior else 0) - q.logpdf(values)
        total = total + gain.reshape(draws, -1).sum(axis=1)
        return values

    def gamma(q):
        return stats.gamma(q.shape, scale=1 / q.rate)

    def normal(mean, variance, precision):
        return drawn(stats.norm(mean, variance**0.5), stats.norm(0, precision**-0.5))

    tau = drawn(gamma(fit.tau), stats.gamma(1e-4, scale=1e8))
    R, xi = (
        normal(fit.R.mu[:, 0], fit.R.Sigma[:, 0, 0], tau),
        drawn(gamma(fit.xi), gamma(fit.atom_prior)),
    )
    for v, rows in enumerate(fit.rows):
        prior = gamma(fit.loading_priors[v])
        L = normal(fit.L[v].mu[:, 0], fit.L[v].Sigma[:, 0, 0], drawn(gamma(fit.lambdas[v]), prior))
        means = (fit.means - fit.origins)[rows], fit.mean_variances[rows]
        means = normal(*means, drawn(gamma(fit.mean_precisions[v]), prior))
        signal = L[:, :, None] * R[:, None, :] + means[:, :, None]
        density = stats.norm.logpdf(VIEWS[v][:8, :3].T, signal, xi[:, v, None, None] ** -0.5)
        total += np.nansum(density, axis=(1, 2))
    assert elbo == pytest.approx(total.mean(), abs=4 * total.std() / draws**0.5)


@pytest.mark.parametrize("name", equations.FORMULAS)
def test_each_update_is_the_optimum_of_the_elbo(name):
    """Moving any result either way lowers the bound, so formulas and terms check each other."""
    formula = equations.FORMULAS[name]
    best = next(step.elbo for step in steps() if step.update == name)
    for symbol in formula.returns:
        for power in (0.99, 1.01):

            def moved(symbol=symbol, power=power, **given):
                result = formula.named(formula.function(**given))
                if symbol in ("rho", "phi"):
                    odds = result[symbol] ** power + 1e-3 * (symbol == "phi")
                    return odds / odds.sum(axis=-1, keepdims=True)
                return tuple(v * (power if key == symbol else 1) for key, v in result.items())

            model = MultiViewSubspace(method="paper", max_rank=3, updates={name: moved})
            step = next(s for s in model.iterate(VIEWS, updates=True) if s.update == name)
            assert step.elbo < best and step.calculations[0].difference()[0] == symbol


def test_a_step_changes_only_the_terms_in_which_its_factor_appears():
    changed = {
        after.update: {k for k, term in after.elbo_terms.items() if term != before.elbo_terms[k]}
        for before, after in pairwise(steps())
        if after.iteration == 2
    }
    assert changed["responsibilities"] == {"data", "Z"} and changed["alpha"] == {"π", "α"}
    assert changed["view_sticks"] == {"Z", "π"} and changed["atoms"] == {"data", "ξ"}
    assert changed["shared_sticks"] == {"C", "β"} and changed["gamma"] == {"β", "γ"}


def test_a_function_gets_copies_of_the_symbols_that_it_names():
    def sticks(rho, E_alpha):
        counts = rho.sum(axis=(0, 1))
        rho[:] = np.nan
        return counts + 1, [counts[t + 1 :].sum() + E_alpha for t in range(len(counts))]

    def precisions(mu, Sigma):
        return len(mu) / 2 + 1e-4, (mu**2 + Sigma.diagonal(axis1=1, axis2=2)).sum(0) / 2 + 1e-8

    own = steps(view_sticks=sticks, factor_precisions=precisions)
    assert_allclose([step.elbo for step in own], [step.elbo for step in steps()])
    assert not any(one.difference() for step in own for one in step.calculations)
    model = MultiViewSubspace(method="paper", updates={"view_sticks": sticks})
    assert clone(model).updates == model.updates


@pytest.mark.parametrize(
    ("updates", "message"),
    [
        ({"rho": len}, "no update 'rho'; choose from loadings"),
        ({"alpha": 3}, "give a function"),
        ([len], "must be a dict"),
        ({"alpha": lambda r, v: 0}, "asks for v.*any of r, w, m0, n0"),
        ({"alpha": lambda: None}, "returned nothing"),
        ({"alpha": lambda: 1.0}, "must return 2 values, m and n"),
        ({"alpha": lambda: (1, "x")}, "a str for n"),
        ({"alpha": lambda: (1, -1)}, "must be positive"),
        ({"alpha": lambda: (1, np.nan)}, "NaN"),
        ({"pointers": lambda rho: rho}, r"shape \(8, 25, 5\); it must be \(5, 15\)"),
        ({"pointers": lambda: np.ones((5, 15))}, "sum to 1"),
        ({"factors": lambda: (np.zeros((25, 3)), np.ones((25, 3, 3)) - 2)}, "positive definite"),
    ],
)
def test_a_function_that_cannot_serve_is_told_why(updates, message):
    with pytest.raises(ValueError, match=message):
        MultiViewSubspace(method="paper", max_rank=3, updates=updates).fit(VIEWS)


def test_updates_need_the_papers_method():
    with pytest.raises(ValueError, match='need method="paper"'):
        MultiViewSubspace(updates={"alpha": equations.alpha}).fit(VIEWS)


@pytest.mark.parametrize("unit", [1e-140, 1e-5, 1e140])
def test_units_change_nothing(unit):
    first, second = (
        MultiViewSubspace(method="paper", max_rank=3, max_iter=8).fit([k * v for v in VIEWS])
        for k in (1, unit)
    )
    assert_allclose(second.reconstruction_[1] / unit, first.reconstruction_[1], atol=1e-4)


@pytest.mark.parametrize("noise", ["hdp", "shared", "gaussian"])
def test_empty_views_verdicts_and_angles_are_fitted(noise):
    views = [VIEWS[0], np.full((25, 2), np.nan), (20 * VIEWS[2]) % 360]
    verdicts = np.full(VIEWS[0].shape, np.nan)
    verdicts[0], verdicts[1] = 1, 0
    model = MultiViewSubspace(noise, "paper", 2, scale=[None, None, "degrees"], max_iter=10)
    model.fit(views, verdicts={0: verdicts})
    assert np.isfinite(np.hstack(model.repaired_)).all() and np.isfinite(model.elbo_).all()
    assert not model.outlier_probability_[0][0].any()
    assert np.nanmedian(np.abs((model.reconstruction_[2] - views[2] + 180) % 360 - 180)) < 15
