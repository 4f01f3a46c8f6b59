"""Each input's peak level, and whether it clips."""

import math
from collections.abc import Iterable

import numpy as np

from streamndr.audio.blocks import Samples
from streamndr.live.meter.charts import Line, gauge, text

FULL_SCALE = 0.999
FEWEST_CLIPPED = 3
"""Samples at full scale in one block. A file that was normalised has one or two, and is not clipped."""
CLIP_SHOWN_SECONDS = 2.0
FALL_DB_PER_SECOND = 12.0
GAUGE_FLOOR_DB = -60
SILENT_DB = -99


class InputLevel:
    """A peak meter for one stream, over all its channels."""

    def __init__(self, name: str, rate: int) -> None:
        self._name, self._rate = name, rate
        self._peak_db = -math.inf
        self._since_clipping = math.inf

    def add(self, channels: Iterable[Samples]) -> None:
        magnitudes = [np.abs(samples) for samples in channels]
        if not (seconds := len(magnitudes[0]) / self._rate):
            return
        self._peak_db -= FALL_DB_PER_SECOND * seconds
        self._since_clipping += seconds
        for channel in magnitudes:
            peak = float(np.fmax.reduce(channel))
            if 0 < peak < math.inf:
                self._peak_db = max(self._peak_db, 20 * math.log10(peak))
            if peak >= FULL_SCALE and np.count_nonzero(channel >= FULL_SCALE) >= FEWEST_CLIPPED:
                self._since_clipping = 0

    def line(self, gauge_width: int) -> Line:
        """`CLIP` while it clips, and `clip` from then on, for someone who looked away."""
        is_clipping = self._since_clipping < CLIP_SHOWN_SECONDS
        level = "silent" if self._peak_db < SILENT_DB else f"{self._peak_db:z.0f} dBFS"
        clipping = "CLIP" if is_clipping else "clip" if self._since_clipping < math.inf else "    "
        return [
            text(f"{self._name} ", "dim"),
            *gauge(1 - self._peak_db / GAUGE_FLOOR_DB, gauge_width, "red" if is_clipping else "cyan"),
            text(level.rjust(9) + " "),
            text(clipping, "bold reverse red" if is_clipping else "red"),
            text(" "),
        ]
