"""The lowest and the highest of some recent levels."""

import numpy as np

from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Floats, Struct
from streamndr.native.vectors import LANES, Vector, floats, load, maximum, minimum, store


class RecentLevels(Struct):
    """A ring. Only the vector that is being filled changes, so the others are searched just once for each."""

    levels: Floats
    position: int
    elsewhere: Floats
    """A vector with the lowest level of the others in one of its lanes, and a vector with the highest."""

    def __init__(self, frames: int, initial: float) -> None:
        self.levels, self.elsewhere = (np.full(size, initial, np.float32) for size in (frames, 2 * LANES))
        self.position = 0

    @compiled
    def add(self, level: float) -> None:
        self.levels[self.position] = level
        self.position += 1
        if self.position % LANES == 0:
            self._begin_vector()

    @compiled
    def lowest(self) -> Vector:
        """Return a vector that has it in one of its lanes."""
        return minimum(load(self.elsewhere, 0, LANES), load(self.levels, self.position & -LANES, LANES))

    @compiled
    def highest(self) -> Vector:
        return maximum(load(self.elsewhere, LANES, LANES), load(self.levels, self.position & -LANES, LANES))

    @outlined
    def _begin_vector(self) -> None:
        self.position %= len(self.levels)
        lowest, highest = floats(np.inf, LANES), floats(0, LANES)
        for at in range(0, len(self.levels), LANES):
            if at != self.position:
                levels = load(self.levels, at, LANES)
                lowest, highest = minimum(lowest, levels), maximum(highest, levels)
        store(self.elsewhere, 0, lowest)
        store(self.elsewhere, LANES, highest)
