"""Checks the estimator's settings, and turns them and the data into a `Problem`."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np
from sklearn.gaussian_process import kernels as sklearn_kernels
from sklearn.utils import check_random_state

from inlier_solvers.chains.matern import ORDERS
from inlier_solvers.core.arrays import Array
from inlier_solvers.core.findings import Finding, refuse_setting
from inlier_solvers.core.formulas import Calculator
from inlier_solvers.core.recording import Recording
from inlier_solvers.core.scales import LINEAR, Scale, named_scale, plausible_scales
from inlier_solvers.core.statements import checked_range
from inlier_solvers.gp.equations import FORMULAS
from inlier_solvers.gp.families import FAMILIES
from inlier_solvers.gp.given_kernel import GivenKernel
from inlier_solvers.gp.kernels import PROFILES
from inlier_solvers.gp.problem import LONGEST_SERIES, Problem
from inlier_solvers.gp.scaling import Scaling, codes_of
from inlier_solvers.gp.training import Training
from inlier_solvers.series.periods import Calendar

METHODS = ("auto", "batch", "svi", "markov", "paper")
NOISES = ("auto", "constant", "varying")
MOST_INDUCING = 2000
_SCALING_ROWS = 20_000
_FEWEST_IN_ORDER = 12


def make_problem(settings: dict[str, Any], data: Training, updates: bool = False) -> Problem:
    X, y = data.X, data.y
    likelihood = _choice("likelihood", settings["likelihood"], FAMILIES)
    batch_size = _count("batch_size", settings["batch_size"], 10**9)
    step_decay = _number("step_decay", settings["step_decay"], 2)
    method = _choice("method", settings["method"], METHODS)
    if method == "auto" and (batch_size or step_decay is not None or settings["cold_start"]):
        method = "svi"
    if method == "markov" and X.shape[1] > 1:
        statement = f"The state-space method takes one input column, but X has {X.shape[1]}."
        _refuse("markov_needs_one_input", statement, 'Leave method at "auto".', inputs=X.shape[1])
    is_given = isinstance(settings["kernel"], sklearn_kernels.Kernel)
    if is_given and (method == "markov" or settings["length_scale"] is not None):
        _refuse(
            "given_kernel_conflict",
            "A scikit-learn kernel holds its own length scale, and needs inducing points.",
            "Leave length_scale and method at their defaults.",
        )
    names = ["auto", *(ORDERS if method == "markov" else PROFILES)]
    kernel = "given" if is_given else _choice("kernel", settings["kernel"], names)
    n_inducing = _count("n_inducing", settings["n_inducing"], MOST_INDUCING)
    noise = _noise(settings, method)
    periods = _periods(settings["period"])
    has_state_space = method == "markov" or (
        method == "auto" and kernel not in ("rbf", "given") and not n_inducing
    )
    if periods and not (has_state_space and X.shape[1] == 1 and y.size == len(y)):
        _refuse(
            "period_needs_state_space",
            "A period needs one input, one output and the state-space method.",
            'Leave method, kernel and n_inducing at "auto".',
        )

    rng = generator(settings["random_state"])
    is_in_order = y.size == len(y) and X.shape[1] == 1 and _is_in_order(X[:, 0], method)
    is_plain = noise == "constant" or likelihood != "mixture"
    scaling, scales = _scaling(
        settings, data, _sample(data, is_in_order, rng), is_plain, is_in_order
    )
    scaling = replace(scaling, outliers=_outliers(settings["outliers"], likelihood))
    given = (
        GivenKernel.of(settings["kernel"], scaling.x_centre, scaling.x_scale) if is_given else None
    )
    calendar = Calendar()
    if data.clock:
        unit, local = scaling.x_scale[0], data.local_time
        expected = tuple(period / unit for period in data.clock.natural_periods)
        calendar = Calendar(expected, local and local.in_units(scaling.x_centre[0], unit))

    lengths = _positive("length_scale", settings["length_scale"], X.shape[1])
    noise_std = _positive("noise_std", settings["noise_std"], len(scaling.y_scale))
    if noise_std is not None:
        scaling = scaling.with_noise_ratios(noise_std)
    for stated in (noise_std, None if data.y_err is None else np.median(data.y_err)):
        if stated is not None and method != "paper":
            scaling = scaling.wider_than(stated)
    return Problem(
        X,
        y,
        data.y_err,
        data.censored,
        data.verdicts,
        scaling,
        rng,
        method=method,
        likelihood=likelihood,
        noise=noise,
        scales=scales,
        calendar=calendar,
        is_in_order=is_in_order,
        kernel=None if kernel == "auto" else kernel,
        given_kernel=given,
        periods=periods and tuple(period / scaling.x_scale[0] for period in periods),
        n_inducing=n_inducing,
        batch_size=batch_size,
        inlier_prior=_beta_prior(settings["inlier_prior"]),
        length_scales=None if lengths is None else lengths / scaling.x_scale,
        noise_variance=None
        if noise_std is None
        else float(noise_std[0] / scaling.typical_unit[0]) ** 2,
        step_decay=step_decay,
        cold_start=bool(settings["cold_start"]) and method == "svi",
        max_iter=_count("max_iter", settings["max_iter"], 10**9) or 200,
        tol=_number("tol", settings["tol"], np.inf),
        n_init=_count("n_init", settings["n_init"], 1000),
        updates=updates,
        calculator=Calculator(FORMULAS, FORMULAS.checked(settings["updates"], method)),
    )


def generator(seed: Any) -> np.random.Generator:
    """From anything that scikit-learn or NumPy takes as a random state."""
    if not isinstance(seed, Integral | np.random.Generator):
        seed = check_random_state(seed).randint(2**31)
    return np.random.default_rng(seed)


def _outliers(value: Any, likelihood: str) -> Any:
    if _is_auto(value):
        return None
    if callable(value) or not (hasattr(value, "logpdf") or hasattr(value, "logpmf")):
        wanted = 'give "auto" or a frozen scipy.stats distribution, such as norm(0, 10)'
        refuse_setting("outliers", value, wanted)
    if likelihood != "mixture":
        _refuse(
            "outliers_need_mixture",
            "This likelihood has no density of outliers to replace.",
            'Use likelihood="mixture".',
        )
    return value


def _refuse(code: str, statement: str, remedy: str = "", **values: Any) -> NoReturn:
    raise ValueError(Finding(code, statement, remedy, **values))


def _is_in_order(x: Array, method: str) -> bool:
    if method == "svi" or len(x) > LONGEST_SERIES:
        return False
    return len(np.unique(x)) >= max(0.8 * len(x), _FEWEST_IN_ORDER)


def _sample(data: Training, is_in_order: bool, rng: np.random.Generator) -> np.ndarray:
    """The rows that set the units. A series keeps its order, and its runs of equal readings."""
    some = np.arange(len(data.y)) if data.verdicts is None else np.flatnonzero(data.verdicts != 0)
    if is_in_order:
        some = some[np.argsort(data.X[some, 0], kind="stable")]
        hundred = np.arange(len(some)) // 100
        return some[hundred % (len(some) // _SCALING_ROWS + 1) == 0]
    if len(some) > _SCALING_ROWS:
        some = np.sort(some[rng.choice(len(some), _SCALING_ROWS, replace=False)])
    return some


def _scaling(
    settings: dict[str, Any], data: Training, some: np.ndarray, is_plain: bool, is_in_order: bool
) -> tuple[Scaling, tuple[Scale, ...]]:
    """Also the scales to choose among. The paper's model is told of neither these nor rounding,
    and a baseline not even of codes.
    """
    X = np.asarray(data.X[some], dtype=float)
    Y = np.asarray(data.y[some], dtype=float).reshape(len(some), -1)
    is_exact = np.ones(len(Y), bool) if data.censored is None else data.censored[some] == 0
    has_codes = settings["likelihood"] == "mixture" and is_exact.any()
    codes = codes_of(Y[is_exact]) if has_codes else np.empty(0)
    scaling = Scaling.of(X, Y, codes, checked_range(settings["valid_range"]))
    is_reading = scaling.is_reading(Y) | ~is_exact
    if not is_reading.any():
        statement = "No reading lies between {:g} and {:g}.".format(*scaling.valid_range)
        _refuse("nothing_in_range", statement, "Check valid_range, and its units.")
    stated = named_scale(settings["scale"], Y[is_reading])
    exact, Y = Y[is_reading & is_exact], Y[is_reading]
    if Y.shape[1] == 1 and len(exact) and (not is_plain or stated not in (None, LINEAR)):
        scaling = scaling.with_recording(Recording.of(exact[:, 0], is_in_order))
    if stated and stated != LINEAR:
        least = 0 if scaling.recording else np.finfo(float).tiny
        if stated.lowest == 0 and np.mean(least > Y) > 0.25 * (Y.shape[1] == 1):
            statement = (
                f"The {stated.name} scale needs positive readings; y goes down to {Y.min():g}."
            )
            _refuse("scale_needs_positive", statement, 'Leave scale at "auto".')
        return scaling.on(
            stated, Y[np.abs(Y - scaling.y_middle).max(axis=1) <= scaling.y_range.max()]
        ), (stated,)
    if stated or is_plain or settings["noise_std"] is not None or len(Y) < _FEWEST_IN_ORDER:
        return scaling, (LINEAR,)
    of_each = [plausible_scales(y) for y in Y.T]
    scales = [one for one in of_each[0] if all(one in others for others in of_each)]
    has_zeros = scaling.recording is None and (Y == 0).any()
    return scaling, tuple(one for one in scales if one.lowest < 0 or not has_zeros)


def _noise(settings: dict[str, Any], method: str) -> str:
    """The paper's method and the baselines have constant noise, unless told otherwise."""
    noise = _choice("noise", settings["noise"], NOISES)
    if noise == "varying" and (method == "paper" or settings["noise_std"] is not None):
        _refuse(
            "varying_noise_conflict",
            "Varying noise cannot go with the paper's method, or with a fixed noise.",
            'Leave noise at "auto", or else method and noise_std at their defaults.',
        )
    is_plain = method == "paper" or settings["likelihood"] != "mixture"
    return "constant" if noise == "auto" and is_plain else noise


def _periods(value: Any) -> tuple[float, ...] | None:
    """None leaves them to the search."""
    if _is_auto(value):
        return None
    values = np.asarray([] if value is None else value)
    if values.ndim > 1 or not _are_positive(values):
        refuse_setting("period", value, 'give "auto", None, or one or more positive numbers')
    return tuple(np.unique(values).astype(float))


def _choice(name: str, value: Any, options: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in options:
        refuse_setting(name, value, f"choose one of {', '.join(options)}")
    return value


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _count(name: str, value: Any, most: int) -> int | None:
    if _is_auto(value):
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        refuse_setting(name, value, f'give "auto" or a whole number from 1 to {most:,}')
    return int(value)


def _number(name: str, value: Any, most: float) -> float | None:
    if _is_auto(value):
        return None
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        refuse_setting(name, value, f'give "auto" or a number from 0 to {most}')
    return float(value)


def _are_positive(values: Array) -> bool:
    return values.dtype.kind in "iuf" and bool(np.all(np.isfinite(values) & (values > 0)))


def _positive(name: str, value: Any, size: int) -> Array | None:
    if value is None:
        return None
    values = np.asarray(value)
    if values.shape not in ((), (size,)) or not _are_positive(values):
        several = f", or {size} of them" if size > 1 else ""
        refuse_setting(name, value, f"give a positive number{several}")
    return np.broadcast_to(values.astype(float), size)


def _beta_prior(value: Any) -> tuple[float, float]:
    values = np.asarray(value)
    if values.shape != (2,) or not _are_positive(values):
        refuse_setting("inlier_prior", value, "give two positive numbers, such as 10 and 1")
    return float(values[0]), float(values[1])
