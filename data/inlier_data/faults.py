"""What goes wrong with a sensor for a while, injected into any series."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

FAULTS = ("none", "stuck", "stretch", "fill-code", "step")
FILL_CODE = -9999.0
_LENGTH = 0.12  # of the range of x


class Fault(NamedTuple):
    """One of `FAULTS`, from `start` to `end`. `shift` is the size of a stretch or a step."""

    kind: str = "none"
    start: float = 0.0
    end: float = 0.0
    shift: float = 0.0

    @classmethod
    def placed(
        cls, kind: str, x_range: tuple[float, float], shift: float, rng: np.random.Generator
    ) -> "Fault":
        """At a random place, with good readings on both sides."""
        if kind not in FAULTS:
            raise ValueError(f"fault is {kind!r}; choose one of {', '.join(FAULTS)}.")
        first = rng.uniform(0.3, 0.6)
        start, end = np.interp([first, first + _LENGTH], (0, 1), x_range)
        return cls(kind, start, end, shift)

    def true_change(self, x: Array) -> Array:
        """A step is real: what is measured changes, for good."""
        return self.shift * (x >= self.start) * (self.kind == "step")

    def applied(self, x: Array, y: Array) -> tuple[Array, NDArray[np.bool_]]:
        """The readings with the fault, and which of them it made wrong.

        "stuck" repeats the last reading before it, "stretch" reads too high by `shift`, and
        "fill-code" writes `FILL_CODE`.
        """
        is_wrong = (x >= self.start) & (x < self.end) & (self.kind not in ("none", "step"))
        if not is_wrong.any():
            return y + self.true_change(x), is_wrong
        last_good = y[np.where(x < self.start, x, -np.inf).argmax()]
        wrong = {"stuck": last_good, "stretch": y + self.shift, "fill-code": FILL_CODE}[self.kind]
        return np.where(is_wrong, wrong, y), is_wrong
