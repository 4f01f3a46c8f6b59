"""The negative distortion ratio: how much speech was removed (Eq. 6 to 9)."""

from streamndr.dsp.bands import BAND_LANES, BANDS
from streamndr.dsp.window import WindowSums
from streamndr.measures.family import Family, Setup
from streamndr.measures.results import SLOTS, Q
from streamndr.native.compiler import compiled
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import (
    REGISTER_LANES,
    Vector,
    as_double,
    as_float,
    load,
    log10_of_ratio,
    minimum,
    store,
    total,
    where,
)

_NDR = SLOTS["ndr"]


@unrolled
def band_quality(clean: Vector, processed: Vector, snr_u_db: float) -> Vector:
    """Eq. 6 and 7: Q for each band, from its sums over K frames."""
    removed = as_float(clean - processed)
    share_of_snr_u = log10_of_ratio(as_float(clean), removed) * (20 / snr_u_db)
    return as_double(where(removed > 0, minimum(share_of_snr_u, 1), 1))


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
        bands, window, values = self.frame.bands, self.window, self.results.values
        window.advance(self.frame.age)
        for band in range(0, BANDS, REGISTER_LANES):
            clean = as_double(load(bands, band, REGISTER_LANES))
            processed = as_double(load(bands, BAND_LANES + band, REGISTER_LANES)) * self.frame.gain
            sums = window.add(band, clean), window.add(BAND_LANES + band, processed)
            store(values, Q + band, band_quality(*sums, self.snr_u_db))
        self.results.report_window(_NDR, total(load(values, Q, BANDS)) / BANDS, window.is_full())
