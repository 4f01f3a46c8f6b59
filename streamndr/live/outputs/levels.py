"""How much louder processed is than clean, at each reading."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from streamndr.audio.blocks import Block, Samples
from streamndr.live.patient import LONGEST_QUEUE
from streamndr.options import LONGEST_DELAY
from streamndr.readings import Readings

SLICES_PER_SECOND = 100
WINDOW_SLICES = 150
MUTED_DB = -100.0

_HELD_SLICES = round((LONGEST_QUEUE + 2 * LONGEST_DELAY) * SLICES_PER_SECOND)


class LevelDifference:
    """Compares the last second and a half of each stream. The result does not depend on how they were cut up."""

    def __init__(self, rates: tuple[int, int], given_gain_db: float) -> None:
        self._powers: dict[int, list[_Power]] = defaultdict(lambda: list(map(_Power, rates)))
        self._given_gain_db = given_gain_db

    def add(self, channels: Mapping[int, Block]) -> None:
        """Their powers are summed, since in a mix they could cancel."""
        for number, block in channels.items():
            clean, processed = self._powers[number]
            clean.add(block.clean)
            processed.add(block.processed)

    def at(self, readings: Readings) -> NDArray[np.float64]:
        """Return decibels, to a tenth, for recent readings. They are NaN where clean is silent."""
        times = readings["time"], readings["time"] + readings["delay"]
        clean, processed = (
            np.sum([powers[side].before(times[side]) for powers in self._powers.values()], axis=0) for side in range(2)
        )
        with np.errstate(divide="ignore"):
            db = 10 * np.log10(processed / np.where(clean, clean, np.nan)) + self._given_gain_db
        rounded: NDArray[np.float64] = np.maximum(db, MUTED_DB).round(1) + 0.0  # The sum turns -0.0 into 0.0.
        return rounded


class _Power:
    """One stream's power in each 10 ms, for as long as it may have to wait for the other."""

    def __init__(self, rate: int) -> None:
        self._rate, self._slice = rate, rate // SLICES_PER_SECOND
        self._unsliced: list[Samples] = []
        self._samples = self._slices = 0
        self._ring = np.zeros(_HELD_SLICES)

    def add(self, samples: Samples) -> None:
        if not len(samples):
            return
        self._unsliced.append(samples)
        self._samples += len(samples)
        if count := self._samples // self._slice - self._slices:
            joined = np.concatenate(self._unsliced)
            slices = joined[: count * self._slice].reshape(count, -1)
            powers = np.einsum("ij,ij->i", slices, slices) / self._slice
            powers[~np.isfinite(powers)] = 0
            self._ring.put(np.arange(self._slices, self._slices + count) % _HELD_SLICES, powers)
            self._unsliced = [joined[count * self._slice :]]
            self._slices += count

    def before(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the sum of the powers in the window that ends at each time."""
        ends = np.minimum((times * (self._rate / self._slice)).astype(int), self._slices)
        first = ends.min() - WINDOW_SLICES - 1
        totals = self._ring[np.arange(first, ends.max()) % _HELD_SLICES].cumsum()
        sums: NDArray[np.float64] = totals[ends - first - 1] - totals[ends - first - 1 - WINDOW_SLICES]
        return sums
