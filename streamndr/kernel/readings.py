"""Hands readings out: as rows to the pusher, and as the latest to every other thread."""

import math

import numpy as np

from streamndr.measures.results import SLOTS, VALUES
from streamndr.model import Model
from streamndr.native.atomics import fence
from streamndr.native.compiler import compiled
from streamndr.native.foreign import bytes_at, doubles_at, ints_at
from streamndr.native.structs import WORD, Doubles, Ints, Struct
from streamndr.native.vectors import copy

FLAGS = ("locked", "ready", "active")
_PREDICTED = SLOTS["predicted"]


class Rows(Struct):
    """A row is one float64 for each field, then a byte for each flag, padded to a multiple of 8."""

    slots: Ints
    """Where in the results each float64 comes from."""
    size: int

    def __init__(self, slots: list[int]) -> None:
        self.slots, self.size = np.array(slots, np.int64), WORD * (len(slots) + 1) if slots else 0

    @compiled
    def write(self, address: int, values: Doubles, flags: tuple[bool, bool, bool]) -> None:
        fields = len(self.slots)
        row = doubles_at(address, fields)
        for field in range(fields):
            row[field] = values[self.slots[field]]
        ints_at(address + WORD * fields, 1)[0] = 0
        tail = bytes_at(address + WORD * fields, len(FLAGS))
        tail[0], tail[1], tail[2] = flags


class LatestReading(Struct):
    """The newest values, behind a sequence lock: readers try again, and the writer never waits."""

    version: int
    """Odd while the writer is at work, and 0 until there is a reading."""
    values: Doubles
    flags: int
    """A bit for each of FLAGS."""
    noted: int
    """Those of a row that has yet to be posted, or -1."""

    def __init__(self) -> None:
        self.version, self.values = 0, np.full(VALUES, np.nan)
        self.flags, self.noted = 0, -1

    @compiled
    def note(self, flags: tuple[bool, bool, bool]) -> None:
        """Say that there is a new row. Of a long push's rows, only the last needs to be posted."""
        self.noted = flags[0] + 2 * flags[1] + 4 * flags[2]

    @compiled
    def post(self, values: Doubles) -> None:
        """Post the row that was noted, if any. Call this before its values are overwritten by any but a later row's."""
        if self.noted < 0:
            return
        self.version += 1
        fence()
        copy(values, 0, self.values, 0, VALUES)
        self.flags, self.noted = self.noted, -1
        fence()
        self.version += 1

    @compiled
    def read(self, values: Doubles, rows: Rows, address: int) -> bool:
        """Copy the values, and their row to `address`. Return whether there has been a reading."""
        while True:
            version = self.version
            fence()
            copy(self.values, 0, values, 0, VALUES)
            rows.write(address, values, (self.flags & 1 > 0, self.flags & 2 > 0, self.flags & 4 > 0))
            fence()
            if version == self.version and version % 2 == 0:
                return version > 0


class Predictor(Struct):
    """Eq. 26 on the running values."""

    slots: Ints
    coefficients: Doubles

    def __init__(self, model: Model | None) -> None:
        self.slots = np.array([SLOTS[name] for name in model.measures] if model else [], np.int64)
        self.coefficients = np.array(model.coefficients if model else [], float)

    @compiled
    def step(self, values: Doubles) -> None:
        if len(self.slots):
            exponent = self.coefficients[0]
            for index in range(len(self.slots)):
                exponent += self.coefficients[index + 1] * values[self.slots[index]]
            values[_PREDICTED] = 1 / (1 + math.exp(exponent))
