"""The coarse search: the best path through all lags, in whole hops from the delay in use.

At frame n, a lag k > 0 pairs clean frame n - k with processed frame n, and a lag k < 0 pairs clean frame n with
processed frame n + k. So no lag needs audio that has yet to be read. A path earns a reward for each pair. It begins at
lag 0, and pays to leap from there to any lag or to move on to a neighbour. A leap passes over frames that the path has
not used, which keeps it from following a loop or an echo.
"""

import math
from typing import Any

import numpy as np

from streamndr.dsp.alignment.fingerprints import AT_ONCE, Fingerprints
from streamndr.dsp.alignment.votes import Votes
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Doubles, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import (
    Lanes,
    Vector,
    as_double,
    backwards,
    copy,
    defined,
    floats,
    largest,
    load,
    maximum,
    smallest,
    store,
    where,
)

STEP_COST = 0.45
CHANCE = 0.06
"""More than unrelated frames earn, so that only a true match adds up."""

Best = tuple[Vector, Vector]
"""For each lane: the highest total, and the leap or the lag that goes with it."""


@unrolled
def reward(match: Lanes) -> Any:
    """The square favours a clear match over many middling ones, and the rest still sees speech deep in noise."""
    return match * (maximum(match, 0.0) + 0.3) - CHANCE


@compiled
def frames_at(lag: int, now: int) -> tuple[int, int]:
    """Return the clean and the processed frame that a lag pairs at a frame."""
    return now - max(lag, 0), now + min(lag, 0)


class LagPath(Struct):
    prints: Fingerprints
    votes: Votes
    """It is given every match that is worked out here."""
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
    leaps: Doubles
    """For each lag: the best total of a path that ends there, and the frame after which it leapt."""
    zero: int
    """Where lag 0 is in them."""
    last_totals: Doubles
    last_leaps: Doubles
    stayed: Doubles
    """A ring: before each frame, the best total of a path that never leapt. It skips frames that earn nothing."""
    lag: int
    total: float
    """Where the best path of all ends."""

    def __init__(self, prints: Fingerprints, reach: int) -> None:
        self.prints, self.reach, self.zero = prints, reach, reach + AT_ONCE
        self.votes, self.covered = Votes(reach), 0
        self.totals, self.leaps, self.last_totals, self.last_leaps = (np.zeros(2 * self.zero + 2) for _ in range(4))
        self.stayed = np.zeros(len(prints.content))
        self.begin(0, 0)

    @compiled
    def stay(self, now: int, earned: float) -> None:
        """Add a frame without searching."""
        self._stay_with(now, self.staying_at(now - 1) + max(earned, 0.0))

    @compiled
    def begin(self, oldest: int, first: int) -> None:
        self.votes.clear(self.covered)
        self.oldest, self.first, self.covered, self.lag = oldest, first, 0, 0
        self.last_held, zero = first - 1, self.zero
        self.totals[zero - 1] = self.totals[zero] = self.totals[zero + 1] = self.total = -math.inf
        self.leaps[zero] = first - 1

    @outlined
    def step(self, now: int, widest: int) -> None:
        """Add a frame, at the lags up to `widest` and at any that have been searched already."""
        prints, totals, zero, slot = self.prints, self.totals, self.zero, self.prints.slot(now)
        while self.covered < min(now - self.oldest, self.reach, widest):
            self.covered += 1
            totals[zero - self.covered - 1] = totals[zero + self.covered + 1] = -math.inf
        if prints.content[slot]:
            self.last_held = now
            self.votes.count_frame()
        self._keep_the_last_step()
        covered, best = self.covered, _no_best()
        nearest = max(now - self.last_held, 1)
        for first in range((now - covered) & -AT_ONCE, now if covered else 0, AT_ONCE):
            leaping = load(self.stayed, prints.slot(first), AT_ONCE) - STEP_COST
            if prints.content[slot]:
                matches = prints.matches_with_clean(now, first)
                best = self._extend(now, first - now, -covered, -1, matches, leaping, best)
            if prints.processed_energy[slot]:
                matches = backwards(prints.matches_with_processed(now, first))
                best = self._extend(now, now - first - AT_ONCE + 1, nearest, covered, matches, backwards(leaping), best)
        if prints.can_match(now, now):
            match = prints.match(now, now)
            totals[zero] = max(totals[zero], self.staying_at(now - 1)) + reward(match)
            self.votes.add_at_zero(match)
        self._stay_with(now, max(self.staying_at(now - 1), totals[zero]))
        total = largest(best[0])
        if total > self.total:
            self.lag, self.total = int(smallest(where(best[0] >= total, best[1], math.inf))), total

    @compiled
    def _keep_the_last_step(self) -> None:
        start, length = self.zero - self.covered - 1, (2 * self.covered + 3 + 7) & -8
        copy(self.totals, start, self.last_totals, start, length)
        copy(self.leaps, start, self.last_leaps, start, length)
        self.last_totals[self.zero] = -math.inf  # The way from lag 0 to its neighbours is a leap.

    @compiled
    def _extend(
        self, now: int, first: int, lowest: int, highest: int, matches: Vector, leaping: Vector, best: Best
    ) -> Best:
        """Extend the paths at the lags from `first` on that are within bounds, and return the best so far.

        Each goes on from the best of four: the path that was at its lag, a leap, and those that were beside it.
        """
        at, lags = self.zero + first, _lags(first)
        total, leap = load(self.totals, at, AT_ONCE), load(self.leaps, at, AT_ONCE)
        way = _better((total, leap), (leaping, now - 1.0))
        for beside in at - 1, at + 1:
            moving = load(self.last_totals, beside, AT_ONCE) - STEP_COST
            way = _better(way, (moving, load(self.last_leaps, beside, AT_ONCE)))
        is_searched = (lags >= lowest) & (lags <= highest)
        goes_on = is_searched & defined(matches)
        self.votes.add(first, goes_on, matches)
        total = where(goes_on, way[0] + reward(matches), total)
        store(self.totals, at, total)
        store(self.leaps, at, where(goes_on, way[1], leap))
        return _better(best, (where(is_searched, total, -math.inf), lags))

    @compiled
    def _stay_with(self, now: int, total: float) -> None:
        self.lag, self.total, self.stayed[self.prints.slot(now + 1)] = 0, total, total

    @compiled
    def staying_at(self, frame: int) -> float:
        return float(self.stayed[self.prints.slot(frame + 1)])

    @compiled
    def best(self, now: int) -> tuple[int, int, float]:
        """Trace the best path back. Return its lag, the frame after which it leapt, and its lead over staying.

        If it never leapt, its lead is what it has earned lately.
        """
        since = now if self.lag else max(self.first - 1, now - self.reach)
        return self.lag, int(self.leaps[self.zero + self.lag]), self.total - self.staying_at(since)

    @compiled
    def take_best_lag(self) -> int:
        """Return the lag whose path is best now, and rule it and its neighbours out."""
        zero = best = self.zero
        for at in range(zero - self.covered, zero + self.covered + 1):
            best = at if self.totals[at] > self.totals[best] else best
        self.totals[best - 1] = self.totals[best] = self.totals[best + 1] = -math.inf
        return best - zero


@unrolled
def _lags(first: int) -> Vector:
    return as_double(floats(np.arange(AT_ONCE), AT_ONCE)) + first


@unrolled
def _no_best() -> Best:
    return (as_double(floats(-math.inf, AT_ONCE)),) * 2


@unrolled
def _better(one: Best, other: Any) -> Best:
    return maximum(one[0], other[0]), where(one[0] < other[0], other[1], one[1])
