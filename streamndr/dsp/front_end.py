"""A front end: resamples both streams, transforms a frame of each, and sums the spectra into bands."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from streamndr.dsp.bands import BAND_LANES, band_sums
from streamndr.dsp.fft import ROW, Fft, load_row
from streamndr.dsp.polyphase import Conversion
from streamndr.dsp.resampler import Resampler
from streamndr.dsp.timeline import Timeline
from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles, Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import LANES, Vector, as_double, halves, load, sqrt, store, total


class FrontEnd(Struct):
    """The rate and the frame are arguments. The bands are a subclass's, because they are compiled into the code."""

    filters: ClassVar[Doubles]
    """For each of up to 32 bands, its weight on each of the lowest bins."""
    sums_magnitudes: ClassVar[bool] = False
    """Otherwise a band is a sum of powers."""
    resampler: Resampler
    frame_length: int
    fft: Fft
    magnitudes: Floats
    """If it sums them: for each row of the spectra, clean's and then processed's."""
    bands: Floats
    """Clean's band values, then processed's."""
    clean_energy: float
    processed_energy: float
    """The power in all the bins that `filters` has."""

    def __init__(
        self, timeline: Timeline, conversion: Conversion, window: Doubles, dft_size: int, history: int = 0
    ) -> None:
        """`history` is how many resampled samples before this frame other stages want to look back on."""
        self.frame_length, self.fft = len(window), Fft(window, dft_size)
        if self.filters.shape[1] > dft_size // 2:
            raise ValueError(f"A {dft_size}-point DFT has too few bins for filters on {self.filters.shape[1]}.")
        self.resampler = Resampler(timeline, conversion, history + 2 * self.fft.reads, run=self.fft.reads)
        self.magnitudes = np.zeros(2 * self.filters.shape[1] * self.sums_magnitudes, np.float32)
        self.bands = np.zeros(2 * BAND_LANES, np.float32)
        self.clean_energy = self.processed_energy = 0.0

    @compiled
    def analyse_at(self, start: int) -> None:
        """Analyse the frame that starts at a position of the resampled streams. Its input must be there."""
        self.resampler.advance(start + self.frame_length)
        clean, processed = self.resampler.clean.output, self.resampler.processed.output
        self.transform(clean.samples, processed.samples, clean.index(start))
        self.clean_energy, self.processed_energy = _sum_into_bands(self, self.fft.spectra, self.magnitudes, self.bands)

    @compiled
    def transform(self, clean: Floats, processed: Floats, at: int) -> None:
        self.fft.transform(clean, at, processed, at)

    @compiled
    def heard(self) -> bool:
        return self.clean_energy > 0

    @compiled
    def band_values(self) -> tuple[Vector, Vector]:
        """Return clean's and processed's, as float64."""
        return as_double(load(self.bands, 0, BAND_LANES)), as_double(load(self.bands, BAND_LANES, BAND_LANES))


@unrolled
def _sum_into_bands(front_end: Any, spectra: Floats, magnitudes: Floats, bands: Floats) -> tuple[float, float]:
    """Store both signals' band values, and return their energies."""
    design: type[FrontEnd] = front_end.kind.struct
    energies: Any = None

    def rows() -> Iterator[Vector]:
        nonlocal energies
        for row in range(design.filters.shape[1] // ROW):
            values = load_row(spectra, row).power()
            energies = energies + values if row else values
            if design.sums_magnitudes:
                store(magnitudes, LANES * row, values := sqrt(values))
            yield values

    clean, processed = band_sums(rows(), design.filters)
    store(bands, 0, clean)
    store(bands, BAND_LANES, processed)
    clean_energy, processed_energy = halves(energies)
    return total(clean_energy), total(processed_energy)
