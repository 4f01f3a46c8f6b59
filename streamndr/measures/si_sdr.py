"""The scale-invariant signal-to-distortion ratio (Le Roux et al. 2019), on the full band of the lower rate."""

import math

import numpy as np

from streamndr.dsp.frame import RATE
from streamndr.dsp.polyphase import TO_8_KHZ
from streamndr.dsp.resampler import Resampler
from streamndr.measures.family import Family, Setup
from streamndr.measures.results import SLOTS
from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import LANES, Vector, as_double, load, multiply_add, store, total

_SI_SDR = SLOTS["si_sdr"]
_LIMIT_DB = 100
_RUN = 256


class SiSdr(Family):
    resampler: Resampler
    rate: int
    summed: int
    """The samples so far."""
    sums: Doubles
    """A vector each of clean squared, clean times processed, and processed squared."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        timeline = setup.frame.timeline
        self.rate, self.summed, self.sums = min(timeline.clean.rate, timeline.processed.rate), 0, np.zeros(3 * LANES)
        self.resampler = Resampler(timeline, TO_8_KHZ._replace(rate=self.rate), 2 * _RUN, _RUN)

    @compiled
    def step(self) -> None:
        self._sum_until(self.frame.end() * self.rate // RATE // LANES * LANES)

    @compiled
    def finish(self) -> None:
        self._sum_until(self.resampler.final_length())
        sums = self.sums
        xx, xy, yy = total(load(sums, 0, LANES)), total(load(sums, LANES, LANES)), total(load(sums, 2 * LANES, LANES))
        target = xy * xy / xx  # The energy of processed's projection on clean.
        ratio_db = 10 * math.log10(target / max(yy - target, 0.0)) if target else -_LIMIT_DB
        self.results.settle(_SI_SDR, min(max(ratio_db, -_LIMIT_DB), _LIMIT_DB))

    @compiled
    def _sum_until(self, stop: int) -> None:
        clean, processed = self.resampler.clean.output, self.resampler.processed.output
        while self.summed < stop:
            length = min(stop - self.summed, _RUN)
            self.resampler.advance(self.summed + length)
            start = clean.index(self.summed)
            ragged = start + length // LANES * LANES
            for at in range(start, ragged, LANES):
                _add(self.sums, load(clean.samples, at, LANES), load(processed.samples, at, LANES))
            for at in range(ragged, start + length):
                _add(self.sums, load(clean.samples, at, 1), load(processed.samples, at, 1))
            self.summed += length


@unrolled
def _add(sums: Doubles, clean: Vector, processed: Vector) -> None:
    x, y = as_double(clean), as_double(processed)
    for row, (a, b) in enumerate([(x, x), (x, y), (y, y)]):
        store(sums, LANES * row, multiply_add(a, b, load(sums, LANES * row, x.lanes)))
