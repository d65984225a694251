"""A paper's updates as plain functions of arrays, any of which the user may replace."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar

import numpy as np

from inlier_solvers.core.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])
AGREEMENT = 1e-5  # of a result's largest value, within which two versions are the same


class Domain(Enum):
    """What a result must be for the ELBO to be defined."""

    REAL = "finite"
    POSITIVE = "positive"
    PROBABILITY = "between 0 and 1"
    SIMPLEX = "probabilities that sum to 1 over the last axis"
    COVARIANCE = "symmetric and positive definite"

    def holds(self, values: Array) -> bool:
        match self:
            case Domain.POSITIVE:
                return bool((values > 0).all())
            case Domain.PROBABILITY:
                return bool(((values >= 0) & (values <= 1)).all())
            case Domain.SIMPLEX:
                return bool((values >= 0).all()) and np.allclose(values.sum(axis=-1), 1)
            case Domain.COVARIANCE:
                size = np.abs(values).max(initial=0)
                is_symmetric = np.allclose(values, values.mT, atol=AGREEMENT * size)
                return is_symmetric and bool((np.linalg.eigvalsh(values) > 0).all())
        return True


@dataclass(frozen=True)
class Formula:
    """Our version of an update. Its arguments and results bear the paper's symbols."""

    function: Callable[..., Any]
    source: str
    returns: Mapping[str, Domain]
    is_unique: bool = True  # a step of an optimiser has many right answers

    @property
    def symbols(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    def named(self, result: Any) -> dict[str, Any]:
        return dict(zip(self.returns, result if len(self.returns) > 1 else [result], strict=True))


class Formulas(dict[str, Formula]):
    """By name, in the order of an iteration."""

    def add(
        self, source: str, *, is_unique: bool = True, **returns: Domain
    ) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            self[function.__name__] = Formula(function, source, returns, is_unique)
            return function

        return register

    def checked(self, updates: Any, method: str) -> dict[str, Callable[..., Any]]:
        """An estimator's `updates`, or an error that says what is wrong with them."""
        if updates is None:
            return {}
        if not isinstance(updates, Mapping):
            raise ValueError(f"updates must be a dict of functions, by any of {', '.join(self)}.")
        if updates and method != "paper":
            raise ValueError('updates replace those of the paper, so they need method="paper".')
        for name, function in updates.items():
            if name not in self:
                raise ValueError(f"There is no update {name!r}; choose from {', '.join(self)}.")
            if not callable(function):
                raise ValueError(f"updates[{name!r}] is {function!r}; give a function.")
            _wanted(name, function, self[name].symbols)
        return dict(updates)


@dataclass(frozen=True, eq=False)
class Calculation:
    """One use of a formula. `ours` is what we would have got, where the user's function ran."""

    name: str
    given: Mapping[str, Any]
    result: Mapping[str, Any]
    ours: Mapping[str, Any] | None = None

    def difference(self) -> tuple[str, tuple[int, ...]] | None:
        """The first result that is not ours, and the index at which it is furthest off."""
        for symbol, ours in (self.ours or {}).items():
            if (at := furthest_off(self.result[symbol], ours)) is not None:
                return symbol, at
        return None


def furthest_off(own: Any, ours: Any) -> tuple[int, ...] | None:
    """The index at which two results differ most; None if they agree."""
    gaps, sizes = np.abs(own - ours), np.abs(ours)
    # A rate of 1e-6 beside one of 1e4 is a result too, unless it is a share of something.
    is_rates = np.all(ours > 0) and np.max(sizes, initial=0) > 1 + AGREEMENT
    scale = sizes if is_rates else np.max(sizes, initial=0)
    if not np.any(gaps > AGREEMENT * scale):
        return None
    return tuple(map(int, np.unravel_index(np.argmax(gaps / (scale + 1e-300)), np.shape(ours))))


@dataclass
class Calculator:
    """Runs each formula, or the user's in its place, and keeps the calculations until taken."""

    formulas: Formulas
    own: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    _done: list[Calculation] = field(default_factory=list)

    def __call__(self, name: str, **given: Any) -> Any:
        formula = self.formulas[name]
        result = ours = formula.named(formula.function(**given))
        if name in self.own:
            result = run_own(name, self.own[name], formula, given, ours)
            for symbol, domain in formula.returns.items():
                if not domain.holds(result[symbol]):
                    raise ValueError(
                        f"Your {name!r} returned a {symbol} from {result[symbol].min():.4g} to "
                        f"{result[symbol].max():.4g}. It must be {domain.value}."
                    )
        is_compared = name in self.own and formula.is_unique
        self._done.append(Calculation(name, given, result, ours if is_compared else None))
        return tuple(result.values()) if len(result) > 1 else next(iter(result.values()))

    def note(self, calculation: Calculation) -> None:
        """Of a step that cannot be replaced."""
        self._done.append(calculation)

    def take(self) -> tuple[Calculation, ...]:
        done, self._done = tuple(self._done), []
        return done


def run_own(
    name: str,
    function: Callable[..., Any],
    formula: Formula,
    given: Mapping[str, Any],
    ours: Mapping[str, Any],
) -> dict[str, Any]:
    """The user's results as finite arrays shaped like `ours`. It gets copies, to do as it likes."""
    wanted = _wanted(name, function, formula.symbols)
    returned = function(**{symbol: _copy(given[symbol]) for symbol in wanted})
    count, symbols = len(formula.returns), " and ".join(formula.returns)
    if returned is None:
        raise ValueError(f"Your {name!r} returned nothing; it must return {symbols}.")
    is_sequence = isinstance(returned, tuple | list) and len(returned) == count
    if count > 1 and not is_sequence:
        raise ValueError(f"Your {name!r} must return {count} values, {symbols}, as a tuple.")
    result = {}
    for symbol, value in formula.named(returned).items():
        try:
            values = np.array(value, dtype=float)
        except (TypeError, ValueError):
            kind = type(value).__name__
            raise ValueError(
                f"Your {name!r} returned a {kind} for {symbol}; give numbers."
            ) from None
        shape = np.shape(ours[symbol])
        # A shape parameter such as d/2 + a0 is the same for all, and may be given once.
        is_alike = values.ndim == 0 and np.size(ours[symbol]) and np.ptp(ours[symbol]) == 0
        if values.shape != shape and not is_alike:
            raise ValueError(
                f"Your {name!r} returned a {symbol} of shape {values.shape}; it must be {shape}."
            )
        if bad := np.count_nonzero(~np.isfinite(values)):
            raise ValueError(
                f"Your {name!r} returned a {symbol} with {bad:,} NaN or infinite value(s). Look "
                "for 0/0, the log of 0, or an exp that overflows."
            )
        result[symbol] = np.broadcast_to(values, shape).copy()
    return result


def _copy(value: Any) -> Any:
    return value if callable(value) else deepcopy(value)


def _wanted(name: str, function: Callable[..., Any], symbols: list[str]) -> list[str]:
    """The symbols that a function asks for by name; all of them, if it takes **keywords."""
    parameters = inspect.signature(function).parameters.values()
    unknown = [
        one.name
        for one in parameters
        if one.default is one.empty
        and one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
        and (one.name not in symbols or one.kind == one.POSITIONAL_ONLY)
    ]
    if unknown:
        raise ValueError(
            f"Your {name!r} asks for {', '.join(unknown)}. Its arguments are passed by name, and "
            f"may be any of {', '.join(symbols)}."
        )
    if any(one.kind == one.VAR_KEYWORD for one in parameters):
        return symbols
    return [one.name for one in parameters if one.name in symbols]
