"""What calibration remembers of a tensor, in a size that does not grow with the samples, and the grid that suits it."""

from typing import NamedTuple

import numpy as np

from runtime_py.tensors import Array

# A bin is the floats that share their top 16 bits, so the range need not be known beforehand.
_BINS, _LOW_BITS = 1 << 16, 16
_STEPS, _LEAST_SCALE = 255, 1e-18
_SHARES_TRIED = np.geomspace(1, 1 / 16, 48)
_TOLERABLE_IMBALANCE, _SHARE_MOVED_TO_WEIGHTS = 3, 2 / 3


class Grid(NamedTuple):
    """An int8 `q` stands for scale * (q - zero_point)."""

    scale: float
    zero_point: int

    @classmethod
    def spanning(cls, low: float, high: float) -> "Grid":
        """The range includes zero."""
        scale = float(np.float32((high - low) / _STEPS))
        return cls(scale, round(-low / scale) - 128) if scale >= _LEAST_SCALE else cls(1, 0)


class Histogram:
    def __init__(self) -> None:
        self._counts = np.zeros(_BINS, np.int64)
        self._low = self._high = 0.0

    def add(self, tensor: Array) -> None:
        counts = np.bincount(tensor.reshape(-1).view(np.uint32) >> _LOW_BITS, minlength=_BINS)
        counts[[0, _BINS // 2]] = 0  # Every grid holds zero exactly.
        self._counts += counts
        self._low, self._high = float(tensor.min(initial=self._low)), float(tensor.max(initial=self._high))

    def best_grid(self) -> Grid:
        """The one with the least squared error: a narrower range rounds less, and clips more."""
        (bins,) = self._counts.nonzero()
        middles = (bins << _LOW_BITS | 1 << _LOW_BITS - 1).astype(np.uint32).view(np.float32)
        values, counts = middles.astype(np.float64).clip(self._low, self._high), self._counts[bins]
        lows, highs = self._low * _SHARES_TRIED[:, None], self._high * _SHARES_TRIED[:, None]
        below, above = (beyond.clip(0) ** 2 @ counts for beyond in (lows - values, values - highs))
        rounding = ((highs.T - lows) / _STEPS) ** 2 / 12 * counts.sum()
        low, high = np.unravel_index(np.argmin(below[:, None] + above + rounding), rounding.shape)
        return Grid.spanning(lows[low, 0], highs[high, 0])


class Channels:
    """The mean and the range of each position along the last axis."""

    def __init__(self) -> None:
        self._sums, self._lows, self._highs = np.zeros((3, 1))
        self._rows = 0

    def add(self, tensor: Array) -> None:
        rows = tensor.reshape(-1, tensor.shape[-1])
        self._sums = self._sums + rows.sum(0, np.float64)
        self._lows = np.minimum(self._lows, rows.min(0, initial=0))
        self._highs = np.maximum(self._highs, rows.max(0, initial=0))
        self._rows += len(rows)

    @property
    def means(self) -> Array:
        return self._sums / max(self._rows, 1)

    def balanced(self) -> tuple[Array, Grid] | None:
        """If a few channels dwarf the rest, as in transformers: what to divide each by, and the grid after that."""
        peaks = np.maximum(-self._lows, self._highs)
        typical = np.median(peaks[peaks > 0]) if peaks.any() else 0
        if peaks.max() <= _TOLERABLE_IMBALANCE * typical:
            return None
        divisors = (np.maximum(peaks / typical, 1) ** _SHARE_MOVED_TO_WEIGHTS).astype(np.float32)
        return divisors, Grid.spanning((self._lows / divisors).min(), (self._highs / divisors).max())
