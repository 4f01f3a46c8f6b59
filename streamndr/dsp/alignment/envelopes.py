"""The coarse search: correlates how the two spectra change, at every lag in whole hops."""

import numpy as np

from streamndr.dsp.activity import Activity
from streamndr.dsp.alignment.peaks import highest, peak, vertex
from streamndr.dsp.bands import BAND_LANES
from streamndr.dsp.frame import Frame
from streamndr.dsp.ring import Ring
from streamndr.native.compiler import compiled
from streamndr.native.structs import Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import LANES, Vector, floats, load, multiply_add, pick, sqrt, store, total, totals

LOOK_BACK = 512
"""Hops of history beyond the longest lag."""

_MEMORY = 125  # The time constant, in speech hops.
_PEAK_WIDTH = 6
_LEAST_RIVAL = 1.0  # So that one perfect match is never a peak.
_NEIGHBOURHOOD = 125  # Rivals count within this many hops, so that a looped recording is not its own rival.
_NEARNESS = 2500  # Of equal peaks the nearer wins: one this many hops away counts half.

# The 18 narrowest bands go in pairs, to leave one vector of features. Lane 31 holds zero.
_PAIRED = np.r_[0:18:2, 18:25], np.r_[1:18:2, [31] * 7]


class Features(Struct):
    """One stream's recent features: a unit vector for each hop, which says which bands rose and which fell."""

    history: Ring
    roots: Floats
    """The square roots of the last two frames' bands."""
    variance: Floats

    def __init__(self, hops: int) -> None:
        self.history = Ring(LANES * hops, LANES * LANES)
        self.roots, self.variance = np.zeros(2 * LANES, np.float32), np.zeros(LANES, np.float32)

    @compiled
    def add(self, bands: Vector, hop: int, age: int, weight: float) -> None:
        if not age:  # The correlation reads LANES hops at a time, and must find nothing from before a jump.
            for earlier in range(hop - LANES, hop):
                self.history.put(LANES * earlier, floats(0, LANES))
        root, before = sqrt(_merged(bands)), LANES * (hop % 2)
        change = (root - load(self.roots, before, LANES)) * (1.0 if age >= 2 else 0.0)
        store(self.roots, before, root)
        share = 1 / min(age + 1, _MEMORY)
        variance = load(self.variance, 0, LANES) * (1 - share) + (change * change + 1e-30) * share
        store(self.variance, 0, variance)
        change = change / sqrt(variance)
        # What all bands share is any syllable's onset, which unrelated speech has too.
        change = change - total(change) / LANES
        self.history.put(LANES * hop, change * (weight / np.sqrt(total(change * change) + 1e-12)))

    @compiled
    def at(self, hop: int) -> Vector:
        return load(self.history.samples, self.history.index(LANES * hop), LANES)


class EnvelopeSearch(Struct):
    """Lags are in hops, counted from the delay in use, and positive where processed is later."""

    clean: Features
    processed: Features
    reach: int
    zero: int
    """Where lag 0 is in `correlation`."""
    correlation: Floats
    nearness: Floats
    first_hop: int
    covered: int
    """The longest lag so far. What came before `first_hop` is accounted for, and is not searched."""
    speech_hops: int
    last_speech: int

    def __init__(self, reach: int) -> None:
        self.clean, self.processed = (Features(reach + LOOK_BACK + 2 * LANES) for _ in range(2))
        self.reach, self.zero = reach, LANES * (reach // LANES + 2)
        self.correlation = np.zeros(2 * self.zero, np.float32)
        self.nearness = (1 / (1 + abs(np.arange(-self.zero, self.zero)) / _NEARNESS)).astype(np.float32)
        self.first_hop = self.covered = self.speech_hops = self.last_speech = 0

    @compiled
    def begin(self, hop: int) -> None:
        """Start the search afresh from `hop`."""
        for at in range(self.zero - LANES * (self.covered // LANES + 1), self.zero + self.covered + 1, LANES):
            store(self.correlation, at, floats(0, LANES))
        self.first_hop, self.covered, self.speech_hops = hop, 0, 0

    @compiled
    def step(self, frame: Frame, activity: Activity, is_faint: bool) -> None:
        hop, speech = frame.index, activity.may_be_speech
        clean, processed = load(frame.bands, 0, BAND_LANES), load(frame.bands, BAND_LANES, BAND_LANES)
        self.clean.add(clean, hop, frame.age, 1.0 if speech else 0.0)
        self.processed.add(processed, hop, frame.age, 0.0 if is_faint else 1.0)
        self.speech_hops += activity.speech
        if speech:
            self.last_speech = hop
        # Neighbouring hops say nearly the same, so late and early lags take turns.
        keep, reach = 1 - 2 / _MEMORY if speech else 1.0, min(self.reach, hop - self.first_hop)
        self.covered = reach
        if hop % 2:
            now, history = self.processed.at(hop), self.clean.history
            for lag in range((hop - self.last_speech) // LANES * LANES, reach + 1, LANES):
                matches = _matches(now, history.samples, history.index(LANES * (hop - lag - LANES + 1)))
                self._accumulate(lag, _reversed(matches), keep)
        elif speech:
            now, history = self.clean.at(hop), self.processed.history
            for lag in range(-LANES, -LANES - reach, -LANES):
                self._accumulate(lag, _matches(now, history.samples, history.index(LANES * (hop + lag))), keep)

    @compiled
    def _accumulate(self, lag: int, matches: Vector, keep: float) -> None:
        at = self.zero + lag
        kept = load(self.correlation, at, LANES) * keep + 1e-20  # The offset keeps it from going denormal.
        store(self.correlation, at, multiply_add(matches, load(self.nearness, at, LANES), kept))

    @compiled
    def best_lag(self) -> int:
        return peak(self.correlation, self.zero - self.covered, self.zero + self.covered + 1) - self.zero

    @compiled
    def _highest(self, first: int, last: int) -> float:
        """Return the highest correlation from one lag to another."""
        first, last = max(first, -self.covered), min(last, self.covered)
        return highest(self.correlation, self.zero + first, self.zero + last + 1)

    @compiled
    def contrasts(self, lag: int) -> tuple[float, float]:
        """Return how many times higher a peak is than all its rivals, and than those on its weaker side."""
        earlier = self._highest(lag - _NEIGHBOURHOOD, lag - _PEAK_WIDTH - 1)
        later = self._highest(lag + _PEAK_WIDTH + 1, lag + _NEIGHBOURHOOD)
        height = float(self.correlation[self.zero + lag])
        return height / max(earlier, later, _LEAST_RIVAL), height / max(min(earlier, later), _LEAST_RIVAL)

    @compiled
    def refine(self, lag: int) -> float:
        return vertex(self.correlation, self.zero + lag) - self.zero

    @compiled
    def rule_out(self, lag: int) -> None:
        for near in range(max(lag - 2, -self.covered), min(lag + 2, self.covered) + 1):
            self.correlation[self.zero + near] = 0

    @compiled
    def was_speech(self, hop: int) -> bool:
        features = self.clean.at(hop)
        return bool(total(features * features) > 0)

    @compiled
    def change_point(self, frame: Frame, lag: int) -> tuple[int, float]:
        """Return the hop from which `lag` fits better than lag 0 does, and by how much in all."""
        newest = frame.index - abs(lag)
        best_hop, best_gain, gain = newest, 0.0, 0.0
        for hop in range(newest, max(newest - LOOK_BACK, frame.index - frame.age), -1):
            moved = self.clean.at(hop + max(-lag, 0)) * self.processed.at(hop + max(lag, 0))
            gain += total(moved - self.clean.at(hop) * self.processed.at(hop))
            if gain > best_gain:
                best_hop, best_gain = hop, gain
        return best_hop, best_gain


@unrolled
def _merged(bands: Vector) -> Vector:
    return pick(bands, bands, _PAIRED[0]) + pick(bands, bands, _PAIRED[1])


@unrolled
def _matches(features: Vector, history: Floats, at: int) -> Vector:
    """Return the dot products with LANES hops of history, oldest first."""
    return totals([features * load(history, at + LANES * hop, LANES) for hop in range(LANES)])


@unrolled
def _reversed(vector: Vector) -> Vector:
    return pick(vector, vector, reversed(range(LANES)))
