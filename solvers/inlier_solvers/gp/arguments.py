"""Checks the estimator's settings, and turns them and the data into a `Problem`."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from inlier_solvers.core.arrays import Array
from inlier_solvers.gp.backends.matern import ORDERS
from inlier_solvers.gp.kernels import PROFILES
from inlier_solvers.gp.likelihoods import FAMILIES
from inlier_solvers.gp.problem import Problem
from inlier_solvers.gp.scaling import Scaling

METHODS = ("auto", "batch", "svi", "markov", "paper")
NOISES = ("auto", "constant", "varying")
MOST_INDUCING = 2000
_SCALING_ROWS = 20_000


def make_problem(
    settings: dict[str, Any], X: Array, y: Array, y_err: Any, verdicts: Any, updates: bool
) -> Problem:
    likelihood = _choice("likelihood", settings["likelihood"], FAMILIES)
    batch_size = _count("batch_size", settings["batch_size"], 10**9)
    step_decay = _number("step_decay", settings["step_decay"], 2)
    method = _choice("method", settings["method"], METHODS)
    if method == "auto" and (batch_size or step_decay is not None or settings["cold_start"]):
        method = "svi"
    if method == "markov" and X.shape[1] > 1:
        raise ValueError(f'method="markov" takes one input column, but X has {X.shape[1]}.')
    kernel = _choice(
        "kernel", settings["kernel"], ["auto", *(ORDERS if method == "markov" else PROFILES)]
    )
    n_inducing = _count("n_inducing", settings["n_inducing"], MOST_INDUCING)
    noise = _noise(settings, method)
    periods = _periods(settings["period"])
    has_state_space = method == "markov" or (
        method == "auto" and kernel != "rbf" and not n_inducing
    )
    if periods and not (has_state_space and X.shape[1] == 1 and y.size == len(y)):
        raise ValueError(
            "A period needs one input, one output and the state-space method: leave method, kernel "
            'and n_inducing at "auto".'
        )

    seed = settings["random_state"]
    if not isinstance(seed, Integral | np.random.Generator):
        seed = check_random_state(seed).randint(2**31)
    rng = np.random.default_rng(seed)
    verdicts = checked_verdicts(verdicts, len(y))
    some = np.arange(len(y)) if verdicts is None else np.flatnonzero(verdicts != 0)
    if len(some) > _SCALING_ROWS:
        some = np.sort(some[rng.choice(len(some), _SCALING_ROWS, replace=False)])
    sample = (
        np.asarray(X[some], dtype=float),
        np.asarray(y[some], dtype=float).reshape(len(some), -1),
    )
    scaling = Scaling.of(*sample, with_ties=noise != "constant" and likelihood == "mixture")
    if likelihood != "mixture":
        scaling = replace(scaling, codes=np.empty(0))  # a baseline is told nothing

    lengths = _positive("length_scale", settings["length_scale"], X.shape[1])
    noise_std = _positive("noise_std", settings["noise_std"], len(scaling.y_scale))
    if noise_std is not None:
        scaling = scaling.with_noise_ratios(noise_std)
    return Problem(
        X,
        y,
        stated_errors(y_err, y),
        verdicts,
        scaling,
        rng,
        method=method,
        likelihood=likelihood,
        noise=noise,
        kernel=None if kernel == "auto" else kernel,
        periods=periods and tuple(period / scaling.x_scale[0] for period in periods),
        n_inducing=n_inducing,
        batch_size=batch_size,
        inlier_prior=_beta_prior(settings["inlier_prior"]),
        length_scales=None if lengths is None else lengths / scaling.x_scale,
        noise_variance=None if noise_std is None else float(noise_std[0] / scaling.y_scale[0]) ** 2,
        step_decay=step_decay,
        cold_start=bool(settings["cold_start"]) and method == "svi",
        max_iter=_count("max_iter", settings["max_iter"], 10**9) or 200,
        tol=_number("tol", settings["tol"], np.inf),
        n_init=_count("n_init", settings["n_init"], 1000),
        updates=updates,
    )


def _noise(settings: dict[str, Any], method: str) -> str:
    """The paper's method and the baselines have constant noise, unless told otherwise."""
    noise = _choice("noise", settings["noise"], NOISES)
    if noise == "varying" and (method == "paper" or settings["noise_std"] is not None):
        raise ValueError('noise="varying" cannot go with method="paper" or with a fixed noise_std.')
    is_plain = method == "paper" or settings["likelihood"] != "mixture"
    return "constant" if noise == "auto" and is_plain else noise


def _periods(value: Any) -> tuple[float, ...] | None:
    """None leaves them to the search."""
    if _is_auto(value):
        return None
    values = np.asarray([] if value is None else value)
    if values.ndim > 1 or not _are_positive(values):
        raise ValueError(f'period={value!r} must be "auto", None, or one or more positive numbers.')
    return tuple(np.unique(values).astype(float))


def checked_verdicts(value: Any, size: int) -> Array | None:
    if value is None:
        return None
    verdicts = np.asarray(value, dtype=float)
    if verdicts.shape != (size,):
        raise ValueError(f"verdicts has shape {verdicts.shape}; give one value per row, ({size},).")
    bad = np.flatnonzero(~(np.isin(verdicts, (0, 1)) | np.isnan(verdicts)))
    if len(bad):
        raise ValueError(
            f"verdicts[{bad[0]}] is {verdicts[bad[0]]}; give 1 for right, 0 for wrong, or NaN."
        )
    if (verdicts == 0).all():
        raise ValueError("verdicts calls every row wrong, which leaves nothing to fit.")
    return None if np.isnan(verdicts).all() else verdicts


def stated_errors(y_err: Any, y: Array) -> Array | None:
    """`y_err` as (n,). One number stands for every reading."""
    if y_err is None:
        return None
    if y.size != len(y):
        raise ValueError(f"y_err needs a single output, but y has {y.shape[1]}; fit each alone.")
    errors = np.asarray(y_err, dtype=float)
    if errors.shape not in ((), (len(y),), (len(y), 1)):
        raise ValueError(f"y_err has shape {errors.shape}; give one value per row, ({len(y)},).")
    errors = np.broadcast_to(errors.reshape(-1), len(y))
    bad = np.flatnonzero(~(np.isfinite(errors) & (errors >= 0)))
    if len(bad):
        raise ValueError(
            f"y_err[{bad[0]}] is {errors[bad[0]]}; give finite standard deviations of 0 or more, "
            "or leave such rows out."
        )
    return errors


def _choice(name: str, value: Any, options: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name}={value!r} is unknown; choose one of {', '.join(options)}.")
    return value


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _count(name: str, value: Any, most: int) -> int | None:
    if _is_auto(value):
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise ValueError(f'{name}={value!r} must be "auto" or a whole number from 1 to {most:,}.')
    return int(value)


def _number(name: str, value: Any, most: float) -> float | None:
    if _is_auto(value):
        return None
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise ValueError(f'{name}={value!r} must be "auto" or a number from 0 to {most}.')
    return float(value)


def _are_positive(values: Array) -> bool:
    return values.dtype.kind in "iuf" and bool(np.all(np.isfinite(values) & (values > 0)))


def _positive(name: str, value: Any, size: int) -> Array | None:
    if value is None:
        return None
    values = np.asarray(value)
    if values.shape not in ((), (size,)) or not _are_positive(values):
        several = f", or {size} of them" if size > 1 else ""
        raise ValueError(f"{name}={value!r} must be a positive number{several}; None learns it.")
    return np.broadcast_to(values.astype(float), size)


def _beta_prior(value: Any) -> tuple[float, float]:
    values = np.asarray(value)
    if values.shape != (2,) or not _are_positive(values):
        raise ValueError(f"inlier_prior={value!r} must be two positive numbers, such as (10, 1).")
    return float(values[0]), float(values[1])
