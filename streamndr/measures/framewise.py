"""Measures that judge each frame on its own: SNR (Eq. 4 and 5) and ESC (Eq. 10 and 11)."""

import numpy as np

from streamndr.dsp.bands import BANDS, mean_over_bands
from streamndr.measures.correlation import squared_correlation
from streamndr.measures.family import Family, Setup, WindowMean, mapped
from streamndr.measures.results import SLOTS
from streamndr.native.compiler import compiled
from streamndr.native.vectors import total

_SNR, _ESC = SLOTS["snr"], SLOTS["esc"]


class Framewise(Family):
    """The running value is the mean over the window, and the summary the mean over all frames."""

    mean: WindowMean

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.mean = WindowMean(setup.settings.l_frames)

    @compiled
    def enter(self, slot: int, value: float) -> None:
        self.mean.add(value)
        self.results.report(slot, self.mean.close_frame(self.frame.age))
        self.results.average(slot, value)


class Snr(Framewise):
    judges_level = True

    @compiled
    def step(self) -> None:
        x, y = self.frame.band_values()
        error = y * self.frame.gain - x
        self.enter(_SNR, mean_over_bands(mapped(x * x, error * error)) if self.frame.heard() else np.nan)


class Esc(Framewise):
    @compiled
    def step(self) -> None:
        x, y = self.frame.band_values()
        sums = total(x), total(y), total(x * x), total(y * y), total(x * y)
        self.enter(_ESC, squared_correlation(*sums, float(BANDS)))
