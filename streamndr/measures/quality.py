"""The quality measures of Hu and Loizou (2008): segSNR, LLR and WSS, and the composites that add PESQ to them."""

import math

import numpy as np

from streamndr.dsp.bands import BAND_LANES, BANDS
from streamndr.dsp.front_end import FrontEnd
from streamndr.dsp.polyphase import TO_8_KHZ, TO_16_KHZ
from streamndr.dsp.prediction import WindowedFrames
from streamndr.dsp.trimmed_mean import TrimmedMean
from streamndr.measures.family import Setup
from streamndr.measures.results import SLOTS
from streamndr.measures.segmental import FILTERS, Segmental, hann
from streamndr.measures.whole import WholePair
from streamndr.native.compiler import compiled
from streamndr.native.structs import Floats
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import Vector, largest, load, log10, maximum, store, total, where

_SEGSNR = SLOTS["segsnr"]
_KEPT = 0.95
_K_MAX, _K_LOCAL_MAX = 20, 1
_SLOPES = BANDS - 1
_IS_SLOPE = np.arange(BAND_LANES) < _SLOPES


class PowerBands(FrontEnd):
    filters = FILTERS  # The bins are as far apart at either rate.


class Quality(Segmental):
    is_wide: bool
    wants_llr: bool
    wants_wss: bool
    front_end: PowerBands
    frames: WindowedFrames
    levels: Floats
    peaks: Floats
    """For one signal at a time, each band's level in dB and that of its nearest peak."""
    llr: TrimmedMean
    wss: TrimmedMean

    def __init__(self, setup: Setup) -> None:
        timeline = setup.frame.timeline
        self.is_wide = min(timeline.clean.rate, timeline.processed.rate) >= TO_16_KHZ.rate
        conversion, length, size = (TO_16_KHZ, 480, 1024) if self.is_wide else (TO_8_KHZ, 240, 512)
        self.front_end = PowerBands(timeline, conversion, hann(length), size)
        super().__init__(setup, self.front_end.resampler, conversion.rate, length)
        self.wants_llr, self.wants_wss = setup.wants("llr"), setup.wants("wss")
        self.frames = WindowedFrames(hann(length))
        self.levels, self.peaks = np.zeros(BAND_LANES + 1, np.float32), np.zeros(BAND_LANES, np.float32)
        self.llr, self.wss = TrimmedMean(), TrimmedMean()

    @compiled
    def score_frame(self) -> None:
        clean, processed = self.resampler.clean.output, self.resampler.processed.output
        signal, error = self.frames.take(clean.samples, processed.samples, clean.index(self.start))
        if not signal:
            return
        self.results.average(_SEGSNR, min(max(10 * math.log10(signal / error), -10), 35))
        if self.wants_llr:
            self.llr.add(math.log(max(self.frames.likelihood_ratio(16 if self.is_wide else 10), 1)))
        if self.wants_wss:
            self.front_end.analyse_at(self.start)
            clean_slopes, clean_weights = self._slopes(0)
            processed_slopes, processed_weights = self._slopes(BAND_LANES)
            weights, difference = clean_weights + processed_weights, clean_slopes - processed_slopes
            self.wss.add(total(weights * difference * difference) / total(weights))

    @compiled
    def _slopes(self, side: int) -> tuple[Vector, Vector]:
        """Return the rise from each band to the next, and Klatt's weights, which favour bands near a peak."""
        levels = 10 * log10(maximum(load(self.front_end.bands, side, BAND_LANES), 1e-10))
        store(self.levels, 0, levels)
        _find_peaks(self.levels, self.peaks)
        return _weighed(levels, load(self.levels, 1, BAND_LANES), load(self.peaks, 0, BAND_LANES))


@compiled
def _find_peaks(levels: Floats, peaks: Floats) -> None:
    """Walk from each band along its slope. Walking up, Loizou's code stops one band short of the peak."""
    peak = levels[0]
    for band in range(_SLOPES):
        peak = levels[band] if band and levels[band] > levels[band - 1] else peak
        peaks[band] = peak
    peak = levels[_SLOPES - 1]
    for band in range(_SLOPES - 1, -1, -1):
        is_rising = levels[band + 1] > levels[band]
        peaks[band] = peak if is_rising else peaks[band]
        peak = peak if is_rising else levels[max(band - 1, 0)]


@unrolled
def _weighed(levels: Vector, next_levels: Vector, peaks: Vector) -> tuple[Vector, Vector]:
    weights = _K_MAX / (_K_MAX + largest(levels) - levels) * _K_LOCAL_MAX / (_K_LOCAL_MAX + peaks - levels)
    return next_levels - levels, where(_IS_SLOPE, weights, 0)


def llr(pair: WholePair, cap: float = 2.0) -> float:
    quality: Quality = pair.families[Quality]
    return quality.llr.of_lowest(_KEPT, cap)


def wss(pair: WholePair) -> float:
    quality: Quality = pair.families[Quality]
    return quality.wss.of_lowest(_KEPT)


def csig(pair: WholePair) -> float:
    return _opinion(3.093 - 1.029 * llr(pair, math.inf) + 0.603 * _pesq(pair) - 0.009 * pair["wss"])


def cbak(pair: WholePair) -> float:
    return _opinion(1.634 + 0.478 * _pesq(pair) - 0.007 * pair["wss"] + 0.063 * pair["segsnr"])


def covl(pair: WholePair) -> float:
    return _opinion(1.594 + 0.805 * _pesq(pair) - 0.512 * llr(pair, math.inf) - 0.007 * pair["wss"])


def _pesq(pair: WholePair) -> float:
    """Return the wide-band score, or else the narrow-band one with P.862.1's mapping undone."""
    if pair.families[Quality].is_wide:
        return pair["pesq_wb"]
    return (4.6607 - math.log(4 / (pair["pesq"] - 0.999) - 1)) / 1.4945


def _opinion(score: float) -> float:
    return float(np.clip(score, 1, 5))
