"""Which readings the summaries, the alarms, the meter and the plots judge, and their means."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamndr.catalogue import MEASURES
from streamndr.dsp.frame import HOP_SECONDS

Readings = NDArray[Any]

UNTREATED, TRUE = "untreated_", "true_"
"""The prefixes of the fields that an enhancer rig adds."""


def bare(name: str) -> str:
    """Return the catalogue's name for a field."""
    return name.removeprefix(UNTREATED).removeprefix(TRUE)


def in_speech(readings: Readings) -> NDArray[np.bool_]:
    """Mark the readings that are past their warm-up and not in a pause."""
    marks: NDArray[np.bool_] = readings["ready"] & readings["active"]
    return marks


def judged(readings: Readings, name: str) -> NDArray[np.bool_]:
    """Mark the readings that count for a field, in its alarms and its means."""
    measure = MEASURES.get(bare(name))
    marks: NDArray[np.bool_] = readings["ready"] if measure and measure.in_pauses else in_speech(readings)
    return marks & readings["locked"] if name == "delay" else marks


class SpeechMeans:
    """The means of some fields over those of any number of readings that count. Undefined values are left out."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = tuple(names)
        self._sums, self._counts = np.zeros((2, len(self._names)))

    def add(self, readings: Readings) -> None:
        values = np.array([np.where(judged(readings, name), readings[name], np.nan) for name in self._names])
        self._sums += np.nansum(values, axis=1)
        self._counts += np.sum(~np.isnan(values), axis=1)

    def values(self) -> dict[str, float]:
        means = self._sums / np.where(self._counts, self._counts, np.nan)
        return dict(zip(self._names, means.tolist(), strict=True))


def joined(parts: Sequence[Readings]) -> Readings:
    if len(parts) == 1:
        return parts[0]
    # As bytes, because NumPy joins structured arrays field by field and without their padding.
    return np.concatenate([np.ascontiguousarray(rows).view(np.uint8) for rows in parts]).view(parts[0].dtype)


def nearest_hops(rows: Readings) -> NDArray[np.int64]:
    """Return the hop that each row is nearest to, by which channels are matched: each has its own delay and times."""
    hops: NDArray[np.int64] = np.floor(rows["time"] / HOP_SECONDS + 0.500001).astype(np.int64)
    return hops


def mean_by_hop(rows: Readings) -> Readings:
    """Average the channels that are in speech at each hop, or all of them if none is."""
    _, hop = np.unique(nearest_hops(rows), return_inverse=True)
    speaking = in_speech(rows)
    counted = np.flatnonzero(speaking | (np.bincount(hop, speaking)[hop] == 0))
    counted = counted[np.argsort(hop[counted], kind="stable")]
    starts = np.flatnonzero(np.diff(hop[counted], prepend=-1))
    means = np.zeros(len(starts), rows.dtype)
    for name in rows.dtype.names or ():
        values = rows[name][counted]
        if rows.dtype[name].kind == "b":
            means[name] = (np.logical_or if name == "active" else np.logical_and).reduceat(values, starts)
            continue
        known = ~np.isnan(values)
        if name == "delay":  # A dead channel never locks, and its delay means nothing.
            known = rows["locked"][counted] | ~np.isin(hop[counted], hop[counted][rows["locked"][counted]])
        with np.errstate(invalid="ignore"):
            means[name] = np.add.reduceat(np.where(known, values, 0), starts) / np.add.reduceat(known * 1, starts)
    return means
