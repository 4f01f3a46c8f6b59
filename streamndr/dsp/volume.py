"""Finds a volume setting, so that it can be undone. A suppressor's work must never pass for one."""

import math

import numpy as np

from streamndr.dsp.activity import Activity
from streamndr.dsp.alignment.walk import Walk
from streamndr.dsp.bands import BAND_LANES, BANDS
from streamndr.native.compiler import compiled, outlined
from streamndr.native.plugins import Plugin
from streamndr.native.structs import Doubles, Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import LANES, as_double, floats, load, log10_of_ratio, maximum, minimum, store, total

_LOWEST_BAND = 3  # Most chains cut the rumble below it.
_LOWEST_DB, _HIGHEST_DB, _STEPS = -45, 45, 10  # The histogram, and its steps in a dB.
_SLOTS = LANES * math.ceil(((_HIGHEST_DB - _LOWEST_DB) * _STEPS + 1) / LANES)
_TOLERANCE_DB = 2.0
_ONE_GAIN_DB = 3.0
_FAINTEST_DB = -40.0
_LOUDER_TALKER_DB = 6.0  # One talker varies by less.
_LOOKS, _FIRST_LOOKS = 94, 16
"""The frames that are judged together, which span 1.5 s of speech, and those for a first guess."""


class Ratios(Struct):
    """Y / X over some speech, for each frame and band."""

    histogram: Floats
    """Weighted by X^2."""
    moments: Doubles
    """Sums of 1, X^2, Y^2, X^4 and X^2 Y^2."""

    def __init__(self) -> None:
        self.histogram, self.moments = np.zeros(_SLOTS, np.float32), np.zeros(5)

    @compiled
    def add(self, bands: Floats, slots: Floats) -> None:
        for band in range(_LOWEST_BAND, BANDS):
            self.histogram[np.uint32(slots[band])] += bands[band] * bands[band]
        xx, yy, xxxx, xxyy = _moments(bands)
        for index, value in enumerate((float(BANDS - _LOWEST_BAND), xx, yy, xxxx, xxyy)):
            self.moments[index] += value

    @compiled
    def move_to(self, other: "Ratios") -> None:
        for slot in range(0, _SLOTS, LANES):
            store(other.histogram, slot, load(other.histogram, slot, LANES) + load(self.histogram, slot, LANES))
            store(self.histogram, slot, floats(0, LANES))
        for index in range(len(self.moments)):
            other.moments[index] += self.moments[index]
            self.moments[index] = 0

    @outlined
    def find_gain(self) -> tuple[float, float, bool]:
        """Return the gain in dB that undoes the volume, the median ratio in dB, and whether the speech has one gain."""
        median, upper, top = self._quantile(0.5), self._quantile(0.75), self._quantile(0.9)
        has_one_gain = top - median <= _ONE_GAIN_DB
        # Noise raises the ratios too, but unlike a boost it does not grow with the speech.
        count, xx, yy, xxxx, xxyy = self.moments[0], self.moments[1], self.moments[2], self.moments[3], self.moments[4]
        slope = (xxyy - xx * yy / count) / (xxxx - xx * xx / count)
        if median > _TOLERANCE_DB and slope > 10 ** (max(median - 6, _TOLERANCE_DB) / 10):
            return -median, median, has_one_gain
        is_turned_down = top < -_TOLERANCE_DB and has_one_gain and upper >= _FAINTEST_DB
        return -upper if is_turned_down else 0.0, median, has_one_gain

    @compiled
    def _quantile(self, share: float) -> float:
        left, slot = share * self.moments[1], 0
        while slot + LANES < _SLOTS and left > total(load(self.histogram, slot, LANES)):  # In strides at first.
            left, slot = left - total(load(self.histogram, slot, LANES)), slot + LANES
        while left > self.histogram[slot] and slot + 1 < len(self.histogram):
            left -= self.histogram[slot]
            slot += 1
        return (slot + _LOWEST_DB * _STEPS) / _STEPS


@unrolled
def _moments(bands: Floats) -> list[float]:
    x, y = (as_double(load(bands, side + _LOWEST_BAND, BANDS - _LOWEST_BAND)) for side in (0, BAND_LANES))
    xx, yy = x * x, y * y
    return [total(terms) for terms in (xx, yy, xx * xx, xx * yy)]


class Volume(Plugin):
    """The gain follows the first 1.5 s of aligned speech. Then it can only go down, so a later fall is a loss.

    The exception is an AGC, whose boost shrinks when clean grows louder. That much is given back, up to 0 dB.
    """

    walk: Walk
    activity: Activity
    is_live: bool
    """It applies its gain as it goes. Otherwise the signals are scored again, once `finish` has found it."""
    recent: Ratios
    overall: Ratios
    slots: Floats
    next_hop: int
    looks: int
    recent_since: int
    gain_db: float
    clean_db: float
    """The level of clean that the gain is right for."""

    def __init__(self, walk: Walk, activity: Activity, *, is_live: bool) -> None:
        super().__init__()
        self.walk, self.activity, self.is_live = walk, activity, is_live
        self.recent, self.overall, self.slots = Ratios(), Ratios(), np.zeros(BAND_LANES, np.float32)
        self.next_hop = self.looks = self.recent_since = 0
        self.gain_db = self.clean_db = 0.0

    @compiled
    def step(self) -> None:
        walk, frame, timeline = self.walk, self.walk.frame, self.walk.frame.timeline
        if walk.hop < self.next_hop or not timeline.locked or walk.course.mend_from <= walk.hop:
            return
        self.next_hop = walk.hop + 2  # Neighbours say nearly the same.
        if not self.activity.speech or timeline.ended or frame.time() < timeline.silent_until:
            return
        clean, processed = load(frame.bands, 0, BAND_LANES), load(frame.bands, BAND_LANES, BAND_LANES)
        ratio_db = 20 * log10_of_ratio(processed, clean + 1e-30)
        store(self.slots, 0, (minimum(maximum(ratio_db, _LOWEST_DB), _HIGHEST_DB) - _LOWEST_DB) * _STEPS + 0.5)
        self.recent.add(frame.bands, self.slots)
        self.looks += 1
        if self.looks % _LOOKS == 0 or (self.looks < _LOOKS and self.looks % _FIRST_LOOKS == 0):
            self._look_back()

    @compiled
    def finish(self) -> None:
        """For whole signals, judge all the speech. But a fall that came after the start stays a loss."""
        if not self.is_live and self.looks >= _FIRST_LOOKS:
            self.recent.move_to(self.overall)
            gain_db = self.overall.find_gain()[0]
            has_fallen = self.looks > _LOOKS and gain_db > max(self.gain_db, 0.0) + 2 * _ONE_GAIN_DB
            self.gain_db = max(self.gain_db, 0.0) if has_fallen else gain_db

    @compiled
    def _look_back(self) -> None:
        gain_db, median, has_one_gain = self.recent.find_gain()
        clean_db = 10 * math.log10(self.recent.moments[1] / self.recent.moments[0] + 1e-60)
        if self.looks > _LOOKS:
            is_boosted = median + self.gain_db > _TOLERANCE_DB and has_one_gain
            gain_db = min(gain_db, self.gain_db) if is_boosted else self.gain_db
            if clean_db > self.clean_db + _LOUDER_TALKER_DB and median + self.gain_db < -_TOLERANCE_DB:
                gain_db = max(gain_db, min(-median, self.gain_db + clean_db - self.clean_db, 0.0))
        if self.looks <= _LOOKS or gain_db < self.gain_db:
            self.clean_db = clean_db
        elif gain_db > self.gain_db:
            self.clean_db += gain_db - self.gain_db
        # A first guess that has hardly moved is not worth scoring the frames again for.
        if abs(gain_db - self.gain_db) > (1.0 if self.looks < _LOOKS else 0.0):
            self.gain_db = gain_db
            if self.is_live:
                self.walk.frame.gain = math.pow(10, gain_db / 20)
                self.walk.course.mend(self.recent_since)
        if self.looks >= _LOOKS:
            self.recent.move_to(self.overall)
            self.recent_since = self.walk.hop
