"""What the meter remembers: half a minute of values."""

from collections.abc import Sequence

import numpy as np

from streamndr.readings import Readings, judged

HISTORY_SECONDS = 30
SLOT_SECONDS = 0.1


class History:
    """Each measure's latest value in every tenth of a second, or NaN where it judged nothing."""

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
        places, is_recent = slots % size, slots > newest - size
        for row, name in zip(self._values, self._names, strict=True):
            kept = judged(readings, name) & is_recent
            row[places[kept]] = readings[name][kept]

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
