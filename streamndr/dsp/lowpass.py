"""The 12.5 Hz low-pass filter for band envelopes: a causal second-order Butterworth."""

import math

import numpy as np

from streamndr.dsp.bands import BAND_LANES
from streamndr.dsp.frame import HOP, RATE, Frame
from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles, Struct
from streamndr.native.vectors import Vector, absolute, halves, join, load, store, where

# The bilinear transform gives H(z) = GAIN (1 + 2 / z + 1 / z^2) / (1 + A1 / z + A2 / z^2).
_WARPED = math.tan(math.pi * 12.5 * HOP / RATE)
_SCALE = 1 + math.sqrt(2) * _WARPED + _WARPED**2
_GAIN, _A1 = _WARPED**2 / _SCALE, 2 * (_WARPED**2 - 1) / _SCALE
_A2 = 4 * _GAIN - 1 - _A1
_BOTH = 2 * BAND_LANES


class EnvelopeLowPass(Struct):
    memory: Doubles
    """The two delays of the transposed direct form, for both signals' bands."""

    def __init__(self) -> None:
        self.memory = np.zeros(2 * _BOTH)

    @compiled
    def step(self, frame: Frame) -> tuple[Vector, Vector]:
        """Return the filtered X_j(m) and Y_j(m)."""
        clean, processed = frame.band_values()
        values = join(clean, processed)
        if frame.age:
            first, second = load(self.memory, 0, _BOTH), load(self.memory, _BOTH, _BOTH)
        else:  # As if the first frame had always been there.
            first, second = (1 - _GAIN) * values, (_GAIN - _A2) * values
        output = _GAIN * values + first
        output = where(absolute(output) > 1e-30, output, 0)  # In silence it would decay into slow denormals.
        store(self.memory, 0, join(2 * _GAIN * values - _A1 * output + second, _GAIN * values - _A2 * output))
        return halves(output)
