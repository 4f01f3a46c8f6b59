"""The paper's front end (Eq. 1 and 2): one aligned frame of each stream, as spectra and band values."""

import math
from typing import Any

import numpy as np

from streamndr.dsp.bands import critical_bands
from streamndr.dsp.fft import ROW, Complex, load_row, store_row
from streamndr.dsp.front_end import FrontEnd
from streamndr.dsp.polyphase import TO_8_KHZ
from streamndr.dsp.timeline import Timeline
from streamndr.native.compiler import compiled
from streamndr.native.structs import Floats
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import LANES, Vector, multiply_add

RATE, FRAME, HOP = TO_8_KHZ.rate, 256, 64
HOP_SECONDS = HOP / RATE
BINS = FRAME // 2
ROWS = BINS // ROW
WINDOW = np.hamming(FRAME)
FILTERS = critical_bands(BINS)


class Frame(FrontEnd):
    """Its band values are X_j(m) and Y_j(m)."""

    filters, sums_magnitudes = FILTERS, True
    timeline: Timeline
    index: int
    """m in the paper."""
    age: int
    """Frames before this one since the windows began to fill. They do so afresh to mend frames."""
    gain: float
    """What undoes a volume setting that was found. Measures that judge level multiply processed by it."""

    def __init__(self, timeline: Timeline, history: int) -> None:
        super().__init__(timeline, TO_8_KHZ, WINDOW, FRAME, history)
        self.timeline = timeline
        self.index = self.age = 0
        self.gain = 1.0

    @compiled
    def gain_db(self) -> float:
        """Return the gain that was given or found."""
        return 20 * math.log10(self.gain * self.timeline.processed.gain)

    @compiled
    def end(self) -> int:
        """Return the position, at 8 kHz, where this frame ends."""
        return HOP * self.index + FRAME

    @compiled
    def time(self) -> float:
        """Return where this frame ends in the clean stream, in seconds."""
        return self.end() / RATE + self.timeline.clean.skipped / self.timeline.clean.rate

    @compiled
    def centre(self, index: int) -> float:
        """Return where the middle of a frame is in the clean stream, unless the delay has moved since."""
        return self.time() + (index - self.index) * HOP_SECONDS - FRAME / 2 / RATE

    @compiled
    def transform(self, clean: Floats, processed: Floats, at: int) -> None:
        self.fft.transform_as(ROWS, FRAME, clean, at, processed, at)

    @compiled
    def analyse(self) -> None:
        self.analyse_at(HOP * self.index)
        if self.timeline.residue:
            for row in range(ROWS):
                _advance_processed(self.fft.spectra, row, self.timeline.residue * RATE)


@unrolled
def _advance_processed(spectra: Floats, row: int, samples: float) -> None:
    """Shift the processed spectrum by a fraction of a sample, so that drift does not pass for lost coherence."""
    values = load_row(spectra, row)
    bins = values.real * 0 + np.arange(LANES) % ROW + ROW * row
    angle = bins * np.repeat([0, 2 * np.pi / FRAME], ROW) * samples
    store_row(spectra, row, values * _phasor(angle))


def _phasor(angle: Vector) -> Complex:
    """Return exp(i angle) for angles up to 3 pi, as the fourth power of a Taylor series."""
    angle = angle / 4
    square = -(angle * angle)
    cosine: Any = 0.0
    sine: Any = 0.0
    for order in range(14, -1, -2):
        cosine = multiply_add(square, cosine, 1 / math.factorial(order))
        sine = multiply_add(square, sine, 1 / math.factorial(order + 1))
    quarter = Complex(cosine, sine * angle)
    return quarter * quarter * (quarter * quarter)
