"""`lost`: the share of audible speech that was removed, judged frame by frame in each band."""

import numpy as np

from streamndr.dsp.activity import Activity
from streamndr.dsp.bands import BAND_LANES
from streamndr.dsp.speech_level import PEAK_DECAY, SpeechLevel
from streamndr.dsp.wide_band import WideBand
from streamndr.dsp.window import WindowSums
from streamndr.measures.family import Family, Setup
from streamndr.measures.results import SLOTS
from streamndr.native.compiler import compiled
from streamndr.native.structs import Cumulative, Doubles
from streamndr.native.vectors import halves, largest, load, maximum, store, total, where

_LOST = SLOTS["lost"]
_AUDIBLE, _REMOVED = 10 ** (-30 / 10), 10 ** (-15 / 10)
_EMPTY = 10 ** (-60 / 10)
"""This far under the strongest band, a band holds only leakage and rounding, as above a telephone's range."""


class BandPeaks(Cumulative):
    powers: Doubles

    def __init__(self) -> None:
        self.powers = np.zeros(BAND_LANES)


class Lost(Family):
    judges_level = True
    activity: Activity
    wide_band: WideBand
    speech: SpeechLevel
    peaks: BandPeaks
    window: WindowSums
    cells: Doubles
    """The importance of this frame's removed cells, and of its audible ones."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.activity, self.wide_band = setup.activity, setup.wide_band
        self.speech, self.peaks = SpeechLevel(), BandPeaks()
        self.window, self.cells = WindowSums(setup.settings.l_frames, 2), np.zeros(2)

    @compiled
    def step(self) -> None:
        cells, summary, is_first_word = self.cells, self.results.scored, False
        cells[0] = cells[1] = 0
        if self.activity.speech:
            self.speech.add(self.wide_band.powers()[0])
            is_first_word = self.speech.frames == 1
            cells[0], cells[1] = self._weigh_cells()
        if is_first_word:
            summary.sums[_LOST] = summary.counts[_LOST] = 0
        summary.sums[_LOST] += cells[0]
        summary.counts[_LOST] += cells[1]
        self.window.advance(0 if is_first_word or not self.frame.age else self.window.count)
        removed, audible = halves(self.window.add(0, load(cells, 0, 2)))
        self.results.report(_LOST, total(removed / audible))

    @compiled
    def _weigh_cells(self) -> tuple[float, float]:
        clean, processed = self.wide_band.band_values()
        peaks = maximum(PEAK_DECAY * load(self.peaks.powers, 0, BAND_LANES), clean)
        store(self.peaks.powers, 0, peaks)
        is_audible = clean > maximum(_AUDIBLE * peaks, _EMPTY * largest(peaks))
        audible = where(is_audible, load(self.wide_band.importance, 0, BAND_LANES), 0)
        return total(where(self.frame.gain**2 * processed < _REMOVED * clean, audible, 0)), total(audible)
