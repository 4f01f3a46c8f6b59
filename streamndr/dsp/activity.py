"""Tells speech from pauses and steady room noise, in the clean stream."""

import math
from typing import Any

import numpy as np

from streamndr.dsp.bands import BAND_LANES, BANDS, CENTRES, IS_BAND
from streamndr.dsp.frame import FRAME, HOP, Frame
from streamndr.dsp.levels import RecentLevels
from streamndr.dsp.ring import power_of_two
from streamndr.native.compiler import compiled
from streamndr.native.structs import Floats, Ints, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import Vector, count, load, maximum, smallest, total

_FLOOR_FRAMES, _OVER_FLOOR = 192, 4.0
_PEAK_FRAMES, _UNDER_PEAK = 384, 10.0
_DIP_FRAMES = 64
_SOFT_OVER_FLOOR, _SOFT_UNDER_PEAK = 16.0, 100.0
_SPEECH_SHARE = 5  # One frame in this many makes a window active.
_ABOVE_HUM = 1.0 * (IS_BAND & (np.arange(BAND_LANES) >= 2))
_VOICE, _VOICED_SHARE = _ABOVE_HUM * np.pad(np.less(CENTRES, 1000), (0, BAND_LANES - BANDS)), 2 / 3


class Activity(Struct):
    speech: bool
    """This frame stands out from the recent floor, and is not far below the recent peak or is a soft voice."""
    may_be_speech: bool
    """It is speech, or as loud as speech in a stream too young to have shown its floor."""
    active: bool
    """Enough of the window's frames are speech for its readings to mean something."""
    speech_in_window: int
    for_floor: RecentLevels
    for_peak: RecentLevels
    for_dip: RecentLevels
    known_peak: float
    """The level of the speech to come, if that is known. Without it, a stream's first sound is its loudest."""
    since_silence: int
    verdicts: Ints
    position: int
    speech_frames: int
    history: Ints
    """A ring of each hop's verdicts, for when it is scored again."""
    hops: int
    floor_sum: float
    level_sum: float
    """Totals of the recent floor and of the level, each weighted by the level so that pauses count for little."""

    def __init__(self, window: int, history: int) -> None:
        self.speech = self.may_be_speech = self.active = False
        self.for_floor, self.for_dip = RecentLevels(_FLOOR_FRAMES, np.inf), RecentLevels(_DIP_FRAMES, np.inf)
        self.for_peak = RecentLevels(_PEAK_FRAMES, 0)
        self.since_silence = FRAME // HOP
        self.verdicts = np.zeros(window, np.int64)
        self.position = self.speech_frames = self.speech_in_window = 0
        self.history, self.hops, self.known_peak = np.zeros(power_of_two(history), np.int64), 0, 0.0
        self.floor_sum = self.level_sum = 0.0

    def floor_db(self) -> float:
        """Return how far the noise floor is under the speech."""
        return 20 * math.log10(self.floor_sum / self.level_sum) if self.floor_sum else -math.inf

    @compiled
    def step(self, frame: Frame, hop: int) -> None:
        slot = hop & (len(self.history) - 1)
        if hop == self.hops:
            self._judge(frame, hop)
            self.history[slot] = self.speech + 2 * self.may_be_speech + 4 * self.active + 8 * self.speech_frames
            self.hops += 1
        verdicts = self.history[slot]
        self.speech, self.may_be_speech, self.active = verdicts & 1 > 0, verdicts & 2 > 0, verdicts & 4 > 0
        self.speech_in_window = verdicts // 8

    @compiled
    def _judge(self, frame: Frame, index: int) -> None:
        level = _level(frame.bands)
        floors, peaks = self.for_floor.lowest(), self.for_peak.highest()
        dip = smallest(self.for_dip.lowest())
        is_loud = not count(peaks >= _UNDER_PEAK * level)
        if is_loud:
            self.speech = count(_OVER_FLOOR * floors < level) > 0
        else:
            self.speech = self._is_soft_voice(frame, level, floors, peaks)
        is_young = index < _FLOOR_FRAMES // 2
        self.may_be_speech = self.speech or (is_young and is_loud and _UNDER_PEAK * level > self.known_peak)

        self.speech_frames += self.speech - self.verdicts[self.position]
        self.verdicts[self.position] = self.speech
        self.position = self.position + 1 if self.position + 1 < len(self.verdicts) else 0
        # A fan that starts stands out from the floor too, but unlike speech it never dips.
        has_dipped = count(maximum(peaks, level) > _OVER_FLOOR * dip) > 0
        self.active = has_dipped and _SPEECH_SHARE * self.speech_frames >= min(index + 1, len(self.verdicts))

        if index % 4 == 0:  # The ring begins as zeros, so a clip too short to have paused shows no floor.
            self.floor_sum += level * smallest(self.for_peak.lowest())
            self.level_sum += level * level

        # Against digital silence, or a frame that is partly silence, room noise would pass for speech.
        self.since_silence = self.since_silence + 1 if frame.heard() else 0
        self.for_floor.add(level if self.since_silence >= FRAME // HOP else np.inf)
        self.for_peak.add(level)
        self.for_dip.add(level)

    @compiled
    def _is_soft_voice(self, frame: Frame, level: float, floors: Vector, peaks: Vector) -> bool:
        """Tell a quieter talker, or the words after a slam, from the room, from a word's echo and from a breath."""
        return (
            count(_SOFT_OVER_FLOOR * floors < level) > 0
            and not count(peaks >= _SOFT_UNDER_PEAK * level)
            and not count(self.for_dip.highest() >= _UNDER_PEAK * level)
            and _voice(frame.bands) > _VOICED_SHARE * level
        )


@unrolled
def _level(bands: Floats) -> Any:
    return total(load(bands, 0, BAND_LANES) * _ABOVE_HUM)


@unrolled
def _voice(bands: Floats) -> Any:
    return total(load(bands, 0, BAND_LANES) * _VOICE)
