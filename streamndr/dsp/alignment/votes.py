"""Adds up how well each lag matches over many seconds, for a match that is too weak for a path to follow.

A noise vocoder gives such a match. It leaves neither the waveform nor the harmonics, only the timing.
"""

import math

import numpy as np

from streamndr.dsp.alignment.fingerprints import AT_ONCE
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Doubles, Struct
from streamndr.native.vectors import Vector, load, store, where

_KEPT = 1 - 1 / 1024  # Of the earlier frames' votes, so they last for about 8 s of speech.
_PEAK, _RIVALS = 6, 48  # The lags that a peak is compared with lie from so many hops away to so many.


class Votes(Struct):
    sums: Doubles
    zero: int
    """Where lag 0 is in them."""
    frames: float
    """The frames that have voted, each counted by the square of what is kept of it."""

    def __init__(self, reach: int) -> None:
        self.zero, self.frames = reach + _RIVALS, 0.0
        self.sums = np.zeros(2 * self.zero + 1)

    @compiled
    def clear(self, widest: int) -> None:
        """Begin again. No lag past `widest` has had a vote."""
        self.frames = 0.0
        for at in range(self.zero - widest, self.zero + widest + 1):
            self.sums[at] = 0

    @compiled
    def count_frame(self) -> None:
        self.frames = self.frames * _KEPT**2 + 1

    @compiled
    def add(self, first_lag: int, votes: Vector, matches: Vector) -> None:
        """Add the matches of the lags from `first_lag` on that are marked in `votes`."""
        sums = load(self.sums, self.zero + first_lag, AT_ONCE)
        store(self.sums, self.zero + first_lag, where(votes, _KEPT * sums + matches, sums))

    @compiled
    def add_at_zero(self, match: float) -> None:
        self.sums[self.zero] = _KEPT * self.sums[self.zero] + match

    @outlined
    def winner(self, widest: int) -> tuple[int, float]:
        """Return the lag with the most votes, and its margin over those around it. Chance gives about 0.3."""
        sums, best, rival = self.sums, self.zero, 0.0
        for at in range(self.zero - widest, self.zero + widest + 1):
            best = at if sums[at] > sums[best] else best
        for away in range(_PEAK, _RIVALS):
            rival = max(rival, max(sums[best - away], sums[best + away]))
        return best - self.zero, (sums[best] - rival) / math.sqrt(self.frames + 1)
