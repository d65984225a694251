"""How the loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops over columns use vector instructions. Infinities stay.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp"},
}


def compiled(function: Function) -> Function:
    """Compiled on first use, and kept on disk if Numba finds a folder that it may write to."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


def helper(function: Function) -> Function:
    """A step of a compiled loop. It allocates nothing, so its arrays need no reference counts."""
    options: dict[str, Any] = _OPTIONS | {"_nrt": False, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))
