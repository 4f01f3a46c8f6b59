"""The fine search: finds the delay to a fraction of a sample, from the phase of the cross-spectrum."""

import math
from typing import NamedTuple

import numpy as np

from streamndr.dsp.alignment.peaks import highest, peak, vertex
from streamndr.dsp.fft import ROW, Complex, Fft, load_row
from streamndr.dsp.frame import BINS, RATE, ROWS
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import LANES, absolute, backwards, halves, load, sqrt, store, total

_STEPS = 2  # Points of the correlation for each 8 kHz sample.
_ZERO = _STEPS * BINS
_REACH = _STEPS * 96
_LOBE = _STEPS * 12
_CLEAR = 1.5

_LEAKAGE = 3e-4  # Bins this far under the mean hold little but the window's leakage.
_SURE = 0.75  # A peak of this height is believed at once.
_DIRECT = 0.6  # The direct sound has at least this share of the strongest echo's height.

ENVELOPE_ERROR = 3e-3
"""The error of a sighting that has no waveform to go by, in seconds."""
MANY_FRAMES = 32
"""Over this many the pitch has moved, so a second peak is an echo and not the next period."""


class Sighting(NamedTuple):
    """One measurement of the delay. All three are in seconds, and `delay` is NaN if there was no peak."""

    time: float
    delay: float
    error: float


NO_SIGHTING = Sighting(math.nan, math.nan, math.nan)


class WaveformSearch(Struct):
    frames: int
    weight: float
    time: float
    delay: float
    """Weighted sums of when the frames were, and of the delay that had been taken out of them."""
    sums: Floats
    """For each bin: both parts of the cross-spectrum, and the variance that chance alone would give it."""
    whitened: Floats
    fft: Fft
    correlation: Floats
    is_sure: bool
    """The last sighting was so strong, and so far above the delay in use, that it needs no second."""

    def __init__(self) -> None:
        self.frames, self.weight, self.time, self.delay = 0, 0.0, 0.0, 0.0
        self.is_sure = False
        self.sums, self.correlation = np.zeros(3 * BINS, np.float32), np.zeros(2 * _ZERO + LANES, np.float32)
        self.whitened, self.fft = np.zeros(3 * BINS, np.float32), Fft(np.ones(BINS), 2 * _ZERO)

    @compiled
    def clear(self) -> None:
        self.frames, self.weight, self.time, self.delay = 0, 0.0, 0.0, 0.0
        for at in range(len(self.sums)):
            self.sums[at] = 0

    @outlined
    def add(self, spectra: Floats, time: float, delay: float) -> None:
        weight = 0.0
        for row in range(0, ROWS, 2):
            weight += _add_rows(spectra, row, self.sums)
        self.frames += 1
        self.weight += weight
        self.time += weight * time
        self.delay += weight * delay

    @outlined
    def sight(self, prefer_zero: bool, caution: float) -> Sighting:
        """Measure the delay. With `prefer_zero`, the lobe that is being followed wins unless clearly beaten.

        `caution` is added to the height that the peak must have.
        """
        if self.frames < 3:
            return NO_SIGHTING
        self._correlate()
        # Chance peaks shrink as the root of the frames, but a vowel that is held keeps some height.
        correlation, least = self.correlation, caution + 0.28 + 0.9 / math.sqrt(self.frames)
        top, near = peak(correlation, _ZERO - _REACH, _ZERO + _REACH), peak(correlation, _ZERO - 2, _ZERO + 3)
        height = correlation[top]
        if prefer_zero and height < _CLEAR * correlation[near] and abs(near - _ZERO) < 2:
            top = near
        rival = max(highest(correlation, 1, top - _LOBE), highest(correlation, top + _LOBE, 2 * _ZERO))
        if self.frames >= MANY_FRAMES:  # The direct sound comes first, and its echoes are no rivals.
            first = peak(correlation, _ZERO - _REACH - 1, top - _LOBE)
            if correlation[first] > max(_DIRECT * height, least):
                top = first
            rival = highest(correlation, 1, top - _LOBE)
        strength = correlation[top]
        if not (strength > least and strength > _CLEAR * rival):
            return NO_SIGHTING
        self.is_sure = strength > _SURE and correlation[near] < strength / 2
        offset = (top + vertex(correlation[top - 1], strength, correlation[top + 1]) - _ZERO) / _STEPS
        # In samples. The less of the phase agrees, the more it is noise.
        error = 0.04 + 0.1 * math.sqrt(max(1 / strength**2 - 1, 0))
        return Sighting(self.time / self.weight, self.delay / self.weight + offset / RATE, error / RATE)

    @compiled
    def shows(self, delay: float) -> bool:
        """Tell whether the correlation at a delay is more than chance."""
        if self.frames < 8:
            return False
        self._correlate()
        at = _ZERO + round((delay - self.delay / self.weight) * RATE * _STEPS)
        return highest(self.correlation, at - 1, at + 2) > 0.16 + 0.5 / math.sqrt(self.frames)

    @outlined
    def _correlate(self) -> None:
        """Find the size of the correlation at each lag. It is 1 where every bin agrees and is equally sure."""
        energy = 1e-12
        floor = _LEAKAGE * total(load(self.sums, 2 * BINS, BINS)) / BINS + 1e-36
        for at in range(0, BINS, LANES):
            energy += _whiten(self.sums, at, floor, self.whitened)
        self.fft.transform(self.whitened, 0, self.whitened, BINS)
        for row in range(self.fft.rows):
            _store_lags(self.fft.spectra, row, 1 / math.sqrt(BINS * energy), self.correlation)


@unrolled
def _add_rows(spectra: Floats, row: int, sums: Floats) -> float:
    """Add LANES bins of Y X* / |Y|: loud speech counts for more, and loud noise does not. Return their weight."""
    low, high, lanes = load_row(spectra, row), load_row(spectra, row + 1), np.r_[0:ROW, LANES : LANES + ROW]
    x, y = low.pick(high, lanes), low.pick(high, lanes + ROW)
    scale = 1 / sqrt(y.power() + 1e-36)
    cross = Complex(y.real * scale, y.imag * scale) * x.conjugate()
    for part, values in enumerate((cross.real, cross.imag, cross.power())):
        at = ROW * row + BINS * part
        store(sums, at, load(sums, at, LANES) + values)
    weight: float = total(sqrt(cross.power()))
    return weight


@unrolled
def _whiten(sums: Floats, at: int, floor: float, whitened: Floats) -> float:
    """Express LANES bins in units of what chance would give, and return their energy."""
    real, imag, variance = (load(sums, at + BINS * part, LANES) for part in range(3))
    scale = 1 / sqrt(variance + floor)
    values = Complex(real * scale, imag * scale)
    store(whitened, at, values.real)
    store(whitened, at + BINS, values.imag)
    energy: float = total(values.power())
    return energy


@unrolled
def _store_lags(spectra: Floats, row: int, scale: float, correlation: Floats) -> None:
    """Combine the DFTs of the real and of the imaginary parts into the correlation at ROW lags each way."""
    both = load_row(spectra, row)
    cosines, sines = halves(both.real)[0] * scale, halves(both.imag)[1] * scale
    early = absolute(cosines - sines)
    store(correlation, _ZERO - ROW * (row + 1) + 1, backwards(early))
    store(correlation, _ZERO + ROW * row, absolute(cosines + sines))
