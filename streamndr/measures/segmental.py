"""fwSNRseg and SNRloss, on the frames and the 512-point spectra of Loizou's code."""

import numpy as np

from streamndr.dsp.bands import IS_BAND, band_sums, critical_bands, mean_by_importance
from streamndr.dsp.fft import ROW, Fft, load_row
from streamndr.dsp.frame import RATE
from streamndr.dsp.resampler import Resampler
from streamndr.measures.family import Family, Setup
from streamndr.measures.results import SLOTS
from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles, Floats
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import (
    Vector,
    absolute,
    as_double,
    halves,
    log10,
    maximum,
    minimum,
    power,
    sqrt,
    total,
    where,
)

_FWSNRSEG, _SNRLOSS = SLOTS["fwsnrseg"], SLOTS["snrloss"]
_BINS = 256
FILTERS = critical_bands(_BINS)


def hann(length: int) -> Doubles:
    """Return MATLAB's `hanning`, which has no zeros at its ends."""
    return np.hanning(length + 2)[1:-1]


class Segmental(Family):
    """Calls a subclass's `score_frame` at each `start` of frames that overlap by three quarters."""

    resampler: Resampler
    rate: int
    length: int
    start: int

    def __init__(self, setup: Setup, resampler: Resampler, rate: int, length: int) -> None:
        super().__init__(setup)
        self.resampler, self.rate, self.length, self.start = resampler, rate, length, 0

    @compiled
    def score_frame(self) -> None:
        raise NotImplementedError

    @compiled
    def step(self) -> None:
        available = self.frame.end() * self.rate // RATE
        if self.frame.timeline.ended:
            available = self.resampler.final_length()
        self.resampler.advance(available)
        hop = self.length // 4
        while self.start + self.length + hop <= available:  # Loizou's code leaves out the last frame that fits.
            self.score_frame()
            self.start += hop

    finish = step


class NarrowSegmental(Segmental):
    """On the paper's 8 kHz signals."""

    fft: Fft

    def __init__(self, setup: Setup, length: int) -> None:
        super().__init__(setup, setup.frame.resampler, RATE, length)
        self.fft = Fft(hann(length), 2 * _BINS)

    @compiled
    def transform(self) -> None:
        clean, processed = self.resampler.clean.output, self.resampler.processed.output
        self.fft.transform(clean.samples, clean.index(self.start), processed.samples, clean.index(self.start))


class FwSnrSeg(NarrowSegmental):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, length=240)

    @compiled
    def score_frame(self) -> None:
        self.transform()
        self.results.average(_FWSNRSEG, _fwsnrseg(self.fft.spectra))


class SnrLoss(NarrowSegmental):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, length=160)

    @compiled
    def score_frame(self) -> None:
        self.transform()
        self.results.average(_SNRLOSS, _snr_loss(self.fft.spectra))


@unrolled
def _fwsnrseg(spectra: Floats) -> float:
    magnitudes = [sqrt(row) for row in _powers(spectra)]
    x_sum, y_sum = map(total, halves(as_double(sum(magnitudes[1:], magnitudes[0]))))
    x, y = map(as_double, band_sums(magnitudes, FILTERS))
    x, y = x / x_sum, y / where(y_sum > 0, y_sum, 1)
    snr_db = 10 * log10(x * x / maximum((x - y) * (x - y), 2.2e-16))
    weights = where(IS_BAND, power(x, 0.2), 0)  # NaN in an unheard frame, as its value should be.
    value: float = minimum(maximum(total(weights * snr_db) / total(weights), -10), 35)
    return value


@unrolled
def _snr_loss(spectra: Floats) -> float:
    x, y = map(as_double, band_sums(_powers(spectra), FILTERS))
    loss = minimum(absolute(10 * log10(x / y)), 3) / 3
    return mean_by_importance(where(x > 0, loss, np.nan))


def _powers(spectra: Floats) -> list[Vector]:
    return [load_row(spectra, row).power() for row in range(_BINS // ROW)]
