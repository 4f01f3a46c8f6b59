"""The coarse search: the best path through all lags, in whole hops from the delay in use.

At frame n, a lag k > 0 pairs clean frame n - k with processed frame n, and a lag k < 0 pairs clean frame n with
processed frame n + k. So no lag needs audio that has yet to be read. A path earns a reward for each pair. It begins at
lag 0, and pays to leap from there to any lag or to move on to a neighbour. A leap passes over frames that the path has
not used, which keeps it from following a loop or an echo.
"""

import math

import numpy as np

from streamndr.dsp.alignment.fingerprints import Fingerprints
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Doubles, Ints, Struct

STEP_COST = 0.45
CHANCE = 0.06
"""More than unrelated frames earn, so that only a true match adds up."""


@compiled
def reward(match: float) -> float:
    """The square favours a clear match over many middling ones, and the rest still sees speech deep in noise."""
    return match * (max(match, 0.0) + 0.3) - CHANCE


@compiled
def frames_at(lag: int, now: int) -> tuple[int, int]:
    """Return the clean and the processed frame that a lag pairs at a frame."""
    return now - max(lag, 0), now + min(lag, 0)


class LagPath(Struct):
    prints: Fingerprints
    reach: int
    oldest: int
    """The first frame that may be paired."""
    first: int
    """The first frame that was searched."""
    last_held: int
    """The last frame in which clean had something to match."""
    covered: int
    """The longest lag so far."""
    totals: Doubles
    leaps: Ints
    """For each lag from -reach - 1 on: the best total of a path that ends there, and the frame after which it leapt."""
    staying: Doubles
    """A ring, by frame, of the best total of a path that never leapt. It passes over frames that earn nothing."""
    lag: int
    total: float
    """Where the best path of all ends."""

    def __init__(self, prints: Fingerprints, reach: int) -> None:
        self.prints, self.reach = prints, reach
        self.totals, self.leaps = np.zeros(2 * reach + 3), np.zeros(2 * reach + 3, np.int64)
        self.staying = np.zeros(len(prints.content))
        self.begin(0, 0)

    @compiled
    def stay(self, now: int, earned: float) -> None:
        """Add a frame without searching."""
        self.staying[self.prints.slot(now)] = self.staying_at(now - 1) + max(earned, 0.0)
        self.lag, self.total = 0, self.staying_at(now)

    @compiled
    def begin(self, oldest: int, first: int) -> None:
        self.oldest, self.first, self.covered, self.lag = oldest, first, 0, 0
        self.last_held, zero = first - 1, self.reach + 1
        self.totals[zero - 1] = self.totals[zero] = self.totals[zero + 1] = self.total = -math.inf
        self.leaps[zero] = first - 1

    @outlined
    def step(self, now: int, widest: int) -> None:
        """Add a frame, at the lags up to `widest` and at any that have been searched already."""
        prints, totals, zero = self.prints, self.totals, self.reach + 1
        while self.covered < min(now - self.oldest, self.reach, widest):
            self.covered += 1
            totals[zero - self.covered - 1] = totals[zero + self.covered + 1] = -math.inf
        slot = prints.slot(now)
        if prints.content[slot]:
            self.last_held = now
        earliest = -self.covered if prints.content[slot] else min(now - self.last_held, self.covered + 1)
        below = float(totals[zero + earliest - 1]), int(self.leaps[zero + earliest - 1])
        self.lag, self.total = 0, -math.inf
        for lag in range(earliest, self.covered + 1 if prints.processed_energy[slot] else 0):
            at, (clean, processed) = zero + lag, frames_at(lag, now)
            before = float(totals[at]), int(self.leaps[at])
            if prints.can_match(clean, processed):
                total, self.leaps[at] = self._best_way_to(lag, now, before, below)
                totals[at] = total + reward(prints.match(clean, processed))
            if totals[at] > self.total:
                self.lag, self.total = lag, totals[at]
            below = before
        self.staying[slot] = max(self.staying_at(now - 1), totals[zero])
        if self.total <= self.staying[slot]:
            self.lag, self.total = 0, self.staying[slot]

    @compiled
    def _best_way_to(self, lag: int, now: int, here: tuple[float, int], below: tuple[float, int]) -> tuple[float, int]:
        """Choose between the paths that were at this lag or beside it, and a leap. Each is its total and its leap."""
        (total, leap), above = here, self.reach + 2 + lag
        if not lag:
            return max(total, self.staying_at(now - 1)), leap
        leaping = self.staying_at(now - 1 - abs(lag)) - STEP_COST
        if leaping > total:
            total, leap = leaping, now - 1
        if lag != 1 and below[0] - STEP_COST > total:
            total, leap = below[0] - STEP_COST, below[1]
        if lag != -1 and self.totals[above] - STEP_COST > total:
            total, leap = self.totals[above] - STEP_COST, self.leaps[above]
        return total, leap

    @compiled
    def staying_at(self, frame: int) -> float:
        return float(self.staying[self.prints.slot(frame)])

    @compiled
    def best(self, now: int) -> tuple[int, int, float]:
        """Trace the best path back. Return its lag, the frame after which it leapt, and its lead over staying.

        If it never leapt, its lead is what it has earned lately.
        """
        since = now if self.lag else max(self.first - 1, now - self.reach)
        return self.lag, int(self.leaps[self.reach + 1 + self.lag]), self.total - self.staying_at(since)

    @compiled
    def take_best_lag(self) -> int:
        """Return the lag whose path is best now, and rule it and its neighbours out."""
        zero = best = self.reach + 1
        for at in range(zero - self.covered, zero + self.covered + 1):
            best = at if self.totals[at] > self.totals[best] else best
        self.totals[best - 1] = self.totals[best] = self.totals[best + 1] = -math.inf
        return best - zero
