"""`--every`: one reading stands for each period, with what happened in the rest of it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamndr import catalogue
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.readings import Readings, in_speech, joined, judged


class Periods:
    """Turns readings into rows: each period's first reading, and `fields` that sum the period up.

    The newest row is held back until the next one begins, or until `flush`.
    """

    def __init__(self, every: float, names: Sequence[str], dtype: np.dtype[np.void]) -> None:
        """`dtype` is that of the readings, with room for `fields(names)`."""
        self._every, self._names = every, names
        self._signs = np.array([[1 if catalogue.describe(name).higher_is_better else -1] for name in names])
        """They turn each measure so that its worst is its lowest."""
        self._period = -math.inf
        self.held = np.empty(0, dtype)
        self._totals = np.empty((3 + 2 * len(names), 0))
        """For the held period: its hops, those in speech and those judged, then each measure's count, then its sum."""
        self._lowest = np.empty((len(names), 0))

    @staticmethod
    def fields(names: Sequence[str]) -> list[str]:
        return [*(f"{name}_{figure}" for name in names for figure in ("worst", "mean")), "speech", "judged"]

    def add(self, readings: Readings, channels: Sequence[Readings]) -> Readings:
        """Return the rows whose periods have ended. The worst value is that of the worst of the `channels`."""
        # The microsecond keeps a time that is a whole number of periods from rounding into the one before.
        periods = np.floor((readings["time"] + 1e-6) / self._every)
        firsts = np.flatnonzero(np.diff(periods, prepend=self._period) > 0)
        self._period = periods[-1]

        values = self._judged_values(readings)
        known = ~np.isnan(values)
        counted = [np.ones(len(readings)), readings["active"], in_speech(readings)]
        totals = np.hstack([self._totals, np.vstack([counted, known, np.where(known, values, 0)])])
        lowest = self._signs * values
        for channel in channels if len(channels) > 1 else ():
            hops = np.searchsorted(readings["time"][:-1], channel["time"] - HOP_SECONDS / 2)
            lowest[:, hops] = np.fmin(lowest[:, hops], self._signs * self._judged_values(channel))
        lowest = np.hstack([self._lowest, lowest])

        # What is held comes first, as one column that the rest of its period joins.
        starts = [0] * len(self.held) + (firsts + len(self.held)).tolist()
        rows = joined([self.held, readings[firsts]])
        totals, lowest = np.add.reduceat(totals, starts, axis=1), np.fmin.reduceat(lowest, starts, axis=1)
        self.held, self._totals, self._lowest = rows[-1:], totals[:, -1:], lowest[:, -1:]
        return self._summed_up(rows[:-1], totals[:, :-1], lowest[:, :-1])

    def flush(self) -> Readings:
        """Return the row that is held, if any. The next reading begins a new one."""
        rows = self._summed_up(self.held, self._totals, self._lowest)
        self.held, self._totals, self._lowest = self.held[:0], self._totals[:, :0], self._lowest[:, :0]
        self._period = -math.inf
        return rows

    def _judged_values(self, readings: Readings) -> NDArray[np.float64]:
        return np.array([np.where(judged(readings, name), readings[name], np.nan) for name in self._names])

    def _summed_up(self, rows: Readings, totals: NDArray[np.float64], lowest: NDArray[np.float64]) -> Readings:
        if len(rows):
            (hops, active, ready), counts, sums = np.split(totals, [3, 3 + len(self._names)])
            with np.errstate(invalid="ignore"):
                rows["speech"], rows["judged"], means = active / hops, ready / active, sums / counts
            for name, worst, mean in zip(self._names, self._signs * lowest, means, strict=True):
                rows[f"{name}_worst"], rows[f"{name}_mean"] = worst, mean
        return rows


class EveryReading:
    """The same without `--every`: each reading is a row, and the newest is held back."""

    def __init__(self, dtype: np.dtype[np.void]) -> None:
        self.held = np.empty(0, dtype)

    def add(self, readings: Readings, channels: Sequence[Readings]) -> Readings:
        rows = joined([self.held, readings])
        self.held = rows[-1:]
        return rows[:-1]

    def flush(self) -> Readings:
        rows, self.held = self.held, self.held[:0]
        return rows
