"""Inference in the switching model of `regimes.py`, by a beam of Kalman filters.

Each hypothesis is a regime with a Gaussian state. At each reading, all are extended by all their
moves, unlikely results are dropped, and those that agree are merged (the Gaussian sum filter;
Barber 2006). The merges form a lattice, and a backward pass over it gives the marginals.

The steps share one file, because Numba renews a cached function only when its own file changes.
"""

from math import erfc, exp, log, log1p, pi, sqrt
from typing import Any, NamedTuple

import numpy as np

from inlier_solvers.chains.compiler import compiled, helper
from inlier_solvers.chains.matern import SIZE, Steps
from inlier_solvers.chains.regimes import (
    BEGIN,
    CORE,
    EDGE,
    FAR_SPIKE,
    GO_ON,
    GOOD,
    LEVELS,
    LONGEST_SHIFT,
    NEAR_SPIKE,
    NO_SHIFT,
    OFFSET,
    REGIMES,
    REST,
    RETURN,
    RUBBISH,
    SHOULDER,
    STEP,
    STUCK,
    TYPICAL_LEVEL,
    Lattice,
    Marginals,
    Rates,
    Readings,
    constants,
)
from inlier_solvers.core.arrays import Array

_BEAM = 48
# Each of these is a share of the best weight. A group that is `_FAR_BEHIND` keeps fewer members.
_UNLIKELY, _UNLIKELY_FAR_BEHIND = 1e-3, 0.05
_FAR_BEHIND, _HOPELESS = 1e-6, 1e-13
_GROUPS = 2 * REGIMES + 1
_FORGETS = 300  # readings in which an unseen trend or season may go anywhere in the usual spread
_SMALLEST_JUMP = 1e-3  # of that spread
_SHORT = 6  # readings; so much rubbish is no likelier than as many far spikes
_STANDS_OUT = 3.0  # standard deviations, for a jump
# The state that follows the readings, the curve behind a fault, and a state of zeros.
_OWN, _COASTING, _PRIOR = constants(3)

_HYPOTHESIS = np.dtype(
    [(name, np.float64) for name in ("weight", "centre", "own_centre", "bias", "bias_variance")]
    + [(name, np.int64) for name in ("regime", "level", "level_before", "age", "move")]
)
# `place` is where the readings are then expected, `reach` the variance of that, and `behind` where
# the curve is. The state comes from the parent's `source`.
_PROPOSAL = np.dtype(
    [(name, np.float64) for name in ("weight", "pull", "stiffness", "place", "reach", "behind")]
    + [
        (name, np.int64)
        for name in ("parent", "source", "move", "regime", "level", "group", "child")
    ]
)


class _Beam(NamedTuple):
    """A reading is `own_centre` plus the first entry of the own state, plus noise."""

    hypotheses: np.ndarray
    means: Array  # (hypotheses, 3, SIZE)
    covs: Array


class _Proposals(NamedTuple):
    entries: np.ndarray
    draft: np.ndarray  # one entry
    used: np.ndarray  # one number
    best: Array  # of each group, and last of all
    totals: Array  # of each group: of all that were offered, and of those that survive


@compiled
def filter_regimes(steps: Steps, readings: Readings, rates: Rates) -> Lattice:
    size, most = len(readings.y), _BEAM + _GROUPS
    beam, following = _empty_beam(most), _empty_beam(most)
    entries = np.zeros(most * (LEVELS + 12), _PROPOSAL)
    tallies = np.zeros(1, np.int64), np.zeros(_GROUPS + 1), np.zeros((2, _GROUPS + 1))
    proposals = _Proposals(entries, np.zeros(1, _PROPOSAL), *tallies)
    order, leaders = np.zeros(len(entries), np.int64), np.zeros(most, np.int64)
    edges, ends = np.empty(4 * size + len(entries), EDGE), np.zeros(size, np.intp)

    # The record opens as a fault ends: the curve is anywhere in its prior.
    first = beam.hypotheses[0]
    first.weight, first.regime, first.level_before = 1.0, RUBBISH, TYPICAL_LEVEL
    count, used, evidence = 1, 0, 0.0
    for i in range(size):
        proposals.used[0] = 0
        for group in range(_GROUPS + 1):
            proposals.best[group] = proposals.totals[0, group] = proposals.totals[1, group] = 0.0
        for parent in range(count):
            _predict(steps, i, rates, beam, parent)
            _propose_all(steps, i, readings, rates, beam, parent, proposals)
        kept = _rank(proposals, order)
        count = _merge(proposals, order, kept, leaders)
        for child in range(count):
            _extend(steps, i, readings.y[i], rates, beam, entries[leaders[child]], following, child)
        if used + kept > len(edges):
            edges = _enlarged(edges, used, int(1.3 * used * size / (i + 1)) + len(entries))
        used, total = _link(beam, entries, order, kept, following, count, edges, used)
        evidence, ends[i] = evidence + log(total), used
        beam, following = following, beam
    last = np.zeros(most)
    for child in range(count):
        last[child] = beam.hypotheses[child].weight
    return Lattice(edges[:used], ends, last, evidence)


@compiled
def smooth_regimes(lattice: Lattice) -> Marginals:
    """Each hypothesis hands its probability back to its parents, by their shares in it."""
    size, most = len(lattice.ends), len(lattice.last)
    by_reading = np.zeros((size, REGIMES)), np.zeros(size), np.zeros(size), np.zeros(size)
    counts = np.zeros(FAR_SPIKE + 1), np.zeros(2 * LONGEST_SHIFT + 1), np.zeros(REGIMES)
    result = Marginals(*by_reading, *counts)
    children, parents = lattice.last.copy(), np.zeros(most)
    for i in range(size - 1, -1, -1):
        for at in range(lattice.ends[i - 1] if i else 0, lattice.ends[i]):
            edge = lattice.edges[at]
            chance = children[edge.child] * edge.share
            parents[edge.parent] += chance
            if edge.move in (NEAR_SPIKE, FAR_SPIKE):
                result.spike[i] += chance
            else:
                result.regimes[i, edge.regime] += chance
                result.level[i] += chance * edge.level * (edge.regime in (GOOD, REST))
            result.step[i] += chance * (edge.move == STEP and i > 0)
            if edge.move <= FAR_SPIKE:
                result.parts[edge.move] += chance
            elif edge.left == GOOD:
                result.jumps[edge.regime] += chance
            if edge.shift != NO_SHIFT:
                result.shifts[edge.shift] += chance
        children, parents = parents, children
        for parent in range(most):
            parents[parent] = 0.0
    return result


@compiled
def _empty_beam(size: int) -> _Beam:
    means, covs = np.zeros((size, 3, SIZE)), np.zeros((size, 3, SIZE, SIZE))
    return _Beam(np.zeros(size, _HYPOTHESIS), means, covs)


@compiled
def _enlarged(edges: np.ndarray, used: int, size: int) -> np.ndarray:
    larger = np.empty(size, EDGE)
    for at in range(used):
        larger[at] = edges[at]
    return larger


@helper
def _predict(steps: Steps, i: int, rates: Rates, beam: _Beam, at: int) -> None:
    """Moves the states on. The own state gets its added covariance later, by its next level."""
    hypothesis, kind = beam.hypotheses[at], steps.kinds[i]
    if hypothesis.regime <= OFFSET:
        _move(steps.transitions, kind, beam, at, _OWN)
    if hypothesis.regime != GOOD:
        _move(steps.transitions, kind, beam, at, _COASTING)
        level = hypothesis.level_before - hypothesis.age // 3  # a lively spell soon passes
        gain = rates.process_gains[max(level, TYPICAL_LEVEL)]
        _add_noise(steps.added, kind, gain, beam, at, _COASTING)


@helper
def _move(transitions: Array, kind: int, beam: _Beam, at: int, state: int) -> None:
    """m ← A m and P ← A P Aᵀ. A is upper triangular, so each row can be overwritten in turn."""
    for j in range(SIZE):
        mean = first = second = third = 0.0
        for k in range(j, SIZE):
            entry = transitions[kind, j, k]
            mean += entry * beam.means[at, state, k]
            first += entry * beam.covs[at, state, k, 0]
            second += entry * beam.covs[at, state, k, 1]
            third += entry * beam.covs[at, state, k, 2]
        beam.means[at, state, j] = mean
        for k in range(SIZE):
            total = first * transitions[kind, k, 0] + second * transitions[kind, k, 1]
            beam.covs[at, state, j, k] = total + third * transitions[kind, k, 2]


@helper
def _observe(error: float, variance: float, side: int) -> tuple[float, float, float]:
    """A reading's Gaussian density, and the slope and curvature of its log in the prediction."""
    precision = 1 / variance
    if side == 0:
        squared = error * error * precision
        density = exp(-squared / 2) * sqrt(precision / (2 * pi)) if squared < 200 else 0.0
        return density, error * precision, precision
    margin = -side * error * sqrt(precision)
    if margin < -14:
        return 0.0, 0.0, 0.0
    chance = erfc(-margin / sqrt(2)) / 2
    mills = exp(-margin * margin / 2) / sqrt(2 * pi) / chance
    return chance, side * mills * sqrt(precision), mills * (mills + margin) * precision


@helper
def _heavy_tailed(error: float, variance: float, side: int) -> float:
    """Student's t with four degrees of freedom."""
    spread = 1 + error * error / variance / 4
    if side == 0:
        return 3 / 8 / (spread * spread * sqrt(spread * variance))
    sine = -side * error / sqrt(4 * variance * spread)
    return max(0.5 + sine * (3 - sine * sine) / 4, 1e-30)


@helper
def _jump(size: float, variance: float, side: int, span: float) -> float:
    """Flat in the log of the size up to the span, but rare below ten standard deviations."""
    spread, decades = size * size + 36 * variance, log1p(1 + span / (10 * sqrt(variance)))
    return 0.3 if side else abs(size) * size * size / (2 * spread * spread * decades)


@helper
def _hazard(age: int) -> float:
    """Lengths fall off as a power: half of the faults outlast ten readings, and few a thousand."""
    return (0.5 + age / (age + 500)) / (age + 2) if age else 1.0


@helper
def _strayed(age: int, rates: Rates) -> float:
    """The variance of a trend or season that has gone unseen for so many readings."""
    return min(age / _FORGETS, 1.0) * rates.spread**2


@helper
def _still_apart(apart: float, bias: float, doubt: float, jump_rate: float) -> float:
    """An offset is a fault only while it can be told from the signal. That fails where the curve
    might be as far, where the bias has faded as a storm does, and where the signal often jumps.
    """
    within_reach = (doubt / (doubt + abs(apart * bias))) ** 3
    faded = max(1 - 3 * abs(apart / bias), 0.0) if bias else 1.0
    return max(1 - 0.2 * within_reach - 0.4 * faded - 4 * jump_rate, 0.1)


@helper
def _wrapped(error: float, turn: float) -> float:
    return error - turn * np.rint(error / turn) if turn else error


@helper
def _propose_all(
    steps: Steps, i: int, readings: Readings, rates: Rates, beam: _Beam, at: int, out: _Proposals
) -> None:
    hypothesis = beam.hypotheses[at]
    regime, weight = hypothesis.regime, hypothesis.weight
    ending = 0.0 if regime == GOOD else _hazard(hypothesis.age)
    ending = max(ending, readings.rest_end[i] * (regime == REST))
    may_stay = readings.may_be_good[i] if regime in (GOOD, REST) else readings.may_be_wrong[i]
    curve = _OWN if regime == GOOD else _COASTING
    draft = out.draft[0]
    draft.parent, draft.source, draft.regime, draft.level = at, _OWN, regime, hypothesis.level
    draft.behind = hypothesis.centre + beam.means[at, curve, 0]
    draft.place, draft.reach = 0.0, beam.covs[at, curve, 0, 0] + readings.noise[i]
    if regime == OFFSET:
        apart = hypothesis.own_centre + beam.means[at, _OWN, 0] - draft.behind
        jump_rate = rates.jumps[GOOD] + rates.shifts[2 * LONGEST_SHIFT]
        doubt = draft.reach + _strayed(hypothesis.age, rates)
        weight *= _still_apart(apart, hypothesis.bias, doubt, jump_rate)
    if regime <= OFFSET:
        _propose_tracking(steps, i, readings, rates, beam, weight * (1 - ending), out)
    elif may_stay:
        rubbish = readings.rubbish[i] if hypothesis.age > _SHORT else readings.outlier[i]
        density = rubbish if regime == RUBBISH else readings.repeat[i]
        _offer(out, weight * (1 - ending) * density, GO_ON)
    if regime < STUCK or not (readings.repeat[i] and may_stay):
        _propose_jumps(steps, i, readings, rates, beam, weight * (ending or 1.0), out)


@helper
def _propose_tracking(
    steps: Steps,
    i: int,
    readings: Readings,
    rates: Rates,
    beam: _Beam,
    weight: float,
    out: _Proposals,
) -> None:
    """The reading follows the state at some level, or is a spike. After a jump, any level may."""
    draft, side = out.draft[0], readings.sides[i]
    hypothesis, before = beam.hypotheses[draft.parent], beam.covs[draft.parent, _OWN, 0, 0]
    expected = hypothesis.own_centre + beam.means[draft.parent, _OWN, 0]
    error = _wrapped(readings.y[i] - expected, rates.turn)
    old, is_fresh = hypothesis.level, hypothesis.move >= STEP
    may_follow = readings.may_be_good[i] and (draft.regime == GOOD or readings.may_be_wrong[i])
    reach = LEVELS if is_fresh else LONGEST_SHIFT
    for level in range(max(old - reach, 0), min(old + reach + 1, LEVELS)):
        doubt = before + rates.process_gains[level] * steps.added[steps.kinds[i], 0, 0]
        noise = rates.noise_gains[level] * readings.noise[i] + readings.known[i]
        if is_fresh:  # a bias within the readings' own unrest is no bias
            chance = weight * (0.5 * (level == old) + 0.5 / LEVELS)
            if hypothesis.move == BEGIN and hypothesis.bias**2 < _STANDS_OUT**2 * (doubt + noise):
                chance *= level == old
            if hypothesis.move == RETURN and i > 1:  # wild readings after a fault are more of it
                chance *= 0.01 ** max(level - old - 1, 0)
        else:
            chance = weight * rates.shifts[level - old + LONGEST_SHIFT]
        draft.level = level
        for move in range(CORE, (SHOULDER + 1 if level == old else SHOULDER) * may_follow):
            share = rates.parts[move] + rates.parts[SHOULDER] * (level != old)
            variance = doubt + rates.widenings[move] * noise
            density, draft.pull, draft.stiffness = _observe(error, variance, side)
            draft.place = expected + doubt * draft.pull
            draft.reach = doubt * (1 - doubt * draft.stiffness) + noise / 4
            _offer(out, chance * share * density, move)
        if level == old and readings.may_be_wrong[i]:
            draft.place, draft.reach = expected, doubt + noise / 4
            near = _observe(error, rates.widenings[NEAR_SPIKE] * (doubt + noise), side)[0]
            _offer(out, weight * rates.parts[NEAR_SPIKE] * near, NEAR_SPIKE)
            _offer(out, weight * rates.parts[FAR_SPIKE] * readings.outlier[i], FAR_SPIKE)


@helper
def _propose_jumps(
    steps: Steps,
    i: int,
    readings: Readings,
    rates: Rates,
    beam: _Beam,
    weight: float,
    out: _Proposals,
) -> None:
    """A return to the curve, a step, or the first reading of another piece."""
    draft, y, side = out.draft[0], readings.y[i], readings.sides[i]
    at, hypothesis = draft.parent, beam.hypotheses[draft.parent]
    left, may_be_good, may_be_wrong = (
        hypothesis.regime,
        readings.may_be_good[i],
        readings.may_be_wrong[i],
    )
    level, curve = (
        (hypothesis.level, _OWN) if left == GOOD else (hypothesis.level_before, _COASTING)
    )
    noise = rates.noise_gains[level] * readings.noise[i] + readings.known[i]
    size, doubt = _wrapped(y - draft.behind, rates.turn), beam.covs[at, curve, 0, 0] + noise
    from_curve, variance = size, doubt
    if left <= OFFSET:
        size = _wrapped(y - hypothesis.own_centre - beam.means[at, _OWN, 0], rates.turn)
        added = rates.process_gains[hypothesis.level] * steps.added[steps.kinds[i], 0, 0]
        variance = beam.covs[at, _OWN, 0, 0] + added + noise
    stands_out = (
        left > OFFSET
        or size * size > _STANDS_OUT**2 * variance + (_SMALLEST_JUMP * rates.spread) ** 2
    )
    jump = _jump(size, variance, side, rates.span) if stands_out else 0.0

    # After a piece of a fault, another is as likely as not. After a rest, it is as rare as ever.
    # An offset is known by its return, so it seldom ends otherwise.
    is_sound, another = left in (GOOD, REST), 0.1 if i == 0 or left == OFFSET else 0.5
    in_a_step = 0.04 if i else 0.2  # a record may open at any level
    draft.regime, draft.level, draft.source, draft.place, draft.reach = GOOD, level, curve, y, noise
    if may_be_good and stands_out and left != GOOD:
        chance = weight * (1.0 if is_sound else (1 - in_a_step) * (1 - another))
        if left == OFFSET:  # the jump may undo the bias, if it lands where the curve could be
            draft.source, left_over = _OWN, _wrapped(size + hypothesis.bias, rates.turn)
            undone = _heavy_tailed(left_over, variance + hypothesis.bias_variance, side)
            unseen = doubt + _strayed(hypothesis.age, rates)
            undone *= _heavy_tailed(from_curve, unseen, side) / _heavy_tailed(0.0, unseen, side)
            _offer(out, 0.3 * chance * undone, RETURN)
            draft.source, chance = curve, 0.7 * chance
        density = _heavy_tailed(from_curve, doubt, side)
        if left == REST:  # the quantity may move on from where it rested
            density = 0.8 * _heavy_tailed(readings.change[i], 4 * noise, side) + 0.2 * density
        _offer(out, chance * density, RETURN)
    if may_be_good and stands_out:  # the curve carries on at another level, or starts afresh
        chance = weight * (rates.jumps[GOOD] if is_sound else in_a_step * (1 - another))
        _offer(out, 0.7 * chance * jump / (1 + (from_curve / rates.reach) ** 4), STEP)
        draft.source, prior = _PRIOR, steps.added[0, 0, 0] + noise
        _offer(out, 0.3 * chance * _observe(_wrapped(y, rates.turn), prior, side)[0], STEP)

    draft.source = curve
    for regime in range(OFFSET, REGIMES):
        chance = rates.jumps[regime] if is_sound else another / 3
        if regime == OFFSET:
            density = jump * may_be_good * (0.05 if i == 0 else 1.0)
        elif regime == RUBBISH:
            density = readings.outlier[i] * (stands_out and (left != RUBBISH or i == 0))
            draft.level, draft.place, draft.reach = 0, 0.0, doubt
        else:
            density = readings.repeat[i] * readings.may_stick[i]
        if regime == REST:
            is_kept = left == GOOD and hypothesis.move not in (NEAR_SPIKE, FAR_SPIKE)
            chance, draft.level = readings.rest_rate[i] * is_kept, level
        draft.regime = regime
        _offer(out, weight * chance * density * (may_be_wrong or regime == REST), BEGIN)


@helper
def _offer(out: _Proposals, weight: float, move: int) -> None:
    """Files the draft. Spikes and jumps form groups of their own, which do not compete with the
    rest, since only later readings can show that they were right.
    """
    regime = out.draft[0].regime
    group = 2 * regime + (move > SHOULDER) if regime or move < STEP else _GROUPS - 1
    out.totals[0, group] += weight
    if weight > _UNLIKELY * out.best[group]:
        out.entries[out.used[0]] = out.draft[0]
        entry = out.entries[out.used[0]]
        entry.weight, entry.move, entry.group = weight, move, group
        out.used[0] += 1
        out.best[group] = max(out.best[group], weight)
        out.best[_GROUPS] = max(out.best[_GROUPS], weight)


@helper
def _rank(proposals: _Proposals, order: np.ndarray) -> int:
    """Puts the proposals that survive into `order`, the heaviest first, and counts them."""
    entries, best, kept = proposals.entries, proposals.best[_GROUPS], 0
    for at in range(proposals.used[0]):
        weight, of_group = entries[at].weight, proposals.best[entries[at].group]
        least = _UNLIKELY if of_group > _FAR_BEHIND * best else _UNLIKELY_FAR_BEHIND
        if weight > least * of_group and of_group > _HOPELESS * best:
            slot = kept
            while slot and entries[order[slot - 1]].weight < weight:
                order[slot] = order[slot - 1]
                slot -= 1
            order[slot], kept = at, kept + 1
    return kept


@helper
def _merge(proposals: _Proposals, order: np.ndarray, kept: int, leaders: np.ndarray) -> int:
    """Each proposal joins a heavier one that it agrees with, or leads a hypothesis of its own.

    What is dropped goes to the rest of its group. Otherwise a group that fell behind would lose a
    little at every reading, and never come back.
    """
    entries, count = proposals.entries, 0
    for at in range(kept):
        entry = entries[order[at]]
        entry.child = -1
        for child in range(count):
            if _agree(entry, entries[leaders[child]]):
                entry.child = child
                break
        has_room = count < (len(leaders) if entry.weight == proposals.best[entry.group] else _BEAM)
        if entry.child < 0 and has_room:
            entry.child, leaders[count], count = count, order[at], count + 1
        proposals.totals[1, entry.group] += entry.weight * (entry.child >= 0)
    for at in range(kept):
        entry = entries[order[at]]
        entry.weight *= proposals.totals[0, entry.group] / proposals.totals[1, entry.group]
    return count


@helper
def _agree(one: Any, other: Any) -> bool:
    """In the same group and level, with means within 0.7 standard deviations."""
    if one.level != other.level or one.group != other.group:
        return False
    if one.regime == GOOD and one.move >= STEP and one.source != other.source:
        return False
    distance = (one.place - other.place) ** 2 + (one.behind - other.behind) ** 2 / 100 * (
        one.regime > GOOD
    )
    return bool(distance < 0.5 * min(one.reach, other.reach))


@helper
def _extend(
    steps: Steps, i: int, y: float, rates: Rates, beam: _Beam, entry: Any, following: _Beam, at: int
) -> None:
    """Makes hypothesis `at` of the following beam, from its leading proposal."""
    parent = beam.hypotheses[entry.parent]
    following.hypotheses[at] = beam.hypotheses[entry.parent]
    child = following.hypotheses[at]
    child.weight, child.regime, child.level, child.move = 0.0, entry.regime, entry.level, entry.move
    child.age = 1 if entry.move == BEGIN else parent.age + 1
    if child.regime != GOOD:
        child.level_before = parent.level if parent.regime == GOOD else parent.level_before
        _copy(
            beam,
            entry.parent,
            _OWN if parent.regime == GOOD else _COASTING,
            following,
            at,
            _COASTING,
        )
    if child.regime > OFFSET:
        return
    _copy(beam, entry.parent, entry.source, following, at, _OWN)
    if entry.source == _OWN:
        _add_noise(
            steps.added, steps.kinds[i], rates.process_gains[child.level], following, at, _OWN
        )
    elif entry.source == _PRIOR:
        _add_noise(steps.added, 0, 1.0, following, at, _OWN)
    if entry.move <= SHOULDER:
        _condition(following, at, entry.pull, entry.stiffness)
        _come_home(following, at)
    elif entry.move >= STEP:
        _land(following, at, entry, y, rates)


@helper
def _come_home(beam: _Beam, at: int) -> None:
    """A state that jumped far, and has drifted back, varies about the usual centre again."""
    hypothesis, mean = beam.hypotheses[at], beam.means[at, _OWN, 0]
    if abs(hypothesis.own_centre + mean) < abs(mean):
        for j in range(SIZE):
            beam.means[at, _OWN, j] += hypothesis.own_centre
        hypothesis.centre *= hypothesis.regime != GOOD
        hypothesis.own_centre = 0.0


@helper
def _land(beam: _Beam, at: int, entry: Any, y: float, rates: Rates) -> None:
    """After a jump to y. A curve that was coasting, or starts afresh, learns from it. Any other
    keeps its slope, and varies about a new centre only if no known one is within reach.
    """
    child, noise, turn = beam.hypotheses[at], entry.reach, rates.turn
    child.bias = _wrapped(y - entry.behind, turn)
    child.bias_variance = beam.covs[at, _OWN, 0, 0] + noise
    centre = 0.0 if entry.source == _PRIOR else child.centre
    if entry.source == _PRIOR or (entry.move == RETURN and entry.source == _COASTING):
        error = _wrapped(y - centre - beam.means[at, _OWN, 0], turn)
        _condition(beam, at, error / child.bias_variance, 1 / child.bias_variance)
    else:
        if entry.move != RETURN and abs(_wrapped(y - centre, turn)) > rates.reach:
            centre = y * (abs(y) > rates.reach)
        shift = _wrapped(y - centre, turn) - beam.means[at, _OWN, 0]
        for j in range(SIZE):
            beam.means[at, _OWN, j] += shift
            beam.covs[at, _OWN, 0, j] = beam.covs[at, _OWN, j, 0] = noise * (j == 0)
    child.own_centre = centre
    if child.regime == GOOD:
        child.centre = centre


@helper
def _copy(beam: _Beam, source: int, state: int, following: _Beam, at: int, target: int) -> None:
    for j in range(SIZE):
        following.means[at, target, j] = beam.means[source, state, j]
        for k in range(SIZE):
            following.covs[at, target, j, k] = beam.covs[source, state, j, k]


@helper
def _add_noise(added: Array, kind: int, gain: float, beam: _Beam, at: int, state: int) -> None:
    for j in range(SIZE):
        for k in range(SIZE):
            beam.covs[at, state, j, k] += gain * added[kind, j, k]


@helper
def _condition(beam: _Beam, at: int, pull: float, stiffness: float) -> None:
    """m ← m + P e₀ pull, and P ← P − P e₀ stiffness e₀ᵀ P."""
    for j in range(SIZE - 1, -1, -1):
        beam.means[at, _OWN, j] += beam.covs[at, _OWN, j, 0] * pull
        for k in range(SIZE - 1, -1, -1):
            cross = beam.covs[at, _OWN, j, 0] * beam.covs[at, _OWN, 0, k]
            beam.covs[at, _OWN, j, k] -= cross * stiffness


@helper
def _link(
    beam: _Beam,
    entries: np.ndarray,
    order: np.ndarray,
    kept: int,
    following: _Beam,
    count: int,
    edges: np.ndarray,
    used: int,
) -> tuple[int, float]:
    """Sums the weights, and writes the edges. Also returns the density of the reading."""
    total = 0.0
    for at in range(kept):
        entry = entries[order[at]]
        if entry.child >= 0:
            following.hypotheses[entry.child].weight += entry.weight
            total += entry.weight
    for at in range(kept):
        entry = entries[order[at]]
        if entry.child >= 0:
            edge, used = edges[used], used + 1
            parent, child = beam.hypotheses[entry.parent], following.hypotheses[entry.child]
            edge.parent, edge.child, edge.move = entry.parent, entry.child, entry.move
            edge.regime, edge.level, edge.left = entry.regime, child.level, parent.regime
            is_shift = entry.move <= SHOULDER and parent.move < STEP
            edge.shift = child.level - parent.level + LONGEST_SHIFT if is_shift else NO_SHIFT
            edge.share = entry.weight / child.weight
    for at in range(count):
        following.hypotheses[at].weight /= total
    return used, total
