"""The 16 kHz front end: 32 ms frames in step with the paper's, as power in ANSI S3.5's critical bands."""

import numpy as np

from streamndr.dsp.bands import BAND_LANES
from streamndr.dsp.frame import FRAME, HOP, ROWS, Frame
from streamndr.dsp.front_end import FrontEnd
from streamndr.dsp.polyphase import TO_16_KHZ
from streamndr.native.compiler import compiled
from streamndr.native.plugins import Plugin
from streamndr.native.structs import Doubles, Floats
from streamndr.native.vectors import load, total

# ANSI S3.5-1997 Table 1, with the last band cut short at 8 kHz.
_EDGES = np.array(
    [100, 200, 300, 400, 510, 630, 770, 920, 1080, 1270, 1480, 1720, 2000, 2320, 2700, 3150, 3700, 4400, 5300, 6400,
     7700, 8000]
)  # fmt: skip
_IMPORTANCE = np.array([0.0103, 0.0261, 0.0419, *[0.0577] * 14, 0.0460, 0.0343, 0.0226, 0.0110])

_FRAME, _HOP = 2 * FRAME, 2 * HOP
_ROWS = 2 * ROWS
_LAG = 32
"""It stays this many samples behind the paper's frame, so that upsampling needs no input that a hop lacks."""

_HANN = np.hanning(_FRAME + 2)[1:-1]
_WINDOW = _HANN / np.sqrt(np.sum(_HANN**2) * _FRAME / 2)  # So that the bands add up to the samples' mean square.
_HERTZ = np.arange(_FRAME // 2) * TO_16_KHZ.rate / _FRAME


class WideBand(FrontEnd, Plugin):
    """It steps ahead of the measures that share it."""

    filters = np.where((_EDGES[:-1, None] <= _HERTZ) & (_EDGES[1:, None] > _HERTZ), 1.0, 0.0)
    frame: Frame
    reached: Doubles
    """1 for each band that both streams' rates reach into."""
    importance: Doubles
    """To speech, of each band that both rates cover whole."""

    def __init__(self, frame: Frame) -> None:
        Plugin.__init__(self)
        FrontEnd.__init__(self, frame.timeline, TO_16_KHZ, _WINDOW, _FRAME)
        self.frame = frame
        reach = min(frame.timeline.clean.rate, frame.timeline.processed.rate) / 2
        spare_lanes = 0, BAND_LANES - len(_IMPORTANCE)
        self.reached = np.pad(1.0 * (_EDGES[:-1] < reach), spare_lanes)
        self.importance = np.pad(_IMPORTANCE * (_EDGES[1:] <= reach), spare_lanes)

    @compiled
    def step(self) -> None:
        self.analyse_at(_HOP * self.frame.index - _LAG)

    @compiled
    def transform(self, clean: Floats, processed: Floats, at: int) -> None:
        self.fft.transform_as(_ROWS, _FRAME, clean, at, processed, at)

    @compiled
    def powers(self) -> tuple[float, float]:
        """Return clean's and processed's, in the bands that both rates reach."""
        clean, processed = self.band_values()
        reached = load(self.reached, 0, BAND_LANES)
        return total(clean * reached), total(processed * reached)
