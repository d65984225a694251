"""The process at the cells that have no trusted reading, given those that have.

With m the gaps, the mean solves Q_mm z_m = −Q_mo z_o, and the solution of Q_mm d = N(0, Q)_m is a
draw about it (Papandreou and Yuille 2010). Both come from conjugate gradients. The preconditioner
takes each sensor alone, as an autoregression, whose precision is banded.
"""

import numpy as np
from scipy.fft import irfft
from scipy.linalg import cho_solve_banded, cholesky_banded, solve_toeplitz

from inlier_solvers.chains.banded import inverse_diagonal
from inlier_solvers.core.arrays import Array, Index, Mask
from inlier_solvers.network.process import Process

_ORDER = 10


class Smoother:
    def __init__(self, process: Process, nodes: Array) -> None:
        self.process, self.nodes, is_gap = process, nodes, np.isnan(nodes)
        sensors, rows = np.nonzero(is_gap.T)
        self._cells = rows * is_gap.shape[1] + sensors
        self._factor = _banded_factor(process.own_spectrum, is_gap)

    def mean(self, start: Array, steps: int) -> Array:
        return self._solved(np.where(np.isnan(self.nodes), start, self.nodes), 0.0, steps, 1e-5)

    def scatter(
        self, start: Array, steps: int, seed: int = 0, streams: Index | slice = np.s_[:]
    ) -> Array:
        """A draw less the mean, so 0 outside the gaps."""
        noise = self.process.shaped_noise(np.random.default_rng(seed), streams).ravel()[self._cells]
        return self._solved(start * np.isnan(self.nodes), noise, steps, 1e-3)

    def _solved(self, table: Array, pull: Array | float, steps: int, within: float) -> Array:
        """Moves the gaps until Q z is `pull` there, `within` this share of a cell's variance."""
        result, probe = np.ascontiguousarray(table), np.zeros(table.shape)
        error = pull - self.process.times_precision(result).ravel()[self._cells]
        direction, size = np.zeros(len(error)), 1.0
        for _ in range(steps):
            guess = cho_solve_banded((self._factor, True), error, check_finite=False)
            size, before = error @ guess, size
            if size <= within * len(error):
                break
            direction = guess + size / before * direction
            probe.ravel()[self._cells] = direction
            response = self.process.times_precision(probe).ravel()[self._cells]
            length = size / (direction @ response)
            result.ravel()[self._cells] += length * direction
            error -= length * response
        return result


def gap_variance(spectrum: Array, is_gap: Mask) -> Array:
    """For each sensor as a process of its own with this spectrum, given its own readings.

    The autoregression forgets too soon for a long gap, whose ends still tell the waves that are
    longer than itself. There the variance is that of the shorter waves.
    """
    size, variance = len(is_gap), np.zeros(is_gap.shape)
    variance.T[is_gap.T] = inverse_diagonal(_banded_factor(spectrum, is_gap))
    depths = np.geomspace(1, size, 24)
    turns = np.square(np.outer(depths + _ORDER, 2 * np.pi * np.arange(len(spectrum)) / size))
    of_shorter = turns / (1 + turns) @ spectrum / len(spectrum)
    for column, gaps, most in zip(variance.T, is_gap.T, of_shorter.T, strict=True):
        at, read = np.flatnonzero(gaps), np.flatnonzero(~gaps)
        ends = np.concatenate([read[-1:] - size, read, read[:1] + size])
        after = np.searchsorted(ends, at)
        depth = 2 / (1 / (at - ends[after - 1]) + 1 / (ends[after] - at))
        column[at] = np.minimum(column[at], np.interp(depth, depths, most))
    return variance


def _banded_factor(spectrum: Array, is_gap: Mask) -> Array:
    """The Cholesky factor of the gaps' precision, sensor after sensor (Yule and Walker)."""
    order = min(_ORDER, len(is_gap) // 4)
    covariances = irfft(spectrum, len(is_gap), axis=0)[: order + 1].T.copy()
    covariances[:, 0] *= 1 + 1e-9
    banded, done = np.zeros((order + 1, np.count_nonzero(is_gap)), order="F"), 0
    for covariance, column in zip(covariances, is_gap.T, strict=True):
        taps = np.append(1, -solve_toeplitz(covariance[:-1], covariance[1:]))
        by_lag = np.append(np.correlate(taps, taps, "full")[order:] / (taps @ covariance), 0)
        nodes = np.flatnonzero(column)
        for apart in range(min(order + 1, len(nodes))):
            lags = nodes[apart:] - nodes[: len(nodes) - apart]
            banded[apart, done : done + len(lags)] = by_lag[np.minimum(lags, order + 1)]
        done += len(nodes)
    return cholesky_banded(banded, overwrite_ab=True, lower=True, check_finite=False)
