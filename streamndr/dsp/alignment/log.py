"""What the aligner has seen, for a later pass over whole signals to follow."""

import math

import numpy as np

from streamndr.dsp.alignment.waveforms import Sighting
from streamndr.native.compiler import outlined
from streamndr.native.structs import Doubles, Struct

_COLUMNS = 5


class SightingLog(Struct):
    rows: Doubles
    """A ring."""
    written: int

    def __init__(self, rows: int) -> None:
        self.rows, self.written = np.zeros(rows * _COLUMNS), 0

    @outlined
    def add(self, sighting: Sighting, since: float, drift: float) -> None:
        """`since` is the time from which it is a new delay, or NaN. A delay of NaN says that the lock was lost."""
        at = self.written * _COLUMNS % len(self.rows)
        self.rows[at], self.rows[at + 1], self.rows[at + 2] = sighting
        self.rows[at + 3], self.rows[at + 4] = since, drift
        self.written += 1

    def drain(self) -> list[tuple[Sighting, float | None, float]]:
        rows, count = self.rows, self.written
        assert count * _COLUMNS <= len(rows), "The log must be drained before it wraps."
        self.written = 0
        entries = rows[: count * _COLUMNS].reshape(-1, _COLUMNS).tolist()
        return [(Sighting(*row[:3]), None if math.isnan(row[3]) else row[3], row[4]) for row in entries]
