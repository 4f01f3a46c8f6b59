"""What the meter remembers: half a minute of values, and the recent levels."""

import math
from collections.abc import Sequence

import numpy as np

from streamndr.audio.blocks import Block
from streamndr.readings import Readings, in_speech

HISTORY_SECONDS = 30
SLOT_SECONDS = 0.1
LEVEL_SECONDS = 1.5


class History:
    """Each measure's latest value in every tenth of a second, or NaN where there was no speech to judge."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._values = np.full((len(names), round(HISTORY_SECONDS / SLOT_SECONDS)), np.nan)
        self._newest = 0

    def add(self, readings: Readings) -> None:
        size = self._values.shape[1]
        slots = (readings["time"] / SLOT_SECONDS).astype(int)
        newest = int(slots[-1])
        if newest > self._newest:
            reused = np.arange(max(self._newest, newest - size), newest) + 1
            self._values[:, reused % size] = np.nan
        self._newest = newest
        kept = in_speech(readings) & (slots > newest - size)
        self._values[:, slots[kept] % size] = np.array([readings[name] for name in self._names])[:, kept]

    def columns(self, count: int) -> list[list[float]]:
        """Each measure's means over `count` spans, which are fixed in time so that nothing shimmers."""
        size = self._values.shape[1]
        ages = np.arange(size)
        slots = self._newest - ages
        spans = count - 1 - (self._newest * count // size - slots * count // size)
        values = self._values[:, slots % size]
        means = []
        for row in values:
            known = ~np.isnan(row) & (spans >= 0)
            sums = np.bincount(spans[known], row[known], minlength=count)
            counts = np.bincount(spans[known], minlength=count)
            means.append((sums / np.where(counts, counts, np.nan)).tolist())
        return means


class LevelDifference:
    """Processed over clean, in dB, for about the last second and a half."""

    def __init__(self, rates: tuple[int, int], gain_db: float) -> None:
        self._rates, self._gain_db = rates, gain_db
        self._energies = [0.0, 0.0]

    def add(self, block: Block) -> None:
        decay = math.exp(-len(block.clean) / self._rates[0] / LEVEL_SECONDS)
        for stream, samples in enumerate((block.clean, block.processed)):
            energy = float(np.einsum("i,i", samples, samples)) / self._rates[stream]
            self._energies[stream] = decay * self._energies[stream] + (energy if math.isfinite(energy) else 0)

    @property
    def db(self) -> float:
        clean, processed = self._energies
        if not clean or not processed:
            return -math.inf if clean else math.nan
        return 10 * (math.log10(processed) - math.log10(clean)) + self._gain_db
