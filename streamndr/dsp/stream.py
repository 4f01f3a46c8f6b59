"""One input stream: checks its samples, and holds them at their own rate until they are read."""

from typing import Any, Final, NamedTuple

import numpy as np

from streamndr.dsp.ring import Ring
from streamndr.native.compiler import compiled, outlined
from streamndr.native.foreign import COLUMN, FLOAT32, FLOAT64, doubles_at, floats_at, shorts_at
from streamndr.native.structs import Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import LANES, Vector, absolute, as_float, count, floats, load, prefetch, store, where

LARGEST_SAMPLE = 1e10
_SMALLEST_SAMPLE = 1e-17  # The squares of smaller ones are denormal, which is slow.

ENDLESS = 2**40
"""The length of a stream whose end is not known."""

READ_AHEAD = 512
"""A long block is taken in this many samples at a time, so that they are still in the cache when read."""


class CallerSamples(NamedTuple):
    """Samples that belong to the caller."""

    kind: int
    address: int
    length: int


class Stream(Struct):
    ring: Ring
    gathered: Floats
    """Room for the samples of a column."""
    rate: Final[int]
    gain: Final[float]
    written: int
    """The position of the next sample."""
    length: int
    """Where it ends, or ENDLESS. Silence follows."""
    start: int
    """Samples before this position count as silence, as if they had been cut off."""
    skipped: int
    """Added to every read position. The two streams' difference in it is the delay."""
    bad_samples: int
    first_bad: int
    """The position of the first bad one."""

    def __init__(self, rate: int, ring: Ring, gain: float) -> None:
        self.ring, self.rate, self.gain = ring, rate, gain
        self.gathered = np.zeros(READ_AHEAD, np.float32)
        self.length, self.start, self.skipped = ENDLESS, 0, 0
        self.written = self.bad_samples = self.first_bad = 0

    @compiled
    def take(self, block: CallerSamples, taken: int, until: int) -> int:
        """Go on through a block, of which `taken` samples are in, up to position `until`. Return the new `taken`."""
        return self._take(block, taken, until) if self.written < until else taken

    @outlined
    def _take(self, block: CallerSamples, taken: int, until: int) -> int:
        ring = self.ring
        while taken < block.length and self.written < until:
            length = min(block.length - taken, READ_AHEAD, ring.capacity - ring.index(self.written))
            gain = self.gain
            if self.written < self.start:
                length, gain = min(length, self.start - self.written), 0.0
            if block.kind >= COLUMN:
                self._gather(block, taken, length)
                self._append(self.gathered[:length], gain)
            elif block.kind == FLOAT32:
                self._append(floats_at(block.address + 4 * taken, length), gain)
            elif block.kind == FLOAT64:
                self._append(doubles_at(block.address + 8 * taken, length), gain)
            else:
                self._append(shorts_at(block.address + 2 * taken, length), gain / 2**15)
            taken += length
        while self.length <= self.written < until:
            ring.put(self.written, floats(0, 1))
            self.written += 1
        return taken

    @compiled
    def end(self) -> None:
        self.length = min(self.length, self.written)

    @compiled
    def holds(self, position: int) -> bool:
        """Tell whether the ring still has all that a filter reads around a position."""
        return self.written - max(position - self.ring.margin, 0) <= self.ring.capacity

    @compiled
    def _gather(self, block: CallerSamples, start: int, length: int) -> None:
        step = block.kind // COLUMN
        column = floats_at(block.address + 4 * step * start, step * (length - 1) + 1)
        for at in range(length):
            store(self.gathered, at, load(column, step * at, 1))

    @compiled
    def _append(self, samples: Any, gain: float) -> None:
        ring, length = self.ring, len(samples)
        stored, first, whole = ring.samples, ring.index(self.written), length - length % LANES
        sizes = floats(0, LANES)
        for at in range(0, whole, LANES):
            prefetch(samples, at + 2 * READ_AHEAD)
            prefetch(samples, at + 2 * READ_AHEAD + LANES // 2)
            sizes += _copy(samples, at, stored, first + at, gain, LANES)
        # Bad samples are rare and show in the sums, so it pays to go over the block again to find them.
        for at in range(whole if count(sizes <= LARGEST_SAMPLE) == LANES else 0, length):
            if not count(_copy(samples, at, stored, first + at, gain, 1) <= LARGEST_SAMPLE):
                stored[first + at] = 0
                if not self.bad_samples:
                    self.first_bad = self.written + at
                self.bad_samples += 1
        for at in range(first, min(first + length, ring.margin)):
            store(stored, at + ring.capacity, load(stored, at, 1))
        self.written += length


@unrolled
def _copy(source: Any, start: int, target: Any, to: int, gain: float, lanes: int) -> Vector:
    """Copy samples with a gain, and return their sizes without it."""
    samples = as_float(load(source, start, lanes))
    store(target, to, where(absolute(samples) >= _SMALLEST_SAMPLE / gain, samples * gain, 0))
    return absolute(samples)
