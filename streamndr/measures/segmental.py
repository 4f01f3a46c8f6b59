"""fwSNRseg and SNRloss, on the frames and the 512-point spectra of Loizou's code."""

import numpy as np

from streamndr.dsp.bands import IS_BAND, band_sums, critical_bands, mean_by_importance
from streamndr.dsp.fft import ROW, Fft, load_row
from streamndr.measures.family import Family, Setup
from streamndr.measures.results import SLOTS
from streamndr.native.compiler import compiled
from streamndr.native.structs import Floats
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
_FILTERS = critical_bands(_BINS)


class Segmental(Family):
    """The mean, over heard frames that overlap by three quarters, of what a subclass's `score_frame` gives."""

    length: int
    start: int
    fft: Fft

    def __init__(self, setup: Setup, length: int) -> None:
        super().__init__(setup)
        self.length, self.start = length, 0
        self.fft = Fft(np.hanning(length + 2)[1:-1], 2 * _BINS)

    @compiled
    def score_frame(self, spectra: Floats) -> None:
        raise NotImplementedError

    @compiled
    def step(self) -> None:
        resampler = self.frame.resampler
        available = self.frame.end()
        if self.frame.timeline.ended:
            available = resampler.final_length()
            resampler.advance(available)
        clean, processed, hop = resampler.clean.output, resampler.processed.output, self.length // 4
        while self.start + self.length + hop <= available:  # Loizou's code leaves out the last frame that fits.
            at = clean.index(self.start)
            self.fft.transform(clean.samples, at, processed.samples, at)
            self.score_frame(self.fft.spectra)
            self.start += hop

    finish = step


class FwSnrSeg(Segmental):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, length=240)

    @compiled
    def score_frame(self, spectra: Floats) -> None:
        self.results.average(_FWSNRSEG, _fwsnrseg(spectra))


class SnrLoss(Segmental):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, length=160)

    @compiled
    def score_frame(self, spectra: Floats) -> None:
        self.results.average(_SNRLOSS, _snr_loss(spectra))


@unrolled
def _fwsnrseg(spectra: Floats) -> float:
    magnitudes = [sqrt(row) for row in _powers(spectra)]
    x_sum, y_sum = map(total, halves(as_double(sum(magnitudes[1:], magnitudes[0]))))
    x, y = map(as_double, band_sums(magnitudes, _FILTERS))
    x, y = x / x_sum, y / where(y_sum > 0, y_sum, 1)
    snr_db = 10 * log10(x * x / maximum((x - y) * (x - y), 2.2e-16))
    weights = where(IS_BAND, power(x, 0.2), 0)  # NaN in an unheard frame, as its value should be.
    value: float = minimum(maximum(total(weights * snr_db) / total(weights), -10), 35)
    return value


@unrolled
def _snr_loss(spectra: Floats) -> float:
    x, y = map(as_double, band_sums(_powers(spectra), _FILTERS))
    loss = minimum(absolute(10 * log10(x / y)), 3) / 3
    return mean_by_importance(where(x > 0, loss, np.nan))


def _powers(spectra: Floats) -> list[Vector]:
    return [load_row(spectra, row).power() for row in range(_BINS // ROW)]
