"""The mean of the lowest values, in memory that does not grow with their number."""

import math

import numpy as np

from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles, Struct

_PER_OCTAVE = 64
_LOWEST, _HIGHEST = -12, 14  # Powers of two.


class TrimmedMean(Struct):
    """A histogram with the sum of each bin. Only the bin that the cut falls in is approximate, and it is 1% wide."""

    counts: Doubles
    sums: Doubles

    def __init__(self) -> None:
        self.counts, self.sums = (np.zeros(_PER_OCTAVE * (_HIGHEST - _LOWEST) + 1) for _ in range(2))

    @compiled
    def add(self, value: float) -> None:
        octave = min(math.log2(value), _HIGHEST) if value > 2.0**_LOWEST else _LOWEST
        at = int(_PER_OCTAVE * (octave - _LOWEST))
        self.counts[at] += 1
        self.sums[at] += value

    def of_lowest(self, share: float, cap: float = math.inf) -> float:
        """Return the mean of that share of the values, with each held to `cap`, which is a power of two."""
        filled = np.flatnonzero(self.counts)
        counts, sums = self.counts[filled], self.sums[filled]
        wanted = round(share * counts.sum())
        taken = np.diff(np.minimum(counts.cumsum(), wanted), prepend=0)
        return float(taken @ np.minimum(sums / counts, cap)) / wanted if wanted else math.nan
