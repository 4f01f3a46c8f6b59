"""The power of the speech in the clean stream."""

import math

from streamndr.dsp.frame import HOP_SECONDS
from streamndr.native.compiler import compiled
from streamndr.native.structs import Cumulative

PEAK_DECAY = 10 ** (-3 / 10 * HOP_SECONDS)
"""What a frame of speech leaves of a recent peak, which so falls by 3 dB a second and holds through a pause."""

_OPENING, _LATEST = 125, 1250  # Frames of speech: 1 s and 10 s.
_OVER_A_BREATH_DB = 20


class SpeechLevel(Cumulative):
    frames: int
    mean: float
    latest: float
    """The mean over about the last 10 s of speech."""
    opening_db: float
    """The mean in dB, which the first frames of a word do not pull up so fast. It is kept only for the opening."""

    def __init__(self) -> None:
        self.frames, self.mean, self.latest, self.opening_db = 0, 0.0, 0.0, 0.0

    @compiled
    def add(self, power: float) -> None:
        """Enter a frame of speech. `frames` goes back to 1 if it shows that the earlier ones were not speech.

        With nothing louder to compare it with, a breath before the first word passes for speech.
        """
        self.frames += 1
        if self.frames <= _OPENING:
            power_db = 10 * math.log10(power + 1e-30)
            if power_db > self.opening_db + _OVER_A_BREATH_DB:
                self.frames = 1
            self.opening_db += (power_db - self.opening_db) / self.frames
        self.mean += (power - self.mean) / self.frames
        self.latest += (power - self.latest) / min(self.frames, _LATEST)
