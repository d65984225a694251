"""Checks a student's version of one update against ours, and works out what is wrong with it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

import numpy as np

from inlier_explorer.papers import exercises
from inlier_solvers.core.formulas import Calculator, Formula, furthest_off, run_own

Values = Mapping[str, Any]
_MULTIPLES = {2.0: "twice as large", 0.5: "half as large", -1.0: "of the other sign"}


@dataclass(frozen=True)
class Check:
    """True if the update is right. It shows as its message."""

    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"{'Right' if self.passed else 'Not yet'}. {self.message}"


def check_update(name: str, function: Callable[..., Any]) -> Check:
    """Try your version of an update of either paper, as `updates={name: function}` would call it.

    The result says what is wrong, if anything is. An exception in your function is passed on.
    """
    formulas = exercises.formulas_with(name)
    formulas.checked({name: function}, "paper")
    formula, own = formulas[name], _guarded(function)
    for case, given in exercises.cases(name):
        try:
            result = _result(name, own, formula, given)
            if faults := _faults(name, own, formula, given, result):
                return Check(False, " ".join([*faults, case]).strip())
            Calculator(formulas, {name: own})(name, **given)
        except _Raised as raised:
            if isinstance(raised.error, NotImplementedError):
                return Check(False, f"Your {name!r} is still to be written.")
            raise raised.error from None
        except ValueError as error:
            return Check(False, f"{error} {case}".strip())
    if not formula.is_unique:
        return Check(True, f"Your {name!r} raises the bound of {formula.source}.")
    return Check(True, f"Your {name!r} agrees with {formula.source}.")


class _Raised(Exception):
    """By the student's function, as against our complaints about its results."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def _guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def guarded(**given: Any) -> Any:
        try:
            with np.errstate(all="ignore"):
                return function(**given)
        except Exception as error:
            raise _Raised(error) from None

    return guarded


def _result(name: str, function: Callable[..., Any], formula: Formula, given: Values) -> Values:
    return run_own(name, function, formula, given, _ours(formula, given))


def _ours(formula: Formula, given: Values) -> dict[str, Any]:
    with np.errstate(all="ignore"):
        return formula.named(formula.function(**given))


def _same(own: Any, ours: Any) -> bool:
    return bool(np.isfinite([own, ours]).all()) and furthest_off(own, ours) is None


def _faults(
    name: str, function: Callable[..., Any], formula: Formula, given: Values, result: Values
) -> list[str]:
    if not formula.is_unique:
        return [*exercises.faults_of_a_step(given, result)]
    ours = _ours(formula, given)
    wrong = [symbol for symbol in ours if not _same(result[symbol], ours[symbol])]
    if not wrong:
        return []
    if len(wrong) == 2 and _is_swapped(result, ours):
        return [f"You return {wrong[1]} before {wrong[0]}; exchange them."]
    symbol = wrong[0]
    for slip in exercises.SLIPS.get(name, ()):
        if _same(result[symbol], formula.named(slip.function(**given))[symbol]):
            return [slip.message]
    causes = (
        *_ignored(name, function, formula, given, symbol),
        *_simple_relations(symbol, result[symbol], ours[symbol], formula),
        *_misweighted(formula, given, symbol, result[symbol]),
    )
    at = furthest_off(result[symbol], ours[symbol]) or ()
    own, right = (np.asarray(one[symbol])[at] for one in (result, ours))
    gap = f"Your {symbol}{list(at) or ''} is {own:.6g}, and should be {right:.6g}."
    fine = [one for one in ours if one not in wrong]
    return [gap, *causes[:2], *(f"Your {one} is right." for one in fine)]


def _is_swapped(result: Values, ours: Values) -> bool:
    pairs = zip(result.values(), reversed([*ours.values()]), strict=True)
    return all(np.shape(own) == np.shape(right) and _same(own, right) for own, right in pairs)


def _ignored(
    name: str, function: Callable[..., Any], formula: Formula, given: Values, symbol: str
) -> Iterator[str]:
    """Nudges each input, to find those that the equation needs and the function passes over."""
    before, rng = _result(name, function, formula, given)[symbol], np.random.default_rng(0)
    ours, ignored = _ours(formula, given)[symbol], []
    for argument, value in given.items():
        nudged = {**given, argument: _scaled(value, lambda shape: rng.uniform(0.9, 1, shape))}
        if not np.array_equal(_ours(formula, nudged)[symbol], ours):
            try:
                after = _result(name, function, formula, nudged)[symbol]
            except (ValueError, _Raised):
                continue
            ignored += [argument] * np.array_equal(after, before)
    if ignored:
        yield f"It does not depend on {' or '.join(ignored)}, and it should."


def _simple_relations(symbol: str, own: Any, ours: Any, formula: Formula) -> Iterator[str]:
    domain, ours = formula.returns[symbol], np.asarray(ours)
    with np.errstate(all="ignore"):
        forms = {
            "the reciprocal of": 1 / ours,
            "the square root of": ours**0.5,
            "1 minus": 1 - ours,
        }
        forms |= {"the square of": ours**2, "the log of": np.log(ours)}
        if own.ndim and _same(own / own.sum(axis=-1, keepdims=True), ours):
            yield "It is right but for normalising: divide by its sum over the last axis."
            return
        ratio, gap = np.median(own / ours), np.median(own - ours)
    if found := [words for words, form in forms.items() if _same(own, form)]:
        yield f"It is {found[0]} the right one."
    elif ours.size > 1 and np.ptp(ours) and _same(own, ratio * ours):
        yield f"All of it is {ratio:.4g} times what it should be."
    elif ours.size > 1 and _same(own, ours + gap):
        yield f"All of it is too {'high' if gap > 0 else 'low'} by {abs(gap):.4g}."
    elif not domain.holds(own):
        yield f"It must be {domain.value}."


def _misweighted(formula: Formula, given: Values, symbol: str, own: Any) -> Iterator[str]:
    for argument, value in given.items():
        for multiple, words in _MULTIPLES.items():
            changed = {**given, argument: _scaled(value, partial(np.full, fill_value=multiple))}
            if _same(own, _ours(formula, changed)[symbol]):
                yield f"It would be right if {argument} were {words}: look at its term's factor."
                return


def _scaled(value: Any, by: Callable[[Any], Any]) -> Any:
    if isinstance(value, list):
        return [_scaled(one, by) for one in value]
    return value * by(np.shape(value))
