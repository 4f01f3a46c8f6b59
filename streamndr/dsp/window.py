"""Sums over the last L frames, in constant time per frame and without ever subtracting.

Adding the new frame and subtracting the old leaves the rounding of loud frames behind, which ruins quiet ones.
So time is cut into blocks of L / 2 frames, and a window is the current block so far, the whole block before it
and a suffix of the one before that. Each frame turns one row of the middle block into a suffix sum, so they are
all there when needed, and no frame costs more than another.
"""

from typing import Final

import numpy as np

from streamndr.native.compiler import compiled
from streamndr.native.structs import Cumulative, Doubles, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import Vector, load, store


class WindowSums(Struct):
    length: Final[int]
    width: Final[int]
    """The values in one frame's row."""
    block: Final[int]
    rows: Doubles
    """Two banks, which blocks take in turn. Each has a row per frame, a row of zeros and the block's total."""
    count: int
    """The frames in the window."""
    bank: int
    position: int
    # Where in `rows` this frame finds each part:
    newest: int
    so_far: int
    total: int
    middle: int
    suffix: int
    unsummed: int

    def __init__(self, length: int, width: int) -> None:
        self.length, self.width, self.block = length, width, max(length // 2, 1)
        self.rows = np.zeros(2 * (self.block + 2) * width)
        self.count = self.bank = self.position = 0
        self.newest = self.so_far = self.total = self.middle = self.suffix = self.unsummed = 0

    @compiled
    def advance(self, age: int) -> None:
        """Begin the frame that follows `age` others. Then `add` each of its columns."""
        block, width = self.block, self.width
        self.count = min(age + 1, self.length)
        self.position = self.position + 1 if age else 0
        if self.position == block:
            self.bank, self.position = 1 - self.bank, 0
        position = self.position
        this, other = self.bank * (block + 2) * width, (1 - self.bank) * (block + 2) * width
        zeros = block * width
        self.newest = this + position * width
        self.total = this + zeros + width
        self.so_far = self.total if position else zeros
        self.middle = other + zeros + width if self.count > block else zeros
        self.suffix = self.newest + (1 - self.length % 2) * width if self.count > position + 1 + block else zeros
        self.unsummed = other + (block - 1 - position) * width

    @compiled
    def add(self, column: int, values: Vector) -> Vector:
        """Enter this frame's values from `column` on, and return their sums over the window."""
        rows = self.rows
        so_far = _like(values, rows, self.so_far + column) + values
        sums = so_far + _like(values, rows, self.middle + column) + _like(values, rows, self.suffix + column)
        at = self.unsummed + column
        store(rows, at, _like(values, rows, at) + _like(values, rows, at + self.width))
        store(rows, self.total + column, so_far)
        store(rows, self.newest + column, values)
        return sums

    @compiled
    def is_full(self) -> bool:
        return self.count == self.length


class Totals(Cumulative):
    """Sums over all the frames so far. It is used as `WindowSums` is."""

    sums: Doubles
    count: int

    def __init__(self, width: int) -> None:
        self.sums, self.count = np.zeros(width), 0

    @compiled
    def advance(self, earlier_frames: int) -> None:
        self.count = earlier_frames + 1

    @compiled
    def add(self, column: int, values: Vector) -> Vector:
        if self.count > 1:
            values += _like(values, self.sums, column)
        store(self.sums, column, values)
        return values


@unrolled
def _like(model: Vector, array: Doubles, start: int) -> Vector:
    return load(array, start, model.lanes)
