"""The negative distortion ratio: how much speech was removed (Eq. 6 to 9)."""

from streamndr.dsp.bands import BAND_LANES, mean_over_bands
from streamndr.dsp.window import WindowSums
from streamndr.measures.family import Family, Setup
from streamndr.measures.results import SLOTS, Q
from streamndr.native.compiler import compiled
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import Vector, as_double, as_float, log10, minimum, store, where

_NDR = SLOTS["ndr"]


@unrolled
def band_quality(clean: Vector, processed: Vector, snr_u_db: float) -> Vector:
    """Eq. 6 and 7: Q for each band, from its sums over K frames."""
    removed = as_float(clean - processed)
    ratio_db = 20 * log10(as_float(clean) / removed)
    return as_double(where(removed > 0, minimum(ratio_db * (1 / snr_u_db), 1), 1))


class Ndr(Family):
    judges_level = True
    snr_u_db: float
    window: WindowSums

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.snr_u_db = setup.settings.snr_u_db
        self.window = WindowSums(setup.settings.k_frames, 2 * BAND_LANES)

    @compiled
    def step(self) -> None:
        clean, processed = self.frame.band_values()
        self.window.advance(self.frame.age)
        sums = self.window.add(0, clean), self.window.add(BAND_LANES, processed * self.frame.gain)
        quality = band_quality(*sums, self.snr_u_db)
        store(self.results.values, Q, quality)
        self.results.report_window(_NDR, mean_over_bands(quality), self.window.is_full())
