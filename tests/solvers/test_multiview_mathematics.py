"""The packed, tiled and collapsed formulas against the paper's, written out term by term."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import digamma, gammaln, xlogy

from inlier_data.views import CASES, make_views
from inlier_solvers import MultiViewSubspace
from inlier_solvers.lowrank.gaussians import from_natural, positions, triangle
from inlier_solvers.lowrank.relevance import VAGUE_SHAPE
from inlier_solvers.multiview import inputs, rank
from inlier_solvers.multiview.feature_noise import FeatureNoise
from inlier_solvers.multiview.inference import Inference
from inlier_solvers.multiview.mixture import PRECISION_RATE
from inlier_solvers.multiview.relevance import with_relevance_jumps
from inlier_solvers.multiview.rotation import rotated
from inlier_solvers.multiview.state import State
from inlier_solvers.multiview.subspace import RELEVANCE_RATE


def small_views():
    views = make_views(CASES["mixture, missing"], 25, [8, 5, 6], rank=2).observed
    return [views[0] + 3, 10 * views[1], views[2]]


def prepared(views, feature_noise):
    return inputs.prepare([*map(inputs.Readings.plain, views)], feature_noise)


def state_after(iterations):
    state = State.start(prepared(small_views(), "equal"), "hdp")
    inference = Inference(state, 3, iterations, 0.0, False, 0, False, None)
    list(inference.run())
    return inference.state


def unpolished(sweeps):
    """With a spare factor, after plain updates."""
    state = State.start(prepared(small_views(), "equal"), "hdp")
    subspace = rank.with_factors(state.subspace, rank.leading_directions(state, 3, 0))
    for _ in range(sweeps):
        subspace = subspace.with_new_loadings(state.weights).with_new_factors(state.weights)
        state = replace(state, subspace=subspace.with_new_relevance()).with_new_noise()
        subspace = state.subspace
    return state


def dense(state, view, tiles):
    whole = np.zeros(state.views[view].shape)
    for tile, values in tiles:
        whole[tile.rows, tile.columns] = values
    return whole


def data_of(state, view):
    return dense(state, view, ((tile, tile.values) for tile in state.views[view].tiles))


def covariances(rows):
    return rows.covariance[:, positions(rows.size)]


def second_moments(rows):
    return covariances(rows) + rows.mean[:, :, None] * rows.mean[:, None, :]


def equation_57(state, view):
    loadings, factors = state.subspace.loadings[view], state.subspace.factors
    trace = np.einsum("iab,jba->ji", second_moments(loadings), second_moments(factors))
    data = data_of(state, view)
    return data**2 - 2 * data * (factors.mean @ loadings.mean.T) + trace


def gamma_terms(prior_shape, prior_rate, shape, rate):
    """E x, E ln x, and E ln p(x) − E ln q(x)."""
    mean, log_mean = shape / rate, digamma(shape) - np.log(rate)
    prior = prior_shape * np.log(prior_rate) - gammaln(prior_shape)
    prior = prior + (prior_shape - 1) * log_mean - prior_rate * mean
    return mean, log_mean, np.sum(prior + stats.gamma.entropy(shape, scale=1 / rate))


def stick_terms(sticks):
    """E ln π, and E ln p − E ln q of the sticks and their concentration."""
    size = len(sticks.counts)
    alpha, log_alpha, terms = gamma_terms(1, 1, size + 1, (size + 1) / sticks.concentration)
    log_weights, log_left = [], 0.0
    for t in range(size):
        r, w = 1 + sticks.counts[t], alpha + sticks.counts[t + 1 :].sum()
        log_weights.append(digamma(r) - digamma(r + w) + log_left)
        log_left += digamma(w) - digamma(r + w)
        terms += log_alpha + (alpha - 1) * (digamma(w) - digamma(r + w)) + stats.beta.entropy(r, w)
    return np.array(log_weights), terms


def signal_terms(subspace):
    terms = 0.0
    for index, rows in enumerate((*subspace.loadings, subspace.factors)):
        first = int(rows is subspace.factors)
        mean, covariance = rows.mean[:, first:].copy(), covariances(rows)[:, first:, first:]
        if not first:
            mean[:, 0] -= subspace.origins[index]
        shape = VAGUE_SHAPE + len(mean) / 2
        rate = RELEVANCE_RATE + subspace.relevance_totals[index, first:] / 2
        precision, log_precision, own = gamma_terms(VAGUE_SHAPE, RELEVANCE_RATE, shape, rate)
        squares = mean**2 + np.einsum("ikk->ik", covariance)
        terms += own + np.sum(log_precision - np.log(2 * np.pi) - precision * squares) / 2
        terms += np.linalg.slogdet(2 * np.pi * np.e * covariance)[1].sum() / 2
    return terms


def written_out_elbo(state):
    """E ln of equation 5, plus the entropy of equation 6, entry by entry."""
    noise, (order, top) = state.noise, state.noise.top_level
    pointers = [(atoms[:, None] == order).astype(float) for atoms in noise.atoms]
    shares, squares, elbo = [], [], signal_terms(state.subspace)
    for index, (view, errors) in enumerate(zip(state.views, state.errors, strict=True)):
        rows = noise.mixtures[index].responsibility
        shares.append(np.array([dense(state, index, errors.spread_out(view, r)) for r in rows]))
        squares.append((equation_57(state, index) + view.scaling.floor) * errors.unit)
        elbo += view.counts @ np.log(np.sqrt(errors.unit) / view.scaling.unit)
    parts = list(zip(shares, squares, pointers, noise.mixtures, strict=True))
    shape = VAGUE_SHAPE + sum(np.einsum("tji,tk->k", rho, phi) for rho, _, phi, _ in parts) / 2
    rate = sum(np.einsum("tji,ji,tk->k", rho, s, phi) for rho, s, phi, _ in parts) / 2
    rate = np.maximum(rate + PRECISION_RATE, shape * noise.least_variances.max())
    precision, log_precision, atom_terms = gamma_terms(VAGUE_SHAPE, PRECISION_RATE, shape, rate)
    log_beta, top_terms = stick_terms(top)
    for rho, s, phi, mixture in parts:
        log_pi, terms = stick_terms(mixture.sticks)
        density = (log_precision - np.log(2 * np.pi) - s[..., None] * precision) / 2
        elbo += np.einsum("tji,tk,jik->", rho, phi, density) + np.einsum("tji,t->", rho, log_pi)
        elbo += terms + (phi @ log_beta).sum() - xlogy(rho, rho).sum() - xlogy(phi, phi).sum()
    return elbo + atom_terms + top_terms


@pytest.mark.parametrize("iterations", [2, 12])
def test_the_elbo_is_the_expected_log_joint_plus_the_entropy(iterations):
    state = state_after(iterations)
    assert state.subspace.rank > 0
    assert state.elbo == pytest.approx(written_out_elbo(state), abs=1e-6)


def test_the_elbo_stays_exact_when_components_have_a_least_variance():
    state = state_after(12)
    least = np.full(3, 3 / state.noise.moments(0)[0].max())
    held_up = replace(state, noise=replace(state.noise, least_variances=least))
    assert held_up.elbo < state.elbo - 1
    assert held_up.elbo == pytest.approx(written_out_elbo(held_up), abs=1e-6)


@pytest.mark.parametrize("keep_scale", [False, True])
def test_feature_levels_add_their_expected_log_and_lose_their_divergence(keep_scale):
    view = prepared(small_views(), "separate")[0]
    totals, earlier = np.random.default_rng(0).uniform(5, 50, (2, view.shape[1]))
    levels, shape = FeatureNoise.fitted(view, totals, earlier, keep_scale), 1 + view.counts / 2
    _, log_level, terms = gamma_terms(1, 1 / earlier.mean(), shape, shape / levels.precision)
    assert levels.bound == pytest.approx(terms + view.counts @ log_level / 2)


def test_updates_over_tiles_are_equations_33_to_37_and_57(monkeypatch):
    monkeypatch.setattr(inputs, "TILE_ENTRIES", 40)
    state = unpolished(3)
    old, views = state.subspace, range(3)
    assert len(state.views[0].tiles) > 3
    weights = [dense(state, view, state.weights(view)) for view in views]
    weighted = [weights[view] * data_of(state, view) for view in views]

    for view, new in enumerate(old.with_new_loadings(state.weights).loadings):
        precision = np.einsum("ji,jab->iab", weights[view], second_moments(old.factors))
        covariance = np.linalg.inv(precision + np.diag(old.relevance[view]))
        shift = weighted[view].T @ old.factors.mean
        shift[:, 0] += old.relevance[view, 0] * old.origins[view]
        assert_allclose(covariances(new), covariance, atol=1e-10)
        assert_allclose(new.mean, np.einsum("iab,ib->ia", covariance, shift), atol=1e-9)
        nothing, tiles = np.zeros(len(shift)), state.views[view].tiles
        squared = dense(state, view, ((t, old.squared_error(view, t, nothing)) for t in tiles))
        assert_allclose(squared, equation_57(state, view), atol=1e-10)

    moments = [second_moments(rows) for rows in old.loadings]
    precision = np.einsum("ji,iab->jab", np.hstack(weights), np.vstack(moments))
    shift = np.hstack(weighted) @ np.vstack([rows.mean for rows in old.loadings]) - precision[:, 0]
    covariance = np.linalg.inv(precision[:, 1:, 1:] + np.diag(old.relevance[-1, 1:]))
    new = old.with_new_factors(state.weights).factors
    assert_allclose(covariances(new)[:, 1:, 1:], covariance, atol=1e-10)
    assert_allclose(new.mean[:, 1:], np.einsum("jab,jb->ja", covariance, shift[:, 1:]), atol=1e-9)


@pytest.mark.parametrize(("count", "size"), [(2500, 8), (300, 27)])
def test_batched_inversion_and_mapping_agree_with_lapack(count, size):
    rng = np.random.default_rng(0)
    roots, prior = rng.normal(size=(count, size, 3)), rng.uniform(0.1, 2, size)
    matrices, shift = roots @ roots.transpose(0, 2, 1), rng.normal(size=(count, size))
    rows = from_natural(matrices[(slice(None), *triangle(size))], prior, shift)
    turn = rng.normal(size=(size, size + 2))
    assert_allclose(covariances(rows.mapped(turn, 0)), turn.T @ covariances(rows) @ turn, atol=1e-9)
    assert_allclose(rows.mean, np.einsum("mij,mj->mi", covariances(rows), shift), atol=1e-10)
    assert_allclose(covariances(rows), np.linalg.inv(matrices + np.diag(prior)), atol=1e-10)
    assert rows.log_det == pytest.approx(np.linalg.slogdet(covariances(rows))[1].sum())


def test_rotation_raises_the_bound_and_leaves_every_expected_error_unchanged():
    state = unpolished(2)
    turned = replace(state, subspace=rotated(state.subspace))
    assert turned.elbo > state.elbo + 0.1
    assert turned.elbo == pytest.approx(written_out_elbo(turned), abs=1e-6)
    assert_allclose(equation_57(turned, 0), equation_57(state, 0), atol=1e-9)


def test_a_relevance_jump_lands_on_the_loadings_optimum():
    state = unpolished(4)
    updated = state.subspace.with_new_loadings(state.weights)
    jumped = with_relevance_jumps(updated)
    assert (jumped.relevance / updated.relevance).max() > 1.2
    again = jumped.with_new_loadings(state.weights)
    for rows, best in zip(jumped.loadings, again.loadings, strict=True):
        assert_allclose(rows.mean, best.mean, atol=1e-9)
        assert_allclose(rows.covariance, best.covariance, atol=1e-9)
        assert rows.log_det == pytest.approx(best.log_det)


@pytest.mark.parametrize("noise", ["hdp", "shared", "per-view", "gaussian"])
@pytest.mark.parametrize("method", ["fast", "paper"])
@pytest.mark.parametrize("levels", ["auto", "separate"])
def test_no_single_update_lowers_the_bound_unless_it_adds_factors(noise, method, levels):
    views = make_views(CASES["mixed, missing"], 60, 20, rank=3).observed
    model = MultiViewSubspace(noise, method, 4, feature_noise=levels, max_iter=15)
    snapshots = list(model.iterate(views, updates=True))
    own = {"atoms"} if method == "paper" else {"rank", "relevance", "noise"}
    assert {"loadings", "factors", *own} <= {snapshot.update for snapshot in snapshots}
    gains = [b.elbo - a.elbo for a, b in pairwise(snapshots) if b.rank <= a.rank]
    assert min(gains) > (-1e-7 if method == "paper" else -5e-3)  # new bins may cost a little


def test_a_change_of_units_moves_the_bound_by_its_jacobian():
    views = make_views(CASES["mixture"], 60, 20, rank=2).observed
    first, second = (MultiViewSubspace().fit([k * view for view in views]) for k in (1, 1000))
    assert first.elbo_[-1] - second.elbo_[-1] == pytest.approx(3600 * np.log(1000), abs=0.01)
