"""Tells speech from pauses and steady room noise, in the clean stream."""

import numpy as np

from streamndr.dsp.bands import BAND_LANES, IS_BAND
from streamndr.dsp.frame import FRAME, HOP, Frame
from streamndr.native.compiler import compiled
from streamndr.native.structs import Floats, Ints, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import LANES, largest, load, maximum, minimum, smallest, total

_FLOOR_FRAMES, _OVER_FLOOR = 192, 4.0
_PEAK_FRAMES, _UNDER_PEAK = 384, 10.0
_SPEECH_SHARE = 5  # One frame in this many makes a window active.
_ABOVE_HUM = 1.0 * (IS_BAND & (np.arange(BAND_LANES) >= 2))


class Activity(Struct):
    speech: bool
    """This frame stands out from the recent floor, and is not far below the recent peak."""
    may_be_speech: bool
    """It is speech, or as loud as speech in a stream too young to have shown its floor."""
    active: bool
    """Enough of the window's frames are speech for its readings to mean something."""
    for_floor: Floats
    for_peak: Floats
    """Recent levels."""
    since_silence: int
    verdicts: Ints
    position: int
    speech_frames: int

    def __init__(self, window: int) -> None:
        self.speech = self.may_be_speech = self.active = False
        self.for_floor = np.full(_FLOOR_FRAMES, np.inf, np.float32)
        self.for_peak = np.zeros(_PEAK_FRAMES, np.float32)
        self.since_silence = FRAME // HOP
        self.verdicts = np.zeros(window, np.int64)
        self.position = self.speech_frames = 0

    @compiled
    def step(self, frame: Frame) -> None:
        level = _level(frame.bands)
        # Against digital silence, or a frame that is partly silence, room noise would pass for speech.
        self.since_silence = self.since_silence + 1 if frame.heard() else 0
        self.for_floor[frame.index % _FLOOR_FRAMES] = np.inf
        self.for_peak[frame.index % _PEAK_FRAMES] = 0
        floor, peak = _extremes(self.for_floor, self.for_peak)
        is_loud = level > peak / _UNDER_PEAK
        self.speech = is_loud and level > _OVER_FLOOR * floor
        self.may_be_speech = self.speech or (is_loud and frame.index < _FLOOR_FRAMES // 2)
        if self.since_silence >= FRAME // HOP:
            self.for_floor[frame.index % _FLOOR_FRAMES] = level
        self.for_peak[frame.index % _PEAK_FRAMES] = level

        self.speech_frames += self.speech - self.verdicts[self.position]
        self.verdicts[self.position] = self.speech
        self.position = self.position + 1 if self.position + 1 < len(self.verdicts) else 0
        self.active = _SPEECH_SHARE * self.speech_frames >= min(frame.index + 1, len(self.verdicts))


@unrolled
def _level(bands: Floats) -> float:
    level: float = total(load(bands, 0, BAND_LANES) * _ABOVE_HUM)
    return level


@unrolled
def _extremes(for_floor: Floats, for_peak: Floats) -> tuple[float, float]:
    third = 4 * LANES
    floor, peak = load(for_floor, 0, third), load(for_peak, 0, 2 * third)
    for at in third, 2 * third:
        floor, peak = (
            minimum(floor, load(for_floor, at, third)),
            maximum(peak, load(for_peak, 2 * at, 2 * third)),
        )
    return smallest(floor), largest(peak)
