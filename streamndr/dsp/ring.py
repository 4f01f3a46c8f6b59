"""A ring buffer of samples that can be read without minding where it wraps."""

from typing import Final

import numpy as np

from streamndr.native.compiler import compiled
from streamndr.native.structs import Floats, Struct
from streamndr.native.vectors import LANES, Vector, load, store


def power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


class Ring(Struct):
    """Holds the last `capacity` samples. The first `margin` are repeated after the end, so runs stay whole.

    Positions count from the start of the stream and never wrap.
    """

    samples: Floats
    capacity: Final[int]
    margin: Final[int]

    def __init__(self, at_least: int, margin: int) -> None:
        self.capacity = power_of_two(max(at_least, margin))
        self.margin = margin
        self.samples = np.zeros(self.capacity + margin + LANES, np.float32)

    @compiled
    def index(self, position: int) -> int:
        """Return where in `samples` the run of `margin` samples from `position` starts."""
        return position & (self.capacity - 1)

    @compiled
    def put(self, position: int, vector: Vector) -> None:
        """Write up to LANES samples."""
        index = self.index(position)
        store(self.samples, index, vector)
        if index < self.margin:
            store(self.samples, index + self.capacity, vector)
        elif index > self.capacity - LANES:  # It may have run on into the margin.
            store(self.samples, 0, load(self.samples, self.capacity, LANES))
