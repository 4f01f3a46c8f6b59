"""What the network behind `ndr_estimate` is shown of a noisy frame: ratios, so that its level does not matter."""

import numpy as np

from streamndr.dsp.bands import BAND_LANES, BANDS, IS_BAND
from streamndr.dsp.fft import ROW, load_row
from streamndr.dsp.frame import FRAME, HOP, Frame
from streamndr.native.compiler import compiled
from streamndr.native.structs import Cumulative, Floats
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import Vector, join, load, log10, maximum, minimum, store, total

_FINE_BINS = 64  # Up to 2 kHz, where a voice's harmonics tell it from noise.
FEATURES = 2 * BAND_LANES + _FINE_BINS
IS_FEATURE = np.r_[IS_BAND, IS_BAND, np.ones(_FINE_BINS, bool)]

# The weights were trained on these values. Times are in steps of 16 ms, and levels are logarithms to base 10.
_SMOOTH_STEPS, _FLOOR_STEPS, _MEAN_STEPS = 4, 96, 64
_PEAK_FALL, _CENTRE, _LIMIT = 0.002, 0.3, 2.0


class Features(Cumulative):
    hops_to_wait: int
    steps: int
    smooth: Floats
    floor: Floats
    """It follows `smooth` down at once, and up slowly."""
    peak: float
    fine_mean: Floats

    def __init__(self) -> None:
        self.hops_to_wait, self.steps, self.peak = 0, 0, 0.0
        self.smooth, self.floor = np.zeros(BAND_LANES, np.float32), np.zeros(BAND_LANES, np.float32)
        self.fine_mean = np.zeros(_FINE_BINS, np.float32)

    @compiled
    def restarts(self, frame: Frame) -> bool:
        """Forget everything at a frame that is even partly digital silence, against which noise passes for speech."""
        self.hops_to_wait = max(self.hops_to_wait - 1, 0) if frame.heard() else FRAME // HOP
        if self.hops_to_wait:
            self.steps = 0
        return self.hops_to_wait > 0

    @compiled
    def step(self, frame: Frame) -> Vector:
        """Return each band over its own floor and over the recent peak, and each low bin over its recent mean."""
        self.steps += 1
        logs, fine = log10(load(frame.bands, 0, BAND_LANES) + 1e-15), _fine_logs(frame.fft.spectra)
        smooth = _follow(self.smooth, logs, min(self.steps, _SMOOTH_STEPS))
        floor = minimum(_follow(self.floor, smooth, _FLOOR_STEPS if self.steps > 1 else 1), smooth)
        store(self.floor, 0, floor)
        level = _mean_of_bands(smooth)
        self.peak = max(level, self.peak - _PEAK_FALL) if self.steps > 1 else level
        fine_mean = _follow(self.fine_mean, fine, min(self.steps, _MEAN_STEPS))
        ratios = join(join(logs - floor - _CENTRE, logs - self.peak + _CENTRE), fine - fine_mean)
        return minimum(maximum(ratios, -_LIMIT), _LIMIT)


@unrolled
def _follow(means: Floats, values: Vector, steps: int) -> Vector:
    """Move running means a step towards `values`, and return them."""
    before = load(means, 0, values.lanes)
    after = before + (values - before) / steps
    store(means, 0, after)
    return after


@unrolled
def _mean_of_bands(values: Vector) -> float:
    mean: float = total(values * (IS_BAND / BANDS))
    return mean


@unrolled
def _fine_logs(spectra: Floats) -> Vector:
    powers = [load_row(spectra, row, lanes=ROW).power() for row in range(_FINE_BINS // ROW)]
    while len(powers) > 1:
        powers = [*powers[2:], join(powers[0], powers[1])]
    return 0.5 * log10(powers[0] + 1e-30)
