"""Finds the pauses in the clean stream from its wide-band power, in which fricatives count as speech."""

import numpy as np

from streamndr.dsp.speech_level import PEAK_DECAY, SpeechLevel
from streamndr.native.compiler import compiled
from streamndr.native.structs import Cumulative, Doubles
from streamndr.native.vectors import largest, load

_UNDER_PEAK = 10 ** (-30 / 10)
_UNDER_SPEECH = 10 ** (-15 / 10)  # Or else a bump of the microphone would make pauses of the words after it.
_CLEARANCE = 6  # Frames, or 48 ms.
_AROUND, _AROUND_LANES = 2 * _CLEARANCE + 1, 16
_LONGEST_WAIT = 1000  # Frames without a pause, after which the quietest stand in for one: 8 s.


class Quietest(Cumulative):
    """The frames that are within 3 dB of the lowest level, and processed's power in them."""

    level: float
    frames: int
    power_sum: float

    def __init__(self) -> None:
        self.level, self.frames, self.power_sum = np.inf, 0, 0.0

    @compiled
    def add(self, level: float, power: float) -> None:
        if 2 * level < self.level:
            self.level, self.frames, self.power_sum = level, 0, 0.0
        if level <= 2 * self.level:
            self.frames += 1
            self.power_sum += power

    @compiled
    def clear(self) -> None:
        self.level, self.frames, self.power_sum = np.inf, 0, 0.0


class Pauses(Cumulative):
    """In a pause, clean stays 30 dB under its recent peak for a clearance each way. So the verdict is that late."""

    speech: SpeechLevel
    peak: float
    clean: Doubles
    processed: Doubles
    """Rings of the latest frames' powers."""
    waited: int
    """Frames since the last pause."""
    undecided: Quietest
    """The quietest stretch of those. What precedes the first word proves a pause only when that word sets the peak."""
    stand_ins: Quietest
    """The quietest single frames of them."""

    def __init__(self) -> None:
        self.speech, self.peak = SpeechLevel(), 0.0
        self.clean, self.processed = np.zeros(_AROUND_LANES), np.zeros(_AROUND)
        self.waited, self.undecided, self.stand_ins = 0, Quietest(), Quietest()

    @compiled
    def step(self, index: int, clean: float, processed: float, is_speech: bool) -> tuple[float, int]:
        """Return processed's total power in the frames that have just proved to be a pause, and their number."""
        if is_speech:
            self.speech.add(clean)
        self.peak = max(self.peak * (PEAK_DECAY if is_speech else 1), clean)
        self.clean[index % _AROUND], self.processed[index % _AROUND] = clean, processed
        self.stand_ins.add(clean, processed)
        if index < _CLEARANCE:
            return 0.0, 0
        level, power = largest(load(self.clean, 0, _AROUND_LANES)), self.processed[(index - _CLEARANCE) % _AROUND]
        quiet = min(_UNDER_PEAK * self.peak, _UNDER_SPEECH * self.speech.latest)
        if level <= quiet:
            return self._found(power, 1)
        self.undecided.add(level, power)
        if self.undecided.level <= quiet:
            return self._found(self.undecided.power_sum, self.undecided.frames)
        self.waited += 1
        if self.waited == _LONGEST_WAIT:
            return self._found(self.stand_ins.power_sum, self.stand_ins.frames)
        return 0.0, 0

    @compiled
    def _found(self, power_sum: float, frames: int) -> tuple[float, int]:
        self.waited = 0
        self.undecided.clear()
        self.stand_ins.clear()
        return power_sum, frames
