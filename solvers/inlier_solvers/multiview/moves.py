"""Change the noise's structure: merge, split, share and unshare, each only if the bound rises.

Plain updates cannot do this: they leave duplicate components, and never add one.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, pairwise

import numpy as np
from scipy.special import expit

from .inputs import Array
from .mixture import Mixture
from .noise import Noise

MOST_COMPONENTS = 8
LEAST_GAIN = 0.1  # nats; less would let a move and its reverse take turns
ROUNDS, STEPS = 8, 4  # a proposal is refitted in up to so many rounds of so many updates
MOST_SETTLING_ROUNDS = 50

# Quick tests that spare the refit of proposals with no chance.
FAR_APART, MANY = 2.0, 100  # no merge across this ratio of ln variances, with so many entries
LEAST_KURTOSIS = 0.5  # standard errors; overlapping components hide most of it
PROMISING, HOPELESS = 1.5, 150.0  # nats lost by sharing an atom

Proposal = tuple[Noise, list[int]]
"""A changed posterior, and the groups to refit before it is judged."""


def improved(
    noise: Noise, shareable: list[int], thorough: bool, least_gain: float = 0.0
) -> tuple[Noise, list[str]]:
    """The noise after all moves that pay, and their names. Only merges unless `thorough`.

    A move that adds an atom must gain `least_gain` nats.
    """
    if noise.model == "gaussian":
        return noise, []
    groups, done = range(len(noise.mixtures)), []
    searches = [("merge", partial(_merges, group=group), 0.0) for group in groups]
    if thorough:
        searches += [("split", partial(_splits, group=group), least_gain) for group in groups]
    if thorough and noise.model == "hdp":
        searches += [("unshare", partial(_unshares, group=group), least_gain) for group in groups]
        searches += [("share", partial(_shares, shareable=shareable), 0.0)]
    settled = False
    for name, propose, margin in searches:
        while True:
            # Or a new component would be credited with what plain updates had yet to gain.
            if margin and not settled:
                noise, settled = _settled(noise, margin), True
            better = _first_better(noise, propose(noise), margin + LEAST_GAIN)
            if better is None:
                break
            noise, settled = better, False
            done.append(name)
    return noise, done


def _settled(noise: Noise, margin: float) -> Noise:
    for _ in range(MOST_SETTLING_ROUNDS):
        before, noise = noise.bound, noise.refitted(STEPS)
        if ROUNDS * (noise.bound - before) < margin:
            break
    return noise


def _first_better(noise: Noise, proposals: Iterator[Proposal], margin: float) -> Noise | None:
    target = noise.bound + margin
    for trial, groups in proposals:
        size, last = _size(trial), trial.bound
        for rounds_left in reversed(range(ROUNDS)):
            trial = trial.refitted(STEPS, groups)
            if _size(trial) != size and _size(trial) == _size(noise):
                break  # the refit undid the move
            if trial.bound > target:
                return trial
            if trial.bound + rounds_left * (trial.bound - last) < target:
                break
            last = trial.bound
    return None


def _size(noise: Noise) -> int:
    return sum(map(len, noise.atoms))


def _regrouped(noise: Noise, group: int, shares: Array, atoms: Array) -> Proposal:
    concentration = noise.mixtures[group].sticks.concentration
    mixture = Mixture.of(shares, noise.histograms[group], concentration)
    return noise.with_group(group, mixture, atoms), [group]


def _merges(noise: Noise, group: int) -> Iterator[Proposal]:
    """Join components of neighbouring width, the most alike first."""
    mixture, log_precision = noise.mixtures[group], np.log(noise.moments(group)[0])
    pairs = pairwise(np.argsort(log_precision))
    for pair in sorted(pairs, key=lambda pair: log_precision[pair[1]] - log_precision[pair[0]]):
        larger, smaller = sorted(pair)
        apart = log_precision[pair[1]] - log_precision[pair[0]]
        if apart > FAR_APART and mixture.count[smaller] > MANY:
            continue
        shares = mixture.responsibility.copy()
        shares[larger] += shares[smaller]
        kept = np.arange(len(shares)) != smaller
        yield _regrouped(noise, group, shares[kept], noise.atoms[group][kept])


def _splits(noise: Noise, group: int) -> Iterator[Proposal]:
    """Give a component's larger errors to a new one: half of its entries, or only its tail."""
    mixture, squared = noise.mixtures[group], noise.histograms[group].mean
    if len(mixture.count) >= MOST_COMPONENTS or group in noise.gaussian:
        return
    atoms = np.append(noise.atoms[group], noise.unused_atoms(1))
    for component, precision in enumerate(noise.moments(group)[0]):
        old, standardised = mixture.responsibility[component], squared * precision
        # Only a component with heavier tails than a Gaussian's is worth a try.
        excess = (old * (standardised**2 - 6 * standardised + 3)) @ noise.histograms[group].count
        if excess < LEAST_KURTOSIS * np.sqrt(24 * mixture.count[component]):
            continue
        odds = [0.5 * standardised - 0.5]
        if precision == noise.moments(group)[0].min():
            odds.append(0.45 * standardised - 5.5)
        for log_odds in odds:
            shares = np.vstack([mixture.responsibility, old * expit(log_odds)])
            shares[component] = old * expit(-log_odds)
            yield _regrouped(noise, group, shares, atoms)


def _unshares(noise: Noise, group: int) -> Iterator[Proposal]:
    """Give a component that shares its atom one of its own."""
    (users, count, total), mixture = noise.atom_statistics, noise.mixtures[group]
    for component, atom in enumerate(noise.atoms[group]):
        if users[atom] == 1:
            continue
        held = np.array([mixture.count[component], count[atom] - mixture.count[component]])
        summed = np.array([mixture.total[component], total[atom] - mixture.total[component]])
        if summed.min() <= 0 or _pooling_loss(held, summed) > PROMISING:
            atoms = noise.atoms[group].copy()
            atoms[component] = noise.unused_atoms(1)[0]
            yield noise.with_group(group, mixture, atoms), [group]


def _pooling_loss(count: Array, total: Array) -> Array:
    """Nats lost by one variance in place of the two along the last axis, with ρ held fixed."""
    pooled = total.sum(axis=-1, keepdims=True) / count.sum(axis=-1, keepdims=True)
    return (count * np.log(pooled * count / total)).sum(axis=-1) / 2


def _shares(noise: Noise, shareable: list[int]) -> Iterator[Proposal]:
    """Join two atoms that no view uses both of, the cheapest first."""
    _, count, total = noise.atom_statistics
    users: dict[int, set[int]] = {}
    for group in shareable:
        for atom in noise.atoms[group].tolist():
            users.setdefault(atom, set()).add(group)
    pairs = [pair for pair in combinations(sorted(users), 2) if not users[pair[0]] & users[pair[1]]]
    if not pairs:
        return
    loss = _pooling_loss(count[np.array(pairs)], total[np.array(pairs)])
    for index in np.argsort(loss)[: min(len(users), np.count_nonzero(loss < HOPELESS))]:
        kept, gone = pairs[index]
        atoms = tuple(np.where(atoms == gone, kept, atoms) for atoms in noise.atoms)
        yield replace(noise, atoms=atoms), sorted(users[kept] | users[gone])
